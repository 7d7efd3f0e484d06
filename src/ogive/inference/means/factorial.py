"""Analysis of variance by formula: factorial designs, blocks and covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive.caching import cached_property
from ogive.engine.columns import moments
from ogive.engine.rows import Rows
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import (
    format_number,
    format_p_value,
    format_percent,
    listed,
    pluralize,
    quoted,
    titled,
)
from ogive.modelling.design_matrix import DesignMatrix
from ogive.modelling.formula import Factor, FormulaReader, Term, inputs_of, sides
from ogive.modelling.gram import GramSums, solve
from ogive.modelling.hypotheses import (
    TestedTerm,
    deviance_drops,
    tested_terms,
    type_three_contrasts,
)
from ogive.modelling.linear_predictor import LinearPredictor
from ogive.modelling.marginal_means import MarginalMeans, MeansSource
from ogive.modelling.reference_grid import InputSummary, numeric_inputs, summarise_inputs
from ogive.modelling.special_terms import SpecialTerms
from ogive.plots.interval_chart import MOST_ROWS, dot_plot
from ogive.plots.spec import Chart
from ogive.results import apa
from ogive.results.document import Section
from ogive.results.privacy import private_columns
from ogive.results.result import Result, result, tidy
from ogive.results.wording import described_groups
from ogive.stats.inference import f_p_value
from ogive.stats.least_squares import Solution
from ogive.stats.wald import chi_squared_p_value, wald_test
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import Names, as_term
from ogive.validation import check_level

_NUMERALS = {1: "I", 2: "II", 3: "III"}
_TERMS_EXPLAINED = 4
_MOST_LEVELS_DRAWN = 20
_MOST_CELLS = 10_000
_UNEQUAL = 2


@result
class FactorialAnova(Result):
    """The effect size is partial eta squared."""

    _rows: Rows
    _model: LinearPredictor
    _response: str
    _inputs: dict[str, InputSummary]
    _residual_sds: Floats

    key_columns = ("term",)

    def means(
        self,
        term: Names,
        by: Names = None,
        *,
        at: Sequence[float] | None = None,
        level: float | None = None,
    ) -> MarginalMeans:
        """Estimated marginal means with Tukey's `.pairs`, as a model's `means` gives them."""
        rows = self._rows
        names = list(self._inputs)
        ends = moments(rows, names) if names else []
        ranges = {
            name: np.column_stack([each.low, each.high])
            for name, each in zip(names, ends, strict=True)
        }
        source = MeansSource(
            self,
            self._response,
            self._model,
            rows.groups,
            self._inputs,
            rows.table.schema,
            ranges,
            table=rows.table,
        )
        return source.means(term, by, at, check_level(level or self.conventions["level"]))

    @property
    def residual_sd(self) -> float | list[float]:
        """The root of the residual mean square. With groups it is a list."""
        sds = self._residual_sds.tolist()
        return sds if self._rows.by else sds[0]

    @cached_property
    def _by_group(self) -> list[list[dict[str, Any]]]:
        """Each group's rows, of which the residual is the last."""
        size = self.table.height // len(self._rows.groups)
        return [part.to_dicts() for part in self.table[:, len(self._rows.by) :].iter_slices(size)]

    @cached_property
    def _tests(self) -> list[dict[str, Any]]:
        """Each term's row, with its group's residual df and name."""
        name = self._rows.groups.name
        return [
            row | {"df_resid": residual["df"], "place": f"{name(code)}, " if self._rows.by else ""}
            for code, (*rows, residual) in enumerate(self._by_group)
            for row in rows
            if row["p_value"] is not None
        ]

    def extras(self) -> dict[str, Any]:
        return {"residual_sd": self.residual_sd}

    def sections(self) -> list[Section]:
        headings = {"statistic": "F", "effect_size": "Partial η²"}
        sds = self._residual_sds
        described = described_groups(self._rows.groups, np.isfinite(sds))
        stated = listed(f"{format_number(sds[code])}{place}" for code, place in described)
        notes = [f"The residual SD is {stated}."] if stated else []
        return [Section("", self.table, self.key_columns, headings=headings, notes=notes)]

    def sentences(self) -> list[str]:
        if self._rows.by:
            return [
                f"A separate analysis for each of {pluralize(len(self._rows.groups), 'group')}."
            ]
        alpha = 1 - self.conventions["level"]
        parts = {
            term.name: [f.curve or f.name for f in term.blocks[0].term]
            for term in tested_terms(self._model.matrix)
        }
        clear = [row for row in self._tests if row["p_value"] < alpha]
        clear.sort(key=lambda row: (-len(parts[row["term"]]), -row["effect_size"]))
        said = []
        for row in clear[:_TERMS_EXPLAINED]:
            first, *others = parts[row["term"]]
            claim = (
                f"The effect of {first} depends on {listed(others)}"
                if others
                else f"{self._response} varies with {first}"
            )
            said.append(
                f"{claim}, which accounts for {format_percent(row['effect_size'])} of the "
                f"variation that other terms leave (partial η² {row['effect_size']:.2f}, "
                f"{format_p_value(row['p_value'])})."
            )
        if quiet := [row["term"] for row in self._tests if row["p_value"] >= alpha]:
            said.append(f"There is no clear evidence of an effect of {listed(quiet)}.")
        return said

    @property
    def apa(self) -> str:
        """A line for each term."""
        return "\n".join(
            f"{row['place']}{row['term']}: "
            + apa.line(
                "F",
                [row["df"], row["df_resid"]],
                row["statistic"],
                row["p_value"],
                f"ηp² = {apa.bounded(row['effect_size'])}",
            )
            for row in self._tests
        )

    def charts(self) -> list[Chart]:
        sizes = np.array([row["effect_size"] for row in self._tests])
        names = [row["place"] + row["term"] for row in self._tests]
        spec = dot_plot(names[:MOST_ROWS], sizes[:MOST_ROWS], "partial η²", null=0)
        effect_sizes = Chart(
            "Effect sizes", spec, "Each term's partial eta squared.", "effect sizes"
        )
        return [*self._means_chart(), *([effect_sizes] if names else [])]

    def _means_chart(self) -> list[Chart]:
        """Of the strongest interaction of two, or else of the strongest term with a category."""
        matrix = self._model.matrix
        strengths = {row["term"]: row["effect_size"] for row in self._tests}
        table = self._rows.table
        drawable = [
            term
            for term in tested_terms(matrix)
            if term.name in strengths
            and len((block := term.blocks[0]).term) <= 2
            and 0 < max(block.shape, default=0) <= _MOST_LEVELS_DRAWN
            and all(
                len(f.variable.inputs) == 1 and f.variable.inputs[0] in self._inputs
                for f in block.numbers
            )
            and not private_columns(table, inputs_of(f.variable for f in block.term))
        ]
        if (
            not drawable
            or self._rows.by
            or any(
                name not in self._inputs
                for v in matrix.variables
                if not v.categorical
                for name in v.inputs
            )
        ):
            return []
        block = max(
            drawable, key=lambda term: (len(term.blocks[0].term), strengths[term.name])
        ).blocks[0]
        sizes = dict(zip(block.categories, block.shape, strict=True))
        *lines, across = (
            f.name if f in sizes else f.variable.inputs[0]
            for f in sorted(block.term, key=lambda f: sizes.get(f, np.inf))
        )
        return self.means([across], lines).charts()


