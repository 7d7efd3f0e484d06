"""How new the new rows are: copies of real rows, and distances to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.synthesis.fields import Fields
from ogive.synthesis.patterns import Study, members

MOST_CHECKED = 4_000_000
"""Copies are counted among this many new rows, since their hashes are held."""
_PROBES = 400
_PROBES_AT_ONCE = 32

Hashes = NDArray[np.uint64]


def hashes(values: Floats, codes: Codes, groups: Codes) -> Hashes:
    arrays = {str(at): array for at, array in enumerate([*values, *codes, groups])}
    return pl.DataFrame(arrays).hash_rows().to_numpy()


@dataclass(frozen=True)
class _Matches:
    """A mergeable summary: where the hashes of real rows first occur among the new rows'."""

    positions: Integers

    def merge(self, other: Self) -> Self:
        return type(self)(np.union1d(self.positions, other.positions))


def count_copies(rows: Rows, columns: list[str], fields: Fields, new: Hashes) -> int:
    """How many of the new rows equal a real one in every column."""
    new = np.sort(new)
    first = rows.fold(partial(_matches, fields, new), columns).positions
    return int(np.sum(new.searchsorted(new[first], "right") - first))


def _matches(fields: Fields, new: Hashes, batch: Batch) -> _Matches:
    real = np.sort(hashes(fields.values(batch.frame), fields.codes(batch.frame), batch.codes))
    positions = new.searchsorted(real)
    return _Matches(np.unique(positions[new.take(positions, mode="clip") == real]))


def distance_ratio(study: Study, preview: Mapping[int, pl.DataFrame]) -> float | None:
    """The median distance from a new row to its nearest real row, over that between real rows.

    Distances are within groups, in each group's standard deviations, from a sample of rows.
    """
    values = study.fields.values(study.sample.frame)
    groups = members(study.sample)
    from_new = [np.empty(0)]
    from_real = [np.empty(0)]
    for group, frame in preview.items():
        pattern = study.patterns[group]
        probes = _PROBES // len(preview) + 1
        if pattern.varied.size and len(groups[group]) > 1:
            real = pattern.standardised(values[:, groups[group]])
            new = pattern.standardised(study.fields.values(frame.head(probes)))
            own = np.unique(np.linspace(0, real.shape[1] - 1, probes).astype(np.int64))
            from_new.append(_nearest(new, real))
            from_real.append(_nearest(real[:, own], real, own))
    if len(from_real) == 1 or not (usual := np.median(np.concatenate(from_real))):
        return None
    return float(np.median(np.concatenate(from_new)) / usual)


def _nearest(probes: Floats, real: Floats, own: Integers | None = None) -> Floats:
    """Each probe's distance to the nearest real row but itself. A gap counts as the mean."""
    probes, real = np.nan_to_num(probes), np.nan_to_num(real)
    lengths = np.sum(real**2, axis=0)
    nearest = []
    for start in range(0, probes.shape[1], _PROBES_AT_ONCE):
        part = slice(start, start + _PROBES_AT_ONCE)
        squares = (-2 * probes[:, part].T) @ real
        squares += lengths
        if own is not None:
            squares[np.arange(len(squares)), own[part]] = np.inf
        nearest.append(squares.argmin(axis=1))
    return np.linalg.norm(probes - real[:, np.concatenate(nearest)], axis=0)
