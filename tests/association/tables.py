from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from ogive.table.columns import pick
from ogive.table.table import Stream, Table


def gappy(size=240):
    """Related columns with ties, gaps, a curve and a stray row; groups, counts and weights."""
    random = np.random.default_rng(0)
    a, noise = random.normal(size=size), random.normal(size=(3, size))
    c, d = a * a + noise[1] / 3, np.r_[60, (a + noise[2])[1:]]
    c[random.random(size) < 0.15] = d[1:][random.random(size - 1) < 0.1] = np.nan
    columns = {"a": a, "b": (a + noise[0]).round(), "c": c, "d": d}
    return pl.DataFrame(columns, nan_to_null=True).with_columns(
        g=random.choice(["p", "q", "r"], size),
        k=np.r_[1, random.integers(1, 4, size - 1)],
        w=random.uniform(0.5, 4, size),
    )


def in_pieces(frame, memory=None):
    """The same rows as a stream of uneven pieces, one of them empty."""
    cuts = [0, 1, 1, 4, 50, 61, 170, frame.height]
    pieces = [partial(pick, frame[a:b]) for a, b in pairwise(cuts)]
    return Table(Stream(frame.schema, pieces), memory=memory)


def assert_same_result(first, second):
    assert_frame_equal(first.table, second.table, rel_tol=1e-10, abs_tol=1e-13)
    assert [(f.code, f.columns) for f in first.findings] == [
        (f.code, f.columns) for f in second.findings
    ]
