import shutil
import struct
import subprocess
from xml.etree import ElementTree

import docx
import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import ogive as og
from ogive.cli.advice import CommandAdvice
from ogive.cli.main import main
from ogive.plots.figure import names_of, nodes
from ogive.plots.spec import Chart
from ogive.results.advice import for_python
from ogive.results.images import Canvas
from ogive.results.latex import to_latex
from ogive.results.manuscript import Entry, blocks
from ogive.results.style import Style
from ogive.results.word import to_word
from tests.results.test_layout import baseline_table

LABELS = ["5% & a_b", r"\input{x}", "<w:p>", "[1]", "*a--b", "σ ≤ $1 #2 ~^"]
IRIS = og.example("iris")


@pytest.fixture(scope="module")
def hostile():
    return og.describe({"g & <h>": LABELS * 2, "y_%": range(12)}, by="g & <h>", stats="mean")


def cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def texts(result, path, **options):
    tree = ElementTree.parse(result.save(path / "chart.svg", **options))
    return ["".join(each.itertext()) for each in tree.iter("{http://www.w3.org/2000/svg}text")]


def test_word_holds_real_tables_and_figures(hostile, tmp_path):
    pair = og.correlate(IRIS, ["sepal_length", "petal_length"])
    words = {"sepal_length": "Sepal length"}
    path = og.save(
        [hostile, pair], tmp_path / "a.docx", digits=2, descriptions=words, chart="ranking"
    )
    file = docx.Document(path)
    assert {row[0] for row in cells(file.tables[0])} == {"g & <h>", *LABELS}
    # R's cor.test gives 0.8717538, from 0.8270363 to 0.9055080.
    row = dict(zip(*cells(file.tables[1]), strict=True))
    assert (row["x"], row["r [95% CI]"], row["p"]) == (
        "Sepal length",
        "0.87 [0.83, 0.91]",
        "< .001",
    )
    assert "r(148) = .87, p < .001, 95% CI [.83, .91]" in [each.text for each in file.paragraphs]
    assert len(file.inline_shapes) == 1


def test_each_result_has_its_own_choice_of_charts(tmp_path):
    first, second, third = (og.histogram(IRIS, name) for name in IRIS.columns[:3])
    choice = {first: "cumulative", third: "histogram"}
    file = docx.Document(og.save([first, second, third], tmp_path / "a.docx", chart=choice))
    captions = [each.text for each in file.paragraphs if each.text.startswith("Figure")]
    assert len(file.inline_shapes) == len(captions) == 2
    assert first.charts()[1].title in captions[0]
    assert third.charts()[0].title in captions[1]
    with pytest.raises(og.OptionError, match="results that are being saved"):
        og.save([first, second], tmp_path / "b.docx", chart=choice)


def test_a_tables_note_leaves_derived_columns_to_the_text(tmp_path):
    table = IRIS.derive(area="petal_length * petal_width").where("area > 1")
    found = [og.describe(table, "area"), og.estimate(table, "area")]
    file = docx.Document(og.save(found, tmp_path / "a.docx", chart=[]))
    said = [each.text for each in file.paragraphs]
    assert [text[:5] for text in said if "petal_length * petal_width" in text] == ["Data."]
    assert [text[:5] for text in said if "area > 1" in text] == ["Note."] * 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: og.ttest(IRIS, "sepal_length", paired_with="petal_length"),
        lambda: og.ranktest(IRIS, "sepal_length", by="species"),
        lambda: og.regress(IRIS, "log(sepal_length) ~ petal_length"),
        lambda: og.discriminate(IRIS, "species", ["sepal_length", "petal_length"]),
        lambda: og.normality(IRIS, "sepal_length"),
    ],
)
def test_descriptions_reach_titles(call):
    words = {"sepal_length": "Sepal", "petal_length": "Petal", "species": "Kind"}
    found = call().styled(descriptions=words)
    titles = [found.style.chart(chart).title for chart in found.charts()]
    titles.append(found.to_markdown().splitlines()[0].replace("\\", ""))
    assert [title for title in titles if any(name in title for name in words)] == []


