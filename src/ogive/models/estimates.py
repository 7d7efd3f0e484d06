"""What linear and curved fits share: tables, intervals and predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.errors import OptionError
from ogive.modelling.formula import transform_of
from ogive.models.prediction import Prediction, Predictor, Scope, predict_rows
from ogive.models.saved import FittedModel, Saved
from ogive.results.document import Section
from ogive.results.packing import floats
from ogive.results.result import result, tidy
from ogive.stats.inference import t_critical, t_p_value
from ogive.summaries.kernel import Codes, Flags, Floats
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import check_level

_UNDO: dict[str, Any] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda value: 10.0**value,
    "log1p": np.expm1,
    "sqrt": lambda value: np.maximum(value, 0) ** 2,
}


def settle_errors(errors: str | None, design: SurveyDesign | None) -> str:
    """The kind of standard error: as asked, or else linearised if there are weights or a design."""
    if errors is None:
        return "linearised" if design else "classical"
    if design and design.is_complex:
        raise OptionError("A survey design sets the standard errors itself; leave out errors.")
    return errors


def error_conventions(errors: str, rows: Rows, design: SurveyDesign | None) -> dict[str, Any]:
    if design and errors == "linearised":
        return design.conventions
    return rows.conventions | {"errors": "robust (HC3)" if errors == "robust" else errors}


def interval_multiplier(df: Floats, level: float) -> Floats:
    """How many standard errors an interval spans on each side."""
    return t_critical(np.where(df > 0, df, np.nan), (1 - level) / 2)


@np.errstate(all="ignore")
def coefficient_table(
    groups: Levels,
    names: Sequence[str],
    shown: Flags,
    estimates: Floats,
    se: Floats,
    df: Floats,
    level: float,
    ratios: bool = False,
    /,
    **more: Floats,
) -> pl.DataFrame:
    """A row for each group (rows of the arrays) and term (columns) that is `shown`."""
    statistic = np.where(se > 0, estimates / se, np.nan)
    p_value = margin = se
    if np.isfinite(se).any():  # Otherwise SciPy need not load.
        p_value = t_p_value(statistic, df.reshape(len(se), -1))
        margin = se * interval_multiplier(df, level).reshape(len(se), -1)
    columns = {"estimate": estimates, "se": se, "statistic": statistic, "p_value": p_value}
    columns |= {"ci_low": estimates - margin, "ci_high": estimates + margin, **more}
    if ratios:
        sources = {"ratio": "estimate", "ratio_low": "ci_low", "ratio_high": "ci_high"}
        columns |= {name: np.exp(columns[source]) for name, source in sources.items()}
    codes, places = np.nonzero(shown)
    terms = {"term": pl.Series(names)[pl.Series(places.astype(np.uint32))]}
    return groups.attach(tidy(terms | {k: v[shown] for k, v in columns.items()}), codes)


@dataclass(frozen=True)
class Intervals:
    """Makes the columns of a prediction from fitted values and their variances."""

    response: str
    t_critical: Floats
    residual_sd: Floats

    @np.errstate(all="ignore")
    def around(self, fitted: Floats, variances: Floats, groups: Codes) -> pl.DataFrame:
        own = groups if len(self.t_critical) > 1 else 0
        fitted, variances = fitted + fitted * 0, np.maximum(variances, 0)  # Infinity becomes NaN.
        narrow = self.t_critical[own] * np.sqrt(variances)
        wide = self.t_critical[own] * np.sqrt(variances + self.residual_sd[own] ** 2)
        columns = {"prediction": fitted, "ci_low": fitted - narrow, "ci_high": fitted + narrow}
        columns |= {"pi_low": fitted - wide, "pi_high": fitted + wide}
        function, name = transform_of(self.response)
        if function in _UNDO:
            median = f"median_{name}"
            names = [median, f"{median}_ci_low", f"{median}_ci_high"]
            names += [f"{name}_pi_low", f"{name}_pi_high"]
            columns |= dict(zip(names, map(_UNDO[function], columns.values()), strict=True))
        return tidy(columns)


@result
class CoefficientModel(FittedModel):
    """A fitted line or curve for each group."""

    response: str
    statistics: Mapping[str, Floats]
    """The columns of `fits`."""
    scope: Scope

    key_columns = ("term",)

    @cached_property
    def fits(self) -> pl.DataFrame:
        """How well the model fits: a row for each group."""
        whole = ("n", "df", "df_model", "parameters", "events", "validated_n")
        frame = tidy(self.statistics)
        frame = frame.cast({name: pl.Int64 for name in whole if name in frame}, strict=False)
        frame = frame.cast({"converged": pl.Boolean}) if "converged" in frame else frame
        return self.groups.attach(frame)

    @cached_property
    def groups(self) -> Levels:
        sizes = self.statistics["n"]
        return Levels(
            self.scope.groups, sizes.astype(np.int64), sizes, self.provenance.truth_labels
        )

    @property
    def fit(self) -> dict[str, Any]:
        """`n r_squared adj_r_squared residual_sd f` and more. With groups each is a list."""
        if self.scope.groups.width:
            return self.fits.to_dict(as_series=False)
        return self.fits.row(0, named=True)

    def predict(self, new: Data, *, keep: Names = None, level: float | None = None) -> Prediction:
        """Predict the response as written, with intervals for its mean (ci) and a new row (pi).

        Args:
            new: Rows with the model's inputs.
            keep: Columns of `new` to copy in front, such as an identifier.
            level: The intervals' confidence level; by default the model's.
        """
        level = self._level(level)
        conventions = {"predicts": self.response, "level": level}
        return self._predict(new, self.scope, self.predictor(level), conventions, keep)

    def _level(self, level: float | None) -> float:
        return check_level(self.conventions["level"] if level is None else level)

    def _predict(
        self,
        new: Data,
        scope: Scope,
        predictor: Predictor,
        conventions: dict[str, Any],
        keep: Names,
    ) -> Prediction:
        found = predict_rows(
            new,
            scope,
            predictor,
            self,
            conventions=conventions,
            keep=keep,
            built=self.built,
            levels=self._levels(),
        )
        failures = [
            each for each in self.findings if each.code in ("not_converged", "perfect_separation")
        ]
        return replace(found, findings=(*failures, *found.findings))

    def _levels(self) -> list[pl.Series]:
        """The labels that the model knows in each of its categories."""
        return []

    def predictor(self, level: float) -> Predictor:
        raise NotImplementedError

    @property
    def built(self) -> int:
        """About how many columns a prediction builds on the way."""
        return 24

    def intervals(self, level: float) -> Intervals:
        return Intervals(
            self.response,
            interval_multiplier(self.statistics["df"], level),
            self.statistics["residual_sd"],
        )

    def sections(self) -> list[Section]:
        filled = [c for c in self.table if c.null_count() < len(c) or c.name == "estimate"]
        sections = [Section("", pl.DataFrame(filled), self.key_columns)]
        if by := self.fits.columns[: self.scope.groups.width]:
            shown = ["n", "r_squared", "residual_sd", "validated_r_squared", "converged"]
            shown += ["pseudo_r_squared", "auc", "theta", "icc", "events", "concordance"]
            shown += ["penalty", "reverse_intercept", "reverse_slope"]
            fits = [column for column in self.fits if column.name in (*by, *shown)]
            sections.append(Section("Fit", pl.DataFrame(fits), by))
        return sections

    def extras(self) -> dict[str, Any]:
        return {"fit": self.fit}

    def parameters(self) -> dict[str, Any]:
        statistics = [[name, values] for name, values in self.statistics.items()]
        return {"response": self.response, **self.scope.pack(), "statistics": statistics}

    @staticmethod
    def shared(saved: Saved) -> dict[str, Any]:
        """The fields of this class and of `Result`, from a file."""
        scope = Scope.unpack(saved.model)
        size = max(scope.groups.height, 1)
        statistics = {name: floats(values, size) for name, values in saved.model["statistics"]}
        own = {"response": saved.model["response"], "statistics": statistics, "scope": scope}
        return saved.common() | own
