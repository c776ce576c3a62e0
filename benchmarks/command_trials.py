"""Whole commands, timed from outside as a user waits for them."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path
from statistics import median

from benchmarks.trial import Figures

ULTRACKER = (sys.executable, "-m", "ultracker.cli.main")
NO_CALLING_OUT = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
_DECODE = """
import av, sys
with av.open(sys.argv[1]) as film:
    film.streams.video[0].thread_type = "AUTO"
    for frame in film.decode(video=0): pass
"""


def helping(method: str) -> Figures:
    """Seconds for `--help`, beside Python doing nothing."""
    command = [sys.executable, "-c", ""] if method == "python" else [*ULTRACKER, "--help"]
    return {"value": median(_run(command)[0] for _ in range(5))}


def first_box(method: str, device: str, film: str) -> Figures:
    """Seconds until `track` prints its first tracked box, beside importing torch."""
    command = _track(method, device, film, 1)
    if method == "import torch":
        command = [sys.executable, "-uc", "import torch; print(*'123', sep='\\n')"]
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            lines = list(islice(process.stdout or (), 3))  # the header, the given box, a new one
            seconds.append(time.perf_counter() - began)
            process.kill()
        if len(lines) < 3:
            raise RuntimeError("the command printed no box")
    return {"value": median(seconds)}


def tracking(method: str, device: str, film: str, targets: int) -> Figures:
    """Seconds to track through a film, with start-up and decoding."""
    return {"value": _run(_track(method, device, film, targets))[0]}


def evaluating(method: str, device: str, clips: list[str]) -> Figures:
    """Seconds to score a data set. The baseline runs CSRT over its videos, and scores nothing."""
    [dataset] = clips
    if method == "csrt":
        began = time.perf_counter()
        for truth in sorted(Path(dataset).glob("*.txt")):
            box = truth.read_text().splitlines()[0]
            _run([sys.executable, "-m", "benchmarks.opencv", str(truth.with_suffix(".mp4")), box])
        return {"value": time.perf_counter() - began}
    seconds, output = _run([*ULTRACKER, "evaluate", dataset, "--device", device, "--json"])
    return {"value": seconds, "update_fps": json.loads(output)["fps"]}


def training(method: str, device: str, film: str, effort: str) -> Figures:
    """Seconds from a film to weights in an empty store, and those of each stage."""
    with tempfile.TemporaryDirectory(dir=Path(film).parent) as store:
        marks = [("start", time.perf_counter())]
        command = _train(method, device, film, effort, store)
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            for line in process.stderr or ():  # it names each stage as that begins
                if stage := re.fullmatch(r"([a-z]+).*\.\.\.\n", line):
                    marks.append((stage[1], time.perf_counter()))
        if process.returncode:
            raise RuntimeError(line.strip())
        marks.append(("end", time.perf_counter()))
    stages = defaultdict[str, float](float)
    for (name, began), (_, ended) in pairwise(marks):
        stages[f"{name}_seconds"] += ended - began
    return {"value": marks[-1][1] - marks[0][1], **stages}


def rerunning(method: str, device: str, film: str, effort: str) -> Figures:
    """Seconds for a run whose every stage is cached, by each way in."""
    with tempfile.TemporaryDirectory(dir=Path(film).parent) as store:
        command = _train("plus", device, film, effort, store)
        if method == "train, no server":
            first, _ = _run(command)
            return {"value": _cached(command), "first_run_seconds": first}
        with _serving(store) as url:
            if method == "train, served":
                first, _ = _run(command)
                return {"value": _cached(command), "first_run_seconds": first}
            parameters = {"movie": film, "recipe": "plus", "effort": effort, "device": device}
            command = [sys.executable, "-m", "prefect", "deployment", "run", "ul-train/godfather"]
            command += ["--watch", "--watch-interval", "1", "--params", json.dumps(parameters)]
            settings = {"PREFECT_API_URL": f"{url}/api", "PREFECT_HOME": f"{store}/prefect"}
            first, again = (_run(command, **settings)[0] for _ in range(2))
            # `--watch` lingers for late logs once the run has ended.
            ended = max(path.stat().st_mtime for path in Path(store, "runs").glob("*.json"))
            until_end = again - (time.time() - ended)
            return {"value": again, "to_its_end_seconds": until_end, "first_run_seconds": first}


def _track(method: str, device: str, film: str, targets: int) -> list[str]:
    boxes = [f"{40 + 30 * (n % 16)},{60 + 50 * (n // 16)},64,64" for n in range(targets)]
    if method == "decoding alone":
        return [sys.executable, "-c", _DECODE, film]
    if method == "csrt":
        return [sys.executable, "-m", "benchmarks.opencv", film, *boxes]
    return [*ULTRACKER, "track", film, "--device", device, *(f"--box={box}" for box in boxes)]


def _train(recipe: str, device: str, film: str, effort: str, store: str) -> list[str]:
    options = {"recipe": recipe, "effort": effort, "device": device, "store": store}
    return [*ULTRACKER, "train", film, "--json", *(f"--{k}={v}" for k, v in options.items())]


def _cached(command: Sequence[str]) -> float:
    seconds, output = _run(command)
    if set((stages := json.loads(output)["stages"]).values()) != {"cached"}:
        raise RuntimeError(f"the rerun was not fully cached: {stages}")
    return seconds


def _run(command: Sequence[str], **settings: str) -> tuple[float, str]:
    """The seconds that a command takes, and its output."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    began = time.perf_counter()
    done = subprocess.run(
        command, capture_output=True, text=True, env=inherited | NO_CALLING_OUT | settings
    )
    if done.returncode:
        raise RuntimeError((done.stderr or done.stdout).strip()[-300:])
    return time.perf_counter() - began, done.stdout


@contextmanager
def _serving(store: str) -> Generator[str]:
    """`ultracker serve` on a free loopback port. Yields its address."""
    log = Path(store).with_suffix(".log")
    command = [*ULTRACKER, "serve", "--store", store, "--port", "0"]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            while not (ready := re.search(r"UI: (\S+)\n", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text().strip()[-300:])
                time.sleep(0.2)
            time.sleep(5)  # its runner registers the deployments after it says so
            yield ready[1]
        finally:
            process.terminate()  # a shell's background job ignores SIGINT
            log.unlink()
