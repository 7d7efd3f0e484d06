"""The sizes at which ogive changes how it works out an answer, but not the answer.

Read them as `thresholds.NAME` where they are used, so that a test can force each path.
"""

# Kernels

LARGE_CALL = 30_000
"""Loop steps from which a kernel is compiled at once, and may reorder its sums."""
BLAS_ROWS = 20_000
"""Up to this many rows in a batch, BLAS makes the cross-products, which spares a compile."""
BLAS_VALUES = 2**23
"""A table of fewer values is cut into such batches: it takes only milliseconds longer."""
PAIRWISE_KERNEL_STEPS = 2_000_000
"""From here a kernel, and not matrix products, centres columns that have gaps."""
SCREENED_VALIDATION_ROWS = 20_000
"""From here leave-one-out validation first rules out the rows that cannot change class."""

# Passes

BATCH_ROWS = 2**18
LEAST_ROOM = 50 * 10**6
"""Bytes that may always be held: fewer than Python and its libraries take."""
LARGE_GROUP = 30_000
"""The mean group size from which quantiles are selected, and not sorted."""
SELECTION_GROUPS = 16
"""Below this many such groups' rows, selection's kernels are not worth compiling."""
FEW_LABELS = 3000
"""Up to this many labels, a dict is quicker than starting a query."""
ITERATED_ROWS = 2**17
"""A batch of an iterative fit is short, so that its working arrays stay in the cache."""
STARTING_ROWS = 50_000
"""An iterative fit of over four times as many rows starts from the fit to a sample of these."""
CURVE_SUBSET_ROWS = 5000
"""From here a curve's search leaves out the rows of groups that have converged."""

# Threads: the least work that each is given

THREADED_SORT = 200_000
THREADED_RANKS = 100_000
THREADED_DISTINCT = 10_000
THREADED_KENDALL = 100_000
THREADED_SIMULATIONS = 8
THREADED_SYNTHESIS = 20_000
THREADED_PRODUCTS = 2**25

# Random draws. These change which draws a seed gives

QUANTILE_TABLE_DRAWS = 2_000_000
"""From here a distribution is drawn through a table of its quantiles."""
COUNTED_COPIES = 100
"""Copies per distinct value, from which drawing counts beats drawing values."""
BLOCKED_RESAMPLE = 500
"""Values from which a mean is resampled a block at a time."""

# Reading

GUESSED_BYTES = 2**20
"""In a smaller file every cell's form is counted."""
DEFERRED_BYTES = 10**8
"""In a larger Parquet or Arrow file, a column loads when it is first used. In larger delimited
text, the command parses only the columns that it names."""
LONG_FRAME = 2**19
"""Rows from which a pandas frame is converted a column at a time, when it is used."""
