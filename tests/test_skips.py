"""In CI only the GPU's tests may skip."""

import shutil

from pipeline_fixtures import CHECKOUT, command

SKIPPING = """
import pytest

def test_a_missing_library():
    pytest.importorskip("a_library_that_is_not_installed")

def test_a_missing_gpu():
    pytest.skip("no GPU")
"""


def test_ci_fails_a_skip_unless_it_is_for_want_of_a_gpu(tmp_path):
    assert "export ULTRACKER_NO_SKIPS=1" in (CHECKOUT / ".ci" / "run").read_text()
    shutil.copy(CHECKOUT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "test_skipping.py").write_text(SKIPPING)
    words = "-c", CHECKOUT / "pyproject.toml", "-p", "no:cacheprovider", tmp_path
    done = command(*words, program="pytest", env={"ULTRACKER_NO_SKIPS": "1"})
    assert "1 failed, 1 skipped" in done.stdout
    assert "CI allows no skip" in done.stdout
