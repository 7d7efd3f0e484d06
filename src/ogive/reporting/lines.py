"""Tells how one column changes along a number: in a line, in a curve, or as a chance."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.association.correlate import correlate
from ogive.association.diagnostics.curves import CurvedPair
from ogive.formatting import format_percent, quoted
from ogive.models.linear.regress import regress
from ogive.plots.point_charts import Axes
from ogive.plots.spec import Chart
from ogive.reporting import phrases
from ogive.reporting.brief import Brief, written
from ogive.reporting.clock import clock_of
from ogive.reporting.differences import in_classes
from ogive.reporting.leads import Lead
from ogive.reporting.links import Pairing
from ogive.reporting.pictures import chance_along, points_and_line
from ogive.reporting.screen import adjusted_values, correlations, is_trait, shares_times
from ogive.structure.glimpse import SeenColumn
from ogive.summaries.kernel import Floats
from ogive.table.names import unused

_BETTER_IN_LOGS = 0.08
_FEWEST_IN_CLASS = 20
_WEAK = 0.03  # Of the variance.


def line(brief: Brief, link: Pairing) -> Lead | None:
    """On the scale where the link is straightest, or by ranks if no scale suits it."""
    x, y = brief.sample[link.x], brief.sample[link.y]
    by_rank = correlation(brief, x.ranks, y.ranks)
    if link.basis == "changes":
        changes = correlations(adjusted_values(brief, [link.x, link.y], link.basis))[0][0, 1]
        if min(by_rank * np.sign(changes), abs(changes)) < 0.2:
            return None
    if link.basis == "rows" and (edges := edges_of_a_hump(brief, x, y)):
        return in_classes(brief, link.y, link.x, edges)
    logged, r = straightest(brief, x, y)
    if r * by_rank <= 0 or r**2 < by_rank**2 / 2 or r**2 > 2 * by_rank**2 + 0.1:
        return _by_rank(brief, link)
    left, right = (
        f"log({written(name)})" if side in logged else written(name)
        for side, name in (("y", link.y), ("x", link.x))
    )
    times = list(brief.structure.time) if shares_times(brief) else []
    formula = f"{left} ~ {right}"
    model, command = brief.run(regress, formula, absorb=times, cluster=brief.cluster)
    row = model.table.row(-1, named=True)
    slope = row["estimate"]
    if slope is None or slope * r <= 0:
        return None
    headline = f"'{link.y}' {phrases.along(slope, link.x)}, {rate(x, slope, logged)}."
    if not link.is_directed:
        together = "rise together" if slope > 0 else "go opposite ways"
        headline = (
            f"'{link.y}' and '{link.x}' {together}: '{link.y}' {phrases.rises(slope)} "
            f"{rate(x, slope, logged)} of '{link.x}'."
        )
    if r**2 < _WEAK:
        headline = f"{headline[:-1]}, though the link is weak."
    if brief.structure.shape == "panel":
        between = f"Comparing one '{brief.structure.unit}' with another"
        headline = f"{between if is_trait(brief, link.x) else 'Over all rows'}, {headline}"
    share = model.fit["within_r_squared" if times else "r_squared"]
    detail = f"A line{' in logarithms' if logged else ''} accounts for "
    detail += f"{format_percent(share, 0)} of its variance"
    detail += f", comparing units at the same {quoted(times)}." if times else "."
    evidence = phrases.estimate(f"Slope of {left} on {right}:", row)
    if link.basis == "changes":
        detail += (
            " Their changes from row to row go together too, so it is not just a shared drift."
        )
        evidence = f"Slope of {left} on {right}: {phrases.amount(slope)}"
    return Lead.told(
        "relationship",
        (link.x, link.y),
        headline,
        detail=detail,
        evidence=f"{evidence}{phrases.clustering(brief.cluster)}.",
        command=command(),
        chart=partial(scatter_with_slope, brief, link.x, link.y, slope, model.fit["n"], logged),
        p_value=row["p_value"],
    )


def edges_of_a_hump(brief: Brief, x: SeenColumn, y: SeenColumn) -> list[float]:
    """Round edges of five classes of x, if y rises and falls over them more than a line does."""
    edges = phrases.round_fifths(x)
    kept = np.isfinite(x.values + y.values)
    classes = np.searchsorted(edges, x.values[kept], "right")
    sizes = np.bincount(classes, brief.weights[kept], len(edges) + 1)
    if len(edges) < 3 or sizes.min() < _FEWEST_IN_CLASS or brief.structure.shape != "flat":
        return []
    means = np.bincount(classes, (brief.weights * y.values)[kept]) / sizes
    errors = np.nanstd(y.values) / np.sqrt(sizes)
    turn = phrases.turn(np.arange(len(means), dtype=float), means)
    if turn is None:
        return []
    top = (turn[0] * means).argmax()
    drops = (abs(means[top] - means[end]) / np.hypot(errors[top], errors[end]) for end in (0, -1))
    return edges if min(drops) > 3 else []


def correlation(brief: Brief, x: Floats, y: Floats) -> float:
    return float(correlations(np.column_stack([x, y]), brief.weights)[0][0, 1])


def straightest(brief: Brief, x: SeenColumn, y: SeenColumn) -> tuple[str, float]:
    """Which of x and y to take logarithms of, and their correlation then."""
    plain = correlation(brief, x.values, y.values)
    fits = {"": (abs(plain) ** 2 + _BETTER_IN_LOGS, plain)}
    if x.levels[0] > 0 and x.levels[-1] > 10 * x.levels[0]:
        r = correlation(brief, np.log(x.values), y.values)
        fits["x"] = r**2, r
        if y.levels[0] > 0:
            r = correlation(brief, np.log(x.values), np.log(y.values))
            # Among amounts of all sizes, a few giants would set a plain line.
            is_vast = all(each.levels[-1] > 15 * np.nanmedian(each.values) for each in (x, y))
            fits["xy"] = r**2 + is_vast, r
    best = max(fits, key=lambda form: fits[form][0])
    return best, fits[best][1]


def rate(x: SeenColumn, slope: float, logged: str = "") -> str:
    if logged == "xy":
        return f"by about {abs(1.1**slope - 1):.1%} for each extra 10%"
    if logged:
        return f"by about {phrases.amount(abs(slope) * np.log(2))} for each doubling"
    step = phrases.step_of(x)
    return f"by about {phrases.amount(abs(slope) * step)} {phrases.per_step(step)}"


@np.errstate(all="ignore")
def scatter_with_slope(
    brief: Brief, x: str, y: str, slope: float, n: int, logged: str = "", key: str = "fitted line"
) -> Chart:
    """The sample, and a line of this slope through its means."""
    points = brief.sample[x].values, brief.sample[y].values
    across = np.log(points[0]) if "x" in logged else points[0]
    up = np.log(points[1]) if "y" in logged else points[1]
    both = np.isfinite(across) & np.isfinite(up)
    ends = np.array([across[both].min(), across[both].max()])
    middle = [np.average(each[both], weights=brief.weights[both]) for each in (across, up)]
    heights = middle[1] + slope * (ends - middle[0])
    ends = np.exp(ends) if "x" in logged else ends
    heights = np.exp(heights) if "y" in logged else heights
    total = int(both.sum()) if brief.rows.counted else n
    return points_and_line(Axes(x, y), points, (ends, heights), total, logged, key)


def _by_rank(brief: Brief, link: Pairing) -> Lead | None:
    found, command = brief.run(correlate, [link.x, link.y], method="spearman")
    row = found.table.row(0, named=True)
    if not row["r"] or (abs(row["r"]) < 0.1 and not link.is_planned):
        return None
    direction = "higher" if row["r"] > 0 else "lower"
    points = brief.sample[link.x].values, brief.sample[link.y].values
    logged = "".join(
        side for side, name in (("x", link.x), ("y", link.y)) if _spans_decades(brief.sample[name])
    )
    is_independent = not brief.cluster and link.basis == "rows"
    name = "Spearman's correlation"
    evidence = phrases.estimate(name, row, "r") if is_independent else f"{name} {row['r']:.3f}"
    return Lead.told(
        "relationship",
        (link.x, link.y),
        f"'{link.y}' tends to be {direction} where '{link.x}' is high "
        f"(rank correlation {row['r']:.2f}).",
        detail="Its shape or a few stray rows would sway a line, so it is measured by ranks.",
        evidence=f"{evidence}.",
        command=command(),
        chart=partial(points_and_line, Axes(link.x, link.y), points, None, row["n"], logged),
        p_value=row["p_value"] if is_independent else None,
    )


def _spans_decades(column: SeenColumn) -> bool:
    return bool(0 < 100 * column.levels[0] < column.levels[-1])


def curve(brief: Brief, x: str, y: str) -> Lead | None:
    found, command = brief.run(correlate, [x, y])
    bent = next((each for each in found.patterns if isinstance(each, CurvedPair)), None)
    if bent is None or bent.y != y:
        return None
    across, up = bent.path
    # Few rows lie beyond a turn near either end, so it may be theirs alone.
    if turn := phrases.turn(across, up):
        seen = brief.sample[x]
        before = np.count_nonzero(seen.values < across[(turn[0] * up).argmax()])
        if min(before, seen.n - before) < max(_FEWEST_IN_CLASS / 2, seen.n / 10):
            return None
    # A turn too slight for the headline is not told beneath it either.
    finding = replace(bent, turns=turn is not None).finding
    return Lead.told(
        "nonlinear",
        (x, y),
        f"'{y}' {phrases.course(x, across, up)}.",
        detail=finding.message,
        evidence=f"Pearson's r {found.table['r'][0]:.3f}, which measures only a straight line.",
        command=command(),
        chart=bent.chart,
    )


def chance(brief: Brief, link: Pairing) -> Lead | None:
    """A yes or no along a number, by logistic regression."""
    event = brief.event(link.y)
    formula = f"{written(link.y)} ~ {written(link.x)}"
    model, command = brief.run(
        regress, formula, family="binomial", success=event.label, cluster=brief.cluster
    )
    if model.table["estimate"][-1] is None:
        return None
    row = model.effects().table.row(0, named=True)
    return chance_lead(brief, "relationship", link.y, link.x, row, command(effects=True))


def chance_lead(
    brief: Brief, code: str, y: str, x: str, effect: dict[str, Any], command: str
) -> Lead | None:
    """`effect` is an average marginal effect."""
    event = brief.event(y)
    slope = effect["estimate"]
    if not slope:
        return None
    step = phrases.step_of(brief.sample[x])
    while abs(slope) * step > 0.4 and not (brief.sample[x].is_whole and step <= 1):
        step /= 10  # A slope holds only for small steps, since a chance stops at 0 and 1.
    points = f"{abs(100 * slope * step):.2g}"
    return Lead.told(
        code,
        (x, y),
        f"The chance that '{y}' is {event.label} {phrases.along(slope, x)}, by about "
        f"{points} percentage points {phrases.per_step(step)}.",
        detail="That is the average slope of a logistic curve.",
        evidence=f"{phrases.estimate('Average marginal effect', effect)}"
        f"{phrases.clustering(brief.cluster)}.",
        command=command,
        chart=partial(chance_along, brief, x, event.happened, f"percent with {y} = {event.label}"),
    )


def adjusted_line(brief: Brief, link: Pairing) -> Lead | None:
    """A unit of a panel against itself, or one series' changes against another's."""
    if link.y not in brief.numbers and link.x in brief.numbers:
        link = Pairing(link.x, link.y, link.strength, link.basis)
    if link.basis == "within" and not _holds_in_ranks(brief, link):
        return None
    derive: dict[str, str] = {}
    terms = []
    for name in (link.y, link.x):
        text = written(name)
        if link.basis == "changes":
            steps, clock = clock_of(brief)
            over = [written(each) for each in (clock, brief.structure.unit) if each]
            made = unused(f"change_in_{'y' if name == link.y else 'x'}", brief.table.schema)
            derive |= steps | {made: f"{text} - lag({text}, {', '.join(over)})"}
            text = made
        elif name not in brief.numbers:
            made = unused("is_y" if name == link.y else "is_x", brief.table.schema)
            derive[made] = f"where({text} == {brief.event(name).value!r}, 1, 0)"
            text = made
        terms.append(text)
    unit = brief.structure.unit
    if link.basis == "within":
        absorb = [str(unit), *(brief.structure.time if shares_times(brief) else ())]
        options: dict[str, Any] = {"absorb": absorb, "cluster": brief.cluster}
        detail = f"Fixed effects of {quoted(absorb)} take out how those differ among themselves."
    else:
        options = {"errors": "robust"}
        detail = "Series that drift would go together by chance, so this compares their changes."
    model, command = brief.run(regress, " ~ ".join(terms), derive=derive, **options)
    row = model.table.row(-1, named=True)
    if row["p_value"] is None or row["p_value"] > 0.05:
        return None
    start = f"Within each '{unit}'" if link.basis == "within" else "From one time to the next"
    return Lead.told(
        "relationship",
        (link.x, link.y),
        f"{start}, {_response(brief, link, row['estimate'])}.",
        detail=detail,
        evidence=f"{phrases.estimate('Slope', row)}{phrases.clustering(options.get('cluster'))}.",
        command=command(),
        chart=partial(_adjusted_scatter, brief, link, row["estimate"], model.fit["n"]),
    )


def _holds_in_ranks(brief: Brief, link: Pairing) -> bool:
    """Where units are of all sizes, the few largest could make a slope by themselves."""
    names = [link.x, link.y]
    if not any(brief.consecutive[name].is_size for name in names):
        return True
    plain = correlations(adjusted_values(brief, names, "within"))[0][0, 1]
    by_rank = correlations(adjusted_values(brief, names, "within", ranked=True))[0][0, 1]
    return bool(by_rank / plain > 0.5) if plain else False


def _response(brief: Brief, link: Pairing, slope: float) -> str:
    cause = f"when '{link.x}' is {brief.event(link.x).label}"
    if link.x in brief.numbers:
        moves = adjusted_values(brief, [link.x], link.basis)[:, 0]
        step = phrases.step_of(SeenColumn(pl.Series(moves)))
        step = max(step, 1) if brief.sample[link.x].is_whole else step
        slope *= step
        cause = f"when '{link.x}' rises by {phrases.amount(step)}"
    if link.y in brief.numbers:
        return f"'{link.y}' {phrases.rises(slope)} by about {phrases.amount(abs(slope))} {cause}"
    subject = f"the chance that '{link.y}' is {brief.event(link.y).label}"
    return f"{subject} {phrases.rises(slope)} by {abs(100 * slope):.2g} percentage points {cause}"


def _adjusted_scatter(brief: Brief, link: Pairing, slope: float, n: int) -> Chart:
    x, y = adjusted_values(brief, [link.x, link.y], link.basis).T
    words = "change in {}" if link.basis == "changes" else "{}, less the unit's usual"
    ends = np.array([np.nanmin(x), np.nanmax(x)])
    heights = np.nanmean(y) + slope * (ends - np.nanmean(x))
    axes = Axes(words.format(link.x), words.format(link.y))
    return points_and_line(axes, (x, y), (ends, heights), n)
