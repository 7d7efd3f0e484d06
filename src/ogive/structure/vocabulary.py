"""The words that statistics uses for a column's part. They only support what its values show."""

import re

YEARS = {"year", "yr"}
SEASONS = {"month", "mon", "quarter", "qtr"}
CALENDAR = {*YEARS, *SEASONS, "week", "day"}
TIMES = {
    *YEARS,
    *SEASONS,
    *("date", "time", "t", "period", "week", "day", "hour", "minute"),
    *("wave", "visit", "occasion", "session"),
}
BIRTHS = {"birth", "born", "dob", "birthdate", "birthday"}
DURATIONS = {
    *("time", "times", "duration", "dur", "survival", "surv", "spell", "tenure", "followup"),
    *("days", "weeks", "months", "years", "hours", "stop", "exit"),
}
EVENTS = {
    "status",
    "event",
    "delta",
    "observed",
    "death",
    "dead",
    "died",
    "fail",
    "failed",
    "failure",
}
CENSORING = {"cens", "censor", "censored", "censoring"}
UNITS = {"id", "subject", "subj", "participant", "patient", "person", "respondent", "individual"}
FREQUENCIES = {"freq", "frequency"}
COUNTS = {*FREQUENCIES, "n", "count", "counts"}
CODES = {"id", "code", "class", "type", "group", "category"}
DESIGNS = re.compile(
    r"(stra|strata|stratum|psu|wgt|wght)$"
    r"|^(d|p|an|pw|per|pers|person|hh|pop|samp|sample|sampling|svy|survey|final)[\W_]?(weight|wt)$"
)
"""For how a survey was drawn."""
OCCASIONS = {"pre", "post", "before", "after", "baseline", "final", "first", "second", "old", "new"}
BLOCKS = {"block", "rep", "replicate", "batch", "plot", "pair", "row", "col", "column"}
TRIALS = {"n", "total", "trials", "size", "exposed", "tested"}
SUCCESSES = {"y", "outcome", "response", "cases", "events", "successes"}
EXPOSURES = {"expected", "exposure", "population", "pyears"}
