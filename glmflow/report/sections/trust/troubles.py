"""Refits that failed, levels that draws lacked, and what was not refitted."""

from dataclasses import dataclass

from glmflow.report.records import NestedTestRow
from glmflow.report.sections.trust.records import RefitNote, RefitRun, RefitTrouble, noted_models
from glmflow.report.source import Source


@dataclass(frozen=True)
class TroubledRun:
    """The lists begin with the commonest."""

    run: RefitRun
    failed_models: list[RefitTrouble]
    lacking_levels: list[RefitTrouble]


@dataclass(frozen=True)
class TroubleFacts:
    notes: list[str]
    runs: list[TroubledRun]
    not_refitted: list[str]
    lacks_simulated_test: bool


def trouble_facts(source: Source) -> TroubleFacts | None:
    troubles = sorted(source.read(RefitTrouble), key=lambda trouble: -trouble.count)
    notes = [row.note for row in source.read(RefitNote)]
    runs = [_troubled(run, troubles) for run in source.read(RefitRun) if _had_trouble(run)]
    not_refitted = noted_models(source, "not_refitted")
    lacks_simulated_test = _lacks_simulated_test(source)
    if notes or runs or not_refitted or lacks_simulated_test:
        return TroubleFacts(notes, runs, not_refitted, lacks_simulated_test)
    return None


def _had_trouble(run: RefitRun) -> bool:
    return any((run.failed, run.lacking, run.separated, run.undecided, run.too_large))


def _troubled(run: RefitRun, troubles: list[RefitTrouble]) -> TroubledRun:
    own = [one for one in troubles if one.kind == run.kind]
    failed = [one for one in own if one.trouble == "failed"]
    lacking = [one for one in own if one.trouble == "lacking"]
    return TroubledRun(run, failed, lacking)


def _lacks_simulated_test(source: Source) -> bool:
    asked = source.spec.validation
    if not (asked and asked.bootstrap):
        return False
    return any(test.p_bootstrap is None for test in source.read(NestedTestRow))
