"""Finds the files that a path, glob or folder stands for."""

import glob
import os
from pathlib import Path

from ogive.errors import FileError
from ogive.formatting import nearest

_PART_SUFFIXES = {".parquet", ".pq", ".arrow", ".feather", ".ipc"}
_NO_LABEL = "__HIVE_DEFAULT_PARTITION__"


def expand(pattern: str | os.PathLike[str]) -> list[Path]:
    """The files that a path or glob names, in order."""
    path = Path(os.path.expanduser(pattern))
    if os.path.exists(path):
        return [path]
    if "://" in str(pattern):
        raise FileError(f"'{pattern}' is an address; download the file and give its path.")
    matches = sorted(filter(os.path.isfile, glob.glob(str(path), recursive=True)))
    if not matches:
        beside = glob.glob("*", root_dir=path.parent) if os.path.isdir(path.parent) else []
        hint = nearest(path.name, beside[:1000])
        raise FileError(f"There is no file '{pattern}'. {hint}".rstrip())
    return [Path(match) for match in matches]


def labelled_files(pattern: str | os.PathLike[str]) -> list[tuple[Path, dict[str, str | None]]]:
    """Each file, with the labels of the `key=value` folders that a folder or glob reaches."""
    paths = expand(pattern)
    named = Path(os.path.expanduser(pattern))
    if paths != [named]:
        fixed = next(part for part in named.parents if not glob.has_magic(str(part)))
        return [(path, _labels(path.relative_to(fixed))) for path in paths]
    return _parts_in(named) if named.is_dir() else [(named, {})]


def _parts_in(folder: Path) -> list[tuple[Path, dict[str, str | None]]]:
    parts = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if "=" in name]
        for path in (Path(place, name) for name in names if not name.startswith((".", "_"))):
            parts.append((path, _labels(path.relative_to(folder))))
    partitioned = [part for part in parts if part[1]]
    if partitioned or (parts and all(path.suffix.lower() in _PART_SUFFIXES for path, _ in parts)):
        return sorted(partitioned or parts, key=lambda part: part[0])
    raise FileError(f"'{folder}' is a folder; name a file in it, or several: '{folder}/*.csv'.")


def _labels(path: Path) -> dict[str, str | None]:
    pairs = [part.split("=", 1) for part in path.parent.parts if "=" in part]
    if not pairs:
        return {}
    from urllib.parse import unquote

    return {unquote(key): None if value == _NO_LABEL else unquote(value) for key, value in pairs}
