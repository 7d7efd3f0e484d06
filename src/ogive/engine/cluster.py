"""Passes over a table's pieces on a Dask cluster. Dask schedules and retries; we only add tasks."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import itemgetter
from typing import Any, Self, TypeVar

import polars as pl

from ogive.engine.passes import Part, Work, buckets_of, run_part
from ogive.engine.progress import Progress, announce
from ogive.engine.workers import merge
from ogive.errors import ClusterError
from ogive.table.clients import explained, ready_threads
from ogive.table.lazy_frames import delayed_of, fed

R = TypeVar("R")

_BRANCHES = 8
_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at this address. `local` starts a cluster on loopback."""
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise ClusterError(
            'Clusters need Dask. Install ogive with its extra: pip install ".[cluster]".'
        ) from None
    if address == "local":
        options: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None}
        options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(threads_per_worker=1, silence_logs=50, **options) as cluster,
            Client(cluster) as client,
        ):
            yield client
        return
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at '{address}': {str(error).splitlines()[0]}. "
            "Check the address, and that the scheduler is running."
        ) from None
    with client:
        yield Cluster.of(client).client


@dataclass(frozen=True)
class Cluster:
    client: Any
    threads: int

    @classmethod
    def of(cls, client: Any) -> Self:
        return cls(client, ready_threads(client))

    def each(self, work: Work[R], columns: list[str], parts: Sequence[Part]) -> Iterator[R]:
        """Each part's result, in order. Few are computed ahead of their use."""
        tasks = iter(_tasks(work, columns, parts))
        waiting: deque[Any] = deque()
        for done in range(1, len(parts) + 1):
            with explained():
                while len(waiting) < 2 * self.threads and (task := next(tasks, None)) is not None:
                    waiting.append(self.client.compute(task))
                height, result = waiting.popleft().result()
            announce(Progress(done, len(parts), height))
            yield result

    def fold(self, work: Work[R], columns: list[str], parts: Sequence[Part]) -> R:
        """Merge as a tree whose shape does not depend on which worker finishes first."""
        leaves = level = _tasks(work, columns, parts)
        while len(level) > 1:
            level = [
                _task(_merged, *level[at : at + _BRANCHES])
                for at in range(0, len(level), _BRANCHES)
            ]
        return self._compute(level, leaves)[0][1]

    def partition(
        self,
        work: Work[pl.DataFrame],
        columns: list[str],
        parts: Sequence[Part],
        consume: Callable[[int, pl.DataFrame], R],
        n_buckets: int,
    ) -> Iterator[R]:
        """The one pass in which rows travel: each bucket goes to the worker that consumes it."""
        splits = _tasks(lambda frame, start: buckets_of(work(frame, start)), columns, parts)
        shared = _shared(consume)
        buckets = [
            _task(_consumed, shared, bucket, *(_task(_share, split, bucket) for split in splits))
            for bucket in range(n_buckets)
        ]
        return (result for found in self._compute(buckets, splits) for result in found)

    def _compute(self, tasks: list[Any], leaves: list[Any]) -> list[Any]:
        from distributed import as_completed

        heights = [_task(itemgetter(0), leaf) for leaf in leaves]
        futures = []
        try:
            with explained():
                futures = self.client.compute([*tasks, *heights], optimize_graph=False)
                for done, future in enumerate(
                    as_completed(futures[len(tasks) :], loop=self.client.loop), 1
                ):
                    announce(Progress(done, len(leaves), future.result()))
                return self.client.gather(futures[: len(tasks)])
        finally:
            for future in futures:  # A traceback would otherwise keep a failed pass running.
                future.release()


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    from dask.delayed import delayed

    return delayed(function, pure=False)(*arguments)


def _shared(value: Any) -> Any:
    """A value that travels once to each worker, and that Dask does not look inside."""
    from uuid import uuid4

    from dask.delayed import delayed

    return delayed(value, name=f"ogive-{uuid4().hex}", traverse=False)


def _tasks(work: Work[Any], columns: list[str], parts: Sequence[Part]) -> list[Any]:
    job = _shared(_Job(work, columns))
    tasks = []
    for part in parts:
        # A Dask DataFrame's partition is an input of its task, so it is read where it lives.
        partition = delayed_of(part.piece)
        piece = part.piece if partition is None else fed(part.piece, None)
        tasks.append(_task(_Job.run, job, _shared(Part(piece, part.start)), partition))
    return tasks


@dataclass(frozen=True)
class _Job:
    work: Work[Any]
    columns: list[str]

    def run(self, part: Part, partition: Any) -> tuple[int, Any]:
        if partition is not None:
            part = Part(fed(part.piece, partition), part.start)
        return run_part(self.work, self.columns, part)


def _merged(*results: tuple[int, Any]) -> tuple[int, Any]:
    return reduce(merge, results)


def _share(split: tuple[int, dict[int, pl.DataFrame]], bucket: int) -> pl.DataFrame | None:
    return split[1].get(bucket)


def _consumed(
    consume: Callable[[int, pl.DataFrame], R], bucket: int, *shares: pl.DataFrame | None
) -> list[R]:
    frames = [share for share in shares if share is not None]
    return [consume(bucket, pl.concat(frames))] if frames else []
