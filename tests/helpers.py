import json
import math
from fractions import Fraction

# The keys of Vega-Lite that take any text.
_FREE_TEXT = {"title", "description", "text", "field", "domain", "range", "sort", "values"}
_validated_shapes = set()


def codes(result):
    return {finding.code for finding in result.findings}


def message(result, code):
    """The text of every finding with this code."""
    return " ".join(finding.message for finding in result.findings if finding.code == code)


def digits(value, exact):
    """NIST's log relative error, capped at 15."""
    exact = Fraction(exact)
    error = abs(Fraction(value) - exact) / (abs(exact) or 1)
    return min(15.0, -math.log10(error)) if error else 15.0


def exact_moments(values):
    """Mean, sample variance, skewness and kurtosis in rational arithmetic."""
    values = [Fraction(value) for value in values]
    n = len(values)
    mean = sum(values) / n
    m2, m3, m4 = (sum((value - mean) ** k for value in values) / n for k in (2, 3, 4))
    return mean, m2 * n / (n - 1), math.copysign(math.sqrt(m3**2 / m2**3), m3), m4 / m2**2


def assert_renders(result):
    """The result prints within 80 columns, converts to strict JSON, and draws a valid chart."""
    import vl_convert

    assert max(map(len, str(result).splitlines())) <= 80
    json.dumps(result.to_dict(), allow_nan=False)
    figure = result.figure()
    assert "<svg" in vl_convert.vegalite_to_svg(figure)
    names = result.chart_names
    charts = figure["concat"] if len(names) > 1 else [figure]
    # Altair's validation is slow, and charts that differ only in words and figures pass alike.
    for name, chart in zip(names, charts, strict=True):
        if (shape := _shape(chart)) not in _validated_shapes:
            assert result.plot(name).to_dict(validate=True)
            _validated_shapes.add(shape)


def _shape(node, key=None):
    """A chart's specification with no data, and only the types of its numbers and free text."""
    if isinstance(node, dict):
        names = node.keys() - {"config", "data"}
        return frozenset((name, _shape(node[name], name)) for name in names)
    if isinstance(node, list):
        return frozenset(_shape(part, key) for part in node)
    return node if isinstance(node, str) and key not in _FREE_TEXT else type(node)
