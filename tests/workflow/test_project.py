import shutil
from pathlib import Path

import pytest

from glmflow.errors import GlmflowError
from glmflow.workflow import fingerprints, jobs
from glmflow.workflow.project import Analysis, Project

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
