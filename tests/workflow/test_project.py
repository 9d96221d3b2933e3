import shutil
from pathlib import Path

import pytest

from glmflow.errors import GlmflowError
from glmflow.workflow import fingerprints, jobs
from glmflow.workflow.project import Analysis, Project
from glmflow.workflow.work import whole

EXAMPLES = Path(__file__).parents[2] / "specs"


@pytest.fixture
def timber(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "specs")
    analysis = Analysis(tmp_path / "specs/timber.yaml", tmp_path / "results")
    analysis.work.folder.mkdir(parents=True)
    return analysis


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"specs": "nowhere"}, "nowhere: there is no spec"),
        ({"results": "a{b}"}, "braces"),
        ({"results": "<old>"}, "angle brackets"),
        ({"results": 2024.1}, "Write `./`"),
    ],
)
def test_folders_that_cannot_serve_are_refused(config, words):
    with pytest.raises(GlmflowError, match=words):
        Project.from_config(config)


def test_two_specs_may_not_share_a_folder_of_results(timber):
    shutil.copy(timber.path, timber.path.with_name("Timber.yml"))
    with pytest.raises(GlmflowError, match="same folder of results"):
        jobs.plan(timber.work, timber.path, timber.out)


@pytest.mark.parametrize("job", [jobs.plan, jobs.render])
def test_a_spec_edited_during_a_run_is_not_mixed_with_the_work_for_its_earlier_version(timber, job):
    timber.path.write_text(timber.path.read_text().replace("Diameter + Height", "Diameter"))
    with pytest.raises(GlmflowError, match="changed while Snakemake was running"):
        job(timber.work, timber.path, timber.out)


def test_an_upgrade_fits_again(timber, monkeypatch):
    monkeypatch.setattr(fingerprints, "__version__", "99.0")
    assert Analysis(timber.path, timber.results).work != timber.work


def test_editing_the_predict_file_fits_again(timber):
    timber.path.write_text(timber.path.read_text() + "predict: new.csv\n")
    works = set()
    for height in (70, 80):
        timber.path.with_name("new.csv").write_text(f"Girth,Height\n10,{height}\n")
        works.add(Analysis(timber.path, timber.results).work)
    assert len(works) == 2


def test_losing_any_published_file_outdates_the_receipt(timber):
    jobs.plan(timber.work, timber.path, timber.out)
    for path in [path for path in timber.out.rglob("*") if path.is_file() and ".glmflow" not in path.parts]:
        assert timber.is_published
        moved = path.rename(timber.results / "moved")
        assert not timber.is_published, path
        moved.rename(path)


def test_a_failed_attempt_is_forgotten_once_another_succeeds(timber):
    timber.work.fault.write_text("The memory ran out.")
    assert timber.failure == "The memory ran out."
    timber.work.receipt.touch()
    assert timber.failure is None


def test_half_a_shard_never_takes_the_name_of_a_finished_one(timber):
    with pytest.raises(KeyboardInterrupt), whole(timber.work.fit(0)) as draft:
        draft.write_text("half")
        assert not timber.work.fit(0).exists()
        raise KeyboardInterrupt
    assert not any(timber.work.fit(0).parent.iterdir())
