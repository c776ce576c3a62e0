"""A store that several machines or accounts share."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from ultracker.deploy import history
from ultracker.deploy.connect import Served


@pytest.fixture
def open_on(store, monkeypatch):
    """Opens the history as the named machine until `stack` closes, and gives its folder's name."""

    def open_on(machine, stack):
        monkeypatch.setattr(history, "this_machine", lambda: machine)
        return stack.enter_context(history.leased(store)).folder.name

    return open_on


def test_a_history_is_open_on_one_machine_at_a_time(open_on):
    with ExitStack() as stack:
        with ExitStack() as first:
            assert open_on("a", first) == open_on("a", stack) == "prefect"
        assert [open_on(name, stack) for name in "bcb"] == ["prefect-2", "prefect-3", "prefect-2"]
    with ExitStack() as stack:
        assert [open_on(name, stack) for name in "ba"] == ["prefect", "prefect-2"]


def test_a_server_that_outlives_its_command_still_keeps_other_machines_out(store, open_on):
    with history.leased(store) as kept:
        inherited = os.dup(kept.lease)
    with ExitStack() as stack:
        stack.callback(os.close, inherited)
        assert open_on("other", stack) == "prefect-2"


def test_the_history_of_an_older_store_becomes_private(store):
    (store.root / "prefect").chmod(0o755)
    with history.leased(store) as kept:
        assert kept.folder.stat().st_mode & 0o777 == 0o700


def test_another_accounts_history_is_left_alone(store, monkeypatch):
    def chmod(folder, mode):
        if folder.name == "prefect":
            raise PermissionError

    monkeypatch.setattr(Path, "chmod", chmod)
    with history.leased(store) as kept:
        assert kept.folder.name == "prefect-2"


@pytest.mark.parametrize(
    ("served", "admitted"),
    [
        (Served("http://127.0.0.1:4200"), True),
        (Served("http://127.0.0.1:4200", machine="other", has_password=True), False),
        (Served("http://127.0.0.1:4200", account=os.geteuid() + 1), False),
        (Served("http://127.0.0.1:4200", account=os.geteuid() + 1, has_password=True), True),
        (Served("http://other.test:4200", machine="other", has_password=True), True),
    ],
)
def test_a_running_server_is_used_only_by_those_who_can_reach_it(store, served, admitted):
    with served.announced(store):
        assert Served.on(store).admits_us() == admitted
    assert Served.on(store) is None
