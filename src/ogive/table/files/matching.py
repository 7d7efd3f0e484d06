"""Matches the columns of files that are read together."""

from collections.abc import Sequence

from ogive.errors import FileError
from ogive.formatting import folded, quoted


class NameMatcher:
    """Gives a file's column names the letter case that they have in the first file."""

    def __init__(self) -> None:
        self.first: dict[str, str] = {}

    def __call__(self, names: list[str]) -> list[str]:
        self.first = self.first or {folded(name): name for name in names}
        spelled = [self.first.get(folded(name), name) for name in names]
        return spelled if len(set(spelled)) == len(names) else names


def check_same_columns(first: str, wanted: Sequence[str], other: str, found: Sequence[str]) -> None:
    lacks, adds = set(wanted) - set(found), set(found) - set(wanted)
    if lacks or adds:
        differences = [f"lacks {quoted(sorted(lacks))}"] if lacks else []
        differences += [f"adds {quoted(sorted(adds))}"] if adds else []
        raise FileError(
            f"'{other}' has other columns than '{first}': it {' and '.join(differences)}. "
            "Files that are read together need the same column names."
        )
