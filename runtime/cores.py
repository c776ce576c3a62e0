"""How many cores this process can keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def cores() -> int:
    """The cores that this process may run on, or fewer if its container has a CPU quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(allowed or 1, cpu_quota()))


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The tightest quota on this process's control groups, in cores; infinite if there is none.

    Args:
        root: The folder that holds `proc` and `sys`.
    """
    quotas = [math.inf]
    for group in _control_groups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
            with suppress(OSError):
                quota, period = " ".join((group / name).read_text() for name in names).split()
                if quota not in {"max", "-1"}:
                    quotas.append(int(quota) / int(period))
    return min(quotas)


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's groups and all above them. A container sees its own as the topmost."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
                group = PurePosixPath(name.lstrip("/"))
                yield from (mount / each for each in (group, *group.parents))
