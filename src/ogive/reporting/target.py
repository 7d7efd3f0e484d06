"""The report's section on the column that the user wants explained."""

from dataclasses import replace
from functools import partial
from typing import Any

from ogive.errors import DataError
from ogive.findings import Finding
from ogive.formatting import format_percent, quoted
from ogive.reporting.brief import Brief
from ogive.reporting.leads import Lead, Topic, topic_or_note
from ogive.results.document import Document, Section
from ogive.results.result import Result

_MOST_CORRELATES = 10
_MOST_PREDICTORS = 4
_MOST_FEATURES = 50
_FOLDS = 5
_SEED = 1
_ROWS_PER_PREDICTOR = 15
_LEAST_PRESENT = 0.9
_USEFUL_SHARE = 0.02


def explain_target(brief: Brief, target: str) -> Topic:
    if brief.distinct[target] < 2:
        raise DataError(f"'{target}' does not vary, so there is nothing to explain.")
    is_number = target in brief.numbers and brief.distinct[target] > 2
    parts = []
    leads: list[Lead] = []
    for title, step in (_NUMBER_STEPS if is_number else _LABEL_STEPS).items():
        found = topic_or_note(title, partial(step, brief, target))
        parts += [replace(found.document, title=title)] if found.document else []
        leads += found.leads
    return Topic(Document(f"Target: {target}", {}, [], [], [], parts=parts), leads)


def _document(brief: Brief, found: Result, sections: list[Section], command: str) -> Document:
    """A model's own cautions stay beside it: they are not held to the page's false-alarm rate."""
    findings = [finding for finding in found.findings if finding not in brief.rows.findings]
    charts = found.charts()[:2]
    return Document(
        "", found.conventions, found.sentences(), sections, findings, charts, command=command
    )


def _correlates(brief: Brief, target: str) -> Topic:
    from ogive.association.correlate import correlate

    if len(names := [*brief.searched, *brief.indicators]) < 2:
        return Topic()
    found = correlate(brief.table, names, target=target, **brief.weighting)
    closest = Section(
        "The closest", found.table.drop("y", "covariance").head(_MOST_CORRELATES), ["x"]
    )
    document = _document(brief, found, [closest], brief.command("correlate", target=target))
    return Topic(replace(document, findings=()))


def _regression(brief: Brief, target: str) -> Topic:
    from ogive.models.linear.regress import regress

    usable = [
        n
        for n in (*brief.numbers, *brief.categories)
        if n != target and brief.present[n] >= _LEAST_PRESENT
    ]
    size = brief.rows.groups.weight.sum() if brief.rows.counted else brief.rows.size
    room = int(size * brief.present[target]) // _ROWS_PER_PREDICTOR
    # Columns that the target was derived from are no candidates.
    free = len(set(usable) - set(brief.table.derived_from.get(target, ())))
    options: dict[str, Any] = {
        "best": max(min(_MOST_PREDICTORS, free, room), 1),
        "folds": _FOLDS,
        "seed": _SEED,
    }
    model = regress(brief.table, target, **options, **brief.weighting)
    command = brief.command("regress", target, **options)
    chosen = list(model.scope.inputs)
    share = model.fit["validated_r_squared"] or 0
    message = (
        f"{quoted(chosen)} {'together predict' if len(chosen) > 1 else 'predicts'} '{target}' "
        f"best of the sets of {len(chosen)} tried: {format_percent(share, 0)} of its variance in "
        "rows held out from the choice and the fit."
    )
    if share < _USEFUL_SHARE:
        message = (
            f"No linear model tried predicts '{target}' in held-out rows much better than its mean."
        )
    table = model.table.select("term", "estimate", "standardized")
    document = _document(brief, model, [Section("Coefficients", table, ["term"])], command)
    finding = Finding("predictors", "note", message, (target, *chosen * (share >= _USEFUL_SHARE)))
    return Topic(document, [Lead(finding, command, next(iter(document.charts), None))])


def _discriminant(brief: Brief, target: str) -> Topic:
    from ogive.models.discriminant.discriminate import discriminate

    derived = brief.table.derived_from
    features = [
        name
        for name in (*brief.searched, *brief.indicators)
        if brief.present[name] >= _LEAST_PRESENT
        and target not in (name, *derived.get(name, ()))
        and name not in derived.get(target, ())
    ][:_MOST_FEATURES]
    if not features:
        said = f"There is no number that varies, with values in {_LEAST_PRESENT:.0%} of the rows."
        return Topic(Document("", {}, [said], [], []))
    options: dict[str, Any] = {"shrinkage": "auto"} if brief.rows.size < 5 * len(features) else {}
    model = discriminate(brief.table, target, features, **options, **brief.weighting)
    command = brief.command("discriminate", target, *features, **options)
    message = f"Telling '{target}' apart by {quoted(features, 4)}: "
    first = model.sentences()[0]
    finding = Finding("separation", "note", message + first[0].lower() + first[1:], (target,))
    shown = [
        each for each in model.sections() if each.title in ("Accuracy by class", "Features alone")
    ]
    document = _document(brief, model, shown, command)
    # A model that learned nothing gives way to whatever does go with the target.
    size = -5.5 if any(each.code == "no_better" for each in model.findings) else 0.5
    return Topic(document, [Lead(finding, command, next(iter(document.charts), None), size)])


_NUMBER_STEPS = {"Correlates": _correlates, "Regression": _regression}
_LABEL_STEPS = {"Discriminant": _discriminant}
