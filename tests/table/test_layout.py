import pytest

import ogive as og
from tests.helpers import codes, message

CLEAN = "town,people,rate\nLyon,510,1.5\nNice,340,2.25\nMetz,120,0.5\n"
TABLE = {"town": ["Lyon", "Nice", "Metz"], "people": [510, 340, 120], "rate": [1.5, 2.25, 0.5]}
QUOTED = '"town","people","rate"\n"Lyon",510,1.5\n"Nice",340,2.25\n"Metz",120,0.5\n'

RESAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": " town  people rate\n Lyon  510  1.5 \n Nice  340\t2.25\nMetz 120 0.5",
    "spaces and quotes": QUOTED.replace(",", " "),
    "a space before each quote": QUOTED.replace(",", ", "),
    "Excel's hint": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "Mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "one lone CR": CLEAN.replace("2.25\n", "2.25\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n\n" + CLEAN.replace("Nice", "\n   \n,,\nNice") + ",,\n\n",
    "blank columns": "," + CLEAN.replace("\n", ",,\n,").rstrip(","),
    "a separator after each row": CLEAN.replace("5\n", "5,\n"),
    "a separator after the header": CLEAN.replace("rate", "rate,"),
    "padded names": CLEAN.replace("town,people", " town , people\u00a0"),
}
SURROUNDED = {
    "a title": "Towns of France\n" + CLEAN,
    "a title with commas": "Towns, by size, 2024\n\n" + CLEAN,
    "a padded title": "Towns of France,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,3\nBy,Ana\nVersion,2\n\n" + CLEAN,
    "comments": "# made by a script, version 2, in Lyon\n" + CLEAN,
    "narrow details": "Exported,2024-01-31\nBy,Ana\n" + CLEAN,
    "a rule": CLEAN.replace("rate\n", "rate\n----,---,---\n"),
    "group names": ",Counts,\n" + CLEAN,
    "units": CLEAN.replace("rate\n", "rate\n,(thousands),%\n"),
    "no units": CLEAN.replace("rate\n", "rate\n,-,-\n"),
    "a footnote": CLEAN + "Source: the census, 2021\n",
    "padded footnotes": CLEAN + ",,\n* provisional,,\nRates are per hundred,,\n",
    "a count of rows": CLEAN + "(3 rows)\n",
}


@pytest.mark.parametrize("text", RESAVED.values(), ids=RESAVED)
def test_a_resaved_file_equals_its_clean_twin(text, read, either_way):
    table = read(text)
    assert table.to_polars().to_dict(as_series=False) == TABLE
    assert not table.findings


@pytest.mark.parametrize("text", SURROUNDED.values(), ids=SURROUNDED)
def test_lines_around_the_table_are_set_aside_and_reported(text, read):
    table = read(text)
    assert table.to_polars().to_dict(as_series=False) == TABLE
    assert codes(table) == {"lines_set_aside"}


