"""Several models side by side, and tests between those that are nested."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, format_p_value, listed, pluralize
from ogive.modelling.design_matrix import TermBlock
from ogive.models.linear.interpretation import ratio_name
from ogive.models.linear.presentation import journal_rows
from ogive.models.linear.request import information_criteria
from ogive.models.linear.result import Regression
from ogive.plots.spec import Chart, label, mark, number, view
from ogive.results import apa, digits
from ogive.results.document import Section
from ogive.results.result import Result, result, tidy
from ogive.stats.inference import f_p_value
from ogive.stats.wald import Wald, chi_squared_p_value
from ogive.table.provenance import Provenance

_UNTESTED = Wald(np.nan, np.nan, np.nan, np.nan)
_FIT_ROWS = {"n": "n", "events": "Events", "r_squared": "R²", "within_r_squared": "Within R²"}
_FIT_ROWS |= {"auc": "AUC", "icc": "ICC", "concordance": "Concordance"}


@result
class Comparison(Result):
    """Each model is tested against the one before it."""

    _models: Sequence[Regression]

    key_columns = ("model",)

    @property
    def coefficients(self) -> pl.DataFrame:
        """The models' own tables, one after another, with `model` in front."""
        tables = (
            each.table.select(pl.lit(name).alias("model"), pl.all()) for name, each in self._named
        )
        return pl.concat(tables, how="diagonal_relaxed")

    @property
    def _named(self) -> list[tuple[str, Regression]]:
        return list(zip(self.table["model"], self._models, strict=True))

    def sections(self) -> list[Section]:
        tests = pl.DataFrame([each for each in self.table if each.null_count() < len(each)])
        return [
            self._side_by_side(),
            Section("Fit, and each model against the one before", tests, ["model"]),
        ]

    def _side_by_side(self) -> Section:
        rows = pl.concat(
            journal_rows(each._model.matrix, each.table["term"].to_list()) for each in self._models
        )
        rows = rows.unique("name", keep="first", maintain_order=True)
        rows = rows.sort(
            pl.int_range(pl.len()).min().over(pl.coalesce("variable", "name")), maintain_order=True
        )
        shown = [
            key for key in _FIT_ROWS if any(each.fit.get(key) is not None for each in self._models)
        ]
        columns = {
            "variable": pl.Series([*rows["variable"], *[None] * len(shown)], dtype=pl.String),
            "term": [*rows["term"], *(_FIT_ROWS[key] for key in shown)],
        }
        headings = {}
        for name, model in self._named:
            cells = _cells(model, self.style.digits)
            figures = (_figure(model.fit.get(key)) for key in shown)
            columns[name] = [*(cells.get(each, "") for each in rows["name"]), *figures]
            quantity = ratio_name(model.family, model._model.link.name) or "coefficient"
            headings[name] = f"{quantity.capitalize()} [{100 * model.conventions['level']:g}% CI]"
        notes = [f"{name}: {model.methods}" for name, model in self._named]
        spans = {name: name for name in headings}
        return Section(
            "",
            pl.DataFrame(columns),
            ["term"],
            headings=headings,
            notes=notes,
            spans=spans,
            row_groups="variable",
            figures=list(headings),
        )

    def sentences(self) -> list[str]:
        said = [
            f"{second['model']} against {first['model']}: the larger model fits "
            f"{'better' if second['p_value'] < 0.05 else 'no better than chance would explain'} "
            f"({second['test']} {format_number(second['statistic'])} on {second['df']} df, "
            f"{format_p_value(second['p_value'])})."
            for first, second in pairwise(self.table.rows(named=True))
            if second["p_value"] is not None
        ]
        ranked = self.table.drop_nulls("aic").sort("aic")
        if _has_comparable_aic(self.table, self.findings):
            gap = ranked["aic"][1] - ranked["aic"][0]
            said.append(f"{ranked['model'][0]} has the lowest AIC, by {format_number(gap, 3)}.")
        return said

    def charts(self) -> list[Chart]:
        if not _has_comparable_aic(self.table, self.findings):
            return []
        rows = self.table.select("model", value=pl.col("aic") - pl.col("aic").min())
        dots = mark(
            "bar", {"y": label("model"), "x": number("value", "AIC above the lowest", zero=True)}
        )
        spec = view(dots, rows=rows, height=24 * max(rows.height, 2))
        return [
            Chart(
                "AIC of each model",
                spec,
                "A shorter bar is a better fit for the model's size.",
                "aic",
            )
        ]

    def extras(self) -> dict[str, Any]:
        return {"coefficients": self.coefficients}


