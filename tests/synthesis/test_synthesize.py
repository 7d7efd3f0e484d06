from datetime import date, datetime, timedelta
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree
from scipy.stats import ks_2samp

import ogive as og
from ogive.table.columns import pick
from ogive.table.table import Stream, Table
from tests.helpers import assert_renders, codes, message

IRIS = og.example("iris").to_polars()
FEATURES = IRIS.columns[:4]
SKEWED = ["LotArea", "SalePrice", "GrLivArea", "MasVnrArea", "WoodDeckSF", "PoolArea", "MiscVal"]


def pairs(real, new, columns, by=None):
    """Each group's real and new rows, in pandas, whose statistics skip gaps pair by pair."""
    for label in real[by].unique() if by else [None]:
        yield [(d.filter(d[by] == label) if by else d)[columns].to_pandas() for d in (real, new)]


def assert_matches(real, new, columns, by=None, tolerance=0.01):
    for a, b in pairs(real, new, columns, by):
        assert ((a.mean() - b.mean()).abs() <= tolerance * a.std()).all()
        assert ((a.std() - b.std()).abs() <= tolerance * a.std()).all()
        assert (a.corr() - b.corr()).abs().max().max() <= tolerance
        assert ((b.min() >= a.min()) & (b.max() <= a.max())).all()


def distance_ratio(real, new, columns, by=None):
    from_new, from_real = [], []
    for a, b in pairs(real, new, columns, by):
        a, b = a.dropna() / a.std(), b.dropna() / a.std()
        from_new += list(KDTree(a).query(b)[0])
        from_real += list(KDTree(a).query(a, 2)[0][:, 1])
    return np.median(from_new) / np.median(from_real)


@pytest.fixture(scope="module")
def penguins(shared):
    return pl.read_csv(shared / "tables" / "penguins_raw.csv", null_values="NA")


@pytest.mark.parametrize("seed", range(5))
def test_rounded_iris_is_faithful_and_new(seed):
    found = og.synthesize(IRIS, by="species", rows_per_group=100, seed=seed)
    new = found.data
    assert new.schema == IRIS.schema
    assert new["species"].value_counts()["count"].to_list() == [100] * 3
    assert_matches(IRIS, new, FEATURES, "species")
    assert all(value == round(value, 1) for value in new[FEATURES].to_numpy().ravel().tolist())
    assert found.copies == sum(row in set(IRIS.rows()) for row in new.rows()) <= 18
    assert distance_ratio(IRIS, new, FEATURES, "species") >= 0.7
    assert found.table["ks"].max() < 0.06
    predicted = og.discriminate(new, "species").predict(IRIS).table["prediction"]
    assert (predicted == IRIS["species"]).mean() >= 0.96


def test_many_rounded_rows_are_as_faithful():
    new = og.synthesize(IRIS, by="species", rows_per_group=20_000, seed=1).data
    assert_matches(IRIS, new, FEATURES, "species", 0.003)


@pytest.mark.parametrize("size", [12, 100, 90_000])
def test_unrounded_moments_are_exact(size):
    found = og.synthesize(IRIS, by="species", rows_per_group=size, round=False, seed=1)
    assert_matches(IRIS, found.data, FEATURES, "species", 1e-9)
    assert "not_matched" not in codes(found)


@pytest.mark.parametrize(("rounded", "tolerance"), [(True, 0.01), (False, 1e-9)])
def test_penguins_and_skewed_houses(shared, penguins, rounded, tolerance):
    ames = pl.read_csv(shared / "tables" / "ames_train.csv", null_values="NA", columns=SKEWED)
    measured = penguins.select(pl.col("^.*\\(.*$")).columns
    for real, columns, by in ((penguins, measured, "Species"), (ames, SKEWED, None)):
        found = og.synthesize(real, columns, by=by, round=rounded, seed=1)
        assert_matches(real, found.data, columns, by, tolerance)
        assert distance_ratio(real, found.data, columns, by) >= 0.7
        assert found.table["ks"].max() < (0.06 if rounded else 0.15)


