"""What could mislead in one group's discriminant."""

from collections.abc import Iterator

import numpy as np

from ogive.findings import Finding
from ogive.formatting import format_number, format_percent, listed, pluralize, quoted
from ogive.models.discriminant.fisher import Fisher
from ogive.models.discriminant.gaussian import Gaussian
from ogive.models.discriminant.least_squares import IndicatorRegression
from ogive.models.discriminant.tables import GroupFit
from ogive.models.discriminant.validation import RIVAL, TRAINED, VALIDATED
from ogive.summaries.kernel import Flags, Floats

_MASKED = 0.15
_OVERFIT = 0.05
_ENOUGH_HELD_OUT = 20
_UNEQUAL_SPREAD = 4
_ENOUGH_FOR_SPREAD = 20


def accuracy(confusion: Floats) -> float | None:
    return float(confusion.trace() / total) if (total := confusion.sum()) else None


def findings_of(group_fit: GroupFit) -> Iterator[Finding]:
    for check in (_unused, _separating, _small_classes, _missed_classes, _worth, _spread):
        yield from check(group_fit)


def _named(group_fit: GroupFit, which: Flags) -> tuple[str, ...]:
    return tuple(group_fit.feature_names[at] for at in which.nonzero()[0])


def _unused(group_fit: GroupFit) -> Iterator[Finding]:
    dropped = group_fit.fit.pooled.dropped
    constant = group_fit.tallies.low == group_fit.tallies.high
    if names := _named(group_fit, constant):
        message = f"Gave no weight to {quoted(names)}: every row has the same value."
        yield Finding("constant", "note", message, names)
    if names := _named(group_fit, dropped & ~constant):
        message = (
            f"Gave no weight to {quoted(names)}: {'it' if len(names) == 1 else 'each'} follows "
            "from the features before it, so the predictions are the same without it."
        )
        yield Finding("collinear", "warning", message, names)


def _separating(group_fit: GroupFit) -> Iterator[Finding]:
    fit = group_fit.fit
    advice = (
        "Its weight would be infinite, so the coefficients' sizes are arbitrary. Check that it "
        "was not made from the target."
    )
    for at in fit.pooled.separating.nonzero()[0][:3]:
        name = group_fit.feature_names[at]
        means = np.sort(fit.classes.means[:, at])
        if np.isfinite(fit.pooled.diagonal[at]):
            message = (
                f"A combination of '{name}' and the features before it is constant within each "
                "class and differs between classes."
            )
        else:
            every = (np.diff(means) > 1e-9 * np.ptp(means)).all()
            message = (
                f"'{name}' is constant within each class, and alone separates "
                f"{'the' if every else 'some of the'} classes perfectly."
            )
        yield Finding("constant_within", "warning", f"{message} {advice}", (name,))
    if isinstance(fit, Fisher):
        yield from _separating_pairs(group_fit, fit)


def _separating_pairs(group_fit: GroupFit, fit: Fisher) -> Iterator[Finding]:
    for (first, second), pair in fit.pairs.items():
        if names := _named(group_fit, pair.pooled.separating & ~fit.pooled.separating):
            classes = quoted([group_fit.names[first], group_fit.names[second]])
            message = (
                f"Within {classes}, {quoted(names)} "
                "(perhaps with other features) leaves no scatter and separates them perfectly, so "
                "the sizes of that pair's coefficients are arbitrary."
            )
            yield Finding("constant_within", "warning", message, names)
            return


def _small_classes(group_fit: GroupFit) -> Iterator[Finding]:
    if lone := [group_fit.names[at] for at in (group_fit.fit.classes.n == 1).nonzero()[0]]:
        message = (
            f"There is one row only of {quoted(lone)}. Such a class has no spread of its own, and "
            "its row must be wrong in validation, which leaves nothing to learn the class from."
        )
        yield Finding("small_sample", "warning", message)


