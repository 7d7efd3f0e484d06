"""Regression by formula or by names: checks the call, and hands it to its kind of model."""

import re
from dataclasses import replace
from typing import Any, Literal

from ogive.engine.rows import Rows
from ogive.errors import OptionError
from ogive.modelling.formula import Variable, inputs_of
from ogive.modelling.usable import usable_rows
from ogive.models.linear.cross_products import Splitting
from ogive.models.linear.fitting import Penalty
from ogive.models.linear.request import ModelRequest, StandardErrors
from ogive.models.linear.result import Regression
from ogive.models.linear.specification import Specification
from ogive.results.privacy import numbered_note
from ogive.stats.families import FAMILIES
from ogive.structure.repeated import repeated_measures
from ogive.table.names import Names, as_names
from ogive.table.reading import Data
from ogive.validation import check_choice, check_count, check_level, check_seed, checked

_SPLIT_OR_SHRUNK = ("ridge", "lasso", "holdout", "folds")
_ERRORS = ("weights", "cluster", "errors")
_ONLY_SOME_MODELS = {
    "least squares": (*_SPLIT_OR_SHRUNK, *_ERRORS, "a survey design", "best", "reverse"),
    "a generalised linear model": (
        *_SPLIT_OR_SHRUNK,
        *_ERRORS,
        "a survey design",
        "family",
        "link",
        "offset",
    ),
    "a model with absorbed effects": (*_ERRORS, "absorb", "keep_effects"),
    "a mixed model": ("random terms", "keep_effects"),
    "Cox's model": (*_ERRORS, "a survey design", "offset", "strata()", "keep_effects"),
}
_WITHOUT_FAMILY = {
    "a model with absorbed effects": " Write the factor as a term, C(name).",
    "a mixed model": " Leave out the random terms, and name the grouping in cluster.",
}


