"""The work that describes a ranked study, in pieces that any shard can make."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from glmflow.candidates.costs import table_seconds
from glmflow.checks.tables import check_tables
from glmflow.inference.bayes.posterior import posterior_tables
from glmflow.inference.covariances import covariance_tables
from glmflow.inference.dependence.table import dependence_tables
from glmflow.inference.details import detail_tables
from glmflow.inference.methods import method_tables
from glmflow.inference.mixed.tables import random_tables
from glmflow.inference.parameter_limits import parameter_seconds, parameter_tables
from glmflow.inference.prediction.tables import prediction_tables
from glmflow.inference.profiles import profile_seconds, profile_tables
from glmflow.inference.questions import anova_tables, means_tables
from glmflow.inference.smooths import smooth_tables
from glmflow.inference.survival import survival_tables
from glmflow.inference.term_tests import anova_seconds, term_seconds, term_tables
from glmflow.model.fitted import FittedModel
from glmflow.model.omissions import Omissions
from glmflow.model.study import Study, Tables
from glmflow.validation.refits import Refit


class ModelMaker(NamedTuple):
    """A table whose refits make each model in detail a piece of its own."""

    make: Callable[[Study, FittedModel], Tables]
    seconds: Callable[[Study, FittedModel], float]
    is_asked: Callable[[Study], bool] = lambda study: True


MODEL_MAKERS = {
    "terms": ModelMaker(term_tables, term_seconds),
    "profiles": ModelMaker(profile_tables, profile_seconds),
    "anova": ModelMaker(anova_tables, anova_seconds, lambda study: bool(study.spec.anova)),
    "parameters": ModelMaker(parameter_tables, parameter_seconds),
}
TABLE_MAKERS = (
    detail_tables,
    means_tables,
    random_tables,
    dependence_tables,
    smooth_tables,
    survival_tables,
    method_tables,
    covariance_tables,
    posterior_tables,
    prediction_tables,
    check_tables,
)
OTHER_TABLES = "tables"


def plan_descriptions(study: Study) -> Iterator[Refit]:
    """A piece's `target` is its model's number, or its place in `TABLE_MAKERS`."""
    for kind, maker in MODEL_MAKERS.items():
        for model in study.detailed if maker.is_asked(study) else ():
            yield Refit(kind, model.number, 0, 1, maker.seconds(study, model))
    seconds = table_seconds(len(study.detailed), study.comparison.n)
    for place in range(len(TABLE_MAKERS)):
        yield Refit(OTHER_TABLES, place, 0, 1, seconds)


def is_description(piece: Refit) -> bool:
    return piece.kind == OTHER_TABLES or piece.kind in MODEL_MAKERS


def describe(study: Study, piece: Refit) -> Tables:
    omissions = Omissions()
    if piece.kind == OTHER_TABLES:
        make = TABLE_MAKERS[piece.target]
        with omissions.guard("table", make.__name__):
            return make(study)
    else:
        model = study.model(piece.target)
        with omissions.guard("table", piece.kind, model.name):
            return MODEL_MAKERS[piece.kind].make(study, model)
    return Tables(details=omissions.details)
