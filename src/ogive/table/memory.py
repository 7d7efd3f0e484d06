"""The memory budget: how much an analysis may hold at once, and so how large a piece of rows is."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ogive.errors import OptionError

_PIECES_PER_BUDGET = 16
_LARGEST_PIECE = 128 * 10**6
_PIECES_PER_CLUSTER = 16
_HELD_BLOCK = 16 * 10**6
_SMALLEST_BUDGET = 1000
_ASSUMED_FREE = 4 * 10**9
_UNITS = "kmgt"
_SIZE = re.compile(rf"(\d+\.?\d*(?:e\d+)?) *(?:([{_UNITS}])(i)?)?b?")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def parse_size(size: float | str) -> int:
    """Bytes, from a number or from text such as "500MB" or "2 GiB"."""
    match = _SIZE.fullmatch(str(size).strip().lower().replace("e+", "e"))
    number = 0.0
    if match:
        power = _UNITS.index(match[2]) + 1 if match[2] else 0
        number = float(match[1]) * (1024 if match[3] else 1000) ** power
    if not _SMALLEST_BUDGET <= number < math.inf:
        raise OptionError(f"memory is {size!r}; give a size of 1KB or more, such as '500MB'.")
    return int(number)


def format_size(size: float) -> str:
    """'1.5 GB'."""
    power = min(int(math.log10(max(size, 1) * 1.0005) // 3), len(_UNITS))
    unit = f"{_UNITS[power - 1].upper()}B" if power else "bytes"
    return f"{size / 1000**power:.3g} {unit}"


def budget(memory: int | None) -> int:
    """A table's `memory` in bytes, or else half of what was free when first asked."""
    return memory or _default_budget()


def piece_bytes(memory: int | None) -> int:
    """The decoded size to aim at for one piece of a stream."""
    return min(budget(memory) // _PIECES_PER_BUDGET, _LARGEST_PIECE)


@dataclass(frozen=True)
class Sizes:
    """How much of a table may be held, and how large its parts are. All are decoded bytes."""

    memory: int | None = None
    on_cluster: bool = False

    @property
    def held(self) -> int:
        """An analysis needs room beside the table for its own copies of columns."""
        return 0 if self.on_cluster else budget(self.memory) // 3

    @property
    def spooled(self) -> int:
        """The most of a pipe's or a compressed file's text to keep in memory."""
        return budget(self.memory) // 8

    def piece(self, total: int) -> int:
        piece = piece_bytes(self.memory)
        return min(piece, max(total // _PIECES_PER_CLUSTER, 2**16)) if self.on_cluster else piece

    def block(self, total: int, columns: int) -> int:
        """A table that will be held is parsed in smaller blocks, whose buffers get reused."""
        piece = self.piece(total)
        return min(piece, max(_HELD_BLOCK, columns * 2**15)) if total <= self.held else piece


@cache
def _default_budget() -> int:
    return max(min([_free_on_machine(), *_free_in_container()]) // 2, 64 * 10**6)


def _free_on_machine() -> int:
    with suppress(OSError, KeyError):
        return 1024 * _counters(Path("/proc/meminfo"))["MemAvailable"]
    with suppress(ImportError):
        import psutil

        return int(psutil.virtual_memory().available)
    return _ASSUMED_FREE


def _free_in_container() -> list[int]:
    """What each control group around this process still allows. Idle file cache counts as free."""
    free = []
    for folder in _control_groups():
        for limit, usage, idle in _CGROUP_FILES:
            with suppress(OSError, ValueError):
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                free.append(room + _counters(folder / "memory.stat").get(idle, 0))
    return free


def _control_groups() -> set[Path]:
    folders = {_CGROUP_ROOT, _CGROUP_ROOT / "memory"}
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers in ("", "memory"):
                own = Path(group.lstrip("/"))
                folders |= {_CGROUP_ROOT / controllers / part for part in (own, *own.parents)}
    return folders


def _counters(path: Path) -> dict[str, int]:
    return {
        name: int(count) for name, count in re.findall(r"(?m)^(\w+):? +(\d+)", path.read_text())
    }
