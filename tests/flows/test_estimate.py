import pytest

from ultracker.flows.estimate import stage_seconds
from ultracker.flows.request import Request


@pytest.mark.parametrize(("device", "slower"), [("cpu", 2), ("cuda", 1)])
def test_learning_is_expected_to_take_longer_on_a_cpu_without_bfloat16(monkeypatch, device, slower):
    def seconds(has_it):
        monkeypatch.setattr("ultracker.model.core.devices.has_bfloat16", lambda: has_it)
        return stage_seconds(Request([]), 100, device)

    fast, slow = seconds(True), seconds(False)
    assert slow["head"] == pytest.approx(slower * fast["head"])
    assert slow["proposals"] == fast["proposals"]