def test_spans_and_labels_reach_word_and_latex(tmp_path):
    entries = [Entry(baseline_table(), [], "", Style())]
    (tmp_path / "a.docx").write_bytes(to_word(blocks(entries), Canvas()))
    rows = cells(docx.Document(tmp_path / "a.docx").tables[0])
    assert (rows[0], rows[3]) == (["", "Smoker", "Smoker"], ["Race"] * 3)
    source, _ = to_latex(blocks(entries), str)
    for part in r"\cmidrule(lr){2-3}", r"\textbf{Race}", r"\quad white & 44 (38\%)":
        assert part in source


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)
@pytest.mark.parametrize("inside_a_paper", [False, True])
def test_latex_compiles_and_labels_stay_text(hostile, tmp_path, inside_a_paper):
    og.save([hostile, og.deviations(IRIS, "sepal_width")], tmp_path / "tables.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs,longtable}"
        r"\begin{document}\input{tables}The end.\end{document}"
    )
    name = "paper" if inside_a_paper else "tables"
    run = {"cwd": tmp_path, "check": True, "capture_output": True, "text": True}
    subprocess.run(["pdflatex", "-halt-on-error", name], stdin=subprocess.DEVNULL, **run)
    printed = subprocess.run(["pdftotext", f"{name}.pdf", "-"], **run).stdout
    assert [label for label in LABELS[:5] if label not in printed] == []
    assert ("The end." in printed) == inside_a_paper


def test_latex_says_what_it_cannot_typeset(tmp_path):
    with pytest.warns(UserWarning, match="no glyph for '名'"):
        path = og.describe({"名": [1, 2]}).save(tmp_path / "a.tex")
    assert r"\DeclareUnicodeCharacter{540D}" in path.read_text("utf-8")


def test_a_files_descriptions_are_used(tmp_path):
    rows = 'Q1,Q2\nAge in years,Hours asleep\n"{""ImportId"":""a""}","{""ImportId"":""b""}"\n'
    (tmp_path / "survey.csv").write_text(rows + "30,7\n41,8\n52,6\n")
    found = og.correlate(tmp_path / "survey.csv")
    assert "| Age in years | Hours asleep |" in found.to_markdown()
    assert "Q1: Age in years" in str(found)
    assert "Age in years and Hours asleep" in texts(found, tmp_path)
    assert found.table["x"].to_list() == ["Q1"]


def test_the_command_adds_to_one_word_file(tmp_path):
    path = tmp_path / "paper.docx"
    common = ["example:iris", "sepal_width", "--chart", "none", "--add-to", str(path)]
    for digits in "1", "3":
        arguments = ["describe", *common, "--stats", "mean", "--digits", digits]
        assert CliRunner().invoke(main, arguments).exit_code == 0
    file = docx.Document(path)
    assert [cells(table)[1][1] for table in file.tables] == ["3.1", "3.057"]
    assert file.element.xpath("//w:fldSimple//w:t/text()") == ["1", "2"]
    path.write_text("notes")
    assert "not a Word file" in CliRunner().invoke(main, arguments).output
    assert path.read_text() == "notes"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("a.csv", {"digits": 2}, "not to csv"),
        ("a.docx", {"digits": -1}, "digits must be"),
        ("a.docx", {"descriptions": ["a"]}, "a text for each column"),
        ("a.png", {"width": "85 furlongs"}, "85mm"),
        ("a.png", {"chart": "histogran"}, "Did you mean 'histogram'"),
    ],
)
def test_wrong_options_write_nothing(tmp_path, name, options, words):
    with pytest.raises(og.OptionError, match=words):
        og.histogram([1, 2, 3]).save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_charts_without_names_get_distinct_ones():
    titles = ["Mean of y, with intervals", "a", "a", "a-2", "%"]
    names = names_of([Chart(title, {}, "") for title in titles])
    assert names == ["mean-of-y", "a", "a-2", "a-2-2", "chart"]


