"""Statistics on real tables: the right number, fast, with what it means and when it misleads."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so a command imports only the analysis that it runs.
_HOMES = {
    "ClusterError": "errors",
    "ColumnError": "errors",
    "DataError": "errors",
    "ExpressionError": "errors",
    "FileError": "errors",
    "Finding": "findings",
    "LimitError": "errors",
    "OgiveError": "errors",
    "OptionError": "errors",
    "Result": "results.result",
    "Table": "table.table",
    "anova": "inference.anova",
    "binned": "descriptive.binned",
    "bootstrap": "inference.bootstrap",
    "check": "descriptive.check",
    "chisq": "inference.chisq",
    "correlate": "association.correlate",
    "crosstab": "descriptive.crosstab",
    "describe": "descriptive.describe",
    "deviations": "descriptive.deviations",
    "discriminate": "models.discriminate",
    "ecological": "association.ecological",
    "estimate": "inference.estimate",
    "example": "table.reading",
    "fit_curve": "models.fit_curve",
    "fit_distribution": "inference.fit_distribution",
    "histogram": "descriptive.histogram",
    "information": "association.information",
    "kstest": "inference.kstest",
    "load": "models.saved",
    "mixture": "descriptive.mixture",
    "normality": "inference.normality",
    "portfolio": "portfolios.portfolio",
    "read": "table.reading",
    "regress": "models.regress",
    "report": "reporting.report",
    "scatter": "association.scatter",
    "simulate": "inference.simulate",
    "synthesize": "synthesis.synthesize",
    "timeline": "descriptive.timeline",
    "ttest": "inference.ttest",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from ogive.association.correlate import correlate as correlate
    from ogive.association.ecological import ecological as ecological
    from ogive.association.information import information as information
    from ogive.association.scatter import scatter as scatter
    from ogive.descriptive.binned import binned as binned
    from ogive.descriptive.check import check as check
    from ogive.descriptive.crosstab import crosstab as crosstab
    from ogive.descriptive.describe import describe as describe
    from ogive.descriptive.deviations import deviations as deviations
    from ogive.descriptive.histogram import histogram as histogram
    from ogive.descriptive.mixture import mixture as mixture
    from ogive.descriptive.timeline import timeline as timeline
    from ogive.errors import ClusterError as ClusterError
    from ogive.errors import ColumnError as ColumnError
    from ogive.errors import DataError as DataError
    from ogive.errors import ExpressionError as ExpressionError
    from ogive.errors import FileError as FileError
    from ogive.errors import LimitError as LimitError
    from ogive.errors import OgiveError as OgiveError
    from ogive.errors import OptionError as OptionError
    from ogive.findings import Finding as Finding
    from ogive.inference.anova import anova as anova
    from ogive.inference.bootstrap import bootstrap as bootstrap
    from ogive.inference.chisq import chisq as chisq
    from ogive.inference.estimate import estimate as estimate
    from ogive.inference.fit_distribution import fit_distribution as fit_distribution
    from ogive.inference.kstest import kstest as kstest
    from ogive.inference.normality import normality as normality
    from ogive.inference.simulate import simulate as simulate
    from ogive.inference.ttest import ttest as ttest
    from ogive.models.discriminate import discriminate as discriminate
    from ogive.models.fit_curve import fit_curve as fit_curve
    from ogive.models.regress import regress as regress
    from ogive.models.saved import load as load
    from ogive.portfolios.portfolio import portfolio as portfolio
    from ogive.reporting.report import report as report
    from ogive.results.result import Result as Result
    from ogive.synthesis.synthesize import synthesize as synthesize
    from ogive.table.reading import example as example
    from ogive.table.reading import read as read
    from ogive.table.table import Table as Table


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ogive' has no attribute '{name}'")
    return getattr(import_module(f"ogive.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
