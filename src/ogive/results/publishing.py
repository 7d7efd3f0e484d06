"""Renders results for readers: as a document, a page or an image."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ogive.errors import OptionError
from ogive.formatting import quoted
from ogive.plots.spec import Chart
from ogive.results.choosing import ChartChoice, chosen, drawn
from ogive.results.document import Document
from ogive.results.images import POINTS_PER_INCH, PRINT_DPI, SCREEN_DPI, Canvas
from ogive.results.manuscript import TEXT_WIDTH, Entry, blocks
from ogive.results.result import Result
from ogive.results.saving import IMAGE_FORMATS, replacing


@dataclass(frozen=True)
class Publication:
    results: Sequence[Result]
    path: Path
    chart: ChartChoice
    canvas: Canvas
    append: bool

    def content(self, kind: str) -> bytes:
        if kind in IMAGE_FORMATS:
            is_for_print = self.canvas.width or self.canvas.height
            dpi = self.canvas.dpi or (PRINT_DPI if is_for_print else SCREEN_DPI)
            return self.canvas.draw(drawn(self.results, self.chart)).encoded(kind, dpi)
        if kind == "docx":
            return self._word()
        if kind == "md":
            return "\n".join(result.to_markdown() for result in self.results).encode()
        return (self._latex() if kind == "tex" else self._page()).encode()

    def _documents(self, names: ChartChoice) -> list[Document]:
        if names is None:
            documents = [result.document(charts=True) for result in self.results]
        else:
            pairs = zip(self.results, chosen(self.results, names), strict=True)
            documents = [result.document().showing(charts) for result, charts in pairs]
        styles = (result.style for result in self.results)
        return [each.for_reader(style) for each, style in zip(documents, styles, strict=True)]

    def _entries(self, names: ChartChoice) -> list[Entry]:
        pairs = zip(self.results, self._documents(names), strict=True)
        return [
            Entry(document, _apa(result), result.methods, result.style)
            for result, document in pairs
        ]

    def _page(self) -> str:
        from ogive.results.page import to_page

        if len(self.results) == 1 and self.chart is None:
            return self.results[0].to_html()
        first, *rest = self._documents(self.chart)
        whole = Document(self.path.stem, {}, [], [], [], parts=[first, *rest])
        return to_page(whole if rest else first)

    def _word(self) -> bytes:
        from ogive.results.word import to_word

        path = self.path.expanduser()
        existing = path if self.append and path.is_file() else None
        return to_word(blocks(self._entries(self.chart)), self.canvas, existing)

    def _latex(self) -> str:
        from ogive.results.latex import to_latex

        numbers = count(1)
        stem = re.sub(r"[^A-Za-z0-9]+", "-", self.path.stem)
        inputs = [source for result in self.results for source in result.sources]

        def include(chart: Chart) -> str:
            """Save the chart beside the source."""
            file = self.path.with_name(f"{stem}-figure-{next(numbers)}.pdf")
            drawing = self.canvas.draw([chart], titled=False)
            with replacing(file, inputs) as draft:
                draft.write_bytes(drawing.encoded("pdf", PRINT_DPI))
            is_wide = drawing.width * POINTS_PER_INCH > TEXT_WIDTH
            size = r"[width=\linewidth]" if is_wide else ""
            return rf"\includegraphics{size}{{{file.name}}}"

        entries = self._entries([] if self.chart is None else self.chart)
        source, foreign = to_latex(blocks(entries), include)
        if foreign:
            warnings.warn(
                f"pdfLaTeX has no glyph for {quoted(foreign)}, and will print their codes. Compile "
                "with LuaLaTeX and a font that has them.",
                stacklevel=6,
            )
        return source


def _apa(result: Result) -> list[str]:
    try:
        return result.apa.splitlines() if result.quotes_tests else []
    except OptionError:
        return []
