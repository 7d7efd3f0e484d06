"""Lays a tidy frame out as a journal prints it, by the standard names of its columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from ogive.caching import cached_property
from ogive.formatting import format_level
from ogive.results import digits, headings
from ogive.results.digits import Numbers
from ogive.results.grid import Role, TextGrid
from ogive.results.values import cells

if TYPE_CHECKING:
    from ogive.results.document import Section

_ESTIMATES = {"difference", "mean", "median", "survival", "r", "trend", "prediction", "percent"}
_ESTIMATES |= {"shift", "alpha", "ratio", "proportion"}
"""Without an `estimate`, `ci_low` and `ci_high` belong to the last of these before them."""
_UNITLESS = {"statistic", "z", "f", "r", "effect_size", "standardized", "skewness", "kurtosis"}
_UNITLESS |= {"smd", "r_without", "item_rest_r", "adjusted_residual", "r_squared", "delta_aic"}
_RATIOS = {"ratio", "odds_ratio", "odds ratio"}
"""As a column's name, or as a row's `measure`."""
_PERCENTS = {"percent", "cumulative"}
_COUNTS = {"n", "count", "missing", "observed", "events", "at_risk", "censored", "total"}
_QUANTILES = {"min", "q25", "median", "q75", "max"}
_PLACES = _QUANTILES | {"mean", "trimmed_mean", "estimate", "difference"}
"""Positions on a scale, which need the digits that show their row's spread."""
_NAMING = {"column", "term", "x", "y", "with", "by", "source"}
"""Columns whose cells are the names of users' columns."""
_ROUNDING = 1e-13
"""Beside its spread, a value this small is rounding error."""


@dataclass(frozen=True)
class _Printed:
    name: str
    heading: str
    cells: list[str]
    numeric: bool


