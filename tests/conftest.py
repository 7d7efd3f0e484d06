import contextlib
import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

ROOT = Path(__file__).parents[1]

# Idle BLAS threads would spin on the cores that other tests need. NumPy reads this on import.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def tune_process():
    """Spare a process work that a user's earns back and a test's does not."""
    from ogive.summaries import kernel

    # Most kernels see a few small tables in all, which cost less than compiling them would.
    kernel._PATIENCE_TO_COMPILE = (1.0, 0.5)
    gc.set_threshold(100_000)


def pytest_configure():
    tune_process()


def pytest_collection_finish():
    gc.freeze()  # What has been imported is never garbage.


@pytest.fixture(scope="session")
def shared():
    """The reference data, which is not ours to redistribute and lives beside the checkout."""
    folder = Path(os.environ.get("OGIVE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        report = pytest.fail if os.environ.get("CI") else pytest.skip
        report("the reference data is not in ../shared/data; set OGIVE_DATA to use a copy")
    return folder


@pytest.fixture(scope="session")
def certified(shared):
    return json.loads((shared / "nist" / "certified.json").read_text())


@pytest.fixture
def ogive(tmp_path, ogive_process):
    """Runs the command in a scratch folder: in this process, unless it reads standard input."""
    from ogive.cli.main import main

    def run(*arguments, stdin=None):
        if stdin is not None:
            return ogive_process(*arguments, stdin=stdin)
        words = list(map(str, arguments))
        with contextlib.chdir(tmp_path):
            done = CliRunner().invoke(main, words, catch_exceptions=False)
        return subprocess.CompletedProcess(words, done.exit_code, done.stdout, done.stderr)

    return run


@pytest.fixture
def ogive_process(tmp_path):
    """Runs the command in a scratch folder, as a process of its own."""

    def run(*arguments, stdin=None):
        return subprocess.run(
            [sys.executable, "-m", "ogive", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT / "src")},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    return run


@pytest.fixture(scope="session")
def cluster():
    """A Dask client of two worker processes on loopback."""
    import dask
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": 50}
    # By default an idle cluster watches itself a hundred times a second.
    quiet = {
        "distributed.admin.system-monitor.interval": "1h",
        "distributed.admin.tick.interval": "1s",
        "distributed.scheduler.active-memory-manager.start": False,
        "distributed.scheduler.work-stealing-interval": "1s",
        "distributed.worker.memory.monitor-interval": "1h",
        "distributed.worker.profile.enabled": False,
    }
    with (
        dask.config.set(quiet),
        LocalCluster(dashboard_address="127.0.0.1:0", **options) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        client.run(tune_process)
        yield client


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from tests.browsers import chromium

    with chromium(tmp_path_factory.mktemp("downloads")) as opened:
        yield opened
