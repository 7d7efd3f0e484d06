"""Writes a manuscript as a Word file, with real tables and captions that Word numbers."""

import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor

from ogive.errors import FileError
from ogive.plots.spec import Chart
from ogive.results import manuscript
from ogive.results.grid import name_and_size
from ogive.results.images import POINTS_PER_INCH, PRINT_DPI, Canvas
from ogive.results.manuscript import Block, Exhibit, Heading, Paragraph, TablePart
from ogive.results.terminal import printable

_FONT = "Times New Roman"
_TALLEST = 8.5
"""Inches of a figure, which leaves room for its caption."""
_TWIPS = 20
"""In a point."""
_STYLES = {"Caption": 10, "Table Text": 9, "Table Note": 9}
_STYLES |= {"Heading 1": 13, "Heading 2": 12, "Heading 3": 11}
_STATISTIC = re.compile(r"\b([pnNrtzFdUWHVDR]|df)(?=\(|²? [=<>])")
_SHORT = 25
"""Rows of a table that is kept on one page."""


def to_word(blocks: Iterable[Block], canvas: Canvas, existing: Path | None = None) -> bytes:
    """With `existing`, that file with the blocks after what it holds."""
    writer = _WordFile(_opened(existing) if existing else _blank(), canvas)
    for block in blocks:
        writer.add(block)
    content = io.BytesIO()
    writer.file.save(content)
    return content.getvalue()


def _opened(path: Path) -> Any:
    try:
        return docx.Document(str(path))
    except (OpcError, zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise FileError(f"Cannot add to '{path}': it is not a Word file, or is damaged.") from None


def _blank() -> Any:
    file = docx.Document()
    file.core_properties.author = ""
    file.core_properties.comments = ""
    page = file.sections[0]
    page.page_width = Mm(210)
    page.page_height = Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(25)
    normal = file.styles["Normal"]
    normal.font.name = _FONT
    normal.paragraph_format.space_after = Pt(6)
    for name in _STYLES.keys() & {style.name for style in file.styles}:
        file.styles[name].delete()  # The library's own are blue, and in another font.
    return file


class _WordFile:
    def __init__(self, file: Any, canvas: Canvas) -> None:
        self.file = file
        self.canvas = canvas
        self.styles = {name: self._style(name, size) for name, size in _STYLES.items()}
        fields = file.element.xpath("//w:fldSimple/@w:instr | //w:instrText/text()")
        self.counts = {
            kind: sum(field.split()[:2] == ["SEQ", kind] for field in fields)
            for kind in ("Table", "Figure")
        }

    def _style(self, name: str, size: int) -> Any:
        """A style that the file already has is the author's, and stays as it is."""
        if name in self.file.styles:
            return self.file.styles[name]
        is_heading = name.startswith("Heading")
        is_small = name.startswith("Table")
        style = self.file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=not is_small)
        style.base_style = self.file.styles.default(WD_STYLE_TYPE.PARAGRAPH)
        style.font.size = Pt(size)
        style.font.bold = is_heading
        style.font.color.rgb = RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.line_spacing = 1
        spacing.space_before = Pt(1.5 if is_small else 18 if is_heading else 12)
        spacing.space_after = Pt(1.5 if is_small else 4)
        spacing.keep_with_next = not is_small
        if is_heading:
            outline = f'<w:outlineLvl {nsdecls("w")} w:val="{int(name[-1]) - 1}"/>'
            style.element.get_or_add_pPr().append(parse_xml(outline))
        return style

    def add(self, block: Block) -> None:
        if isinstance(block, Heading):
            style = self.styles[f"Heading {min(block.level, 3)}"]
            self.file.add_paragraph(printable(block.text), style)
        elif isinstance(block, Paragraph):
            self._paragraph(block).paragraph_format.space_before = Pt(6)
        elif isinstance(block, Exhibit):
            self._exhibit(block)
        else:
            self._figure(block)

    def _paragraph(self, block: Paragraph, style: Any = None) -> Any:
        paragraph = self.file.add_paragraph(style=style)
        if block.lead:
            paragraph.add_run(f"{block.lead} ").italic = True
        text = printable(block.text)
        for at, part in enumerate(_STATISTIC.split(text) if block.quotes_statistics else [text]):
            paragraph.add_run(part).italic = at % 2 == 1 or None
        return paragraph

    def _caption(self, kind: str, text: str) -> None:
        self.counts[kind] += 1
        paragraph = self.file.add_paragraph(style=self.styles["Caption"])
        paragraph.add_run(f"{kind} ").bold = True
        number = _run(str(self.counts[kind]), "<w:b/>")
        field = f'<w:fldSimple {nsdecls("w")} w:instr=" SEQ {kind} \\* ARABIC ">{number}'
        paragraph.runs[-1].element.addnext(parse_xml(f"{field}</w:fldSimple>"))
        paragraph.add_run(". ").bold = True
        paragraph.add_run(printable(text))

    def _exhibit(self, exhibit: Exhibit) -> None:
        self._caption("Table", exhibit.caption)
        for at, panel in enumerate(exhibit.panels):
            if at:
                continued = self.file.add_paragraph("(continued)", self.styles["Table Note"])
                continued.paragraph_format.keep_with_next = True
            # The library's cell-by-cell calls take about a millisecond each.
            table = parse_xml(_table(panel, self.styles["Table Text"].style_id))
            self.file.element.body.insert_element_before(table, "w:sectPr")
        for note in exhibit.notes or [Paragraph("")]:
            self._paragraph(note, self.styles["Table Note"])

    def _figure(self, chart: Chart) -> None:
        drawing = self.canvas.draw([chart], titled=False)
        widest = manuscript.TEXT_WIDTH / POINTS_PER_INCH
        shrunk = min(1, widest / drawing.width, _TALLEST / drawing.height)
        image = io.BytesIO(drawing.encoded("png", self.canvas.dpi or round(PRINT_DPI * shrunk)))
        self._caption("Figure", chart.title)
        width = Inches(self.canvas.width or drawing.width * shrunk)
        picture = self.file.add_paragraph()
        picture.paragraph_format.keep_with_next = True
        run = picture.add_run()
        run.add_picture(image, width=width)
        run.element.xpath(".//wp:docPr")[0].set("descr", printable(chart.description))
        self._paragraph(Paragraph(chart.description), self.styles["Table Note"])


