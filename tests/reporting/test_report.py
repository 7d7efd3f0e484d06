import json
import re
import shlex

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import ogive as og
from benchmarks.report_alarms import PLANTS, labels, noise, planted, planted_labels
from ogive.cli.main import main
from tests.helpers import assert_renders, codes, message


def leading(report):
    highlights = report.document(charts=True).highlights
    return {each.finding.code: each.finding for each in reversed(highlights)}


def commands(section):
    yield section.get("command")
    for part in (*section.get("highlights", ()), *section.get("sections", ())):
        yield from commands(part)


def test_iris_opens_on_what_species_hides():
    report = og.report("example:iris")
    assert {*leading(report)["reversal"].columns} >= {"sepal_width", "species"}
    assert "'species' explains them" in message(report, "multimodal")
    assert_renders(report)


def test_subtotals_come_first(shared):
    (lead,) = og.report(shared / "tables" / "thane_2001_towns.csv").document().highlights
    assert lead.finding.code == "subtotals"
    kinds = [row["series"] for row in lead.chart.spec["data"]["values"]]
    assert kinds.count("sum of other rows") == 2
    assert "--where" in lead.command


def test_groundwater_has_seasons(shared):
    assert "seasonal" in leading(og.report(shared / "tables" / "groundwater_nl_heads.csv"))


@pytest.mark.parametrize("counts", ["Freq", None])
def test_berkeley_admissions(shared, counts):
    report = og.report(shared / "tables" / "ucb_admissions.csv", counts=counts)
    reversal = leading(report)["reversal"]
    assert set(reversal.columns) == {"Admit", "Gender", "Dept"}
    # Bickel, Hammel and O'Connell (1975): 1,198 of 2,691 men and 557 of 1,835 women.
    assert re.findall(r"(\d+)%", reversal.message) == ["45", "30"]
    assert ("taken_as_counts" in codes(report)) == (counts is None)


def test_codes_in_real_tables_are_not_amounts(shared):
    for name, coded in (("ames_train", "MSSubClass"), ("nhanes", "race"), ("apipop", "cnum")):
        found = og.report(shared / "tables" / f"{name}.csv").findings
        about_amounts = ("multimodal", "nonlinear", "skewed", "relationship", "outliers")
        assert not [f for f in found if f.code in about_amounts and coded in f.columns]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("penguins_raw.csv", {"by": "Species", "target": "Sex"}),
        ("apistrat.csv", {"weights": "pw", "target": "api00"}),
        ("nhanes.csv", {"weights": "WTMEC2YR", "by": ["race", "RIAGENDR"]}),
        *((name, {}) for name in ("drinks_na.csv", "anscombe.csv", "canada_age_2007.csv")),
    ],
)
def test_real_tables_need_no_section_left_out(shared, name, options):
    assert message(og.report(shared / "tables" / name, **options), "skipped") == ""


@pytest.mark.parametrize("target", ["species", "ratio"])
def test_every_command_on_the_page_runs(target):
    table = og.example("iris").derive(ratio="petal_length / petal_width").where("sepal_width > 2")
    found = set(filter(None, commands(og.report(table, by=None, target=target).to_dict())))
    assert len(found) > 8
    for command in found:
        run = CliRunner().invoke(main, shlex.split(command)[1:])
        assert run.exit_code == 0, (command, run.output)
        assert "sepal_width > 2" in run.output, command


def test_noise_seldom_gets_a_warning():
    reports = [og.report(noise(seed)) for seed in range(40)]
    assert sum(any(f.severity == "warning" for f in report.findings) for report in reports) <= 2


@pytest.mark.parametrize("code", PLANTS)
def test_planted_patterns_are_found(code):
    assert code in codes(og.report(planted(code, noise(1))))


def test_identifiers_and_free_text_are_never_shown(tmp_path):
    frame = noise(2).with_columns(
        customer_id=np.arange(300) + 7_654_000,
        email=pl.format("secret{}@example.org", pl.int_range(300)),
        notes=pl.format("the secret remark of number {} goes here", pl.int_range(300)),
    )
    frame.write_csv(tmp_path / "people.csv")
    table = og.read(tmp_path / "people.csv").where("email != 'secret1@example.org'")
    report = og.report(table, by="g", target="x0")
    for text in (report.to_html(), report.to_markdown(), json.dumps(report.to_dict())):
        assert "customer_id" in text.replace("\\", "")
        assert not re.search(r"secret|(?<![\d.])7,?654,?\d{3}", text)
    with pytest.raises(og.ColumnError, match="identifier"):
        og.report(frame, by="email")


