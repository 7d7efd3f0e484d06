"""Turns terms into the columns of a design matrix, a batch at a time."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.engine.label_matching import label_codes
from ogive.engine.levels import ValueCounts
from ogive.engine.rows import Rows
from ogive.errors import LimitError, OptionError
from ogive.modelling.formula import MOST_TERMS, Factor, Term, Variable, inputs_of, variables_of
from ogive.results.packing import pack, unpack
from ogive.results.privacy import numbered
from ogive.summaries.double_double import DoubleDouble
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.runs import sum_by
from ogive.table.values.labels import TRUTHS
from ogive.validation import check_choice

_WIDEST_BUILT = 48  # Past this, summing by level is quicker than multiplying indicator columns.

Labels = Mapping[Variable, pl.Series]
"""Each category's levels, the baseline first."""


@dataclass(frozen=True)
class TermBlock:
    """One term's columns. A cell is a combination of its categories' levels, the first fastest."""

    term: Term
    shape: tuple[int, ...]
    contrasts: tuple[bool, ...]
    """For each category, whether its baseline has no column."""
    start: int
    may_be_sparse: bool = True

    @property
    def categories(self) -> list[Factor]:
        return [factor for factor in self.term if factor.variable.categorical]

    @property
    def numbers(self) -> list[Factor]:
        return [factor for factor in self.term if not factor.variable.categorical]

    @property
    def width(self) -> int:
        return math.prod(map(operator.sub, self.shape, self.contrasts))

    @property
    def plain(self) -> bool:
        """Whether it is one variable of numbers, as it is."""
        return len(self.term) == self.term[0].power == 1 and not self.shape

    @property
    def positions(self) -> Integers:
        return np.arange(self.start, self.start + self.width)

    @property
    def sparse(self) -> bool:
        """Whether rows carry the place of their 1, in place of the columns."""
        return self.may_be_sparse and self.width > _WIDEST_BUILT and not self.numbers

    @cached_property
    def levels(self) -> Integers:
        """Each category's level (rows) in each cell (columns)."""
        return np.indices(self.shape[::-1]).reshape(len(self.shape), math.prod(self.shape))[::-1]

    @cached_property
    def cells(self) -> Integers:
        """The cell of each column."""
        return np.flatnonzero((self.levels >= np.array(self.contrasts)[:, None]).all(axis=0))

    @cached_property
    def offsets(self) -> Integers:
        """The column of each cell, or `width` for none. The last is for unknown levels."""
        offsets = np.full(math.prod(self.shape) + 1, self.width)
        offsets[self.cells] = np.arange(self.width)
        return offsets


class Encoded(NamedTuple):
    columns: list[Any]
    """Those of the blocks that are not sparse, as floats or wide numbers."""
    offsets: list[Integers]
    """For each sparse block, each row's column within it."""
    cells: list[Codes]
    """For each block with categories, each row's cell, or -1."""


