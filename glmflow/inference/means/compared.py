"""The columns of contrasts and of slopes: on the link scale, as a ratio, and between the means reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.families.links import Scale, from_scale
from glmflow.inference.frames import Rows
from glmflow.inference.means.adjustments import adjustment_of
from glmflow.inference.means.asked import Asked, Designs, Reply
from glmflow.inference.means.differences import link_sums
from glmflow.inference.means.measures import EffectMeasure
from glmflow.model.expectation import Linked
from glmflow.model.gaps import gap_where, notes_of
from glmflow.model.marginal import expected, keeps_effects
from glmflow.model.row_design import RowDesign
from glmflow.model.study import Study
from glmflow.model.sums import RowWeights
from glmflow.model.uncertainty import Estimates, RowTests, Uncertainty
from glmflow.spec.means import Adjust

REPORTED: dict[str, Scale] = {"difference": "identity", "mean_ratio": "log"}


@dataclass(frozen=True)
class Testing:
    """How a table's rows are read: in so many `families` of equal size, each adjusted by `method`."""

    study: Study
    method: Adjust = "none"
    families: int = 1

    def tests(self, reply: Reply, like: Reply | None = None) -> RowTests:
        """One model's comparison on another scale has the df of the one that it is `like`."""
        estimates = reply.estimates
        if like and isinstance(estimates, Estimates):
            estimates = replace(estimates, df=like.estimates.df)
        # Tukey's family is of the means, so a pair that the model pools still counts.
        is_tested = np.isfinite(estimates.value) if self.method == "tukey" else estimates.std_error > 0
        spec = self.study.spec
        adjustment = adjustment_of(self.method, self.families, is_tested, reply.covariance, spec.seed)
        return estimates.tests(spec.confidence, adjustment)


class CellSums:
    """Weighted sums of the cells of `designs`, as a model or an average estimates them."""

    def __init__(self, asked: Asked, designs: Designs) -> None:
        self.asked = asked
        self.designs = designs

    @cached_property
    def _shared_reading(self) -> EffectMeasure | None:
        """None if the candidates' link scales differ, as a gaussian's and a lognormal's do."""
        scales = set()
        nothing = [RowWeights.differences(*np.zeros((2, 1), np.intp))]
        for own in self.asked.fits:
            block = own.uncertainty.block
            reading = link_sums(own.uncertainty, own.members, self.designs[block].predictors, nothing)[1]
            is_named = reading.kind != "other"
            scales.add((reading, None if is_named else (block.likelihood.link.name, block.candidate.left)))
        return scales.pop()[0] if len(scales) == 1 else None

    @property
    def reading(self) -> EffectMeasure:
        return self._shared_reading or EffectMeasure("difference")

    @property
    def holds_for_means(self) -> bool:
        """Whether a sum on the link scale says the same of the means reported."""
        return self._shared_reading is None or all(map(keeps_effects, self.asked.members))

    def main(self, sums: Sequence[RowWeights]) -> Reply:
        """On the link scale, where there is one."""
        if self._shared_reading is None:
            return self.reported("identity", sums)
        return self.asked.reply(
            self.designs,
            lambda uncertainty, members, rows: link_sums(uncertainty, members, rows.predictors, sums)[0],
        )

    def reported(self, scale: Scale, sums: Sequence[RowWeights]) -> Reply:
        def question(uncertainty: Uncertainty, members: Index, rows: RowDesign) -> Linked:
            return expected(uncertainty, members, rows).summed_on(scale, sums)

        return self.asked.reply(self.designs, question)

    @np.errstate(all="ignore")  # a ratio needs means above zero
    def columns(self, sums: Sequence[RowWeights], testing: Testing) -> Rows:
        main = self.main(sums)
        ratio_of = next(iter(self.asked.members)).family.words.ratio_of
        tests = testing.tests(main)
        columns = main_columns(tests, self.reading, ratio_of)
        reported = {
            name: testing.tests(self.reported(own, sums), like=main) for name, own in REPORTED.items()
        }
        for name, scale in REPORTED.items():
            columns |= limit_columns(name, scale, reported[name])
        of_difference = gap_where(np.isnan(reported["difference"].estimate), reported["difference"].gaps)
        return columns | {"note": notes_of(np.where(tests.gaps, tests.gaps, of_difference))}


def main_columns(tests: RowTests, reading: EffectMeasure, ratio_of: str = "means") -> Rows:
    columns: Rows = tests._asdict()
    columns["note"] = notes_of(columns.pop("gaps"))
    if not reading.is_ratio:
        return columns
    ends: Array = reading.of(np.array([tests.conf_low, tests.conf_high]))
    low, high = ends if reading.factor > 0 else ends[::-1]
    ratios = {"ratio": reading.of(tests.estimate), "ratio_low": low, "ratio_high": high}
    return {**columns, **ratios, "ratio_of": "odds" if reading.kind == "odds" else ratio_of}


def limit_columns(name: str, scale: Scale, tests: RowTests) -> Rows:
    values = from_scale(scale, np.array([tests.estimate, tests.conf_low, tests.conf_high]))
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
