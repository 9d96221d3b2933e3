import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pytest

RULE = re.compile(r"^(?:local)?(?:rule|checkpoint) (\w+):$", re.MULTILINE)
JOB = re.compile(r"(?:rule|checkpoint) (\w+):\n(?:    .*\n)*?    wildcards: spec=(.*?), version")


@dataclass
class Run:
    status: int
    log: str
    files: dict[str, bytes]  # those of the project, as the run left them

    @property
    def rules(self):
        return RULE.findall(self.log)

    @property
    def jobs(self):
        """The rules that ran for each spec, in order."""
        jobs = {}
        for rule, spec in JOB.findall(self.log):
            jobs.setdefault(unquote(spec), []).append(rule)
        return jobs

    @property
    def ending(self):
        """What follows Snakemake's account of the failed jobs."""
        return self.log.rpartition("Exiting because a job execution failed")[2]

    def under(self, folder):
        names = (name for name in self.files if Path(name).is_relative_to(folder))
        return {Path(name).relative_to(folder).as_posix(): self.files[name] for name in names}


@pytest.fixture(scope="session")
def snakemake():
    """Runs the real one in a project."""

    def run(project, *arguments):
        call = [sys.executable, "-m", "snakemake", "--cores", "2", *arguments]
        done = subprocess.run(call, cwd=project, capture_output=True, text=True, check=False)
        paths = (path for path in project.rglob("*") if path.is_file() and ".snakemake" not in path.parts)
        files = {path.relative_to(project).as_posix(): path.read_bytes() for path in paths}
        return Run(done.returncode, done.stdout + done.stderr, files)

    return run
