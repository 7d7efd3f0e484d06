"""Times one workload beside its peers, and checks that they agree."""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(os.environ.get("OGIVE_DATA", Path(__file__).parents[2] / "shared" / "data"))
_SECONDS_PER_CONTENDER = 1.5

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
        while child.poll() is None:
            with suppress(OSError, StopIteration):
                megabytes = _status("VmHWM", child.pid)
            if megabytes > cap:
                child.kill()
            time.sleep(0.004)
        if child.returncode:
            raise RuntimeError(f"{arguments} failed")
        output.seek(0)
        return Finished(output.read(), megabytes)


def _status(field: str, pid: int | str = "self") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))


def measure(function: Callable[[], Any], warm_up: bool = False) -> tuple[Any, float, float]:
    """The answer, the best time in seconds, and the most resident memory that a run added, in MB.

    Memory is read from Linux's /proc. Pages that an allocator kept from an earlier run go unseen.
    """
    if warm_up:
        function()
    times: list[float] = []
    answer, extra = None, 0.0
    while not times or (sum(times) < _SECONDS_PER_CONTENDER and len(times) < 30):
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
    return answer, min(times), answer.megabytes if isinstance(answer, Finished) else extra


def run(workload: Workload) -> str:
    """One row of the results table."""
    contest = workload.prepare()
    answer, seconds, megabytes = measure(contest.ours, warm_up=True)
    peers = []
    for name, peer in contest.peers.items():
        theirs, their_seconds, their_megabytes = measure(peer, warm_up=contest.warm_peers)
        if theirs is not None:
            contest.agree(answer, theirs)
            peers.append((their_seconds, name, their_megabytes))
    if not peers:
        return f"| {workload.name} | {seconds:.3g} | none finished | | | {megabytes:.0f} | |"
    best, name, their_megabytes = min(peers)
    ratio = best / seconds
    return (
        f"| {workload.name} | {seconds:.3g} | {name} {best:.3g} | {ratio:.1f}x | "
        f"{workload.target:g}x{'' if ratio >= workload.target else ' missed'} | "
        f"{megabytes:.0f} | {their_megabytes:.0f} |"
    )
