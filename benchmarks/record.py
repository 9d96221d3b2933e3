"""Run benchmarks, and write what they print into docs/methods/performance.md.

    python benchmarks/record.py [SCRIPT ...]

The page gives each command in a comment, and its figures follow up to `<!-- end -->`. A SCRIPT is a name
such as `compare`; all of them take some hours. `Rscript` must be on the PATH, and nothing else should run.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent
PAGE = BENCHMARKS.parent / "docs" / "methods" / "performance.md"
FIGURES = re.compile(
    r"(<!-- python benchmarks/(?P<script>\w+)\.py(?P<options>.*?) -->\n).*?(<!-- end -->)", re.S
)


def measured(script: str, options: str) -> str:
    """What the script prints, as Markdown."""
    command = [sys.executable, str(BENCHMARKS / f"{script}.py"), *shlex.split(options)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    return printed if printed.startswith("|") else f"```text\n{printed}```\n"


def record(script: str, options: str) -> None:
    figures = measured(script, options)

    def renewed(block: re.Match[str]) -> str:
        is_own = (block["script"], block["options"]) == (script, options)
        return f"{block[1]}\n{figures}\n{block[4]}" if is_own else block[0]

    PAGE.write_text(FIGURES.sub(renewed, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def main(wanted: list[str]) -> None:
    commands = [
        block.group("script", "options") for block in FIGURES.finditer(PAGE.read_text(encoding="utf-8"))
    ]
    if unknown := set(wanted) - {script for script, _ in commands}:
        raise SystemExit(f"The page has no figures from {', '.join(sorted(unknown))}.")
    for script, options in commands:
        if script in wanted or not wanted:
            record(script, options)


if __name__ == "__main__":
    main(sys.argv[1:])
