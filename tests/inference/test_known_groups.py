import numpy as np
import pandas as pd
import pytest

import glmflow


@pytest.fixture
def predict(tmp_path):
    def predictions(spec, data, new, **keys):
        pd.DataFrame(new).to_csv(tmp_path / "new.csv", index=False)
        request = {"path": str(tmp_path / "new.csv"), "groups": "known", **keys}
        found = glmflow.analyse({**spec, "predict": request, "validate": False}, data)
        return found, found.predictions.set_index("model")

    return predictions


def crossed_and_nested():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"plot": np.repeat(np.arange(60), 8), "year": rng.integers(12, size=480)})
    data["site"] = data["plot"] // 3
    data["x"] = rng.normal(size=480)
    effects = sum(rng.normal(size=60)[data[name]] for name in ("site", "plot", "year"))
    return data.assign(y=data["x"] + effects + rng.normal(size=480))


def test_estimates_and_errors_are_henderson_s(predict):
    data = crossed_and_nested()
    new = pd.DataFrame({"x": [0.5, -1, 2], "site": [0, 7, 7], "plot": [1, 22, 99], "year": [3, 11, 0]})
    found, table = predict({"models": {"m": "y ~ x + (1 | site) + (1 | plot) + (1 | year)"}}, data, new)
    # The mixed model equations, at the estimated variances.
    sds = found.random.set_index("group_factor")["estimate"]

    def columns(rows):
        own = [(rows[[name]].to_numpy() == np.unique(data[name])) * sd for name, sd in sds.items()]
        return np.column_stack([np.ones(len(rows)), rows["x"], *own])

    sigma = found.fit["sigma"].item()
    old, wanted = columns(data), columns(new)
    inverse = np.linalg.inv(old.T @ old / sigma**2 + np.diag(np.arange(old.shape[1]) > 1))
    own = table.loc["m"]
    np.testing.assert_allclose(own["estimate"], wanted @ inverse @ old.T @ data["y"] / sigma**2, rtol=1e-5)
    # Estimating the variances adds a little.
    excess = own["std_error"] / np.sqrt(np.diag(wanted @ inverse @ wanted.T))
    assert excess.between(1, 1.1).all()
    assert own["new_groups"].fillna("").tolist() == ["", "", "plot"]
    reach = ((own["pred_high"] - own["estimate"]) / 1.97) ** 2
    np.testing.assert_allclose(reach, own["std_error"] ** 2 + sigma**2 + [0, 0, sds["plot"] ** 2], rtol=0.06)
    np.testing.assert_allclose(
        table.loc["averaged", "estimate":"conf_high"], own.loc[:, "estimate":"conf_high"]
    )


@pytest.mark.parametrize("keys", [{"family": "poisson"}, {"family": "negbin", "zero_inflation": "~ 1"}])
def test_a_level_that_was_not_fitted_is_a_new_group(predict, keys):
    data = crossed_and_nested()
    rng = np.random.default_rng(1)
    data["y"] = rng.poisson(np.exp(1 + data["y"] / 3)) * (rng.random(480) > 0.2)
    spec = {"models": {"m": {"formula": "y ~ x + (1 | site)", **keys}, "flat": {"formula": "y ~ 1", **keys}}}
    new = {"x": [1, 1, 1], "site": ["elsewhere", None, "3"]}
    known, fresh = (predict(spec, data, new, groups=own)[1].loc["m"] for own in ("known", "new"))
    values = ["estimate", "conf_low", "conf_high", "pred_low", "pred_high"]
    np.testing.assert_allclose(known[values][:2], fresh[values][:2], rtol=0.01)
    assert known["estimate"].iloc[2] != pytest.approx(fresh["estimate"].iloc[2], rel=0.02)


@pytest.mark.long
def test_a_posterior_gives_much_the_same(predict, dataset):
    pytest.importorskip("nutpie")
    formula = "Reaction ~ Days + (1 | Subject)"
    models = {"ml": formula, "bayes": {"formula": formula, "method": "bayes", "chains": 2, "draws": 500}}
    _, table = predict({"models": models}, dataset("sleepstudy"), {"Subject": [309, 337], "Days": [2, 8]})
    values = ["estimate", "conf_low", "conf_high", "pred_low", "pred_high"]
    np.testing.assert_allclose(table.loc["bayes", values], table.loc["ml", values], atol=6)


def test_columns_are_carried_and_rows_beyond_the_data_are_marked(predict, dataset):
    data = dataset("trees").assign(area=1.0)
    spec = {"models": {"both": "Volume ~ log(Girth) + Height + offset(area)", "one": "Volume ~ Height"}}
    new = {"Girth": [10, 30, 5], "Height": [70, 70, 99], "area": 9, "row": ["007", "a", None]}
    _, table = predict(spec, data, {**new, "day": "2024-05-31"}, keep=["row", "day", "Girth"])
    assert table.loc["both", "outside"].fillna("").tolist() == ["", "Girth", "Girth, Height"]
    assert table.loc["one", "outside"].fillna("").tolist() == ["", "", "Height"]
    assert table.loc["averaged", ["row", "`row`", "day", "Girth"]].iloc[0].tolist() == [
        1,
        "007",
        "2024-05-31",
        10,
    ]


def test_requests_that_cannot_be_met_are_refused(predict, dataset):
    spec = {"models": {"m": "Reaction ~ Days + (1 | Subject)"}}
    with pytest.raises(glmflow.GlmflowError, match="lacks `Subject`"):
        predict(spec, dataset("sleepstudy"), {"Days": [1]})
    with pytest.raises(glmflow.GlmflowError, match="Write `Days`"):
        predict(spec, dataset("sleepstudy"), {"Days": [1], "Subject": [308]}, keep=["Dayss"])


@pytest.mark.parametrize(("north", "aspect"), [("northing", 1), ("lat", 2)])
def test_a_grid_is_mapped_at_true_aspect(predict, north, aspect):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"east": rng.uniform(0, 8, 50), north: rng.uniform(58, 62, 50)})
    east, up = np.meshgrid(np.arange(11), np.arange(58, 63))
    spec = {"data": {"coordinates": ["east", north]}, "models": {"m": "y ~ east"}}
    found, table = predict(
        spec, data.assign(y=rng.normal(data["east"])), {"east": east.ravel(), north: up.ravel()}
    )
    assert table.loc["m", north].tolist() == up.ravel().tolist()
    # At 60 degrees north, a degree of latitude is twice as long as one of longitude.
    assert [axes.get_aspect() for axes in found.figures["map-m"].axes] == pytest.approx([aspect] * 2)
    assert "Hatched cells lie outside the range of the data" in found._repr_html_()
