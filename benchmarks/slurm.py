"""Run a sharded dredge and a bootstrap on a one-node Slurm, cancel a job, and compare with a local run.

    apt-get download slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge libmunge2 libhwloc15
    for package in *.deb; do dpkg -x "$package" unpacked; done
    sudo python benchmarks/slurm.py unpacked

It needs the extra `slurm`. The daemons run in a network namespace of their own, and nothing is installed.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

ISOLATED = "--isolated"
# Without cgroups, Slurm can lose a process of a cancelled job. With `--pid`, it still ends with this script.
NAMESPACES = ("--net", "--uts", "--pid", "--mount-proc", "--kill-child")
MOST_SECONDS = 600
ROWS, TERMS = 3000, 16
SPECS = {
    "dredge": f"family: poisson\ndredge: y ~ {' + '.join(f'x{j}' for j in range(TERMS))}\n",
    "bootstrap": "family: negbin\nmodels: {one: y ~ x0, two: y ~ x0 + x1}\nvalidate: {bootstrap: 5000}\n",
}
CONFIGURATION = """\
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={state}/munge.socket
PluginDir={libraries}/slurm-wlm
StateSaveLocation={state}
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=12000
PartitionName=trial Nodes=ALL Default=YES State=UP
"""
# With no accounting database, only squeue can say that a job has ended.
SNAKEMAKE = shlex.split(
    "-m snakemake --profile profiles/slurm --slurm-status-command squeue "
    "--slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
)


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def running(log: Path, *command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as file:
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def slurm(unpacked: Path, state: Path) -> Iterator[None]:
    (libraries,), daemons = unpacked.glob("usr/lib/*-linux-gnu"), unpacked / "usr/sbin"
    (state / "bin").mkdir(parents=True)
    (state / "slurm.conf").write_text(CONFIGURATION.format(state=state, libraries=libraries))
    settings = {"SLURM_CONF": f"{state}/slurm.conf", "LD_LIBRARY_PATH": f"{libraries}:{libraries}/slurm-wlm"}
    # A job does not inherit these settings, so each program gets a wrapper that makes them.
    for name in ("sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo", "sacct", "sacctmgr", "sshare"):
        call = shlex.join(["env", *map("=".join, settings.items()), str(unpacked / "usr/bin" / name)])
        (state / "bin" / name).write_text(f'#!/bin/sh\nexec {call} "$@"\n')
        (state / "bin" / name).chmod(0o755)
    os.environ.update(settings, PATH=f"{state}/bin:{os.environ['PATH']}")

    output("ip", "link", "set", "lo", "up")
    output("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")  # getaddrinfo wants a second address
    output("hostname", "localhost")
    output(daemons / "mungekey", "-c", "-k", state / "munge.key")
    files = [f"--{kind}-file={state}/munge.{kind}" for kind in ("key", "pid", "seed")]
    with ExitStack() as stack:
        for name, *options in (
            ("munged", "-F", f"--socket={state}/munge.socket", *files),
            ("slurmctld-wlm", "-D"),
            ("slurmd-wlm", "-D", "-d", str(daemons / "slurmstepd-wlm")),
        ):
            daemon = stack.enter_context(running(state / f"{name}.log", daemons / name, *options))
            time.sleep(2)
            if daemon.poll() is not None:
                raise SystemExit((state / f"{name}.log").read_text())
        try:
            yield
        finally:
            output("scancel", "--partition=trial")


def write_project() -> None:
    output(sys.executable, "-m", "glmflow", "init", ".")
    Path("specs/beetles.yaml").unlink()
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(ROWS, TERMS)).round(4)).add_prefix("x")
    data["y"] = rng.poisson(np.exp(1 + 0.3 * data["x0"]) * rng.gamma(5, 1 / 5, ROWS))
    data.to_csv("specs/data.csv", index=False)
    for name, text in SPECS.items():
        Path(f"specs/{name}.yaml").write_text(f"data: data.csv\n{text}")


def jobs(states: str) -> list[list[str]]:
    """The id, state, memory, time limit, time used and rule of each."""
    listing = output("squeue", "--noheader", "--sort=i", f"--states={states}", "--format=%i %T %m %l %M %k")
    return [re.sub(r"rule_(\S+?)_wildcards.*", r"\1", line).split() for line in listing.splitlines()]


def run_and_cancel() -> None:
    """Cancel one job of each sharded rule, once its own step has begun."""
    spared, deadline = {"fit", "refit"}, time.monotonic() + MOST_SECONDS
    with running(Path("snakemake.log"), sys.executable, *SNAKEMAKE) as snakemake:
        while snakemake.poll() is None and time.monotonic() < deadline:
            for number, *_, rule in jobs("RUNNING"):
                if rule in spared and f"{number}.0" in output("squeue", "--steps", "--format=%i").split():
                    output("scancel", number)
                    spared.remove(rule)
            time.sleep(0.5)
    print("| Job | State | Memory | Limit | Used | Rule |\n| --- | --- | --- | --- | --- | --- |")
    print(*(f"| {' | '.join(job)} |" for job in jobs("all")), sep="\n", flush=True)
    if snakemake.returncode or spared:
        raise SystemExit(f"{Path('snakemake.log').read_text()}\nNever cancelled: {spared or 'none'}")


def compare(name: str) -> None:
    output(sys.executable, "-m", "glmflow", "run", f"specs/{name}.yaml", "--out", f"local/{name}")
    local, cluster = (
        {path.name: path.read_bytes() for path in Path(folder, name).glob("*.csv")}
        for folder in ("local", "results")
    )
    if different := [table for table in local | cluster if local.get(table) != cluster.get(table)]:
        raise SystemExit(f"{name}: {', '.join(different)} differ from a local run's")
    print(f"{name}: all {len(local)} tables equal a local run's, byte for byte")


def main() -> None:
    if ISOLATED not in sys.argv:
        os.execvp("unshare", ["unshare", *NAMESPACES, sys.executable, *sys.argv, ISOLATED])
    unpacked = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # munged insists that everyone can reach its socket
        os.chdir(scratch)
        write_project()
        with slurm(unpacked, Path(scratch, "slurm")):
            run_and_cancel()
        for name in SPECS:
            compare(name)


if __name__ == "__main__":
    main()
