"""A key changes with all the code that its stage runs, and with no other."""

import sys

import pytest

from ultracker.model.methods.table import find_method, recipe
from ultracker.storage import code
from ultracker.storage.keys import make_key

STAGES = "initial", "mine", "train", "tracks", "head", "export", "evaluate"


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Appends text to a copy of one module's source."""
    real_path, copy = code._path, tmp_path / "copy.py"

    def append(module, text):
        copy.write_text(real_path(module).read_text() + text)
        monkeypatch.setattr(code, "_path", lambda m: copy if m == module else real_path(m))
        code._read.cache_clear()

    yield append
    code._read.cache_clear()


def keys():
    whole, method = {"network": recipe("plus").network}, {"method": find_method("plus")}
    inputs = {stage: {"network": whole["network"].features()} for stage in STAGES}
    inputs |= {"head": whole, "export": whole | method, "evaluate": method}
    return {s: make_key(code.code_digest(f"ultracker.tasks.{s}"), inputs[s]) for s in STAGES}


@pytest.mark.parametrize(
    ("module", "stages"),
    [
        ("model.learning.loss", {"train"}),
        ("model.learning.mining", {"mine", "tracks"}),
        ("model.learning.compose", {"head"}),
        ("model.tracking.head", {"head", "export", "evaluate"}),
        ("model.methods.plus.network", set(STAGES)),
        ("model.methods.plus.loop", {"export", "evaluate"}),
        ("model.methods.paper.network", {"initial", "export", "evaluate"}),
        ("model.methods.traca.backbone", set()),
        ("model.tracker", {"evaluate"}),
        ("evaluation.otb", {"evaluate"}),
        ("media.pyav_decoder", {"evaluate"}),
    ],
)
def test_an_edit_changes_the_keys_of_the_stages_that_run_it(edit, module, stages):
    before = keys()
    edit(f"ultracker.{module}", "WEIGHT = 2\n")
    assert {stage for stage, key in keys().items() if key != before[stage]} == stages


def test_comments_and_docstrings_change_no_key(edit):
    before = keys()
    edit("ultracker.model.learning.loss", '# a thought\n"""And another."""\n')
    assert keys() == before


def test_every_way_to_import_is_followed(tmp_path, monkeypatch):
    sources = {
        "__init__": "from .passed_on import thing",
        "stage": "from . import sibling, thing\nfrom .named import x\n"
        "def late():\n    import lab.lazy\nif TYPE_CHECKING:\n    from . import typed",
        **dict.fromkeys(["sibling", "passed_on", "named", "lazy", "typed", "unused"], ""),
    }
    (tmp_path / "lab").mkdir()
    for name, source in sources.items():
        (tmp_path / "lab" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    running = [f"lab.{name}" for name in ("lazy", "named", "passed_on", "sibling", "stage")]
    assert code.modules_run_by("lab.stage") == running
    assert "lab" not in sys.modules
