"""What kind of value a table of means or predictions holds, for its notes and for the Methods."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from glmflow.report.effects.records import EffectModel
from glmflow.report.source import Source


@dataclass(frozen=True)
class ValueFacts:
    """`left_out` names those that an average omits in some rows, with up to `most_weight`."""

    has_mean: bool
    has_typical: bool
    typical_was_asked: bool
    has_groups: bool
    has_plain_groups: bool  # and not only times, places or species
    is_transformed: bool  # by its left side, or by being lognormal
    are_hazards: bool
    left_out: list[str]
    rows_left_out: int
    most_weight: float
    in_known_groups: bool = False  # each row has its own groups' effects

    @classmethod
    def of(cls, source: Source, frame: pd.DataFrame) -> Self:
        """Of some rows of either table. An average is told by the models of its set."""
        kinds = set(frame["expectation"].unique())
        named = set(frame["model"].unique())
        sets = set(frame["set"][~frame["model"].isin(list(source.info))].unique())
        models = [info for name, info in source.info.items() if name in named or info.set in sets]
        omitting = frame.dropna(subset="left_out") if "left_out" in frame else frame[:0]
        left_out = omitting["left_out"].unique().tolist() if len(omitting) else []
        return cls(
            has_mean=bool(kinds - {"typical"}),
            has_typical=bool(kinds - {"mean"}),
            typical_was_asked=source.spec.expectation == "typical",
            has_groups=any(info.mean.random for info in models),
            has_plain_groups=any(info.has_plain_groups for info in models),
            is_transformed=any(info.distribution.models_logarithm for info in models)
            or any(about.is_transformed for about in source.read(EffectModel, [one.model for one in models])),
            are_hazards=any(not info.distribution.has_row_distribution for info in models),
            left_out=left_out,
            rows_left_out=len(omitting),
            most_weight=float(omitting["weight_left_out"].max()) if len(omitting) else 0.0,
        )
