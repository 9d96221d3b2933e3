"""Where the templates and the workflow rules lie."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["templates", "workflows"]) -> Path:
    """A folder that the wheel holds inside the package, and a checkout holds beside it."""
    package = Path(__file__).resolve().parent
    inside = package / folder
    return inside if inside.is_dir() else package.parent / folder