class SectionLayout:
    """One section's first rows. With `keep_names`, descriptions go in footnotes."""

    def __init__(self, section: "Section", most_rows: int, undefined: str, keep_names: bool):
        self.section = section
        self.style = section.style
        self.undefined = undefined
        self.keep_names = keep_names
        shown = section.table.head(most_rows)
        self.height = shown.height
        self.series = {column.name: column for column in shown}
        self.described: dict[str, None] = {}

        self.references = [False] * shown.height
        if shown.schema.get("reference") == pl.Boolean and not self._is_key("reference"):
            self.references = self.series.pop("reference").fill_null(False).to_list()
        self.labels = self.series.pop(section.row_groups) if section.row_groups else None
        names = list(self.series)
        self.stated_keys = max(
            (at + 1 for at, name in enumerate(names) if name in section.key_columns), default=0
        )
        self.keys = self.stated_keys or self._leading_labels()
        self.numbers: dict[str, Numbers] = {
            name: self.series[name].cast(pl.Float64).to_list()
            for name in names[self.keys :]
            if self.series[name].dtype.is_numeric() or self.series[name].dtype == pl.Null
        }
        self.mixed = any(name in _NAMING or name == "parameter" for name in names[: self.keys])
        self.intervals = dict(self._intervals())

    def _is_key(self, name: str) -> bool:
        order = self.section.table.columns
        return any(key in order[order.index(name) :] for key in self.section.key_columns)

    def _leading_labels(self) -> int:
        """Without stated keys, the first column names a row, with any groups that follow it."""
        count = 0
        for name, column in self.series.items():
            is_group = name in self.style.columns and not headings.is_standard(name)
            is_label = not column.dtype.is_numeric() and name not in self.section.figures
            if not (is_group or is_label):
                break
            count += 1
        if count == len(self.series):
            return 1
        if count == 0 and not next(iter(self.series.values())).dtype.is_float():
            return 1
        return count

    def _intervals(self) -> Iterator[tuple[str, str]]:
        """Each column that prints an interval, with the stem of the names of the ends."""
        names = list(self.numbers)
        for at, name in enumerate(names):
            stem = name.removesuffix("_low")
            if stem == name or f"{stem}_high" not in self.numbers:
                continue
            if self.section.headings.get(name) == name:
                continue
            if stem == "ci":
                before = (each for each in reversed(names[:at]) if each in _ESTIMATES)
                free = (each for each in before if f"{each}_low" not in self.numbers)
                yield "estimate" if "estimate" in self.numbers else next(free, name), stem
            else:
                owner = stem.removesuffix("_ci")
                yield owner if owner in self.numbers else name, stem

    def grid(self) -> TextGrid:
        ends = {f"{stem}_{end}" for stem in self.intervals.values() for end in ("low", "high")}
        printed = [
            self._interval(name) if name in self.intervals else self._column(at, name)
            for at, name in enumerate(self.series)
            if name in self.intervals or name not in ends
        ]
        if any(self.references):
            self._mark_references(printed[self.keys :])
        columns = [each.cells for each in printed]
        roles: list[Role] = ["plain"] * self.height
        if self.labels is not None and self.labels.dtype == pl.Boolean:
            roles = ["indented" if is_indented else "plain" for is_indented in self.labels]
        elif self.labels is not None:
            labels = [text and self._named(text) for text in self.labels.cast(pl.String)]
            columns, roles = _under_labels(columns, labels)
        descriptions = [f"{name}: {self.style.descriptions[name]}" for name in self.described]
        return TextGrid(
            header=[each.heading for each in printed],
            columns=columns,
            numeric=[each.numeric for each in printed],
            keys=self.keys,
            footnote=self._cut(),
            over=[self.section.spans.get(each.name, "") for each in printed],
            roles=roles,
            notes=[*self.section.notes, *descriptions],
        )

    def _cut(self) -> str:
        whole = self.section.table.height
        if not self.section.partial and self.height == whole:
            return ""
        total = "" if self.section.partial else f" of {whole:,}"
        return f"First {self.height:,} rows{total}. Save as csv for all of them."

    def _mark_references(self, printed: list[_Printed]) -> None:
        for column in printed:
            is_estimate = column.name in self.intervals or column.name in ("estimate", "ratio")
            for row, is_reference in enumerate(self.references):
                if is_reference and is_estimate:
                    column.cells[row] = "reference"
                elif is_reference and column.cells[row] == self.undefined:
                    column.cells[row] = ""

    def _named(self, text: str) -> str:
        """A column's name or a term, as its reader knows it."""
        for name in self.style.names_in(text):
            in_place = name in self.style.labels and not self.keep_names
            if not in_place and self.style.descriptions[name] not in ("", name):
                self.described[name] = None
        return text if self.keep_names else self.style.term(text)

    def _heading(self, name: str, is_key: bool = False) -> str:
        if name in self.section.headings:
            heading = self.section.headings[name]
            # Under a spanning heading it is a label, which may only happen to be a column's name.
            is_name = heading == name and name not in self.section.spans
            return self._named(name) if is_name and name in self.style.descriptions else heading
        is_users = name in self.style.columns
        if is_key:
            is_ours = name in headings.KEYS and not is_users
            holds_names = name in _NAMING and self._holds_names(name)
            return headings.heading(name) if is_ours or holds_names else self._named(name)
        return name if is_users and not headings.is_standard(name) else headings.heading(name)

    def _holds_names(self, name: str) -> bool:
        column = self.series[name]
        if name not in _NAMING or column.dtype != pl.String:
            return False
        return name not in self.style.columns or all(each in self.style.columns for each in column)

    def _column(self, at: int, name: str) -> _Printed:
        column = self.series[name]
        if name in self.numbers and column.dtype.is_float():
            texts = [text or self.undefined for text in self._figures(name)]
        elif name in self.numbers:
            texts = _counts(column, self.undefined)
        else:
            undefined = "(missing)" if at < self.stated_keys else self.undefined
            texts = cells(column, undefined, label=at < self.keys)
            if self.style.descriptions and self._holds_names(name):
                texts = list(map(self._named, texts))
        numeric = column.dtype.is_numeric() or name in self.section.figures
        return _Printed(name, self._heading(name, at < self.keys), texts, numeric)

    def _figures(self, name: str) -> list[str | None]:
        values = self.numbers[name]
        if self.section.headings.get(name) == name:
            name = ""  # The user's own label says nothing of what the numbers are.
        if name.endswith("p_value") or name.startswith("p_"):
            return digits.p_values(values)
        if name in _RATIOS and self.style.digits is None:
            return [digits.ratio(value, None, None)[0] for value in values]
        values = self._denoised(name, values)
        return digits.fixed(values, self._decimals(name, values))

    def _decimals(self, name: str, values: Numbers) -> list[int]:
        if name == "df" or name.startswith("df_") or name.endswith("_df"):
            return digits.trimmed(values, [1] * self.height)
        if name == "se" and "ci" in self.intervals.values():
            owner = next(owner for owner, stem in self.intervals.items() if stem == "ci")
            return self._interval_decimals(owner)
        if self.style.digits is not None:
            are_counts = _whole(values) if name in _COUNTS else self._all_whole
            return [0 if are_counts else self.style.digits] * self.height
        if name == "statistic" and _largest(values) > 1 and _whole(values):
            return [0] * self.height  # A rank statistic is a count.
        if name in _UNITLESS:
            return [3 if _largest(values) < 1 else 2] * self.height
        if name in _PERCENTS:
            return digits.decimals(values, least=1, mixed=False)
        places = digits.decimals(values, self._details(name, values), mixed=self.mixed)
        alike = [each for each in self.numbers if each in _QUANTILES] if name in _QUANTILES else []
        others = [value for each in alike for value in self.numbers[each]]
        return digits.trimmed([*values, *others], places)

    @cached_property
    def _all_whole(self) -> bool:
        """Whether this is a table of counts, whatever their type."""
        return _PLACES.isdisjoint(self.numbers) and all(map(_whole, self.numbers.values()))

    def _spreads(self, name: str) -> Numbers | None:
        return self.numbers.get("sd", self.numbers.get("se")) if name in _PLACES else None

    def _denoised(self, name: str, values: Numbers) -> Numbers:
        centred = name in _PLACES or name in ("deviation", "squared", "residual", "effect")
        largest = _largest(values) if centred and not self.mixed else 0
        scales = self._spreads(name) or [largest] * self.height
        return [
            0.0 if value and scale and abs(value) < _ROUNDING * scale < math.inf else value
            for value, scale in zip(values, scales, strict=True)
        ]

    def _details(self, name: str, values: Numbers) -> Numbers:
        """The smallest difference that matters in each value."""
        if spreads := self._spreads(name):
            return [
                min(spread, abs(value))
                if value and spread and spread > _ROUNDING * abs(value)
                else value
                for value, spread in zip(values, spreads, strict=True)
            ]
        known = [value for value in values if value is not None and math.isfinite(value)]
        extent = max(known, default=0) - min(known, default=0)
        if extent <= 1e-9 * _largest(values):
            return values
        return [value and min(abs(value), extent) for value in values]

    def _ends(self, name: str) -> tuple[Numbers, Numbers]:
        stem = self.intervals[name]
        return self.numbers[f"{stem}_low"], self.numbers[f"{stem}_high"]

    def _interval_decimals(self, name: str) -> list[int]:
        if self.style.digits is not None:
            return [self.style.digits] * self.height
        values = self.numbers[name]
        lows, highs = self._ends(name)
        details = list(map(_interval_detail, values, lows, highs))
        # An estimate near zero takes its size from its interval.
        sizes = [
            max(abs(value or 0), detail or 0) for value, detail in zip(values, details, strict=True)
        ]
        return digits.decimals(sizes, details, 3 if name in _UNITLESS else None, self.mixed)

    def _interval_texts(self, name: str) -> list[list[str | None]]:
        """Each row's value, low end and high end."""
        values = self.numbers[name]
        lows, highs = self._ends(name)
        texts = digits.fixed([*values, *lows, *highs], self._interval_decimals(name) * 3)
        is_measured = "measure" in self.series and "measure" in self.section.key_columns
        measures = self.series["measure"].to_list() if is_measured else [name] * self.height
        return [
            digits.ratio(values[row], lows[row], highs[row])
            if self.style.digits is None and (name in _RATIOS or measure in _RATIOS)
            else texts[row :: self.height]
            for row, measure in enumerate(measures)
        ]

    def _interval(self, name: str) -> _Printed:
        stem = self.intervals[name]
        texts = self._interval_texts(name)
        ends = [
            f"[{low or self.undefined}, {high or self.undefined}]" if low or high else ""
            for _, low, high in texts
        ]
        kind = "PI" if stem == "pi" or stem.endswith("_pi") else "CI"
        level = self.section.level
        interval = kind if level is None else f"{format_level(level)} {kind}"
        if name == f"{stem}_low":
            of = stem.removesuffix(kind.lower()).rstrip("_")
            heading = f"{interval} of {of}" if of else interval
            heading = self.section.headings.get(stem, heading)
            return _Printed(name, heading, [each or self.undefined for each in ends], True)
        joined = [
            f"{value or self.undefined} {each}".rstrip()
            for (value, *_), each in zip(texts, ends, strict=True)
        ]
        return _Printed(name, f"{self._heading(name)} [{interval}]", joined, True)