@dataclass(frozen=True)
class LeastSquaresTable:
    sums: GramSums
    used: Flags
    solution: Solution
    model: LinearPredictor

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, rows: Rows, sums: GramSums) -> Self:
        matrix = sums.plan.matrix
        seen = [cells.any(axis=1) for cells in sums.seen]
        used = matrix.used(seen, len(rows.groups))
        solution, sums = solve(rows, sums, used)
        df = sums.n.sum(axis=1) - solution.kept.sum(axis=1)
        if not (df > 0).any():
            raise DataError(
                "The model has as many coefficients as there are rows, so nothing is left to test "
                "them against. With one row in each cell, leave out the highest interaction."
            )
        sd = np.sqrt(solution.unexplained / np.where(df > 0, df, np.nan))
        ties = solution.ties(used, sums.centre, rows.groups.weight)
        root = solution.root * sd[:, None, None]
        return cls(sums, used, solution, sums.predictor(solution.line, root, df, seen, ties))

    def squares(self, terms: list[TestedTerm], ss_type: int) -> list[tuple[Floats, Floats]]:
        """Each term's sum of squares and df."""
        if ss_type < 3:
            return list(deviance_drops(terms, self.used, self.sums.refit, sequential=ss_type == 1))
        if not self.solution.kept[:, 1:].all():
            raise DataError(
                "Sums of squares of type 3 are undefined where a combination of levels has no "
                "rows, or one term is determined by others. Use type 2."
            )
        groups = range(len(self.used))
        found = []
        for term in terms:
            contrasts = type_three_contrasts(term, self.model.matrix)
            tests = [
                wald_test(
                    contrasts, self.model.coefficients[at], self.solution.root[at], np.inf, None
                )
                for at in groups
            ]
            found.append(
                (
                    np.array([each.statistic for each in tests]),
                    np.array([each.df for each in tests]),
                )
            )
        return found


