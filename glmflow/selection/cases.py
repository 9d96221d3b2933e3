"""The cases of a spec: each of its responses, in each group of `by`."""

from glmflow.data.dataset import Dataset
from glmflow.selection.case import Case, plan_case
from glmflow.spec.schema import Spec


def plan_cases(spec: Spec, dataset: Dataset) -> list[Case]:
    return [plan_case(spec, dataset, {}, None)]
