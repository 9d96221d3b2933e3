"""The symbols of a model's equation. The templates in `equations/` write them as MathML."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

from glmflow.model.function_info import FunctionNode
from glmflow.model.info import ModelInfo, PartInfo, RandomInfo, SmoothInfo
from glmflow.report.records import CoefficientRow
from glmflow.report.source import Source
from glmflow.terms.design import INTERCEPT

if TYPE_CHECKING:
    from glmflow.report.sections.dependence import NamedStructure

LONGEST_RUN = 4  # of one term's coefficients; of more, the first and last are shown


@dataclass(frozen=True)
class ColumnSymbol:
    """A variable, an indicator of one of its levels, or a numbered column of its basis."""

    variable: str
    level: str = ""
    number: str = ""


@dataclass(frozen=True)
class CoefficientSymbol:
    """A coefficient times the product of its columns. The intercept has none."""

    number: int
    columns: list[ColumnSymbol]


@dataclass(frozen=True)
class SmoothSymbol:
    number: int
    covariates: list[str]
    by: str | None


@dataclass(frozen=True)
class EffectSymbol:
    """One random effect of a group, times its columns. A lone intercept has no number."""

    group: str
    number: int | None
    columns: list[ColumnSymbol]


@dataclass(frozen=True)
class RandomSymbols:
    effects: list[EffectSymbol]
    is_scalar: bool  # a slope may be a factor with several columns, so only a lone intercept surely is
    correlated: bool
    structure: "NamedStructure | None" = None


@dataclass(frozen=True)
class PredictorSymbols:
    """The summands of one linear predictor. None stands for the coefficients that a long run leaves out."""

    coefficients: list[CoefficientSymbol | None]
    smooth_functions: list[SmoothSymbol]
    groupings: list[RandomSymbols]
    offsets: list[str]


@dataclass(frozen=True)
class Equation:
    """`predictors` has "mean", and each other part that has a formula."""

    model: ModelInfo
    response: str
    predictors: dict[str, PredictorSymbols]
    has_indicators: bool
    inputs: dict[str, str]  # the words for the columns of a nonlinear mean
    correlation: "NamedStructure | None"
    is_standardised: bool


def equation(source: Source, model: ModelInfo) -> Equation:
    estimated = [row for row in source.read(CoefficientRow, [model.model]) if row.note != "aliased"]
    thresholds = source.labels.constants - {INTERCEPT}
    shown = [row for row in estimated if row.term not in thresholds]
    predictors = {
        name: _predictor(source, part, [row.term for row in shown if row.part == name])
        for name, part in model.parts.items()
    }
    inputs = {}
    if model.curve:
        predictors |= _numbered_through(predictors, model)
        inputs = {name: source.labels.variable(name) for name in _leaves(model.curve) - set(model.parameters)}
    has_indicators = any(column.level for row in shown for column in _columns(source, row.term))
    correlation = None
    if model.correlation:
        from glmflow.report.sections.dependence import named_structure

        correlation = named_structure(source, model.correlation)
    return Equation(
        model,
        source.labels.variable(model.left),
        predictors,
        has_indicators,
        inputs,
        correlation,
        "scaling" in source.summary.tables,
    )


def _leaves(node: FunctionNode) -> set[str]:
    return set().union(*map(_leaves, node.operands)) if node.operands else {node.text}


def _numbered_through(
    predictors: dict[str, PredictorSymbols], model: ModelInfo
) -> dict[str, PredictorSymbols]:
    """A nonlinear mean's parameters share their letters, so each one's numbers go on from the last's."""
    renumbered = {}
    groupings: list[RandomSymbols] = []
    first = 0
    for name in (name for name in model.parameters if model.parts[name].terms or model.parts[name].random):
        own = predictors[name]
        symbols = [one and replace(one, number=first + one.number) for one in own.coefficients]
        first = 1 + max((one.number for one in symbols if one), default=first)
        effects = [
            replace(one, effects=[replace(one.effects[0], number=len(groupings) + 1)])
            for one in own.groupings
        ]
        groupings += effects
        renumbered[name] = replace(own, coefficients=symbols, groupings=effects)
    return renumbered | {"mean": replace(predictors["mean"], groupings=groupings)}


def _predictor(source: Source, part: PartInfo, coefficients: list[str]) -> PredictorSymbols:
    return PredictorSymbols(
        coefficients=_coefficients(source, coefficients),
        smooth_functions=[_smooth(source, smooth, number) for number, smooth in enumerate(part.smooths, 1)],
        groupings=[_random(source, term) for term in part.random],
        offsets=[source.labels.variable(offset.replace(" * ", " · ")) for offset in part.offsets],
    )


def _coefficients(source: Source, names: list[str]) -> list[CoefficientSymbol | None]:
    first = 0 if INTERCEPT in names else 1
    symbols = [CoefficientSymbol(number, _columns(source, name)) for number, name in enumerate(names, first)]
    shown: list[CoefficientSymbol | None] = []
    for _, of_term in groupby(symbols, lambda symbol: [column.variable for column in symbol.columns]):
        run = list(of_term)
        shown += run if len(run) <= LONGEST_RUN else [run[0], None, run[-1]]
    return shown


def _columns(source: Source, name: str) -> list[ColumnSymbol]:
    if name == INTERCEPT:
        return []
    columns = []
    for variable, suffix in source.labels.factors(name):
        words = source.labels.variable(variable)
        if source.labels.has_levels(variable):
            columns.append(ColumnSymbol(words, level=suffix))
        else:
            columns.append(ColumnSymbol(words, number=suffix))
    return columns


def _smooth(source: Source, smooth: SmoothInfo, number: int) -> SmoothSymbol:
    covariates = [source.labels.variable(covariate) for covariate in smooth.covariates]
    return SmoothSymbol(number, covariates, source.labels.variable(smooth.by) if smooth.by else None)


def _random(source: Source, term: RandomInfo) -> RandomSymbols:
    if term.structure:
        from glmflow.report.sections.dependence import named_structure

        effect = EffectSymbol(", ".join(map(source.labels.variable, term.factors)), None, [])
        return RandomSymbols([effect], True, True, named_structure(source, term.structure))
    group = str(source.label(term.group))
    is_scalar = not term.terms
    effects = [EffectSymbol(group, None if is_scalar else 0, [])] if term.intercept else []
    for number, slope in enumerate(term.terms, 1):
        columns = [ColumnSymbol(source.labels.variable(variable)) for variable in slope.variables]
        effects.append(EffectSymbol(group, number, columns))
    return RandomSymbols(effects, is_scalar, term.correlated)