@np.errstate(all="ignore")
def factorial_anova(whole: Rows, formula: str, ss_type: int, level: float) -> FactorialAnova:
    if ss_type not in _NUMERALS:
        raise OptionError(f"type must be 1, 2 or 3; got {ss_type!r}.")
    if whole.weighted or whole.plan:
        raise OptionError(
            "Sums of squares do not allow for sampling weights or a design. Fit the formula with "
            "regress, whose .terms are design-based Wald tests."
        )
    if "." not in formula:
        whole = whole.about(whole.table.mentioned_in(formula))
    response, written = _read_formula(whole, formula)
    rows, sums, left_out = GramSums.of_usable(whole, response, sorted(written, key=len), True)
    fit = LeastSquaresTable.of(rows, sums)
    residual = fit.solution.unexplained
    if not (residual > 0).any():
        raise DataError(
            f"'{response.name}' is constant, or the model gives it exactly, so there is no error "
            "to test against."
        )
    terms = tested_terms(fit.model.matrix)
    squares, df = np.array([*fit.squares(terms, ss_type), (residual, fit.model.df)]).transpose(
        1, 2, 0
    )
    tested = np.where(np.arange(len(terms) + 1) < len(terms), squares, np.nan)
    variance = np.where(residual > 0, residual / fit.model.df, np.nan)[:, None]
    f = tested / df / variance
    columns = {
        "term": [*(term.name for term in terms), "residual"] * len(squares),
        "sum_of_squares": squares.ravel(),
        "df": df.ravel().astype(np.int64),
        "statistic": f.ravel(),
        "p_value": f_p_value(f, df, fit.model.df[:, None]).ravel(),
        "effect_size": (tested / (tested + residual[:, None])).ravel(),
    }
    inputs = summarise_inputs(rows, numeric_inputs(fit.model, rows.table.schema))
    return FactorialAnova.from_rows(
        whole,
        title=titled(
            f"Analysis of variance of {response.name}", rows.by, pluralize(sums.n.sum(), "row")
        ),
        table=rows.groups.attach(tidy(columns), np.arange(len(squares)).repeat(len(terms) + 1)),
        findings=[
            *left_out,
            *_confounded(fit, terms, df),
            *_amounts(fit.model.matrix, inputs),
            *_unequal_cells(rows, fit),
        ],
        conventions={
            "sums_of_squares": f"type {_NUMERALS[ss_type]}",
            "effect_size": "partial eta squared",
            "level": level,
        },
        methods=(
            f"We analysed {response.name} by analysis of variance with type {_NUMERALS[ss_type]} "
            f"sums of squares, with the terms {listed((term.name for term in terms), 15)}."
        ),
        _rows=rows,
        _model=fit.model,
        _response=response.name,
        _inputs=inputs,
        _residual_sds=np.sqrt(residual / np.where(fit.model.df > 0, fit.model.df, np.nan)),
    )


