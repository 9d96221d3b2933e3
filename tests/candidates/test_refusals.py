import pandas as pd
import pytest

import glmflow

DATA = pd.DataFrame(
    {"y": [0, 2, 4.5, -1], "p": [0.5, 0.25, 0.3, 1], "n": [2, 4, 4, 1], "f": list("abca"), "x": [1, 2, 4, 3]}
)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"formula": "y ~ x", "family": "poisson"}, r"row 3: `y` is 4\.5, .* whole numbers"),
        ({"formula": "y ~ x", "family": "gamma"}, r"row 1: `y` is 0, .* above zero"),
        ({"formula": "y ~ x", "family": "binomial"}, r"row 2: `y` is 2"),
        ({"formula": "p ~ x", "family": "binomial"}, "Give the trials as `weights`"),
        ({"formula": "p ~ x", "family": "binomial", "weights": "n"}, r"row 3: `p` is 0\.3"),
        ({"formula": "cbind(x, n - x) ~ 1", "family": "binomial"}, r"row 4: .* is -2"),
        ({"formula": "f ~ x", "family": "binomial"}, "a binomial has two"),
        ({"formula": "f ~ x"}, "is a factor"),
        ({"formula": "x ~ p", "weights": "y"}, r"row 4: `y` is -1"),
        ({"formula": "y ~ y + x"}, "cannot also be a predictor"),
        ({"formula": "y ~ . - xx"}, "Write `x`"),
        ({"formula": "y ~ x", "family": "poison"}, "Write `poisson`"),
        ({"formula": "y ~ x", "link": "logit"}, "gaussian family has no link `logit`"),
    ],
)
def test_a_model_that_cannot_suit_the_data_is_refused(model, message):
    with pytest.raises(glmflow.GlmflowError, match=message):
        glmflow.analyse({"models": {"m": model}}, DATA)


def test_the_faults_of_all_models_come_together():
    models = {"a": "y ~ z", "b": {"formula": "y ~ x", "family": "poisson"}, "c": "y ~ log(x - 1)"}
    with pytest.raises(glmflow.GlmflowError) as caught:
        glmflow.analyse({"models": models}, DATA)
    assert len(caught.value.faults) == 3
