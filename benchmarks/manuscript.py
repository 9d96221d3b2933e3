"""What the manuscript adds to a whole run of the command: processor seconds, and the size of the page.

    python benchmarks/manuscript.py

The output is a table of docs/methods/performance.md.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

RUNS = 4
SPECS = Path(__file__).resolve().parents[1] / "specs"
EXAMPLES = ("absence", "means", "split_plot")


def seconds(spec: Path, out: Path) -> float:
    shutil.rmtree(out, ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "glmflow", "run", spec, "--out", out], capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(name: str, folder: Path) -> str:
    outs = {}
    for wanted in (False, True):
        spec = yaml.safe_load((SPECS / f"{name}.yaml").read_text(encoding="utf-8"))
        spec["models"] = {model or "null": keys for model, keys in spec["models"].items()}
        spec["report"]["manuscript"] = wanted
        (folder / f"{wanted}.yaml").write_text(yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
        outs[folder / f"{wanted}.yaml"] = folder / str(wanted)
    rounds = [[seconds(spec, out) for spec, out in outs.items()] for _ in range(RUNS)]
    without, with_it = map(min, zip(*rounds, strict=True))
    bare, whole = ((out / "report.html").stat().st_size for out in outs.values())
    figures = len(list((folder / "True" / "paper").glob("*.png")))
    return f"| `{name}` | {figures} | {without:.2f} | {with_it:.2f} | {(whole - bare) / 1000:.0f} |"


def main() -> None:
    print("| Example | Figures | Without, s | With, s | Added to the page, kB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SPECS / "data", Path(folder, "data"))
        for name in EXAMPLES:
            print(row(name, Path(folder)))


if __name__ == "__main__":
    main()
