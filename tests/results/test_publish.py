import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from glmflow import __version__
from glmflow.errors import GlmflowError
from glmflow.results.checksums import checksum
from glmflow.results.publish import check_destination, publishing

OLD = dict.fromkeys(["report.html", "provenance.json", "ranking.csv", "means.csv", "old/a.svg"], "old")
NEW = dict.fromkeys(["report.html", "provenance.json", "ranking.csv", "tests.csv", "new/b.svg"], "new")


def publish(out, files, kind="results"):
    with publishing(out, kind) as staging:
        assert not any(staging.iterdir())
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text, newline="")


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and ".glmflow" not in path.parts)
    return {path.relative_to(out).as_posix(): path.read_text() for path in files if is_result(path)}


def is_result(path):
    return not path.name.startswith("glmflow-")


def test_new_results_replace_all_of_the_old_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".work").mkdir()
    theirs = {"notes.txt": "mine", ".work/plan": "theirs"}
    for name, text in theirs.items():
        (tmp_path / name).write_text(text)
    publish(Path(), {"index.html": "index"}, "index")
    publish(Path(), OLD)
    check_destination(Path())
    publish(Path(), NEW)
    assert contents(tmp_path) == NEW | theirs | {"index.html": "index"}
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize(("earlier", "cause"), [({}, "no record"), (OLD, "changed since")])
def test_a_users_file_in_the_way_is_refused_before_anything_changes(tmp_path, earlier, cause):
    publish(tmp_path, earlier)
    (tmp_path / "ranking.csv").write_text("mine")
    for attempt in (check_destination, lambda out: publish(out, NEW)):
        with pytest.raises(GlmflowError, match=rf"ranking\.csv: .*{cause}"):
            attempt(tmp_path)
    assert contents(tmp_path) == earlier | {"ranking.csv": "mine"}


def test_all_conflicts_are_named_beforehand_in_one_message_with_one_way_out(tmp_path):
    publish(tmp_path, OLD)
    for name in ("means.csv", "old/a.svg", "averaged.csv", "notes.txt"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(GlmflowError) as refused:
        check_destination(tmp_path, likely=["averaged.csv"])
    assert str(refused.value).splitlines() == [
        f"{tmp_path}: these files would be lost, so nothing was written.",
        "    averaged.csv: glmflow has no record of writing it",
        "    means.csv: changed since glmflow wrote it",
        "    old/a.svg: changed since glmflow wrote it",
        "Move them out of the folder, and run again.",
    ]


def test_a_clone_with_windows_line_ends_and_no_hidden_folder_is_still_ours(tmp_path):
    publish(tmp_path, dict.fromkeys(OLD, "two\nlines\n"))
    shutil.rmtree(tmp_path / ".glmflow")
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    check_destination(tmp_path)
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_with_no_record_at_all_only_a_file_that_differs_is_a_conflict(tmp_path):
    files = NEW | {"provenance.json": json.dumps({"format": 2, "versions": {"glmflow": __version__}})}
    publish(tmp_path, files)
    shutil.rmtree(tmp_path / ".glmflow")
    (tmp_path / "glmflow-results.json").unlink()
    check_destination(tmp_path)
    with pytest.raises(GlmflowError, match=r"this file would be lost.*\n    ranking\.csv"):
        publish(tmp_path, files | {"ranking.csv": "other"})
    publish(tmp_path, files)
    assert contents(tmp_path) == files


def test_an_emptied_file_holds_nothing_to_lose(tmp_path):
    publish(tmp_path, OLD)
    (tmp_path / "ranking.csv").write_text("")
    check_destination(tmp_path)
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_a_table_that_is_open_in_excel_is_named_beforehand(tmp_path, monkeypatch):
    publish(tmp_path, OLD)
    opened = Path.open

    def as_on_windows(path, mode="r", **options):
        if path.name == "means.csv" and "+" in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return opened(path, mode, **options)

    monkeypatch.setattr(Path, "open", as_on_windows)
    with pytest.raises(GlmflowError, match=r"another program has `means\.csv` open.*\nClose it"):
        check_destination(tmp_path)


def test_an_edited_file_that_is_no_longer_made_is_kept(tmp_path):
    publish(tmp_path, OLD)
    (tmp_path / "means.csv").write_text("mine")
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"means.csv": "mine"}


