"""How many cores this process may keep busy."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path


def usable_cores() -> int:
    """The cores that it may run on, or fewer under a container's CPU quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return math.ceil(min(len(os.sched_getaffinity(0)), cpu_quota()))


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """In cores: the tightest limit on its control group or one above it, in version 1 or 2."""
    groups, quotas = ["/"], [math.inf]
    with suppress(OSError):
        lines = (line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines())
        groups += [group for _, kinds, group in lines if not kinds or "cpu" in kinds.split(",")]
    for group in (Path(each.lstrip("/")) for each in groups):
        for folder in (group, *group.parents):
            for mount, names in (("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"])):
                with suppress(OSError, ValueError):  # no limit reads `max` or -1
                    text = " ".join((root / "sys/fs/cgroup" / mount / folder / n).read_text() for n in names)
                    quota, period = map(int, text.split())
                    quotas += [quota / period] if quota > 0 else []
    return min(quotas)
