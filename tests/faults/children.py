"""Runs work in a forked child, so that a crash or a hang is a finding and not the end of the tests."""

import multiprocessing
import os
import resource
import signal
import sys
import traceback

from graphrec.errors import GraphrecError

FORK = multiprocessing.get_context("fork")
SECONDS = 30
HEADROOM = 2 << 30


def _limit_memory():
    """A runaway allocation then raises MemoryError. AddressSanitizer reserves terabytes itself."""
    if sys.platform == "linux" and "ASAN_OPTIONS" not in os.environ:
        with open("/proc/self/statm") as sizes:  # noqa: PTH123
            limit = int(sizes.read().split()[0]) * resource.getpagesize() + HEADROOM
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _attempt(trial, seeds, pipe):
    _limit_memory()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    for seed in seeds:
        signal.alarm(SECONDS)
        try:
            trial(seed)
            pipe.send("accepted")
        except GraphrecError:
            pipe.send("refused")
        except Exception:
            pipe.send(traceback.format_exc(limit=-3))


def outcomes(trial, seeds):
    """For each seed, `accepted`, `refused` by a GraphrecError, or what went wrong in `trial(seed)`."""
    seeds, results = list(seeds), []
    while len(results) < len(seeds):
        receiver, sender = FORK.Pipe(duplex=False)
        child = FORK.Process(target=_attempt, args=(trial, seeds[len(results) :], sender))
        child.start()
        sender.close()
        try:
            while True:
                results.append(receiver.recv())
        except EOFError:
            child.join()
        if len(results) < len(seeds):
            results.append("hang" if child.exitcode == -signal.SIGALRM else f"crash, status {child.exitcode}")
    return dict(zip(seeds, results, strict=True))


def assert_no_faults(results, describe=str):
    """Both outcomes must occur, or the mutations test nothing. Each distinct fault is shown once."""
    bad = {seed: text for seed, text in results.items() if text not in ("accepted", "refused")}
    faults = {text.rstrip().rpartition("\n")[0] or seed: seed for seed, text in bad.items()}
    assert not faults, "\n".join(f"seed {seed}: {describe(seed)}\n{bad[seed]}" for seed in faults.values())
    assert set(results.values()) == {"accepted", "refused"}
