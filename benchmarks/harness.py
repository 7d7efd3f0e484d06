"""Times one workload beside its peers, and checks that they agree."""

import atexit
import gc
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

DATA = Path(os.environ.get("OGIVE_DATA", Path(__file__).parents[2] / "shared" / "data"))

_MOST_RUNS = 50
_REPEATED_SECONDS = 1.5
"""A call that is quicker than this runs at least twice, since its first run may be its worst."""
_LEAST_WAIT = 2.5
"""Seconds that a peer may always take, so that on small tables its answer is checked."""

# An installed package has its bytecode, so child processes of a checkout need to keep theirs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass(frozen=True)
class Workload:
    """`prepare` builds the data, outside the timing, and returns the contest.

    `note` says where a peer does less than ogive. A peer is stopped once it has taken `patience`
    times as long as ogive, which by default is twice the target and at least 12.
    """

    name: str
    prepare: Callable[[], "Contest"]
    target: float = 1.0
    note: str = ""
    patience: float | None = None


def same_numbers(ours: Any, theirs: Any, tolerance: float = 1e-7) -> None:
    np.testing.assert_allclose(np.asarray(ours, float), np.asarray(theirs, float), tolerance, 1e-9)


@dataclass(frozen=True)
class Contest:
    """`agree(our answer, a peer's answer)` raises if they differ. It is not timed.

    A peer that cannot finish answers None. Put the likely fastest first, since a later one is
    stopped when it can no longer win.
    """

    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]]
    agree: Callable[[Any, Any], None] = same_numbers


@dataclass(frozen=True)
class Finished:
    """A whole process's output and peak memory."""

    output: str
    megabytes: float


class Timing(NamedTuple):
    """Of a peer that was stopped, `seconds` is how long it had run, and `megabytes` is None."""

    seconds: float
    megabytes: float | None = None


@dataclass(frozen=True)
class Outcome:
    """ogive's timing and the fastest peer's, if any peer could run."""

    ours: Timing
    peer: str = ""
    theirs: Timing | None = None

    @property
    def ratio(self) -> float | None:
        return self.theirs and self.theirs.seconds / self.ours.seconds

    @property
    def is_lower_bound(self) -> bool:
        return self.theirs is not None and self.theirs.megabytes is None


@cache
def folder() -> Path:
    """Where the input files of this run go."""
    path = tempfile.mkdtemp(prefix="ogive-benchmarks-")
    atexit.register(shutil.rmtree, path)
    return Path(path)


def process(
    *arguments: object,
    python: str = sys.executable,
    cap: float = np.inf,
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """Run Python with these arguments, as `process("-m", "ogive", "describe", path)`.

    Like a container, it kills a process whose resident memory passes `cap` megabytes.
    """
    megabytes = 0.0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            [python, *map(str, arguments)],
            stdout=output,
            stderr=errors,
            env={**os.environ, **(variables or {})},
        )
        ended = os.pidfd_open(child.pid)
        # Watched as it runs, because the peak that `wait4` reports includes this process's own.
        try:
            while megabytes <= cap and not select.select([ended], [], [], 0.01)[0]:
                with suppress(OSError, StopIteration):
                    megabytes = _status("VmHWM", child.pid)
        finally:
            os.close(ended)
            child.kill()
            child.wait()
        if child.returncode:
            errors.seek(0)
            last_line = errors.read().strip().rpartition("\n")[2]
            raise RuntimeError(last_line or f"exit status {child.returncode}")
        output.seek(0)
        return Finished(output.read(), megabytes)


def _status(field: str, pid: int | str = "self") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))


class _TooSlow(KeyboardInterrupt):
    """Libraries let a KeyboardInterrupt through."""


@contextmanager
def _stopped_after(seconds: float) -> Iterator[None]:
    """Compiled code is stopped only when it returns to Python."""

    def stop(*_: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _once(function: Callable[[], Any], limit: float = 0) -> tuple[Any, Timing]:
    """The answer, the time, and the resident memory that the call added, from Linux's /proc."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    began = time.perf_counter()
    try:
        with _stopped_after(limit):
            answer = function()
    except _TooSlow:
        return None, Timing(time.perf_counter() - began)
    seconds = time.perf_counter() - began
    if isinstance(answer, Finished):
        return answer, Timing(seconds, answer.megabytes)
    return answer, Timing(seconds, _status("VmHWM") - before)


def _best(function: Callable[[], Any], first: Timing, seconds: float) -> Timing:
    """The least time and the most memory, of the first run and the others that fit in `seconds`."""
    runs = [first]
    while len(runs) < _MOST_RUNS and sum(run.seconds for run in runs) < seconds:
        runs.append(_once(function)[1])
    return Timing(min(run.seconds for run in runs), max(run.megabytes for run in runs))


def _compiled_kernels() -> int:
    package = Path(find_spec("ogive").origin).parent
    return len(list(Path(os.environ.get("NUMBA_CACHE_DIR") or package).rglob("*.kernel")))


def _time_ours(function: Callable[[], Any], seconds: float) -> tuple[Any, Timing]:
    """Runs that load or compile kernels are not counted."""
    kernels = _compiled_kernels()
    answer, first = _once(function)
    is_warm = isinstance(answer, Finished)
    while not is_warm or _compiled_kernels() > kernels:
        is_warm = True
        kernels = _compiled_kernels()
        first = _once(function)[1]
    return answer, _best(function, first, seconds)


def _time_peer(function: Callable[[], Any], seconds: float, limit: float) -> tuple[Any, Timing]:
    answer, first = _once(function, limit)
    if answer is None:
        return None, first
    if first.seconds < _REPEATED_SECONDS and not isinstance(answer, Finished):
        seconds += first.seconds
    return answer, _best(function, first, seconds)


def run(workload: Workload, seconds_each: float) -> Outcome:
    """Each side's best of the runs that fit in `seconds_each`."""
    contest = workload.prepare()
    gc.freeze()  # Collecting between runs then visits only what the runs made.
    try:
        answer, ours = _time_ours(contest.ours, seconds_each)
        patience = workload.patience or max(2 * workload.target, 12)
        limit = max(patience * ours.seconds, _LEAST_WAIT)
        outcomes = []
        for name, peer in contest.peers.items():
            theirs, timing = _time_peer(peer, seconds_each, limit)
            if theirs is not None:
                contest.agree(answer, theirs)
                limit = min(limit, 1.5 * timing.seconds + 0.2)
            if theirs is not None or timing.megabytes is None:
                outcomes.append(Outcome(ours, name, timing))
    finally:
        gc.unfreeze()
    return min(outcomes, key=lambda outcome: outcome.ratio, default=Outcome(ours))
