"""Installed outside the checkout, ultracker trains, evaluates and knows its deployments."""

import shutil
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from pipeline_fixtures import CHECKOUT, TINY_WORDS, command, summary_of

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
PACKAGES = PROJECT["tool"]["setuptools"]["package-dir"].values()
OFFLINE = "--quiet", "--no-deps", "--no-index", "--no-build-isolation"


def succeed(program, *words, **options):
    finished = command(*words, program=program, **options)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def as_wheel(source):
    succeed("pip", "wheel", *OFFLINE, "--wheel-dir", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    author = "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"
    for words in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "All"]):
        succeed(shutil.which("git"), *words, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_works(package, tiny_film, tiny_clips, tmp_path):
    source, home, work = tmp_path / "source", tmp_path / "venv", tmp_path / "work"
    for name in PACKAGES:
        shutil.copytree(
            CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    succeed("pip", "install", *OFFLINE, "--ignore-installed", "--target", home, package(source))
    shutil.rmtree(source)

    # A bare environment that borrows our libraries, but not our editable ultracker.
    venv.create(tmp_path / "python", symlinks=True)
    (site,) = tmp_path.glob("python/lib/*/site-packages")
    (site / "borrowed.pth").write_text(f"{home}\n{sysconfig.get_path('purelib')}\n")
    work.mkdir()
    (work / "model.py").write_text("raise SystemExit('the user\\'s own model.py was imported')")

    def run(*words):
        python = tmp_path / "python" / "bin" / "python"
        return command(*words, program=python, cwd=work, env={"PYTHONPATH": ""})

    script = home / "bin" / "ultracker"
    weights = summary_of(run(script, "train", tiny_film, *TINY_WORDS, "--json"))["weights"]
    assert (
        summary_of(run(script, "evaluate", tiny_clips, "--weights", weights, "--json"))["auc"] > 50
    )
    listing = (
        "from pathlib import Path; from ultracker.deploy import deployments as d, films;"
        "first = d.deployments(Path('s'), Path('m'), films.read_films(Path('m')))[0];"
        "print(d.__file__, first.name, sep='\\n')"
    )
    file, first = run("-c", listing).stdout.splitlines()
    assert Path(file).is_relative_to(home)
    assert first == "godfather"


@pytest.mark.slow
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_the_runtime_alone_tracks_with_numpy_and_onnxruntime(package, tmp_path):
    source, home = tmp_path / "source", tmp_path / "site"
    shutil.copytree(CHECKOUT / "runtime", source, ignore=shutil.ignore_patterns("__pycache__"))
    succeed("pip", "install", *OFFLINE, "--ignore-installed", "--target", home, package(source))
    for name in ("numpy", "numpy.libs", "onnxruntime"):
        (home / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    program = """
import numpy as np
from ultracker.runtime import Tracker
cells = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype="u1")
scene = cells.repeat(6, 0).repeat(6, 1)
tracker = Tracker.load()
tracker.init(scene, (60, 40, 36, 30))
print(*tracker.update(np.roll(scene, 4, 1)).box)
"""
    printed = succeed("python", "-S", "-c", program, cwd=tmp_path, env={"PYTHONPATH": str(home)})
    assert list(map(float, printed.split())) == pytest.approx((64, 40, 36, 30), abs=1.5)
