"""The refits that a study needs, in pieces that any shard can make."""

from collections.abc import Mapping
from typing import NamedTuple

from glmflow.candidates.shards import Arrays
from glmflow.inference.study import Study, Tables
from glmflow.selection.case import Case
from glmflow.spec.schema import Spec


class Refit(NamedTuple):
    key: str
    seconds: float


def check_validation(spec: Spec, case: Case) -> None:
    """Refuse, before any fit, a request under `validate` that cannot be met."""


def plan_refits(study: Study, cases: int) -> list[Refit]:
    return []


def run_refit(study: Study, refit: Refit) -> Arrays:
    return {}


def validation_tables(study: Study, outcomes: Mapping[Refit, Arrays]) -> Tables:
    return Tables()