def _run(text: str, look: str = "") -> str:
    text = escape(printable(text))
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def _lines(lines: list[str], italic: bool = False) -> str:
    return "<w:r><w:br/></w:r>".join(_run(line, "<w:i/>" if italic else "") for line in lines)


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'


def _table(panel: TablePart, style: str) -> str:
    """Rules above, below and under the headings, and no others."""
    grid = panel.grid
    stretch = min(manuscript.TEXT_WIDTH / sum(panel.widths), 1.35)
    widths = [round(width * stretch * _TWIPS) for width in panel.widths]
    sides = ["right" if numeric else "left" for numeric in grid.numeric]
    keep = "<w:keepNext/>"

    def cell(run: str, at: int, side: str, span: int = 1, frame: str = "", flow: str = "") -> str:
        size = f'<w:tcW w:w="{sum(widths[at : at + span])}" w:type="dxa"/>'
        size += f'<w:gridSpan w:val="{span}"/>' if span > 1 else ""
        layout = f'<w:pPr><w:pStyle w:val="{escape(style)}"/>{flow}<w:jc w:val="{side}"/></w:pPr>'
        return f"<w:tc><w:tcPr>{size}{frame}</w:tcPr><w:p>{layout}{run}</w:p></w:tc>"

    def row(cells: Iterable[str], repeats: bool = False) -> str:
        repeated = "<w:tblHeader/>" if repeats else ""
        return f"<w:tr><w:trPr><w:cantSplit/>{repeated}</w:trPr>{''.join(cells)}</w:tr>"

    ruled = f'<w:tcBorders>{_rule("bottom", 4)}</w:tcBorders><w:vAlign w:val="bottom"/>'
    upper = []
    first = 0
    for text, count in grid.spans:
        upper.append(cell(_run(text), first, "center", count, ruled if text else "", keep))
        first += count
    headings = [
        cell(_lines(name_and_size(text), text in manuscript.SYMBOLS), at, sides[at], 1, ruled, keep)
        for at, text in enumerate(grid.header)
    ]
    rows = [row(cells, repeats=True) for cells in (upper, headings) if cells]
    kept = keep if len(grid.roles) <= _SHORT else ""
    for role, texts in zip(grid.roles, grid.rows, strict=True):
        if role == "label":
            rows.append(row([cell(_run(texts[0], "<w:b/>"), 0, "left", len(texts), flow=keep)]))
            continue
        indent = '<w:ind w:left="200"/>' if role == "indented" else ""
        rows.append(
            row(
                cell(
                    _lines(panel.cell_lines(text, at)),
                    at,
                    sides[at],
                    flow=kept if at else kept + indent,
                )
                for at, text in enumerate(texts)
            )
        )
    margins = "".join(f'<w:{side} w:w="70" w:type="dxa"/>' for side in ("left", "right"))
    columns = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f"<w:tblBorders>{_rule('top', 8)}{_rule('bottom', 8)}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
        f"<w:tblGrid>{columns}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )
