import re

import numpy as np
import pandas as pd

import glmflow


def page(spec, data, folder):
    glmflow.analyse(spec, data).save(folder)
    return (folder / "report.html").read_text(encoding="utf-8")


def words(html):
    return re.sub("<[^>]+>", "", html)


def test_the_opening_names_the_deciding_row_and_keeps_its_label_as_text(tmp_path):
    data = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 15), 6], "y": [1, -1] * 7 + [0, 9]})
    data["isle"] = [*"abcdefghijklmno", "<b>far</b>"]
    asked = {"subsamples": 50, "influence": True}
    html = page(
        {"data": {"id": "isle"}, "models": {"null": "y ~ 1", "slope": "y ~ x"}, "validate": asked},
        data,
        tmp_path,
    )
    assert re.search(
        r"rank the same model first about \d+% of the time\. "
        r"In refits, without row 16 \(&lt;b&gt;far&lt;/b&gt;\), null wins\.",
        words(html),
    )


def test_missing_levels_failures_and_unrefitted_models_are_shown(dataset, tmp_path):
    trees = dataset("trees").assign(soil=["rare"] + ["m", "n"] * 15)
    models = {"girth": "Volume ~ Girth", "soil": "Volume ~ Girth + soil"}
    models["sturdy"] = {"formula": "Volume ~ Girth", "method": "robust"}
    asked = {
        "cross_validation": {"folds": "loo"},
        "power": {"model": "girth", "n": [10, 20], "simulations": 20},
    }
    text = words(page({"models": models, "validate": asked}, trees, tmp_path))
    assert "1 fold lacked a level: rare of soil (1)" in text
    assert "Every score leaves out 1 row" in text
    assert "not refitted, which leaves out sturdy" in text
    assert (tmp_path / "figures/power.svg").exists()


def test_validate_false_leaves_no_section(dataset, tmp_path):
    spec = {"models": {"null": "Volume ~ 1", "girth": "Volume ~ Girth"}}
    assert "girth wins all subsamples" in words(page(spec, dataset("trees"), tmp_path / "on"))
    assert 'id="trust"' not in page(spec | {"validate": False}, dataset("trees"), tmp_path / "off")
