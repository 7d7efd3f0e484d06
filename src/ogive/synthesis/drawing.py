"""Draws the new rows a block at a time. A block depends only on the seed and its place."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.random import Generator

from ogive.engine.levels import Levels
from ogive.engine.workers import one_blas_thread
from ogive.summaries.kernel import Codes, Floats
from ogive.synthesis.exact import ExactDraw
from ogive.synthesis.fields import Fields, ValueGrid
from ogive.synthesis.orders import Order, broken, put_in_order
from ogive.synthesis.patterns import Pattern, Study
from ogive.synthesis.shaping import sorted_with_places
from ogive.table.columns import frame_from_columns, pick, take_rows

_MOST_REPAIRS = 40
_BLOCK_CELLS = 330_000
_SMALLEST_BLOCK = 8192


@dataclass(frozen=True)
class DrawBlock:
    """Consecutive new rows of one group, and the share of its rows that they are."""

    pattern: Pattern
    group: int
    start: int
    size: int
    share: float


@dataclass(frozen=True)
class DrawTask:
    """A block, or several small ones. Called with column names, it is a piece of a stream."""

    fields: Fields
    groups: Levels
    blocks: list[DrawBlock]
    method: str
    seed: int
    orders: list[list[Order]]

    @property
    def codes(self) -> Codes:
        """Each row's group."""
        groups = np.array([block.group for block in self.blocks], np.int32)
        return groups.repeat([block.size for block in self.blocks])

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        with one_blas_thread():
            values, codes = map(np.hstack, zip(*map(self._draw, self.blocks), strict=True))
        groups = take_rows(self.groups.labels, self.codes) if self.groups.labels.width else ()
        return pick(frame_from_columns([*groups, *self.fields.columns(values, codes)]), columns)

    def _draw(self, block: DrawBlock) -> tuple[Floats, Codes]:
        pattern = block.pattern
        n_labels = len(self.fields.labels)
        random = np.random.default_rng([self.seed, block.group, block.start])
        codes = pattern.network.draw(block.size, random)
        present = np.ones((len(pattern.mean), block.size), bool)
        values = pattern.mean[:, None].repeat(block.size, axis=1)
        if pattern.gapped.size:
            present[pattern.gapped] = codes[n_labels:] == 0
        values[~present] = np.nan
        if not pattern.varied.size:
            return values, codes[:n_labels]
        indicators = pattern.design.indicators(codes)
        varied = pattern.varied
        grids = [self.fields.numbers[at].grid for at in varied]
        exact = ExactDraw(pattern, grids, present[varied], block.share)
        if self.method == "exact":
            drawn = exact.values(indicators, random)
        else:
            drawn = _on_grids(_INDEPENDENT[self.method](pattern, indicators, random), grids)
        values[varied] = np.where(present[varied], drawn, np.nan)
        orders = self.orders[block.group]
        if broken(values, orders).any():
            put_in_order(values, orders, self.fields.numbers, pattern.ends)
            if self.method == "exact":
                _match_in_order(values, orders, exact)
        return values, codes[:n_labels]


def _match_in_order(values: Floats, orders: list[Order], exact: ExactDraw) -> None:
    """Restore the moments in place. A row that this would put out of order stays as it is."""
    varied = exact.pattern.varied
    held = np.zeros(values.shape, np.bool_)
    for _ in range(_MOST_REPAIRS):
        moved = values.copy()
        matched = exact.matched_again(values[varied], held[varied])
        moved[varied] = np.where(exact.present, matched, np.nan)
        wrong = broken(moved, orders)
        np.copyto(values, moved, where=~wrong.any(axis=0))
        if not wrong.any():
            return
        held |= wrong


def _on_grids(values: Floats, grids: list[ValueGrid | None]) -> Floats:
    for row, grid in zip(values, grids, strict=True):
        if grid:
            row[:] = grid.nearest(row)
    return values


def sheets(study: Study, sizes: list[int], method: str, seed: int) -> list[DrawTask]:
    """All that is needed to draw so many rows in each group."""
    most = max(_BLOCK_CELLS // max(len(study.fields.numbers), 1), _SMALLEST_BLOCK)
    packs: list[list[DrawBlock]] = []
    room = 0
    for group, (pattern, size) in enumerate(zip(study.patterns, sizes, strict=True)):
        count = -(-size // most)
        for start, stop in pairwise(size * at // max(count, 1) for at in range(count + 1)):
            if stop - start > room:
                packs.append([])
                room = most
            packs[-1].append(DrawBlock(pattern, group, start, stop - start, (stop - start) / size))
            room -= stop - start
    return [
        DrawTask(study.fields, study.sample.groups, pack, method, seed, study.orders)
        for pack in packs
    ]


def _gaussian(pattern: Pattern, indicators: Floats, random: Generator) -> Floats:
    values = pattern.links.given(indicators).draw(random)
    return pattern.mean[pattern.varied, None] + pattern.sd[pattern.varied, None] * values


def _copula(pattern: Pattern, indicators: Floats, random: Generator) -> Floats:
    from scipy.special import ndtr

    scores, places = sorted_with_places(pattern.rank_links.given(indicators).draw(random))
    values = np.empty(scores.size)
    for margin, shares, own in zip(pattern.margins, ndtr(scores), places, strict=True):
        values[own] = margin.quantiles(shares)
    return values.reshape(scores.shape)


def _rescale(pattern: Pattern, indicators: Floats, random: Generator) -> Floats:
    """Uniform numbers times the covariance matrix, stretched to the range, moved to the mean."""
    varied = pattern.varied
    sd = pattern.sd[pattern.varied]
    covariance = pattern.links.correlation * np.outer(sd, sd)
    values = covariance @ random.random((len(varied), indicators.shape[1]))
    values -= values.mean(axis=1, keepdims=True)
    width = np.ptp(values, axis=1)
    stretch = (pattern.ends[1] - pattern.ends[0])[varied] / np.where(width > 0, width, 1)
    return pattern.mean[varied, None] + values * stretch[:, None]


_INDEPENDENT = {"gaussian": _gaussian, "copula": _copula, "rescale": _rescale}
