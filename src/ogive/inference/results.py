"""What the results of estimates and tests share: their layout and their findings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import wraps
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import listed, pluralize, quoted
from ogive.inference.sample import GroupMoments
from ogive.modelling.event_labels import code_of
from ogive.results.document import Section
from ogive.results.result import Result, further_table, result, tidy
from ogive.results.wording import after_group, in_groups, in_groups_with_extreme
from ogive.stats.inference import TStatistic
from ogive.summaries.kernel import Flags, Integers
from ogive.table.columns import pick
from ogive.table.names import Names, unused

WHOLE = Levels(pl.DataFrame(), np.ones(1, np.int64), np.ones(1))
"""The one group of a result that has no groups."""
NO_GROUPS = Levels(pl.DataFrame(), np.zeros(0, np.int64), np.zeros(0))
FEW_FOR_SHAPE = 20
MOST_GROUPS_PAIRED = 40
RANKS_INSTEAD = "A long tail does not sway ranktest, which asks about ranks and not means."
# By a value's type, or an array's kind. Anything else is a float.
_STORED: dict[Any, type] = {str: object, "O": object, int: np.int64, "i": np.int64}

Line = Mapping[str, Any]
"""A table row for each group: every value is an array over groups, or one value for all."""


@result
class Inference(Result):
    """A table of estimates or tests, with sentences and further tables."""

    outcomes: Mapping[str, Any] = field(default_factory=dict)
    """Where several columns were analysed at once, each one's own result."""

    key_columns: ClassVar[tuple[str, ...]] = (
        *("column", "test", "term", "measure", "parameter", "level", "family"),
    )

    def sections(self) -> list[Section]:
        """The effect size is headed by its name, and a df that no test has is not printed."""
        main, *further = super().sections()
        table = main.table
        if "df" in table and table["df"].null_count() == table.height:
            table = table.drop("df")
        name = self.conventions.get("effect_size", "")
        headings = {"effect_size": name[0].upper() + name[1:]} if name else {}
        main = replace(main, table=table, headings={**headings, **main.headings})
        are_estimates = {"parameter", "estimate", "method"} <= set(table.columns)
        return [_estimates(main) if are_estimates else main, *further]

    def tests_of_rows(self) -> Integers:
        """For each row, which test it states, from 0, or -1 if it is an aside to another."""
        return np.where(np.arange(self.table.height), -1, 0)

    def apa_lines(self) -> list[str]:
        return list(self._apa())


def _estimates(section: Section) -> Section:
    """One estimate of each parameter, with its interval's method in a note if groups share it."""
    table = section.table.drop("maximum_likelihood", "unbiased", strict=False)
    methods = table.select("parameter", "method").unique(maintain_order=True).drop_nulls()
    if methods["parameter"].is_duplicated().any():
        return replace(section, table=table)
    uses = methods.group_by("method", maintain_order=True).agg("parameter").rows()
    note = "; ".join(f"{method} for {listed(names, len(names))}" for method, names in uses)
    return replace(section, table=table.drop("method"), notes=[f"Intervals: {note}."])


def per_outcome(method: Callable[[Any], pl.DataFrame]) -> Callable[[Any], pl.DataFrame]:
    """Make a result's table hold every outcome's, where it has several."""

    @wraps(method)
    def table(found: Inference) -> pl.DataFrame:
        if not found.outcomes:
            return method(found)
        return by_outcome(
            {name: getattr(each, method.__name__) for name, each in found.outcomes.items()}
        )

    return table


def outcome_table(
    title: str,
) -> Callable[[Callable[[Any], pl.DataFrame]], "cached_property[pl.DataFrame]"]:
    """A `further_table` that is `per_outcome`."""
    return lambda method: further_table(title)(per_outcome(method))


