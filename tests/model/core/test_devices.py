import pytest
import torch

from ultracker.model.core import devices


def test_batches_are_halved_until_they_fit():
    def work(rows):
        if len(part := range(21)[rows]) > 5:
            raise torch.OutOfMemoryError
        return part

    parts = devices.Batches(torch.device("cpu"), 1).map(work, 21)
    assert [row for part in parts for row in part] == list(range(21))


def test_one_row_that_does_not_fit_is_an_error():
    def work(rows):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        devices.Batches(torch.device("cpu"), 1).map(work, 4)


def test_a_card_that_torch_has_no_kernels_for_is_not_the_default(monkeypatch):
    def launch(*_, **__):
        raise RuntimeError("no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", launch)
    monkeypatch.setattr(devices, "cuda_works", devices.cuda_works.__wrapped__)
    assert devices.pick_device().type == "cpu"


@pytest.mark.parametrize(("work", "threads"), [(1, 1), (4, 4), (64, 8)])
def test_threads_are_fitted_to_the_work_and_then_restored(monkeypatch, work, threads):
    counts = [8]
    monkeypatch.setattr(torch, "get_num_threads", lambda: counts[-1])
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    with devices.threads_for(work * devices.THREAD_BYTES):
        assert counts == [8, threads]
    assert counts == [8, threads, 8]