def test_lines_set_aside_are_named_by_number(read):
    said = message(read("Towns\n\n" + CLEAN + "\nNote: rounded\n"), "lines_set_aside")
    assert "line 1 ('Towns')" in said
    assert "line 8 ('Note: rounded')" in said


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a,b,c\n1,2,3\n3,1,400,5\n", 3),
        ("a,b,c\n1,2,3\n6,7,8\n4,5\n", 4),
        ("a,b,c\n1,2,3\n4,5\n6,7", 4),
        ("a b c\n1 2 3\n4 5\n6 7 8\n9 1 2\n", 3),
        ('id,item,n\n1,rod,5\n2,",6\n3,",7\n4,bar,8\n', 3),
        ("a,b\n1,2,3\n", 2),
        ("a,b\n1,2,\n3,4\n5,6\n", 2),
        ("a,b\n1,2\n3,4\n5,6,", 4),
        ("name,pay\nBo,1,200\nAl,2,300\n", 2),
        ('Title\n\na,b,c\n"x\ny",2,3\n\n"p,q",5,6,7\n7,8,9\n', 7),
        (CLEAN + "Pau,7", 5),
        (CLEAN + "Pa", 5),
        (CLEAN + "\nPau,7\n", 6),
        (CLEAN + "Le Havre", 5),
        ('a,b\n1,x\n2,"y\n3,z\n', 3),
        ('a,b\n1,"x\n2,y\n3,"z"\n', 2),
    ],
)
@pytest.mark.parametrize("memory", [None, "1KB"])
def test_a_malformed_row_is_an_error_that_names_its_line(text, line, memory, saved, either_way):
    with pytest.raises(og.FileError, match=f"Line {line} of"):
        og.read(saved(text), memory=memory)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5,a\n2.5,b\n", {"column_1": [1.5, 2.5], "column_2": ["a", "b"]}),
        ("3\n1\n2\n", {"column_1": [3, 1, 2]}),
        ("1,5;2\n2,5;3\n", {"column_1": [1.5, 2.5], "column_2": [2, 3]}),
        ("2001,5\n2002,7\n", {"column_1": [2001, 2002], "column_2": [5, 7]}),
        ("land,2019,2020\nA,5,6\nB,7,8\n", {"land": ["A", "B"], "2019": [5, 7], "2020": [6, 8]}),
        ("0,1\n1.5,2.5\n3.5,4.5\n", {"0": [1.5, 3.5], "1": [2.5, 4.5]}),
        ("x,,x,x_2\n1,2,3,4\n", {"x": [1], "column_2": [2], "x_3": [3], "x_2": [4]}),
        ('"x" "y"\n"a" 1 2\n"b" 3 4\n', {"rownames": ["a", "b"], "x": [1, 3], "y": [2, 4]}),
        ('"x"\n"a",1\n"b",3\n', {"rownames": ["a", "b"], "x": [1, 3]}),
        (",x\n0,5\n1,7\n", {"rownames": [0, 1], "x": [5, 7]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("x\n1\n\n3\n\n", {"x": [1, None, 3]}),
        ("full name\nAna Li\nBo Ek\n", {"full name": ["Ana Li", "Bo Ek"]}),
        ("a,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("People\nname,town\nAna,Pau\nBo,Metz\n", {"name": ["Ana", "Bo"], "town": ["Pau", "Metz"]}),
        ("name\nLi, Ana\nEk, Bo\n", {"name": ["Li, Ana", "Ek, Bo"]}),
        ("# run 7\n# x y\n1.5 2.5\n", {"x": [1.5], "y": [2.5]}),
        ("a,b\n", {"a": [], "b": []}),
        ("*,^a$\n1,2\n", {"*": [1], "^a$": [2]}),
        ('a,b\n1,"x\r\n""y"", z"\n2,w\n', {"a": [1, 2], "b": ['x\n"y", z', "w"]}),
        (
            'a,b\n1,5" pipe\n2,"x\ny"\n3,6" tap\n',
            {"a": [1, 2, 3], "b": ['5" pipe', "x\ny", '6" tap']},
        ),
        (
            "t,n,m\nA,1,2\nB,3,4\nNew Land,,\n",
            {"t": ["A", "B", "New Land"], "n": [1, 3, None], "m": [2, 4, None]},
        ),
        ("a,b\n1,2\nNA,NA\n3,4\nNA,NA\n", {"a": [1, None, 3, None], "b": [2, None, 4, None]}),
        (
            ",Rural,,Urban,\narea,m,f,m,f\nA,1,2,3,4\n",
            {"area": ["A"], "Rural m": [1], "Rural f": [2], "Urban m": [3], "Urban f": [4]},
        ),
    ],
)
def test_headers_and_fields(text, expected, columns, either_way):
    assert columns(text) == expected


def test_options_override_the_layout(read, columns):
    assert codes(read("10,20\n1,2\n")) == {"no_header"}
    assert columns("10,20\n1,2\n", header=True) == {"10": [1], "20": [2]}
    assert columns("a,b\nx,y\n", header=False) == {"column_1": ["a", "x"], "column_2": ["b", "y"]}
    assert columns("p,q\nr,s\na,b\n1,2\n", header=3) == {"a": [1], "b": [2]}
    assert columns("a~b\n1~2\n", separator="~") == {"a": [1], "b": [2]}


def test_typed_names_match_despite_case_and_spaces(read):
    assert read(CLEAN).column(" PEOPLE ") == "people"
    with pytest.raises(og.ColumnError, match="could mean"):
        read("ab,AB\n1,2\n").column("Ab")


def test_names_that_polars_takes_for_patterns_are_plain_names(read, either_way):
    table = read("^a$,*,^b$\nx,1,2.5\nX,2,?\nTotal,3,2.5\nNA,5,1\n", missing={"^a$": "q"})
    assert table.to_polars().row(1) == ("X", 2, None)
    assert {"subtotals", "label_variants"} <= codes(og.check(table))


@pytest.mark.parametrize(
    "title",
    [
        "Pupils of 4B",
        "Heights",
        "School survey",
        "Survey, 2024",
        "Table 1: Pupils\nAs of May",
    ],
)
@pytest.mark.parametrize("values", ["1.5\n1.75\n1.25\n", "1,5\n1,75\n1,25\nSource: nurse, 2024\n"])
def test_a_title_right_above_one_column_is_no_header(tmp_path, title, values):
    (path := tmp_path / "t.csv").write_text(f"{title}\nheight\n{values}")
    table = og.read(path)
    assert table.to_polars().to_dict(as_series=False) == {"height": [1.5, 1.75, 1.25]}
    assert set(codes(table)) == {"lines_set_aside"}


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        ("Sales by town, 2024\ntown,sales\nLyon,12\nNice,13\n", ["town", "sales"], 2),
        ("Sales, by town, 2024\ntown,sales,n\nLyon,12,1\nNice,13,2\n", ["town", "sales", "n"], 2),
        ("Year:,2024\ntown,sales\nLyon,12\nNice,13\nMetz,5\n", ["town", "sales"], 3),
        ("Staff, May 2024\nname,team\nAl,red\nBo,red\n", ["name", "team"], 2),
        ("Table 1: Sold\nfruit\napple\npear\napple\n", ["fruit"], 3),
        ("Fruit sold in May\nfruit\napple\npear\napple\n", ["fruit"], 3),
        ("Sold in May\n\nitem\napple\npear\napple\n", ["item"], 3),
        ("Heights, 2024\nname\theight\nAl\t1,5\nBo\t1,7\n", ["name", "height"], 2),
        ("Heights\nx y\n1 2\n3 4\n5 6\n", ["x", "y"], 3),
        ("Results of the run\nx y\n1 2\n3 4\n5 6\n", ["x", "y"], 3),
        ("Apple or pear?\napple\npear\npear\n", ["Apple or pear?"], 3),
        ("Height in cm\nabsent\n170\n165\n180\n", ["Height in cm"], 4),
        ("first name, last name\nAl,Ray\nBo,Lee\n", ["first name", "last name"], 2),
    ],
)
def test_titles_and_names_are_told_apart_in_narrow_tables(tmp_path, text, names, height):
    (path := tmp_path / "t.csv").write_text(text)
    frame = og.read(path).to_polars()
    assert (frame.columns, frame.height) == (names, height)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("memory", [None, "1MB"])
def test_files_joined_end_to_end_lose_their_later_headers(tmp_path, mark, memory):
    part = mark + "town,people\n" + "Lyon,510\nNice,340\n" * 10_000
    (path := tmp_path / "t.csv").write_text(part * 3 + "Metz,few\nMetz,1\n", encoding="utf-8")
    table = og.read(path, memory=memory)
    assert table.to_polars()["town"].value_counts(sort=True)["count"].to_list() == [
        30_000,
        30_000,
        2,
    ]
    assert "line 20,002 and line 40,003" in message(table, "lines_set_aside")
    assert "'few' in line 60,004" in message(table, "unreadable_values")


def test_a_word_in_the_first_row_of_numbers_may_be_the_header(tmp_path):
    (path := tmp_path / "t.csv").write_text("Details,Values\ntown,sales\nLyon,1\nNice,2\nMetz,4\n")
    assert "set header=2." in message(og.read(path), "unreadable_values")
    assert og.read(path, header=2).columns == ["town", "sales"]
