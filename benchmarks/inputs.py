"""Preparations. They run as trials do, so that the process that launches trials stays small."""

from pathlib import Path

from benchmarks.trial import Figures


def machine(device: str | None) -> Figures:
    import platform

    import torch

    from ultracker.media.workers import cores
    from ultracker.model.core.devices import pick_device

    chosen, info = pick_device(device), Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return {
        "value": {
            "device": str(chosen),
            "gpu": torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else None,
            "cpu": next(names, platform.machine()),
            "cores": cores(),
            "threads": torch.get_num_threads(),
            "torch": torch.__version__,
            "python": platform.python_version(),
        }
    }


def film(work: str, source: str | None, size: str, seconds: float) -> Figures:
    from benchmarks.films import make

    return {"value": str(make(work, source, size, seconds))}


def dataset(work: str, count: int, frames: int) -> Figures:
    from ultracker.media.synthetic import render_clips

    folder = Path(work, f"clips-{count}x{frames}")
    if len(list(folder.glob("*.txt"))) < count:
        render_clips(folder, count=count, frames=frames)
    return {"value": str(folder)}
