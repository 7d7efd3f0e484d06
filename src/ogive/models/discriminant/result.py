"""What `discriminate` returns."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import polars as pl

from ogive.caching import cached_property
from ogive.formatting import format_number, format_percent, quoted
from ogive.models.discriminant.predictor import Classifier
from ogive.models.prediction import Prediction, predict_rows
from ogive.models.saved import FittedModel, Saved
from ogive.plots.spec import Chart
from ogive.results import apa
from ogive.results.document import Section
from ogive.results.headings import verbatim
from ogive.results.result import result
from ogive.table.names import Names
from ogive.table.reading import Data

FRAMES = (
    *("confusion", "validated_confusion", "classes", "pairs", "features"),
    *("axes", "centroids", "misclassified"),
)
_FIGURES = ("accuracy", "validated_accuracy", "baseline")
_MISTAKES_SHOWN = 20
_WELL_APART, _POORLY_APART = 5, 3  # Normal classes this many SDs apart are 0.6% and 7% confused.
_WEAK = 0.1
_METHOD_NAMES = {
    "gaussian": "linear discriminant analysis with a pooled covariance",
    "fisher": "Fisher's linear discriminant for each pair",
    "least_squares": "least-squares regression of their indicators",
}


@result
class Discriminant(FittedModel):
    """`.table` has the coefficients. With `by`, frames start with the groups' columns."""

    kind = "discriminate"
    version = 1
    key_columns = ("class", "second")

    accuracy: float
    """On the rows that the model was fitted on, which flatters it."""
    validated_accuracy: float | None
    """On rows that were left out of the fit."""
    baseline: float
    """The accuracy of always answering the largest class."""
    _frame: Callable[[str], pl.DataFrame]
    """Lays out one of `FRAMES`, when it is first read."""
    _classifier: Classifier
    _row_charts: Callable[[], list[Chart]] | None = None
    """Draws the charts that need the fitted rows, which a saved model does not keep."""

    @property
    def wilks_lambda(self) -> float | None:
        """det W / det(W + B): near 0 if the classes lie apart. With `by`, see `axes`."""
        return None if self._classifier.scope.groups.width else self.axes["wilks_lambda"][0]

    @cached_property
    def confusion(self) -> pl.DataFrame:
        """In training: a row per true `class`, and a column per predicted one."""
        return self._frame("confusion")

    @cached_property
    def validated_confusion(self) -> pl.DataFrame:
        """The same for rows that were left out of the fit."""
        return self._frame("validated_confusion")

    @cached_property
    def classes(self) -> pl.DataFrame:
        """`class n share accuracy validated_accuracy`."""
        return self._frame("classes")

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`first second distance` in within-class SDs; for Fisher, each pair's confusion."""
        return self._frame("pairs")

    @cached_property
    def features(self) -> pl.DataFrame:
        """`column separability f`, best first: the share of its variance between classes."""
        return self._frame("features")

    @cached_property
    def axes(self) -> pl.DataFrame:
        """`axis eigenvalue share canonical_correlation wilks_lambda`, and a column per feature."""
        return self._frame("axes")

    @cached_property
    def centroids(self) -> pl.DataFrame:
        """Each class's mean on the axes."""
        return self._frame("centroids")

    @cached_property
    def misclassified(self) -> pl.DataFrame:
        """`row class predicted validated` for the first 1,000 rows with a wrong prediction."""
        return self._frame("misclassified")

    def predict(self, new: Data, *, keep: Names = None) -> Prediction:
        """`prediction`, and `p_<class>` (Gaussian), `votes_<class>` or `score_<class>`."""
        return predict_rows(new, self._classifier.scope, self._classifier, self, keep=keep)

    def parameters(self) -> dict[str, Any]:
        return self._classifier.pack()

    def extras(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_FIGURES, "wilks_lambda", *FRAMES)}

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        members = {name: saved.members[name] for name in _FIGURES}
        frame = {name: saved.frame(name) for name in FRAMES}.__getitem__
        classifier = Classifier.unpack(saved.model)
        return cls(**saved.common(), **members, _frame=frame, _classifier=classifier)

    def sentences(self) -> list[str]:
        shares = f"{format_percent(self.accuracy)} of the rows that it was fitted on"
        if self.validated_accuracy is not None:
            shares = (
                f"{format_percent(self.validated_accuracy)} of rows left out of the fit, and "
                f"{shares}"
            )
        first = (
            f"The model is right for {shares}. Always answering the largest class would get "
            f"{format_percent(self.baseline)}."
        )
        if self._classifier.scope.groups.width:
            return [first]
        return [first, *_about_features(self.features), *_about_pairs(self._written(self.pairs))]

    @property
    def apa(self) -> str:
        """Wilks's lambda and the accuracy: "Wilks's Λ = .023, validated accuracy = 98.0%"."""
        wilks = self.wilks_lambda
        parts = [] if wilks is None else [f"Wilks's Λ = {apa.bounded(wilks, 3)}"]
        if self.validated_accuracy is None:
            return ", ".join([*parts, f"training accuracy = {self.accuracy:.1%}"])
        return ", ".join([*parts, f"validated accuracy = {self.validated_accuracy:.1%}"])

    @property
    def methods(self) -> str:
        said = f"Classes were told apart by {_METHOD_NAMES[self.conventions['method']]}."
        if self.validated_accuracy is None:
            return said
        return f"{said} Accuracy was estimated by {self.conventions['validation']} validation."

    def sections(self) -> list[Section]:
        keys = self.key_columns
        listed = self.misclassified
        cut = f" (first {_MISTAKES_SHOWN})" if listed.height > _MISTAKES_SHOWN else ""
        features = verbatim(self.features["column"])
        shown = [
            Section("Coefficients", self.table, keys, headings=features),
            Section("Accuracy by class", self.classes, keys),
            _confusion("Confusion in training", self.confusion),
            _confusion("Confusion in validation", self.validated_confusion),
            Section("Pairs of classes", self.pairs, keys),
            Section("Features alone", self.features, ["column"]),
            Section("Canonical axes", self.axes, ["axis"], headings=features),
            Section(f"Misclassified rows{cut}", listed.head(_MISTAKES_SHOWN), ["row"]),
        ]
        return [section for section in shown if section.table.height]

    def charts(self) -> list[Chart]:
        from ogive.models.discriminant.charts import confusion_chart

        drawn = self._row_charts() if self._row_charts else []
        labels = self._written(self._classifier.labels.to_frame()).to_series()
        confusion = confusion_chart(self._written(self.validated_confusion), labels)
        return [*drawn[:1], confusion, *drawn[1:]]


