"""The new rows as a table, held if they are few and otherwise drawn again as they are read."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.engine.progress import Progress, announce
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel, merge
from ogive.synthesis.drawing import DrawTask
from ogive.synthesis.fidelity import Measures
from ogive.synthesis.novelty import MOST_CHECKED, Hashes, hashes
from ogive.table.columns import pick, take_rows
from ogive.table.memory import budget
from ogive.table.names import unused
from ogive.table.table import Piece, Stream, Table

_PREVIEW_ROWS = 600
_MOST_HELD_BYTES = 500 * 10**6


class _DrawnRows(NamedTuple):
    frame: pl.DataFrame
    measures: list[Measures]
    hashes: Hashes


@dataclass(frozen=True)
class Output:
    """The rows, and what one pass over them found. `measures` is keyed by group."""

    table: Table
    measures: dict[int, Measures]
    hashes: Hashes
    preview: pl.DataFrame
    """Each group's first rows, which are in random order."""

    @classmethod
    def of(cls, sheets: list[DrawTask], columns: list[str], memory: int | None) -> Self:
        blocks = [block for sheet in sheets for block in sheet.blocks]
        cells = len(columns) * sum(block.size for block in blocks)
        hold = 8 * cells <= min(budget(memory) // 4, _MOST_HELD_BYTES)
        shown = min(_PREVIEW_ROWS, 100 * _PREVIEW_ROWS // len(sheets[0].groups) + 1)
        measures: dict[int, Measures] = {}
        previews = []
        frames = []
        checked = []
        room = MOST_CHECKED
        worthwhile = cells > thresholds.THREADED_SYNTHESIS * len(blocks)
        drawn = in_parallel(partial(_draw, columns), sheets, worthwhile=worthwhile)
        for done, (sheet, found) in enumerate(zip(sheets, drawn, strict=True), 1):
            start = 0
            firsts = list[int]()
            for block, own in zip(sheet.blocks, found.measures, strict=True):
                measures[block.group] = merge(measures[block.group], own) if block.start else own
                firsts += range(start, start + min(block.size, shown) * (block.start == 0))
                start += block.size
            previews.append(found.frame if len(firsts) == start else take_rows(found.frame, firsts))
            frames += [found.frame] * hold
            checked += [found.hashes[:room]] if room > 0 else []
            room -= start
            announce(Progress(done, len(sheets), start))
        content = pl.concat(frames) if hold else Stream(found.frame.schema, sheets)
        table = Table(content, "synthetic rows", memory=memory)
        return cls(table, measures, np.concatenate(checked), pl.concat(previews))


def _draw(columns: list[str], sheet: DrawTask) -> _DrawnRows:
    fields = sheet.fields
    frame = sheet(columns)
    values = fields.values(frame)
    codes = fields.codes(frame)
    bounds = pairwise(accumulate((block.size for block in sheet.blocks), initial=0))
    measures = [
        Measures.of(block.pattern, fields, values[:, start:stop], codes[:, start:stop])
        for block, (start, stop) in zip(sheet.blocks, bounds, strict=True)
    ]
    return _DrawnRows(frame, measures, hashes(values, codes, sheet.codes))


def appended(real: Rows, new: Table) -> Table:
    """The real rows, then the new ones, marked. With weights, a new row has the average one."""
    extra = []
    schema = dict(new.schema)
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
