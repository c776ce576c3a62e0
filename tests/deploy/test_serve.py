import json
import os
import re
import shutil
import signal
import socket
import sqlite3
from contextlib import closing, suppress
from http.client import HTTPConnection

import httpx
import psutil
import pytest
from pipeline_fixtures import (
    CHECKOUT,
    PATIENCE,
    TINY,
    TINY_WORDS,
    command,
    computed,
    free_port,
    is_alive,
    serving,
    summary_of,
    wait_until,
)
from starlette.datastructures import Headers
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ultracker.deploy.connect import listen
from ultracker.deploy.connect import server as started
from ultracker.deploy.server import refusal
from ultracker.deploy.serving import DEFAULT_URL
from ultracker.flows.films import find_copy
from ultracker.model import Weights
from ultracker.model.errors import InputError
from ultracker.storage.layout import Store
from ultracker.storage.runs import all_runs

FILMS = "godfather", "godfather-2", "shawshank", "dark-knight", "return-of-the-king"


def run_deployment(server, name, *parameters):
    """Through the real `prefect` command, from the checkout. Returns the flow run's id."""
    words = [word for parameter in parameters for word in ("-p", parameter)]
    done = command(
        "deployment", "run", name, *words, program="prefect", env=server.env, cwd=CHECKOUT
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return re.search(r"UUID: (\S+)", done.stdout)[1]


def final_state(server, run, **options):
    def state():
        found = httpx.get(f"{server.url}/api/flow_runs/{run}", trust_env=False, **options)
        found = found.json()["state"]
        return found if found["type"] in ("COMPLETED", "FAILED", "CRASHED") else None

    return wait_until(state, "the run to end")


def api_process(server):
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if "ultracker.deploy.server" in child.cmdline():
                return child


def test_prefect_in_the_checkout_looks_where_serve_listens_by_default():
    shown = command("config", "view", program="prefect", cwd=CHECKOUT).stdout
    assert f"PREFECT_API_URL='{DEFAULT_URL}/api'" in shown


@pytest.mark.parametrize("film", FILMS)
def test_the_papers_films_are_deployed_at_the_papers_scale(api, served, film):
    parameters = api.read_deployment_by_name(f"ul-train/{film}").parameters
    assert (parameters["recipe"], parameters["effort"]) == ("paper", "full")
    assert parameters["film"] == str(served.folder / "movies" / film)


def test_the_godfather_deployment_trains_and_shares_its_store_with_the_command(served, tiny_film):
    missing = final_state(served, run_deployment(served, "ul-train/godfather"))
    assert missing["type"] == "FAILED"
    assert f"Put your own copy at {served.folder}/movies/godfather.mp4" in missing["message"]

    (served.folder / "movies").mkdir()
    copy = shutil.copy(tiny_film, served.folder / "movies" / "Godfather.mp4")
    run = run_deployment(served, "ul-train/godfather", "effort=smoke", f"set={json.dumps(TINY)}")
    assert final_state(served, run)["type"] == "COMPLETED"

    words = "train", copy, "--recipe", "paper", *TINY_WORDS, "--json"
    summary = summary_of(command(*words, cwd=served.folder))
    assert computed(summary) == []
    assert Weights.load(summary["weights"]).provenance["recipe"] == "paper"
    assert set(summary["rendered"]) == {"trained", "untrained"}
    for record in all_runs(Store.open(served.store)):  # one history holds them both
        assert final_state(served, record.id)


def test_a_deployment_takes_another_movie_and_reruns_a_stage(served, tiny_film):
    parameters = f"movie={tiny_film}", "until=decode", "rerun=decode"
    run = run_deployment(served, "ul-train/shawshank", *parameters)
    assert final_state(served, run)["type"] == "COMPLETED"
    (record,) = (each for each in all_runs(Store.open(served.store)) if each.id == run)
    assert record.stages() == {"decode": "computed"}


def test_two_copies_of_a_film_are_not_guessed_between(tmp_path):
    for name in ("godfather.mkv", "godfather.srt", "godfather-2.mp4"):
        (tmp_path / name).touch()
    assert find_copy(tmp_path / "godfather").name == "godfather.mkv"
    (tmp_path / "godfather.mp4").touch()
    with pytest.raises(InputError, match="Choose one"):
        find_copy(tmp_path / "godfather")


def test_the_server_listens_on_loopback_only(served):
    sockets = api_process(served).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert {each.raddr.ip for each in sockets if each.raddr} <= {"127.0.0.1"}


def test_a_page_from_another_origin_cannot_drive_the_api(served):
    def post(**headers):
        url = f"{served.url}/api/deployments/filter"
        return httpx.post(url, headers=headers, content="{}", trust_env=False).status_code

    rebound = f"other.test:{served.port}"
    assert post() == post(origin=served.url) == 200
    assert post(origin="http://other.test") == post(origin="null") == 403
    assert post(origin="http://127.0.0.1:1") == 403
    assert post(host=rebound, origin=f"http://{rebound}") == 403
    with pytest.raises(InvalidStatus, match="403"):
        address = f"ws://127.0.0.1:{served.port}/api/events/in"
        connect(address, origin="http://other.test", proxy=None)


def test_another_account_cannot_drive_the_api(served, strangers_socket):
    def status(connection, headers):
        with closing(HTTPConnection("127.0.0.1", served.port)) as client:
            client.sock = connection
            client.request("GET", "/api/events/in" if "upgrade" in headers else "/", None, headers)
            return client.getresponse().status

    address = "127.0.0.1", served.port
    handshake = {"connection": "upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    handshake["sec-websocket-key"] = "A" * 22 + "=="
    with socket.create_connection(address) as owners:
        forwarded = {"x-forwarded-for": "{}:{}".format(*owners.getsockname())}
        for headers in ({}, handshake, forwarded):
            assert status(strangers_socket(address), headers) == 403
            assert status(socket.create_connection(address), headers) < 400


def test_the_history_is_private(served):
    history = served.store / "prefect"
    assert [path.stat().st_mode & 0o077 for path in (history, history / "prefect.db")] == [0, 0]


def test_the_server_of_train_is_as_closed_and_keeps_to_a_store_of_any_name(
    tmp_path, strangers_socket, monkeypatch
):
    store = Store.open(tmp_path / "what?now #1 %41 ${HOME}")
    # A client's password may be known to a whole team, so it must not open our server.
    monkeypatch.setattr(os, "environ", os.environ | {"PREFECT_API_AUTH_STRING": "team:secret"})
    listener = listen("127.0.0.1", 0)
    with started(store, listener, brief=True), strangers_socket(listener.getsockname()) as stranger:
        stranger.sendall(b"GET /api/health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert stranger.recv(12) == b"HTTP/1.1 403"
    assert list(tmp_path.iterdir()) == [store.root]
    assert (store.root / "prefect" / "prefect.db").stat().st_size


def test_beyond_loopback_any_host_name_is_answered_but_still_no_other_origin():
    headers = {"host": "trainer:4200", "origin": "http://trainer:4200"}
    assert refusal(Headers(headers), any_host=True) is None
    assert refusal(Headers(headers | {"origin": "http://other.test"}), any_host=True)
    assert refusal(Headers({"host": "[::1"}), any_host=False)


def test_listening_beyond_loopback_needs_authentication(tmp_path):
    refused = command("serve", "--host", "0.0.0.0", "--port", 0, cwd=tmp_path)
    assert refused.returncode == 2
    assert "PREFECT_SERVER_API_AUTH_STRING" in refused.stderr


def test_a_second_server_on_a_store_or_a_port_is_refused(served, tmp_path):
    same_store = command("serve", "--port", 0, cwd=served.folder)
    same_port = command("serve", "--port", served.port, cwd=tmp_path)
    assert same_store.returncode == same_port.returncode == 2
    assert f"already being served, at {served.url}" in same_store.stderr
    assert f"port {served.port}" in same_port.stderr


def test_the_users_own_prefect_is_left_alone_unless_asked_for(served, api, tiny_film, tmp_path):
    """Here the tests' own server plays the user's, named by a profile and by the environment."""
    profiles = tmp_path / "profiles.toml"
    profiles.write_text(f'active = "mine"\n[profiles.mine]\nPREFECT_API_URL = "{served.url}/api"\n')
    theirs = served.env | {"PREFECT_PROFILES_PATH": str(profiles)}
    words = "train", tiny_film, "--until", "decode", "--json"
    assert summary_of(command(*words, env=theirs, cwd=tmp_path))["frames"] == 64

    store = Store.open(tmp_path / "ultracker-store")
    (record,) = all_runs(store)
    assert record.id not in [str(run.id) for run in api.read_flow_runs()]
    with closing(sqlite3.connect(store.root / "prefect" / "prefect.db")) as history:
        assert history.execute("select id, state_name from flow_run").fetchall() == [
            (record.id, "Completed")
        ]
    assert not list(store.root.glob("prefect/storage/*"))  # no result is saved, so none is loaded


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_either_signal_ends_serve_and_its_run_in_good_order(number, tiny_film, tmp_path):
    with serving(tmp_path) as server:
        run_deployment(server, "ul-train/movie", f"movie={tiny_film}")
        wait_until(lambda: list(server.store.glob("artifacts/decode/*")), "decoding")
        family = psutil.Process(server.process.pid).children(recursive=True)
        # A terminal signals the whole group; `kill` and `docker stop`, one process.
        (os.killpg if number == signal.SIGINT else os.kill)(server.process.pid, number)
        assert server.process.wait(PATIENCE) == 130
        wait_until(lambda: not any(map(is_alive, family)), "its processes to exit")
    with closing(sqlite3.connect(server.store / "prefect" / "prefect.db")) as history:
        (state,) = history.execute("select state_name from flow_run").fetchone()
    assert state in ("Cancelled", "Crashed")


@pytest.mark.slow
def test_a_killed_serve_takes_its_run_along_and_the_next_one_retries_it(tiny_film, tmp_path):
    secret = {"PREFECT_SERVER_API_AUTH_STRING": "user:secret"}
    port, store = free_port(), Store.open(tmp_path / "ultracker-store")
    with serving(tmp_path, env=secret, port=port) as server:
        server.env["PREFECT_API_AUTH_STRING"] = "user:secret"
        anonymous = httpx.post(f"{server.url}/api/deployments/filter", trust_env=False)
        assert anonymous.status_code == 401
        parameters = f"movie={tiny_film}", "effort=smoke", f"set={json.dumps(TINY)}"
        run = run_deployment(server, "ul-train/movie", *parameters)
        wait_until(lambda: list(store.root.glob("artifacts/decode/*")), "decoding")
        family = psutil.Process(server.process.pid).children(recursive=True)
        api = api_process(server)
        api.suspend()  # so that the run cannot finish first
        server.process.kill()
        try:
            wait_until(lambda: all_runs(store)[0].facts()["state"] == "killed", "the run to exit")
        finally:
            with suppress(psutil.NoSuchProcess):
                api.resume()
        wait_until(lambda: not any(map(is_alive, family)), "the orphans to exit")

    with serving(tmp_path, env=secret, port=port):
        assert final_state(server, run, auth=("user", "secret"))["type"] == "CRASHED"
        retried = command("flow-run", "retry", run, program="prefect", env=server.env)
        assert retried.returncode == 0, retried.stdout + retried.stderr
        assert final_state(server, run, auth=("user", "secret"))["type"] == "COMPLETED"
