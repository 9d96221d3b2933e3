"""The wheel works without the checkout. To stay quick, it borrows its dependencies from this environment."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

CHECKOUT = Path(__file__).parents[1]


def call(*arguments, cwd):
    done = subprocess.run(arguments, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_no_data_under_another_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        tables = [name for name in archive.namelist() if name.endswith(".csv")]
    assert tables == ["glmflow/scaffold/example/data/beetles.csv"]


def test_the_installed_wheel_makes_reports(wheel, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python, glmflow = tmp_path / "env/bin/python", tmp_path / "env/bin/glmflow"
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        wheel,
        cwd=tmp_path,
    )
    # Python reads no .pth file in a folder that is added this way, so the editable install stays unseen.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(CHECKOUT) not in call(
        python, "-c", "import sys; print(*sys.path, sep='\\n')", cwd=tmp_path
    ).split("\n")

    project = tmp_path / "project"
    call(glmflow, "init", project, cwd=tmp_path)
    call(python, "-m", "snakemake", "--cores", "2", cwd=project)
    call(glmflow, "run", "specs/beetles.yaml", "--out", "direct", cwd=project)
    assert "beetles/report.html" in (project / "results/index.html").read_text(encoding="utf-8")
    for folder in ("results/beetles", "direct"):
        assert "Beetles in pitfall traps" in (project / folder / "report.html").read_text(encoding="utf-8")
