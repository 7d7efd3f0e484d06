"""The result of `regress`, for every kind of model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.formatting import folded, format_number, pluralize, quoted
from ogive.modelling.linear_predictor import LinearPredictor
from ogive.models.estimates import CoefficientModel
from ogive.models.fit_charts import FittedRows
from ogive.models.linear import presentation
from ogive.models.linear.baseline_hazard import BaselineHazard
from ogive.models.linear.group_effects import GroupEffects
from ogive.models.linear.interpretation import Interpreter
from ogive.models.linear.predictor import RowPredictor
from ogive.models.linear.terms import DevianceTests, term_table
from ogive.models.prediction import Prediction, Predictor
from ogive.models.saved import Saved
from ogive.plots.spec import Chart
from ogive.results.document import Section
from ogive.results.packing import floats
from ogive.results.result import Result, result, tidy
from ogive.summaries.kernel import Floats
from ogive.table.names import Names
from ogive.table.reading import Data, as_table
from ogive.validation import check_number

if TYPE_CHECKING:
    from ogive.modelling.marginal_means import HeldValues, MarginalMeans
    from ogive.modelling.reference_grid import InputSummary
    from ogive.models.linear.effects import MarginalEffects

_TERMS_WRITTEN = 8
_FURTHER_TABLES = ("selection", "variances", "proportional_hazards")


@result
class Regression(CoefficientModel):
    """`.table` has the coefficients, `.fit` how well they fit, and `.predict` applies them."""

    family: str = "gaussian"
    """As `regress` names them, or "cox"."""
    selection: pl.DataFrame | None = None
    """With `best`: `method predictors r_squared`, for the best set and the most correlated."""
    variances: pl.DataFrame | None = None
    """Of a mixed model: `group term variance sd`, and `correlation` with the group's first term."""
    proportional_hazards: pl.DataFrame | None = None
    """Of Cox's model: `term df statistic p_value`, testing that each ratio is constant in time."""
    _model: LinearPredictor
    _fitted: FittedRows | None = None
    _tests: DevianceTests | None = None
    _group_effects: Sequence[GroupEffects] = ()
    _saves_effects: bool = False
    _saves_labels: bool = False
    """Those of private categories, which prediction needs."""
    _lacks_labels: bool = False
    _baseline: BaselineHazard | None = None
    _full_log_likelihood: Callable[[], Floats] | None = None
    """Of a mixed model refitted by maximum likelihood."""

    kind = "regress"
    version = 2

    @cached_property
    def terms(self) -> pl.DataFrame:
        """`term df statistic p_value df_resid test`: each term given the others (type II).

        The test is F, or the likelihood ratio in a generalised or Cox model. It is Wald's with
        errors that are not classical, in a mixed model, and in one that was loaded from a file.
        """
        self._check_tested("terms cannot be tested")
        return term_table(self._model, self.groups, self._tests)

    def term_tests(self) -> Result:
        """`terms` as a result, to print or to save for a paper."""
        table = pl.DataFrame(
            [c for c in self.terms if c.null_count() < len(c) or c.name != "df_resid"]
        )
        return Result(
            title=f"Tests of terms. {self.title}",
            _content=table,
            findings=self.findings,
            conventions={**self.conventions, "tests": "type II"},
            provenance=self.provenance,
            style=self.style,
        )

    def means(
        self,
        term: Names,
        by: Names = None,
        *,
        at: "HeldValues" = None,
        level: float | None = None,
    ) -> "MarginalMeans":
        """Estimated marginal means, as R's emmeans gives them, with Tukey's `.pairs`.

        Args:
            term: A predictor, or several, as in `"a:b"`.
            by: Predictors within whose levels the means are given and compared.
            at: Values for the number in `term` or `by`, or for any numbers, as `{"age": [20, 40]}`.
            level: The intervals' confidence level; by default the model's.

        Returns:
            A result whose `.table` has the levels, then `estimate se df ci_low ci_high` on the
            link's scale, and `response response_low response_high` where that is another.
        """
        from ogive.modelling.marginal_means import MeansSource

        if self.family == "cox" or "absorbed" in self.conventions:
            raise OptionError(
                "This model has no intercept, and so no means. Its coefficients give the "
                "differences."
            )
        source = MeansSource(
            self,
            self._outcome,
            self._model,
            self.groups,
            self._inputs,
            self.scope.inputs,
            self.scope.ranges,
            self._mean_offset(),
            self._fitted.rows.table if self._fitted else None,
        )
        return source.means(term, by, at, self._level(level))

    def effects(
        self, term: Names = None, by: Names = None, *, level: float | None = None
    ) -> "MarginalEffects":
        """Average marginal effects, on the scale of the response.

        Args:
            term: Predictors; by default all. A category's levels are compared with its baseline,
                a column of 0 and 1 is changed from 0 to 1, and any other number has its slope.
            by: Columns within whose groups the effects are averaged.
            level: The intervals' confidence level; by default the model's.

        Returns:
            A result whose `.table` has `term estimate se statistic p_value ci_low ci_high`.
        """
        from ogive.models.linear.effects import EffectSource

        if self.family == "cox":
            raise OptionError(
                "Cox's model has no mean to change. Read its hazard ratios, or predict survival."
            )
        rows = self._rows("effects").rows
        source = EffectSource(
            self, self._outcome, self.family == "binomial", self._model, rows, self._inputs
        )
        return source.effects(term, by, self._level(level))

    @cached_property
    def group_effects(self) -> pl.DataFrame:
        """`group level term effect`: each level's absorbed or predicted random effect."""
        if not self._group_effects:
            raise OptionError(
                "Only a model with absorbed or random effects has them, and a saved one only "
                "with keep_effects."
            )
        by = self.scope.groups.columns
        return pl.concat(
            self.groups.attach(
                each.table(by), self.groups.codes(each.labels).repeat(len(each.terms))
            )
            for each in self._group_effects
        )

    @property
    def _outcome(self) -> str:
        return (
            f"the chance of {self.conventions['event']}"
            if self.family == "binomial"
            else self.response
        )

    @cached_property
    def _inputs(self) -> "dict[str, InputSummary]":
        from ogive.modelling.reference_grid import numeric_inputs, summarise_inputs

        names = numeric_inputs(self._model, self.scope.inputs)
        return summarise_inputs(self._rows("means").rows, names) if names else {}

    def _mean_offset(self) -> Floats | None:
        if not (offset := self._model.offset):
            return None
        rows = self._rows("means").rows
        return rows.fold(offset.moments, offset.inputs).mean

    def _rows(self, purpose: str) -> FittedRows:
        if self._fitted is None:
            raise OptionError(f"A saved model holds no rows. Fit it again for its {purpose}.")
        return self._fitted

    def _check_tested(self, consequence: str) -> None:
        if any(finding.code == "no_inference" for finding in self.findings):
            raise OptionError(
                f"The model was penalised or its terms were chosen, so its {consequence}."
            )

    @cached_property
    def anova(self) -> pl.DataFrame:
        """`source df sum_squares mean_square`: the variation explained, unexplained and in all."""
        found = self.statistics
        if "explained_squares" not in found:
            raise OptionError(
                "Only plain least squares has this table. For tests of terms, see .terms."
            )
        groups = np.arange(len(self.groups)).repeat(3)
        total, left = found["total_squares"], found["residual_squares"]
        df_total = found["n"] - self._model.matrix.intercept
        df = np.column_stack([found["df_model"], df_total - found["df_model"], df_total]).ravel()
        squares = np.column_stack([found["explained_squares"], left, total]).ravel()
        columns = {"source": ["explained", "unexplained", "total"] * len(total), "df": df}
        means = squares / np.where(df > 0, df, np.nan)
        frame = tidy(columns | {"sum_squares": squares, "mean_square": means})
        return self.groups.attach(frame.cast({"df": pl.Int64}, strict=False), groups)

    @property
    def equation(self) -> str | None:
        """The fitted equation, rounded and cut short for a reader. With groups there is none."""
        if self.scope.groups.width or self.family == "cox":
            return None
        terms = [
            (term, size) for term, size in self.table.select("term", "estimate").rows() if size
        ]
        parts = [
            f"{'-' if size < 0 else '+'} {format_number(abs(size))}"
            + (f" × {term}" if term != "intercept" else "")
            for term, size in terms[:_TERMS_WRITTEN]
        ]
        parts += (
            [f"+ {pluralize(len(terms) - len(parts), 'more term')}"]
            if len(terms) > len(parts)
            else []
        )
        text = " ".join(parts).removeprefix("+ ") or "0"
        link = self._model.link.name
        left = self.response if link == "identity" else f"{link}({self.response})"
        text += f" + {self._model.offset.source}" if self._model.offset else ""
        return f"{left} = {'-' + text[2:] if text.startswith('- ') else text}"

    def diagnostics(self) -> Result:
        """`row observed fitted residual studentized leverage cooks_distance` for each row used.

        A generalised model's residuals are deviance residuals. A model with absorbed or random
        effects has the first four columns.
        """
        if self.family == "cox":
            raise OptionError("Cox's model has no residuals here. See its .proportional_hazards.")
        fitted = self._rows("diagnostics")
        table = partial(_diagnose, fitted.by_row)
        return Result(
            title=f"Diagnostics for each row. {self.title}",
            _content=fitted.rows.map(table, fitted.columns, batch_rows=fitted.batch_rows),
            conventions={"rows": "numbered from 1", "studentized": "internally"},
            provenance=self.provenance,
        )

    @property
    def _private(self) -> list[str]:
        return [each.source for each in self._model.matrix.labels if each.is_private]

    def _levels(self) -> list[pl.Series]:
        return list(self._model.matrix.labels.values())

    def predict(
        self,
        new: Data,
        *,
        keep: Names = None,
        level: float | None = None,
        times: Sequence[float] = (),
    ) -> Prediction:
        """Predict the response, with intervals for its mean (ci) and, if normal, a new row (pi).

        Cox's model predicts the hazard relative to a row with each number at its mean and each
        category at its baseline. A mixed model adds a group's effect where it knows the group.

        Args:
            new: Rows with the model's inputs.
            keep: Columns of `new` to copy in front, such as an identifier.
            level: The intervals' confidence level; by default the model's.
            times: For Cox's model, adds the chance of surviving to each, as `survival_365`.
        """
        if self._lacks_labels:
            raise OptionError(
                f"This model was saved without the labels of {quoted(self._private)}, which "
                "prediction needs. Fit it again with keep_effects, and save that."
            )
        level = self._level(level)
        table = as_table(new)
        times = [check_number("times", each) for each in np.ravel(times).tolist()]
        if times and self.family != "cox":
            raise OptionError("times is for Cox's model, which predicts survival.")
        if times and not self._baseline:
            raise OptionError(
                "This model's strata are identifiers, so it was saved without their baseline "
                "hazards, which times needs. Fit it again with keep_effects, and save that."
            )
        effects = list(self._group_effects)
        if self.variances is not None:
            columns = set(map(folded, table.columns))
            effects = [
                each for each in effects if columns.issuperset(map(folded, each.labels.columns))
            ]
        elif "absorbed" in self.conventions and not effects:
            raise OptionError(
                "This model was saved without its absorbed effects, which prediction needs. Fit "
                "it again with keep_effects, and save that."
            )
        scope = self.scope
        for labels in [
            *(each.labels for each in effects),
            *([self._baseline.labels] if times and self._baseline else []),
        ]:
            scope = scope.with_inputs(
                labels.schema, [name for name in labels.columns if name not in scope.inputs]
            )
        predicts = "the relative hazard" if self.family == "cox" else self._outcome
        conventions = {"predicts": predicts, "level": level}
        found = self._predict(
            table, scope, self._predictor(level, effects, times), conventions, keep
        )
        if self.variances is None or effects:
            return found
        cause = (
            "the new rows do not name their groups"
            if self._group_effects
            else "the model was saved without keep_effects"
        )
        message = f"These are the population's means, with no group's own effect, since {cause}."
        return replace(
            found, findings=(*found.findings, Finding("population_mean", "note", message))
        )

    def predictor(self, level: float) -> Predictor:
        return self._predictor(level, [], [])

    def _predictor(
        self, level: float, effects: list[GroupEffects], times: list[float]
    ) -> Predictor:
        spread = None
        if "family" not in self.conventions and self.family != "cox":
            spread = self.statistics["residual_sd"]
        if self.variances is not None:
            spread = np.hypot(self.statistics["residual_sd"], self.statistics["random_sd"])
        is_absorbed = "absorbed" in self.conventions
        # A row's fixed effect makes up for whatever terms were absorbed with it.
        model = replace(self._model, ties=None) if is_absorbed else self._model
        return RowPredictor(
            model, self.response, level, spread, effects, is_absorbed, self._baseline, times
        )

    @property
    def built(self) -> int:
        return super().built + self._model.matrix.built

    def sentences(self) -> list[str]:
        if self.scope.groups.width:
            return [f"A separate fit for each of {pluralize(len(self.groups), 'group')}."]
        interpreter = Interpreter(self)
        equation = [f"{self.equation}."] if self._is_plain else []
        return [*equation, *self._choice(), *interpreter.effects(), *interpreter.quality()]

    @property
    def _is_plain(self) -> bool:
        """Whether this is least squares with nothing absorbed."""
        return "explained_squares" in self.statistics

    @property
    def apa(self) -> str:
        """The model's test, then a line for each slope, as a paper quotes them."""
        self._check_tested("coefficients have no tests to quote")
        return "\n".join(presentation.apa_lines(self))

    @property
    def methods(self) -> str:
        return presentation.methods(self)

    def _choice(self) -> Iterator[str]:
        if self.selection is not None:
            (_, best, ours), (_, simple, theirs) = self.selection.rows()
            yield f"The best set found is {best}" + (
                ", which is also the most correlated."
                if best == simple
                else f" (R² {ours:.3f}); the most correlated are {simple} (R² {theirs:.3f})."
            )

    def sections(self) -> list[Section]:
        sections = [presentation.coefficients(self), *super().sections()[1:]]
        if self.variances is not None:
            filled = pl.DataFrame([c for c in self.variances if c.null_count() < len(c)])
            sections.append(Section("Random effects", filled, ["term"]))
        if self.scope.groups.width and self.selection is not None:
            sections.append(Section("Selection", self.selection, ["method"]))
        if not self.scope.groups.width and self._is_plain:
            sections.append(Section("Variation", self.anova, ["source"]))
        return sections

    def charts(self) -> list[Chart]:
        return presentation.charts(self)

    def extras(self) -> dict[str, Any]:
        own = {"equation": self.equation, "anova": self.anova if self._is_plain else None}
        return super().extras() | own | {name: getattr(self, name) for name in _FURTHER_TABLES}

    def parameters(self) -> dict[str, Any]:
        model = self._model
        if not self._saves_labels:
            model = replace(model, matrix=model.matrix.without_private_labels())
        own = {
            "family": self.family,
            "lacks_labels": bool(self._private) and not self._saves_labels,
            "group_effects": [each.pack() for each in self._group_effects if self._saves_effects],
            "baseline": self._baseline.pack() if self._baseline and self._saves_effects else None,
            "full_log_likelihood": self._full_log_likelihood and self._full_log_likelihood(),
        }
        return super().parameters() | model.pack() | own

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        shared = cls.shared(saved)
        model = saved.model
        if saved.version == 1:  # It had least squares alone.
            absent = ("ties", "offset", "covariance_changes", "baseline", "full_log_likelihood")
            plain: dict[str, Any] = {"family": "gaussian", "link": "identity", "group_effects": []}
            plain |= {"df": shared["statistics"]["df"], "z_tests": False, "separated": False}
            model = {**dict.fromkeys(absent), **plain, **model}
        frames: dict[str, Any] = {
            name: saved.frame(name) for name in _FURTHER_TABLES if saved.members.get(name)
        }
        schema = shared["scope"].inputs
        full = model["full_log_likelihood"]
        return cls(
            **shared,
            **frames,
            family=model["family"],
            _model=LinearPredictor.unpack(model, schema),
            _group_effects=[GroupEffects.unpack(each, schema) for each in model["group_effects"]],
            _saves_effects=True,
            _saves_labels=not model.get("lacks_labels"),
            _lacks_labels=bool(model.get("lacks_labels")),
            _baseline=model["baseline"] and BaselineHazard.unpack(model["baseline"]),
            _full_log_likelihood=full and partial(floats, full, -1),
        )


def _diagnose(by_row: Callable[[Batch], dict[str, Floats]], batch: Batch) -> pl.DataFrame:
    return batch.groups.attach(tidy({"row": batch.row_numbers + 1, **by_row(batch)}), batch.codes)
