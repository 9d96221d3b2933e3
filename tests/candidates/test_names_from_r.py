import pandas as pd
import pytest

import glmflow
from glmflow.candidates import r_families
from glmflow.errors import nearest
from glmflow.families import FAMILIES
from glmflow.families.links import LINKS
from glmflow.language import r_functions
from glmflow.language.functions.table import FUNCTIONS

DATA = pd.DataFrame({"y": [1, 3, 2, 5, 4, 7], "x": [1, 2, 3, 4, 5, 6]})


def refusal_of(**model):
    with pytest.raises(glmflow.GlmflowError) as refused:
        glmflow.analyse({"models": {"m": {"formula": "y ~ x", **model}}}, DATA)
    return str(refused.value)


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ({"family": "genpois"}, "though R has. For counts with too little scatter"),
        ({"family": "ziGamma"}, "`hurdle: ~ 1`"),
        ({"family": "poison"}, "Write `poisson`"),
        ({"formula": "y ~ between(x, 0, 1)"}, "R has a function `between`, but glmflow does not."),
        ({"formula": "y ~ cumsum(x)"}, "a script of your own"),
        ({"formula": "y ~ lgo(x)"}, "Did you mean `log`?"),
    ],
)
def test_a_name_from_r_gets_an_r_user_s_answer(model, said):
    assert said in " ".join(refusal_of(**model).split())


@pytest.mark.parametrize(
    ("word", "known"), [("lag", "log"), ("paste", "as.Date"), ("truncated_poisson", "quasipoisson")]
)
def test_a_mere_likeness_is_not_offered_as_a_spelling(word, known):
    assert nearest(word, [known]) is None


def test_nothing_that_glmflow_has_is_said_to_be_lacking():
    assert not r_functions.INSTEAD.keys() & FUNCTIONS.keys()
    assert not r_families.INSTEAD.keys() & {*FAMILIES, *LINKS}
