"""Typed rows of the frames that the statistics hand to the report."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar, Self

import pandas as pd

# Every table and detail that is read as records. Many are absent from a given analysis, so only this list
# can tell a frame that is absent from one that is misspelt.
FRAMES = frozenset(
    {
        "anova",
        "averaged",
        "averaged_statements",
        "averaging",
        "averaging_cautions",
        "baselines",
        "bootstrap",
        "cases",
        "caterpillars",
        "censoring",
        "check_figures",
        "checks",
        "coefficients",
        "contrast_parts",
        "contrasts",
        "cramped_subsamples",
        "data_variables",
        "dependence",
        "drawn_rows",
        "dropped",
        "effect_coefficients",
        "effect_curves",
        "effect_interactions",
        "effect_models",
        "effect_panels",
        "effect_points",
        "effect_statements",
        "effect_terms",
        "files",
        "fit",
        "group_effects",
        "icc",
        "importance",
        "influence",
        "influence_effects",
        "marginal_statements",
        "means",
        "models",
        "names",
        "objections",
        "paths",
        "omissions",
        "plot_curves",
        "plot_models",
        "plot_panels",
        "plot_points",
        "plots",
        "posterior",
        "posterior_densities",
        "posterior_traces",
        "power",
        "prediction_map",
        "prediction_sites",
        "predictions",
        "predictive_groups",
        "predictive_shares",
        "predictive_statistics",
        "predictive_values",
        "prior_notes",
        "priors",
        "proved_lists",
        "question_scales",
        "random",
        "ranking",
        "redundant_terms",
        "refit_notes",
        "refit_troubles",
        "refits",
        "roc",
        "rows",
        "sampling",
        "selected_terms",
        "selection",
        "sets",
        "slopes",
        "smooth_curves",
        "smooth_maps",
        "smooth_margins",
        "smooth_method",
        "smooth_panels",
        "smooth_points",
        "smooths",
        "solutions",
        "survival_curves",
        "survival_panels",
        "steps",
        "terms",
        "tests",
        "unprofiled",
        "unset_columns",
        "parameter_methods",
        "validation",
        "validation_notes",
        "variables",
    }
)


@dataclass(frozen=True)
class Record:
    """One row of the frame that a subclass names, as in `class FitRow(Record, frame="fit")`.

    Each field takes the column of its name, less a trailing underscore, and is None where the cell is empty.
    The column of a field with a default may be absent. A field named `others` takes all remaining cells.
    """

    frame: ClassVar[str]

    def __init_subclass__(cls, frame: str | None = None) -> None:
        cls.frame = frame or cls.frame
        if cls.frame not in FRAMES:
            raise LookupError(f"{cls.__name__} names the frame {cls.frame!r}, which FRAMES does not list")

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> list[Self]:
        """For a small frame, or the part of a large one that is shown."""
        own = [field for field in fields(cls) if field.name != "others"]
        columns = {field.name: field.name.removesuffix("_") for field in own}
        required = [field.name for field in own if field.default is MISSING]
        if absent := [name for name in required if columns[name] not in frame]:
            raise LookupError(f"the frame {cls.frame!r} lacks {absent}, which {cls.__name__} needs")
        keeps_others = len(own) < len(fields(cls))
        records = []
        for cells in cells_by_row(frame):
            values = {name: cells.pop(column) for name, column in columns.items() if column in cells}
            if keeps_others:
                values["others"] = cells
            records.append(cls(**values))
        return records


def cells_by_row(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """For columns that users name. None stands for every kind of missing value."""
    names = [str(name) for name in frame.columns]
    cells = frame.to_numpy(dtype=object, copy=True)
    cells[pd.isna(cells)] = None
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]
