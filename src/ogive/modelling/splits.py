"""Seeded folds and holdouts, decided by row number so that no cut into batches can change them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.engine.gathering import Gathered
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.errors import DataError, OptionError
from ogive.formatting import pluralize
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.random import uniform_parts, uniforms
from ogive.validation import check_count, check_seed

MOST_FOLDS = 1000
# Dealing evenly needs the draws in order, so large strata are left to even out by chance.
_LARGEST_DEALT = 100_000
_MOST_DEALT = 2_000_000


@dataclass(frozen=True)
class Split:
    """Puts each row in one of `parts` parts. A holdout has two, and part 1 is held out."""

    parts: int
    holdout: float | None
    seed: int
    counted: bool
    strata: Levels
    dealt: Flags
    """For each stratum, whether its parts were evened out."""
    keys: Floats
    """Stratum plus draw, sorted, for the units of those strata; `places` has their parts."""
    places: Codes
    clusters: Levels | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        holdout: float | None,
        folds: int | None,
        seed: int | None,
        together: Sequence[str] = (),
    ) -> Self | None:
        """The split asked for, if any. Each group of `rows` is spread evenly over the parts.

        Args:
            rows: The rows that the model uses. Group them by class for a stratified split.
            holdout: The share to hold out.
            folds: The number of folds.
            seed: None draws one.
            together: Columns naming clusters, whose rows then share a part.
        """
        if holdout is None and folds is None:
            return None
        _check(holdout, folds)
        clusters = rows.levels(together) if together else None
        strata = rows.grouped(None).groups if together else rows.groups
        units = (
            len(clusters) if clusters else (strata.weight if rows.counted else strata.rows).sum()
        )
        if units < (folds or 2):
            raise DataError(
                f"{pluralize(units, 'usable cluster' if together else 'usable row')} cannot be "
                f"split into {folds or 2} parts." + (" Ask for fewer folds." if folds else "")
            )
        order = np.argsort(strata.rows, kind="stable")
        dealt = np.empty(len(strata), np.bool_)
        dealt[order] = np.cumsum(strata.rows[order]) <= _MOST_DEALT
        dealt = np.ones(1, np.bool_) if clusters else dealt & (strata.rows <= _LARGEST_DEALT)
        split = cls(
            folds or 2,
            holdout,
            check_seed(seed),
            rows.counted and not together,
            strata,
            dealt,
            np.empty(0),
            np.empty(0, np.int32),
            clusters,
        )
        if clusters:
            return split._dealing(uniforms(split.seed, np.arange(len(clusters))))
        if not dealt.any():
            return split
        return split._dealing(rows.fold(partial(_dealt_keys, split), []).joined())

    @property
    def tested(self) -> range:
        """The parts that are predicted, each from all the others."""
        return range(1 if self.holdout else 0, self.parts)

    @property
    def columns(self) -> list[str]:
        """What `spread` reads from a batch."""
        return (self.clusters or self.strata).labels.columns

    @property
    def conventions(self) -> dict[str, Any]:
        return split_conventions(self.holdout, self.parts, self.seed)

    def spread(self, batch: Batch) -> tuple[Batch, Codes]:
        """The batch and each row's part. With counts, a row recurs with its share of each part."""
        return self.traced(batch)[:2]

    def traced(self, batch: Batch) -> tuple[Batch, Codes, Integers | slice]:
        """As `spread`, with where each row was in the batch given."""
        if len(batch) >= thresholds.LARGE_CALL and not (
            self.holdout or self.keys.size or self.counted
        ):
            return batch, uniform_parts(self.seed, batch.row_numbers, self.parts), slice(None)
        strata, draws = self._draws(batch)
        if self.holdout:
            parts = (draws < self.holdout).astype(np.int32)
        else:
            parts = (draws * self.parts).astype(np.int32)
        if self.keys.size:
            dealt = np.flatnonzero(self.dealt[strata])
            parts[dealt] = self.places[np.searchsorted(self.keys, strata[dealt] + draws[dealt])]
        return (
            self._shared_out(batch, parts, draws) if self.counted else (batch, parts, slice(None))
        )

    def _draws(self, batch: Batch) -> tuple[Codes, Floats]:
        units = self.clusters.codes(batch.frame) if self.clusters else batch.row_numbers
        return self.strata.codes(batch.frame), uniforms(self.seed, np.asarray(units, np.int64))

    def _dealing(self, keys: Floats) -> Self:
        """Deal the units round like cards, going on from one stratum to the next."""
        turns = np.arange(len(keys))
        if self.holdout:
            share = min(max(self.holdout, 1 / len(keys)), 1 - 1 / len(keys))
            places = np.floor((turns + 1) * share + 0.5) - np.floor(turns * share + 0.5)
        else:
            places = turns % self.parts
        return replace(self, keys=np.sort(keys), places=places.astype(np.int32))

    def _shared_out(
        self, batch: Batch, parts: Codes, draws: Floats
    ) -> tuple[Batch, Codes, Integers]:
        assert batch.weights is not None
        counts = batch.weights[:, None]
        every = np.arange(self.parts)
        if self.holdout:
            held = parts[:, None] + np.floor((counts - 1) * self.holdout + draws[:, None])
            shares = np.hstack([counts - held, held])
        else:
            shares = np.ceil((counts - (every - parts[:, None]) % self.parts) / self.parts)
        picks, places = np.nonzero(shares > 0)
        weights = pl.Series(batch.weight_column, shares[picks, places])
        frame = batch.frame[picks].with_columns(weights)
        positions = batch.row_numbers - batch.start
        return (
            replace(batch, frame=frame, positions=positions[picks]),
            places.astype(np.int32),
            picks,
        )


def split_conventions(holdout: float | None, folds: int | None, seed: int) -> dict[str, Any]:
    return {"holdout": holdout, "seed": seed} if holdout else {"folds": folds, "seed": seed}


def _dealt_keys(split: Split, batch: Batch) -> Gathered:
    strata, draws = split._draws(batch)
    return Gathered([(strata + draws)[split.dealt[strata]]])


def _check(holdout: float | None, folds: int | None) -> None:
    if holdout is not None and folds is not None:
        raise OptionError("Give holdout (one test part) or folds (each tested in turn), not both.")
    if holdout is not None and not (isinstance(holdout, float) and 0 < holdout < 1):
        raise OptionError(f"holdout must be a share between 0 and 1, such as 0.2; got {holdout!r}.")
    check_count("folds", folds, 2, MOST_FOLDS)
