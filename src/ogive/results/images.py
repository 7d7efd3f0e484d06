"""Draws a figure at a chosen size and resolution, in colour or in grey."""

import math
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from ogive.errors import LimitError, OptionError
from ogive.plots.figure import figure, nodes
from ogive.plots.spec import Chart, Spec
from ogive.validation import check_count

Length = float | str
"""Inches, or text with a unit: '85mm', '8.5cm', '3.3in'."""

POINTS_PER_INCH = 72
SCREEN_DPI = 192
PRINT_DPI = 300
_UNITS_PER_INCH = 96
"""Of a chart's own units, so that its labels print at about 8 points."""
_INCHES = {"": 1.0, "in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / POINTS_PER_INCH}
_SMALLEST = 1
_LARGEST = 50
_MOST_PIXELS = 200_000_000
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')
_COLOUR = re.compile(r'( (?:fill|stroke|stop-color)=")(#[0-9a-fA-F]{6}|rgb\([\d, ]+\))')
_GREYS = [f"#{level * 3}" for level in ("1a", "a0", "5e", "c8", "3c", "80", "b4", "2b", "6f", "d8")]
"""Neighbours differ most, since most charts use only the first few."""


@dataclass(frozen=True)
class Drawing:
    """An SVG image, and its size on paper in inches."""

    svg: str
    width: float
    height: float

    def _sized(self, unit: str = "") -> str:
        size = f'width="{self.width * POINTS_PER_INCH:g}{unit}"'
        size += f' height="{self.height * POINTS_PER_INCH:g}{unit}"'
        return _SIZE.sub(size, self.svg, count=1)

    def encoded(self, kind: str, dpi: int) -> bytes:
        import vl_convert

        if kind == "svg":
            return self._sized("pt").encode()
        if kind == "pdf":
            return vl_convert.svg_to_pdf(self._sized())
        if self.width * self.height * dpi**2 > _MOST_PIXELS:
            raise LimitError(
                f"This image would have over {_MOST_PIXELS:,} pixels. Choose a lower dpi, or "
                "save as pdf or svg."
            )
        return vl_convert.svg_to_png(self._sized(), ppi=dpi)


@dataclass(frozen=True)
class Canvas:
    """How to draw. Lengths are in inches."""

    width: float | None = None
    height: float | None = None
    dpi: int | None = None
    grey: bool = False

    @classmethod
    def of(
        cls, width: Length | None, height: Length | None, dpi: int | None, grey: bool
    ) -> "Canvas":
        resolution = check_count("dpi", dpi, 30, 2400) or None
        return cls(_inches("width", width), _inches("height", height), resolution, grey)

    def draw(self, charts: Sequence[Chart], *, titled: bool = True) -> Drawing:
        spec = figure(charts, titled=titled)
        if self.grey:
            spec["config"]["range"]["category"] = _GREYS
        svg = _svg(self._resized(spec))
        if self.grey:
            svg = re.sub(r"<[^>]+>", lambda tag: _COLOUR.sub(_in_grey, tag[0]), svg)
        across, down = _size(svg)
        scales = [size / own for size, own in ((self.width, across), (self.height, down)) if size]
        scale = min(scales, default=1 / _UNITS_PER_INCH)
        return Drawing(svg, self.width or across * scale, self.height or down * scale)

    def _resized(self, spec: Spec) -> Spec:
        """The panels take up the change, and the text keeps its size."""
        wanted = {"width": self.width, "height": self.height}
        targets = {side: size * _UNITS_PER_INCH for side, size in wanted.items() if size}
        if not targets:
            return spec
        if "width" in targets:
            spec["config"]["title"]["limit"] = targets["width"] - 20
        is_one_panel = "layer" in spec or "mark" in spec
        if is_one_panel and self.height and self.width:
            return spec | targets | {"autosize": {"type": "fit", "contains": "padding"}}
        # The whole is its panels plus margins that do not stretch, so two sizes give the factor.
        bare = {key: value for key, value in spec.items() if key != "title"}
        natural = _size(_svg(spec if self.width is None else bare))
        larger = _size(_svg(_stretched(spec if self.width is None else bare, 2, 2)))
        factors = {}
        for side, own, doubled in zip(wanted, natural, larger, strict=True):
            if side in targets and doubled > own:
                factors[side] = max(1 + (targets[side] - own) / (doubled - own), 0.3)
        across = factors.get("width", 1)
        # Rows of labels or of panels need their height; other charts keep roughly their shape.
        down = factors.get("height", 1 if _has_rows(spec) else math.sqrt(across))
        return _stretched(spec, across, down)


def _inches(option: str, length: Length | None) -> float | None:
    if length is None:
        return None
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(in|cm|mm|pt|)\s*", str(length).lower())
    inches = float(found[1]) * _INCHES[found[2]] if found else 0
    if not _SMALLEST <= inches <= _LARGEST:
        raise OptionError(
            f"{option} is from {_SMALLEST} to {_LARGEST} inches, as a number or with a unit, such "
            f"as 85mm, 8.5cm or 3.3in; got {length!r}."
        )
    return inches


def _svg(spec: Spec) -> str:
    import vl_convert

    # No address is allowed, so drawing can never make a request.
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def _size(svg: str) -> tuple[float, float]:
    found = _SIZE.search(svg)
    assert found
    return float(found[1]), float(found[2])


def _stretched(spec: Spec, across: float, down: float) -> Spec:
    spec = deepcopy(spec)
    for node in nodes(spec):
        for side, factor in (("width", across), ("height", down)):
            if isinstance(size := node.get(side), dict):
                node[side] = size | {"step": size["step"] * factor}
            elif isinstance(size, int | float):
                node[side] = size * factor
    return spec


def _has_rows(spec: Spec) -> bool:
    if "facet" in spec:
        return True
    sides = (node.get("encoding", {}).get("y", {}) for node in nodes(spec))
    return any(side.get("type") in ("nominal", "ordinal") for side in sides)


def _in_grey(found: re.Match[str]) -> str:
    colour = found[2]
    if colour.startswith("#"):
        red, green, blue = bytes.fromhex(colour[1:])
    else:
        red, green, blue = map(int, re.findall(r"\d+", colour))
    luma = round(0.299 * red + 0.587 * green + 0.114 * blue)  # ITU-R BT.601.
    return f"{found[1]}#{f'{luma:02x}' * 3}"
