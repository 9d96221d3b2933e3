"""When the data fail to tell a candidate from the best of its set."""

from dataclasses import dataclass

from glmflow.report.records import RankingRow
from glmflow.selection.scoring import scoring_named


@dataclass(frozen=True)
class Closeness:
    """A candidate is close within `margin` of the best, or within two standard errors if they count."""

    margin: float
    counts_errors: bool


BY_LIKELIHOOD = Closeness(2, counts_errors=False)  # Burnham & Anderson (2002), section 2.6
BY_PREDICTION = Closeness(8, counts_errors=True)  # 4 in elpd: Sivula et al. (2020), arXiv:2008.10296
TIED = 1e-4  # what the solver's tolerance can leave between two spellings of one model


def closeness_under(criterion: str) -> Closeness:
    return BY_LIKELIHOOD if scoring_named(criterion).by_likelihood else BY_PREDICTION


def is_close(ranked: RankingRow) -> bool:
    if ranked.delta is None:
        return False
    if ranked.elpd_loo is None:
        return ranked.delta <= BY_LIKELIHOOD.margin
    return ranked.delta < max(BY_PREDICTION.margin, 2 * (ranked.delta_se or 0))
