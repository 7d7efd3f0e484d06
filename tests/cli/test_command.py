import io
import json
import os
import signal
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from ogive.cli.main import main
from tests.conftest import ROOT

COMMAND = [sys.executable, "-m", "ogive"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "src")}


def test_the_iris_table_comes_from_one_call(ogive):
    options = "--by species --overall --population --trim-count 5 --format json"
    rows = json.loads(ogive("describe", "example:iris", *options.split()).stdout)["table"]
    assert [row["species"] for row in rows[::4]] == ["all", "setosa", "versicolor", "virginica"]
    assert (rows[0]["sd"], rows[0]["trimmed_mean"]) == pytest.approx((0.8253012918, 5.827142857))


def test_standard_input_derive_and_where(ogive):
    options = ["--derive", "y=x^2", "--where", "x > 1", "--stats", "n,mean", "--format", "csv"]
    run = ogive("describe", "-", "y", *options, stdin="x\n1\n2\n4\n")
    assert pl.read_csv(io.StringIO(run.stdout)).rows() == [("y", 2, 10)]
    assert "small_sample" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("describe example:iris petal_lenght", 1, "Did you mean 'petal_length'"),
        ("describe absent.csv", 1, "absent.csv"),
        ("describe example:iris -o out.doc", 2, "xlsx"),
        ("describe example:iris --derive x", 2, "NAME=EXPR"),
        ("descrbe example:iris", 2, "Did you mean 'describe'"),
    ],
)
def test_errors_are_one_message(ogive, arguments, status, words):
    run = ogive(*arguments.split())
    assert (run.returncode, run.stdout) == (status, "")
    assert words in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize("name", main.list_commands(None))
def test_help_has_examples(name):
    assert (
        f"ogive {name}" in CliRunner().invoke(main, [name, "--help"]).output.split("Examples:")[1]
    )


def test_completion():
    words = {
        "_OGIVE_COMPLETE": "bash_complete",
        "COMP_WORDS": "ogive describe x --pop",
        "COMP_CWORD": "3",
    }
    assert b"--population" in subprocess.check_output(COMMAND, env=ENVIRONMENT | words)


def test_a_small_table_loads_no_heavy_library():
    run = subprocess.run(
        [
            sys.executable,
            "-X",
            "importtime",
            *COMMAND[1:],
            "describe",
            "example:iris",
            "--by",
            "species",
        ],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "polars" in loaded
    assert not loaded & {"numba", "scipy", "altair", "pandas"}


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *arguments], env=ENVIRONMENT, **pipes)


def test_a_closed_pipe_is_not_an_error():
    with start("describe", "example:iris", "--format", "json") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_is_quiet():
    with start("describe", "-") as process:
        process.stdin.write(b"1\n" * 200_000)  # More than a pipe holds, so the command is reading.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 130)
