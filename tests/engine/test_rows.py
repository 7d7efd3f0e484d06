import numpy as np
import polars as pl
import pytest

import ogive as og
from ogive.engine.rows import Rows


@pytest.fixture
def frame():
    return pl.DataFrame(
        {"x": [1.0, None, 3, 4, 5, 6], "w": [1, 1, 0, 2, None, 1], "g": list("abcabb")}
    )


def test_row_numbers_survive_dropped_rows_and_small_batches(frame):
    rows = Rows.of(frame, weights="w").complete(["x"])
    numbered = rows.map(lambda batch: pl.DataFrame({"row": batch.row_numbers}), [], batch_rows=2)
    assert numbered.to_polars()["row"].to_list() == [0, 3, 5]


def test_a_group_with_no_weight_does_not_exist(frame):
    assert Rows.of(frame, by="g", counts="w").groups.labels["g"].to_list() == ["a", "b"]


def test_levels_carry_rows_and_weights(frame):
    levels = Rows.of(frame, weights="w").levels(["g"])
    assert (levels.rows.tolist(), levels.weight.tolist()) == ([2, 2], [3, 2])


def test_a_sample_does_not_depend_on_batches_or_threads(monkeypatch):
    data = {"x": np.arange(5000.0)}
    first = Rows.of(data).sample(["x"], 100, seed=3)
    monkeypatch.setattr("ogive.thresholds.BATCH_ROWS", 77)
    monkeypatch.setenv("OGIVE_THREADS", "3")
    second = Rows.of(data).sample(["x"], 100, seed=3)
    assert first.values("x").tolist() == second.values("x").tolist() == first.row_numbers.tolist()
    assert len(set(first.row_numbers)) == 100


@pytest.mark.parametrize(
    "dtype", [pl.Int8, pl.UInt64, pl.Float64, pl.String, pl.Categorical, pl.Date, pl.Boolean]
)
@pytest.mark.parametrize("size", [30, 5000, 140_000])
@pytest.mark.parametrize("gaps", [False, True])
def test_any_type_of_label_groups_as_polars_does(dtype, size, gaps):
    labels = pl.Series("g", np.arange(size) * 7 % 5)
    labels = labels.replace(3, None) if gaps else labels
    labels = labels.cast(pl.String).cast(dtype) if dtype == pl.Categorical else labels.cast(dtype)
    frame = pl.DataFrame({"g": labels, "h": np.arange(size) % 2, "x": np.arange(size)})
    for by in (["g"], ["h", "g"]):
        expected = frame.group_by(by).agg(pl.sum("x")).sort(by, nulls_last=True)
        assert (
            og.describe(frame, "x", by=by, stats="sum").table.drop("column").rows()
            == expected.rows()
        )


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        ("weights", -1, "not negative"),
        ("weights", np.inf, "finite"),
        ("counts", 0.5, "whole numbers"),
    ],
)
def test_impossible_weights_name_their_row(kind, value, words):
    with pytest.raises(og.DataError, match=f"row 2.*{words}"):
        og.describe({"x": [1, 2], "w": [1, value]}, **{kind: "w"})


@pytest.mark.parametrize("shared_storage", [False, True])
@pytest.mark.parametrize("more", [0, 300, 20_000])
def test_text_labels_of_any_length_keep_apart(shared_storage, more):
    labels = ["", None, "a", "a\0", "twelve bytes", "twelve bytes!", "twelve bytes?", "é" * 20]
    labels += [
        "x" * at + "y" + "x" * (size - at) for size in (12, 15, 16, 40) for at in range(size)
    ]
    labels += [f"a long label, number {at}" for at in range(more)]
    picks = np.random.default_rng(0).permutation(np.arange(200_000) % len(labels))
    column = pl.Series(labels).gather(picks) if shared_storage else [labels[at] for at in picks]
    frame = pl.DataFrame({"g": column, "x": picks})[7:]
    table = og.describe(frame, by="g", stats=["min", "max", "n"]).table
    expected = {labels[at]: (at, at, n) for at, n in enumerate(np.bincount(picks[7:]))}
    assert {row[0]: row[2:] for row in table.rows()} == expected


def test_many_labels_are_tallied_a_share_at_a_time(monkeypatch):
    monkeypatch.setattr("ogive.engine.levels._MOST_GROUPED", 50)
    monkeypatch.setattr("ogive.thresholds.BATCH_ROWS", 100)
    labels = np.random.default_rng(0).integers(300, size=1000) * 10**9
    levels = Rows.of({"g": labels}).levels(["g"])
    values, rows = np.unique(labels, return_counts=True)
    assert (levels.labels["g"].to_list(), levels.rows.tolist()) == (values.tolist(), rows.tolist())