def test_an_odd_column_leaves_a_note(monkeypatch):
    from ogive.descriptive.histogram import histograms

    def fussy(rows, columns):
        if "x3" in columns:
            raise ValueError("a value that must not be quoted")
        return histograms(rows, columns)

    monkeypatch.setattr("ogive.reporting.columns.histograms", fussy)
    report = og.report(noise(3))
    assert message(report, "skipped") == "Left out the histogram of 'x3': ValueError."
    assert sum(bool(part.charts) for part in report.document(charts=True).parts[-1].parts) == 7


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_awkward_columns(rows):
    random = np.random.default_rng(4)
    frame = pl.DataFrame(
        {
            "constant": [0.1] * rows,
            "empty": pl.Series([None] * rows, dtype=pl.Float64),
            "infinite": np.where(np.arange(rows) % 3, np.inf, random.normal(size=rows)),
            "huge": random.normal(size=rows) * 1e300,
            "-tiny": random.normal(size=rows) * 1e-300,
            "lists": [[1, 2]] * rows,
            "flag": np.arange(rows) % 2 == 0,
            "column": ["a"] * rows,
        }
    )
    report = og.report(frame)
    assert message(report, "skipped") == ""
    assert "huge" in report.to_html()


def test_the_page_is_linear_in_columns_and_bounded_in_rows():
    def size(rows, columns):
        return len(og.report(noise(5, rows, columns)).to_html())

    assert size(200, 120) - size(200, 60) < 1.3 * (size(200, 64) - size(200, 4))
    assert size(100_000, 8) < 1.1 * size(10_000, 8)


def test_an_export_gets_the_portfolio_page(ogive, tmp_path):
    assert ogive("report", "example:papers").returncode == 0
    assert og.portfolio("example:papers").title in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("name", "Secret {}"),
        ("last_name", "Secret{}"),
        ("patientID", "Secret-{}"),
        ("phone", "Secret 020 7946 0001 {}"),
        ("address", "1 Secret {}"),
    ],
)
def test_people_with_many_rows_each_are_not_shown(name, pattern):
    people = [pattern.format("ABCDE"[row % 5]) for row in range(60)]
    assert "Secret" not in og.report({name: people, "x": np.arange(60.0)}).to_html()


def test_the_way_out_of_subtotals_quotes_no_identifier():
    amounts = np.random.default_rng(1).integers(10**5, 10**6, (12, 2))
    amounts = np.vstack([amounts.sum(axis=0), amounts])
    people = [f"secret{row}@example.org" for row in range(13)]
    report = og.report({"email": people, "a": amounts[:, 0], "b": amounts[:, 1]})
    assert "subtotals" in codes(report)
    assert "secret" not in report.to_html()


def test_a_table_of_labels_claims_only_what_was_searched():
    page = og.report({"u": ["a", "b"] * 50, "v": ["a", "b"] * 50}, by="u").to_markdown()
    assert "'v' repeats 'u'" in page
    assert not re.search("No two numbers|A box|ogive correlate", page)


# The adults on the Titanic (Dawson, 1995), by survival, sex and class.
ABOARD = np.array([[[118, 154, 387, 670], [4, 13, 89, 3]], [[57, 14, 75, 192], [140, 80, 76, 20]]])


@pytest.mark.parametrize("form", ["counts", "rows", "weights"])
def test_labels_that_go_together(form):
    survived, sex, deck = np.indices(ABOARD.shape).reshape(3, -1)
    frame = pl.DataFrame(
        {"survived": survived, "sex": np.array(["m", "f"])[sex], "class": deck + 1}
    )
    if form == "counts":
        frame = frame.with_columns(n=ABOARD.ravel())
    else:
        frame = frame[np.repeat(np.arange(16), ABOARD.ravel())]
    frame = frame.with_columns(w=1e-9) if form == "weights" else frame
    report = og.report(frame, weights="w" if form == "weights" else None)
    assert leading(report)["association"].message == (
        "'survived' is 1 in 74% of cases where 'sex' is f, against 20% for m."
    )
    assert_renders(report)


def test_noise_in_labels_seldom_gets_a_finding():
    found = [set(codes(og.report(labels(seed)))) for seed in range(20)]
    assert sum(bool(each & {"association", "reversal"}) for each in found) <= 1


@pytest.mark.parametrize("code", ["association", "reversal"])
def test_planted_links_between_labels_are_found(code):
    assert "'x0'" in message(og.report(planted_labels(code, labels(1), 1)), code)


