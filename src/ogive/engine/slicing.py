"""Each column's distribution, per group, as fine slices: three passes whatever the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.engine.batch import Batch
from ogive.engine.gathering import Gathered
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Floats
from ogive.summaries.random import uniforms
from ogive.summaries.slices import Slices, choose_knots

_SAMPLE = 4096


@dataclass(frozen=True)
class Sliced:
    groups: list[Slices]
    infinite: int


def slice_columns(rows: Rows, columns: Sequence[str]) -> dict[str, Sliced]:
    """A group of up to 4,096 values keeps them all; a larger one is cut at a sample of them."""
    names = list(columns)
    sizes = rows.fold(partial(_sizes, names), names)
    rates = {name: _SAMPLE / np.maximum(finite, 1) for name, (finite, _) in sizes.items()}
    samples = rows.fold(partial(_draw, rates), names)
    knots = {
        name: [
            choose_knots(sample.joined(), whole=rate >= 1)
            for sample, rate in zip(samples[name], rates[name], strict=True)
        ]
        for name in names
    }
    found = rows.fold(partial(_slice, knots), names)
    return {
        name: Sliced([s.counted() if rows.counted else s for s in found[name]], sizes[name][1])
        for name in names
    }


def _sizes(columns: list[str], batch: Batch) -> dict[str, tuple[Floats, int]]:
    sizes = {}
    for name in columns:
        finite = np.isfinite(values := batch.values(name))
        count = np.array([np.count_nonzero(finite)])
        infinite = 0 if count[0] == len(values) else int(np.count_nonzero(np.isinf(values)))
        if batch.n_groups > 1:
            count = np.bincount(batch.codes[finite], minlength=batch.n_groups)
        sizes[name] = count * 1.0, infinite
    return sizes


def _draw(rates: Mapping[str, Floats], batch: Batch) -> dict[str, list[Gathered]]:
    draws = uniforms(0, batch.row_numbers)
    samples = {}
    for name, rate in rates.items():
        picks = np.flatnonzero(draws < (rate[batch.codes] if len(rate) > 1 else rate[0]))
        values = batch.values(name)[picks]
        finite = np.isfinite(values)
        values = values[finite]
        codes = batch.codes[picks[finite]]
        samples[name] = [Gathered([values[codes == code]]) for code in range(len(rate))]
    return samples


def _slice(knots: Mapping[str, list[Floats]], batch: Batch) -> dict[str, list[Slices]]:
    found = {}
    for name, each in knots.items():
        runs = batch.runs(name)
        parts = map(slice, runs.starts, runs.stops)
        found[name] = [
            Slices.of(runs.values[part], None if runs.weights is None else runs.weights[part], at)
            for part, at in zip(parts, each, strict=True)
        ]
    return found
