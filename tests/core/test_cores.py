import math
import sys

import pytest

from graphrec import cores

V1 = {"cpu/cpu.cfs_period_us": "100000\n", "proc": "4:memory:/x\n1:cpu,cpuacct:/docker/abc\n"}


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, math.inf),
        ({"proc": "0::/\n", "cpu.max": "max 100000\n"}, math.inf),
        ({"proc": "0::/\n", "cpu.max": "150000 100000\n"}, 1.5),
        ({"proc": "0::/a/b\n", "a/cpu.max": "200000 100000\n", "a/b/cpu.max": "400000 100000\n"}, 2),
        ({**V1, "cpu/cpu.cfs_quota_us": "50000\n"}, 0.5),
        ({**V1, "cpu/cpu.cfs_quota_us": "-1\n"}, math.inf),
    ],
)
def test_the_tightest_quota_counts(tmp_path, files, quota):
    for name, text in files.items():
        path = tmp_path / ("proc/self/cgroup" if name == "proc" else f"sys/fs/cgroup/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert cores.cpu_quota(tmp_path) == quota


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize(("quota", "workers"), [(0.2, 1), (2.5, 3), (99, 8), (math.inf, 8)])
def test_the_default_workers_fit_the_quota(monkeypatch, quota, workers):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr(cores, "cpu_quota", lambda: quota)
    assert cores.usable_cores() == workers
