"""P-values that allow for testing one term in many cases (Benjamini & Hochberg 1995)."""

import pandas as pd


def with_adjusted_p(terms: pd.DataFrame) -> pd.DataFrame:
    """`terms` with `p_adjusted`. A family is one term's tests, in whichever models and cases have it."""
    family = [terms["part"], terms["term"]]
    ordered = terms.sort_values("p_value", ascending=False)["p_value"].dropna()
    by_term = ordered.groupby(family)
    scaled = ordered * by_term.transform("size") / (by_term.cumcount(ascending=False) + 1)
    return terms.assign(p_adjusted=scaled.groupby(family).cummin().clip(upper=1))
