"""The keys under `predict`."""

from typing import Literal

from glmflow.spec.fields import LocalPath, SpecSection, Texts, key


class Predict(SpecSection):
    """New rows to predict."""

    path: LocalPath = key("The file of new rows, relative to the spec.", ...)
    keep: Texts = key("Columns of that file to copy into the table of predictions.", ())
    coordinates: Texts = key(
        "Its two columns of positions, east then north, for a map. Default: `data.coordinates`.",
        (),
        min_length=2,
        max_length=2,
    )
    groups: Literal["new", "known"] = key(
        "Whether a row is in a new group, or has the estimated effects of its own.", "new"
    )

    @classmethod
    def short_form(cls) -> str:
        return "path"
