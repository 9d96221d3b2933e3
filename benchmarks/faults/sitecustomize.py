"""Loaded by every process of a trial: it cuts the work into two shards, and causes the fault in $FAULT."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


def strike(fault: str) -> None:
    if fault == "full disk":
        with suppress(OSError), Path("filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
    elif fault in ("kill -9", "Ctrl-C"):
        os.killpg(0, signal.SIGKILL if fault == "kill -9" else signal.SIGINT)
    elif fault in ("kill one", "kill the parent"):
        os.kill(os.getpid() if fault == "kill one" else os.getppid(), signal.SIGKILL)


def before(function: Callable[..., Any], fault: str, when: Callable[..., bool]) -> Callable[..., Any]:
    def struck(*arguments: Any, **options: Any) -> Any:
        if when(*arguments):
            Path(os.environ["STRUCK"]).touch()
            strike(fault)
        return function(*arguments, **options)

    return struck


def arm(stage: str, fault: str) -> None:
    from glmflow import stages
    from glmflow.report import index, render

    places: dict[str, tuple[Any, str, Callable[..., bool]]] = {
        "plan": (stages, "plan", lambda *_: True),
        "fit": (stages, "fit", lambda _, shard, *__: shard == 1),
        "rank": (stages, "rank", lambda *_: True),
        "refit": (stages, "refit", lambda _, shard, *__: shard == 1),
        "summarise": (stages, "summarise", lambda *_: True),
        "write": (render, "write_csv", lambda _, path: path.name == "fit.csv"),
        "swap": (Path, "replace", lambda path, _: path.parts[-2:] == ("new", "ranking.csv")),
        "index": (index, "publishing", lambda *_: True),
    }
    owner, name, when = places[stage]
    setattr(owner, name, before(getattr(owner, name), fault, when))


if "glmflow" in sys.orig_argv or any("popen_loky" in word for word in sys.orig_argv):
    from glmflow.candidates import shards

    pack = shards.pack
    shards.pack = lambda costs: pack([cost * 2 * shards.SHARD_SECONDS / sum(costs) for cost in costs])
    if os.environ.get("FAULT"):
        arm(*os.environ["FAULT"].split(":"))
