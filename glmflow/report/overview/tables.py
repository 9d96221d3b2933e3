"""The overview's table of best models, and the candidates that their names stand for."""

from collections import Counter
from dataclasses import dataclass

from glmflow.model.info import ModelInfo
from glmflow.report import numbers
from glmflow.report.overview.cases import Cases
from glmflow.report.overview.winners import CaseWinner
from glmflow.report.records import RankingRow
from glmflow.report.tables import Column, Grid
from glmflow.report.templating import Templates
from glmflow.report.text import Code

MOST_CANDIDATES = 100


@dataclass(frozen=True)
class NamedCandidate:
    model: ModelInfo
    formula: str  # without its left side, if each case has its own
    wins: int


@dataclass(frozen=True)
class WinnersFacts:
    table: Grid
    candidates: list[NamedCandidate]  # those shown, of `total_candidates`
    total_candidates: int


def winners_facts(templates: Templates, cases: Cases, winners: list[CaseWinner]) -> WinnersFacts:
    """A dredged model's name is its formula already, so only the named candidates are spelt out."""
    models = cases.summary.details[ModelInfo.frame]
    named = ModelInfo.from_frame(models[models["named"]].drop_duplicates("model"))
    wins = Counter(winner.best.model for winner in winners if winner.best and winner.has_won)
    candidates = []
    for model in sorted(named, key=lambda model: -wins[model.model])[:MOST_CANDIDATES]:
        formula = model.formula.removeprefix(model.left) if "response" in cases.keys else model.formula
        candidates.append(NamedCandidate(model, formula.strip(), wins[model.model]))
    return WinnersFacts(winners_table(templates, cases, winners), candidates, len(named))


def winners_table(templates: Templates, cases: Cases, winners: list[CaseWinner]) -> Grid:
    """For the page and for the terminal."""
    words = templates.wording("overview")
    firsts = [winner.best for winner in winners]
    bests = [winner.best if winner.has_won else None for winner in winners]
    seconds = [winner.runner_up if winner.has_won else None for winner in winners]
    weights = [best.weight if best else None for best in bests]
    shares = [winner.agreement if winner.has_won else None for winner in winners]
    flaws = [words.flaws(winner) if winner.is_flawed or not winner.has_won else "" for winner in winners]

    columns = [Column(words.case_header(cases.noun), [winner.case for winner in winners], "name")]
    if any(best and best.set != 1 for best in firsts):
        columns.append(Column(words.set_header(), [numbers.count(best and best.set) for best in firsts]))
    columns.append(Column(words.best_header(), list(map(_name, bests)), "name"))
    bars = [weight or 0 for weight in weights]
    has_rivals = "stepwise" not in cases.searches  # a path has no weights, and seldom holds the next best
    if has_rivals:
        columns.append(Column(words.weight_header(), list(map(numbers.proportion, weights)), bars=bars))
    notes = [words.winners_note(cases.criterion)] if has_rivals else []
    if any(share is not None for share in shares):
        columns.append(Column(words.agreement_header(), list(map(words.agreement, shares))))
        notes.append(words.agreement_note())
    next_best = [words.extension(row) if row and row.extends else _name(row) for row in seconds]
    if has_rivals and not cases.keeps_one:
        columns.append(Column(words.rival_header(), next_best, "name"))
        columns.append(Column(words.lead_header(), [numbers.fixed(row and row.delta) for row in seconds]))
    columns.append(Column(words.rows_header(), [numbers.count(best and best.n) for best in firsts]))
    if any(flaws):
        columns.append(Column(words.flaws_header(), flaws, "prose"))
    return Grid.of(words.winners_title(), columns, notes)


def _name(ranked: RankingRow | None) -> object:
    return Code(ranked.model) if ranked else numbers.DASH