def _largest(values: Numbers) -> float:
    return max((abs(value) for value in filter(None, values) if math.isfinite(value)), default=0)


def _whole(values: Numbers) -> bool:
    return all(value % 1 == 0 for value in filter(None, values))


def _interval_detail(value: float | None, low: float | None, high: float | None) -> float | None:
    """About a standard error, so that the ends read apart."""
    size = abs(value or 0)
    if low is None or high is None or not _ROUNDING * size < high - low < math.inf:
        return size
    return min((high - low) / 4, size) if low > 0 else (high - low) / 4


def _counts(column: pl.Series, undefined: str) -> list[str]:
    values = column.to_list()
    if not column.dtype.is_integer():
        return cells(column, undefined)
    grouping = "," if any(abs(value) >= 10_000 for value in filter(None, values)) else ""
    return [undefined if value is None else f"{value:{grouping}}" for value in values]


def _under_labels(
    columns: list[list[str]], labels: list[str | None]
) -> tuple[list[list[str]], list[Role]]:
    """Insert a row for each label, above the run of rows that share it."""
    rows: list[list[str]] = []
    roles: list[Role] = []
    for at, label in enumerate(labels):
        if label and (at == 0 or label != labels[at - 1]):
            rows.append([label, *[""] * (len(columns) - 1)])
            roles.append("label")
        rows.append([column[at] for column in columns])
        roles.append("indented" if label else "plain")
    return [[row[at] for row in rows] for at in range(len(columns))], roles
