"""Faults on a real local cluster of separate processes."""

import os
import socket

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ogive as og
from ogive.engine.cluster import connected
from ogive.engine.rows import Rows


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pl.DataFrame({"g": random.integers(3, size=6000), "x": random.normal(size=6000)})


def test_a_dask_frame_is_data(cluster, frame):
    import dask.dataframe as dd

    spread = og.read(dd.from_pandas(frame.to_pandas(), npartitions=3), client=cluster)
    ours, expected = (
        og.describe(table.where("x > -1"), by="g").table for table in (spread, og.read(frame))
    )
    assert_frame_equal(ours, expected, rel_tol=1e-12)


def test_another_version_is_refused(cluster, frame, monkeypatch):
    monkeypatch.setattr("ogive.table.clients.__version__", "99.0")
    with pytest.raises(og.ClusterError, match=r"ogive 99\.0.*same version"):
        og.describe(og.read(frame, client=cluster))


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr("ogive.engine.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:  # Bound and not listening, so the port is ours and refuses.
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(og.ClusterError, match="Cannot reach"), connected(address):
            pass


def test_the_command_joins_a_cluster_or_starts_one(cluster, ogive, ogive_process):
    arguments = ("describe", "example:iris", "--by", "species")
    expected = ogive(*arguments).stdout
    joined = ogive(*arguments, "--scheduler", cluster.scheduler.address)
    for run in (joined, ogive_process(*arguments, "--scheduler", "local")):
        assert (run.stdout, run.stderr) == (expected, "")


def test_killing_a_worker_changes_nothing(cluster, frame, tmp_path):
    flag = tmp_path / "killed"

    def total(batch):
        if batch.start > 3000 and not flag.exists():
            flag.touch()
            os._exit(1)
        return batch.values("x").sum()

    rows = Rows.of(og.read(frame, client=cluster, memory="200KB"))
    interrupted = rows.fold(total, ["x"])
    assert flag.exists()
    assert interrupted == rows.fold(total, ["x"]) == pytest.approx(frame["x"].sum(), rel=1e-12)
