import json
from functools import partial
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import ogive as og
from ogive.table.columns import pick
from ogive.table.table import Stream, Table
from tests.helpers import assert_renders, codes, message

IRIS = og.example("iris").to_polars()
FEATURES = IRIS.columns[:4]
METHODS = ["gaussian", "fisher", "least_squares"]
close = partial(np.testing.assert_allclose, rtol=1e-9)


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "iris_expected.json").read_text())


def frame(x, y):
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(x.T)} | {"y": y})


def blobs(rows, width, classes, seed=0, apart=0.6):
    random = np.random.default_rng(seed)
    y = np.append(
        np.arange(2 * classes) % classes, random.integers(classes, size=rows - 2 * classes)
    )
    mixing = np.eye(width) + 0.4 * random.normal(size=(width, width))
    x = random.normal(size=(rows, width)) + apart * random.normal(size=(classes, width))[y]
    return x @ mixing, y


def counts_of(confusion):
    return confusion.drop("class").to_numpy().tolist()


def validated(model, y):
    """Every row's held-out class."""
    found = np.array(y)
    found[model.misclassified["row"].to_numpy() - 1] = model.misclassified["validated"].to_numpy()
    return found


def textbook(x, y, weights, new, method, shrinkage, priors):
    """One row's class, straight from each method's definition."""

    def shrunk(matrix):
        return (1 - shrinkage) * matrix + shrinkage * np.diag(np.diag(matrix))

    def moments(rows):
        mean = np.average(x[rows], axis=0, weights=weights[rows])
        return mean, (x[rows] - mean).T * weights[rows] @ (x[rows] - mean)

    def divisor(rows, classes):
        return weights[rows].sum() * (1 - classes / rows.sum())

    labels = np.unique(y)
    means, scatters = zip(*(moments(y == label) for label in labels), strict=True)
    if method == "least_squares":
        mean, total = moments(y >= 0)
        indicators = (y[:, None] == labels) * weights[:, None]
        slopes = np.linalg.solve(shrunk(total), (x - mean).T @ indicators)
        return labels[np.argmax(indicators.sum(axis=0) / weights.sum() + (new - mean) @ slopes)]
    if method == "gaussian":
        inverse = np.linalg.inv(shrunk(sum(scatters)) / divisor(y >= 0, len(labels)))
        distances = np.array([(new - mean) @ inverse @ (new - mean) for mean in means])
        return labels[np.argmax(np.log(priors[labels]) - distances / 2)]
    votes, margins = np.zeros((2, len(labels)))
    for i, j in combinations(range(len(labels)), 2):
        covariance = shrunk(scatters[i] + scatters[j]) / divisor(np.isin(y, labels[[i, j]]), 2)
        w = np.linalg.solve(covariance, means[i] - means[j])
        margin = w @ (new - (means[i] + means[j]) / 2) / np.sqrt(w @ covariance @ w)
        votes[i if margin >= 0 else j] += 1
        margins[[i, j]] += margin, -margin
    return labels[np.lexsort([margins, votes])[-1]]