def test_a_file_where_a_folder_is_needed_is_refused(tmp_path):
    (tmp_path / "new").write_text("mine")
    with pytest.raises(GlmflowError, match="needs a folder"):
        publish(tmp_path, NEW)
    with pytest.raises(GlmflowError, match="is a file"):
        check_destination(tmp_path / "new" / "deeper")
    assert contents(tmp_path) == {"new": "mine"}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    publish(tmp_path / "out", {})
    manifest = {"files": {"../data.csv": [checksum(tmp_path / "data.csv")]}}
    (tmp_path / "out/.glmflow/results.json").write_text(json.dumps(manifest))
    publish(tmp_path / "out", NEW)
    assert (tmp_path / "data.csv").exists()


def test_a_full_disk_leaves_the_old_results(tmp_path):
    publish(tmp_path, OLD)
    with pytest.raises(OSError, match="could not be written: No space"), publishing(tmp_path) as staging:
        (staging / "ranking.csv").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == OLD
    assert not staging.exists()


def test_an_edit_is_noticed_though_it_keeps_the_size_and_time(tmp_path):
    publish(tmp_path, OLD)
    before = (tmp_path / "ranking.csv").stat()
    (tmp_path / "ranking.csv").write_text("own")
    os.utime(tmp_path / "ranking.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(GlmflowError, match="changed since"):
        publish(tmp_path, NEW)


@pytest.mark.parametrize("event", [KeyboardInterrupt(), PermissionError(errno.EACCES, "Open in Excel")])
@pytest.mark.parametrize("step", range(len(OLD) + len(NEW)))
def test_a_swap_that_is_stopped_brings_the_old_results_back(tmp_path, monkeypatch, step, event):
    publish(tmp_path, OLD)
    steps, replace = count(), Path.replace

    def stop_once(source, target):
        if next(steps) == step:
            raise event
        replace(source, target)

    monkeypatch.setattr(Path, "replace", stop_once)
    with pytest.raises(type(event)):
        publish(tmp_path, NEW)
    assert contents(tmp_path) == OLD
    assert not (tmp_path / "new").exists()


def test_a_report_that_cannot_be_replaced_keeps_its_tables(tmp_path, monkeypatch):
    publish(tmp_path, OLD)
    replace = Path.replace

    def refuse_report(source, target):
        if target.name == "report.html":
            raise PermissionError(errno.EACCES, "Open in Word")
        replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse_report)
    with pytest.raises(PermissionError, match="no other program"):
        publish(tmp_path, NEW)
    assert contents(tmp_path) == OLD


DIES_AT_A_STEP = """
import json, os, sys
from pathlib import Path
from glmflow.results.publish import publishing

steps = iter(range(int(sys.argv[2])))
def die(event, _):
    if event in ("os.rename", "os.remove") and next(steps, None) is None:
        os._exit(9)  # as abrupt as kill -9: nothing is cleaned up

with publishing(Path(sys.argv[1])) as staging:
    for name, text in json.loads(sys.argv[3]).items():
        (staging / name).parent.mkdir(exist_ok=True)
        (staging / name).write_text(text)
    sys.addaudithook(die)
"""


@pytest.mark.long
def test_a_run_killed_at_any_step_leaves_a_report_and_no_mix_and_the_next_recovers(tmp_path):
    for step in count():
        publish(tmp_path, OLD)
        assert contents(tmp_path) == OLD
        command = [sys.executable, "-c", DIES_AT_A_STEP, tmp_path, str(step), json.dumps(NEW)]
        status = subprocess.run(command, check=False).returncode
        left = contents(tmp_path)
        assert len(set(left.values())) <= 1
        assert "report.html" in left
        assert "provenance.json" not in left or left in (OLD, NEW)
        check_destination(tmp_path)
        if status != 9:
            break
    assert (status, left) == (0, NEW)
    assert step > len(OLD) + len(NEW)


def test_runs_into_one_folder_take_turns(tmp_path):
    def run(files):
        check_destination(tmp_path)
        publish(tmp_path, files)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [OLD, NEW] * 4))
    assert contents(tmp_path) in (OLD, NEW)
