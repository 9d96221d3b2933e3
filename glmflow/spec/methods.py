"""The words that `method` takes: the names of the modules in `estimators/`.

They are listed, not imported, so that a spec is read and checked without numpy.
"""

from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Literal

DEFAULT_METHOD = "ml"
NOT_METHODS = ("base", "registry")

_modules = iter_modules([str(Path(__file__).parents[1] / "estimators")])
_others = sorted(module.name for module in _modules if module.name not in (DEFAULT_METHOD, *NOT_METHODS))
METHODS = (DEFAULT_METHOD, *_others)

if TYPE_CHECKING:
    Method = str
else:
    Method = Literal[METHODS]