def refitted(x, y, method, shrinkage=0, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    priors = np.bincount(y, weights)
    others = ~np.eye(len(y), dtype=bool)
    return [
        textbook(x[rest], y[rest], weights[rest], row, method, shrinkage, priors)
        for row, rest in zip(x, others, strict=True)
    ]


# Iris


@pytest.mark.parametrize(
    ("method", "key"),
    [("gaussian", "gaussian_pooled_unbiased"), ("least_squares", "least_squares")],
)
def test_three_class_rules_on_iris(expected, method, key):
    model, known = og.discriminate(IRIS, "species", method=method), expected["three_class"][key]
    assert model.table.columns == ["class", "constant", *FEATURES]
    close(model.table[FEATURES], known["w"])
    close(model.table["constant"], known["b"])
    for confusion, column, stage in (
        (model.confusion, "predicted", "training"),
        (model.validated_confusion, "validated", "leave_one_out"),
    ):
        assert counts_of(confusion) == known[stage]["confusion"]
        wrong = model.misclassified.filter(pl.col(column) != pl.col("class"))
        assert wrong["row"].to_list() == known[stage]["misclassified_rows"]
    assert ("masked" in codes(model)) == (method == "least_squares")


def test_fisher_pairs_on_iris(expected):
    model = og.discriminate(IRIS, "species", method="fisher")
    for row, pair, known in zip(
        model.table.to_dicts(), model.pairs.rows(), expected["two_class"].values(), strict=True
    ):
        assert (row["first"], row["second"]) == (known["first"], known["second"])
        close([row[name] for name in FEATURES], known["w"])
        close([row["constant"], row["criterion"]], [known["b"], known["J"]])
        assert list(pair[3:7]) == np.ravel(known["training"]["confusion"]).tolist()
        assert pair[7] == known["leave_one_out"]["errors"]


def test_canonical_axes_on_iris(expected):
    model, known = og.discriminate(IRIS, "species"), expected["three_class"]["canonical"]
    close(model.axes["eigenvalue"], known["eigenvalues"])
    close(model.axes["share"], known["proportion"])
    close(model.axes["canonical_correlation"], known["canonical_correlations"])
    close(model.axes[FEATURES], known["axes"])
    close(model.centroids.drop("class"), known["class_centroids"])
    close(model.wilks_lambda, known["wilks_lambda"])


def test_posterior_features_and_sentences_on_iris():
    from scipy.stats import f_oneway

    model = og.discriminate(IRIS, "species")
    close(model.predict(IRIS).table["p_virginica"][70], 0.7467717753)  # MASS::lda
    assert (model.accuracy, model.validated_accuracy) == (0.98, 0.98)
    close(model.baseline, 1 / 3)
    for column, _, f in model.features.rows():
        close(f, f_oneway(*IRIS[column].to_numpy().reshape(3, 50)).statistic)
    text = " ".join(model.sentences())
    assert "'petal_length' separates the classes best" in text
    assert "closest classes, 'versicolor' and 'virginica'" in text
    assert not model.findings


# Other libraries, and refitting


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_digits])
def test_predictions_agree_with_scikit_learn(load):
    x, y = load(return_X_y=True)
    found = og.discriminate(frame(x, y), "y").predict(frame(x, y)).table
    assert (found["prediction"] == LinearDiscriminantAnalysis().fit(x, y).predict(x)).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shrinkage", [0, 0.3])
@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_equals_refitting(method, shrinkage, weighted):
    x, y = blobs(70, 6, 4, seed=3)
    weights = np.random.default_rng(1).uniform(0.2, 5, len(y)) if weighted else None
    data = frame(x, y).with_columns(w=weights) if weighted else frame(x, y)
    options = {"method": method, "shrinkage": shrinkage, "weights": "w" if weighted else None}
    model = og.discriminate(data, "y", **options)
    assert validated(model, y).tolist() == refitted(x, y, method, shrinkage, weights)
    assert model.validated_accuracy < model.accuracy


@pytest.mark.parametrize("shrinkage", [0, 0.5])
def test_screening_settles_only_rows_that_refitting_would(shrinkage, monkeypatch):
    monkeypatch.setattr("ogive.thresholds.SCREENED_VALIDATION_ROWS", 0)
    x, y = blobs(900, 5, 3, apart=0.3)
    y[:3] = 3
    model = og.discriminate(frame(x, y), "y", shrinkage=shrinkage)
    assert validated(model, y).tolist() == refitted(x, y, "gaussian", shrinkage)
    assert (model.misclassified["predicted"] != model.misclassified["validated"]).any()


