"""The exported graph against the loop in torch that it is traced from."""

import multiprocessing

import numpy as np
import onnxruntime
import pytest
from staging import Outcome, actor, film, path, scenery

from ultracker import runtime
from ultracker.model import InputError, Tracker, Weights
from ultracker.model.graph_cache import cached_graph
from ultracker.model.whole_graph import whole_graph
from ultracker.runtime.graph_engine import BUNDLED_GRAPH


@pytest.fixture(scope="module")
def clip():
    """A target that moves and grows, is cut away from, and comes back elsewhere."""
    route = np.concatenate(
        [path((0, 100, 120), (19, 140, 130)), path((0, 350, 90), (19, 330, 110))]
    )
    frames, [truth] = film([actor(0, route, np.linspace(40, 50, 40)[:, None])], scenery(0))
    frames[14:20] = [scenery(1).astype(np.uint8)] * 6
    return frames, truth


def assert_alike(found, expected):
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.3)
    np.testing.assert_allclose(found.confidence, expected.confidence, atol=0.03)
    assert (found.lost == expected.lost).all()


def test_the_bundled_graph_is_in_step_with_the_source_and_the_weights(clip, tmp_path):
    (tmp_path / "fresh.onnx").write_bytes(whole_graph(Weights.load()))
    bundled = Outcome(*clip, runtime.Tracker.load())
    fresh = Outcome(*clip, runtime.Tracker.load(tmp_path / "fresh.onnx"))
    remedy = "Run: ultracker export runtime/bundled.onnx --whole --force"
    np.testing.assert_allclose(bundled.boxes, fresh.boxes, atol=1e-3, err_msg=remedy)
    np.testing.assert_allclose(bundled.confidence, fresh.confidence, atol=1e-4, err_msg=remedy)
    assert bundled.lost[14:20].all() and bundled.holds()


def test_the_graph_tracks_loses_and_finds_as_torch_does(clip):
    assert_alike(
        Outcome(*clip, Tracker.load(device="cpu")),
        Outcome(*clip, Tracker.load(device="cpu", eager=True)),
    )


def test_the_papers_tracker_exports_too(clip, tmp_path):
    weights = Weights.untrained("paper", {"tracker.view.pixels": 63})
    (tmp_path / "paper.onnx").write_bytes(whole_graph(weights))
    trackers = (
        runtime.Tracker.load(tmp_path / "paper.onnx"),
        Tracker(weights, device="cpu", eager=True),
    )
    assert_alike(*(Outcome(clip[0][:10], clip[1][:10], tracker) for tracker in trackers))


def test_traca_is_refused():
    with pytest.raises(InputError, match="cannot be written as one graph"):
        whole_graph(Weights.untrained("traca"))


def test_the_documented_inputs_drive_the_file(clip):
    frames, truth = clip
    session = onnxruntime.InferenceSession(BUNDLED_GRAPH)
    inputs = {
        "channels": np.array([2, 1, 0]),
        "box": truth[0].astype(np.float32),
        "state": np.zeros(0, np.float32),
        "rivals": np.zeros((1, 5), np.float32),
    }
    for frame in frames[:10]:
        bgra = np.dstack([frame[..., ::-1], frame[..., :1]])
        result, inputs["state"] = session.run(None, inputs | {"image": bgra})
    assert result[:4] == pytest.approx(Outcome(frames[:10], truth[:10]).boxes[-1])


@pytest.mark.parametrize("content", [b"", b"text"])
def test_another_file_is_refused(content, tmp_path):
    (tmp_path / "t.onnx").write_bytes(content)
    with pytest.raises(InputError, match="not an ONNX file"):
        runtime.Tracker.load(tmp_path / "t.onnx")


def test_processes_that_want_one_graph_build_it_once(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def build():
        with (tmp_path / "builds").open("a") as log:
            log.write("x")
        return b"graph"

    def work():
        assert cached_graph(b"weights", build) == b"graph"

    children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(4)]
    for child in children:
        child.start()
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0] * 4
    assert (tmp_path / "builds").read_text() == "x"
    assert cached_graph(b"other weights", lambda: b"other") == b"other"
