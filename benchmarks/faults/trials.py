"""Strike every stage with kill -9, Ctrl-C and a full disk, and see that the results stay whole.

    unshare --mount --map-root-user python benchmarks/faults/trials.py [command | snakemake] [STAGE...]

Each trial has a small tmpfs of its own. It starts from the results of an earlier spec, beside a file of the
user's. After the fault, the folder must hold the old results, the new ones or no report, and no process may
be left. The next run must give exactly the files of an undisturbed one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
OUT = Path("results/looms")
CALLS = {
    "command": ["glmflow", "run", "specs/looms.yaml", "--jobs", "2"],
    "snakemake": ["snakemake", "--cores", "1"],
}
STAGES = ("plan", "fit", "rank", "refit", "summarise", "write", "swap", "index")
FAULTS = ("kill -9", "Ctrl-C", "full disk")
STATUS = {"kill -9": -9, "Ctrl-C": 130, "full disk": 1}
OLD = "data: looms.csv\nby: wool\nmodels: {null: breaks ~ 1, tension: breaks ~ tension}\n"
NEW = """\
data: looms.csv
models:
  normal: breaks ~ tension
  log: log(breaks) ~ tension
  both: log(breaks) ~ wool + tension
validate: {subsamples: 50, bootstrap: 50}
"""

Files = dict[str, bytes]


def run(project: Path, *call: str, fault: str = "") -> tuple[int, str]:
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(HERE), str(HERE.parents[1])]),
        "FAULT": fault,
        "STRUCK": str(project.with_suffix(".struck")),
        "TMPDIR": str(project / "tmp"),
    }
    done = subprocess.run(
        [sys.executable, "-m", *call],
        cwd=project,
        env=environment,
        start_new_session=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        check=False,
    )
    return done.returncode, done.stdout


def published(project: Path) -> Files:
    """Reports and provenance hold the time of the run, so only their presence counts."""
    paths = (path for path in (project / OUT).rglob("*") if path.is_file() and ".glmflow" not in path.parts)
    return {
        path.relative_to(project / OUT).as_posix(): path.read_bytes() if path.suffix == ".csv" else b""
        for path in paths
    }


def has_processes(project: Path) -> bool:
    for _ in range(20):
        if not any(process.info["cwd"] == str(project) for process in psutil.process_iter(["cwd"])):
            return False
        time.sleep(0.25)
    return True


@contextmanager
def small_disk(project: Path) -> Iterator[None]:
    project.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", project], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", project], check=True)


def trial(project: Path, way: str, stage: str, fault: str, new: Files) -> Iterator[str]:
    """Whatever went wrong."""
    old = published(project)
    status, said = run(project, *CALLS[way], fault=f"{stage}:{fault}")
    left = published(project)
    if not project.with_suffix(".struck").exists():
        yield f"the fault never struck: {said}"
    if left not in (old, new) and (fault != "kill -9" or "provenance.json" in left):
        yield "the results are not whole"
    if "report.html" not in left:
        yield "there is no report"
    if status == 0 and left != new:
        yield "the failure was silent"
    if way == "command" and (status not in (0, STATUS[fault]) or "Traceback" in said):
        yield f"status {status}: {said}"
    if has_processes(project):
        yield "a process outlived the run"

    with suppress(FileNotFoundError):
        (project / "filler").unlink()
    kept = {path: path.stat().st_mtime_ns for path in project.glob("results/.work/*/*/*fits/0.npz")}
    status, said = run(project, *CALLS[way])
    if "--unlock" in said:
        run(project, *CALLS[way], "--unlock")
        status, said = run(project, *CALLS[way])
    if status or published(project) != new or (project / OUT / "details").exists():
        yield f"the next run did not recover: {said}"
    if any(path.stat().st_mtime_ns != written for path, written in kept.items()):
        yield "a finished shard was fitted again"


def prepare(start: Path) -> Files:
    """Write a project with old results and a new spec, and return the results that the new spec gives."""
    subprocess.run([sys.executable, "-m", "glmflow", "init", start], check=True, capture_output=True)
    (start / "tmp").mkdir()
    (start / "specs/beetles.yaml").unlink()
    shutil.copy(HERE.parents[1] / "tests/datasets/warpbreaks.csv", start / "specs/looms.csv")
    (start / "specs/looms.yaml").write_text(OLD)
    assert run(start, *CALLS["command"])[0] == 0
    (start / OUT / "mine.csv").write_text("the user's own")
    (start / "specs/looms.yaml").write_text(NEW)
    undisturbed = shutil.copytree(start, start.with_name("undisturbed"))
    assert run(undisturbed, *CALLS["command"])[0] == 0
    assert "mine.csv" in published(undisturbed)
    return published(undisturbed)


def main() -> None:
    ways = [way for way in CALLS if way in sys.argv] or list(CALLS)
    stages = [stage for stage in STAGES if stage in sys.argv] or STAGES
    trials = [one for one in product(ways, stages, FAULTS) if one[:2] != ("command", "index")]
    survived = 0
    with tempfile.TemporaryDirectory() as scratch:
        new = prepare(Path(scratch, "start"))
        for number, (way, stage, fault) in enumerate(trials):
            project = Path(scratch, str(number))
            with small_disk(project):
                shutil.copytree(Path(scratch, "start"), project, dirs_exist_ok=True)
                wrong = list(trial(project, way, stage, fault, new))
            survived += not wrong
            print(f"{way}, {fault} in {stage}: {'; '.join(wrong) or 'survived'}", flush=True)
    print(f"{survived} of {len(trials)} faults survived")
    sys.exit(survived < len(trials))


if __name__ == "__main__":
    main()