@pytest.mark.parametrize("options", [{}, {"shrinkage": 0.3}, {"weights": "w"}, {"counts": "w"}])
def test_screening_changes_nothing_where_every_call_is_close(options, monkeypatch):
    random = np.random.default_rng(1)
    columns = {f"x{at}": random.normal(size=3000) for at in range(12)}
    columns |= {"y": np.arange(3000) % 15, "w": random.integers(1, 4, 3000)}
    plain = og.discriminate(columns, "y", **options)
    monkeypatch.setattr("ogive.thresholds.SCREENED_VALIDATION_ROWS", 0)
    screened = og.discriminate(columns, "y", **options)
    assert not plain.validated_confusion.equals(plain.confusion)
    assert screened.validated_confusion.equals(plain.validated_confusion)


def test_screening_changes_nothing_in_a_large_awkward_table(monkeypatch):
    x, y = blobs(30_000, 7, 5, apart=0.3)
    x[5, 0], y[:4] = 1e4, [5, 6, 6, 6]
    weights = np.random.default_rng(0).lognormal(size=len(y))
    data = frame(x, y).with_columns(w=weights, same=1.0)
    screened = og.discriminate(data, "y", weights="w").to_dict()
    monkeypatch.setattr("ogive.thresholds.SCREENED_VALIDATION_ROWS", 10**9)
    assert og.discriminate(data, "y", weights="w").to_dict() == screened


def test_a_feature_that_one_row_holds_is_left_out_with_it():
    x, y = blobs(40, 3, 2)
    spike = 1.0 * (np.arange(40) == 7)
    for method in METHODS:
        model = og.discriminate(frame(np.column_stack([x, spike]), y), "y", method=method)
        assert validated(model, y)[7] == refitted(x, y, method)[7]


@pytest.mark.parametrize("method", METHODS)
def test_more_features_than_rows_need_shrinkage(method):
    x, y = blobs(24, 60, 2, apart=0.4)
    with pytest.raises(og.DataError, match=r"more features \(60\).*shrinkage='auto'"):
        og.discriminate(frame(x, y), "y", method=method)
    model = og.discriminate(frame(x, y), "y", method=method, shrinkage="auto")
    assert validated(model, y).tolist() == refitted(x, y, method, model.conventions["shrinkage"])


