"""The stages of an analysis, and what they hand over. Every interface calls these and nothing else."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from glmflow.candidates.shards import Arrays, Piece, by_prefix, cut_pieces, fit_pieces, gather, pack, prefixed
from glmflow.data.frequencies import long_dataset
from glmflow.data.inputs import read_inputs as read_inputs
from glmflow.data.table import Table
from glmflow.engine.fits import Fits
from glmflow.errors import Faults
from glmflow.inference.prediction.new_rows import new_rows
from glmflow.inference.questions import check_means, check_plots, check_plotted_cases
from glmflow.model.omissions import Omissions
from glmflow.model.shown import complete_shown
from glmflow.model.study import Study, Tables
from glmflow.results.assembly import assemble, of_cases
from glmflow.results.core import core_tables, refused_tables
from glmflow.results.files import FileRead, files_table
from glmflow.results.summary import Summary
from glmflow.results.versions import fitting_versions
from glmflow.selection import ranking as rankings
from glmflow.selection.case import Case
from glmflow.selection.cases import Unfitted, plan_cases
from glmflow.selection.restarts import needs_restarts, restart, with_restarts
from glmflow.spec.grids import all_models
from glmflow.spec.schema import Spec
from glmflow.table_makers import describe, is_description, plan_descriptions
from glmflow.validation.refits import Refit, check_validation, plan_refits, run_refit, validation_tables

if TYPE_CHECKING:
    from glmflow.search.case_search import CaseSearch

Progress = Callable[[float], None]  # told the planned seconds of each piece as it is done
Shards = Iterable[Mapping[str, np.ndarray]]
FittedCases = dict[int, tuple[Case, list[Fits]]]  # by position, with the fits of each block
Outcomes = dict[int, Arrays | Tables]  # of one shard of refits, by their positions

RESTARTED = "restarted"  # prefixes the fits that a second start raised
COMPLETED = "completed"  # and those of a dredge that were corrected for small samples once it was ranked


@dataclass(frozen=True, eq=False)
class Plan:
    """All that is known before fitting. Any job can make it again from the spec and the inputs."""

    spec: Spec
    inputs: Mapping[str, Table]
    outcomes: list[Case | Unfitted]  # each response in each group, in order
    pieces: list[Piece]
    runs: list[range]  # the pieces of each shard
    searches: Mapping[int, "CaseSearch"]  # by the position of their cases

    @cached_property
    def cases(self) -> list[Case]:
        return [case for case in self.outcomes if isinstance(case, Case)]

    @cached_property
    def split_cases(self) -> set[int]:
        """Those whose candidates lie in more than one shard, or are known only once all have searched."""
        before = (self.pieces[run.start - 1].comparisons for run in self.runs[1:])
        after = (self.pieces[run.start].comparisons for run in self.runs[1:])
        return set(self.searches) | {
            case
            for ending, starting in zip(before, after, strict=True)
            if ending == starting
            for case in ending
        }

    @property
    def shards(self) -> int:
        return len(self.runs)

    @property
    def seconds(self) -> float:
        return sum(piece.seconds for piece in self.pieces)

    @property
    def candidates(self) -> int:
        return sum(len(case.comparison) for case in self.cases)

    @property
    def rows(self) -> int:
        return max(case.comparison.n for case in self.cases)


@dataclass(frozen=True, eq=False)
class Ranked:
    """Each case ranked, and the refits still to make. Other jobs restore it from `ranked_arrays`."""

    plan: Plan
    studies: list[Study]
    refits: list[tuple[int, Refit]]  # each with the position of its study
    restarts: Arrays  # those made here, since their cases span several shards

    @cached_property
    def runs(self) -> list[range]:
        """The refits of each shard."""
        return pack([one.seconds for _, one in self.refits])

    @property
    def shards(self) -> int:
        return len(self.runs)

    @property
    def seconds(self) -> float:
        return sum(one.seconds for _, one in self.refits)


def plan(spec: Spec, inputs: Mapping[str, Table]) -> Plan:
    """Raises every fault of the spec and its data, and fits nothing."""
    dataset = long_dataset(spec, inputs["data"])
    spec = spec.model_copy(update={"response": tuple(dataset.responses()) or None})
    outcomes = plan_cases(spec, dataset, partial(_check_requests, spec, inputs))
    cases = [case for case in outcomes if isinstance(case, Case)]
    check_plotted_cases(spec, len(cases))
    searches = {i: _search_of(spec, case) for i, case in enumerate(cases) if case.comparison.awaits_search}
    pieces = cut_pieces([case.comparison for case in cases])
    pieces += [piece for number, search in searches.items() for piece in search.pieces(number)]
    pieces.sort(key=lambda piece: piece.comparisons.start)
    return Plan(spec, inputs, outcomes, pieces, pack([piece.seconds for piece in pieces]), searches)


def _search_of(spec: Spec, case: Case) -> "CaseSearch":
    """Raises if it cannot be made."""
    from glmflow.search.case_search import CaseSearch

    return CaseSearch(spec, case)


def _check_requests(spec: Spec, inputs: Mapping[str, Table], case: Case) -> None:
    faults = Faults()
    for check in (check_means, check_plots, check_validation):
        with faults.gathering():
            check(spec, case)
    if case.comparison.awaits_search:
        with faults.gathering():
            _search_of(spec, case).check()
    if "predict" in inputs:
        with faults.gathering():
            new_rows(spec, case.comparison, inputs["predict"], case.labels)
    faults.raise_any()


def fit(plan: Plan, shard: int, done: Progress = lambda seconds: None) -> Arrays:
    """A shard's fits, with the second fits of each case that it holds whole."""
    pieces = [plan.pieces[i] for i in plan.runs[shard]]
    arrays = fit_pieces([case.comparison for case in plan.cases], _listed(plan, pieces), done)
    for piece in pieces:
        if (search := plan.searches.get(piece.comparisons.start)) and search.owns(piece):
            arrays |= search.run(piece, done)
    whole = [piece for piece in pieces if piece.comparisons.start not in plan.split_cases]
    doubtful = [piece for piece in whole if needs_restarts(plan.cases[piece.comparisons.start].comparison)]
    return arrays | _second_fits(plan, _first_fits(plan, doubtful, [arrays]))


