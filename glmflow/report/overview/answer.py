"""The overview's opening: the effects that the cases share, which candidate wins, what needs attention."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from glmflow.report.figures.svg import Figure
from glmflow.report.overview.cases import Cases
from glmflow.report.overview.patterns import Patterns
from glmflow.report.overview.winners import CaseWinner
from glmflow.report.rivals import is_close
from glmflow.report.source import Source
from glmflow.report.templating import Templates
from glmflow.report.text import Phrase


@dataclass(frozen=True)
class WinCount:
    model: str
    count: int


@dataclass(frozen=True)
class OverviewFacts:
    found: list[Phrase]  # the effects that the cases share
    basis: Phrase
    figure: Figure | None
    sentences: list[Phrase]  # on the ranking; the first is the headline
    troubles: list[Phrase]
    noun: str
    by: str | None
    ungrouped: int  # the rows that have no value of `by`
    checked: bool
    passes_checks: bool  # every case has a winner, which was checked and failed none


def overview_facts(
    source: Source, cases: Cases, winners: list[CaseWinner], patterns: Patterns | None, figure: Figure | None
) -> OverviewFacts:
    counts = source.row_counts
    return OverviewFacts(
        found=list(filter(None, _found(source.templates, patterns))) if patterns else [],
        basis=source.wording("patterns").basis(source.level, patterns.noun if patterns else cases.noun),
        figure=figure,
        sentences=list(opening(source.templates, cases, winners)),
        troubles=list(troubles(source.templates, cases, winners)),
        noun=cases.noun,
        by=source.spec.by,
        ungrouped=counts.read - counts.filtered_out - counts.grouped,
        checked="checks" in source.summary.tables,
        passes_checks=all(one.has_won and one.is_checked and not one.is_flawed for one in winners),
    )


def _found(templates: Templates, patterns: Patterns) -> Iterator[Phrase]:
    words = templates.wording("patterns")
    yield from (words.pattern(one, patterns.noun) for one in patterns.told)
    yield words.further(patterns.further, patterns.noun)
    yield from (words.unclear(own, patterns.noun) for own in patterns.unclear.values())


def opening(templates: Templates, cases: Cases, winners: list[CaseWinner]) -> Iterator[Phrase]:
    words = templates.wording("overview")
    decided = [winner for winner in winners if winner.has_won]
    bests = [winner.best for winner in decided if winner.best]
    wins = Counter(best.model for best in bests if best.set == 1)
    if not wins and any(winner.objections for winner in winners):
        yield words.no_winner(cases.noun)
        return
    yield words.headline([WinCount(*win) for win in wins.most_common()], len(cases), cases.noun)
    if not wins:
        return
    close = [one.case for one in decided if one.rival and one.rival.set == 1 and is_close(one.rival)]
    if "stepwise" in cases.searches:
        yield templates.wording("search").stepwise_overview()
    elif close or "best" not in cases.searches:  # a short list may end before the first rival
        yield words.rivals(close, cases.noun, cases.criterion)
    shares = [one.agreement for one in decided if one.best and one.best.set == 1]
    if known := [share for share in shares if share is not None]:
        yield words.agreements(known, cases.noun)
    if any(best.set != 1 for best in bests):
        yield words.other_sets()


def troubles(templates: Templates, cases: Cases, winners: list[CaseWinner]) -> Iterator[Phrase]:
    words = templates.wording("overview")
    if unranked := [winner.case for winner in winners if winner.best is None]:
        notes = (row.note for row in cases.leaders[unranked[0].number] if row.note)
        yield words.unranked(unranked, next(notes, None))
    if undecided := [winner for winner in winners if winner.objections]:
        yield words.undecided(list(dict.fromkeys(one.case for one in undecided)), undecided[0].objections)
    with_unranked = cases.with_unranked()
    ranked = dict.fromkeys(winner.case for winner in winners if winner.best)
    if partly_ranked := [case for case in ranked if case.number in with_unranked]:
        yield words.partly_ranked(partly_ranked)
    if flawed := [winner for winner in winners if winner.is_flawed]:
        yield words.flawed(flawed)
