"""What holds for every estimate and test: counts, small budgets, pages and commands."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ogive as og
from tests.helpers import assert_renders

CALLS = {
    "estimate": partial(og.estimate, column="x", by="three"),
    "proportions": partial(og.estimate, column="three"),
    "survey": partial(og.estimate, column="x", by="two", strata="three", cluster="k"),
    "ttest": partial(og.ttest, column="x", by="two"),
    "paired": partial(og.ttest, column="x", paired_with="k", alternative="less"),
    "anova": partial(og.anova, column="x", by="three"),
    "chisq": partial(og.chisq, rows="two", columns="three"),
    "shares": partial(og.chisq, rows="three", by="two"),
    "Rao-Scott": partial(og.chisq, rows="two", columns="three", cluster="k"),
    "kstest": partial(og.kstest, column="x"),
    "two samples": partial(og.kstest, column="x", by="two"),
    "normality": partial(og.normality, column="x", by="two"),
    "fit": partial(og.fit_distribution, column="x", families=["normal", "gamma"], by="two"),
    "fit counts": partial(og.fit_distribution, column="k"),
    "bootstrap": partial(
        og.bootstrap, column="x", statistic=["sd", "median"], resamples=200, seed=1
    ),
    "simulate": partial(og.simulate, column="x", size=[2, 9], trials=500, seed=1),
}


def table(rows):
    random = np.random.default_rng(rows)
    x = np.where(random.random(rows) < 0.05, np.nan, random.gamma(30, size=rows).round(2))
    return pl.DataFrame(
        {
            "x": x,
            "k": random.binomial(12, 0.5, rows),
            "two": random.choice(["<b>a</b>", "=1+1"], rows),
            "three": random.choice(["p", "q", "r"], rows),
            "n": random.integers(0, 4, rows),
        },
        nan_to_null=True,
    )


def assert_same(first, second):
    assert_frame_equal(first.table, second.table, rel_tol=1e-9, abs_tol=1e-12)
    assert [f.code for f in first.findings] == [f.code for f in second.findings]


@pytest.mark.parametrize("name", CALLS)
def test_counts_equal_the_expanded_table(name):
    frame = table(200)
    expanded = frame[np.repeat(np.arange(200), frame["n"])]
    assert_same(CALLS[name](frame, counts="n"), CALLS[name](expanded))


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("inference") / "large.parquet"
    table(3000).write_parquet(path, row_group_size=1000)
    return path


@pytest.mark.parametrize("weights", [None, "n"])
@pytest.mark.parametrize("name", CALLS)
def test_a_small_budget_changes_nothing(large_file, name, weights):
    call = partial(CALLS[name], weights=weights)
    pieces = og.read(large_file, memory="400KB")
    assert len(pieces.content.pieces) > 3
    assert_same(call(pieces), call(pl.read_parquet(large_file)))


@pytest.mark.parametrize("name", CALLS)
def test_results_print_draw_and_save(name, tmp_path):
    found = CALLS[name](table(200))
    assert_renders(found)
    assert "nan" not in " ".join([*found.sentences(), *(f.message for f in found.findings)]).split()
    assert pl.read_csv(found.save(tmp_path / "table.csv")).shape == found.table.shape


def test_commands(ogive):
    def run(*arguments):
        done = ogive(*arguments, "--format", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["table"]

    shares = run(
        "chisq",
        "example:iris",
        "species",
        "--expected",
        "setosa=0.5,versicolor=0.25,virginica=0.25",
    )
    assert shares[0]["statistic"] == pytest.approx(25**2 / 75 + 2 * 12.5**2 / 37.5)
    named = run(
        "simulate", "normal", "--parameters", "mean=3,sd=2", "--size", "2,5", "--trials", 100
    )
    assert [row["truth"] for row in named] == [3, 4, 4, 2] * 2
    three = ogive("ttest", "example:iris", "sepal_width", "--by", "species")
    assert three.returncode == 1
    assert "3 groups" in three.stderr
