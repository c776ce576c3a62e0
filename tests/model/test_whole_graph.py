"""The exported graph against the loop in torch that it is traced from."""

import multiprocessing

import numpy as np
import onnxruntime
import pytest
import torch
from staging import Outcome, actor, film, path, scenery

from ultracker import runtime
from ultracker.model import InputError, Tracker, Weights
from ultracker.model.core.frames import Frames
from ultracker.model.core.raw_frame import RawFrame
from ultracker.model.graph_cache import cached_graph
from ultracker.model.tracking.resizing import SizedLoop
from ultracker.model.tracking.state import leaves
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


def bundled_session():
    """With no threads: a forked child that collects a session which has some would hang."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(BUNDLED_GRAPH, options)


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


def test_the_graph_loses_and_finds_when_torch_does(clip):
    graph, eager = (Outcome(*clip, Tracker.load(device="cpu", eager=e)) for e in (False, True))
    assert (graph.lost == eager.lost).all() and graph.holds() and eager.holds()


@torch.no_grad()
def test_from_the_same_state_the_graph_steps_as_torch_does(clip):
    """Left to run, the two part as soon as rounding moves one pixel into another colour bin."""
    (first, *rest), truth = clip
    weights, cpu, rivals = Weights.load(), torch.device("cpu"), torch.zeros(1, 1, 5)
    loop = SizedLoop(weights.method.loop(weights.network(), weights.tracker, cpu))
    session, box = bundled_session(), torch.tensor(truth[:1]).float()
    inputs = {"channels": np.arange(3), "box": box[0].numpy(), "rivals": rivals[0].numpy()}

    def packed(state, wants_search):
        return torch.cat([each.flatten().float() for each in (*leaves(state), wants_search)])

    state = loop.start(Frames.pack([first], cpu), box)
    expected, errors, state_errors = packed(state, torch.zeros(1)), [], []
    begun = session.run(None, inputs | {"image": first, "state": np.zeros(0, np.float32)})[1]
    np.testing.assert_allclose(begun, expected, rtol=1e-3, atol=0.05)
    for image in rest:
        result, after = session.run(None, inputs | {"image": image, "state": expected.numpy()})
        frames = Frames.pack([image], cpu)
        state, estimate = loop.step(loop.search_frame(state, frames, rivals), frames, rivals)
        expected = packed(state, estimate.wants_search)
        errors.append(np.abs(result - torch.column_stack(estimate[:3])[0].numpy()))
        state_errors.append(np.abs(after - expected.numpy()).max())
    assert (np.max(errors, 0) < [0.3, 0.3, 0.3, 0.3, 0.03, 0.5]).all()
    assert np.median(errors, 0).max() < 1e-3 and np.median(state_errors) < 0.02


@pytest.mark.parametrize("width", [480, 500])
def test_both_kinds_of_frame_take_the_same_nearest_pixels(width):
    image = np.random.default_rng(0).integers(256, size=(240, width, 3), dtype=np.uint8)
    raw = RawFrame.of(torch.tensor(image).flatten(), torch.tensor(image.shape), torch.arange(3))
    whole = torch.tensor([[[0.0, 0, width, 240]]])  # many samples fall between two pixels
    packed = Frames.pack([image], torch.device("cpu"))
    assert torch.equal(raw.glance(whole, 60), packed.glance(whole, 60))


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
    session = bundled_session()
    inputs = {
        "channels": np.array([2, 1, 0]),
        "box": truth[0].astype(np.float32),
        "state": np.zeros(0, np.float32),
        "rivals": np.zeros((1, 5), np.float32),
    }
    for frame in frames[:10]:
        bgra = np.dstack([frame[..., ::-1], frame[..., :1]])
        result, inputs["state"] = session.run(None, inputs | {"image": bgra})
    assert result[:4] == pytest.approx(Outcome(frames[:10], truth[:10]).boxes[-1], abs=1e-3)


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
