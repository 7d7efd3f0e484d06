"""The report's section on which labels go together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

import numpy as np
import polars as pl

from ogive.engine.tabulation import ContingencyTable
from ogive.findings import Finding
from ogive.formatting import format_percent, pluralize
from ogive.plots.spec import Chart
from ogive.reporting.brief import LABELS_RATE, Brief
from ogive.reporting.differences import chart_by_group, varied
from ogive.reporting.leads import Lead, Topic
from ogive.reporting.roles import names_a_design, names_groups
from ogive.results.document import Document, Section
from ogive.stats.contingency import ObservedCounts
from ogive.summaries.kernel import Floats

_MOST_CHARTS = 4
_MOST_LABELS = 600
_LEAST_V = 0.1  # Cohen's (1988) small effect. A rare outcome made five times as common has 0.12.
_FEWEST = 5  # Rows of a label. Two rarer ones that happen to meet would pass for a strong link.
_NESTED = 1 - 1e-9
_SUGGESTIVE = 0.01


@dataclass(frozen=True)
class _Association:
    column: str
    by: str
    v: float
    sentence: str

    @property
    def size(self) -> float:
        """One column that merely names the other's groups is no discovery."""
        return round(self.v, 9) if self.v < _NESTED else 0


def associations(brief: Brief) -> Topic:
    """Screen every two columns of labels on a sample, and tabulate the clearest on all rows."""
    names = _searched(brief)
    if len(names) < 2:
        return Topic()
    tabulated = (_tabulate(brief, *pair) for pair in varied(brief, _candidates(brief, names)))
    found = [each for each in tabulated if each.v >= _LEAST_V]
    found.sort(key=lambda each: (not {each.column, each.by} & {*brief.asked}, -each.size))
    searched = f"Of {pluralize(len(names) * (len(names) - 1) // 2, 'pair')} of columns of labels"
    rule = f"go together beyond chance, with a Cramér's V of at least {_LEAST_V}."
    if not found:
        return Topic(Document("Labels", {}, [f"{searched}, none was found to {rule}"], [], []))
    charts = [chart_by_group(brief, each.column, each.by) for each in found[:_MOST_CHARTS]]
    leads = [
        Lead(
            Finding("association", "note", each.sentence, (each.column, each.by)),
            brief.command("chisq", each.by, each.column),
            chart or partial(chart_by_group, brief, each.column, each.by),
            2 * each.size - 0.5 + 2 * (each.by in brief.by) + (each.column == brief.target),
            f"'{each.column}' with '{each.by}' (V = {each.v:.2f})",
        )
        for each, chart in zip_longest(found, charts)
    ]
    rows = [(each.column, each.by, each.v) for each in found]
    table = pl.DataFrame(rows, ["column", "with", "Cramér's V"], orient="row")
    document = Document(
        "Labels",
        {},
        [f"{searched}, these are among the clearest. They {rule}"],
        [Section("Associations", table, ["with"])],
        [lead.finding for lead in leads],
        charts,
        command=leads[0].command,
    )
    return Topic(document, leads)


def linked(brief: Brief) -> list[str]:
    """The columns of labels that may go with another, as one must for a grouping to shift it."""
    if len(names := _searched(brief)) < 2:
        return []
    p_value = _screen(brief, names)[1]
    np.fill_diagonal(p_value, 1)
    return [name for name, own in zip(names, p_value, strict=True) if (own < _SUGGESTIVE).any()]


