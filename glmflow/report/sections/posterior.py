"""Bayesian fits: how the sampling went, priors beside posteriors, and predictive checks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from glmflow.estimators.bayes.diagnostics import RANKABLE, SOUND, Limits
from glmflow.model.record import Record
from glmflow.report import numbers
from glmflow.report.figures.posterior import PosteriorDensities, PosteriorTraces, density_chart, trace_chart
from glmflow.report.figures.predictive import SimulatedStatistic, predictive_figure
from glmflow.report.figures.svg import Figure
from glmflow.report.records import SamplingRow
from glmflow.report.source import Source
from glmflow.report.text import Phrase

MOST_ROWS = 200
EXTREME = 0.01  # of the simulations, on either side


@dataclass(frozen=True)
class PriorRow(Record, frame="priors"):
    part: str
    group_factor: str | None
    term: str
    prior: str
    lower: float | None
    upper: float | None
    centred: bool
    default: bool


@dataclass(frozen=True)
class PriorNote(Record, frame="prior_notes"):
    truncated: bool
    is_sd: bool


@dataclass(frozen=True)
class PosteriorRow(Record, frame="posterior"):
    estimate: float | None
    std_error: float | None
    conf_low: float | None
    conf_high: float | None
    rhat: float | None
    ess_bulk: float | None
    ess_tail: float | None

    @property
    def least_ess(self) -> float:
        return min(self.ess_bulk or 0, self.ess_tail or 0)


@dataclass(frozen=True)
class ShownPrior:
    """`lower` and `upper` are given only where they cut the distribution short."""

    distribution: str
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class SampledParameter:
    """`term` and `group` are in the user's words. A `centred` intercept's prior holds at the means."""

    part: str
    term: object
    group: object
    is_sd: bool
    prior: ShownPrior
    centred: bool
    default: bool
    posterior: PosteriorRow


@dataclass(frozen=True)
class PredictiveCheck:
    prior: SimulatedStatistic
    posterior: SimulatedStatistic

    @property
    def verdict(self) -> Literal["ok", "low", "high"]:
        if self.posterior.above < EXTREME:
            return "low"
        return "high" if self.posterior.above > 1 - EXTREME else "ok"

    @property
    def style(self) -> str:
        return "" if self.verdict == "ok" else "attention"


@dataclass(frozen=True)
class SampledModel:
    """The first `parameters` of `total`. Chains that have not mixed have only their traces drawn."""

    name: str
    verdict: str
    parameters: list[SampledParameter]
    total: int
    densities: Figure | None
    traces: Figure | None
    predictive: Figure | None
    checks: list[PredictiveCheck]


@dataclass(frozen=True)
class PosteriorContent:
    """`sampling` has the first rows of `total`."""

    sampling: list[SamplingRow]
    total: int
    models: list[SampledModel]
    level: str
    sound: Limits = SOUND
    rankable: Limits = RANKABLE
    extreme: float = EXTREME


@dataclass(frozen=True)
class PosteriorMethods:
    """`parameters` are those of the first model sampled, and `sharing` has them by their priors."""

    sampling: list[SamplingRow]
    mixed: list[SamplingRow]
    parameters: list[SampledParameter]
    sharing: dict[ShownPrior, list[SampledParameter]]
    level: str


def prepare(source: Source) -> PosteriorContent | None:
    sampling = source.read(SamplingRow)
    if not sampling:
        return None
    drawn = set(PosteriorTraces.read(source.summary).model.tolist())
    models = [_model(source, row) for row in sampling if row.model in drawn]
    return PosteriorContent(sampling[:MOST_ROWS], len(sampling), models, source.level)


def warnings(source: Source) -> Iterator[Phrase]:
    mixed = [row for row in source.read(SamplingRow) if row.mixed]
    if rough := [row.model for row in mixed if row.verdict == "rough"]:
        yield source.wording("posterior").rough(rough)
    if len(mixed) > 1 and (swayed := [row.model for row in mixed if row.high_pareto_k and not row.left_out]):
        yield source.wording("posterior").swayed(swayed)


def methods(source: Source) -> Iterator[Phrase]:
    sampling = source.read(SamplingRow)
    if not sampling:
        return
    parameters = _parameters(source, sampling[0].model)
    sharing: dict[ShownPrior, list[SampledParameter]] = {}
    for parameter in parameters:
        sharing.setdefault(parameter.prior, []).append(parameter)
    mixed = [row for row in sampling if row.mixed]
    facts = PosteriorMethods(sampling, mixed, parameters, sharing, source.level)
    yield source.wording("posterior").methods(facts)


def _parameters(source: Source, model: str) -> list[SampledParameter]:
    priors = source.read(PriorRow, [model])
    notes = source.read(PriorNote, [model])
    posteriors = source.read(PosteriorRow, [model])
    return [
        SampledParameter(
            part=row.part,
            term=source.label(row.term),
            group=source.label(row.group_factor or ""),
            is_sd=note.is_sd,
            prior=_prior(row, note),
            centred=row.centred,
            default=row.default,
            posterior=posterior,
        )
        for row, note, posterior in zip(priors, notes, posteriors, strict=True)
    ]


def _prior(row: PriorRow, note: PriorNote) -> ShownPrior:
    distribution = row.prior.replace("-", numbers.MINUS)
    if note.truncated:
        return ShownPrior(distribution, row.lower, row.upper)
    return ShownPrior(distribution, None, None)


def _model(source: Source, sampling: SamplingRow) -> SampledModel:
    words = source.wording("posterior")
    name = sampling.model
    parameters = _parameters(source, name)
    titles = [words.as_its_prior_sees_it(parameter) for parameter in parameters]
    densities = _density_figure(source, name, titles) if sampling.mixed else None
    chart = trace_chart(source, PosteriorTraces.read(source.summary, name), titles)
    traces = source.figure(f"traces-{name}", chart, words.traces_caption())
    statistics = source.read(SimulatedStatistic, [name])
    from_prior = [row for row in statistics if row.source == "prior"]
    from_posterior = [row for row in statistics if row.source == "posterior"]
    return SampledModel(
        name=name,
        verdict=sampling.verdict,
        parameters=parameters[:MOST_ROWS],
        total=len(parameters),
        densities=densities,
        traces=traces,
        predictive=predictive_figure(source, name, statistics[0]) if statistics else None,
        checks=list(map(PredictiveCheck, from_prior, from_posterior)),
    )


def _density_figure(source: Source, name: str, titles: list[Phrase]) -> Figure | None:
    chart = density_chart(source, PosteriorDensities.read(source.summary, name), titles, source.colour(name))
    caption = source.wording("posterior").densities_caption(len(chart.panels), len(titles))
    return source.figure(f"posterior-{name}", chart, caption)
