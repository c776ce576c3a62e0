"""Fixtures for tests of the pipeline: a tiny film, one real server, and ways to run commands."""

import atexit
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

# Prefect reads these on import, and must neither call out nor touch the developer's own profile.
_HOME = tempfile.mkdtemp(prefix="ultracker-tests-")
atexit.register(shutil.rmtree, _HOME, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith(("PREFECT_", "ULTRACKER_"))]:
    if _name != "ULTRACKER_NO_SKIPS":  # which is for the tests themselves
        del os.environ[_name]
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_HOME=_HOME,
    PREFECT_PROFILES_PATH=f"{_HOME}/profiles.toml",
)
# Weights are compared between processes, and a sum's last bits depend on the number of threads.
os.environ["OMP_NUM_THREADS"] = "1"

CHECKOUT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
PATIENCE = 600  # seconds; only a hang comes near it

STAGES = "decode", "shots", "proposals", "mine", "train", "tracks", "head", "export", "evaluate"

# Four chunks of film, and two rounds of very little.
TINY = {"decode.chunk_seconds": 0.75, "proposals.size": 96, "schedule.start_frames": 4}
TINY_WORDS = ["--effort", "smoke", *(f"--set={key}={value}" for key, value in TINY.items())]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def command(*words, program="ultracker", env=None, cwd=None):
    return subprocess.run(
        [BIN / program, *map(str, words)],
        env=os.environ | (env or {}),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def summary_of(finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


@contextmanager
def background(words, log, *, env=None, cwd=None):
    """A process in a group of its own, all of which is gone afterwards."""
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, words)),
            env=os.environ | (env or {}),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            process_group=0,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def serving(folder, *words, env=None, port=None):
    """`ultracker serve`, started in `folder` and ready."""
    port, log = port or free_port(), folder / "serve.log"
    words = [BIN / "ultracker", "serve", "--port", port, *words]
    with background(words, log, env=env, cwd=folder) as process:
        wait_until(lambda: process.poll() is not None or "Try:" in log.read_text(), "the server")
        assert process.poll() is None, log.read_text()
        url = f"http://127.0.0.1:{port}"
        yield SimpleNamespace(
            process=process,
            folder=folder,
            store=folder / "ultracker-store",
            port=port,
            url=url,
            env={"PREFECT_API_URL": f"{url}/api"},
        )


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One `ultracker serve` for all tests. Flows called in this process report to it too."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with (
        serving(tmp_path_factory.mktemp("served")) as server,
        temporary_settings({PREFECT_API_URL: server.env["PREFECT_API_URL"]}),
    ):
        yield server
        APILogWorker.drain_all()
        EventsWorker.drain_all()


@pytest.fixture
def api(served):
    from prefect import get_client

    with get_client(sync_client=True) as client:
        yield client


@pytest.fixture(scope="session")
def tiny_film(tmp_path_factory):
    """64 frames in 4 shots."""
    from ultracker.media.synthetic import render_film

    path = tmp_path_factory.mktemp("film") / "film.mp4"
    render_film(path, shots=4, frames=16)
    return path


@pytest.fixture(scope="session")
def tiny_clips(tmp_path_factory):
    from ultracker.media.synthetic import render_clips

    folder = tmp_path_factory.mktemp("clips")
    render_clips(folder, count=2, frames=5)
    return folder


@pytest.fixture(scope="session")
def run_flow(served, tiny_film):
    """Runs `ul-train` in this process, on the tiny film unless told otherwise."""
    from ultracker.flows.train import train

    def run(store, changes=None, **parameters):
        usual = {"movie": str(tiny_film), "effort": "smoke", "device": "cpu", "check": False}
        return train(store=str(store), set=TINY | (changes or {}), **usual | parameters)

    return run


@pytest.fixture(scope="session")
def trained(run_flow, tiny_clips, tmp_path_factory):
    """A store after one unbroken run. Tests that change it take `trained_store`, a copy."""
    store = tmp_path_factory.mktemp("trained") / "store"
    summary = run_flow(store, eval=str(tiny_clips))
    return SimpleNamespace(
        store=store, summary=summary, weights=Path(summary["weights"]).read_bytes()
    )


@pytest.fixture
def trained_store(trained, tmp_path):
    return shutil.copytree(trained.store, tmp_path / "store")


@pytest.fixture
def store(tmp_path):
    from ultracker.storage.layout import Store

    return Store.open(tmp_path / "empty-store")


@pytest.fixture
def no_quiet_wait(monkeypatch):
    """Files that a test has just written are known to be complete."""
    monkeypatch.setattr("ultracker.storage.sources.QUIET_SECONDS", 0)


def computed(summary):
    return [stage for stage, state in summary["stages"].items() if state == "computed"]


def is_alive(process):
    """For a `psutil.Process`. An orphan that nobody reaps has still ended."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
