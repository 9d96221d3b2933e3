"""Each structure's root, kriging and precision, against its matrix written out from the definition."""

import numpy as np
import pytest

from glmflow.data.trees import read_tree
from glmflow.errors import GlmflowError
from glmflow.language.evaluator import Evaluator
from glmflow.language.parser import parse_expression
from glmflow.language.structures import read_structure
from glmflow.language.values import Factor, Frame
from glmflow.terms.covariance.placement import place
from glmflow.terms.covariance.registry import checked_structure
from glmflow.terms.covariance.structure import Setting

NEWICK = "(((a:1,'b c':2,d:0.5,unused:1):0,(e:0,f:1):1.5):1,((g:1,new:2):1,h:3):0.5):9;"
SPECIES = ("a", "b_c", "d", "e", "f", "g", "h", "new")
# The branches above each tip, by name, from the text above.
PATHS = [
    {"left": 1, "a": 1},
    {"left": 1, "b": 2},
    {"left": 1, "d": 0.5},
    {"left": 1, "ef": 1.5},
    {"left": 1, "ef": 1.5, "f": 1},
    {"right": 0.5, "gn": 1, "g": 1},
    {"right": 0.5, "h": 3},
    {"right": 0.5, "gn": 1, "new": 2},
]
COLUMNS = {
    "week": np.array([3.0, 1, 2, 7, 1, 4, 5, 4]),
    "hour": np.array([0.3, 1, 2.5, 7, 1, 4.1, 5, 9]),
    "x": np.array([0.0, 1, 2, 4, 1, 3, 5, 2]),
    "y": np.array([1.0, 0, 3, 1, 1, 4, 2, 2]),
    "g": Factor(np.array([0, 0, 0, 0, 1, 1, 1, 0]), ("p", "q")),
    "species": Factor(np.arange(8), SPECIES),
    "month": Factor(np.arange(8) % 2, ("April", "March")),
}
ALL = Frame(COLUMNS, np.arange(1, 9), "data.csv")
SAME = COLUMNS["g"].codes[:, None] == COLUMNS["g"].codes
APART = np.hypot(*(COLUMNS[name][:, None] - COLUMNS[name] for name in "xy"))
SHARED = np.array([[sum(v for k, v in one.items() if k in other) for other in PATHS] for one in PATHS])
DEPTH = SHARED.diagonal()[:7].mean()


def lags(name):
    return np.abs(COLUMNS[name][:, None] - COLUMNS[name])


