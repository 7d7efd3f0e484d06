"""The report's section on an experiment: the effect of each factor, with the others allowed for."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import polars as pl

from ogive.models.linear.regress import regress
from ogive.plots.effect_chart import effect_lines
from ogive.plots.spec import PALETTE, Chart
from ogive.reporting import phrases
from ogive.reporting.brief import Brief, written
from ogive.reporting.differences import grouping, model_means
from ogive.reporting.leads import ASKED, BENEATH, Lead, Topic, confirmed
from ogive.reporting.screen import Screen
from ogive.results.document import Section
from ogive.structure import vocabulary
from ogive.structure.glimpse import SeenColumn, combined
from ogive.table.kinds import PRIVATE_KINDS

_MOST_OUTCOMES = 2
_MOST_CELLS = 150
_ALPHA = 0.05
_LIKELY = 0.4  # An outcome's chance, beside the likeliest's.
_MOST_ARMS = 6


def experiment(screen: Screen) -> Topic:
    brief = screen.brief
    factors = [name for name in brief.structure.factors if name != brief.target]
    outcomes = [n for n in screen.outcomes if n in brief.numbers and n not in factors]
    outcomes = [n for n in outcomes if not any(brief.are_tied(n, each) for each in factors)]
    outcomes = [name for name in outcomes if screen.standing(name) > _LIKELY]
    # With many runs missing, a model's means would be guesses at cells that nobody saw.
    outcomes = [name for name in outcomes if brief.present[name] > 0.8]
    leads: list[Lead] = []
    sections = []
    commands = []
    for rank, outcome in enumerate(outcomes[:_MOST_OUTCOMES]):
        if rank and screen.between(outcome, outcomes[0]) > 0.6:
            continue
        terms = _terms(brief, factors)
        parts = [*(_term(brief, each) for each in terms), *_random_terms(brief, factors)]
        model, command = brief.run(regress, f"{written(outcome)} ~ {' + '.join(parts)}")
        tests = model.terms
        sections.append(Section(f"Effects on {outcome}", tests, ["term"]))
        commands.append(command(terms=True))
        tested = dict(zip(terms, tests.iter_rows(named=True), strict=False))
        for lead in _effects(brief, model, command, outcome, tested):
            is_asked = outcome == brief.target or lead.finding.columns[1] in brief.by
            leads.append(replace(lead, size=lead.size - 0.6 * rank + ASKED * is_asked))
    if not sections:
        return Topic()
    said = "Each factor is tested in one model with all the others."
    return Topic.of("Experiment", [said], leads, sections, commands[0])


def _random_terms(brief: Brief, factors: list[str]) -> list[str]:
    """For units that are measured repeatedly, unless the factors already tell them apart."""
    units = brief.cluster
    if units is None or units in factors or brief.weighting:
        return []
    cells = combined(*(brief.sample[name] for name in factors))
    is_a_cell = combined(cells, brief.sample[units]).n_levels == cells.n_levels
    return [] if is_a_cell else [f"(1 | {written(units)})"]


def _is_block(brief: Brief, name: str) -> bool:
    """Something was varied, so if every factor may be a block, only those so named are."""
    if all(_may_be_block(brief, each) for each in brief.structure.factors):
        return brief.sample[name].is_named(vocabulary.BLOCKS | vocabulary.UNITS)
    return _may_be_block(brief, name)


def _may_be_block(brief: Brief, name: str) -> bool:
    is_named = brief.sample[name].is_named(vocabulary.BLOCKS | vocabulary.UNITS)
    seen = brief.sample[name]
    is_numbered = not seen.is_number or (seen.is_whole and seen.levels[0] == 1)
    is_small = seen.n_levels >= 10 and seen.sizes.max() <= 6
    # Unnamed blocks are numbered, and each has one run of every kind.
    n_cells = math.prod(brief.distinct[each] for each in brief.structure.factors)
    is_outermost = seen.is_in_runs and seen.n_levels > 3 and n_cells == seen.n
    is_small |= is_outermost and len(brief.structure.factors) > 2 and _is_serial(seen)
    return is_named or name in brief.structure.clusters or (is_numbered and is_small)


def _is_serial(column: SeenColumn) -> bool:
    if column.is_number:
        return bool(column.levels[-1] == column.n_levels)
    return bool(column.unnamed.cast(pl.String).str.contains(r"^([IVX]+|\D*\d+)$").all())


def _terms(brief: Brief, factors: list[str]) -> list[tuple[str, ...]]:
    """Every factor, and each two together if there are runs to spare."""
    varied = [name for name in factors if not _is_block(brief, name)]
    pairs = list(combinations(varied, 2))
    sizes = [math.prod(brief.distinct[name] - 1 for name in pair) for pair in pairs]
    parameters = sum(sizes) + sum(brief.distinct[name] - 1 for name in factors)
    has_room = parameters <= min(0.6 * brief.rows.size, _MOST_CELLS)
    return [*((name,) for name in factors), *(pairs if has_room else ())]


def _term(brief: Brief, factors: tuple[str, ...]) -> str:
    return ":".join(grouping(brief, name) for name in factors)


def _effects(
    brief: Brief,
    model: Any,
    command: Callable[..., str],
    outcome: str,
    tests: dict[tuple[str, ...], dict[str, Any]],
) -> Iterator[Lead]:
    tests = {term: row for term, row in tests.items() if row["p_value"] is not None}
    explained = {term: row["statistic"] * row["df"] for term, row in tests.items()}
    total = sum(explained.values()) + brief.rows.size
    n_crossed = sum(len(term) == 2 for term in tests)
    for term, row in tests.items():
        is_clear = row["p_value"] < _ALPHA
        size = 0.6 + (explained[term] / total) ** 0.5
        if len(term) == 2:
            if row["p_value"] * n_crossed < _ALPHA:
                work = partial(_interaction, brief, model, command, outcome, *term)
                yield from (
                    replace(lead, size=size - 0.1) for lead in filter(None, [confirmed(work)])
                )
            continue
        lead = confirmed(
            partial(
                model_means, brief, "difference", model, command, outcome, term[0], clustered=False
            )
        )
        if lead is None or brief.table.kind(term[0]) in PRIVATE_KINDS:
            continue
        if _is_block(brief, term[0]):
            yield from [replace(lead, size=BENEATH)] if is_clear else []
        elif is_clear:
            yield replace(lead.adding("The other factors are allowed for."), size=size)
        else:
            # A factor that matters only beside another is told with that one.
            crossed = (test for both, test in tests.items() if len(both) == 2 and term[0] in both)
            is_aside = any(test["p_value"] * n_crossed < _ALPHA for test in crossed)
            is_aside |= brief.distinct[term[0]] > _MOST_ARMS
            yield replace(lead.as_unclear(), size=BENEATH if is_aside else 0.4)


def _interaction(
    brief: Brief, model: Any, command: Callable[..., str], outcome: str, first: str, second: str
) -> Lead | None:
    """One factor's gap, at the levels of another where it is widest and narrowest."""
    factor, setting = sorted((first, second), key=brief.distinct.__getitem__)
    table = model.means(factor, setting).table
    rows = table.select(
        "estimate",
        "ci_low",
        "ci_high",
        x=pl.nth(table.columns.index(setting)),
        line=pl.nth(table.columns.index(factor)),
    ).drop_nulls("estimate")
    mean = pl.col("estimate")
    is_pair = brief.distinct[factor] == 2
    gap = mean.last() - mean.first() if is_pair else mean.max() - mean.min()
    gaps = rows.group_by("x", maintain_order=True).agg(gap=gap).sort("gap", maintain_order=True)
    if gaps.height < 2 or brief.distinct[factor] > len(PALETTE):
        return None
    ends = sorted((gaps.row(-1), gaps.row(0)), key=lambda each: -abs(each[1]))
    sign = 1 if ends[0][1] > 0 else -1
    (most, widest), (least, narrowest) = ends
    rows = rows.with_columns(line=pl.Series([brief.label(factor, each) for each in rows["line"]]))
    title = f"Mean of {outcome}, by {setting} and {factor}"
    spec = effect_lines(rows, setting, f"mean of {outcome}", factor)
    return Lead.told(
        "interaction",
        (outcome, factor, setting),
        f"How much '{factor}' matters to '{outcome}' depends on '{setting}': a gap of "
        f"{phrases.amount(sign * widest)} at {brief.label(setting, most)}, but "
        f"{phrases.amount(sign * narrowest)} at {brief.label(setting, least)}.",
        detail="So one average for either factor tells only part of it.",
        evidence="Gaps between estimated means. The section on the experiment has the test.",
        command=command(means=factor, within=setting),
        chart=lambda: Chart(title, spec, f"{title}, with 95% CIs.", "interaction"),
    )