@dataclass(frozen=True)
class DesignMatrix:
    """Position 0 is the constant's, and position `size` the response's."""

    blocks: tuple[TermBlock, ...]
    labels: Labels
    intercept: bool

    @classmethod
    def of(
        cls, terms: Sequence[Term], labels: Labels, intercept: bool, alone: bool = False
    ) -> Self:
        """As in R, a category has a baseline where the model holds the term without it.

        With `alone`, each term is coded as if it were the only one.
        """
        present = set() if alone or not labels else set(map(frozenset, terms))
        constant = intercept
        contrasts = []
        for term in terms:
            categories = [factor for factor in term if factor.variable.categorical]
            contrasts.append(
                [constant if len(term) == 1 else set(term) - {f} in present for f in categories]
            )
            constant |= len(term) == len(categories) == 1 and not alone
        return cls._coded(terms, contrasts, labels, intercept)

    @classmethod
    def _coded(
        cls, terms: Sequence[Term], contrasts: list[list[bool]], labels: Labels, intercept: bool
    ) -> Self:
        blocks = []
        start = 1
        for term, cuts in zip(terms, contrasts, strict=True):
            shape = tuple(len(labels[f.variable]) for f in term if f.variable.categorical)
            blocks.append(TermBlock(term, shape, tuple(cuts), start))
            start += blocks[-1].width
            if start > MOST_TERMS:
                raise LimitError(
                    f"With '{':'.join(f.name for f in term)}' the model has {start:,} "
                    f"coefficients, and {MOST_TERMS:,} is the most. Merge rare levels, or leave "
                    "that term out."
                )
        used = variables_of(terms) if labels else ()
        return cls(tuple(blocks), {v: labels[v] for v in used if v.categorical}, intercept)

    def with_built_columns(self) -> Self:
        """The same matrix with no sparse block, for a method that changes its columns."""
        return replace(
            self, blocks=tuple(replace(each, may_be_sparse=False) for each in self.blocks)
        )

    @cached_property
    def size(self) -> int:
        return 1 + sum(block.width for block in self.blocks)

    @cached_property
    def variables(self) -> list[Variable]:
        return variables_of(block.term for block in self.blocks)

    @cached_property
    def inputs(self) -> list[str]:
        return inputs_of(self.variables)

    @cached_property
    def labelled(self) -> list[TermBlock]:
        return [block for block in self.blocks if block.shape]

    @cached_property
    def sparse(self) -> list[TermBlock]:
        return [block for block in self.blocks if block.sparse]

    @cached_property
    def owners(self) -> list[TermBlock]:
        """The block of each position from 1."""
        return [block for block in self.blocks for _ in range(block.width)]

    @cached_property
    def dense(self) -> Integers:
        """The positions of the constant, the built columns and the response."""
        return np.flatnonzero([True, *(not block.sparse for block in self.owners), True])

    @cached_property
    def numbers(self) -> Flags:
        """Which positions hold anything but 0 and 1."""
        return np.array([False, *(bool(block.numbers) for block in self.owners), True])

    @cached_property
    def measured(self) -> Flags:
        """Which positions hold data as given, and not exact powers or products."""
        return np.array([True, *(sum(f.power for f in b.numbers) < 2 for b in self.owners), True])

    def texts(self, variable: Variable) -> list[str]:
        """A category's levels as a result shows them."""
        return level_texts(variable, self._shown(variable))

    def without_private_labels(self) -> Self:
        """It has the same names, but cannot encode rows."""
        return replace(self, labels={each: self._shown(each) for each in self.labels})

    def _shown(self, variable: Variable) -> pl.Series:
        labels = self.labels[variable]
        if variable.is_private:
            return numbered(labels.to_frame(), [labels.name]).to_series()
        return labels

    @cached_property
    def names(self) -> list[str]:
        names = ["intercept"]
        for block in self.blocks:
            if not block.shape:
                names.append(":".join(factor.name for factor in block.term))
                continue
            texts = {f: self.texts(f.variable) for f in block.categories}
            for levels in block.levels[:, block.cells].T:
                at = dict(zip(block.categories, levels, strict=True))
                parts = (f"{f.name}[{texts[f][at[f]]}]" if f in at else f.name for f in block.term)
                names.append(":".join(parts))
        return names

    @cached_property
    def built(self) -> int:
        """How many columns are made for each batch, and not just read."""
        return sum(block.width for block in self.blocks if not (block.sparse or block.plain))

    @np.errstate(all="ignore")
    def encode(
        self, frame: pl.DataFrame, exact: bool = False, levels: Mapping[Variable, int] | None = None
    ) -> Encoded:
        """`levels` gives every row one level of some categories, whatever the frame says."""
        read: dict[Variable, Any] = {
            each: label_codes(self.labels[each].to_frame(), each.read(frame).to_frame())
            if each.categorical
            else each.values(frame)
            for each in self.variables
        }
        for variable, level in (levels or {}).items():
            read[variable] = np.full(frame.height, level, np.int32)
        encoded = Encoded([], [], [])
        lift = DoubleDouble.of if exact else np.asarray
        for block in self.blocks:
            if block.plain:
                encoded.columns.append(lift(read[block.term[0].variable]))
                continue
            parts = [lift(read[f.variable]) for f in block.numbers for _ in range(f.power)]
            product = [reduce(operator.mul, parts)] if parts else []
            if not block.shape:
                encoded.columns.extend(product)
                continue
            cells = _cells([read[factor.variable] for factor in block.categories], block.shape)
            encoded.cells.append(cells)
            if block.sparse:
                encoded.offsets.append(block.offsets[cells])
                continue
            ones = (cells == block.cells[:, None]).astype(np.float64)
            encoded.columns.extend(product[0] * one if product else lift(one) for one in ones)
        return encoded

    def centred(self, encoded: Encoded, centre: Floats, groups: Codes) -> Floats:
        """A row for each position: 1, and then its column less the centre of each row's group."""
        columns = np.zeros((self.size, len(groups)))
        columns[0] = 1
        for position, column in zip(self.dense[1:-1], encoded.columns, strict=False):
            columns[position] = column - _of_rows(centre[:, position], groups)
        for block, offsets in zip(self.sparse, encoded.offsets, strict=True):
            ones = np.flatnonzero(offsets < block.width)
            columns[block.start + offsets[ones], ones] = 1
        return columns

    def totals(
        self,
        encoded: Encoded,
        centre: Floats,
        groups: Codes,
        values: Floats,
        codes: Codes,
        size: int,
    ) -> Floats:
        """For each of `size` codes, the sums of `centred` times `values`, without making it."""
        keys = codes.astype(np.intp)
        totals = np.zeros((self.size, size))
        totals[0] = sum_by(keys, values, size)
        for position, column in zip(self.dense[1:-1], encoded.columns, strict=False):
            centred = column - _of_rows(centre[:, position], groups)
            totals[position] = sum_by(keys, centred * values, size)
        for block, offsets in zip(self.sparse, encoded.offsets, strict=True):
            sums = np.bincount(offsets * size + keys, values, (block.width + 1) * size)
            totals[block.positions] = sums.reshape(-1, size)[:-1]
        return totals.T

    def used(self, seen: Sequence[Flags], n_groups: int) -> Flags:
        """The positions that each group's own analysis would have, given the cells that it has."""
        used = np.ones((n_groups, self.size + 1), np.bool_)
        used[:, 0] = self.intercept
        for block, cells in zip(self.labelled, seen, strict=True) if n_groups > 1 else ():
            for levels, size, cut in zip(block.levels, block.shape, block.contrasts, strict=True):
                present = np.zeros((n_groups, size), np.bool_)
                groups, found = np.nonzero(cells)
                present[groups, levels[found]] = True
                present[np.arange(n_groups), present.argmax(axis=1)] &= not cut
                used[:, block.positions] &= present[:, levels[block.cells]]
        return used

    def pack(self) -> dict[str, Any]:
        def variable(each: Variable) -> dict[str, Any]:
            levels = pack(self.labels[each].to_frame()) if each.categorical else None
            return each.pack() | {"levels": levels}

        def factors(block: TermBlock) -> list[dict[str, Any]]:
            cuts = dict(zip(block.categories, block.contrasts, strict=True))
            return [
                {"name": f.name, "variable": self.variables.index(f.variable), "power": f.power}
                | {"baseline": cuts.get(f), "curve": f.curve}
                for f in block.term
            ]

        return {
            "intercept": self.intercept,
            "variables": list(map(variable, self.variables)),
            "terms": list(map(factors, self.blocks)),
        }

    @classmethod
    def unpack(cls, saved: Mapping[str, Any], schema: Mapping[str, pl.DataType]) -> Self:
        variables = [Variable.unpack(v, schema, bool(v["levels"])) for v in saved["variables"]]
        labels = {
            variable: unpack(each["levels"]).to_series()
            for variable, each in zip(variables, saved["variables"], strict=True)
            if variable.categorical
        }
        terms = [
            tuple(
                Factor(f["name"], variables[f["variable"]], f["power"], f.get("curve", ""))
                for f in term
            )
            for term in saved["terms"]
        ]
        cuts = [
            [f["baseline"] for f in term if f["baseline"] is not None] for term in saved["terms"]
        ]
        return cls._coded(terms, cuts, labels, saved["intercept"])


