"""Importing nutpie without ArviZ, which it needs only to dress a trace, and which takes most of a second."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _OnFirstUse(ModuleType):
    """Stands for a module until something in it is asked for, so nutpie stays whole for its other users."""

    InferenceData = object  # which nutpie names in annotations, and nowhere else

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_nutpie() -> ModuleType:
    stand_in = _OnFirstUse("arviz")
    sys.modules.setdefault("arviz", stand_in)
    try:
        return import_module("nutpie")
    finally:
        stand_in.withdraw()
