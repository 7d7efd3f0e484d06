"""What a result tells its reader beyond the numbers."""

from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["note", "warning"]


@dataclass(frozen=True)
class Finding:
    """A plain sentence about this data. A warning means that the numbers could mislead."""

    code: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "columns": list(self.columns)}
