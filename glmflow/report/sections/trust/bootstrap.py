"""The limits from the bootstrap, which allow for the choice of model."""

from dataclasses import dataclass

from glmflow.report.sections.trust.records import BootstrapRow, RefitRun, rows_of_set, run_of
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source

MOST_COEFFICIENTS = 200


@dataclass(frozen=True)
class BootstrapFacts:
    group: SetRanking
    run: RefitRun
    limits_name: str
    rows: list[BootstrapRow]  # those shown, of `total`
    labels: list[object]
    total: int
    seldom_chosen: list[object]  # the labels of the coefficients that have no limits for that reason
    alike: int  # the candidates among which the choice was made

    @property
    def lost_resamples(self) -> bool:
        return any(row.resamples < self.run.draws for row in self.rows)

    @property
    def has_gaps(self) -> bool:
        return any(None in (row.estimate, row.conf_low, row.conf_high, row.std_error) for row in self.rows)


def bootstrap_facts(source: Source, group: SetRanking) -> BootstrapFacts | None:
    run = run_of(source, "bootstrap")
    rows = rows_of_set(source, BootstrapRow, group)
    chosen = [row for row in rows if not _is_seldom_chosen(row)]
    if run is None or not chosen:
        return None
    shown = chosen[:MOST_COEFFICIENTS]
    return BootstrapFacts(
        group=group,
        run=run,
        limits_name=source.limits_name,
        rows=shown,
        labels=[source.label(row.term) for row in shown],
        total=len(chosen),
        seldom_chosen=[source.label(row.term) for row in rows if _is_seldom_chosen(row)],
        alike=rows[0].candidates,
    )


def _is_seldom_chosen(row: BootstrapRow) -> bool:
    return row.estimate == row.conf_low == row.conf_high == 0
