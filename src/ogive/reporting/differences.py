"""Tells how groups differ: in the mean of a number, or in the share of a label."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.formatting import format_number, format_p_value, format_percent
from ogive.inference.means.anova import Anova, anova
from ogive.inference.shares.proportions import proportions
from ogive.models.linear.regress import regress
from ogive.reporting import phrases
from ogive.reporting.brief import Brief, written
from ogive.reporting.leads import Lead
from ogive.reporting.pictures import group_estimates
from ogive.table.names import unused

_FEWEST = 5
_ENDS = ("estimate", "ci_low", "ci_high")


def difference(brief: Brief, column: str, by: str, *, is_tested: bool = True) -> Lead | None:
    """A number's mean in each group. Without `is_tested`, the groups are only described."""
    if brief.cluster not in (None, by):
        formula = f"{written(column)} ~ {grouping(brief, by)}"
        model, command = brief.run(regress, formula, cluster=brief.cluster)
        return model_means(brief, "difference", model, command, column, by)
    tested, command = brief.run(anova, column, by=by)
    assert isinstance(tested, Anova)
    every = _by_level(tested.groups, "mean", "ci_low", "ci_high")
    rows, cut = _sizeable(every, tested.groups[:, 1].to_numpy())
    test = tested.table.row(0, named=True)
    if rows.height < 2 or test["effect_size"] is None:
        return None
    evidence = f"Eta squared {format_number(test['effect_size'], 3)}"
    if is_tested and test["p_value"] is not None and brief.structure.shape != "series":
        evidence += f"; {test['test']} test, {format_p_value(test['p_value'])}"
    return Lead.told(
        "difference",
        (column, by),
        _means_headline(brief, column, by, rows, every),
        detail=f"The groups account for {format_percent(test['effect_size'], 0)} of its variance.",
        evidence=f"{evidence}.",
        command=command(),
        chart=partial(group_estimates, brief, rows, by, f"mean of {column}", cut),
        p_value=test["p_value"],
    )


def in_classes(brief: Brief, column: str, name: str, edges: list[float]) -> Lead | None:
    """As `difference`, for classes of the number `name`."""
    by = unused(f"{name} class", brief.table.schema)
    classes = f"cut({written(name)}, {edges})"
    lead = difference(brief.deriving(by, classes, len(edges) + 1), column, by)
    if lead is None:
        return None
    headline = lead.headline.replace(f"'{by}'", f"'{name}'")
    finding = replace(lead.finding, message=headline, columns=(column, name))
    return replace(lead, headline=headline, finding=finding)


def grouping(brief: Brief, by: str) -> str:
    """A column in a formula, with an effect for each of its values."""
    return f"C({written(by)})" if brief.table.schema[by].is_numeric() else written(by)


def _by_level(table: pl.DataFrame, *ends: str) -> pl.DataFrame:
    """A result's first column as `level`, and these three as `estimate ci_low ci_high`."""
    figures = (table[end].alias(name) for end, name in zip(ends, _ENDS, strict=True))
    return pl.DataFrame([table.to_series().alias("level"), *figures])


def _sizeable(rows: pl.DataFrame, sizes: Any) -> tuple[pl.DataFrame, str]:
    """Without groups so small that chance would make them the extremes; and the end of a title."""
    fewest = _fewest(sizes)
    kept = rows.filter(sizes >= fewest).drop_nulls(["level", "estimate"])
    return kept, f" (groups of {fewest:.0f} rows or more)" if (sizes < fewest).any() else ""


def _extremes(rows: pl.DataFrame) -> tuple[dict[str, Any], dict[str, Any]]:
    ranked = rows.sort("estimate", maintain_order=True)
    return ranked.row(-1, named=True), ranked.row(0, named=True)


def _runs_one_way(brief: Brief, by: str, rows: pl.DataFrame) -> bool:
    """Whether the estimates rise or fall along ordered levels, but for small steps back."""
    dtype = brief.table.schema[by]
    if rows.height < 3 or by in brief.taken or not dtype.is_numeric():
        return False
    steps = np.diff(rows["estimate"].to_numpy())
    return bool(abs(steps.sum()) >= 0.8 * np.abs(steps).sum())


def _means_headline(
    brief: Brief, column: str, by: str, rows: pl.DataFrame, every: pl.DataFrame
) -> str:
    """`rows` are those of `every` group that are large enough to tell."""
    if _runs_one_way(brief, by, rows):
        first, last = rows.row(0, named=True), rows.row(-1, named=True)
        start, end = phrases.amounts_apart(first["estimate"], last["estimate"])
        verb = phrases.rises(last["estimate"] - first["estimate"])
        return (
            f"'{column}' {verb} with '{by}': from {start} on average at "
            f"{brief.label(by, first['level'])} to {end} at {brief.label(by, last['level'])}."
        )
    top, bottom = _extremes(rows)
    high, low = phrases.amounts_apart(top["estimate"], bottom["estimate"])
    first_name, second_name = (brief.label(by, each["level"]) for each in (top, bottom))
    ends = [each["estimate"] for each in _extremes(every.drop_nulls(["level", "estimate"]))]
    if rows.height == 2 or ends != [top["estimate"], bottom["estimate"]]:
        return (
            f"'{column}' is higher where '{by}' is {first_name}: {high} on average, against "
            f"{low} for {second_name}."
        )
    return (
        f"'{column}' is highest where '{by}' is {first_name} ({high} on average) and lowest for "
        f"{second_name} ({low})."
    )


