"""How many rows a batch should have, for a pass that multiplies columns together."""

from ogive.engine.rows import BATCH_ROWS, Rows

_BUILT_VALUES = 2**22
_WORTH_SHARING = 2**25  # Products that take about as long as starting threads.


def batch_rows(rows: Rows, width: int, built: int = 0) -> int:
    """Few enough that threads share a wide table, and that the `built` columns stay small."""
    n_groups = len(rows.groups)
    share = max(-(-rows.size // 4), _WORTH_SHARING // width**2, 2048)
    most = min(share, max(BATCH_ROWS * (1 if built else 4), 64 * n_groups))
    return max(min(most, _BUILT_VALUES // max(built, 1)), 16 * n_groups, 2048)
