"""Writes a manuscript as LaTeX with booktabs, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from ogive.plots.spec import Chart
from ogive.results.grid import NOTE_MARKS
from ogive.results.manuscript import (
    PADDING,
    SYMBOLS,
    TEXT_WIDTH,
    Block,
    Exhibit,
    Heading,
    Paragraph,
    TablePart,
)
from ogive.results.terminal import printable

_PREAMBLE = r"""% Compile this alone, or \input it in a paper that loads booktabs and longtable.
\ifdefined\toprule
  \long\def\whenalone#1{}
\else
  \long\def\whenalone#1{#1}
  \documentclass[a4paper]{article}
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
  \usepackage[margin=25mm]{geometry}
  \usepackage{booktabs,longtable,graphicx}
  \setlength{\parindent}{0pt}
  \setlength{\parskip}{6pt}
  \raggedright"""
_ROWS_ON_A_PAGE = 40
_MOST_FLOATS = 12
_QUAD = 9
_GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma"
_GREEK += " tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_MATHS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True))
_MATHS |= {"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "∞": "infty", "√": "surd"}
_MATHS |= {"→": "rightarrow", "±": "pm", "×": "times"}
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _MATHS.items()},
    **{mark: rf"\textsuperscript{{{unicodedata.normalize('NFKC', mark)}}}" for mark in NOTE_MARKS},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "−": r"\ensuremath{-}",
}
_TRANSLATION = str.maketrans(_ESCAPES)
_LIGATURE = re.compile(r"([-,])(?=\1)")
_QUOTE = re.compile(r"(?<!\w)'|'(?!\w)")
# The letters of these code pages are those that pdfLaTeX's T1 fonts have.
_TYPESET = frozenset(
    "".join(bytes(range(256)).decode(page, "ignore") for page in ("cp1250", "cp1252", "cp1254"))
)


def to_latex(blocks: Iterable[Block], include: Callable[[Chart], str]) -> tuple[str, list[str]]:
    """The source, and the characters that pdfLaTeX has no glyph for. `include` draws a chart."""
    body = "\n\n".join(_parts(blocks, include))
    foreign = sorted(set(body) - _TYPESET)
    lines = [_PREAMBLE]
    if foreign:
        lines.append(
            "  % pdfLaTeX prints a code for each of these. Use LuaLaTeX and a font for them."
        )
        lines.append(r"  \ifdefined\DeclareUnicodeCharacter")
        codes = (f"{ord(character):04X}" for character in foreign)
        lines += [rf"    \DeclareUnicodeCharacter{{{code}}}{{{{[U+{code}]}}}}" for code in codes]
        lines.append(r"  \fi")
    lines += [r"  \begin{document}", r"\fi", "", body, "", r"\whenalone{\end{document}}", ""]
    return "\n".join(lines), foreign


def escaped(text: str) -> str:
    text = unicodedata.normalize("NFC", printable(text)).translate(_TRANSLATION)
    text = _LIGATURE.sub(r"\1{}", _QUOTE.sub(r"\\textquotesingle{}", text))
    # After a line break or a rule, either would be read as its argument.
    return f"{{}}{text}" if text.lstrip().startswith(("[", "*", "(")) else text


def _parts(blocks: Iterable[Block], include: Callable[[Chart], str]) -> Iterator[str]:
    floats = 0
    for block in blocks:
        if isinstance(block, Heading):
            command = "sub" * min(block.level - 1, 2) + "section"
            # Floats stay with their result, and LaTeX can hold only so many back.
            page = r"\clearpage" if floats and (block.level == 1 or floats > 3) else ""
            floats = 0 if page else floats
            yield rf"\whenalone{{{page}\{command}*{{{escaped(block.text)}}}}}"
            continue
        if isinstance(block, Paragraph):
            yield rf"\whenalone{{{_paragraph(block)}}}"
            continue
        yield _table(block) if isinstance(block, Exhibit) else _figure(block, include)
        floats += 1
        if floats % _MOST_FLOATS == 0:
            yield r"\clearpage"


def _paragraph(block: Paragraph) -> str:
    lead = rf"\emph{{{block.lead}}} " if block.lead else ""
    return lead + escaped(block.text)


def _figure(chart: Chart, include: Callable[[Chart], str]) -> str:
    caption = rf"\caption{{{escaped(chart.title)}. {escaped(chart.description)}}}"
    return "\n".join(
        [r"\begin{figure}[!htbp]", r"\centering", include(chart), caption, r"\end{figure}"]
    )


def _table(exhibit: Exhibit) -> str:
    """A float, unless the table is too long for a page."""
    caption = rf"\caption{{{escaped(exhibit.caption)}}}"
    widest = max((sum(panel.widths) for panel in exhibit.panels), default=0)
    gap = PADDING / 2 - 0.5 if widest > 0.85 * TEXT_WIDTH else 6
    size = rf"\small\setlength{{\tabcolsep}}{{{gap:g}pt}}"
    notes = [rf"{_paragraph(note)}\par" for note in exhibit.notes]
    if notes:
        share = min(max(1.05 * widest / TEXT_WIDTH, 0.4), 1)
        box = rf"\par\smallskip{{\centering\parbox{{{share:.2f}\linewidth}}{{"
        notes = [rf"{box}\footnotesize\raggedright", *notes, r"}\par}"]
    height = sum(panel.lines + 4 for panel in exhibit.panels) + 2 * len(exhibit.notes)
    if height <= _ROWS_ON_A_PAGE:
        lines = [r"\begin{table}[!htbp]", r"\centering", caption, size]
        for panel in exhibit.panels:
            lines += [r"\par\medskip", rf"\begin{{tabular}}{{{_alignment(panel)}}}", *_head(panel)]
            lines += [*_body(panel), r"\bottomrule", r"\end{tabular}"]
        return "\n".join([*lines, *notes, r"\end{table}"])
    lines = [r"\begingroup", size]
    for at, panel in enumerate(exhibit.panels):
        head = list(_head(panel, fixed=True))
        if at:
            lines.append(r"\addtocounter{table}{-1}")
        lines.append(rf"\begin{{longtable}}{{{_alignment(panel)}}}")
        lines.append((r"\caption[]{(continued)}" if at else caption) + r" \\")
        lines += [*head, r"\endfirsthead", *head, r"\endhead"]
        lines += [r"\bottomrule", r"\endfoot", *_body(panel), r"\end{longtable}"]
    return "\n".join([*lines, *notes, r"\endgroup"])


def _alignment(panel: TablePart) -> str:
    return "".join("r" if numeric else "l" for numeric in panel.grid.numeric)


def _head(panel: TablePart, fixed: bool = False) -> Iterator[str]:
    """With `fixed` widths, a long table lines up with its headings on LaTeX's first run."""
    yield r"\toprule"
    cells = []
    rules = []
    first = 1
    for text, count in panel.grid.spans:
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{escaped(text)}}}")
        if text:
            rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    if cells:
        yield _row(cells)
        yield " ".join(rules)
    headings = [_heading(panel, at) for at in range(len(panel.widths))]
    if fixed:
        columns = zip(headings, panel.widths, _alignment(panel), strict=True)
        headings = [
            rf"\makebox[{width - PADDING + 1:.0f}pt][{side}]{{{text}}}"
            for text, width, side in columns
        ]
    yield _row(headings)
    yield r"\midrule"


