"""Each case's best model, its rival, and what is amiss with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from glmflow.checks.dispersion import is_overdispersed
from glmflow.checks.registry import check_title
from glmflow.report.overview.cases import Cases
from glmflow.report.records import FitRow, RankingRow
from glmflow.report.sections.checks import CheckRow
from glmflow.report.sections.trust.records import ValidationRow
from glmflow.results.objections import NoWinner


@dataclass(frozen=True)
class CaseName:
    """In a page it links to the case's brief, if it has one."""

    number: int
    name: str
    has_brief: bool = False

    def __str__(self) -> str:
        return self.name

    def __html__(self) -> str:
        if not self.has_brief:
            return escape(self.name)
        return Markup('<a href="#case-{}">{}</a>').format(self.number, self.name)


@dataclass(frozen=True)
class CaseWinner:
    """The best model of one set of a case, or of none if nothing could be ranked.

    `rival` is the next model that is no mere extension of a better one. With `objections`, `best` only comes
    first, and is no winner.
    """

    case: CaseName
    best: RankingRow | None
    rival: RankingRow | None
    runner_up: RankingRow | None = None
    objections: Sequence[NoWinner] = ()
    agreement: float | None = None  # how often a new study would rank `best` first
    is_checked: bool = False
    failed_checks: Sequence[str] = ()
    overdispersion: float | None = None  # Pearson's ratio, if it is too high and no checks were made

    @property
    def has_won(self) -> bool:
        return self.best is not None and not self.objections

    @property
    def is_flawed(self) -> bool:
        if self.best is None or self.objections:
            return False
        return self.best.status != "ok" or bool(self.failed_checks) or self.overdispersion is not None


def winners_of(cases: Cases) -> Iterator[tuple[int, RankingRow | None, RankingRow | None]]:
    """For each set of each case, the case's number, the best model and that one's rival."""
    for number in range(len(cases)):
        rows = cases.leaders[number]
        bests = [row for row in rows if row.rank == 1]
        for best in bests:
            yield number, best, _rival(best, rows)
        if not bests:
            yield number, None, None


def case_winners(cases: Cases, names: Sequence[CaseName]) -> list[CaseWinner]:
    checks = cases.of_winners(CheckRow)
    fits = cases.of_winners(FitRow)
    validations = cases.of_winners(ValidationRow)
    winners = []
    for number, best, rival in winners_of(cases):
        if best is None:
            winners.append(CaseWinner(names[number], None, None))
            continue
        own_checks = [row for row in checks.get(number, ()) if row.model == best.model]
        failed = dict.fromkeys(check_title(row.check) for row in own_checks if row.verdict == "fail")
        shares = (row.agreement for row in validations.get(number, ()) if row.model == best.model)
        seconds = (row for row in cases.leaders[number] if row.set == best.set and row.rank == 2)
        winners.append(
            CaseWinner(
                case=names[number],
                best=best,
                rival=rival,
                runner_up=next(seconds, None),
                objections=[one for one in cases.objections[number] if one.set == best.set],
                agreement=next(shares, None),
                is_checked=bool(own_checks),
                failed_checks=list(failed),
                overdispersion=None if own_checks else _overdispersion(best, fits.get(number, ())),
            )
        )
    return winners


def _rival(best: RankingRow, rows: Sequence[RankingRow]) -> RankingRow | None:
    """The next ranked model of its set that is no mere extension of a better one."""
    others = (row for row in rows if row.set == best.set and row.rank not in (None, 1))
    return next((row for row in others if not row.extends), None)


def _overdispersion(best: RankingRow, fits: Sequence[FitRow]) -> float | None:
    ratio = next((fit.dispersion for fit in fits if fit.model == best.model), None)
    return ratio if ratio is not None and is_overdispersed(best.family, ratio) else None
