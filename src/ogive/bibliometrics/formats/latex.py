"""The accents and escapes that BibTeX files write in LaTeX."""

import polars as pl

_ACCENTS = dict(
    zip(
        "`'^~=.\"urHvck",
        "\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u0306\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_LETTERS = {"aa": "å", "AA": "Å", "ae": "æ", "AE": "Æ", "oe": "œ", "ss": "ß", "o": "ø", "O": "Ø"}
_LETTERS |= {"l": "ł", "L": "Ł", "i": "i"}


def from_latex(text: pl.Expr) -> pl.Expr:
    """The text without braces, and with each accent as a combining mark after its letter."""
    for command, letter in _LETTERS.items():
        text = text.str.replace_all(rf"\\{command}\b ?", letter)
    for command, mark in _ACCENTS.items():
        accent = rf"{command}[ {{]+" if command.isalpha() else rf"[\x{ord(command):x}]\{{?"
        text = text.str.replace_all(rf"\\{accent}(\p{{L}})", "${1}" + mark)
    return text.str.replace_all(r"\\([&%_#$])|[{}]", "$1")
