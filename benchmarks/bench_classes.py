"""`discriminate` beside scikit-learn, and `synthesize` beside the `copulas` package.

`copulas` needs an older pandas than the other peers. Install it in an environment of its own, and
name that environment's Python in `COPULAS_PYTHON`.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import ogive as og
from benchmarks.harness import Contest, Workload

# Started, and given its data, outside the timing. Each request is a fit and a draw.
COPULAS = """
import io, sys, warnings
import pandas as pd
from copulas.multivariate import GaussianMultivariate
from copulas.univariate import GaussianUnivariate, ParametricType, Univariate
warnings.simplefilter("ignore")
real = pd.read_json(io.StringIO(input()))
# Its default may choose kernel densities, which take minutes to draw from. These are quicker.
margins = {"normal": GaussianUnivariate, "fitted": Univariate(parametric=ParametricType.PARAMETRIC)}
print(flush=True)
for line in sys.stdin:
    model = GaussianMultivariate(distribution=margins[sys.argv[1]])
    model.fit(real)
    print(*model.sample(int(line)).head(100_000).median(), flush=True)
"""


def classes(rows: int, width: int, count: int, shape: str = "", **options: object) -> Contest:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    random = np.random.default_rng(0)
    shares = 0.4 ** np.arange(count) if shape == "uneven" else np.ones(count)
    y = random.choice(count, rows, p=shares / shares.sum())
    x = random.standard_normal((rows, width))
    x += 0.5 * random.normal(size=(count, width))[y]
    x = x @ (np.eye(width) + 0.3 * random.normal(size=(width, width)))
    frame = pl.DataFrame({f"x{at}": x[:, at].copy() for at in range(width)} | {"y": y})

    def agree(ours: og.Result, theirs: LinearDiscriminantAnalysis) -> None:
        # The two divide the pooled scatter by n - k and by n, which can move a close call.
        found = ours.predict(frame.head(50_000)).table["prediction"].to_numpy()
        assert np.mean(found == theirs.predict(x[:50_000])) > 0.99

    solvers = ("lsqr", "eigen") if rows > 10**6 else ("lsqr", "eigen", "svd")
    peers = {
        f"scikit-learn {solver}, fit only": partial(LinearDiscriminantAnalysis(solver).fit, x, y)
        for solver in solvers
    }
    return Contest(lambda: og.discriminate(frame, "y", **options), peers, agree)


def both_validated() -> Contest:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import LeaveOneOut, cross_val_predict

    iris = og.example("iris").to_polars()
    x, y = iris.drop("species").to_numpy(), iris["species"].to_numpy()
    model = LinearDiscriminantAnalysis(priors=[1 / 3] * 3)
    return Contest(
        lambda: og.discriminate(iris, "species").validated_accuracy,
        {"scikit-learn": lambda: np.mean(cross_val_predict(model, x, y, cv=LeaveOneOut()) == y)},
    )


def synthetic(
    rows: int, width: int, real_rows: int, margins: str, method: str = "exact"
) -> Contest:
    random = np.random.default_rng(0)
    x = random.normal(size=(real_rows, width)) @ random.normal(size=(width, width)) / width**0.5
    if margins != "normal":
        x[:, ::2] = np.exp(x[:, ::2] / 2)
    real = pl.DataFrame({f"x{at}": x[:, at].round(1 + at % 4) for at in range(width)})
    python = os.environ.get("COPULAS_PYTHON", sys.executable)
    peer = subprocess.Popen(
        [python, "-c", COPULAS, margins], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )

    def ask(request: object) -> np.ndarray:
        print(request, file=peer.stdin, flush=True)
        if not (answer := peer.stdout.readline()):
            raise RuntimeError("copulas did not run: set COPULAS_PYTHON")
        return np.array(answer.split(), float)

    def agree(ours: og.Result, medians: np.ndarray) -> None:
        peer.communicate()
        gaps = np.abs(np.array(ours.data.median().row(0)) - medians) / x.std(axis=0)
        assert gaps.max() < 0.1 + 5 / min(rows, real_rows) ** 0.5

    ask(real.write_json())
    ours = partial(og.synthesize, real, rows=rows, method=method, seed=1)
    return Contest(ours, {f"copulas, {margins} margins": partial(ask, rows)}, agree)


def workloads() -> Iterator[Workload]:
    large = partial(classes, 5_000_000, 20, 10)
    yield Workload("discriminate 5M x 20, 10 classes, validated", large, 5)
    yield Workload("discriminate 5M x 20, 10 uneven classes", partial(large, "uneven"), 5)
    yield Workload("discriminate 5M x 20, 10 classes, 5 folds", partial(large, folds=5, seed=1))
    million = partial(synthetic, 1_000_000, 10, 1000)
    yield Workload("synthesize 1M x 10, exact, skewed columns", partial(million, "fitted"), 5)
    yield Workload("synthesize 1M x 10, exact, normal columns", partial(million, "normal"))
    yield Workload("synthesize 1M x 10, gaussian", partial(million, "normal", "gaussian"))
    yield Workload("discriminate 150 rows, both validated", both_validated)