def _read_formula(rows: Rows, formula: str) -> tuple[Factor, list[Term]]:
    left, right = sides(formula)
    reader = FormulaReader(rows)
    response = reader.response(left)
    special = SpecialTerms.of(str(right), reader)
    if special.random or special.strata or special.offsets or "Error(" in special.rest:
        raise OptionError(
            "For repeated measures, name subject and by in place of a formula, or fit a mixed "
            "model with regress."
        )
    others = [name for name in rows.unused_columns() if name not in response.variable.inputs]
    terms, intercept = FormulaReader(rows, lambda: others).terms([special.rest])
    if not terms or not intercept:
        raise OptionError("An analysis of variance needs an intercept and at least one term.")
    if any(factor.variable.source == response.variable.source for term in terms for factor in term):
        raise OptionError(f"'{response.name}' is the response, and cannot also be a predictor.")
    return response, terms


def _confounded(fit: LeastSquaresTable, terms: list[TestedTerm], df: Floats) -> Iterator[Finding]:
    full = np.array([fit.used[:, term.positions].sum(axis=1) for term in terms]).T
    short = ((df[:, :-1] < full) | (df[:, :-1] == 0)).any(axis=0)
    if names := [term.name for term, is_short in zip(terms, short, strict=True) if is_short]:
        message = (
            f"{quoted(names)} can be tested only in part, or not at all: some combination of "
            "levels has no rows, a term does not vary, or it is confounded with another. Its df "
            "say how much is left."
        )
        yield Finding("collinear", "warning", message)


def _amounts(matrix: DesignMatrix, inputs: dict[str, InputSummary]) -> Iterator[Finding]:
    factors = (factor for block in matrix.blocks for factor in block.numbers)
    plain = dict.fromkeys(
        f.variable.source for f in factors if f.variable.is_column and not f.curve
    )
    for name in plain:
        if (count := len(inputs[name].values)) > 2:
            message = (
                f"'{name}' has only {count} different values, and was taken as an amount, with "
                f"one slope. To compare them as groups, write C({as_term(name)})."
            )
            yield Finding("taken_as_amount", "note", message, (name,))


def _unequal_cells(rows: Rows, fit: LeastSquaresTable) -> Iterator[Finding]:
    """F pools one variance, which misleads most where the cells' spreads differ widely."""
    plan = fit.sums.plan
    variables = plan.matrix.variables
    if rows.by or not all(each.categorical and each.is_column for each in variables):
        return
    if np.prod([len(each) for each in plan.matrix.labels.values()], dtype=float) > _MOST_CELLS:
        return
    if means := fit.sums.means:
        summary = means.moments
    else:
        response = plan.response.variable
        cells = rows.grouped([each.source for each in variables])
        summary = cells.fold(response.moments, response.inputs)
    df = summary.weight - 1
    if np.count_nonzero(usable := (df >= 3) & (summary.squares > 0)) < 2:
        return
    df = df[usable]
    variances = summary.squares[usable] / df
    bartlett = df.sum() * np.log(variances @ df / df.sum()) - df @ np.log(variances)
    ratio = np.sqrt(variances.max() / variances.min())
    if ratio > _UNEQUAL and chi_squared_p_value(bartlett, len(df) - 1) < 0.001:
        message = (
            f"The SD of '{plan.response.name}' is {format_number(ratio, 2)} times as large in one "
            "cell as in another, and these F tests assume one SD. Try its logarithm, or the .terms "
            'of regress with errors="robust".'
        )
        yield Finding("unequal_spread", "warning", message, plan.response.variable.inputs)
