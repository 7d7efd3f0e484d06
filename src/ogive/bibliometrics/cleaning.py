"""The record of what was changed on the way from the files to the counts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ogive.engine.workers import in_parallel
from ogive.findings import Finding, Severity

_SCHEMA = {
    "field": pl.String,
    "change": pl.String,
    "count": pl.Int64,
    "reason": pl.String,
    "before": pl.String,
    "after": pl.String,
}
_EXAMPLE_LENGTH = 160
TWINS = "likely twins kept apart"
"""The one kind of change that has a row for each case. They come last."""

# Also "{ann,bo}@example.org", "ann [at] example.org", and the label that may stand before one.
# The last label is a word, so that "mAP@0.5" stays.
AT_SIGN = r"[@＠]|[\[({](?i:at)[\])}]"
EMAIL = (
    r"(?i)[,;.]?\s*(?:(?:e-?mail|electronic)(?: address)?(?:es)?\s*:?\s*)?"
    rf"(?:\{{[^{{}}]*\}}|[\w.%+'’=-]+)\s*(?:{AT_SIGN})\s*(?:[\w-]+\.)+\p{{L}}{{2,}}"
)


@dataclass
class Log:
    """Collects changes and findings as each step runs."""

    changes: list[tuple[str, str, int, str, str | None, str | None]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def changed(self, name: str, change: str, reason: str, cases: pl.DataFrame) -> None:
        """Note a kind of change. `cases` has a row for each: the text before, and any after."""
        if cases.height:
            before, after, *_ = (None if v is None else str(v) for v in (*cases.row(0), None))
            self.changes.append((name, change, cases.height, reason, before, after))

    def found(self, code: str, severity: Severity, message: str) -> None:
        self.findings.append(Finding(code, severity, message))

    def run(self, *steps: Callable[["Log"], Any]) -> list[Any]:
        """Run steps side by side. What they log is kept in the order given, not that of time."""
        logs = [Log() for _ in steps]
        answers = list(in_parallel(lambda at: steps[at](logs[at]), range(len(steps)), most=4))
        for log in logs:
            self.changes += log.changes
            self.findings += log.findings
        return answers

    def table(self) -> pl.DataFrame:
        """A row for each kind of change, with its first example."""
        examples = pl.col("before", "after").str.replace_all(EMAIL, "")
        short = pl.when(examples.str.len_chars() > _EXAMPLE_LENGTH)
        return (
            pl.DataFrame(self.changes, _SCHEMA, orient="row")
            .group_by("field", "change", "reason", maintain_order=True)
            .agg(pl.col("count").sum(), pl.col("before", "after").first())
            .select(*_SCHEMA)
            .sort(pl.col("change") == TWINS, maintain_order=True)
            .with_columns(short.then(examples.str.head(_EXAMPLE_LENGTH) + "…").otherwise(examples))
        )