@pytest.mark.parametrize("method", ["exact", "gaussian", "copula", "rescale"])
def test_the_fidelity_table_is_true(method):
    found = og.synthesize(IRIS, by="species", rows_per_group=80, method=method, seed=2)
    for label, column, *errors in found.table.rows():
        a, b = (d.filter(species=label)[FEATURES].to_pandas() for d in (IRIS, found.data))
        x, y = a[column], b[column]
        known = [
            abs(x.mean() - y.mean()) / x.std(),
            abs(y.std() / x.std() - 1),
            (a.corr() - b.corr())[column].abs().max(),
            ks_2samp(x, y, method="asymp").statistic,
            (~y.between(x.min(), x.max())).sum(),
        ]
        np.testing.assert_allclose(errors, known, atol=1e-11)
    assert ("out_of_range" in codes(found)) == (method in ("gaussian", "rescale"))
    assert ("not_matched" in codes(found)) == (method == "rescale")


def test_independent_draws_approach_their_targets():
    options = {"by": "species", "rows_per_group": 20_000, "round": False, "seed": 0}
    gaussian = og.synthesize(IRIS, method="gaussian", **options).table
    # Four standard errors of a mean of 20,000 draws are 0.03 SD.
    assert gaussian["mean_error", "sd_error", "max_correlation_error"].to_numpy().max() < 0.03
    assert og.synthesize(IRIS, method="copula", **options).table["ks"].max() < 0.03


def test_labels_and_gaps_keep_their_shares_and_links(penguins):
    found = og.synthesize(penguins, rows=3440, seed=1)
    new = found.data
    assert {"Individual ID", "Comments"} == set(penguins.columns) - set(new.columns) - {"Date Egg"}
    assert "'Individual ID'" in message(found, "skipped")
    assert new.null_count().row(0) == (penguins[new.columns].null_count() * 10).row(0)
    assert set(new["Species", "Island"].rows()) == set(penguins["Species", "Island"].rows())
    for label in ("Species", "Sex"):
        real, drawn = (
            d.group_by(label).agg(pl.len(), mass=pl.mean("Body Mass (g)")).sort(label).drop_nulls()
            for d in (penguins, new)
        )
        assert (drawn["len"] - 10.0 * real["len"]).abs().max() <= 1
        assert (drawn["mass"] - real["mass"]).abs().max() < 0.1 * penguins["Body Mass (g)"].std()


def test_whole_numbers_stay_in_range():
    new = og.synthesize([0, 0, 0, 1, 1, 2, 3, 40], rows=1000, seed=1).data.to_series()
    assert new.dtype == pl.Int64
    assert (new.min(), new.max()) == (0, 40)
    assert new.mean() == pytest.approx(5.875, abs=0.13)


def test_every_kind_of_column_keeps_its_type_and_grid():
    random = np.random.default_rng(0)
    real = pl.DataFrame(
        {
            "grams": 3000 + 25 * random.integers(80, size=60),
            "half": random.integers(9, size=60) + 0.5,
            "single": random.normal(size=60).round(2).astype(np.float32),
            "far": 1e12 + random.normal(size=60),
            "day": [date(2020, 1, 6) + timedelta(7 * int(k)) for k in random.integers(50, size=60)],
            "hour": [datetime(2020, 1, 1, int(k)) for k in random.integers(24, size=60)],
            "flag": random.random(60) < 0.3,
            "level": pl.Series(random.choice(["a", "b"], 60), dtype=pl.Categorical),
            "same": 0.7,
            "empty": pl.Series([None] * 60, dtype=pl.Float64),
        }
    ).with_columns(pl.col("hour").dt.cast_time_unit("ns").dt.replace_time_zone("Asia/Tokyo"))
    found = og.synthesize(real, rows=300, append=True, seed=1)
    new = found.data.filter("synthetic").drop("synthetic")
    assert found.data.filter(~pl.col("synthetic")).drop("synthetic").rows() == real.rows()
    assert new.drop("level").schema == real.drop("level").schema
    assert set(new["grams"] % 25) == set(new["hour"].dt.minute()) == {0}
    assert (set(new["half"] % 1), set(new["day"].dt.weekday())) == ({0.5}, {1})
    assert (set(new["same"]), new["empty"].count()) == ({0.7}, 0)
    assert new["flag"].sum() == 5 * real["flag"].sum()
    assert_matches(real, new, ["grams", "half", "single", "far"])
    assert_renders(found)


