"""What the Methods say of the predictors: their kinds, levels, interactions and origins."""

from dataclasses import dataclass

from glmflow.report.labels import TIMES
from glmflow.report.source import Source
from glmflow.results.names import NameInfo


@dataclass(frozen=True)
class FactorUsed:
    name: str
    levels: list[str]
    reference: str | None  # None if some model has a coefficient for every level


@dataclass(frozen=True)
class PredictorFacts:
    """Of all the candidates together, in any part, and in the words of `report.labels`."""

    numeric: list[str]
    factors: list[FactorUsed]
    interactions: list[str]
    smooths: list[str]
    derived: dict[str, str]  # the expression of each column that the spec computes and a model uses


def predictor_facts(source: Source) -> PredictorFacts:
    labels = source.labels
    coefficients = [name.factors for name in source.read(NameInfo) if name.kind == "coefficient"]
    terms = dict.fromkeys(tuple(variable for variable, _ in factors) for factors in coefficients)
    inputs = [name for model in source.info.values() for name in model.inputs]
    variables = dict.fromkeys([*inputs, *(variable for term in terms for variable in term)])
    interactions = {frozenset(term): term for term in terms if len(term) > 1}
    smooths = dict.fromkeys(smooth.label for model in source.info.values() for smooth in model.mean.smooths)
    with_coefficient = {factors[0] for factors in coefficients if len(factors) == 1}
    return PredictorFacts(
        numeric=[labels.variable(name) for name in variables if not labels.has_levels(name)],
        factors=[_factor(source, name, with_coefficient) for name in variables if labels.has_levels(name)],
        interactions=[TIMES.join(map(labels.variable, term)) for term in interactions.values()],
        smooths=list(map(labels.variable, smooths)),
        derived={
            labels.variable(name): str(expression)
            for name, expression in source.spec.data.derive.items()
            if name in labels.columns
        },
    )


def _factor(source: Source, name: str, with_coefficient: set[tuple[str, str]]) -> FactorUsed:
    levels = source.labels.levels(name)
    without = [level for level in levels if (name, level) not in with_coefficient]
    return FactorUsed(source.labels.variable(name), levels, without[0] if len(without) == 1 else None)
