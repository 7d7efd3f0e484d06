"""Fuzzes the reader and the expression parser: any exception but `OgiveError` is a fault.

Needs `pip install atheris`. Run `python -m benchmarks.fuzz TARGET -max_total_time=300`, where
TARGET is header, number, date or expression. libFuzzer reports a hang, and saves what failed.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ogive"]):
    import ogive as og
    import ogive.table.files.cells
    import ogive.table.reading

PIECES = {
    "header": [
        *',,,;\t|\n\n\n\r" \\#:-?01a',
        "name",
        "Total",
        "2024",
        "1.5",
        "Response",
        "(kg)",
        "\0",
    ],
    "number": [
        *"0123459..,,-+() %$£em'−:*\n\n\n\n",
        "000",
        " p",
        " kg",
        "inf",
        "NA",
        "9" * 18,
        "５",
    ],
    "date": [
        *"01239//--..::T Z\n\n\n\n",
        "2024",
        "31",
        "12",
        "Jan",
        "pm",
        "+05:30",
        " EST",
        " days ",
    ],
    "expression": [
        *"xndtwg019.+-*/%^()[],`'<> ",
        *(
            "==",
            " and ",
            " not ",
            " in ",
            " is None",
            "log(",
            "where(",
            "round(",
            "hours(",
            "year(",
        ),
        *("//", "1e308", "9" * 19, "'2024-01-01'", "True", "clip("),
    ],
}
FILE = Path(tempfile.mkdtemp()) / "table.csv"
FILE.write_text("x,n,d,t,w,g\n1.5,2,2024-01-31,9:05,30:00:00,a\n,0,,,,\n")
TABLE = og.read(FILE)


def attempt(target: str, choices: bytes) -> None:
    text = "".join(PIECES[target][choice % len(PIECES[target])] for choice in choices)
    with suppress(og.OgiveError):
        if target == "expression":
            TABLE.derive(new=text).to_polars()
            TABLE.where(text).to_polars()
            return
        if target != "header":
            text = "k|x\n" + "".join(f"a|{line}\n" for line in text.split("\n"))
        FILE.write_text(text, newline="")
        whole = og.read(FILE)
        assert whole.to_polars().equals(og.read(FILE, memory="1KB").to_polars()), text
        assert all(finding.message for finding in whole.findings)


if __name__ == "__main__":
    name = sys.argv.pop(1)
    atheris.Setup([*sys.argv, "-timeout=20", "-max_len=120"], lambda data: attempt(name, data))
    atheris.Fuzz()
