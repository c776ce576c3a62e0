import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from pipeline_fixtures import TINY_WORDS, command, free_port, serving, summary_of, wait_until


@pytest.fixture
def psql():
    """A new PostgreSQL on loopback. Yields a function that answers a query; it has the `url`."""
    places = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(places))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(initdb).resolve().parent, str(free_port())
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    where = ["-h", "127.0.0.1", "-p", port]

    def query(text):
        words = [programs / "psql", *where, "-U", "prefect", "-d", "postgres", "-Atc", text]
        return subprocess.run(words, capture_output=True, text=True).stdout.splitlines()

    query.url = f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "env": os.environ | {"LC_ALL": "C"}}
        create = [initdb, "-D", folder, "-U", "prefect", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, **options)
        start = [programs / "postgres", "-D", folder, *where, "-k", folder, "-F"]
        with subprocess.Popen(start, **options) as server:
            try:
                wait_until(lambda: query("select 1") or server.poll() is not None, "PostgreSQL")
                yield query
            finally:
                server.send_signal(signal.SIGQUIT)


@pytest.mark.slow
def test_the_history_can_be_kept_in_postgresql(psql, trained, tiny_film, tmp_path):
    with serving(tmp_path, env={"ULTRACKER_DATABASE_URL": psql.url}) as server:
        words = "train", tiny_film, *TINY_WORDS, "--device", "cpu", "--json"
        summary = summary_of(command(*words, cwd=tmp_path))
    assert Path(summary["weights"]).read_bytes() == trained.weights
    assert psql("select state_name from flow_run") == ["Completed"] * 4  # with its rounds
    assert {"shots", "pairs", "loss"} <= set(psql("select key from artifact"))
    assert not (server.store / "prefect" / "prefect.db").exists()