def _searched(brief: Brief) -> list[str]:
    usable = [name for name in brief.categories if brief.distinct[name] <= _MOST_LABELS // 6]
    usable = [name for name in usable if name in brief.asked or not names_a_design(name)]
    fullest = sorted(usable, key=lambda n: (n not in brief.asked, -brief.present[n]))
    sizes = np.cumsum([brief.distinct[name] for name in fullest])
    kept = set(fullest[: np.searchsorted(sizes, _MOST_LABELS, "right")])
    return [name for name in usable if name in kept]


def _candidates(brief: Brief, names: list[str]) -> Iterator[tuple[str, str]]:
    """Outcome and grouping: those asked about first, and last those that one label settles."""
    v, p_value = _screen(brief, names)
    first, second = np.triu_indices(len(names), 1)
    v = v[first, second].round(9)
    asked = np.isin(names, brief.asked)
    clear = (v >= _LEAST_V / 2) & (p_value[first, second] * len(first) < LABELS_RATE)
    keys = np.where(clear, np.where(v < 0.99, v + (asked[first] | asked[second]), 0.01), 0)
    for at in np.argsort(-keys, kind="stable")[: np.count_nonzero(keys)]:
        by, column = sorted((names[first[at]], names[second[at]]), key=partial(_as_outcome, brief))
        yield column, by


def _as_outcome(brief: Brief, name: str) -> tuple[bool, bool, bool, int]:
    """Sorts last the column that is the more natural to explain by the other."""
    return name == brief.target, name not in brief.by, not names_groups(name), -brief.distinct[name]


@np.errstate(all="ignore")
def _screen(brief: Brief, names: list[str]) -> tuple[Floats, Floats]:
    """For each two columns, Cramér's V less what chance would give, and the chance of so much.

    Pearson's statistic is too easily moved by rare labels and the likelihood ratio by thin
    tables, so the smaller of the two is judged.
    """
    from scipy.special import chdtrc, xlogy

    sample = brief.sample
    codes = [brief.codes[name] for name in names]
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    if not brief.rows.counted:  # Scaled to add up to Kish's effective sample size.
        weights = weights / weights.max()
        weights *= weights.sum() / (weights @ weights)
    common = [np.flatnonzero(np.bincount(each, weights)[1:] >= _FEWEST) + 1 for each in codes]
    members = np.vstack(
        [labels[:, None] == each for labels, each in zip(common, codes, strict=True)]
    )
    owner = np.repeat(np.arange(len(codes)), list(map(len, common)))
    owns = np.eye(len(codes))[owner]
    scaled = members * np.sqrt(weights)
    joint = scaled @ scaled.T
    margins = joint @ owns  # Each label's weight, among the rows that have each column.
    n = owns.T @ margins
    sides = owns.T @ (margins > 0) - 1
    expected = margins[:, owner] * margins[:, owner].T / n[np.ix_(owner, owner)]
    ratios = np.where(joint > 0, joint / expected, 0)
    pearson = owns.T @ (joint * ratios) @ owns - n
    likelihood = 2 * owns.T @ xlogy(joint, ratios) @ owns
    df = np.where(np.minimum(sides, sides.T) > 0, sides * sides.T, np.nan)
    shorter = np.minimum(sides, sides.T) * n
    v = np.sqrt(np.maximum(pearson - df, 0) / (shorter - df))
    # A few rows cannot lead.
    v = np.where(v < 0.99, v * np.sqrt(n / weights.sum()), v)
    return np.nan_to_num(v), chdtrc(df, np.minimum(pearson, likelihood))


def _tabulate(brief: Brief, column: str, by: str) -> _Association:
    cells = ContingencyTable.of(brief.rows.complete([by, column]), by, column)
    counts = ObservedCounts(cells.weight * (cells.count.sum() / cells.weight.sum()))
    v = float(counts.effect_size[0])
    if v >= _NESTED:
        fine, coarse = (by, column) if len(cells.down) >= len(cells.across) else (column, by)
        said = f"'{fine}' settles '{coarse}': each of its labels occurs with only one of those."
        return _Association(column, by, v, said)
    # The label that departs most from independence, and the sizeable groups that show it best.
    sizes = cells.count[0].sum(axis=1)
    groups = np.flatnonzero(sizes >= min(4 * _FEWEST, np.sort(sizes)[-2]))
    departures = (counts.residuals[0, groups] ** 2).sum(axis=0)
    label = int(np.argmax((departures / departures.max()).round(9)))
    shares = cells.weight[0, groups, label] / cells.weight[0, groups].sum(axis=1)
    high, low = (cells.down.name(groups[at]) for at in (shares.argmax(), shares.argmin()))
    said = (
        f"'{column}' goes with '{by}' (Cramér's V = {v:.2f}): it is "
        f"'{cells.across.name(label)}' in {_percent(shares.max())} of the cases where '{by}' is "
        f"'{high}', and in {_percent(shares.min())} where it is '{low}'."
    )
    return _Association(column, by, v, said)


def shares_by_group(brief: Brief, x: str, y: str, within: str) -> tuple[str, Chart]:
    """What a reversal between two columns of two labels comes to, in percents, and its chart."""
    by, column = sorted((x, y), key=partial(_as_outcome, brief))
    cells = ContingencyTable.of(brief.rows.grouped(within).complete([x, y, within]), by, column)
    weight = cells.weight[cells.weight.sum(axis=2).all(axis=1)]
    label = int(cells.weight.sum(axis=(0, 1)).argmin())
    overall = cells.weight[:, :, label].sum(axis=0) / cells.weight.sum(axis=(0, 2))
    mix = weight.sum(axis=(1, 2)) / weight.sum()
    standardised = mix @ (weight[:, :, label] / weight.sum(axis=2))
    said = (
        f"'{column}' is '{cells.across.name(label)}' in {_percent(overall[0])} of the cases where "
        f"'{by}' is '{cells.down.name(0)}' and {_percent(overall[1])} where it is "
        f"'{cells.down.name(1)}'; were both spread alike over '{within}', it would be in "
        f"{_percent(standardised[0])} and {_percent(standardised[1])}."
    )
    return said, chart_by_group(brief, column, within, by)


def _percent(share: float) -> str:
    return format_percent(share, 0 if share >= 0.095 else 1)