def test_charts_compose():
    one = og.histogram(IRIS, "sepal_length")
    each = og.histogram(IRIS, "sepal_width", by="species")
    joined = (one.plot("histogram") | each.plot("histogram")) & one.plot()
    spec = joined.to_dict(validate=False)
    assert len(spec["vconcat"][0]["hconcat"]) == 2
    for part in spec, spec["vconcat"][0]:
        assert part["resolve"]["scale"]["color"] == "independent"


@pytest.mark.parametrize("by", [None, "species"])
def test_a_figure_has_the_size_asked_for(tmp_path, by):
    found = og.histogram(IRIS, "sepal_width", by=by)
    path = found.save(tmp_path / "a.png", chart="histogram", width="10.16cm", height=3, dpi=100)
    assert struct.unpack(">II", path.read_bytes()[16:24]) == (400, 300)


def test_grey_has_no_colour_and_keeps_groups_apart(tmp_path):
    found = og.scatter(IRIS, "sepal_length", "petal_width", by="species")
    tree = ElementTree.parse(found.save(tmp_path / "a.svg", grey=True))
    fills = {each.get("fill", "") for each in tree.iter()}
    colours = [bytes.fromhex(fill[1:]) for fill in fills if len(fill) == 7]
    assert len(colours) >= 3
    assert all(len(set(colour)) == 1 for colour in colours)
    assert found.figure()["layer"][0]["encoding"]["shape"]["field"] == "colour"


def test_axes_show_years_and_whole_counts(tmp_path):
    years = np.arange(1970, 2000)
    drawn = texts(og.scatter({"year": years, "k": years % 4}, "year", "k"), tmp_path)
    assert "1990" in drawn
    assert not [text for text in drawn if "," in text or "." in text]
    days = np.datetime64("2020-03-01") + np.arange(0, 400, 10)
    drawn = texts(og.timeline({"day": days, "v": np.arange(40) % 3}, "day"), tmp_path)
    assert "Jan 2021" in drawn


def test_a_class_keeps_its_colour():
    given = set()
    for node in nodes(og.discriminate(IRIS, "species").figure()):
        colour = node.get("encoding", {}).get("color", {})
        if colour.get("field") == "colour":
            given |= set(zip(colour["scale"]["domain"], colour["scale"]["range"], strict=True))
    assert len(given) == 3


@pytest.mark.parametrize(("scale", "total"), [("count", 150), ("percent", 100), ("density", 200)])
def test_bars_and_curve_share_a_scale(scale, total):
    found = og.histogram(IRIS, "sepal_width", bins=np.arange(2, 5, 0.5), scale=scale, normal=True)
    spec = found.figure("histogram")
    rows = spec["data"]["values"]
    field = spec["layer"][0]["encoding"]["y"]["field"]
    assert sum(row[field] or 0 for row in rows) == pytest.approx(total)
    x, y = next((row["x"], row["y"]) for row in rows[40:] if row["guide"] == "normal curve")
    assert y == pytest.approx(total * 0.5 * stats.norm.pdf(x, 3.057333, 0.435866), rel=1e-4)


@pytest.mark.parametrize(
    ("advice", "option"),
    [
        ("set missing=''.", 'set --missing "".'),
        ("set missing={'a b': [-9, -8]}.", 'set --missing "a b=-9,-8".'),
        ("'x=1' is odd; set kinds={'x': 'category'}.", "'x=1' is odd; set --kinds x=category."),
        ("Use it in by=, or set header=3.", "Use it in --by, or set --header 3."),
        ("Set day_first=False.", "Set --month-first."),
        ("other key=value folders, 'by=3' and ab=3", "other key=value folders, 'by=3' and ab=3"),
    ],
)
def test_the_command_advises_its_own_options(advice, option):
    assert CommandAdvice(main.get_command(None, "describe").params)(advice) == option


def test_python_is_told_where_a_reading_option_goes():
    assert for_python("If so, set missing=''.") == "If so, use og.read(..., missing='')."
    with pytest.raises(og.OptionError, match=r"og.report\(og.read\(\.\.\., missing=''\)"):
        og.report(IRIS, missing="")
