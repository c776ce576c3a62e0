import json
import os
import shutil
import subprocess
import sys

import pytest

from ultracker.model.errors import InputError
from ultracker.storage import artifacts, usage
from ultracker.storage.layout import FORMAT, MARKER, Store
from ultracker.storage.runs import RunRecord


def put(store, key, text, stage="shots", parts=()):
    with artifacts.drafting(store, key) as draft:
        (draft.folder / "inner").mkdir()
        (draft.folder / "inner" / "data").write_text(text)
        return draft.commit(draft.seal(stage, {"length": len(text)}, parts))


def find(store, key):
    names = artifacts.names_under(store, key)
    return artifacts.load(store, names[0]) if names else None


def test_an_artifact_is_found_by_its_key_and_named_by_its_content(store):
    first, same, other = put(store, "a", "one"), put(store, "b", "one"), put(store, "c", "two")
    assert find(store, "a") == first == same != other
    assert first.facts == {"length": 3}
    assert find(store, "d") is None


def test_a_rerun_leaves_what_another_run_is_reading(store):
    old, new = put(store, "key", "old"), put(store, "key", "new")
    assert find(store, "key") == new
    assert (old.folder / "inner" / "data").read_text() == "old"


def overwrite_keeping_times(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("owt")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def change_facts(folder):
    manifest = json.loads((folder / artifacts.MANIFEST).read_text())
    manifest["content"]["facts"]["length"] = 4
    (folder / artifacts.MANIFEST).write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: overwrite_keeping_times(folder / "inner" / "data"),
        lambda folder: (folder / "inner" / "data").unlink(),
        lambda folder: (folder / artifacts.MANIFEST).write_bytes(b"\xff{"),
        lambda folder: (folder / artifacts.MANIFEST).write_text("[]"),
        change_facts,
        shutil.rmtree,
    ],
)
def test_damage_to_an_artifact_or_its_part_is_a_miss_that_can_be_mended(store, damage):
    part = put(store, "part", "two")
    whole = put(store, "whole", "index", parts=[part])
    damage(part.folder)
    assert find(store, "part") is None
    assert find(store, "whole") is None
    put(store, "part", "two")
    assert find(store, "whole") == whole


def test_a_key_record_counts_only_under_its_own_name(store):
    put(store, "a", "one")
    shutil.copy(store.root / "keys" / "a", store.root / "keys" / "b")
    assert find(store, "b") is None


def test_a_copied_store_is_still_good(store, tmp_path):
    made = put(store, "key", "one")
    copy = Store.open(shutil.copytree(store.root, tmp_path / "copy"))
    assert find(copy, "key").name == made.name


def test_a_failed_draft_leaves_nothing(store):
    with pytest.raises(RuntimeError), artifacts.drafting(store, "key") as draft:
        (draft.folder / "half").write_text("x")
        raise RuntimeError
    assert not list((store.root / "partial").iterdir())


def test_a_killed_process_frees_its_locks_and_its_draft_is_reclaimed(store):
    script = (
        "import sys\n"
        "from ultracker.storage import artifacts, layout, runs\n"
        "store = layout.Store.open(sys.argv[1])\n"
        "with runs.RunRecord(store, 'run').running('t'), artifacts.drafting(store, 'key'):\n"
        "    print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, store.root], **pipes) as process:
        process.stdout.readline()
        artifacts.reclaim_drafts(store)
        assert (store.root / "partial" / "key").exists()
        assert RunRecord(store, "run").facts()["state"] == "running"
        process.kill()
    artifacts.reclaim_drafts(store)
    assert not (store.root / "partial" / "key").exists()
    assert RunRecord(store, "run").facts()["state"] == "killed"
    assert put(store, "key", "one")


def test_cleaning_spares_exports_and_what_a_live_run_starts_to_use(store):
    export = put(store, "a", "weights", "export")
    used, idle = put(store, "b", "used"), put(store, "c", "idle")
    record = RunRecord(store, "run")
    with record.running("title"):
        shown = usage.removable(store)
        assert sorted(shown) == sorted([used.name, idle.name])
        record.pin([used.name])
        assert usage.remove(store, [*shown, export.name]) == [idle.name]
    assert [find(store, key) for key in "abc"] == [export, used, None]
    assert usage.removable(store) == [used.name]
    assert usage.removable(store, ["decode"]) == []


def test_a_store_that_is_too_new_is_refused(store):
    (store.root / MARKER).write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match=f"format version {FORMAT + 1}.*Upgrade"):
        Store.open(store.root)


def test_a_folder_with_the_users_own_files_in_the_way_is_not_taken_over(tmp_path):
    (tmp_path / "artifacts" / "thesis").mkdir(parents=True)
    with pytest.raises(InputError, match="not a store"):
        Store.open(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["artifacts"]
