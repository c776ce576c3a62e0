from pathlib import Path

import pytest

from ultracker.model import Tracker, Weights
from ultracker.model.methods import table


def test_one_module_and_one_line_make_a_method_that_trains_and_tracks(
    run_flow, store, pan, monkeypatch
):
    monkeypatch.setitem(table.METHODS, "toy", "toy_method:Toy")
    summary = run_flow(store.root, {"network.channels": 6}, recipe="toy")
    weights = Weights.load(summary["weights"])
    assert weights.tensors["conv.bias"].shape == (6,) and weights.tensors["conv.bias"].any()
    tracker = Tracker(weights)
    tracker.init(pan[0], (40, 30, 30, 24))
    assert tracker.update(pan[1]).box == pytest.approx((42, 31, 30, 24), abs=1)


def test_the_docs_show_that_module():
    tests = Path(__file__).parents[1]
    source = (tests / "support" / "toy_method.py").read_text()
    assert (
        source[source.index("class ToyNet(") :]
        in (tests.parent / "docs/architecture.md").read_text()
    )
