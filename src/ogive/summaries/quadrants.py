"""Counts points by quadrant about their means, and lists those far from their cloud."""

import numpy as np

from ogive.summaries.kernel import Codes, Floats, Integers, kernel


@kernel(writes=("quadrants", "far", "squares"), work=lambda x, *_: x.size * 3 // 2)
def place_rows(
    xs: Floats,
    ys: Floats,
    codes: Codes,
    weights: Floats,
    clouds: Floats,
    forced: Integers,
    quadrants: Floats,
    far: Integers,
    squares: Floats,
) -> int:
    """Empty `codes` mean one group, and empty `weights` equal ones. `forced` ends past the rows."""
    count = 0
    passed = 0
    awaited = forced[0]
    for at in range(xs.size):
        if codes.size or not at:
            g = np.uint32(codes[at] if codes.size else 0)
            mean_x, mean_y, tie_x, tie_y = clouds[g, 0], clouds[g, 1], clouds[g, 2], clouds[g, 3]
            x_scale, y_scale, slant, limit = clouds[g, 4], clouds[g, 5], clouds[g, 6], clouds[g, 7]
        x = xs[at] - mean_x
        y = ys[at] - mean_y
        listed = at == awaited
        if listed:
            passed, awaited = passed + 1, forced[passed + 1]
        if not abs(x) + abs(y) < np.inf:
            continue
        i = 3 * (int(x >= -tie_x) + int(x > tie_x)) + int(y >= -tie_y) + int(y > tie_y)
        quadrants[np.uint64(9 * np.int64(g) + i)] += weights[at] if weights.size else 1.0
        along = x * x_scale
        square = along * along + (y * y_scale - along * slant) ** 2
        if (square > limit or listed) and square < np.inf:
            far[count], squares[count] = at, square
            count += 1
    return count
