"""The first pass: class moments, and from them each group's fit and its folds' rules."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.errors import DataError, LimitError
from ogive.findings import Finding
from ogive.formatting import listed, pluralize, quoted
from ogive.modelling.splits import Split
from ogive.models.discriminant.classes import ClassMoments
from ogive.models.discriminant.fisher import Fisher
from ogive.models.discriminant.fit import DiscriminantFit
from ogive.models.discriminant.gaussian import Gaussian
from ogive.models.discriminant.least_squares import IndicatorRegression
from ogive.models.discriminant.metric import best_shrinkage
from ogive.models.discriminant.sample import TrainingRows
from ogive.models.discriminant.validation import Validator
from ogive.summaries.comoments import CoMoments
from ogive.summaries.kernel import Floats
from ogive.table.memory import budget, format_size

METHODS: dict[str, type[DiscriminantFit]] = {
    "gaussian": Gaussian,
    "fisher": Fisher,
    "least_squares": IndicatorRegression,
}
_COPIES = 4  # Of the scatter matrices, while batches are merged.


@dataclass(frozen=True)
class FitOptions:
    """How to fit. Priors are per class; None takes their shares, or estimates the shrinkage."""

    method: str
    priors: Floats | None
    shrinkage: float | None
    counted: bool

    def fit(self, moments: CoMoments) -> DiscriminantFit:
        classes = ClassMoments.of(moments, self.counted)
        priors = classes.shares if self.priors is None else self.priors / self.priors.sum()
        shrinkage = self.shrinkage
        if shrinkage is None:
            shrinkage = best_shrinkage(classes.within, classes.df_within)
        return METHODS[self.method](classes, priors, shrinkage)


def train(
    sample: TrainingRows, options: FitOptions, split: Split | None
) -> tuple[dict[int, Validator], list[Finding]]:
    """A validator for each group that can be fitted, and why the others cannot."""
    n_parts = split.parts if split else 1
    _check_memory(sample, options.method, n_parts)
    moments = sample.rows.fold(partial(_moments, sample.features, split), sample.features)
    validators = {}
    failures = []
    for group in range(len(sample.groups)):
        cells = sample.cells(group)
        own = options
        if options.priors is not None:
            own = replace(options, priors=options.priors[sample.members(group)])
        first = cells.start * n_parts
        stop = cells.stop * n_parts
        parts = [moments.take(slice(first + at, stop, n_parts)) for at in range(n_parts)]
        try:
            validators[group] = _validator(sample, group, own, parts, split)
        except DataError as error:
            if not sample.groups.labels.width:
                raise
            failures.append((sample.groups.name(group), str(error)))
    if not failures:
        return validators, []
    (name, cause) = failures[0]
    names = quoted(name for name, _ in failures)
    if not validators:
        raise DataError(f"No group can be fitted. In '{name}': {cause}")
    message = f"There is no model for {names}, whose rows are left out. In '{name}': {cause}"
    return validators, [Finding("not_fitted", "warning", message, sample.rows.by[:-1])]


def _moments(features: list[str], split: Split | None, batch: Batch) -> CoMoments:
    codes = batch.codes
    count = batch.n_groups
    if split:
        batch, parts = split.spread(batch)
        codes = batch.codes * np.int32(split.parts) + parts
        count = count * split.parts
    return CoMoments.by_code([batch.values(name) for name in features], codes, count, batch.weights)


def _validator(
    sample: TrainingRows,
    group: int,
    options: FitOptions,
    parts: list[CoMoments],
    split: Split | None,
) -> Validator:
    before = list(accumulate(parts, CoMoments.merge))
    _check_finite(sample, before[-1])
    fit = options.fit(before[-1])
    if cause := next(_obstacles(sample, group, fit), None):
        raise DataError(cause)
    folds = None
    if split:
        folds = {}
        after = CoMoments.empty(len(fit.classes), len(sample.features))
        for part in reversed(split.tested):
            trained = options.fit(before[part - 1].merge(after) if part else after)
            _check_trainable(trained.classes, split)
            folds[part] = trained.rule
            after = parts[part].merge(after)
    rival = None
    if isinstance(fit, IndicatorRegression):
        rival = Gaussian(fit.classes, fit.priors, fit.shrinkage).rule
    return Validator(sample.cells(group).start, int(before[-1].rows.sum()), fit, folds, rival)


def _check_trainable(classes: ClassMoments, split: Split) -> None:
    if not classes.df_within:
        way_out = "Hold out less" if split.holdout else "Use more folds"
        raise DataError(
            f"Validation would train on {pluralize(classes.n.sum(), 'row')}, with no two of one "
            f"class. {way_out}, or leave out both holdout and folds."
        )


def _check_finite(sample: TrainingRows, moments: CoMoments) -> None:
    squares = moments.scatter.diagonal(0, 1, 2)
    usable = ((squares < 1e300) & (np.abs(moments.anchor) < 1e145)).min(axis=0)
    if not usable.all():
        names = quoted(name for name, ok in zip(sample.features, usable, strict=True) if not ok)
        raise DataError(f"The values of {names} are too large to square. Rescale them.")


def _obstacles(sample: TrainingRows, group: int, fit: DiscriminantFit) -> Iterator[str]:
    def named(*which: int) -> str:
        return quoted(map(sample.classes.name, sample.members(group)[list(which)]))

    if len(fit.classes) == 1:
        yield f"Every row has the class {named(0)}."
    if not fit.classes.df_within:
        yield (
            f"Each class of '{sample.target}' has one row, so nothing shows how the classes vary. "
            "It takes more rows than classes."
        )
    if fit.pooled.dropped.all():
        yield f"Every feature ({quoted(sample.features)}) is constant, and tells nothing apart."
    fits: list[tuple[tuple[int, ...], DiscriminantFit]] = [((), fit)]
    fits += fit.pairs.items() if isinstance(fit, Fisher) else ()
    for pair, each in fits if not fit.shrinkage else ():
        classes = each.classes
        if each.pooled.separating.any() and each.pooled.rank >= classes.df_within:
            which = named(*pair) or pluralize(len(classes), "class", "classes")
            yield (
                f"There are more features ({len(sample.features):,}) than the "
                f"{pluralize(classes.n.sum(), 'row')} of {which} can support "
                f"({classes.df_within:,.0f}), so any labels would seem to separate perfectly. Use "
                "shrinkage='auto', or name fewer features."
            )


def _check_memory(sample: TrainingRows, method: str, n_parts: int) -> None:
    sizes = sample.groups.rows
    matrices = sizes.sum() * n_parts + (np.sum(sizes * (sizes - 1)) if method == "fisher" else 0)
    needed = _COPIES * 8 * int(matrices) * len(sample.features) ** 2
    if needed > 2 * thresholds.LEAST_ROOM and needed > budget(sample.rows.table.memory):
        fewer = [
            "features",
            "classes",
            *(["groups"] if len(sizes) > 1 else []),
            *(["folds"] if n_parts > 2 else []),
        ]
        raise LimitError(
            f"{pluralize(matrices, 'scatter matrix', 'scatter matrices')} of "
            f"{pluralize(len(sample.features), 'feature')} would take {format_size(needed)}, more "
            f"than the memory budget. Raise memory, or have fewer {listed(fewer)}."
        )