def _listed(plan: Plan, pieces: list[Piece]) -> list[Piece]:
    """Those whose candidates are known without a search."""
    searches = [plan.searches.get(piece.comparisons.start) for piece in pieces]
    return [piece for piece, own in zip(pieces, searches, strict=True) if not (own and own.owns(piece))]


def _first_fits(plan: Plan, pieces: list[Piece], shards: list[Mapping[str, np.ndarray]]) -> FittedCases:
    """Of the cases that `pieces` hold whole. One that searched now has the subsets that it found."""
    fits = gather(_listed(plan, pieces), shards)
    fitted = {}
    for number in dict.fromkeys(number for piece in pieces for number in piece.comparisons):
        if search := plan.searches.get(number):
            fitted[number] = search.concluded(number, fits.get(number, []), by_prefix(shards))
        else:
            fitted[number] = plan.cases[number], fits[number]
    return fitted


def _second_fits(plan: Plan, fitted: FittedCases) -> Arrays:
    """What needs all of a case's first fits: restarts, and then the refits of the dredged models shown."""
    arrays: Arrays = {}
    for number, (case, own) in fitted.items():
        if not needs_restarts(case.comparison):
            continue
        restarts = restart(case.comparison, case.nesting, own)
        arrays |= prefixed(f"{RESTARTED}.{number}", restarts)
        own = with_restarts(own, restarts)
        if any(found.provisional is not None and found.provisional.any() for found in own):
            arrays |= prefixed(f"{COMPLETED}.{number}", complete_shown(_study(plan, case, own)))
    return arrays


def _final_fits(fitted: FittedCases, shards: Shards) -> Iterator[tuple[Case, list[Fits]]]:
    owners = by_prefix(shards)
    for number, (case, own) in fitted.items():
        restarted = with_restarts(own, owners[f"{RESTARTED}.{number}"])
        yield case, with_restarts(restarted, owners[f"{COMPLETED}.{number}"])


def _study(plan: Plan, case: Case, fits: list[Fits]) -> Study:
    ranking = rankings.rank(case.comparison, case.sets, case.nesting, fits, plan.spec)
    return Study(plan.spec, plan.inputs, case, ranking, len(plan.cases))


