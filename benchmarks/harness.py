"""Times one workload beside its peers, and checks that they agree."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(os.environ.get("OGIVE_DATA", Path(__file__).parents[2] / "shared" / "data"))
HEADER = """| work | ogive, s | fastest peer, s | ratio | target | ogive, MB | peer, MB |
|---|---:|---|---:|---:|---:|---:|"""

# An installed package has its bytecode, so child processes of a checkout need to keep theirs.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass(frozen=True)
class Workload:
    """`prepare` builds the data, outside the timing, and returns the contest."""

    name: str
    prepare: Callable[[], "Contest"]
    target: float = 1.0


def same_numbers(ours: Any, theirs: Any, tolerance: float = 1e-7) -> None:
    np.testing.assert_allclose(np.asarray(ours, float), np.asarray(theirs, float), tolerance, 1e-9)


@dataclass(frozen=True)
class Contest:
    """`agree(our answer, a peer's answer)` raises if they differ. It is not timed.

    A peer that cannot finish answers None. `warm_peers` calls each just before it is timed, for a
    peer whose first call is much the slowest.
    """

    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]]
    agree: Callable[[Any, Any], None] = same_numbers
    warm_peers: bool = False


@dataclass(frozen=True)
class Finished:
    """A whole process's output and peak memory."""

    output: str
    megabytes: float


def process(*arguments: object, python: str = sys.executable, cap: float = np.inf) -> Finished:
    """Run Python with these arguments, as `process("-m", "ogive", "describe", path)`.

    Like a container, it kills a process whose resident memory passes `cap` megabytes.
    """
    megabytes = 0.0
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(
            [python, *map(str, arguments)], stdout=output, stderr=subprocess.DEVNULL
        )
        # Watched as it runs, because the peak that `wait4` reports includes this process's own.
        try:
            while child.poll() is None and megabytes <= cap:
                with suppress(OSError, StopIteration):
                    megabytes = _status("VmHWM", child.pid)
                time.sleep(0.004)
        finally:
            child.kill()
            child.wait()
        if child.returncode:
            raise RuntimeError(f"{arguments} failed")
        output.seek(0)
        return Finished(output.read(), megabytes)


def _status(field: str, pid: int | str = "self") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))


def measure(
    function: Callable[[], Any], seconds: float, warm_up: bool = False
) -> tuple[Any, float, float]:
    """The answer, the best time in seconds, and the most resident memory that a run added, in MB.

    Memory is read from Linux's /proc. Pages that an allocator kept from an earlier run go unseen.
    """
    if warm_up:
        function()
    gc.freeze()  # Collecting between runs then visits only what the runs made.
    times: list[float] = []
    answer, extra = None, 0.0
    while not times or (sum(times) < seconds and len(times) < 400):
        answer = None
        gc.collect()
        if sys.platform == "linux":
            Path("/proc/self/clear_refs").write_text("5")
            before = _status("VmRSS")
        began = time.perf_counter()
        answer = function()
        times.append(time.perf_counter() - began)
        if sys.platform == "linux":
            extra = max(extra, _status("VmHWM") - before)
    gc.unfreeze()
    return answer, min(times), answer.megabytes if isinstance(answer, Finished) else extra


@contextmanager
def _stopped_after(seconds: float | None) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise KeyboardInterrupt("too slow")  # Libraries let this one through.

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)
    try:
        yield
    except KeyboardInterrupt:
        if signal.getitimer(signal.ITIMER_REAL)[0] or not seconds:
            raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def rounded(ratio: float) -> str:
    return f"{ratio:.1f}" if ratio >= 1 else f"{ratio:.2f}"


def run(workload: Workload, seconds_each: float = 1.5, patience: float | None = None) -> str:
    """One row of the results table. A peer `patience` times slower than ogive is stopped."""
    contest = workload.prepare()
    answer, seconds, megabytes = measure(contest.ours, seconds_each, warm_up=True)
    one_run = patience and max(patience * seconds, 2.0)
    peers = []
    for name, peer in contest.peers.items():
        theirs = None
        with _stopped_after(one_run and one_run * (1 + contest.warm_peers) + seconds_each):
            theirs, their_seconds, their_megabytes = measure(peer, seconds_each, contest.warm_peers)
        if theirs is not None:
            contest.agree(answer, theirs)
            peers.append((their_seconds, name, their_megabytes))
    if not peers:
        outcome = f"stopped | over {patience:g}x" if patience else "none finished |"
        return f"| {workload.name} | {seconds:.3g} | {outcome} | | {megabytes:.0f} | |"
    best, name, their_megabytes = min(peers)
    ratio = best / seconds
    return (
        f"| {workload.name} | {seconds:.3g} | {name} {best:.3g} | {rounded(ratio)}x | "
        f"{workload.target:g}x{'' if ratio >= workload.target else ' missed'} | "
        f"{megabytes:.0f} | {their_megabytes:.0f} |"
    )
