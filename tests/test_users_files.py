"""No input is replaced, and a write that fails leaves one line and nothing else."""

import os
import signal
import subprocess
import sys
import threading
import time

import polars as pl
import pytest

import ogive as og
from tests.conftest import ROOT
from tests.helpers import message

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes or resource limits")
TEXT = "x,y\n1,2\n3,5\n4,9\n"


def start(tmp_path, *arguments, **options):
    (tmp_path / "scratch").mkdir(exist_ok=True)
    env = os.environ | {"PYTHONPATH": str(ROOT / "src"), "TMPDIR": str(tmp_path / "scratch")}
    command = [sys.executable, "-m", "ogive", *arguments]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=tmp_path, env=env, **pipes, **options)


def left_in(folder):
    return [path.name for path in folder.rglob("*") if path.name != "scratch"]


def test_a_file_on_standard_input_is_not_replaced(tmp_path):
    (path := tmp_path / "in.csv").write_text(TEXT)
    with path.open() as file, start(tmp_path, "describe", "-", "-o", "in.csv", stdin=file) as run:
        assert "in.csv" in run.stderr.read()
    assert run.returncode
    assert path.read_text() == TEXT


def test_a_scanned_file_is_not_replaced(tmp_path):
    (path := tmp_path / "in.csv").write_text(TEXT)
    with pytest.raises(og.OgiveError, match=r"in\.csv"):
        og.describe(pl.scan_csv(path)).save(path)
    assert path.read_text() == TEXT


def test_edited_aliases_are_not_discarded(ogive, tmp_path):
    arguments = "portfolio", "example:papers", "--save-aliases", "aliases.csv"
    assert not ogive(*arguments).returncode
    edited = (path := tmp_path / "aliases.csv").read_bytes() + b"author,Lee K.,Lee Kim\n"
    path.write_bytes(edited)
    assert "aliases.csv" in ogive(*arguments).stderr
    assert path.read_bytes() == edited


def test_a_label_that_a_csv_would_change_is_warned_of():
    real = {"sign": ["-ve", "+ve"] * 30, "x": [at / 7 for at in range(60)]}
    assert "parquet or xlsx" in message(og.synthesize(real, seed=1), "altered_in_csv")


@posix
def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(path := tmp_path / "out.csv")
    received = []
    reader = threading.Thread(target=lambda: received.append(path.read_text()), daemon=True)
    reader.start()
    og.describe([1, 2, 6]).save(path)
    reader.join(30)
    assert "mean" in received[0]
    assert path.is_fifo()


@posix
@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx", "out.csv"])
def test_a_full_disk_leaves_one_line_and_no_file(tmp_path, name):
    def cap_files():
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    arguments = "synthesize", "example:iris", "--rows", "20000", "-o", name
    with start(tmp_path, *arguments, preexec_fn=cap_files) as run:
        said = run.stderr.read()
    assert run.returncode
    assert name in said
    assert "Traceback" not in said
    assert not left_in(tmp_path)


@posix
@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGTERM"])
def test_a_signal_during_a_save_leaves_nothing(tmp_path, name):
    arguments = "synthesize", "example:iris", "--rows", "1000000", "-o", "out.parquet"
    with start(tmp_path, *arguments, "--method", "gaussian", "--memory", "10MB") as run:
        while not left_in(tmp_path) and run.poll() is None:
            time.sleep(0.002)
        run.send_signal(getattr(signal, name))
        said = run.stderr.read()
    assert run.returncode
    assert len(said.strip().splitlines()) <= 1
    assert not left_in(tmp_path)
