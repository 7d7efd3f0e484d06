"""What a model's coefficients say, in sentences."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ogive.caching import cached_property
from ogive.formatting import (
    common_format,
    format_number,
    format_p_value,
    format_percent,
    listed,
    pluralize,
    ratio_format,
)
from ogive.modelling.design_matrix import TermBlock
from ogive.modelling.formula import Factor, transform_of
from ogive.modelling.hypotheses import TestedTerm, tested_terms

if TYPE_CHECKING:
    from ogive.models.linear.result import Regression

_TERMS_EXPLAINED = 3
_LEVELS_EXPLAINED = 3
_LOG_STEPS = {
    "log": ("1% more {}", math.log(1.01)),
    "log2": ("twice as much {}", 1.0),
    "log10": ("ten times as much {}", 1.0),
}

Row = dict[str, Any]


def ratio_name(family: str, link: str) -> str | None:
    """What the exponential of a coefficient is, where that has a name."""
    if link == "logit":
        return "odds ratio"
    names = {
        "cox": "hazard ratio",
        "binomial": "risk ratio",
        "poisson": "rate ratio",
        "negative_binomial": "rate ratio",
    }
    return names.get(family, "ratio of means") if link == "log" else None


@dataclass(frozen=True)
class Interpreter:
    """For a model without groups."""

    fit: "Regression"

    def effects(self) -> Iterator[str]:
        """The first term written, which is usually the exposure, and then the strongest others."""
        terms = [term for term in tested_terms(self.fit._model.matrix) if self._rows(term)]
        others = sorted(terms[1:], key=lambda term: -max(map(_strength, self._rows(term))))
        if terms:
            # The exposure's own coefficient cannot be read without its interactions.
            others.sort(key=lambda term: not set(term.positions) <= set(terms[0].within))
        said = (self._sentence(term) for term in [*terms[:1], *others][:_TERMS_EXPLAINED])
        for sentence in dict.fromkeys(filter(None, said)):
            yield sentence if sentence[1:2].isupper() else sentence[0].upper() + sentence[1:]

    @cached_property
    def _table(self) -> dict[str, Row]:
        return {row["term"]: row for row in self.fit.table.rows(named=True) if row["estimate"]}

    def _rows(self, term: TestedTerm) -> list[Row]:
        names = self.fit._model.matrix.names
        return [
            self._table[names[at]] | {"position": at}
            for at in term.positions
            if names[at] in self._table
        ]

    @cached_property
    def _curved(self) -> set[str]:
        """The columns of numbers that enter through more than one function of them."""
        factors = {f for block in self.fit._model.matrix.blocks for f in block.numbers}
        uses = Counter(name for factor in factors for name in factor.variable.inputs)
        return {name for name, count in uses.items() if count > 1}

    def _sentence(self, term: TestedTerm) -> str | None:
        block = term.blocks[0]
        curved = [name for f in block.numbers for name in f.variable.inputs if name in self._curved]
        if curved or any(factor.power > 1 for factor in block.numbers):
            if len(block.term) > 1 or not curved:
                return None
            return (
                f"The effect of {curved[0]} depends on its value, so its coefficients are read "
                "together."
            )
        if len(block.term) > 2 or not all(block.contrasts):
            return None
        rows = sorted(self._rows(term), key=lambda row: -_strength(row))
        if len(block.term) == 2:
            return self._interaction(block, rows[0])
        (factor,) = block.term
        held = self._held(term)
        if not block.shape:
            change, step = self._change(factor)
            if change.startswith("one more unit") and self._link in ("log", "logit"):
                change, step = _readable_step(factor.name, rows[0])
            is_elasticity = step == _LOG_STEPS["log"][1] and (
                self._is_logged or self._link == "log"
            )
            note = (
                f": an elasticity of {format_number(rows[0]['estimate'], 3)}"
                if is_elasticity
                else ""
            )
            return f"{change} goes with {self._size(rows[0], step)}{held}{note}."
        texts = self._texts(factor)
        rows = sorted(rows[:_LEVELS_EXPLAINED], key=lambda row: row["position"])
        first, *others = rows
        levels = [texts[self._levels(block, row)[factor]] for row in rows]
        parts = [f"'{levels[0]}' goes with {self._size(first)}"]
        unit = " times" if self._link in ("log", "logit") else ""
        for level, row in zip(levels[1:], others, strict=True):
            size, interval = self._figures(row, 1)
            parts.append(f"'{level}' with {size}{unit}{interval}")
        return f"against {factor.variable.source} '{texts[0]}', {listed(parts)}{held}."

    def _interaction(self, block: TermBlock, row: Row) -> str:
        levels = self._levels(block, row)
        changes = [self._change(factor, levels.get(factor)) for factor in block.term]
        (first, first_step), (second, second_step) = changes
        figures = self._figures(row, first_step * second_step)
        name = ratio_name(self.fit.family, self._link)
        names = listed(_plain_name(factor) for factor in block.term)
        if name:
            return (
                f"there is an interaction of {names}: the {name} for {first} is multiplied by "
                f"{figures[0]} with {second}{figures[1]}."
            )
        return (
            f"there is an interaction of {names}: the effect of {first} changes by {figures[0]} "
            f"with {second}{figures[1]}."
        )

    def _levels(self, block: TermBlock, row: Row) -> dict[Factor, int]:
        if not block.shape:
            return {}
        cell = block.cells[row["position"] - block.start]
        return dict(zip(block.categories, block.levels[:, cell].tolist(), strict=True))

    def _texts(self, factor: Factor) -> list[str]:
        return self.fit._model.matrix.texts(factor.variable)

    def _change(self, factor: Factor, level: int | None = None) -> tuple[str, float]:
        """A change in a predictor, and what it adds to the column."""
        if level is not None:
            texts = self._texts(factor)
            return f"{factor.variable.source} '{texts[level]}' rather than '{texts[0]}'", 1.0
        function, inner = transform_of(factor.name)
        if function in _LOG_STEPS:
            wording, step = _LOG_STEPS[function]
            return wording.format(inner), step
        scope = self.fit.scope
        if factor.variable.is_column and scope.inputs[factor.variable.source].is_temporal():
            return f"one more day of {factor.name}", 1.0
        if factor.name in scope.ranges and scope.ranges[factor.name].tolist() == [[0, 1]]:
            return f"having {factor.name} at 1 rather than 0", 1.0
        return f"one more unit of {factor.name}", 1.0

    def _held(self, term: TestedTerm) -> str:
        matrix = self.fit._model.matrix
        own = set(term.blocks[0].term)
        partners = dict.fromkeys(
            f for at in term.within for f in matrix.owners[at - 1].term if f not in own
        )
        conditions = dict.fromkeys(
            f"{f.variable.source} is '{self._texts(f)[0]}'"
            if f.variable.categorical
            else f"{f.curve or f.name} is 0"
            for f in partners
        )
        if conditions:
            return f" where {listed(conditions)}"
        is_adjusted = len(matrix.blocks) > 1 or "absorbed" in self.fit.conventions
        return ", other terms held fixed" if is_adjusted else ""

    @property
    def _link(self) -> str:
        return self.fit._model.link.name

    @property
    def _is_logged(self) -> bool:
        return self._link == "identity" and transform_of(self.fit.response)[0] == "log"

    def _figures(self, row: Row, step: float) -> tuple[str, str]:
        """An estimate for a reader, and its interval in brackets if it has one."""
        sizes = [
            step * row[key] for key in ("estimate", "ci_low", "ci_high") if row[key] is not None
        ]
        is_ratio = self._link in ("log", "logit")
        is_percent = self._is_logged and max(sizes) < 10
        if is_ratio:
            sizes = [math.exp(min(size, 700)) for size in sizes]
        elif is_percent:
            sizes = [100 * math.expm1(size) for size in sizes]
        estimate, low, high = [*sizes, math.nan, math.nan][:3]
        rounded = ratio_format(low, high) if is_ratio else common_format(estimate, low, high)
        unit = "%" if is_percent else ""
        texts = [
            f"{'+' if size > 0 and not is_ratio else ''}{rounded(size)}{unit}" for size in sizes
        ]
        level = 100 * self.fit.conventions["level"]
        return texts[0], f" ({level:g}% CI {' to '.join(texts[1:])})" if texts[1:] else ""

    def _size(self, row: Row, step: float = 1.0) -> str:
        size, interval = self._figures(row, step)
        fit = self.fit
        outcome = fit.conventions.get("event", fit.response)
        if name := ratio_name(fit.family, self._link):
            quantity = "mean" if name == "ratio of means" else name.removesuffix(" ratio")
            return (
                f"{size} times the {quantity} of {outcome} "
                f"({name}{interval.replace(' (', '; ') or ')'}"
            )
        if size.endswith("%"):
            return f"{size} in {transform_of(fit.response)[1]}{interval}"
        outcome = f"the chance of {outcome}" if fit.family == "binomial" else outcome
        outcome = (
            outcome
            if self._link == "identity" or fit.family == "binomial"
            else f"the mean of {outcome}"
        )
        return (
            f"{size} in {outcome}{interval}"
            if self._link == "identity"
            else f"{size} in the {self._link} of {outcome}{interval}"
        )

    def quality(self) -> Iterator[str]:
        fit = self.fit.fit
        if fit.get("r_squared") is not None:
            yield self._explained(fit)
        if fit.get("pseudo_r_squared") is not None:
            details = _stated(fit, {"auc": "AUC", "theta": "theta", "aic": "AIC"})
            yield (
                f"The model explains {format_percent(fit['pseudo_r_squared'])} of the "
                f"deviance{_bracketed(fit, details)}."
            )
        if fit.get("concordance") is not None:
            yield (
                f"With {pluralize(fit['events'], 'event')}, the model tells which of two rows has "
                f"it first in {format_percent(fit['concordance'])} of "
                f"pairs (concordance {fit['concordance']:.2f})."
            )
        if "icc" in fit:
            groupings = listed(each.rpartition(" (")[0] for each in self.fit.conventions["random"])
            yield (
                f"Differences between levels of {groupings} make up {format_percent(fit['icc'])} "
                f"of the variation that the fixed terms leave (ICC {fit['icc']:.2f})."
            )
        if fit.get("validated_n"):
            names = {"validated_log_loss": "log loss", "validated_deviance": "mean deviance"}
            names |= {"validated_r_squared": "R²", "validated_rmse": "RMSE", "validated_mae": "MAE"}
            yield (
                f"On {pluralize(fit['validated_n'], 'row')} held out from fitting: "
                f"{listed(_stated(fit, names))}."
            )
        if fit.get("reverse_slope") is not None:
            yield (
                f"The reverse line, of {self.fit._model.matrix.names[1]} on {self.fit.response}, "
                "has "
                f"intercept {format_number(fit['reverse_intercept'])} and slope "
                f"{format_number(fit['reverse_slope'])}."
            )

    def _explained(self, fit: Row) -> str:
        if fit.get("within_r_squared") is not None:
            details = _stated(fit, {"within_r_squared": "within R²", "f": "F"})
            return (
                f"The terms explain {format_percent(fit['within_r_squared'])} of the variation "
                f"that the fixed effects leave{_bracketed(fit, details)}."
            )
        names = {"r_squared": "R²", "adj_r_squared": "adjusted"}
        details = _stated(fit, names | {"residual_sd": "residual SD", "f": "F"})
        about = "" if self.fit._model.matrix.intercept else " about zero"
        nearly_all = fit["r_squared"] > 0.999 and fit["residual_squares"] > 0
        share = "over 99.9%" if nearly_all else f"{fit['r_squared']:.1%}"
        return f"The model explains {share} of the variation{about}{_bracketed(fit, details)}."


def _readable_step(name: str, row: Row) -> tuple[str, float]:
    """One unit, or a round step within the column's SD if the ratio would be unreadable."""
    slope = abs(row["estimate"])
    sd = abs(row["standardized"] or 0) / slope
    step = 10.0 ** math.floor(math.log10(sd)) if sd else 1.0
    if (slope < 1e-3 and step > 1) or (slope > 10 and step < 1):
        return f"a rise of {format_number(step)} in {name}", step
    return f"one more unit of {name}", 1.0


def _plain_name(factor: Factor) -> str:
    return factor.variable.source if factor.variable.categorical else factor.name


def _strength(row: Row) -> float:
    return abs(row["standardized"] or 0) if row["statistic"] is None else abs(row["statistic"])


def _stated(fit: Row, names: dict[str, str]) -> list[str]:
    return [
        f"{name} {format_number(fit[key])}"
        for key, name in names.items()
        if fit.get(key) is not None
    ]


def _bracketed(fit: Row, details: list[str]) -> str:
    if fit.get("p_value") is not None:
        details = [*details, format_p_value(fit["p_value"])]
    return f" ({', '.join(details)})" if details else ""