def _of_rows(per_group: Floats, groups: Codes) -> Floats:
    return per_group if len(per_group) == 1 else per_group[groups]


def _cells(codes: list[Codes], shape: tuple[int, ...]) -> Codes:
    if len(codes) == 1:
        return codes[0]
    cells = np.ravel_multi_index(codes, shape, mode="clip", order="F")
    return np.where(np.min(codes, axis=0) < 0, -1, cells).astype(np.int32)


def level_texts(variable: Variable, labels: pl.Series) -> list[str]:
    if variable.truth_labels:
        return [variable.truth_labels[truth] for truth in labels]
    texts = labels.cast(pl.String).to_list()
    return [text.removesuffix(".0") for text in texts] if labels.dtype.is_float() else texts


def find_labels(rows: Rows, terms: Sequence[Term]) -> Labels:
    """Each category's sorted levels among these rows, with any baseline asked for moved first."""
    categories = [variable for variable in variables_of(terms) if variable.categorical]
    if not categories:
        return {}
    asked = {f.variable: f.variable.baseline for term in terms for f in term if f.variable.baseline}
    tallies = rows.fold(partial(_tallies, categories), inputs_of(categories))
    labels = {}
    for variable, tally in zip(categories, tallies, strict=True):
        levels = labels[variable] = tally.levels().labels.to_series()
        if baseline := asked.get(variable):
            texts = level_texts(variable, levels)
            if levels.dtype == pl.Boolean and (truth := TRUTHS.get(baseline.lower())) is not None:
                baseline = level_texts(variable, pl.Series([truth]))[0]
            if variable.is_private and baseline not in texts:
                raise OptionError(f"'{variable.source}' has no label '{baseline}' for a baseline.")
            first = texts.index(
                check_choice(f"the baseline of '{variable.source}'", baseline, texts)
            )
            labels[variable] = levels[[first, *(at for at in range(len(texts)) if at != first)]]
    return labels


def _tallies(categories: list[Variable], batch: Batch) -> list[ValueCounts]:
    return [ValueCounts.of(variable.read(batch.frame).to_frame()) for variable in categories]
