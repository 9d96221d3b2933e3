import numpy as np
import pandas as pd
import pytest

from glmflow import stages
from glmflow.checks.figures.bins import equal_bins, largest
from glmflow.checks.figures.scatter import LOWESS
from glmflow.checks.figures.storage import from_frame, to_frame
from glmflow.report.conclusion.told import told
from glmflow.report.figures.stored import stored_figures
from glmflow.report.sections import checks, data
from glmflow.report.source import Source
from glmflow.results.summary import Summary
from glmflow.spec.load import load_spec


def source_of(spec, frame):
    spec = load_spec(spec)
    plan = stages.plan(spec, stages.read_inputs(spec, frame))
    ranked = stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)])
    return Source(spec, stages.summarise(ranked, [stages.refit(ranked, k) for k in range(ranked.shards)]))


def test_a_failed_check_is_lifted_with_its_mend(dataset):
    source = source_of({"family": "poisson", "models": {"m": "Days ~ Eth + Age"}}, dataset("quine"))
    (warning,) = map(str, told(source).warnings)
    assert warning.startswith("The model m fails the checks of dispersion")
    assert "Try family: negbin." in warning
    assert not told(source).sets[0].checks
    methods = " ".join(map(str, checks.methods(source)))
    assert "number of zeros" in methods
    assert "Shapiro" not in methods


def test_the_box_cox_profile_agrees_with_mass(dataset):
    # R: b <- MASS::boxcox(Volume ~ Girth + Height, data = trees, lambda = c(-1, 0, 0.3, 1), plotit = FALSE)
    # b$y - b$y[3]
    source = source_of({"models": {"m": "log(Volume) ~ Girth + Height"}}, dataset("trees"))
    profile = stored_figures(source).residuals[0].box_cox
    assert np.interp([-1, 0, 0.3, 1], profile.powers, profile.loglik) == pytest.approx(
        [-33.70531, -4.619488, 0, -17.61212], abs=1e-4
    )


def test_large_and_wide_data_are_thinned_and_keep_their_extremes():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.standard_normal((30_000, 16)), columns=[f"x{j}" for j in range(16)])
    frame = frame.assign(y=rng.standard_normal(30_000), tag=[f"t{k}" for k in range(30_000)])
    frame.loc[123, ["y", "x0"]] = 40, 5
    source = source_of({"data": {"id": "tag"}, "models": {"m": "y ~ ."}}, frame)
    figures = stored_figures(source)
    assert len(source.summary.details["check_figures"]) < 3 * 20_000  # a point takes three rows
    influence = figures.residuals[0].influence
    assert source.row_names.label(int(influence.rows[influence.cooks_distance.argmax()])) == "t123"
    assert figures.data.responses[0].by_predictor[1].y.max() == 40
    assert len(figures.residuals[0].by_predictor) == 8


def test_every_figure_is_stored_and_drawn_and_users_text_stays_text(tmp_path):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.random((60, 5)), columns=["y", "a", "b", "east", "north"])
    frame = frame.assign(
        f=["<b>", "c"] * 30, day=range(60), count=rng.poisson(3, 60), dead=rng.integers(2, size=60)
    )
    frame.loc[3, "a"] = None
    models = {
        "size": "y ~ a + b + f",
        "count": {"formula": "count ~ a", "family": "poisson"},
        "dead": {"formula": "dead ~ f + a", "family": "binomial"},
    }
    source = source_of({"data": {"coordinates": ["east", "north"], "time": "day"}, "models": models}, frame)
    source.summary.save(tmp_path)
    stored = Summary.load(tmp_path).details["check_figures"]
    pd.testing.assert_frame_equal(to_frame(from_frame(stored)), source.summary.details["check_figures"])
    checks.prepare(source)
    data.prepare(source)
    page = "".join(figure.__html__() for figure in source.figures.values())
    titles = [
        "QQ plot",
        "Influence",
        "Binned",
        "Box-Cox",
        "Map of",
        "Autocorrelation",
        "Cullen-Frey",
        "Rootogram",
    ]
    assert [title for title in titles if title not in page] == []
    assert {"correlations", "missing-values"} <= set(source.figures)
    assert "<b>" not in page


PREDICTORS = {
    "spread evenly": lambda u: u,
    "in tiny units": lambda u: 1e-12 * u,
    "far from zero": lambda u: 1e9 + u,
    "two values": np.round,
    "three values": lambda u: np.floor(3 * u),
    "mostly zero": lambda u: np.maximum(u - 0.8, 0),
    "with gaps": lambda u: np.where(u < 0.1, np.nan, u),
}


@pytest.mark.parametrize("predictor", PREDICTORS.values(), ids=PREDICTORS)
def test_the_curves_of_uniform_residuals_follow_their_quartiles(predictor):
    u, residuals = np.random.default_rng(3).random((2, 20_000))
    trend = LOWESS.along_numbers(predictor(u), residuals)
    for curve, quartile in ((trend.lower, 0.25), (trend.centre, 0.5), (trend.upper, 0.75)):
        assert curve == pytest.approx(quartile, abs=0.04)


def test_the_curves_show_a_drift_and_a_growing_spread():
    x, u = np.random.default_rng(4).random((2, 5000))
    trend = LOWESS.along_numbers(x, 0.3 + 0.2 * x + x * (u - 0.5))
    assert trend.centre == pytest.approx(0.3 + 0.2 * trend.x, abs=0.02)
    assert trend.upper - trend.lower == pytest.approx(trend.x / 2, abs=0.02)


def test_bins_keep_ties_together_and_skip_gaps():
    bins = equal_bins(np.r_[np.zeros(60), np.arange(1, 41), np.nan], 5)
    assert (set(bins[:60]), bins[-1]) == ({0}, -1)
    assert np.bincount(bins[:-1]).min() >= 10


def test_the_largest_values_come_first():
    assert list(largest(np.array([1, np.nan, 7, 3]), 2)) == [2, 3]
