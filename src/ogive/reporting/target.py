"""The report's section on the column that the user wants explained: its leaks and its drivers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.association.scatter import scatter
from ogive.descriptive.describe import describe
from ogive.errors import DataError
from ogive.findings import Finding
from ogive.formatting import format_number, format_percent, quoted
from ogive.models.discriminant.discriminate import discriminate
from ogive.models.linear.regress import regress
from ogive.plots.spec import Chart
from ogive.reporting import phrases
from ogive.reporting.adjusted import adjusted_effect
from ogive.reporting.brief import Brief, written
from ogive.reporting.drivers import chosen_drivers, leaks
from ogive.reporting.leads import Lead, Topic, confirmed, main_chart
from ogive.reporting.links import Pairing
from ogive.reporting.screen import Screen, adjusted_basis
from ogive.reporting.telling import tell
from ogive.results.document import Section
from ogive.results.result import Result

_MOST_FEATURES = 50
_MOST_APART = 4
_VALIDATION: dict[str, Any] = {"folds": 5, "seed": 1}
_LEAST_PRESENT = 0.9
_USEFUL_SHARE = 0.02


def explain_target(screen: Screen, target: str) -> Topic:
    brief = screen.brief
    if brief.distinct[target] < 2 or target not in screen.at:
        raise DataError(f"'{target}' does not vary, or has too many labels, to be explained.")
    left_out = leaks(screen, target)
    usable = [name for name in screen.names if name not in (target, *left_out)]
    is_drifting = adjusted_basis(brief) == "changes"
    if is_drifting:
        topic = Topic.of("", ["Series that drift are compared by their changes."], [])
    elif target in brief.numbers or brief.distinct[target] == 2:
        topic = _model(screen, target, usable)
    else:
        topic = _discriminant(brief, target, usable)
    leads = [*_leak(brief, target, left_out), *topic.leads]
    if not any(lead.finding.code == "driver" for lead in leads):
        leads += _one_at_a_time(screen, target, usable)
    assert topic.document is not None
    return replace(topic, document=replace(topic.document, title=f"Target: {target}"), leads=leads)


def _leak(brief: Brief, target: str, names: list[str]) -> Iterator[Lead]:
    if not names:
        return
    verb = "copies or defines" if len(names) == 1 else "copy or define"
    headline = f"{quoted(names)} {verb} '{target}', and so cannot explain it."
    message = (
        f"{headline} The search for its drivers leaves out {'it' if len(names) == 1 else 'them'}."
    )
    finding = Finding("leak", "warning", message, (*names, target))
    first = names[0]
    if first in brief.sample and (shown := tell(brief, Pairing(target, first, 1))):
        yield replace(shown, finding=finding, headline=headline)
        return
    found: Result
    is_amount = brief.table.schema[first].is_numeric() and brief.distinct[first] > 12
    if is_amount and target in brief.numbers:
        found, command = brief.run(scatter, first, target)
    else:
        column, by = (target, first) if target in brief.numbers else (first, target)
        found, command = brief.run(describe, column, by=by)
    yield Lead(finding, command(), partial(main_chart, found), headline=headline)


def _one_at_a_time(screen: Screen, target: str, usable: list[str]) -> Iterator[Lead]:
    """For a target that no one model suits: the columns that go with it most, each by itself."""
    at = screen.at[target]
    clear = [name for name in usable if screen.p_value[at, screen.at[name]] * len(usable) < 0.05]
    clear.sort(key=lambda name: -round(screen.between(target, name), 9))
    for rank, name in enumerate(clear[:_MOST_APART]):
        basis = adjusted_basis(screen.brief) if screen.is_adjusted[at, screen.at[name]] else "rows"
        if lead := tell(screen.brief, Pairing(target, name, 0, basis)):
            yield _as_driver(lead, target, name, rank)


def _as_driver(lead: Lead, target: str, name: str, rank: int) -> Lead:
    finding = replace(lead.finding, code="driver", columns=(name, target))
    return replace(lead, finding=finding, size=0.5 - 0.1 * rank)


def _model(screen: Screen, target: str, usable: list[str]) -> Topic:
    brief = screen.brief
    # Whole clusters are held out together, so their own effects could not be validated.
    drivers = chosen_drivers(brief, target, [name for name in usable if name != brief.cluster])
    if not drivers:
        message = f"No column was found that predicts '{target}' better than a constant guess."
        code = "predictors" if target in brief.numbers else "separation"
        summary, command = brief.run(describe, target)
        finding = Finding(code, "note", message, (target,))
        return Topic.of(
            "", [], [Lead(finding, command(), partial(main_chart, summary), -1, message)]
        )
    options: dict[str, Any] = {"cluster": brief.cluster}
    if target not in brief.numbers:
        options |= {"family": "binomial", "success": brief.event(target).label}
    formula = f"{written(target)} ~ {' + '.join(map(brief.term, drivers))}"
    model, command = brief.run(regress, formula, **options, **_VALIDATION)
    accuracy = _accuracy if target in brief.numbers else _discrimination
    leads = [accuracy(brief, model, command(), target, drivers)]
    for rank, name in enumerate(drivers):
        if lead := confirmed(partial(adjusted_effect, brief, model, command, target, name)):
            others = [each for each in drivers if each != name]
            lead = lead.adding(f"This holds {quoted(others)} fixed.") if others else lead
            leads.append(_as_driver(lead, target, name, rank))
    coefficients = model.table.select("term", "estimate", "ci_low", "ci_high", "p_value")
    said = [
        "Drivers were added one at a time, each the one that adds most. They go with the target, "
        "and need not cause it.",
        *model.sentences(),
    ]
    topic = Topic.of("", said, leads, [Section("Coefficients", coefficients, ["term"])], command())
    assert topic.document is not None
    # A model's own cautions stay beside it: they are not held to the page's false-alarm rate.
    cautions = [each for each in model.findings if each not in brief.source.findings]
    return replace(topic, document=replace(topic.document, findings=cautions))


def _accuracy(brief: Brief, model: Any, command: str, target: str, drivers: list[str]) -> Lead:
    share = model.fit["validated_r_squared"] or 0
    error = model.fit["validated_rmse"]
    if error is None:
        raise DataError(f"Too few rows could be held out to judge a model of '{target}'.")
    headline = f"No model tried predicts '{target}' in held-out rows much better than its mean."
    if share >= _USEFUL_SHARE:
        headline = (
            f"{quoted(drivers)} {'predict' if drivers[1:] else 'predicts'} "
            f"{format_percent(share, 0)} of the variation in '{target}'."
        )
    baseline = error / max(1 - share, 1e-300) ** 0.5
    return Lead.told(
        "predictors",
        (target, *drivers),
        headline,
        detail=f"A typical error is {phrases.amount(error)}, against {phrases.amount(baseline)} "
        "for a baseline that always guesses the mean. The rows were held out from the fit, but "
        "not from the choice of drivers.",
        evidence=f"Five-fold validation: R² {format_number(share)}, RMSE {format_number(error)}.",
        command=command,
        chart=partial(main_chart, model),
    )


def _discrimination(
    brief: Brief, model: Any, command: str, target: str, drivers: list[str]
) -> Lead:
    event = brief.event(target)
    frame = pl.DataFrame([brief.sample[name].series for name in drivers])
    chances = model.predict(frame).table["prediction"].to_numpy()
    kept = np.isfinite(chances) & np.isfinite(event.happened)
    right = np.average(((chances > 0.5) == event.happened)[kept], weights=brief.weights[kept])
    share = model.fit["response_mean"]
    return Lead.told(
        "separation",
        (target, *drivers),
        f"From {quoted(drivers)}, a logistic model ranks a case where '{target}' is {event.label} "
        f"above another {format_percent(model.fit['auc'], 0)} of the time; a guess gets 50%.",
        detail=f"Its accuracy is {format_percent(float(right), 0)} on rows that it was fitted to, "
        f"against {format_percent(max(share, 1 - share), 0)} for a baseline that always guesses "
        "the commoner label.",
        evidence=f"AUC {format_number(model.fit['auc'])}; log loss "
        f"{format_number(model.fit['validated_log_loss'])} in five-fold validation.",
        command=command,
        chart=partial(_calibration, model),
    )


def _calibration(model: Any) -> Chart:
    charts: list[Chart] = model.charts()
    return next((each for each in charts if each.name == "calibration"), charts[0])


def _discriminant(brief: Brief, target: str, usable: list[str]) -> Topic:
    features = [
        name
        for name in usable
        if brief.present[name] >= _LEAST_PRESENT
        and (name in brief.numbers or brief.source.is_indicator(name))
    ][:_MOST_FEATURES]
    if not features:
        said = f"There is no number that varies, with values in {_LEAST_PRESENT:.0%} of the rows."
        return Topic.of("", [said], [])
    options: dict[str, Any] = {"shrinkage": "auto"} if brief.rows.size < 5 * len(features) else {}
    model, command = brief.run(discriminate, target, features, **options)
    first, *rest = model.sentences()
    headline = f"Telling '{target}' apart by {quoted(features, 4)}: {first[0].lower()}{first[1:]}"
    shown = [
        each for each in model.sections() if each.title in ("Accuracy by class", "Features alone")
    ]
    # A model that learned nothing gives way to whatever does go with the target.
    size = -5.5 if any(each.code == "no_better" for each in model.findings) else 0.5
    finding = Finding("separation", "note", headline, (target,))
    lead = Lead(finding, command(), partial(main_chart, model), size, headline)
    return Topic.of("", rest, [lead], shown, command())
