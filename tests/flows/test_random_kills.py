"""kill -9 at 50 random moments, each time followed by the same command."""

import multiprocessing
import os
import random
import signal
import time
from contextlib import contextmanager, suppress
from itertools import count
from types import SimpleNamespace

import psutil
import pytest
from pipeline_fixtures import BIN, TINY_WORDS, background, is_alive, wait_until

from ultracker.cli.main import main
from ultracker.storage import usage
from ultracker.storage.layout import Store
from ultracker.storage.runs import all_runs

pytestmark = pytest.mark.slow


def with_embedded_server(words, folder):
    return background([BIN / "ultracker", *words], folder / "log")


@contextmanager
def with_running_server(words, folder):
    """Forked from a process that has done the imports, which take longer than the rest."""
    context = multiprocessing.get_context("forkserver")
    libraries = ["torch._dynamo", "zarr", "matplotlib.figure"]
    context.set_forkserver_preload(["ultracker.flows.train", *libraries])
    process = context.Process(target=main, args=[[*map(str, words), "--own-prefect"]])
    process.start()
    try:
        yield SimpleNamespace(pid=process.pid, poll=lambda: process.exitcode)
    finally:
        process.kill()
        process.join()


def family_of(process):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def kill_flow(process):
    with suppress(ProcessLookupError):
        os.kill(process.pid, signal.SIGKILL)


def kill_server(process):
    for child in family_of(process):
        with suppress(psutil.NoSuchProcess):
            child.kill()


def kill_both(process):
    kill_server(process)
    kill_flow(process)


class Trial:
    """One command on one store, struck until it gets through."""

    def __init__(self, folder, film, start, chance):
        self.folder, self.start, self.chance = folder, start, chance
        self.store, self.out = Store.open(folder / "store"), folder / "tracker.safetensors"
        self.words = ["train", film, *TINY_WORDS, "--device", "cpu", "--until", "export"]
        self.words += ["--store", self.store.root, "--out", self.out]

    def attempt(self, strike):
        """Returns whether the blow landed, and whether the command got through."""
        kept = set(usage.all_artifacts(self.store))
        # Moments are counted in commits, so that they are as varied on a slow machine.
        commits = self.chance.randrange(12)
        # The embedded server's first start, when it builds its database, is a moment too.
        starting = self.start is with_embedded_server and not (self.folder / "log").exists()
        commits, seconds = (0, 8) if starting else (commits, 0.1)

        def ended():
            return process.poll() is not None

        with self.start(self.words, self.folder) as process:
            wait_until(
                lambda: ended() or len(usage.all_artifacts(self.store)) >= len(kept) + commits
            )
            time.sleep(self.chance.uniform(0, seconds))
            family, landed = family_of(process), bool(strike) and not ended()
            if landed:
                strike(process)
            wait_until(ended, "the command to end")
            status = process.poll()
        assert status in (0, -signal.SIGKILL) or (landed and strike is kill_server)
        wait_until(lambda: not any(map(is_alive, family)), "orphans to exit")
        assert kept <= set(usage.all_artifacts(self.store))
        return landed, status == 0

    def check(self, weights):
        assert self.out.read_bytes() == weights
        assert not list((self.store.root / "partial").iterdir())
        assert "running" not in [run.facts().get("state") for run in all_runs(self.store)]


@pytest.mark.parametrize(
    ("start", "strikes"),
    [
        (with_running_server, [kill_flow] * 44),
        (
            with_embedded_server,
            [kill_both, kill_flow, kill_both, kill_flow, kill_server, kill_server],
        ),
    ],
)
def test_no_kill_needs_repair(start, strikes, served, trained, tiny_film, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", served.env["PREFECT_API_URL"])
    chance, left = random.Random(len(strikes)), list(strikes)
    for number in count():
        trial, through = Trial(tmp_path / str(number), tiny_film, start, chance), False
        while not through:
            landed, through = trial.attempt(left[0] if left else None)
            left = left[landed:]
        trial.check(trained.weights)
        if not left:
            break