@checked
def regress(
    data: Data,
    model: str,
    predictors: Names = None,
    *,
    family: Literal["gaussian", "binomial", "poisson", "negative_binomial", "gamma"] = "gaussian",
    link: Literal["identity", "log", "logit", "probit", "cloglog", "inverse"] | None = None,
    offset: str | None = None,
    success: Any = None,
    absorb: Names = None,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    strata: Names = None,
    cluster: Names = None,
    fpc: str | None = None,
    errors: Literal["classical", "robust"] | None = None,
    level: float = 0.95,
    ridge: float | Literal["cv"] | None = None,
    lasso: float | Literal["cv"] | None = None,
    standardize: bool = True,
    best: int | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    seed: int | None = None,
    reverse: bool = False,
    keep_effects: bool = False,
) -> Regression:
    """Fit a linear, generalised linear, fixed-effects, mixed or Cox model to the complete rows.

    A term such as `(1 + x | subject)` makes it a mixed model, and a response `Surv(time, event)`
    makes it Cox's.

    Args:
        data: A path, frame, dict, array or `Table`.
        model: A formula such as `"log(price) ~ area + type"`, or the response alone.
        predictors: With a response alone, the columns or terms; by default every usable column.
        family: The response's distribution: `"binomial"` for yes and no, `"poisson"` or
            `"negative_binomial"` for counts, and `"gamma"` for positive amounts.
        link: By default logit for binomial, log for counts and inverse for gamma, as in R.
        offset: An expression that enters with a coefficient of 1, such as `"log(years)"`.
        success: The binomial event. By default yes, true or 1, or else the last level.
        absorb: Columns whose levels each get a fixed effect, which is not listed.
        by: Columns whose labels form groups, each fitted separately.
        weights: A column of relative weights. Errors are then linearised, as R's `svyglm` gives.
        counts: A column saying how many identical rows each row stands for.
        strata: Columns naming a survey's strata.
        cluster: Columns for cluster-robust errors, multiway if several. Beside `strata` or `fpc`,
            or as one column beside `weights` with nothing absorbed, a survey's first-stage units.
        fpc: A column with each stratum's population of units, or the share sampled.
        errors: `"robust"` is HC3. By default they are classical, or linearised with weights.
        level: The confidence level of intervals.
        ridge: λ in deviance + λΣβ², or `"cv"` to choose it by cross-validation.
        lasso: λ in deviance/2n + λΣ|β|, or `"cv"`.
        standardize: Penalise slopes per standard deviation (1/n) of their columns, not per unit.
        best: Keep only this many terms: those that fit best together.
        holdout: Validate on this share of the rows. The model itself is fitted on all of them.
        folds: Cross-validate with this many folds.
        seed: Makes the splits repeatable.
        reverse: With one predictor, also give and draw its regression on the response.
        keep_effects: Save the identifiers and effects of absorbed or random groups with the model,
            and the labels of terms and Cox strata that are identifiers or personal.

    Returns:
        A result whose `.table` has `term estimate se statistic p_value ci_low ci_high`, and with a
        log or logit link `ratio ratio_low ratio_high`. Its other members include `.fit`, `.terms`,
        `.means(term)`, `.effects()` and `.predict(new)`.

    >>> regress({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}, "y ~ x").equation
    'y = 2.2 + 0.6 × x'
    """
    level = check_level(level)
    penalty = Penalty.of(ridge, lasso, standardize)
    check_count("best", best, 1)
    if best and penalty:
        raise OptionError(f"Give best or {penalty.name}, not both.")
    links = FAMILIES[family].links
    link_name = check_choice(f"the link of the {family} family", link or links[0], links)
    rows = Rows.of(data, by, weights, counts, design="follow")
    if predictors is not None or ("~" in model and not re.search(r"(?<!\w)\.(?!\w)", model)):
        mentioned = rows.table.mentioned_in(" ".join([model, offset or "", *as_names(absorb)]))
        rows = rows.about(mentioned, predictors, strata, cluster, fpc)
    chosen = StandardErrors.of(rows, errors, strata, cluster, fpc, bool(as_names(absorb)))
    findings = [*rows.findings, *(chosen.design.findings if chosen.design else ())]
    rows = chosen.design.rows if chosen.design else rows
    spec = Specification.of(
        rows,
        model,
        predictors,
        family=family,
        success=success,
        offset=offset,
        absorb=absorb,
        reserved=chosen.columns,
        best=best,
    )
    given = {
        "random terms": spec.random,
        "strata()": spec.strata,
        "absorb": spec.absorb,
        "family": family != "gaussian",
        "link": link_name != "identity",
        "offset": spec.offset,
        "a survey design": rows.plan or strata or fpc,
        "weights": rows.weighted,
        "cluster": cluster,
        "errors": errors == "robust",
        "ridge": ridge,
        "lasso": lasso,
        "holdout": holdout,
        "folds": folds,
        "best": best,
        "reverse": reverse,
        "keep_effects": keep_effects and not spec.private,
    }
    kind = _kind(spec, family != "gaussian" or link_name != "identity")
    _check_options(kind, [name for name, value in given.items() if value])
    findings += spec.findings
    if spec.private:
        findings.append(numbered_note(spec.private, "levels"))
    if not (chosen.clusters or chosen.design or spec.groupings):
        response, *others = inputs_of(spec.variables)
        advice = "To allow for that, set cluster={unit}."
        findings += repeated_measures(rows, [response], advice, modelled=others, apart=rows.by)
    if chosen.clusters or spec.groupings or spec.offset or spec.outcome:
        clusters = [Variable(name, True) for name in chosen.clusters]
        rows, left_out = usable_rows(rows, [*spec.variables, *clusters])
        findings += left_out
    inner = bool(penalty and penalty.strength is None)
    seed = check_seed(seed if holdout or folds or inner else seed or 0)
    splitting = Splitting(holdout, folds, seed, chosen.units, inner)
    request = ModelRequest(rows, spec, chosen, level, penalty, splitting, findings)
    if kind == "least squares":
        from ogive.models.linear.ordinary import fit_least_squares

        fit = fit_least_squares(request, best, reverse)
    else:
        fit = _fit_other_kind(request, family, link_name)
    return replace(fit, _saves_effects=True, _saves_labels=True) if keep_effects else fit


def _fit_other_kind(request: ModelRequest, family: str, link: str) -> Regression:
    """Each kind loads when it is used, so that a small command starts quickly."""
    spec = request.spec
    if spec.outcome:
        from ogive.models.linear.cox import fit_cox

        return fit_cox(request, spec.outcome)
    if spec.random:
        from ogive.models.linear.mixed import fit_mixed

        return fit_mixed(request)
    if spec.absorb:
        from ogive.models.linear.absorbed import fit_absorbed

        return fit_absorbed(request)
    from ogive.models.linear.generalised import fit_generalised

    return fit_generalised(request, family, link)


def _check_options(kind: str, given: list[str]) -> None:
    if extra := [name for name in given if name not in _ONLY_SOME_MODELS[kind]]:
        way_out = _WITHOUT_FAMILY.get(kind, "") if extra[0] == "family" else ""
        raise OptionError(f"{kind[0].upper()}{kind[1:]} cannot take {extra[0]}.{way_out}")


def _kind(spec: Specification, has_family: bool) -> str:
    if spec.outcome:
        return "Cox's model"
    if spec.random:
        return "a mixed model"
    if spec.absorb:
        return "a model with absorbed effects"
    return "a generalised linear model" if has_family or spec.offset else "least squares"