def compare(*models: Regression) -> Comparison:
    """Set models side by side, and test each against the one before it where they are nested.

    The test is F for least squares, Wald's where errors are not classical, and otherwise the
    likelihood ratio. Mixed models are refitted by maximum likelihood for it and for AIC and BIC.

    Args:
        models: Two or more results of `regress`, or of `load`.

    Returns:
        A result whose `.table` has `model n parameters aic bic statistic df p_value test`, with
        `.coefficients`. It prints and saves with the coefficients side by side.

    >>> from ogive import regress
    >>> data = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}
    >>> round(compare(regress(data, "y ~ 1"), regress(data, "y ~ x")).table["statistic"][1], 9)
    4.5
    """
    if len(models) == 1 and isinstance(models[0], list | tuple):
        models = tuple(models[0])
    if len(models) < 2 or not all(isinstance(each, Regression) for each in models):
        raise OptionError("compare takes two or more results of regress.")
    if any(each.scope.groups.width for each in models):
        raise OptionError("compare takes models that were fitted without by.")
    names = [f"Model {at + 1}" for at in range(len(models))]
    lines = [{"model": name, **_criteria(each)} for name, each in zip(names, models, strict=True)]
    findings = []
    tests: list[tuple[str | None, Wald]] = [(None, _UNTESTED)]
    for at in range(1, len(models)):
        pair = sorted((at - 1, at), key=lambda index: lines[index]["parameters"])
        smaller, larger = (models[index] for index in pair)
        obstacle = _obstacle(smaller, larger)
        gain = 2 * (lines[pair[1]]["log_likelihood"] - lines[pair[0]]["log_likelihood"])
        tests.append((None, _UNTESTED) if obstacle else _test(smaller, larger, gain))
        if obstacle:
            findings.append(_explained(obstacle, names[at - 1 : at + 1]))
    for line, (name, test) in zip(lines, tests, strict=True):
        del line["log_likelihood"]
        line |= {"statistic": test.statistic, "df": test.df, "p_value": test.p_value, "test": name}
    table = tidy(lines).cast(
        {"n": pl.Int64, "parameters": pl.Int64, "df": pl.Int64, "test": pl.String}
    )
    means = list(dict.fromkeys(f"{name} tests" for name, _ in tests if name))
    means += ["AIC"] if _has_comparable_aic(table, findings) else []
    is_refitted = any(each.variances is not None for each in models)
    responses = listed(dict.fromkeys(each.response for each in models))
    return Comparison(
        title=f"Comparison of {pluralize(len(models), 'model')} of {responses}",
        _content=table,
        findings=(*findings, *_inherited(names, models)),
        conventions={"mixed_models": "refitted by maximum likelihood for the tests"}
        if is_refitted
        else {},
        provenance=Provenance(tuple(path for each in models for path in each.sources)),
        _apa=lambda: [
            apa.line(
                "F" if np.isfinite(test.df_resid) else "χ²",
                [test.df, test.df_resid],
                test.statistic,
                test.p_value,
            )
            for _, test in tests
            if np.isfinite(test.p_value)
        ],
        _methods=f"Models were compared by {listed(means)}."
        if means
        else "Models were set side by side.",
        style=models[-1].style,
        _models=models,
    )


def _has_comparable_aic(table: pl.DataFrame, findings: Sequence[Finding]) -> bool:
    return table["aic"].count() > 1 and all(each.code != "different_rows" for each in findings)


def _statistic(model: Regression, name: str) -> float:
    return float(model.statistics.get(name, [np.nan])[0])


def _criteria(model: Regression) -> dict[str, Any]:
    full = model._full_log_likelihood
    log_likelihood = full() if full else np.array([_statistic(model, "log_likelihood")])
    n = _statistic(model, "n")
    size = np.array([_statistic(model, "events") if model.family == "cox" else n])
    parameters = np.array([_statistic(model, "parameters")])
    return {"n": n} | {
        name: each[0]
        for name, each in information_criteria(log_likelihood, parameters, size).items()
    }


def _obstacle(smaller: Regression, larger: Regression) -> str | None:
    """Why the pair cannot be tested, as the code of a finding."""
    if not _has_same_rows(smaller, larger):
        return "different_rows"
    is_count_pair = (smaller.family, larger.family) == ("poisson", "negative_binomial")
    settings = ("offset", "link")
    is_alike = all(
        smaller.conventions.get(name) == larger.conventions.get(name) for name in settings
    )
    is_tested = not any(
        each.code == "no_inference" for each in (*smaller.findings, *larger.findings)
    )
    is_nested = (
        is_alike
        and (smaller.family == larger.family or is_count_pair)
        and _absorbs_within(smaller, larger)
        and _random_terms(smaller) <= _random_terms(larger)
        and all(_is_within(block, larger) for block in smaller._model.matrix.blocks)
        and smaller._model.matrix.intercept <= larger._model.matrix.intercept
        and _statistic(smaller, "parameters") < _statistic(larger, "parameters")
    )
    return None if is_nested and is_tested else "not_nested"


def _has_same_rows(first: Regression, second: Regression) -> bool:
    """Judged by their number, and by the means of the response and of the shared columns."""
    stated = ("event", "weights", "counts", "stratified_by")
    if first.response != second.response or any(
        first.conventions.get(name) != second.conventions.get(name) for name in stated
    ):
        return False
    ours, theirs = map(_means, (first, second))
    shared = sorted(ours.keys() & theirs.keys())
    return np.allclose(
        [ours[key] for key in shared], [theirs[key] for key in shared], 1e-9, 1e-12, True
    )