def rank(plan: Plan, fits: Shards) -> Ranked:
    shards = list(fits)
    fitted = _first_fits(plan, plan.pieces, shards)
    restarts = _second_fits(plan, {number: fitted[number] for number in sorted(plan.split_cases)})
    studies = [_study(plan, case, own) for case, own in _final_fits(fitted, [*shards, restarts])]
    refits = [
        (number, one)
        for number, study in enumerate(studies)
        for one in (*plan_descriptions(study), *plan_refits(study, len(studies)))
    ]
    return Ranked(plan, studies, refits, restarts)


def ranked_arrays(ranked: Ranked) -> Arrays:
    """All that `rank` decided, so that no other job decides it again."""
    owners, refits = zip(*ranked.refits, strict=True)
    columns = dict(zip(Refit._fields, map(np.array, zip(*refits, strict=True)), strict=True))
    arrays = ranked.restarts | prefixed("refits", {"owner": np.array(owners), **columns})
    for number, study in enumerate(ranked.studies):
        arrays |= prefixed(f"ranking.{number}", rankings.ranking_arrays(study.ranking))
    return arrays


def restored(plan: Plan, fits: Shards, saved: Arrays) -> Ranked:
    """Undoes `ranked_arrays`."""
    owners = by_prefix([saved])
    studies = []
    shards = list(fits)
    fitted = _first_fits(plan, plan.pieces, shards)
    for number, (case, own) in enumerate(_final_fits(fitted, [*shards, saved])):
        decided = owners[f"ranking.{number}"]
        ranking = rankings.restored_ranking(case.comparison, case.sets, own, plan.spec, decided)
        studies.append(Study(plan.spec, plan.inputs, case, ranking, len(plan.cases)))
    columns = (owners["refits"][name].tolist() for name in ("owner", *Refit._fields))
    refits = [(owner, Refit(*fields)) for owner, *fields in zip(*columns, strict=True)]
    return Ranked(plan, studies, refits, restarts={})


def refit(ranked: Ranked, shard: int, done: Progress = lambda seconds: None) -> Outcomes:
    outcomes: Outcomes = {}
    for position in ranked.runs[shard]:
        owner, one = ranked.refits[position]
        study = ranked.studies[owner]
        outcomes[position] = describe(study, one) if is_description(one) else _validate(study, one)
        done(one.seconds)
    return outcomes


def _validate(study: Study, piece: Refit) -> Arrays | Tables:
    omissions = Omissions()
    with omissions.guard("table", piece.kind):
        return run_refit(study, piece)
    return Tables(details=omissions.details)


def _validation_tables(study: Study, draws: dict[Refit, Arrays], lost: set[str]) -> Tables:
    """A kind of refit that `lost` a piece has no tables, since the draws that are left could mislead."""
    omissions = Omissions()
    with omissions.guard("table", "validation"):
        return validation_tables(study, {one: own for one, own in draws.items() if one.kind not in lost})
    return Tables(details=omissions.details)


def summarise(ranked: Ranked, refits: Iterable[Outcomes]) -> Summary:
    plan, studies = ranked.plan, ranked.studies
    described: list[list[Tables]] = [[] for _ in studies]
    validated: list[dict[Refit, Arrays]] = [{} for _ in studies]
    lost: list[set[str]] = [set() for _ in studies]
    for position, outcome in sorted(item for shard in refits for item in shard.items()):
        owner, one = ranked.refits[position]
        if isinstance(outcome, Tables):
            described[owner].append(outcome)
            if not is_description(one):
                lost[owner].add(one.kind)
        else:
            validated[owner][one] = outcome
    numbers = [i for i, case in enumerate(plan.outcomes) if isinstance(case, Case)]
    parts = [of_cases(core_tables(studies), numbers)]
    for number, study, tables, draws, kinds in zip(numbers, studies, described, validated, lost, strict=True):
        made = [refused_tables(study.comparison.refused), *tables, _validation_tables(study, draws, kinds)]
        parts += [of_cases(part, [number]) for part in made]
    for number, case in enumerate(plan.outcomes):
        if isinstance(case, Unfitted):
            parts.append(
                of_cases(refused_tables([(model, case.error) for model in all_models(plan.spec)]), [number])
            )
    summary = assemble(parts, [case.labels for case in plan.outcomes])
    details = summary.details | {FileRead.frame: files_table(plan.inputs)}
    return replace(summary, details=details, versions=fitting_versions(plan.cases))