def test_a_total_stays_the_total_of_its_parts():
    parts = np.random.default_rng(0).dirichlet([1, 2, 0.5], 200)
    new = og.synthesize(dict(zip("abc", parts.T, strict=True)), seed=1).data
    np.testing.assert_allclose(new.sum_horizontal(), 1, atol=1e-4)


def test_rows_keep_the_groups_shares():
    new = og.synthesize(IRIS[:110], by="species", rows=220, seed=1).data
    assert new["species"].unique_counts().to_list() == [100, 100, 20]
    assert "empty_group" in codes(og.synthesize(IRIS[:110], by="species", rows=2, seed=1))


def test_too_few_rows_keep_the_range_and_say_what_was_missed():
    for size in (1, 3):
        found = og.synthesize(IRIS, by="species", rows_per_group=size, round=False, seed=1)
        assert found.table["out_of_range"].sum() == 0
    assert "With 3 new rows" in message(found, "not_matched")


@pytest.mark.parametrize("kind", ["weights", "counts"])
def test_weighted_moments_are_matched(kind):
    weights = np.random.default_rng(0).integers(1, 6, 150)
    found = og.synthesize(
        IRIS[FEATURES].with_columns(w=weights), round=False, seed=1, **{kind: "w"}
    )
    x, new = IRIS[FEATURES].to_numpy(), found.data.to_numpy()
    n = weights.sum() if kind == "counts" else 150
    assert new.shape == (n, 4)
    np.testing.assert_allclose(new.mean(axis=0), np.average(x, axis=0, weights=weights), 1e-9)
    known = np.cov(x.T, aweights=weights, ddof=0) * n / (n - 1)
    np.testing.assert_allclose(np.cov(new.T), known, 1e-8)


def test_a_large_table_gives_its_exact_moments_and_extremes():
    x = np.random.default_rng(0).lognormal(size=(60_000, 3)) @ np.triu(np.ones((3, 3)))
    real = pl.DataFrame(x, ["a", "b", "c"])
    assert_matches(real, og.synthesize(real, rows=2000, seed=1).data, real.columns, None, 1e-9)


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        (IRIS[:3], {"rows": 1000}, og.DataError, "3 real rows.*give them away"),
        (IRIS[:104], {"by": "species"}, og.DataError, "'virginica' has 4 real rows.*where"),
        (np.random.default_rng(0).random((6, 6)), {}, og.DataError, "at most 5 number columns"),
        (IRIS[:0], {}, og.DataError, "no rows"),
        ({"email": [f"{at}@example.org" for at in range(9)]}, {}, og.ColumnError, "never copied"),
        (IRIS, {"rows": 0}, og.OptionError, "from 1 up"),
        (IRIS, {"rows": 5, "rows_per_group": 5}, og.OptionError, "not both"),
        (IRIS, {"rows": 10**15}, og.LimitError, "At most"),
    ],
)
def test_bad_input_gets_its_cause(data, options, error, words):
    with pytest.raises(error, match=words):
        og.synthesize(data, **options)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("patient_id", [f"secret{at // 6}" for at in range(60)]),
        ("who", [f"secret{at}" for at in range(8)]),
        ("feedback", ["none"] * 59 + ["she told us a secret by phone"]),
        ("contact", [*"abcdefghijkl"] * 5 + ["secret@example.org"]),
        ("late", [None] * 20_000 + [f"secret{at}" for at in range(50)]),
    ],
)
def test_private_values_that_pass_for_labels_are_not_copied(name, labels):
    real = pl.DataFrame({"x": np.arange(len(labels)) / 7, name: labels})
    found = og.synthesize(real, rows=60, seed=1)
    assert found.data.columns == ["x"]
    assert name in message(found, "skipped")
    if name not in ("patient_id", "contact"):  # To name people who repeat is to ask for them.
        with pytest.raises(og.ColumnError, match="never copied") as refusal:
            og.synthesize(real, by=name)
        assert "secret" not in str(refusal.value)
    declared = og.read(real, kinds={name: "category"})
    assert og.synthesize(declared, rows=60, seed=1).data.columns == ["x", name]


