"""A real scheduler and two worker processes, on loopback."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from pipeline_fixtures import (
    BIN,
    TINY_WORDS,
    background,
    command,
    free_port,
    summary_of,
    wait_until,
)

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = [BIN / "dask", "scheduler", *local, "--port", port]
    worker = [BIN / "dask", "worker", address, *local, "--nthreads", 1, "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(background(scheduler, tmp_path / "scheduler.log", cwd=tmp_path))
        workers = [
            stack.enter_context(background(worker, tmp_path / f"worker{n}.log", cwd=tmp_path))
            for n in range(2)
        ]
        with distributed.Client(address, timeout=300, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        yield SimpleNamespace(address=address, workers=workers)


def is_writing(worker, store):
    """Whether it holds the lock of a draft."""
    drafts = {path.name for path in store.glob("partial/*")}
    return any(Path(file.path).name in drafts for file in psutil.Process(worker.pid).open_files())


def test_a_cluster_that_loses_a_worker_gives_the_same_weights_as_one_machine(
    served, cluster, trained, tiny_film, tmp_path
):
    store = tmp_path / "store"
    words = ["train", tiny_film, *TINY_WORDS, "--device", "cpu", "--store", store, "--json"]
    words += ["--own-prefect", "--dask", cluster.address]

    def miner():
        busy = list(store.glob("artifacts/initial/*")) and cluster.workers
        return run.done() or next((each for each in busy if is_writing(each, store)), None)

    with ThreadPoolExecutor() as pool:
        run = pool.submit(command, *words, env=served.env)
        victim = wait_until(miner, "a worker to start mining")
        assert victim in cluster.workers, run.result().stderr
        os.kill(victim.pid, signal.SIGKILL)
    assert Path(summary_of(run.result())["weights"]).read_bytes() == trained.weights
    logs = "".join(path.read_text() for path in tmp_path.glob("worker*.log"))
    assert "Task run 'decode span'" in logs
    assert "Task run 'make piece'" in logs


def test_ablations_spread_whole_runs_and_give_the_same_table(
    served, cluster, tiny_film, tiny_clips, tmp_path
):
    def table(store, *more):
        words = ["ablate", tiny_film, "--eval", tiny_clips, *TINY_WORDS, "--recipe", "plus"]
        words += ["--seeds", 2, "--variants", "full", "--device", "cpu", "--own-prefect", "--json"]
        summary = summary_of(command(*words, "--store", tmp_path / store, *more, env=served.env))
        return summary["table"], [
            Path(r["weights"]).read_bytes() for r in summary["rows"][0]["runs"]
        ]

    assert table("spread", "--dask", cluster.address) == table("here")
    logs = "".join(path.read_text() for path in tmp_path.glob("worker*.log"))
    assert logs.count("for flow 'ul-train'") == 2
