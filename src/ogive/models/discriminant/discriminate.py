"""Tells classes apart by their measurements, and says how well."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress
from numbers import Real
from typing import Any, Literal

import numpy as np

from ogive import thresholds
from ogive.engine.rows import Rows
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted, titled
from ogive.modelling.splits import Split
from ogive.models.discriminant.findings import accuracy, findings_of
from ogive.models.discriminant.predictor import Classifier
from ogive.models.discriminant.result import Discriminant
from ogive.models.discriminant.sample import Priors, TrainingRows
from ogive.models.discriminant.tables import GroupFit, lay_out
from ogive.models.discriminant.training import FitOptions, train
from ogive.models.discriminant.validation import TRAINED, VALIDATED, count_predictions
from ogive.models.prediction import Scope
from ogive.plots.spec import Chart
from ogive.results.style import Style
from ogive.table.columns import take_rows
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import checked

_MOST_FINDINGS_OF_A_KIND = 5
_ROWS_PER_MODEL = 500  # In a batch. Each model has a fixed cost in each batch.
_CLASS_COLUMNS = ("class", "first", "second", "predicted", "validated")


@checked
def discriminate(
    data: Data,
    target: str,
    columns: Names = None,
    *,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    method: Literal["gaussian", "fisher", "least_squares"] = "gaussian",
    priors: Priors = None,
    shrinkage: float | Literal["auto"] | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    seed: int | None = None,
) -> Discriminant:
    """Fit a linear discriminant on the complete rows, and validate it.

    Validation is leave-one-out unless `holdout` or `folds` is given. Rescaling a feature changes
    no prediction.

    Args:
        data: A path, frame, dict, array or `Table`.
        target: The column of class labels.
        columns: The features; by default every other measurement.
        by: One or more columns whose groups each get a model of their own.
        weights: A column of relative weights, for the fit and for the accuracies.
        counts: A column saying how many identical rows each row stands for.
        method: `gaussian` takes normal classes with one covariance, and gives probabilities.
            `fisher` fits each pair of classes, and the pairs vote. `least_squares` regresses the
            classes' indicators.
        priors: For `gaussian`: `"equal"`, or a number per class, by label or in sorted order.
            By default the classes' shares.
        shrinkage: From 0 to 1, or `"auto"`: how far correlations between features are shrunk to
            zero. It steadies a fit with many features.
        holdout: Validate on this share of each class instead.
        folds: Cross-validate with this many stratified folds instead.
        seed: Makes the holdout or the folds repeatable.

    Returns:
        A result whose `.table` has `class` (or `first second`), `constant`, a column per feature.
        Its other members are `.confusion`, `.accuracy`, `.validated_accuracy`, `.axes`,
        `.features`, `.misclassified`, `.predict(new)`.

    >>> model = discriminate("example:iris", "species")
    >>> model.validated_accuracy, model.misclassified["row"].to_list()
    (0.98, [71, 84, 134])
    """
    if priors is not None and method != "gaussian":
        raise OptionError(f"The method '{method}' has no priors. Use 'gaussian', or drop priors.")
    amount = _settle_shrinkage(shrinkage)
    whole = Rows.of(data, None, weights, counts).about(columns, target, by)
    sample = TrainingRows.of(whole, by, target, columns)
    rows = sample.rows
    features = sample.features
    options = FitOptions(method, sample.priors(priors), amount, rows.counted)
    split = Split.of(rows, holdout, folds, seed)

    validators, failures = train(sample, options, split)
    count = partial(count_predictions, list(validators.values()), features, split, rows.weighted)
    tallies = rows.fold(
        count, features, batch_rows=max(thresholds.BATCH_ROWS, _ROWS_PER_MODEL * len(validators))
    )
    labels = sample.classes.labels.to_series()
    names = list(map(sample.classes.name, range(len(labels))))
    group_fits = {
        group: GroupFit(each.fit, found, names, sample.members(group), features, not rows.weighted)
        for (group, each), found in zip(validators.items(), tallies, strict=True)
    }
    _check_tiny(features, group_fits)
    n = sum(group_fit.fit.classes.n.sum() for group_fit in group_fits.values())
    frame = partial(lay_out, sample.groups, labels, group_fits)
    return Discriminant(
        title=titled(
            f"Discriminant for {sample.target} in {rows.table.name}",
            rows.by[:-1],
            pluralize(n, "row"),
        ),
        _content=frame("content"),
        _frame=frame,
        findings=(*sample.findings, *failures, *_findings(sample, group_fits)),
        conventions=rows.conventions | _conventions(options, split, group_fits),
        style=Style.of(rows.table),
        provenance=rows.table.provenance.also_naming(sample.target, _CLASS_COLUMNS),
        _classifier=_classifier(sample, method, group_fits),
        _row_charts=partial(_row_charts, sample, group_fits),
        **_figures(sample, group_fits),
    )


def _settle_shrinkage(shrinkage: float | str | None) -> float | None:
    """The amount, or None to estimate it."""
    if shrinkage is None or shrinkage == "auto":
        return 0.0 if shrinkage is None else None
    if isinstance(shrinkage, bool) or not isinstance(shrinkage, Real) or not 0 <= shrinkage <= 1:
        raise OptionError(f"shrinkage must be from 0 to 1, or 'auto'; got {shrinkage!r}.")
    return float(shrinkage)


def _check_tiny(features: list[str], group_fits: Mapping[int, GroupFit]) -> None:
    widths = np.array(
        [group_fit.tallies.high - group_fit.tallies.low for group_fit in group_fits.values()]
    )
    if (tiny := ((widths > 0) & (widths < 1e-145)).sum(axis=0)).any():
        names = quoted(compress(features, tiny))
        raise DataError(f"The values of {names} are too small to square. Rescale them.")


def _conventions(
    options: FitOptions, split: Split | None, group_fits: Mapping[int, GroupFit]
) -> dict[str, Any]:
    found: dict[str, Any] = {"method": options.method}
    if options.method == "gaussian":
        priors = options.priors
        found["priors"] = "class shares" if priors is None else (priors / priors.sum()).tolist()
        found["covariance"] = "pooled, divided by rows less classes"
    if options.shrinkage != 0:
        amounts = [group_fit.fit.shrinkage for group_fit in group_fits.values()]
        found["shrinkage"] = amounts[0] if len(set(amounts)) == 1 else amounts
    if split:
        return found | {"validation": "stratified"} | split.conventions
    return found | {"validation": "leave-one-out"}


def _findings(sample: TrainingRows, group_fits: Mapping[int, GroupFit]) -> Iterator[Finding]:
    by_code: dict[str, list[tuple[int, Finding]]] = {}
    for group, group_fit in group_fits.items():
        for finding in findings_of(group_fit):
            by_code.setdefault(finding.code, []).append((group, finding))
    for found in by_code.values():
        shown = found[:_MOST_FINDINGS_OF_A_KIND]
        more = len(found) - _MOST_FINDINGS_OF_A_KIND
        for place, (group, finding) in enumerate(shown, 1):
            where = f"In '{sample.groups.name(group)}': " if sample.groups.labels.width else ""
            rest = f" There {'is' if more == 1 else 'are'} {more:,} more like this."
            is_last_shown = more > 0 and place == len(shown)
            message = where + finding.message + (rest if is_last_shown else "")
            yield replace(finding, message=message)


def _figures(sample: TrainingRows, group_fits: Mapping[int, GroupFit]) -> dict[str, Any]:
    """The accuracies over all groups, each counting for its weight."""
    confusion = np.zeros((2, len(sample.classes), len(sample.classes)))
    largest = 0.0
    for group_fit in group_fits.values():
        classes = group_fit.fit.classes
        own = group_fit.members
        confusion[:, own[:, None], own] += group_fit.tallies.confusion[:2] / classes.unit
        largest += classes.weight.max() / classes.unit
    return {
        "accuracy": accuracy(confusion[TRAINED]),
        "validated_accuracy": accuracy(confusion[VALIDATED]),
        "baseline": float(largest / confusion[TRAINED].sum()),
    }


def _classifier(
    sample: TrainingRows, method: str, group_fits: Mapping[int, GroupFit]
) -> Classifier:
    fitted = list(group_fits.values())
    groups = sample.groups.labels
    ends = np.array([[group_fit.tallies.low, group_fit.tallies.high] for group_fit in fitted])
    scope = Scope.of(
        sample.rows.table,
        sample.features,
        take_rows(groups, list(group_fits)) if groups.width else groups,
        {name: ends[:, :, at] for at, name in enumerate(sample.features)},
    )
    rules = [each.fit.rule for each in fitted]
    members = [each.members for each in fitted]
    return Classifier(
        method, sample.classes.labels.to_series(), sample.features, rules, members, scope
    )


def _row_charts(sample: TrainingRows, group_fits: Mapping[int, GroupFit]) -> list[Chart]:
    from ogive.models.discriminant.charts import row_charts

    return row_charts(sample, group_fits)