def test_automatic_shrinkage_is_near_scikit_learns():
    from sklearn.covariance import oas

    x, y = blobs(120, 40, 2)
    residuals = x - np.array([x[y == at].mean(axis=0) for at in (0, 1)])[y]
    found = og.discriminate(frame(x, y), "y", shrinkage="auto").conventions["shrinkage"]
    # scikit-learn drops the formula's 2/p terms, and counts rows instead of degrees of freedom.
    assert found == pytest.approx(oas(residuals / residuals.std(axis=0))[1], rel=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_as_many_folds_as_rows_is_leave_one_out(method):
    x, y = blobs(40, 3, 3)
    options = {"method": method, "priors": "equal" if method == "gaussian" else None}
    folded = og.discriminate(frame(x, y), "y", folds=40, seed=1, **options)
    assert folded.misclassified.equals(og.discriminate(frame(x, y), "y", **options).misclassified)


def test_holdout_is_stratified_and_repeatable():
    first, again = (og.discriminate(IRIS, "species", holdout=0.2, seed=4) for _ in range(2))
    assert np.sum(counts_of(first.validated_confusion), axis=1).tolist() == [10, 10, 10]
    assert first.to_dict() == again.to_dict()
    close(first.table[FEATURES], og.discriminate(IRIS, "species").table[FEATURES])


def test_priors_shift_the_constants_by_their_logs():
    even = og.discriminate(IRIS, "species").table["constant"]
    for priors in ([0.2, 0.3, 0.5], {"virginica": 5, "setosa": 2, "versicolor": 3}):
        constants = og.discriminate(IRIS, "species", priors=priors).table["constant"]
        close(constants - even, np.log([0.6, 0.9, 1.5]))


# Awkward data


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shrinkage", [None, "auto"])
def test_units_change_no_prediction(method, shrinkage):
    x, y = blobs(90, 4, 3)
    plain, moved = frame(x, y), frame(x * [1e-12, 1, -1e9, 3] + [0, 1e9, 0, 0], y)
    first, second = (
        og.discriminate(d, "y", method=method, shrinkage=shrinkage) for d in (plain, moved)
    )
    assert first.misclassified.equals(second.misclassified)
    assert (
        first.predict(plain).table["prediction"].equals(second.predict(moved).table["prediction"])
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_feature_constant_within_classes_separates_them(method):
    data = {"x1": [1, 2, 3, 1, 2, 3], "x2": [0, 0, 0, 1, 1, 1], "y": list("aaabbb")}
    model = og.discriminate(data, "y", method=method)
    assert (model.accuracy, model.validated_accuracy, model.wilks_lambda) == (1, 1, 0)
    assert "'x2' is constant within each class, and alone separates the" in message(
        model, "constant_within"
    )
    assert_renders(model)


def test_other_features_still_decide_between_the_classes_that_it_cannot():
    model = og.discriminate(
        IRIS.with_columns(flag=(pl.col("species") == "setosa") * 0.1), "species"
    )
    assert "some of the classes" in message(model, "constant_within")
    assert model.misclassified["row"].to_list() == [71, 84, 134]
    assert model.pairs["distance"].is_null().to_list() == [True, True, False]


@pytest.mark.parametrize("method", METHODS)
def test_collinear_and_constant_features_get_no_weight(method):
    data = IRIS.with_columns(total=pl.col("sepal_length") + pl.col("petal_width"), same=0.1)
    model, plain = (og.discriminate(each, "species", method=method) for each in (data, IRIS))
    assert "'total'" in message(model, "collinear")
    assert "'same'" in message(model, "constant")
    assert model.table["total"].is_null().all()
    close(model.table[FEATURES], plain.table[FEATURES])
    assert model.misclassified.equals(plain.misclassified)


@pytest.mark.parametrize("method", METHODS)
def test_a_class_of_one_row_is_wrong_in_validation(method):
    for options in ({}, {"folds": 5, "seed": 0}):
        model = og.discriminate(IRIS[:101], "species", method=method, **options)
        assert "'virginica'" in message(model, "small_sample")
        assert counts_of(model.validated_confusion) == [[50, 0, 0], [0, 50, 0], [0, 1, 0]]


def test_noise_is_called_noise():
    x, y = blobs(60, 25, 3, apart=0)
    assert {"overfit", "no_better"} <= codes(og.discriminate(frame(x, y), "y"))


def test_incomplete_rows_are_left_out_and_keep_their_numbers():
    gappy = IRIS.with_columns(
        IRIS["sepal_width"].scatter([0, 1], [np.inf, np.nan]), IRIS["species"].scatter(2, None)
    ).with_columns(empty=pl.lit(None, pl.Float64))
    model = og.discriminate(gappy, "species")
    assert "3 of 150 rows" in message(model, "missing")
    assert {"infinite", "mostly_missing"} <= codes(model)
    assert model.misclassified["row"].to_list() == [71, 84, 134]
    assert model.predict(gappy).table["prediction"].head(3).to_list() == [None, None, "setosa"]


def test_a_column_that_a_class_lacks_is_used_only_if_named():
    data = IRIS.with_columns(x=pl.when(pl.col("species") != "setosa").then(pl.int_range(150) % 7))
    model = og.discriminate(data, "species")
    assert model.table.height == 3
    assert "mostly missing in 'setosa'" in message(model, "mostly_missing")
    assert "'setosa'" in message(og.discriminate(data, "species", [*FEATURES, "x"]), "lost_class")


def test_columns_whose_gaps_add_up_are_skipped_as_regress_skips_them():
    random = np.random.default_rng(0)
    gappy = {
        f"x{k}": np.where(np.arange(150) % 5 == k, np.nan, random.random(150)) for k in range(5)
    }
    data = IRIS.with_columns(**gappy)
    model = og.discriminate(data, "species")
    assert model.classes["n"].sum() == 90
    said = message(og.regress(data, "sepal_length"), "mostly_missing")
    assert message(model, "mostly_missing") == said


@pytest.mark.parametrize("name", ["*", "^s.*$"])
def test_names_that_read_as_patterns(name, tmp_path):
    data = IRIS.rename({"sepal_length": name})
    model = og.load(og.discriminate(data, "species").save(tmp_path / "model.json"))
    assert model.table.get_column(name)[0] == pytest.approx(23.54416672)
    assert (model.predict(data).table["prediction"] == IRIS["species"]).sum() == 147
    gappy = IRIS.with_columns(IRIS["petal_width"].scatter(0, None))
    assert "missing" in codes(og.discriminate(gappy.rename({"petal_width": name}), "species"))
    model = og.discriminate(gappy.rename({"species": name}), name)
    assert model.predict(IRIS).table["prediction"][0] == "setosa"
    assert_renders(model)


def test_a_holdout_too_small_or_too_large_is_named():
    small = og.discriminate(IRIS, "species", holdout=0.02, seed=1)
    assert "3 rows held out" in message(small, "small_sample")
    assert "small_sample" not in codes(og.discriminate(IRIS[::10], "species"))
    with pytest.raises(og.DataError, match="Hold out less"):
        og.discriminate(IRIS, "species", holdout=0.99, seed=1)


def test_the_target_is_no_feature():
    with pytest.raises(og.OptionError, match="both the target and a feature"):
        og.discriminate(IRIS, "species", ["petal_width", "species"])


@pytest.mark.parametrize("rounds", [0, 3])
def test_lengths_without_a_row_lie_within_their_bound(rounds):
    from ogive.models.discriminant.metric import Metric

    x, _ = blobs(12, 20, 2)
    metric = Metric.of(x.T @ x, np.zeros((20, 20)), 0.4)
    points, own = np.array([x[1], x[1] + x[0] ** 2]), np.zeros(12, np.int32)
    found, slack = metric.lengths_without(x.T, np.ones(12), np.ones((2, 12)), points, own, rounds)
    for row, length, most in zip(x, found[1], slack[1], strict=True):
        rest, vector = x.T @ x - np.outer(row, row), row + x[0] ** 2
        exact = vector @ np.linalg.solve(0.6 * rest + 0.4 * np.diag(np.diag(rest)), vector)
        assert length <= exact * (1 + 1e-12) <= (length + most) * (1 + 2e-12)


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        (IRIS[:50], {}, og.DataError, "one class 'setosa'"),
        (IRIS[:0], {}, og.DataError, "no rows"),
        (IRIS[[0, 50, 100]], {}, og.DataError, "Each class .* has one row"),
        (IRIS.select("species"), {}, og.ColumnError, "no number column"),
        (IRIS.select("species", x=1.5), {}, og.DataError, "is constant"),
        (IRIS.with_columns(species=np.arange(150) / 7), {}, og.ColumnError, "regress"),
        (IRIS.with_columns(x=np.arange(150) * 1e200), {}, og.DataError, "'x' are too large"),
        (IRIS.with_columns(x=np.arange(150) * 1e-200), {}, og.DataError, "'x' are too small"),
        (IRIS, {"priors": [0.5, 0.5]}, og.OptionError, "each of the classes 'setosa'"),
        (IRIS, {"priors": "equal", "method": "fisher"}, og.OptionError, "no priors"),
        (IRIS, {"shrinkage": 2}, og.OptionError, "from 0 to 1"),
        (IRIS, {"method": "fischer"}, og.OptionError, "Did you mean 'fisher'"),
    ],
)
def test_bad_input_gets_its_cause(data, options, error, words):
    with pytest.raises(error, match=words):
        og.discriminate(data, "species", **options)


