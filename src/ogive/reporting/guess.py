"""Guesses what a table was gathered to explain, and by what, where the user has not said.

Each guess is a conditional logit model (McFadden, 1974) of the signs in `signs.py`. Its weights
come from `python -m benchmarks.report_roles`.
"""

import json
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from ogive.reporting.signs import Signs, places, share_a_stem
from ogive.summaries.kernel import Floats

if TYPE_CHECKING:
    from ogive.reporting.screen import Screen

_CERTAIN = 30.0  # Log odds.


@cache
def _weights() -> dict[str, dict[str, float]]:
    saved = files("ogive.reporting").joinpath("role_weights.json").read_text("utf-8")
    return dict(json.loads(saved))


def _scores(signs: Signs, model: str) -> Floats:
    return np.asarray(sum(weight * signs[name] for name, weight in _weights()[model].items()))


def _chances(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max())
    return np.asarray(odds / odds.sum())


def outcome_chances(screen: "Screen") -> Floats:
    """That each of the screen's columns is the outcome."""
    brief = screen.brief
    is_known = np.isin(screen.names, [name for name in (brief.target or brief.rate,) if name])
    is_group = np.isin(screen.names, brief.by)
    return _chances(_scores(screen.signs, "outcome") + _CERTAIN * is_known - _CERTAIN * is_group)


def story_signs(screen: "Screen", outcome: Floats) -> Signs:
    """For each column as the outcome (down), with each as what explains it (across)."""
    strength = np.where(screen.is_tied, 0, screen.strength)
    place = places(screen.brief, screen.names)
    logs = np.log(outcome + 1e-300)
    is_number = screen.signs["number"] > 0
    return {
        "outcome": logs[:, None],
        "the other is an outcome too": np.maximum(logs, -8)[None, :],
        "strength": strength,
        "rank": np.log1p(np.argsort(np.argsort(-strength.round(9), kind="stable"), kind="stable")),
        "significant": (screen.p_value < 0.05).astype(float),
        "twins": ((screen.closeness > 0.9) & np.outer(is_number, is_number)).astype(float),
        "share a stem": share_a_stem(screen.names).astype(float),
        "distance": np.log(np.maximum(np.abs(place[:, None] - place), 1)),
        **{name: sign[None, :] for name, sign in screen.signs.items()},
    }


def story_chances(screen: "Screen", outcome: Floats) -> Floats:
    """That each such pair is the table's main story."""
    if screen.is_tied.all():
        return np.zeros(screen.is_tied.shape)
    scores = _scores(story_signs(screen, outcome), "story")
    return _chances(np.where(screen.is_tied, -np.inf, scores))