def by_outcome(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The tables one under another, each after its outcome's name."""
    order: list[str] = []
    for table in tables.values():
        at = 0
        for name in table.columns:
            if name not in order:
                order.insert(at, name)
            at = order.index(name) + 1
    key = unused("column", order)
    named = [
        pl.DataFrame({key: [name] * table.height}).hstack(table)
        for name, table in tables.items()
        if table.height
    ]
    if not named:
        return pl.DataFrame()
    joined = pl.concat(named, how="diagonal_relaxed")
    return pick(joined, [key, *(name for name in order if name in joined)])


def stacked(groups: Levels, lines: Sequence[Line], shown: Sequence[Flags] = ()) -> pl.DataFrame:
    """Each group's lines in turn. `shown` has a mask over groups for each line, or is empty."""
    count = len(lines)
    size = len(groups)
    kept = np.array(shown).T.ravel().nonzero()[0] if shown else np.arange(size * count)
    columns: dict[str, Any] = {}
    for name, value in {name: value for line in lines for name, value in line.items()}.items():
        kind = value.dtype.kind if isinstance(value, np.ndarray) else type(value)
        column: Any = np.empty(size * count, _STORED.get(kind, np.float64))
        for at, line in enumerate(lines):
            column[at::count] = line.get(name, np.nan)
        columns[name] = column if len(kept) == len(column) else column[kept]
    return groups.attach(tidy(columns), kept // count)


def either(where: Flags, yes: str, no: str) -> Any:
    """One of two texts for each group."""
    return np.array([no, yes], object).take(where)


def leading(lines: Sequence[Line], shown: Sequence[Flags], name: str) -> Any:
    """For each group, a value from the first of its lines."""
    value = lines[-1][name]
    for line, where in list(zip(lines, shown, strict=False))[-2::-1]:
        value = np.where(where, line[name], value)
    return value


def named_or_only(rows: Rows, column: str | None, *others: Names) -> str:
    """The column of that name, or else the only one besides the groups, weights and `others`."""
    if column is not None:
        return rows.table.column(column)
    taken = {name for names in others for name in rows.table.resolve(names)}
    names = [name for name in rows.unused_columns() if name not in taken]
    if len(names) != 1:
        raise OptionError(f"Name the column to use; the table has {quoted(names, 12)}.")
    return names[0]


def check_label(option: str, label: Any) -> None:
    if np.ndim(label) or isinstance(label, pl.Expr):
        raise OptionError(f"{option} is one label.")


def check_pairing(rows: Rows, paired_with: str | None, subject: str | None, reference: Any) -> None:
    check_label("reference", reference)
    if paired_with is not None and subject is not None:
        raise OptionError("Give subject (a row for each measurement) or paired_with, not both.")
    if rows.by and paired_with is not None:
        raise OptionError("Give by (two groups of rows) or paired_with (two columns), not both.")
    if reference is not None and not rows.by:
        raise OptionError("reference is one of the groups in by; name those too.")


def group_named(groups: Levels, label: Any) -> int:
    """The code of the group that a user gave as the reference."""
    names = [groups.name(code) for code in range(len(groups))]
    labels = groups.labels.to_series().to_list() if groups.labels.width == 1 else names
    if (code := code_of(label, labels, names)) is None:
        raise OptionError(
            f"The reference '{label}' is not a group of {quoted(groups.labels.columns)} that has "
            f"values. The groups are {quoted(names, 12)}."
        )
    return code


def order_of_two(groups: Levels, reference: Any) -> Integers:
    """The codes of two groups, with the reference second."""
    is_first = reference is not None and group_named(groups, reference) == 0
    return np.array([1, 0] if is_first else [0, 1])


def pairs_of(groups: Levels) -> tuple[Integers, Integers, dict[str, pl.Series]]:
    """The codes of each pair's first and second group, and their names. None, if too many."""
    k = len(groups) if len(groups) <= MOST_GROUPS_PAIRED else 0
    first, second = np.triu_indices(k, 1)
    names = pl.Series([groups.name(code) for code in range(k)], dtype=pl.String)
    return first, second, {"first": names.gather(first), "second": names.gather(second)}


def too_many_pairs(groups: Levels, column: str) -> Iterator[Finding]:
    if (k := len(groups)) > MOST_GROUPS_PAIRED:
        message = f"Pairs are compared for up to {MOST_GROUPS_PAIRED} groups, and there are {k:,}."
        yield Finding("many_groups", "note", message, (column,))


def no_variation() -> DataError:
    return DataError("The design leaves no variation between sampled units to test against.")


def require_variation(pivot: TStatistic) -> None:
    if not (pivot.se[0] > 0 and pivot.df[0] > 0):
        raise no_variation()


def without_error(sample: GroupMoments) -> list[Finding]:
    """For a survey's test, which takes each group's error from that group's own values."""
    return without_spread(sample, "it is taken to have no error there, and p may be too small")


def sided(claim: str, alternative: str, noun: str = "one") -> str:
    """A null hypothesis, with the direction that counts against it."""
    if alternative == "two-sided":
        return claim
    return f"{claim} and only a {'lower' if alternative == 'less' else 'higher'} {noun} counted"


def tails(alternative: str) -> str:
    return "two-sided" if alternative == "two-sided" else "one-sided"


def design_clause(design: SurveyDesign | None) -> str:
    """The end of a methods sentence, which says where a survey's errors came from."""
    if design is None:
        return ""
    if design.replicates:
        return f", with standard errors from {design.replicates.name}"
    parts = {
        "weights": design.rows.weighted,
        "strata": design.strata,
        "clusters": design.cluster,
        "finite population": design.fpc,
    }
    used = listed(name for name, is_used in parts.items() if is_used)
    return f", with standard errors by Taylor linearisation for the survey's {used}"


def apa_of_first_rows(
    groups: Levels, lines: Sequence[Line], shown: Sequence[Flags], quote: Callable[[Line], str]
) -> Iterator[str]:
    """Each tested group's first row as a paper quotes it. `quote` also gets the group's `code`."""
    names = dict.fromkeys(name for line in lines for name in line)
    first = {name: np.broadcast_to(leading(lines, shown, name), len(groups)) for name in names}
    for code in np.flatnonzero(np.isfinite(first["p_value"])).tolist():
        line = quote({name: values[code] for name, values in first.items()} | {"code": code})
        yield after_group(groups, code, line)


def effective_size(rows: Rows) -> dict[str, Any]:
    """The conventions of a method that takes weights only as a smaller sample."""
    stated = {"n": "effective size, taking weights as unrelated to values"}
    return rows.conventions | (stated if rows.weighted else {})


def without_spread(sample: GroupMoments, consequence: str, fewest: int = 2) -> list[Finding]:
    """Findings for the groups that are too small or constant."""
    if np.count_nonzero(_usable(sample, fewest)) == len(sample.n):
        return []
    few = sample.n < fewest
    measure = sample.measure
    amount = "only one value" if (sample.n[few] == 1).all() else f"fewer than {fewest} values"
    amount = "no values" if not sample.n[few].any() else amount
    causes = {
        "small_sample": (few, f"has {amount}"),
        "uneven_weights": (
            ~few & sample.varies & ~_usable(sample, fewest),
            f"has weights so uneven that its rows are worth fewer than {fewest} equal ones",
        ),
        "constant": (~few & ~sample.varies, "is constant"),
    }
    return [
        Finding(
            code,
            "warning",
            f"{measure} {phrase}{in_groups(sample.groups, hit)}, so {consequence}.",
            tuple(measure.columns),
        )
        for code, (hit, phrase) in causes.items()
        if hit.any()
    ]


def _usable(sample: GroupMoments, fewest: int) -> Flags:
    """Groups that vary and, if a method needs over two values, whose effective size has them."""
    return sample.varies & (sample.whole_size >= fewest) if fewest > 2 else sample.varies


def usable_groups(
    sample: GroupMoments, consequence: str, fewest: int = 2
) -> tuple[Flags, list[Finding]]:
    """The groups that can be tested and findings for the rest, or an error if there are none."""
    usable = _usable(sample, fewest)
    if (count := np.count_nonzero(usable)) == len(usable):
        return usable, []
    findings = without_spread(sample, consequence, fewest)
    if not count:
        raise DataError(" ".join(finding.message for finding in findings))
    return usable, findings


def too_few_groups(sample: GroupMoments, needs: str) -> DataError:
    groups = sample.groups
    names = f" ({quoted(map(groups.name, range(min(len(groups), 6))), 6)}"
    names += ", ...)" if len(groups) > 6 else ")"
    return DataError(
        f"{quoted(groups.labels.columns)} has {pluralize(len(groups), 'group')} with values of "
        f"{sample.measure}{names if len(groups) else ''}, and {needs}."
    )


def skew_warning(sample: GroupMoments, where: Flags, answer: str) -> Iterator[Finding]:
    sizes = np.nan_to_num(np.abs(sample.skewness))
    side = "right" if sample.skewness[np.where(where, sizes, -1).argmax()] > 0 else "left"
    message = (
        f"{sample.measure} has a long {side} "
        f"tail{in_groups_with_extreme(sample.groups, where, sample.skewness, sizes, 'skewness')}, "
        f"which at this sample size makes the usual method err more often than it claims. {answer}"
    )
    yield Finding("skewed", "warning", message, tuple(sample.measure.columns))


def skewed_test(sample: GroupMoments, answer: str) -> Iterator[Finding]:
    """It names the groups that are clearly skewed or, if only their pooled skew is clear, all."""
    return skew_warning(sample, sample.skewed if sample.skewed.any() else sample.varies, answer)


def unseen_skew(sample: GroupMoments) -> Iterator[Finding]:
    """For a test of means on groups that are too small to show whether they are skewed."""
    risk = "If it is strongly skewed, the test can reject more often than it claims."
    return unseen_shape(sample, sample.varies & (sample.size < FEW_FOR_SHAPE), risk)


def unseen_shape(sample: GroupMoments, where: Flags, risk: str) -> Iterator[Finding]:
    if np.count_nonzero(where):
        least = int(np.where(where, sample.n, np.inf).argmin())
        message = (
            f"{sample.measure} has as few as "
            f"{pluralize(sample.n[least], 'value')}{in_groups(sample.groups, where, least)}, too "
            f"few to show the population's shape. {risk}"
        )
        if not sample.groups.labels.width:
            message = message.replace("as few as ", "", 1)
        yield Finding("small_sample", "note", message, tuple(sample.measure.columns))