def _heading(panel: TablePart, at: int) -> str:
    lines = list(map(escaped, panel.heading_lines(at)))
    if len(lines) == 1:
        return rf"\textit{{{lines[0]}}}" if lines[0] in SYMBOLS else lines[0]
    stacked = r"\\".join(rf"\strut {line}" for line in lines)
    return rf"\shortstack[{_alignment(panel)[at]}]{{{stacked}}}"


def _body(panel: TablePart) -> Iterator[str]:
    grid = panel.grid
    wraps = [not numeric and panel.wraps(at) for at, numeric in enumerate(grid.numeric)]

    def cell(text: str, at: int, role: str) -> str:
        if grid.numeric[at]:
            lines = panel.cell_lines(text, at)
            lines = [re.sub(r"(?<![\w-])-(?=[\d.])", "$-$", escaped(line)) for line in lines]
            stacked = r"\\".join(lines)
            return (
                rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{stacked}\end{{tabular}}"
                if lines[1:]
                else stacked
            )
        if wraps[at]:
            width = panel.widths[at] - PADDING
            width -= _QUAD if role == "indented" and not at else 0
            return rf"\parbox[t]{{{width:.0f}pt}}{{\raggedright {escaped(text)}\strut}}"
        return escaped(text)

    for role, texts in zip(grid.roles, grid.rows, strict=True):
        if role == "label":
            yield _row([rf"\multicolumn{{{len(texts)}}}{{l}}{{\textbf{{{escaped(texts[0])}}}}}"])
        else:
            first, *rest = (cell(text, at, role) for at, text in enumerate(texts))
            yield _row([rf"\quad {first}" if role == "indented" else first, *rest])


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
