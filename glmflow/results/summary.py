"""What the statistics hand to the files and the report."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from glmflow.results.versions import installed_versions

CONTENTS = "contents.json"


@dataclass(frozen=True)
class Summary:
    """`tables` are published as CSV. `details` hold whatever else the report says or draws.

    `versions` are those that made the numbers, which may be rendered again after an upgrade.
    """

    tables: dict[str, pd.DataFrame]
    details: dict[str, pd.DataFrame]
    versions: dict[str, str] = field(default_factory=installed_versions)

    def save(self, folder: Path) -> None:
        """Write each frame as a numbered Arrow file, since a frame's name may hold users' text."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CONTENTS).unlink(missing_ok=True)  # an interrupted save must not load
        groups = {"tables": self.tables, "details": self.details}
        for group, frames in groups.items():
            for number, frame in enumerate(frames.values()):
                frame.reset_index(drop=True).to_feather(folder / f"{group}-{number}.arrow")
        contents = {group: list(frames) for group, frames in groups.items()}
        (folder / CONTENTS).write_text(json.dumps(contents | {"versions": self.versions}), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        contents = json.loads((folder / CONTENTS).read_text(encoding="utf-8"))

        def frames(group: str) -> dict[str, pd.DataFrame]:
            names = enumerate(contents[group])
            return {name: pd.read_feather(folder / f"{group}-{number}.arrow") for number, name in names}

        return cls(frames("tables"), frames("details"), contents["versions"])
