"""Deviations from a centre, their squares and z scores, in one sweep."""

import numpy as np

from ogive.summaries.kernel import Codes, Floats, kernel


@kernel(writes=("found",))
def fill_scores(values: Floats, codes: Codes | None, groups: Floats, found: Floats) -> None:
    deviations, squares, scores = found[0], found[1], found[2]
    centre, beyond, anchor, offset, sd = groups[:, 0]
    for row in range(values.size):
        if codes is not None:
            at = np.uint32(codes[row])
            centre, beyond = groups[0, at], groups[1, at]
            anchor, offset, sd = groups[2, at], groups[3, at], groups[4, at]
        deviation = (values[row] - centre) - beyond
        z = ((values[row] - anchor) - offset) / sd
        deviations[row] = deviation
        squares[row] = deviation * deviation
        scores[row] = z