def test_numbered_keys_are_left_out_but_a_few_may_form_groups():
    real = IRIS.with_columns(patient_id=900_000 + np.arange(150) // 10, arm_id=np.arange(150) % 2)
    assert og.synthesize(real, by="arm_id", seed=1).data.columns == [*IRIS.columns, "arm_id"]


def test_a_rare_label_as_wordy_as_the_others_is_kept():
    real = {"school": ["Finished high school"] * 20 + ["Some college but no degree"]}
    assert og.synthesize(real, seed=1).data["school"].n_unique() == 2


def test_rare_categories_are_kept(shared):
    ames = og.read(shared / "tables" / "ames_train.csv")
    rare = ["Condition2", "Utilities", "RoofMatl", "Exterior1st", "MiscFeature", "3SsnPorch"]
    assert set(og.synthesize(ames, rare, seed=1).data.columns) == set(rare)


def test_rows_that_carry_all_the_weight_are_not_given_away():
    with pytest.raises(og.DataError, match=r"most of the weight in 'w'.*give them away"):
        og.synthesize(IRIS.with_columns(w=np.r_[1e9, 1e9, np.ones(148)]), weights="w")


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms")])
def test_monthly_dates_stay_monthly(dtype):
    firsts = pl.date_range(date(1968, 1, 1), date(1977, 12, 1), "3mo", eager=True).cast(dtype)
    real = pl.DataFrame({"first": firsts, "last": firsts.dt.month_end().scatter(3, None)})
    found = og.synthesize(real, rows=200, seed=1)
    assert found.data.schema == real.schema
    assert set(found.data["first"]) <= set(firsts)
    assert set(found.data["last"]) <= {None, *firsts.dt.month_end()}
    assert found.data["last"].null_count() == 5


def test_names_that_read_as_patterns():
    days = [date(2020, 1, 1) + timedelta(at) for at in range(150)]
    real = IRIS.with_columns(day=pl.Series(days)).rename({"species": "^s$", "day": "^d$"})
    assert og.synthesize(real, seed=1).data.schema == real.schema


def test_lost_digits_are_not_blamed_on_the_range():
    found = og.synthesize(1e12 + np.random.default_rng(0).normal(size=(60, 2)), seed=1)
    assert "too few digits" in message(found, "not_matched")


def test_one_row_is_said_to_have_no_spread():
    assert "too few for an SD" in message(og.synthesize(IRIS, rows=1, seed=1), "not_matched")


def test_sentences_tell_exact_moments_from_missed_ones():
    exact = og.synthesize(IRIS, round=False, seed=1).sentences()
    assert "have the real means, SDs and correlations" in exact[0]
    assert "SDs by" in og.synthesize(IRIS, method="gaussian", seed=1).sentences()[0]


def test_the_seed_alone_decides_the_rows(tmp_path, monkeypatch):
    first = og.synthesize(IRIS, by="species", rows=30_000)
    seed = first.conventions["seed"]
    monkeypatch.setenv("OGIVE_THREADS", "1")
    pieces = [partial(pick, IRIS[a:b]) for a, b in pairwise([0, 1, 1, 70, 150])]
    table = Table(Stream(IRIS.schema, pieces), memory=10**6)
    streamed = og.synthesize(table, by="species", rows=30_000, seed=seed)
    assert isinstance(streamed.exported().content, Stream)
    assert pl.read_parquet(streamed.save(tmp_path / "new.parquet")).equals(first.data)
    assert streamed.table.equals(first.table)


def test_labels_alone_can_be_drawn():
    found = og.synthesize(IRIS["species",], rows=30, seed=1)
    assert found.data["species"].value_counts()["count"].to_list() == [10] * 3
    assert_renders(found)


def test_the_command_writes_rows_and_a_chart(ogive, tmp_path):
    done = ogive(
        *("synthesize", "example:iris", "--by", "species", "--rows-per-group", 100),
        *("--seed", 1, "-o", "more.csv", "--plot", "pairs.svg"),
    )
    assert "no privacy" in " ".join(done.stdout.split())
    assert_matches(IRIS, pl.read_csv(tmp_path / "more.csv"), FEATURES, "species")
    assert "synthetic" in (tmp_path / "pairs.svg").read_text()
