import json
import os
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from glmflow import stages
from glmflow.errors import GlmflowError
from glmflow.results import versions
from glmflow.results.file_names import ALWAYS_WRITTEN, CORE_TABLES, OTHER_TABLES
from glmflow.workflow import fingerprints, jobs
from glmflow.workflow.host import spellings
from glmflow.workflow.project import Analysis, Project
from glmflow.workflow.work import Work, whole

EXAMPLES = Path(__file__).parents[2] / "specs"


def never(path):
    return False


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


@pytest.mark.long
def test_a_spec_edited_during_a_run_is_not_mixed_with_the_work_for_its_earlier_version(timber):
    jobs.plan(timber.work, timber.path, timber.out)
    timber.path.write_text(timber.path.read_text().replace("Diameter + Height", "Diameter"))
    for job in (jobs.plan, jobs.render):
        with pytest.raises(GlmflowError, match="changed while Snakemake was running"):
            job(timber.work, timber.path, timber.out)

    edited = Analysis(timber.path, timber.results)
    assert not edited.is_planned(is_made=never)
    jobs.plan(edited.work, edited.path, edited.out)
    assert list(edited.work.folder.parent.iterdir()) == [edited.work.folder]


def test_an_upgrade_fits_again(timber, monkeypatch):
    monkeypatch.setattr(fingerprints, "__version__", "99.0")
    assert Analysis(timber.path, timber.results).work != timber.work


def test_editing_the_predict_file_fits_again_unless_a_rule_made_it_and_it_is_gone(timber):
    timber.path.write_text(timber.path.read_text() + "predict: new.csv\n")
    timber = Analysis(timber.path, timber.results)
    new = timber.path.with_name("new.csv")
    new.write_text("Girth,Height\n10,70\n")
    jobs.plan(timber.work, timber.path, timber.out)
    assert timber.is_planned(is_made=never)
    new.write_text("Girth,Height\n10,80\n")
    assert not timber.is_planned(is_made=never)
    with pytest.raises(GlmflowError, match="changed while Snakemake was running"):
        jobs.render(timber.work, timber.path, timber.out)
    new.unlink()
    assert not timber.is_planned(is_made=never)
    assert timber.is_planned(is_made=lambda path: path == new)


def test_a_title_in_an_extended_spec_renders_again_and_fits_nothing(timber):
    base = timber.path.rename(timber.path.with_name("_base.yaml"))
    timber.path.write_text("extends: _base.yaml\n")
    timber = Analysis(timber.path, timber.results)
    jobs.plan(timber.work, timber.path, timber.out)
    base.write_text(base.read_text().replace("title:", "title: New"))
    edited = Project(base.parent, timber.results).analyses
    assert base.name not in edited
    assert edited["timber.yaml"].is_planned(is_made=never)
    assert not edited["timber.yaml"].is_rendered


def test_losing_any_published_file_outdates_the_receipt_and_adding_one_does_not(timber):
    jobs.plan(timber.work, timber.path, timber.out)
    published = [path for path in timber.out.rglob("*") if path.is_file() and ".glmflow" not in path.parts]
    (timber.out / "mine.txt").write_text("mine")
    for path in published:
        assert timber.is_rendered
        moved = path.rename(timber.results / "moved")
        assert not timber.is_rendered, path
        moved.rename(path)
    assert {path.stem for path in timber.out.glob("*.csv")} <= {*CORE_TABLES, *OTHER_TABLES}


def test_a_failed_attempt_is_forgotten_once_another_succeeds(timber):
    timber.work.fault.write_text("The memory ran out.")
    assert timber.failure == "The memory ran out."
    jobs.plan(timber.work, timber.path, timber.out)
    assert timber.failure is None


@pytest.mark.long
def test_rendering_after_an_upgrade_keeps_the_versions_that_made_the_numbers(timber, monkeypatch):
    jobs.plan(timber.work, timber.path, timber.out)
    monkeypatch.setattr(versions, "_version", lambda name: "99.0")
    assert timber.is_planned(is_made=never)
    jobs.render(timber.work, timber.path, timber.out)
    assert json.loads((timber.out / "provenance.json").read_bytes())["versions"]["numpy"] == np.__version__
    shutil.rmtree(timber.work.summary)  # as if the run had been stopped before it
    assert not timber.is_planned(is_made=never)


def test_a_shard_of_an_earlier_plan_is_not_kept(timber, monkeypatch):
    monkeypatch.setattr(jobs, "_is_small", lambda *_: False)
    jobs.plan(timber.work, timber.path, timber.out)
    jobs.fit(timber.work, 0)
    fit = stages.fit

    def outlive_snakemake(plan, shard):
        with (timber.path.parent / "data/trees.csv").open("a") as data:
            data.write("21,88,80\n")
        monkeypatch.setattr(Work, "clear", lambda work: work.fit(0).unlink())
        jobs.plan(timber.work, timber.path, timber.out)
        return fit(plan, shard)

    monkeypatch.setattr(stages, "fit", outlive_snakemake)
    with pytest.raises(GlmflowError, match="changed while Snakemake was running"):
        jobs.fit(timber.work, 0)
    assert not timber.work.fit(0).exists()


def test_names_in_decomposed_unicode_are_found_and_give_composed_results(tmp_path):
    name = "Białowieża"
    folder = tmp_path / unicodedata.normalize("NFD", name)
    folder.mkdir()
    shutil.copy(EXAMPLES / "data/trees.csv", folder / f"{folder.name}.csv")
    spec = tmp_path / f"{folder.name}.yaml"
    spec.write_text(f"data: {name}/{name}.csv\nmodels: {{null: Volume ~ 1}}\n", encoding="utf-8")
    analysis = Analysis(spec, tmp_path / "results")
    jobs.plan(analysis.work, spec, analysis.out)
    assert all((tmp_path / "results" / name / file).is_file() for file in ALWAYS_WRITTEN)


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_path_is_spelt_as_a_rule_would_unless_a_link_makes_that_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shared/specs").mkdir(parents=True)
    Path("linked").symlink_to("shared/specs")
    assert spellings(tmp_path / "specs/../data/x.csv")[0] == "data/x.csv"
    assert spellings(tmp_path / "linked/x.csv")[0] == "linked/x.csv"
    assert spellings(tmp_path / "linked/../x.csv")[0] == "shared/x.csv"
    assert str(tmp_path / "data/x.csv") in spellings(Path("data/x.csv"))


def test_half_a_shard_never_takes_the_name_of_a_finished_one(timber):
    with pytest.raises(KeyboardInterrupt), whole(timber.work.fit(0)) as draft:
        draft.write_text("half")
        assert not timber.work.fit(0).exists()
        raise KeyboardInterrupt
    assert not any(timber.work.fit(0).parent.iterdir())
