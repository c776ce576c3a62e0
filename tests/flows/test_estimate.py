import pytest

from ultracker.flows.estimate import stage_seconds
from ultracker.flows.request import Request


@pytest.mark.parametrize(
    ("recipe", "device", "slowed"),
    [
        ("plus", "cpu", {"head": 3}),
        ("paper", "cpu", {"mine": 2, "train": 2}),
        ("traca", "cpu", {}),
        ("plus", "cuda", {}),
    ],
)
def test_only_stages_that_use_bfloat16_are_expected_to_be_slower_on_a_cpu_without_it(
    monkeypatch, recipe, device, slowed
):
    def seconds(has_it):
        monkeypatch.setattr("ultracker.model.core.devices.has_bfloat16", lambda: has_it)
        return stage_seconds(Request([], recipe=recipe), 100, device)

    fast, slow = seconds(True), seconds(False)
    assert slow == pytest.approx({s: cost * slowed.get(s, 1) for s, cost in fast.items()})