def great_circles():
    lon, lat = np.radians(COLUMNS["x"]), np.radians(COLUMNS["y"])
    half = np.sin((lat[:, None] - lat) / 2) ** 2
    half += np.outer(np.cos(lat), np.cos(lat)) * np.sin((lon[:, None] - lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(half))


DEFINITIONS = [
    ("ar1(week | g)", 0.7, lambda rho: rho ** lags("week") * SAME),
    ("ar1(week + 0 | g)", -0.7, lambda rho: rho ** lags("week") * SAME),
    ("ar1(hour | g)", 1.3, lambda rho: rho ** lags("hour") * SAME),
    ("spatial(x, y)", 0.5, lambda r: np.exp(-APART / r)),
    ('spatial(x, y | g, kind = "gaussian")', 0.5, lambda r: np.exp(-((APART / r) ** 2)) * SAME),
    ('spatial(x, y, kind = "matern")', 0.5, lambda r: (1 + APART / r) * np.exp(-APART / r)),
    (
        'spatial(x, y, kind = "spherical")',
        1,
        lambda r: (1 - 1.5 * APART / r + (APART / r) ** 3 / 2) * (r > APART),
    ),
    ("spatial(x, y, lonlat = TRUE)", 5, lambda r: np.exp(-great_circles() / r)),
    ('phylo(species, kind = "brownian")', 0, lambda _: SHARED / DEPTH),
    ("phylo(species)", 0.6, lambda k: SHARED / DEPTH * np.where(np.eye(8), 1, k)),
    ("phylo(species)", -np.inf, lambda _: SHARED / DEPTH * np.eye(8)),
    (
        'phylo(species, kind = "ou")',
        0.3,
        lambda alpha: np.exp(-alpha * (SHARED.diagonal() + SHARED.diagonal()[:, None] - 2 * SHARED)),
    ),
]


@pytest.fixture
def placed(tmp_path):
    def of(text, *, residual=True, newick=NEWICK):
        (tmp_path / "tree.nwk").write_text(newick)
        tree = read_tree(tmp_path / "tree.nwk", "tree.nwk")
        call = checked_structure(read_structure(parse_expression(text)), residual=residual)
        return place(Setting(call, residual, Evaluator(ALL.take(np.arange(7))), tree, lambda _: False))

    return of


@pytest.mark.parametrize(("text", "t", "definition"), DEFINITIONS)
def test_a_structure_has_the_matrix_of_its_definition(placed, text, t, definition):
    own = placed(text)
    correlation, rows = own.correlation, np.argsort(own.codes)
    whole = definition(correlation.reported(np.array(t, float)))
    matrix, to_new = whole[np.ix_(rows, rows)], whole[7, rows]
    root = correlation.root(t)
    lower = root.times(np.eye(7)).T
    np.testing.assert_allclose(lower @ lower.T, matrix, atol=1e-7)
    np.testing.assert_allclose(root.times(np.eye(7), transposed=True), lower, atol=1e-7)
    np.testing.assert_allclose(root.solve(lower.T), np.eye(7), atol=1e-7)
    np.testing.assert_allclose(root.precision_times(matrix), np.eye(7), atol=1e-7)
    assert root.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])
    innovations, sds = root.innovations(np.eye(7))
    np.testing.assert_allclose(innovations.T @ matrix @ innovations, np.eye(7), atol=1e-7)
    np.testing.assert_allclose(innovations.diagonal() * sds, 1)
    np.testing.assert_allclose(correlation.variances, matrix.diagonal())

    sites = own.sites_on(own.setting.fitted.on(ALL.take(np.array([7]))))
    np.testing.assert_allclose(correlation.between(t, sites)[0], to_new, atol=1e-12)
    weights, variance = correlation.kriging(t, sites)
    np.testing.assert_allclose((weights @ matrix)[0], to_new, atol=1e-7)
    assert variance[0] == pytest.approx(whole[7, 7] - to_new @ np.linalg.solve(matrix, to_new))

    some = np.array([0, 2, 3])
    part = correlation.take(some).root(t).times(np.eye(3))
    np.testing.assert_allclose(part.T @ part, matrix[np.ix_(some, some)], atol=1e-7)


@pytest.mark.parametrize(
    ("text", "residual", "message"),
    [
        ("ar1(week)", True, "rows 2 and 5 both have `week` 1"),
        ("ar1(month | g)", False, "order in time is unknown"),
        ("ar1(week, x)", False, "takes one column"),
        ("ar1(1 | g)", False, "not a column that places"),
        ("ar1(week | species)", False, "nothing to correlate"),
        ('ar1(week, kind = "ou")', False, "Remove `kind`"),
        ('spatial(x, y, kind = "gausian")', False, "Write `gaussian`"),
        ("spatial(Lat, Lon | g)", False, r"spatial\(Lon, Lat \| g, lonlat = TRUE\)"),
        ("spatial(lat, long, lonlat = TRUE)", False, "longitude must come first"),
        ("spatial(x, I(y * 50), lonlat = TRUE)", False, "past 90 degrees"),
        ('phylo(species, kind = "ou")', False, "is Brownian"),
        ("phylo(g)", False, "no tip for `p`, `q`"),
    ],
)
def test_a_call_that_cannot_be_fitted_is_refused(placed, text, residual, message):
    with pytest.raises(GlmflowError, match=message):
        placed(text, residual=residual)


@pytest.mark.parametrize(
    ("newick", "message"),
    [
        (NEWICK.replace("f:1", "f:0"), "`e`, `f` are no distance apart"),
        (NEWICK.replace("f:1", "f"), "way to `f` has no length"),
        (NEWICK.replace("f:1", "f:-1"), "length of -1"),
        (NEWICK.replace("unused", "b_c"), "more than one tip is named `b c`"),
        (NEWICK * 2, "several trees"),
        (NEWICK[:30], "not a Newick tree"),
        ("((a,b),c);", "no branch lengths"),
        ("species", "no tree"),
    ],
)
def test_a_faulty_tree_is_refused(placed, newick, message):
    with pytest.raises(GlmflowError, match=message):
        placed("phylo(species)", newick=newick)
