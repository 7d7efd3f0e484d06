"""The new rows as a table, held if they are few and otherwise drawn again as they are read."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.progress import Step, announce
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel, merge
from ogive.synthesis.drawing import Block, Recipe
from ogive.synthesis.fidelity import Measures
from ogive.synthesis.novelty import MOST_CHECKED, Hashes, hashes
from ogive.table.columns import pick
from ogive.table.memory import budget
from ogive.table.names import unused
from ogive.table.table import Piece, Stream, Table

_PREVIEW_ROWS = 600
_MOST_HELD_BYTES = 500 * 10**6
_WORTH_THREADS = 20_000


class _Drawn(NamedTuple):
    frame: pl.DataFrame
    measures: Measures
    hashes: Hashes


@dataclass(frozen=True)
class Output:
    """The rows, and what one pass over them found. Dicts are keyed by group."""

    table: Table
    measures: dict[int, Measures]
    hashes: Hashes
    preview: dict[int, pl.DataFrame]
    """Each group's first rows, which are in random order."""

    @classmethod
    def of(cls, recipes: list[Recipe], columns: list[str], memory: int | None) -> Self:
        blocks = [block for recipe in recipes for block in recipe.blocks()]
        total = sum(recipe.size for recipe in recipes)
        hold = 8 * total * len(columns) <= min(budget(memory) // 4, _MOST_HELD_BYTES)
        measures: dict[int, Measures] = {}
        preview, frames, checked = {}, [], []
        worthwhile = total * len(columns) > _WORTH_THREADS * len(blocks)
        drawn = in_parallel(partial(_draw, columns), blocks, worthwhile=worthwhile)
        room = MOST_CHECKED
        for done, (block, found) in enumerate(zip(blocks, drawn, strict=True), 1):
            group = block.recipe.group
            if group in measures:
                measures[group] = merge(measures[group], found.measures)
            else:
                measures[group] = found.measures
                shown = min(block.size, _PREVIEW_ROWS, 100 * _PREVIEW_ROWS // len(recipes) + 1)
                preview[group] = found.frame[np.arange(shown)]
            if hold:
                frames.append(found.frame)
            if room > 0:
                checked.append(found.hashes[:room])
                room -= block.size
            announce(Step(done, len(blocks), block.size))
        content = pl.concat(frames) if hold else Stream(found.frame.schema, blocks)
        table = Table(content, "synthetic rows", memory=memory)
        return cls(table, measures, np.concatenate(checked), preview)


def _draw(columns: list[str], block: Block) -> _Drawn:
    recipe, frame = block.recipe, block(columns)
    values, codes = recipe.fields.values(frame), recipe.fields.codes(frame)
    groups = np.full(block.size, recipe.group, np.int32)
    measures = Measures.of(recipe.pattern, recipe.fields, values, codes)
    return _Drawn(frame, measures, hashes(values, codes, groups))


def appended(real: Rows, new: Table) -> Table:
    """The real rows, then the new ones, marked. With weights, a new row has the average one."""
    extra, schema = [], dict(new.schema)
    if (weight := real.selection.weight) is not None:
        each = 1 if real.counted else float(real.groups.weight.sum() / real.size)
        schema[weight] = pl.Int64() if real.counted else pl.Float64()
        extra = [pl.lit(each, schema[weight]).alias(weight)]
    marker = unused("synthetic", schema)
    mark = partial(_marked, schema, pl.lit(False).alias(marker))
    old = replace(new, content=real.map(mark, new.columns).content)
    extra.append(pl.lit(True).alias(marker))
    pieces: list[Piece] = [
        *_pieces(old),
        *(partial(_extended, piece, new.columns, extra) for piece in _pieces(new)),
    ]
    return replace(new, content=Stream(old.schema, pieces))


def _pieces(table: Table) -> list[Piece]:
    content = table.content
    return list(content.pieces) if isinstance(content, Stream) else [partial(pick, content)]


def _marked(schema: dict[str, pl.DataType], marker: pl.Expr, batch: Batch) -> pl.DataFrame:
    columns = [batch.frame.get_column(name).cast(dtype) for name, dtype in schema.items()]
    return pl.DataFrame(columns).with_columns(marker)


def _extended(
    piece: Piece, own: list[str], extra: list[pl.Expr], columns: list[str]
) -> pl.DataFrame:
    return pick(piece(own).with_columns(extra), columns)
