"""Everyday words for what studies explain, and for what they explain it by.

Each kind is one sign among many in `signs.py`. A stem of five letters or more also matches within
a name, and a shorter one only as a whole word.
"""

from ogive.structure.glimpse import SeenColumn

_WITHIN = 5

KINDS = {
    # What is explained.
    "result": "y outcome response resp respond result target score yield post output final value",
    "money": "price cost sales revenue profit wage salary earn earnings pay return spend expend "
    "amount consum gdp",
    "health": "surviv died dead death mortal fatal cases disease illness infect injur pain sympt",
    "behaviour": "choice decis vote accept admit approv default success fail win churn visit crime "
    "conver click purchas buy renew",
    "performance": "rating satisf quality accura correct error speed effic growth gain loss "
    "grade gpa eval evalu perf perform achiev",
    "frequency": "rate count number percent pct prop ratio share prob",
    # What explains it.
    "treatment": "x treat trt tx rx arm group cond condition dose expos "
    "interv method drug random variant",
    "person": "age sex gender male female race ethnic black white hisp marri marital birth parent",
    "standing": "educ school exper income inc wealth occup employ tenure kids child family",
    "setting": "temp dist distance depth size area pop population conc height length weight",
    "place": "lat latitude lon long longitude region state country city site urban north south",
    "earlier": "baseline base pre prior previous initial start lag",
    # What describes the record, and not the case.
    "record": "id code no num index obs version source wt wgt",
    "precision": "se sd std var lower upper low high lo hi ci min max moe fitted pred",
}
_WORDS = {kind: words.split() for kind, words in KINDS.items()}
_STEMS = {kind: [w for w in words if len(w) >= _WITHIN] for kind, words in _WORDS.items()}


def speaks_of(column: SeenColumn, kind: str) -> bool:
    return column.mentions(_WORDS[kind]) or column.has_stem(_STEMS[kind])


def is_exposure(column: SeenColumn) -> bool:
    """Whether its name says that it is what a study varied."""
    return speaks_of(column, "treatment") and not column.mentions({"x"})


def names_a_result(column: SeenColumn) -> bool:
    return any(speaks_of(column, kind) for kind in ("result", "health", "behaviour"))