def _about_features(features: pl.DataFrame) -> Iterator[str]:
    ranked = features.drop_nulls("separability").select("column", "separability").rows()
    if len(ranked) < 2:
        return
    (best, most) = ranked[0]
    (worst, least) = ranked[-1]
    if most < _WEAK:
        yield (
            f"No feature separates the classes on its own: at most {format_percent(most)} of one's "
            f"variance ('{best}') lies between them."
        )
        return
    yield (
        f"Alone, '{best}' separates the classes best ({format_percent(most)} of its variance lies "
        f"between them) and '{worst}' {'hardly at all' if least < _WEAK else 'least'} "
        f"({format_percent(least)})."
    )


def _about_pairs(pairs: pl.DataFrame) -> Iterator[str]:
    ranked = pairs.drop_nulls("distance").sort("distance").select("first", "second", "distance")

    def described(at: int) -> str:
        *names, distance = ranked.row(at)
        verdict = "overlap a little" if distance >= _POORLY_APART else "overlap heavily"
        verdict = "separate well" if distance >= _WELL_APART else verdict
        return (
            f"{quoted(names)}, lie {format_number(distance, 2)} within-class SDs apart and "
            f"{verdict}"
        )

    if pairs.height == ranked.height == 1:
        yield f"The two classes, {described(0)}."
    elif pairs.height == ranked.height:
        yield f"The closest classes, {described(0)}; the furthest, {described(-1)}."
    elif ranked.height:
        yield f"The closest classes, {described(0)}."


def _confusion(title: str, counts: pl.DataFrame) -> Section:
    keys = counts.columns.index("class") + 1
    classes = counts.columns[keys:]
    spans = dict.fromkeys(classes, "Predicted")
    return Section(title, counts, ["class"], headings=verbatim(classes), spans=spans)
