import numpy as np
import pandas as pd
import pytest

from glmflow import stages
from glmflow.checks.normal import POWERS
from glmflow.checks.sheet import equal_bins, largest
from glmflow.report.figures.layers import read_figures
from glmflow.report.sections import checks, data
from glmflow.report.source import Source
from glmflow.spec.load import load_spec


def source_of(spec, frame):
    spec = load_spec(spec)
    plan = stages.plan(spec, stages.read_inputs(spec, frame))
    ranked = stages.rank(plan, [stages.fit(plan, shard) for shard in range(plan.shards)])
    return Source(spec, stages.summarise(ranked, [stages.refit(ranked, k) for k in range(ranked.shards)]))


def test_a_failed_check_is_lifted_with_its_mend(dataset):
    source = source_of({"family": "poisson", "models": {"m": "Days ~ Eth + Age"}}, dataset("quine"))
    (warning,) = map(str, checks.warnings(source))
    assert warning.startswith("m fails the checks of dispersion")
    assert warning.endswith("Try family: negbin.")
    assert not any("no fault" in str(sentence) for sentence in checks.opening(source))
    methods = " ".join(map(str, checks.methods(source)))
    assert "number of zeros" in methods
    assert "Shapiro" not in methods


def test_the_box_cox_profile_agrees_with_mass(dataset):
    # R: b <- MASS::boxcox(Volume ~ Girth + Height, data = trees, lambda = c(-1, 0, 0.3, 1), plotit = FALSE)
    # b$y - b$y[3]
    source = source_of({"models": {"m": "log(Volume) ~ Girth + Height"}}, dataset("trees"))
    profile = read_figures(source)["m", "box_cox"][""]["profile"].y
    assert np.interp([-1, 0, 0.3, 1], POWERS, profile) == pytest.approx(
        [-33.70531, -4.619488, 0, -17.61212], abs=1e-4
    )


def test_large_and_wide_data_are_thinned_and_keep_their_extremes():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.standard_normal((30_000, 16)), columns=[f"x{j}" for j in range(16)])
    frame = frame.assign(y=rng.standard_normal(30_000), tag=[f"t{k}" for k in range(30_000)])
    frame.loc[123, ["y", "x0"]] = 40, 5
    source = source_of({"data": {"id": "tag"}, "models": {"m": "y ~ ."}}, frame)
    figures = read_figures(source)
    assert len(source.summary.details["check_figures"]) < 20_000
    assert figures["m", "influence"][""]["named"].labels[0] == "t123"
    assert figures["y", "relations"]["x1"]["points"].y.max() == 40
    assert len(figures["m", "predictors"]) == 8


def test_every_figure_is_drawn_and_users_text_stays_text():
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


def test_bins_keep_ties_together_and_skip_gaps():
    bins = equal_bins(np.r_[np.zeros(60), np.arange(1, 41), np.nan], 5)
    assert (set(bins[:60]), bins[-1]) == ({0}, -1)
    assert np.bincount(bins[:-1]).min() >= 10


def test_the_largest_values_come_first():
    assert list(largest(np.array([1, np.nan, 7, 3]), 2)) == [2, 3]