def _means(model: Regression) -> dict[tuple[str, str], float]:
    matrix = model._model.matrix
    means = {("fit", name): _statistic(model, name) for name in ("n", "events", "response_mean")}
    if matrix.intercept:
        means |= {
            ("term", matrix.names[at]): model._model.centre[0, at]
            for at in np.flatnonzero(matrix.numbers[:-1])
        }
    return means


def _absorbs_within(smaller: Regression, larger: Regression) -> bool:
    """Absorbed effects have no covariance for Wald's test, so only F can test them."""
    own, others = (set(each.conventions.get("absorbed", ())) for each in (smaller, larger))
    return own == others or (own < others and larger.conventions["errors"] == "classical")


def _random_terms(model: Regression) -> set[tuple[str, str]]:
    if model.variances is None:
        return set()
    return set(model.variances.head(-1)["group", "term"].rows())


def _is_within(block: TermBlock, larger: Regression) -> bool:
    """A straight line lies within a spline of the same variable."""

    def key(each: TermBlock, straighten: bool) -> set[Any]:
        return {
            (
                f.variable.source,
                f.variable.categorical,
                f.power,
                None if straighten else f.variable.basis,
            )
            for f in each.term
        }

    others = larger._model.matrix.blocks
    return any(key(block, False) in (key(each, False), key(each, True)) for each in others)


@np.errstate(all="ignore")
def _test(smaller: Regression, larger: Regression, gain: float) -> tuple[str | None, Wald]:
    """`gain` is twice the rise in the log-likelihood."""
    df = _statistic(larger, "parameters") - _statistic(smaller, "parameters")
    if larger.variances is None and larger.conventions["errors"] != "classical":
        return _wald(smaller, larger)
    if larger.family in ("gaussian", "gamma") and larger.variances is None:
        df_resid = _statistic(larger, "df")
        drop = max(_statistic(smaller, "deviance") - _statistic(larger, "deviance"), 0)
        variance = np.nan_to_num(
            _statistic(larger, "dispersion"), nan=_statistic(larger, "residual_sd") ** 2
        )
        f = np.divide(drop / df, variance)
        return "F", Wald(df, df_resid, f, f_p_value(f, df, df_resid))
    gain = max(gain, 0)
    p_value = chi_squared_p_value(gain, df)
    if smaller.family != larger.family:  # The Poisson is on the boundary (Self and Liang, 1987).
        p_value = (p_value + np.nan_to_num(chi_squared_p_value(gain, df - 1))) / 2
    return "likelihood ratio", Wald(df, np.inf, gain, float(p_value))


def _wald(smaller: Regression, larger: Regression) -> tuple[str | None, Wald]:
    known = larger.table.drop_nulls("estimate")["term"].to_list()
    own = set(smaller.table["term"])
    if not own <= set(larger.table["term"]):
        return None, _UNTESTED
    matrix = larger._model.matrix
    rows = np.eye(matrix.size)
    rows[0] -= larger._model.centre[0]
    test = larger._model.test(0, rows[[name in known and name not in own for name in matrix.names]])
    return "Wald F" if np.isfinite(test.df_resid) else "Wald chi-squared", test


def _explained(code: str, names: list[str]) -> Finding:
    if code == "different_rows":
        message = (
            f"{listed(names)} differ in their rows, weights, strata or response, so they are not "
            "tested, "
            "and their AIC and BIC cannot be compared. Fit both to the rows that are complete in "
            "both."
        )
        return Finding("different_rows", "warning", message)
    message = (
        f"{listed(names)} are not tested: that needs one to be the other with terms left out, and "
        "neither to be penalised or chosen by a search. Absorbed effects are tested only under "
        "classical errors."
    )
    return Finding("not_nested", "note", message)


def _inherited(names: list[str], models: Sequence[Regression]) -> Iterator[Finding]:
    for name, model in zip(names, models, strict=True):
        for each in model.findings:
            if each.severity == "warning":
                yield Finding(each.code, each.severity, f"{name}: {each.message}", each.columns)


def _cells(model: Regression, places: int | None) -> dict[str, str]:
    """Each term's estimate with its interval."""
    is_ratio = ratio_name(model.family, model._model.link.name)
    columns = (
        ["ratio", "ratio_low", "ratio_high"] if is_ratio else ["estimate", "ci_low", "ci_high"]
    )
    references = journal_rows(model._model.matrix, []).filter("reference")["name"]
    cells = dict.fromkeys(references, "reference")
    for term, *values in model.table["term", *columns].rows():
        is_default_ratio = is_ratio and places is None
        texts = digits.ratio(*values) if is_default_ratio else digits.written(values, places)
        cells[term] = _cell(*texts)
    return cells


def _cell(estimate: str | None, low: str | None, high: str | None) -> str:
    return f"{estimate} [{low}, {high}]" if low and high else estimate or "-"


def _figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