# Groups, weights and pieces


@pytest.mark.parametrize("method", METHODS)
def test_counts_equal_the_expanded_table(method):
    x, y = blobs(40, 3, 3)
    repeats = np.random.default_rng(0).integers(1, 4, len(y))
    short = og.discriminate(frame(x, y).with_columns(n=repeats), "y", counts="n", method=method)
    long = og.discriminate(frame(x.repeat(repeats, axis=0), y.repeat(repeats)), "y", method=method)
    close(short.table, long.table)
    assert short.validated_confusion.equals(long.validated_confusion)


def test_each_group_gets_its_own_model(tmp_path):
    data = IRIS.with_columns(site=np.array(["a", "b", "c"])[np.arange(150) % 2])
    data = data.with_columns(data["site"].scatter([0, 2, 4], "c")).filter(
        (pl.col("site") != "b") | (pl.col("species") != "setosa")
    )
    model = og.discriminate(data, "species", by="site")
    assert "no model for 'c'" in message(model, "not_fitted")
    predicted = og.load(model.save(tmp_path / "model.json")).predict(data, keep="site")
    assert "unseen_level" in codes(predicted)
    for site in "ab":
        own = pl.col("site") == site
        alone = og.discriminate(data.filter(own).drop("site"), "species")
        close(model.table.filter(own)[FEATURES], alone.table[FEATURES])
        close(
            predicted.table.filter(own)["p_virginica"],
            alone.predict(data.filter(own)).table["p_virginica"],
        )
    assert_renders(model)


