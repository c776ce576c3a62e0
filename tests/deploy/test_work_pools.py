import json
import re
from contextlib import ExitStack

import pytest
from pipeline_fixtures import BIN, CHECKOUT, TINY, background, command, wait_until

from ultracker.storage.layout import Store
from ultracker.storage.runs import RunRecord

POOLS = "ultracker-cpu", "ultracker-gpu"


@pytest.mark.slow
def test_one_pool_prepares_a_film_and_the_other_learns_from_it(served, api, tiny_film, tmp_path):
    env = served.env | {"ULTRACKER_STORE": str(tmp_path / "store")}
    env["PREFECT_WORKER_QUERY_SECONDS"] = "1"

    def prefect(*words):
        done = command("--no-prompt", *words, program="prefect", env=env, cwd=CHECKOUT)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def stages_of(name):
        parameters = {"movie": str(tiny_film), "effort": "smoke", "set": TINY, "device": "cpu"}
        started = prefect("deployment", "run", name, "--params", json.dumps(parameters))
        run = re.search(r"UUID: (\S+)", started)[1]
        wait_until(lambda: api.read_flow_run(run).state.is_final(), name)
        assert api.read_flow_run(run).state.is_completed()
        record = RunRecord(Store.open(tmp_path / "store"), run)
        return api.read_flow_run(run).work_pool_name, record.stages()

    with ExitStack() as stack:
        for pool in POOLS:
            worker = [BIN / "prefect", "worker", "start", "--pool", pool, "--type", "process"]
            worker += ["--install-policy", "never", "--limit", 1]
            stack.enter_context(background(worker, tmp_path / f"{pool}.log", env=env, cwd=tmp_path))
        wait_until(lambda: {pool.name for pool in api.read_work_pools()} == set(POOLS), "the pools")
        prefect("deploy", "--all", "--prefect-file", "deploy/prefect.yaml")
        shared = "decode", "shots", "proposals"
        assert stages_of("ul-train/prepare") == (POOLS[0], dict.fromkeys(shared, "computed"))
        own = dict.fromkeys(("mine", "train", "tracks", "head", "export"), "computed")
        assert stages_of("ul-train/learn") == (POOLS[1], dict.fromkeys(shared, "cached") | own)