def _shares_headline(brief: Brief, column: str, label: str, by: str, rows: pl.DataFrame) -> str:
    top, bottom = _extremes(rows)
    return (
        f"'{column}' is {label} in {phrases.percent(top['estimate'])} of cases where '{by}' is "
        f"{brief.label(by, top['level'])}, against {phrases.percent(bottom['estimate'])} for "
        f"{brief.label(by, bottom['level'])}."
    )


def _in_percents(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns((pl.col(*_ENDS) * 100).clip(0, 100))


def model_means(
    brief: Brief,
    code: str,
    model: Any,
    command: Callable[..., str],
    column: str,
    by: str,
    label: str | None = None,
    *,
    clustered: bool = True,
) -> Lead | None:
    """The means that a fitted model gives the groups. With `label`, they are its shares."""
    table = model.means(by).table
    ends = ("response", "response_low", "response_high") if "response" in table[:, 1:] else _ENDS
    every = _by_level(table, *ends)
    seen = brief.sample[by]
    weights = np.bincount(seen.codes + 1, brief.weights)[1:]
    sizes = dict(zip(seen.labels, weights, strict=True))
    rows, cut = _sizeable(every, np.array([sizes.get(level, 0) for level in every["level"]]))
    if rows.height < 2:
        return None
    evidence = " and ".join(
        phrases.estimate(f"{brief.label(by, each['level'])}:", each) for each in _extremes(rows)
    )
    if label is None:
        headline = _means_headline(brief, column, by, rows, every)
        axis = f"mean of {column}"
    else:
        headline = _shares_headline(brief, column, label, by, rows)
        axis = f"percent with {column} = {label}"
        rows = _in_percents(rows)
    return Lead.told(
        code,
        (column, by),
        headline,
        detail="",
        evidence="Estimated means, "
        f"{evidence}{phrases.clustering(brief.cluster if clustered else None)}.",
        command=command(means=by),
        chart=partial(group_estimates, brief, rows, by, axis, cut),
    )


def association(brief: Brief, column: str, by: str) -> Lead | None:
    """The share of the label that tells the groups apart best."""
    value = _telling_value(brief, column, by)
    label = brief.label(column, value)
    if brief.cluster not in (None, by, column):
        made = unused("share", brief.table.schema)
        derive = {made: f"where({written(column)} == {value!r}, 1, 0)"}
        formula = f"{made} ~ {grouping(brief, by)}"
        model, command = brief.run(
            regress, formula, derive=derive, family="binomial", cluster=brief.cluster
        )
        return model_means(brief, "association", model, command, column, by, label)

    reference = brief.label(by, _lowest_group(brief, column, value, by))
    found, command = brief.run(proportions, column, by=by, success=label, reference=reference)
    rows = _by_level(found.groups, "proportion", "ci_low", "ci_high")
    rows, cut = _sizeable(rows, found.groups[:, 1].to_numpy())
    if rows.height < 2:
        return None
    top = _extremes(rows)[0]["level"]
    gaps = found.table.filter(pl.nth(0) == top, pl.nth(1) == "difference")
    if gaps.is_empty():
        return None
    name = f"Difference in shares, {brief.label(by, top)} less {reference}:"
    axis = f"percent with {column} = {label}"
    return Lead.told(
        "association",
        (column, by),
        _shares_headline(brief, column, label, by, rows),
        detail="",
        evidence=f"{phrases.estimate(name, gaps[:, 1:].row(0, named=True))}.",
        command=command(),
        chart=partial(group_estimates, brief, _in_percents(rows), by, axis, cut),
    )


def _counts(brief: Brief, column: str, by: str) -> Any:
    """The sample's weight in each group (down) and label (across)."""
    labels, groups = brief.sample[column], brief.sample[by]
    both = (labels.codes >= 0) & (groups.codes >= 0)
    keys = (groups.codes * labels.n_levels + labels.codes)[both]
    cells = np.bincount(keys, brief.weights[both], groups.n_levels * labels.n_levels)
    return cells.reshape(groups.n_levels, labels.n_levels)


@np.errstate(all="ignore")
def _telling_value(brief: Brief, column: str, by: str) -> Any:
    seen = brief.sample[column]
    if seen.n_levels == 2:
        return brief.event(column).value
    counts = _counts(brief, column, by)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return seen.level(np.nansum((counts - expected) ** 2 / (expected + _FEWEST), axis=0).argmax())


@np.errstate(all="ignore")
def _lowest_group(brief: Brief, column: str, value: Any, by: str) -> Any:
    labels, groups = brief.sample[column], brief.sample[by]
    counts = _counts(brief, column, by)
    code = labels.labels.index(value)
    sizes = counts.sum(axis=1)
    shares = np.where(sizes >= _fewest(sizes), counts[:, code] / sizes, np.inf)
    return groups.level(np.nanargmin(shares))


def _fewest(sizes: Any) -> float:
    second = np.sort(sizes)[-2:][0]
    return float(min(np.select([sizes.sum() < 100, sizes.sum() < 1000], [3, _FEWEST], 20), second))