@pytest.mark.parametrize("options", [{}, {"folds": 3, "seed": 2}, {"method": "fisher"}])
def test_pieces_give_the_same_answer_and_a_bounded_list(options):
    data = frame(*blobs(4000, 3, 3, apart=0.2))
    cuts = [0, 1, 1, 700, 2500, 4000]
    pieces = [partial(pick, data[a:b]) for a, b in pairwise(cuts)]
    whole = og.discriminate(data, "y", **options)
    streamed = og.discriminate(Table(Stream(data.schema, pieces)), "y", **options)
    close(streamed.table, whole.table)
    assert streamed.validated_confusion.equals(whole.validated_confusion)
    assert streamed.misclassified.equals(whole.misclassified)
    assert whole.misclassified.height == 1000


# Saving and showing


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_comes_back_whole(method, tmp_path):
    names = {"sepal_length": "constant", "sepal_width": "<b>x</b>", "petal_length": "class"}
    data = IRIS.rename(names).with_columns(pl.col("species").replace("setosa", "class"))
    model = og.discriminate(data, "species", method=method)
    loaded = og.load(model.save(tmp_path / "model.json"))
    assert loaded.to_dict() == model.to_dict()
    assert loaded.predict(data).table.equals(model.predict(data).table)
    assert_renders(model)
    assert_renders(loaded)


@pytest.mark.parametrize(("method", "errors"), list(zip(METHODS, [3, 3, 23], strict=True)))
def test_files_of_version_1_still_open(method, errors):
    model = og.load(Path(__file__).parent / "saved" / f"discriminate_{method}_1.json")
    assert (model.predict(IRIS).table["prediction"] != IRIS["species"]).sum() == errors
    assert model.accuracy == pytest.approx(1 - errors / 150)
    assert "versicolor" in str(model)


def test_the_drawn_boundaries_are_where_posteriors_tie():
    model = og.discriminate(IRIS, "species")
    centroids = model.centroids.drop("class").to_numpy()
    segments = model.charts()[0].spec["layer"][-1]["data"]["values"]
    assert len(segments) == 2
    for x, y in [(each["x" + end], each["y" + end]) for each in segments for end in ("", "2")]:
        nearest = np.sort(np.linalg.norm(centroids - [x, y], axis=1))
        close(nearest[0], nearest[1])


def test_the_command_fits_saves_and_predicts(ogive):
    priors = "setosa=0.2,versicolor=0.4,virginica=0.4"
    fitted = ogive(
        *("discriminate", "example:iris", "species", "petal_length,petal_width"),
        *("--priors", priors, "--shrinkage", "auto", "-o", "model.json"),
    )
    assert "priors: 0.2, 0.4, 0.4" in fitted.stdout
    lines = ogive("predict", "model.json", "example:iris", "--format", "csv").stdout.splitlines()
    assert (lines[0], len(lines)) == ("prediction,p_setosa,p_versicolor,p_virginica", 151)
