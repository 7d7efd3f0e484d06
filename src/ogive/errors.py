"""What ogive raises. A message names the column or line, what was found and the way out."""


class OgiveError(Exception):
    """Any problem with the data or the request that the user can put right."""


class FileError(OgiveError):
    """A file cannot be read or written."""


class ColumnError(OgiveError):
    """A column is absent, or does not hold what the analysis needs."""


class ExpressionError(OgiveError):
    """An expression or a model formula cannot be understood."""


class OptionError(OgiveError):
    """An option has an impossible value, or conflicts with another."""


class DataError(OgiveError):
    """The values cannot answer the question: too few rows, a negative weight."""


class LimitError(OgiveError):
    """The job is past a stated limit or the memory budget."""


class ClusterError(OgiveError):
    """A Dask cluster cannot be reached, or cannot do the work."""
