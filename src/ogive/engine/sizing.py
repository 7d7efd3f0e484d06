"""How many rows a batch should have, for a pass that multiplies columns together."""

from ogive.engine.rows import Rows

_BUILT_VALUES = 2**22
_WORTH_SHARING = 2**25  # Products that take about as long as starting threads.


def batch_rows(rows: Rows, width: int, built: int = 0) -> int:
    """Few enough that threads share a wide table, and that the `built` columns stay small."""
    share = max(-(-rows.size // 4), _WORTH_SHARING // (width + 8) ** 2)
    return max(min(share, _BUILT_VALUES // max(built, 4)), 16 * len(rows.groups), 2048)
