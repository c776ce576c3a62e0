"""One measurement in a process of its own, so that its peak memory is its own too."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

Figures = dict[str, Any]
"""`value` is the headline. `skipped` or `failed` holds the reason when there is none."""


def run(function: str, arguments: dict[str, Any]) -> Figures:
    """Call `benchmarks.MODULE.NAME` in a new process."""
    with tempfile.NamedTemporaryFile("r") as answer:
        command = [sys.executable, "-m", __name__, function, json.dumps(arguments), answer.name]
        root, peak = Path(__file__).parents[1], 0
        with subprocess.Popen(command, cwd=root, stdout=sys.stderr) as process:
            while process.returncode is None:
                peak = max(peak, _resident_bytes(process.pid))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
        text = answer.read()
    if not text:
        return {"failed": f"the process ended with status {process.returncode}"}
    figures: Figures = json.loads(text)
    if "value" in figures:
        figures["peak_mb"] = max(figures["peak_mb"], peak / 1e6)
    return figures


def _resident_bytes(pid: int) -> int:
    """Of a process and all that it started, such as Prefect's server."""
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return sum(p.memory_info().rss for p in (parent, *parent.children(recursive=True)))
    return 0


def _measure(function: str, arguments: dict[str, Any]) -> Figures:
    module, name = function.split(".")
    try:
        figures: Figures = getattr(import_module(f"benchmarks.{module}"), name)(**arguments)
    except ImportError as error:
        return {"skipped": str(error)}
    except Exception as error:
        return {"failed": f"{type(error).__name__}: {error}"}
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    largest = max(resource.getrusage(who).ru_maxrss for who in whose)
    figures["peak_mb"] = largest * (1 if sys.platform == "darwin" else 1024) / 1e6
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        figures["peak_gpu_mb"] = torch.cuda.max_memory_reserved(arguments.get("device")) / 1e6
    return figures


def use_cores(count: int) -> None:
    """Hold this process, and every one that it starts, to `count` cores and threads."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = str(count)


if __name__ == "__main__":
    Path(sys.argv[3]).write_text(json.dumps(_measure(sys.argv[1], json.loads(sys.argv[2]))))