def test_a_label_made_from_two_others_reverses_nothing():
    draws = np.random.default_rng(1).random((3, 2000))
    first, second = (draws[1:] + 2 * draws[0]) > [[1.0], [1.6]]
    assert "reversal" not in codes(og.report({"a": first, "b": second, "both": first & second}))


@pytest.mark.parametrize("name", ["race", "q7"])
def test_codes_get_a_difference_and_no_curve(name):
    random = np.random.default_rng(1)
    code = random.integers(1, 5, 600)
    report = og.report(
        {name: code, "y": np.array([0, 0, 3, 2, -1])[code] + random.normal(size=600)}
    )
    assert "nonlinear" not in codes(report)
    assert message(report, "difference").startswith(f"'y' is highest where '{name}' is 2")


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("lines_set_aside", "\nBy Secret O'Neil (HR)\nAsk secret@example.org"),
        ("unreadable_values", "a,secret@example.org"),
        ("unreadable_values", "a,secret@example.org\nb,secret's\nc,secret 3\nd,secret 4"),
        ("total_row", "Total secret@example.org,19900"),
    ],
)
def test_stray_text_beside_identifiers_is_located_and_not_quoted(tmp_path, code, ending):
    rows = "".join(f"p{row}@example.org,{row}\n" for row in range(200))
    (tmp_path / "people.csv").write_text(f"email,x\n{rows}{ending}\n")
    report = og.report(tmp_path / "people.csv")
    assert "line 20" in message(report, code)
    assert "secret" not in (report.to_html() + json.dumps(report.to_dict())).lower()


def test_a_damaged_file_stops_the_report(tmp_path):
    (tmp_path / "part.parquet").write_bytes(b"PAR1\xff" + bytes(200))
    with pytest.raises(og.FileError, match="damaged Parquet"):
        og.report(tmp_path / "part.parquet")


def test_stray_text_in_a_declared_column_is_not_quoted():
    columns = {"email": ["a@example.org", "b@example.org", "c"], "x": ["1", "2", "secret"]}
    said = message(og.report(og.read(columns, kinds={"x": "continuous"})), "unreadable_values")
    assert "'x'" in said
    assert "secret" not in said


def test_ames(shared):
    table = og.read(shared / "tables" / "ames_train.csv")
    report = og.report(table, target="SalePrice")
    highlights = report.document().highlights
    drivers = [each for each in highlights if each.finding.code == "driver"]
    assert [each.finding.columns[0] for each in drivers[:2]] == ["OverallQual", "GrLivArea"]
    assert drivers[1].chart.title == "SalePrice against GrLivArea"
    assert len(drivers[1].chart.spec["layer"][0]["data"]["values"]) == 1460
    assert all(each.chart and each.headline for each in highlights)
    assert "of the 6,965 missing values are NA" in report.sentences()[-1]
    assert "missing=''" in message(report, "na_missing")
    assert len(report.to_html().encode()) < 3e6


def test_codes_stay_labels_in_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A page names its file, and not the folder.
    random = np.random.default_rng(1)
    race = random.integers(1, 5, 200)
    y = np.array([0, 0, 3, 2, -1])[race] + random.normal(size=200)
    pl.DataFrame({"race": race, "x": random.normal(size=200), "y": y}).write_csv("a.csv")
    command = og.report("a.csv", target="y").document().highlights[0].command
    assert "C(race)[2]" in CliRunner().invoke(main, shlex.split(command)[1:]).output


def test_one_stray_row_makes_no_link():
    values = np.random.default_rng(0).normal(size=(3, 400))
    values[:2, 0] = 200
    found = codes(og.report(dict(zip("abc", values, strict=True))))
    assert "influential" in found
    assert "relationship" not in found


def test_a_sampled_scatter_plot_says_so_and_keeps_the_extremes():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    chart = og.report({"x": x, "y": x + noise}).document().highlights[0].chart
    assert re.search(r"a sample of 1,0\d\d of 5,000 rows, with the extremes", chart.title)
    drawn = pl.DataFrame(chart.spec["layer"][0]["data"]["values"]).to_numpy()
    assert drawn.max() == pytest.approx((x + noise).max())


def test_groups_that_do_not_differ_are_said_not_to():
    assert "'g' do not differ clearly" in og.report(noise(4), by="g").sentences()[1]


def test_names_that_polars_takes_for_patterns():
    x, y = np.random.default_rng(1).normal(size=(2, 200))
    report = og.report({"^g$": ["a", "b"] * 100, "^n$": np.arange(200) % 9, "^x$": x, "*": x + y})
    assert message(report, "skipped") == ""
    assert "'^x$'" in report.sentences()[1]
