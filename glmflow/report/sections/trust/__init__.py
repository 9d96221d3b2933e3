"""Whether the ranking can be trusted: what refits on other rows, and on simulated ones, show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from glmflow.report.sections.trust.bootstrap import BootstrapFacts, bootstrap_facts
from glmflow.report.sections.trust.deciding_rows import (
    InfluenceFacts,
    WinnerChanges,
    influence_facts,
    winner_changes,
)
from glmflow.report.sections.trust.power import PowerFacts, power_design, power_facts
from glmflow.report.sections.trust.prediction import (
    BestPredictor,
    CrossValidationFacts,
    best_predictor,
    cross_validation_facts,
)
from glmflow.report.sections.trust.records import (
    InfluenceRow,
    RefitNote,
    RefitRun,
    ValidationRow,
    rows_of_set,
    run_of,
)
from glmflow.report.sections.trust.subsamples import SubsampleFacts, SubsampleWins, subsample_facts, wins_of
from glmflow.report.sections.trust.troubles import TroubleFacts, trouble_facts
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.text import Phrase, from_note

SERIOUS = 0.05  # the share of refits that may fail before the answer warns of it

Facts = TypeVar("Facts")


@dataclass(frozen=True)
class TrustFacts:
    """Each list has an entry for each set that was refitted in that way."""

    several_sets: bool
    subsamples: list[SubsampleFacts]
    cross_validation: list[CrossValidationFacts]
    influence: list[InfluenceFacts]
    bootstrap: list[BootstrapFacts]
    power: PowerFacts | None
    troubles: TroubleFacts | None


@dataclass(frozen=True)
class Refits:
    """What each kind says of a set's winner."""

    wins: SubsampleWins | None
    predictor: BestPredictor | None
    changes: WinnerChanges | None


def prepare(source: Source) -> TrustFacts | None:
    def by_set(facts_of: Callable[[Source, SetRanking], Facts | None]) -> list[Facts]:
        return [facts for group in source.sets if (facts := facts_of(source, group))]

    trust = TrustFacts(
        several_sets=len(source.sets) > 1,
        subsamples=by_set(subsample_facts),
        cross_validation=by_set(cross_validation_facts),
        influence=by_set(influence_facts),
        bootstrap=by_set(bootstrap_facts),
        power=power_facts(source),
        troubles=trouble_facts(source),
    )
    found = [trust.subsamples, trust.cross_validation, trust.influence, trust.bootstrap, trust.power]
    return trust if any(found) or trust.troubles else None


def refits_of(source: Source, group: SetRanking) -> Refits | None:
    rows = rows_of_set(source, ValidationRow, group)
    wins = wins_of(source, group, rows)
    predictor = best_predictor(rows)
    changes = winner_changes(source, group, rows_of_set(source, InfluenceRow, group))
    return Refits(wins, predictor, changes) if wins or predictor or changes else None


def warnings(source: Source) -> Iterator[Phrase | None]:
    for row in source.read(RefitNote):
        yield from_note(row.note)
    for run in source.read(RefitRun):
        if run.failed > SERIOUS * run.fits:
            yield source.wording("trust").warning(run)


def methods(source: Source) -> Iterator[Phrase]:
    if not source.count(RefitRun):
        return
    words = source.wording("trust")
    if run := run_of(source, "subsamples"):
        yield words.methods_subsamples(run, any(group.search != "all" for group in source.sets))
    if run := run_of(source, "cross_validation"):
        yield words.methods_cross_validation(run)
    if source.count(InfluenceRow):
        yield words.methods_influence()
    if run := run_of(source, "bootstrap"):
        yield words.methods_bootstrap(run)
    if run := run_of(source, "p_bootstrap"):
        yield words.methods_simulated_tests(run)
    if design := power_design(source):
        yield words.methods_power(design)
