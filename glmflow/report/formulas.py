"""What the report reads from the formulas of fitted models."""

from functools import lru_cache

from glmflow.language.parser import parse_formula
from glmflow.language.terms import Terms, expand
from glmflow.terms.design import INTERCEPT as INTERCEPT

DOT = "…"  # stands for the columns of `.`, which only the tables know


@lru_cache(maxsize=256)
def terms_of(formula: str) -> Terms:
    return expand(parse_formula(formula).right, [DOT])
