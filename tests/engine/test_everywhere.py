"""Every analysis gives the same result in memory, in tiny pieces, on a cluster and on each path."""

import importlib
from functools import cache, reduce
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import ogive as og
from ogive import thresholds
from ogive.engine.batch import Batcher
from ogive.engine.statistics import NAMES
from ogive.engine.workers import merge
from tests.conftest import ROOT

SIZE = 1200
NUMBERS = ["x", "y", "z"]
ANALYSES = {
    "describe": lambda t: og.describe(t, by="g", stats=NAMES, overall=True),
    "describe, weights": lambda t: og.describe(t, by="g", weights="w", stats=NAMES),
    "describe, many groups": lambda t: og.describe(t, NUMBERS, by="area", counts="k"),
    "check": lambda t: og.check(t),
    "deviations": lambda t: og.deviations(t, "x"),
    "histogram": lambda t: og.histogram(t, "z", by="g", weights="w"),
    "binned": lambda t: og.binned(t, "band", counts="k"),
    "crosstab": lambda t: og.crosstab(t, "g", "side"),
    "mixture": lambda t: og.mixture(t, "x"),
    "timeline": lambda t: og.timeline(t, "day", ["y"]),
    "scatter": lambda t: og.scatter(t, "x", "z"),
    "correlate": lambda t: og.correlate(t, NUMBERS, by="side"),
    "spearman": lambda t: og.correlate(t, NUMBERS, method="spearman"),
    "kendall": lambda t: og.correlate(t, NUMBERS, method="kendall"),
    "ecological": lambda t: og.ecological(t, "x", "y", by="g", centre="median"),
    "information": lambda t: og.information(t, ["x", "y", "g"]),
    "regress": lambda t: og.regress(t, "y ~ x + log(z) + g", folds=3, seed=1),
    "regress, robust": lambda t: og.regress(t, "y ~ x + z", errors="robust", by="side"),
    "regress, best": lambda t: og.regress(t, "y", best=2, holdout=0.2, seed=1),
    "predict": lambda t: og.regress(t, "y ~ x + g").predict(t),
    "fit_curve": lambda t: og.fit_curve(t, "y ~ a + b * exp(c * x)", {"a": 0, "b": 1, "c": 0.1}),
    "estimate": lambda t: og.estimate(t, "y", weights="w", strata="g", cluster="area"),
    "fit_distribution": lambda t: og.fit_distribution(t, "z", seed=1),
    "ttest": lambda t: og.ttest(t, "y", by="side"),
    "ranktest": lambda t: og.ranktest(t, "z", by="side", counts="k"),
    "kruskal-wallis": lambda t: og.ranktest(t, ["y", "z"], by="g"),
    "signed rank": lambda t: og.ranktest(t, "y", paired_with="z"),
    "ranktest, weights": lambda t: og.ranktest(t.derive(up="x > 5"), "z", by="up", weights="w"),
    "proportions": lambda t: og.proportions(t, "side", by="g", stratify="band", counts="k"),
    "proportions, trials": lambda t: og.proportions(
        t.derive(tried="2 * k + 1"), "k", by="g", trials="tried"
    ),
    "proportions, survey": lambda t: og.proportions(t.survey("w", cluster="area"), "side", by="g"),
    "replicates": lambda t: og.estimate(
        t.derive(r1="w * k / 1.5", r2="w * (3 - k) / 1.5", r3="w + z - 1").survey(
            "w", replicates="r*", replicate_method="bootstrap"
        ),
        "y",
        by="g",
        statistic=["total", "median"],
        denominator="z",
    ),
    "pca": lambda t: og.pca(t, NUMBERS, by="side", weights="w"),
    "pca, varimax": lambda t: og.pca(t, [*NUMBERS, "w"], components=2, rotation="varimax"),
    "reliability": lambda t: og.reliability(t, NUMBERS, by="side", weights="w"),
    "survival": lambda t: og.survival(t, "round(z)", "y > 2", by="g", counts="k", at=[1, 2]),
    "survival, weights": lambda t: og.survival(t, "round(z)", "x > 2", by="side", weights="w"),
    "anova": lambda t: og.anova(t, "y", by="g"),
    "anova, formula": lambda t: og.anova(t, "y ~ g * side + x", type=3),
    "chisq": lambda t: og.chisq(t, "g", "side"),
    "table1": lambda t: og.table1(t, by="g", counts="k"),
    "table1, survey": lambda t: og.table1(t.survey("w", strata="g"), ["y", "x", "band"], by="side"),
    "kstest": lambda t: og.kstest(t, "y", by="side"),
    "normality": lambda t: og.normality(t, "y"),
    "simulate": lambda t: og.simulate(t, "z", size=5, trials=200, seed=1),
    "bootstrap": lambda t: og.bootstrap(t, "z", statistic="median", resamples=200, seed=1),
    "discriminate": lambda t: og.discriminate(t, "g", NUMBERS),
    "synthesize": lambda t: og.synthesize(t, NUMBERS, by="side", rows=200, seed=1),
    "report": lambda t: og.report(t, target="y"),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    random = np.random.default_rng(0)
    g = random.integers(3, size=SIZE)
    x = random.normal(5 * g)
    frame = pl.DataFrame(
        {
            "g": np.array(list("abc"))[g],
            "side": random.choice(["left", "right"], SIZE),
            "area": 100 * g + random.integers(60, size=SIZE),
            "band": random.choice(["0 to 4", "5 to 9", "10 to 14"], SIZE),
            "day": np.datetime64("2020-01-01") + np.arange(SIZE),
            "email": [f"{at}@example.org" for at in range(SIZE)],
            "x": x,
            "y": np.where(random.random(SIZE) < 0.05, np.nan, random.normal(np.exp(x / 6))),
            "z": random.lognormal(size=SIZE).round(1) + 0.1,
            "w": random.uniform(1, 5, SIZE),
            "k": random.integers(4, size=SIZE),
        },
        nan_to_null=True,
    )
    path = tmp_path_factory.mktemp("data") / "table.parquet"
    frame.write_parquet(path, row_group_size=170)
    return path


def assert_same(ours, expected, scale=0.0, where="result"):
    """Whole numbers and text exactly; other numbers to 1e-12 of the largest in their table."""
    if isinstance(expected, dict):
        assert ours.keys() == expected.keys(), where
        scale = max([scale, *(abs(each) for each in expected.values() if isinstance(each, float))])
        for key in expected.keys() - {"checksum", "command"}:
            assert_same(ours[key], expected[key], scale, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(ours) == len(expected), where
        for first, second in zip(ours, expected, strict=True):
            assert_same(first, second, scale, where)
    elif isinstance(expected, float) and not where.endswith(
        (".min", ".max", ".median", ".q25", ".q75")
    ):
        assert ours == pytest.approx(expected, rel=1e-12, abs=1e-12 * max(scale, 1)), where
    else:
        assert ours == expected, where


@pytest.fixture
def _few_pieces(monkeypatch):
    """A budget that is small enough to spill would also cut the table very finely."""
    monkeypatch.setattr("ogive.table.memory._PIECES_PER_BUDGET", 2)


@cache
def in_memory(path, name):
    return ANALYSES[name](og.read(path)).to_dict()


@pytest.mark.parametrize("place", ["tiny pieces", "cluster"])
@pytest.mark.parametrize("name", ANALYSES)
def test_the_same_answer(request, path, name, place):
    client = request.getfixturevalue("cluster") if place == "cluster" else None
    table = og.read(path, memory="800KB" if client else "400KB", client=client)
    assert len(table.content.pieces) > 3
    assert_same(ANALYSES[name](table).to_dict(), in_memory(path, name))


PATHS = {
    "compiled": {"LARGE_CALL": 1, "BLAS_ROWS": 0, "PAIRWISE_KERNEL_STEPS": 1, "FEW_LABELS": 0},
    "selected": {"LARGE_GROUP": 1, "SCREENED_VALIDATION_ROWS": 0, "BATCH_ROWS": 300},
    "threaded": {name: 0 for name in vars(thresholds) if name.startswith("THREADED")},
    "spilled": {"LEAST_ROOM": 0},
}


@pytest.mark.usefixtures("_few_pieces")
@pytest.mark.parametrize("forced", PATHS)
@pytest.mark.parametrize("name", ANALYSES)
def test_every_path_gives_the_same_answer(path, monkeypatch, name, forced):
    expected = in_memory(path, name)
    for threshold, value in PATHS[forced].items():
        monkeypatch.setattr(thresholds, threshold, value)
    table = og.read(path, memory="100KB" if forced == "spilled" else None)
    assert_same(ANALYSES[name](table).to_dict(), expected)


def mergeable_classes():
    """All but those of reading files and of publications, whose parts are not batches."""
    source = ROOT / "src"
    for file in source.rglob("*.py"):
        if file.parts[len(source.parts) + 1] in ("table", "bibliometrics"):
            continue
        if "    def merge(self" in file.read_text("utf-8"):
            name = ".".join(file.relative_to(source).with_suffix("").parts)
            members = vars(importlib.import_module(name)).values()
            own = (each for each in members if getattr(each, "__module__", None) == name)
            yield from (each for each in own if "merge" in getattr(each, "__dict__", ()))


@pytest.mark.usefixtures("_few_pieces")
def test_every_summary_obeys_the_merge_laws(path, monkeypatch):
    """Merging is associative, an empty batch changes nothing, and any cut gives the whole."""
    expected = {name: in_memory(path, name) for name in ANALYSES}
    unmerged = set(mergeable_classes())

    def watch(kind, method):
        def watched(self, other):
            unmerged.discard(kind)
            return method(self, other)

        monkeypatch.setattr(kind, "merge", watched)

    def fold(batcher, build, frame, start):
        cuts = [0, 1, frame.height // 3, frame.height // 3, frame.height]
        if frame.height < 6:
            return build(batcher.batch(frame, start))
        parts = [build(batcher.batch(frame[a:b], start + a)) for a, b in pairwise(cuts)]
        return reduce(lambda later, earlier: merge(earlier, later), reversed(parts))

    for kind in list(unmerged):
        watch(kind, kind.merge)
    monkeypatch.setattr(Batcher, "fold", fold)
    monkeypatch.setattr(thresholds, "LARGE_GROUP", 1)
    monkeypatch.setattr(thresholds, "LEAST_ROOM", 0)
    for name, analysis in ANALYSES.items():
        assert_same(analysis(og.read(path, memory="200KB")).to_dict(), expected[name], where=name)
    # These merge other parts than batches, or only on large tables, and have tests of their own.
    assert {kind.__name__ for kind in unmerged} <= {
        "Modes",
        "QRAccumulator",
        "Trials",
        "_Tail",
        "TailHeaps",
        "_Labels",
    }


def test_spilling_gives_the_same_summaries_and_leaves_no_files(path, monkeypatch, tmp_path):
    def summary(table):
        return og.describe(table, by="area", weights="w", stats=NAMES).to_dict()

    expected = summary(og.read(path))
    monkeypatch.setattr("ogive.thresholds.LEAST_ROOM", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert_same(summary(og.read(path, memory="200KB")), expected)
    assert not list(tmp_path.iterdir())


def test_a_method_that_must_hold_its_rows_says_so_first(path, monkeypatch):
    monkeypatch.setattr("ogive.thresholds.LEAST_ROOM", 0)
    with pytest.raises(og.LimitError, match="rows in memory"):
        og.bootstrap(og.read(path, memory="10KB"), "x")


def test_every_analysis_of_a_table_is_covered():
    public = {name for name in og.__all__ if name.islower()}
    assert public - set(ANALYSES) == {
        "compare",
        "save",
        "example",
        "load",
        "portfolio",
        "power",
        "read",
    }
