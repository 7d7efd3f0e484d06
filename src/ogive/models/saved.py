"""Fitted models as versioned JSON. A file saved by any release must open in every later one.

A saved model is its result's `to_dict()`, with these members besides the usual ones:

    format    "ogive model"
    kind      the function that fitted it
    version   of that kind's layout
    model     what prediction needs, and never a row of data
    types     the column types of each table in the file
    checksum  SHA-256 of everything else, whatever the spacing and the order of keys

To add a kind, subclass `FittedModel` and name it in `_KINDS`. To change a layout, raise the class's
`version`, keep reading the earlier ones in `restore`, and add a file to `tests/models/saved/`.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import polars as pl

from ogive.errors import FileError, OgiveError
from ogive.findings import Finding
from ogive.results.packing import typed_column, types_of
from ogive.results.result import Result, result
from ogive.table.json_values import json_ready
from ogive.table.names import Names
from ogive.table.provenance import Provenance
from ogive.table.reading import Data

if TYPE_CHECKING:
    from ogive.models.prediction import Prediction

FORMAT = "ogive model"
_KINDS = {
    "regress": "linear.result.Regression",
    "fit_curve": "curve.result.CurveFit",
    "discriminate": "discriminant.result.Discriminant",
    "pca": "pca.PCA",
}


@result
class FittedModel(Result):
    """A result that predicts, and that `load` brings back from `.save("model.json")`."""

    kind: ClassVar[str]
    version: ClassVar[int]

    def predict(self, new: Data, *, keep: Names = None) -> "Prediction":
        """A prediction for each row of `new`, after any of its columns named in `keep`."""
        raise NotImplementedError

    def parameters(self) -> dict[str, Any]:
        """The file's `model` member. Arrays may be left as they are; `pack` frames."""
        raise NotImplementedError

    @classmethod
    def restore(cls, saved: "Saved") -> Self:
        """Rebuild the result: `cls(**saved.common(), ...)`."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        members = {"table": self.table, **self.extras()}
        frames = {name: each for name, each in members.items() if isinstance(each, pl.DataFrame)}
        document = {
            "format": FORMAT,
            "kind": self.kind,
            "version": self.version,
            **super().to_dict(),
            "model": json_ready(self.parameters()),
            "types": {name: types_of(frame) for name, frame in frames.items()},
        }
        return document | {"checksum": _checksum(document)}


@dataclass(frozen=True)
class Saved:
    """A file that has passed its checks."""

    path: Path
    members: Mapping[str, Any]

    @property
    def version(self) -> int:
        return int(self.members["version"])

    @property
    def model(self) -> Mapping[str, Any]:
        """What `parameters` gave."""
        return self.members["model"]

    def frame(self, name: str) -> pl.DataFrame:
        """The main table, or a frame that `extras` gave, with its column types."""
        types = self.members["types"][name]
        rows = self.members[name]
        return pl.DataFrame(
            [typed_column(key, kind, [row[key] for row in rows]) for key, kind in types]
        )

    def common(self) -> dict[str, Any]:
        """The fields that every result has."""
        return {
            "title": self.members["title"],
            "_content": self.frame("table"),
            "findings": tuple(
                Finding(each["code"], each["severity"], each["message"], tuple(each["columns"]))
                for each in self.members["findings"]
            ),
            "conventions": self.members["conventions"],
            "provenance": Provenance((self.path,)),
        }


def load(path: str | os.PathLike[str]) -> FittedModel:
    """Open a model saved with `.save("model.json")`. It predicts exactly as it did when fitted.

    Args:
        path: The JSON file. It is only read as data: nothing in it is run.

    Returns:
        The model, with its tables and `.predict(new)`.
    """
    file = Path(path).expanduser()
    members = _read(file)
    if members["kind"] not in _KINDS:
        raise _too_new(file, f"a model of the kind '{members['kind'][:40]}'")
    module, _, name = _KINDS[members["kind"]].rpartition(".")
    kind: type[FittedModel] = getattr(import_module(f"ogive.models.{module}"), name)
    if members["version"] > kind.version:
        raise _too_new(file, f"format version {members['version']} (the newest is {kind.version})")
    if members.pop("checksum", None) != _checksum(members):
        raise _damaged(file, "its contents have changed since it was saved")
    try:
        return kind.restore(Saved(file, members))
    except (LookupError, TypeError, ValueError, OgiveError, pl.exceptions.PolarsError):
        raise _damaged(file, "its parts do not fit together") from None


def _read(file: Path) -> dict[str, Any]:
    try:
        members = json.loads(file.read_bytes())
    except OSError as error:
        raise FileError(f"Cannot read the model '{file}': {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise FileError(
            f"'{file}' is damaged or is not a saved model: it is not complete JSON. A model is "
            "saved with .save('model.json'), or -o model.json."
        ) from None
    if not isinstance(members, dict) or members.get("format") != FORMAT:
        raise FileError(f"'{file}' is not a saved model. Save one from {', '.join(_KINDS)}.")
    if not isinstance(members.get("kind"), str) or not isinstance(members.get("version"), int):
        raise _damaged(file, "it does not say its kind and version")
    return members


def _too_new(file: Path, what: str) -> FileError:
    return FileError(f"'{file}' was saved by a newer ogive: it has {what}. Upgrade to open it.")


def _damaged(file: Path, sign: str) -> FileError:
    return FileError(f"The model '{file}' is damaged: {sign}. Use a good copy, or fit it again.")


def _checksum(members: Mapping[str, Any]) -> str:
    # Tools that reformat JSON write 1.0 as 1, so every number is read as a float.
    plain = json.loads(json.dumps(members), parse_int=float)
    text = json.dumps(plain, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