def _missed_classes(group_fit: GroupFit) -> Iterator[Finding]:
    masked = []
    if isinstance(group_fit.fit, IndicatorRegression) and len(group_fit.members) > 2:
        own = group_fit.recall(TRAINED)
        rival = group_fit.recall(RIVAL)
        masked = np.flatnonzero(rival - own >= _MASKED).tolist()
    if masked:
        shares = listed(
            f"'{group_fit.names[at]}' ({format_percent(own[at])} right, where the method "
            f"'gaussian' gets {format_percent(rival[at])})"
            for at in masked
        )
        message = (
            f"Least squares masks {shares}. The fitted indicator of a class that lies between "
            "others is seldom the largest."
        )
        yield Finding("masked", "warning", message)
    unused = (~group_fit.tallies.confusion[TRAINED].any(axis=0)).nonzero()[0]
    if never := [group_fit.names[at] for at in unused if at not in masked]:
        advice = " priors='equal' gives small classes the same chance as large ones."
        uneven = isinstance(group_fit.fit, Gaussian) and np.ptp(group_fit.fit.priors) > 0.01
        message = f"No row is predicted to be {quoted(never)}.{advice if uneven else ''}"
        yield Finding("never_predicted", "warning", message)


def _worth(group_fit: GroupFit) -> Iterator[Finding]:
    confusion = group_fit.tallies.confusion
    classes = group_fit.fit.classes
    trained = accuracy(confusion[TRAINED]) or 0
    validated = accuracy(confusion[VALIDATED])
    if validated is None:
        return
    tested = float(confusion[VALIDATED].sum())
    n = float(classes.n.sum())
    if tested < min(_ENOUGH_HELD_OUT, n - 0.5):
        about = "" if group_fit.whole else "the weight of about "
        message = (
            f"The validated accuracy rests on {about}{pluralize(max(round(tested), 1), 'row')} "
            "held out, so chance can move it far. Hold out more, or use leave-one-out, the "
            "default."
        )
        yield Finding("small_sample", "warning", message)
    # A small holdout falls short of the training accuracy by chance alone.
    chance = 2 * max(trained * (1 - trained) * (1 / tested - 1 / n), 0) ** 0.5
    if trained - validated > _OVERFIT + chance:
        message = (
            f"Accuracy falls from {format_percent(trained)} in training to "
            f"{format_percent(validated)} in validation, with "
            f"{pluralize(len(group_fit.feature_names), 'feature')} for {pluralize(n, 'row')}. "
            "Trust the second figure."
        )
        advice = " Fewer features or shrinkage may raise it." if not group_fit.fit.shrinkage else ""
        yield Finding("overfit", "warning", message + advice)
    largest = int(classes.shares.argmax())
    if validated <= classes.shares[largest] + 1e-12:
        message = (
            f"The validated accuracy, {format_percent(validated)}, is no better than always "
            f"answering '{group_fit.names[largest]}' ({format_percent(classes.shares[largest])})."
        )
        yield Finding("no_better", "warning", message)


def _spread(group_fit: GroupFit) -> Iterator[Finding]:
    classes = group_fit.fit.classes
    large = (classes.n >= _ENOUGH_FOR_SPREAD).nonzero()[0]
    if not isinstance(group_fit.fit, Gaussian) or len(large) < 2:
        return
    variances = classes.scatter.diagonal(0, 1, 2)[large] / classes.weight[large, None]
    least = variances.min(axis=0)
    ratios = np.sqrt(variances.max(axis=0) / np.where(least > 0, least, np.inf))
    if ratios[at := int(ratios.argmax())] >= _UNEQUAL_SPREAD:
        name = group_fit.feature_names[at]
        wide = large[variances[:, at].argmax()]
        narrow = large[variances[:, at].argmin()]
        message = (
            f"The SD of '{name}' is {format_number(ratios[at], 2)} times as large in "
            f"'{group_fit.names[wide]}' as in '{group_fit.names[narrow]}'. The model takes the "
            "classes to spread alike, so its probabilities are rough."
        )
        yield Finding("unequal_spread", "note", message, (name,))
