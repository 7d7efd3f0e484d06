"""What reading and the engine both need of a Dask client: that it is fit, and clear errors."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ogive import __version__
from ogive.errors import ClusterError, FileError
from ogive.formatting import quoted

_WORKER_SECONDS = 60


def current_client() -> Any:
    """The client that Dask itself would use, if one is open."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return distributed.default_client()
    return None


@contextmanager
def explained() -> Iterator[None]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker
    from distributed.client import ClosedClientError, FutureCancelledError

    try:
        yield
    except KilledWorker:
        raise ClusterError(
            "One piece of the work killed every worker that tried it, most likely for lack of "
            "memory. Lower the memory budget, or give the workers more."
        ) from None
    except (OSError, CancelledError, FutureCancelledError, ClosedClientError) as error:
        reason = str(error).rstrip(".")
        if isinstance(error, FileNotFoundError | PermissionError) or getattr(
            error, "filename", None
        ):
            raise FileError(f"A task on the Dask cluster could not use a file: {reason}.") from None
        raise ClusterError(f"Lost the Dask cluster: {reason}.") from None


def ready_threads(client: Any) -> int:
    """Check that there are workers, and that they would compute what this process would."""

    def installed() -> str:  # Sent by value, so that it runs where ogive is absent.
        try:
            return __import__("ogive").__version__
        except ImportError:
            return "none"

    if client.status != "running":
        raise ClusterError(f"The Dask client is {client.status}. Connect again.")
    with explained():
        if not client.nthreads():
            try:
                client.wait_for_workers(1, _WORKER_SECONDS)
            except TimeoutError:
                raise ClusterError("The Dask scheduler has no workers. Start some.") from None
        versions = client.run(installed, on_error="ignore")
        threads = sum(client.nthreads().values())
    if others := {address: found for address, found in versions.items() if found != __version__}:
        raise ClusterError(
            f"This is ogive {__version__}, but the version on worker {quoted(others, 3)} is "
            f"{quoted(sorted(set(others.values())))}. Install the same version everywhere."
        )
    return max(threads, 1)
