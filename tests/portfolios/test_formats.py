"""The same two invented papers in every layout, and the ways in which files go wrong."""

import csv
import gzip
import io
from itertools import cycle

import polars as pl
import pytest

import ogive as og
from ogive.bibliometrics.recognise import is_export

ONE = "Department of Tea, Example University, Exampleton, Denmark"
TWO = "Sample Institute of Technology, Sampleville, India"
LINK = "https://www.scopus.com/inward/record.uri?eid=2-s2.0-"
MODERN = (
    '"Authors","Author full names","Author(s) ID","Title","Year","Cited by","Link",'
    '"Affiliations","Authors with affiliations"\n'
)
FULL = '"Mean, Ada (90000000001); Mode, Bo (90000000002)","90000000001; 90000000002"'
LONE = '"Mean, Ada (90000000001)","90000000001"'
C = f"""{MODERN}"Mean A.; Mode B., Jr.",{FULL},"Teapots","2016","3","{LINK}1","{ONE}; {TWO}",\
"Mean A., {ONE}, {TWO}; Mode B., Jr., {TWO}"
"Mean A.",{LONE},"Socks","2018","0","{LINK}2","{ONE}","Mean A., {ONE}"
"""
SHORT = ONE.removeprefix("Department of Tea, ")
LAYOUTS = {
    "A.csv": f"""Authors,Title,Year,Cited by,Affiliations,Authors with affiliations,EID
"Mean A., Mode Jr. B.",Teapots,2016,3,"{ONE}; {TWO}","Mean, A., {ONE}, {TWO}; Mode Jr., B., {TWO}",\
2-s2.0-1
Mean A.,Socks,2018,,"{ONE}","Mean, A., {ONE}",2-s2.0-2
""",
    "B.csv": f"""Authors,Author(s) ID,Title,Year,Cited by,Affiliations,Authors with affiliations,EID
"Mean, A., Mode, B., Jr., Tea Study Group",90000000001;90000000002;,Teapots,2016,3,"{ONE}; {TWO}",\
"Mean, A., {ONE}, {TWO}; Mode, B., Jr., {TWO}; Tea Study Group",2-s2.0-1
"Mean, A.",90000000001;,Socks,2018,,"{ONE}","Mean, A., {ONE}",2-s2.0-2
""",
    "C.csv": C,
    "D.csv": f"""{MODERN}"A., Mean, Ada; B., Mode, Bo",{FULL},"Teapots","2016","3","{LINK}1",\
"{SHORT}; {TWO}; {TWO}","Mean, Ada, {ONE}, {TWO}; Mode, Bo, {TWO}"
"A., Mean, Ada",{LONE},"Socks","2018","0","{LINK}2","{SHORT}","Mean, Ada, {ONE}"
""",
    "E.csv": C.replace(LINK, "https://www.scopus.com/pages/publications/"),
    "translated.csv": "作者,全名,編號,書名,年份,來源,連結,機構,作者與機構\n"
    + C.removeprefix(MODERN).replace('"3"', '"J"').replace('"0"', '"J"'),
    "scopus.ris": f"""TY  - JOUR
TI  - Teapots
PY  - 2016
AU  - Mean, A.
AU  - Mode, B., Jr.
AD  - {ONE}
AD  - {TWO}
N1  - Cited By :3
N1  - References: One;
Two, PressUR  - {LINK}1
ER  -

TY  - CONF
AU  - Mean, A.
TI  - Socks
PY  - 2018
AD  - {ONE}
UR  - {LINK}2
N1  - Export Date: 18 October 2024; Cited By: 0
ER  -
""",
    "scopus.bib": f"""Scopus
EXPORT DATE: 08 July 2023

@ARTICLE{{Mean2016,
\tauthor = {{Mean, Ada and Mode, Bo, Jr.}},
\ttitle = {{Teapots}},
\tyear = {{2016}},
\turl = {{{LINK}1}},
\taffiliations = {{{ONE}; {TWO}}},
\tnote = {{Cited by: 3}}
}}

@CONFERENCE{{Mean2016,
author={{Mean, A.}},
title={{Socks}},
year={{2018}},
note={{cited By 0}},
url={{{LINK}2}},
affiliation={{{ONE}}},
}}
""",
    "wos.txt": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AF Mean, Ada
   Mode, Bo
TI Teapots
C1 [Mean, Ada] Example Univ, Dept Tea, DK-1000 Exampleton, Denmark.
   [Mean, Ada; Mode, Bo] Sample Inst Technol, Sampleville, India.
TC 3
PY 2016
UT WOS:1
ER

PT C
AF Mean, Ada
TI Socks
C1 [Mean, Ada] Example Univ, Exampleton, Denmark.
TC 0
PY 2018
UT WOS:2
ER

EF""",
    "wos.tsv": "PT\tAF\tTI\tC1\tTC\tPY\tUT\n"
    "J\tMean, Ada; Mode, Bo\tTeapots\t[Mean, Ada] Example Univ, Exampleton, Denmark; "
    "[Mean, Ada; Mode, Bo] Sample Inst Technol, Sampleville, India\t3\t2016\tWOS:1\n"
    "C\tMean, Ada\tSocks\t[Mean, Ada] Example Univ, Exampleton, Denmark\t0\t2018\tWOS:2\n",
    "wos.bib": """@article{ WOS:1,
Author = {Mean, Ada and Mode,
   Bo},
Title = {{Teapots}},
Year = {{2016}},
Affiliation = {Mean, A (Corresponding Author), Example Univ, Exampleton, Denmark.
   Mean, Ada, Example Univ, Dept Tea, Exampleton, Denmark.
   Mean, Ada; Mode, Bo, Sample Inst Technol, Sampleville, India.},
Affiliations = {Example University; Sample System},
Times-Cited = {3},
Unique-ID = {WOS:1},
}
@inproceedings{ WOS:2,
Author = {Mean, Ada},
Title = {Socks},
Year = {2018},
Affiliation = {Mean, Ada, Example Univ, Exampleton, Denmark.},
Times-Cited = {0},
Unique-ID = {WOS:2},
}
""",
    "wos.ris": """TY  - JOUR
AU  - Mean, A
AU  - Mode, B
TI  - Teapots
AD  - Example Univ, Exampleton, Denmark\rAD  - Sample Inst Technol, Sampleville, India\r\
C3  - Example University\rPY  - 2016
WE  - Science Citation Index\rAN  - WOS:1
N1  - Times Cited in Web of Science Core Collection:  3
Total Times Cited:  9
ER  -

TY  - CPAPER
AU  - Mean, A
TI  - Socks
AD  - Example Univ, Exampleton, Denmark\rC6  - MAR 2018
AN  - WOS:2
N1  - Times Cited in Web of Science Core Collection:  0
ER  -
""",
    "wos.csv": """Publication Type,Authors,Author Full Names,Article Title,Source Title,Addresses,\
Affiliations,"Times Cited, WoS Core","Times Cited, All Databases",Publication Year,\
UT (Unique WOS ID)
J,"Mean, A; Mode, B","Mean, Ada; Mode, Bo",Teapots,J,"[Mean, Ada] Example Univ, Exampleton, \
Denmark; [Mean, Ada; Mode, Bo] Sample Inst Technol, Sampleville, India",A System,3,9,2016,WOS:1
C,"Mean, A","Mean, Ada",Socks,J,"[Mean, Ada] Example Univ, Exampleton, Denmark",,0,1,2018,WOS:2
""",
    "works.csv": """Title,Author,Year,Citation count,Open access,Work ID,Author IDs,Institution,\
Country
Teapots,Ada Mean|Bo Mode,2016,3,Open Access,https://openalex.org/W1,A1|A2,\
Example University|Sample Institute of Technology,DK|IN
Socks,Ada Mean,2018,0,NOT Open Access,https://openalex.org/W2,A1,Example University,Denmark||
""",
    "openalex.csv": """id,display_name,publication_year,cited_by_count,\
authorships.author.display_name,authorships.author.id,authorships.countries,\
authorships.institutions.display_name,authorships.institutions.id
https://openalex.org/W1,Teapots,2016,3,Ada Mean|Bo Mode,A1|A2,DK|IN,\
Example University|Sample Institute of Technology,I1|I2
https://openalex.org/W2,Socks,2018,0,Ada Mean,A1,DK,Example University,I1
""",
}
# Some programs drop the bare CRs, and reference managers list the addresses under one tag.
LAYOUTS["no CR.ris"] = LAYOUTS["wos.ris"].replace("\r", "")
LAYOUTS["no-break.ris"] = LAYOUTS["wos.ris"].replace("Cited in", "Cited\xa0in")
LAYOUTS["one tag.ris"] = LAYOUTS["wos.ris"].replace("\rAD  - ", "\n")


def split_at_semicolons(text):
    """The text as a spreadsheet saves it, after opening it with ';' as the delimiter."""
    rows = list(csv.reader(io.StringIO(text), delimiter=";"))
    width = max(map(len, rows))
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=";", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return saved.getvalue()


LAYOUTS |= {f"split {name}": split_at_semicolons(LAYOUTS[name]) for name in ("B.csv", "C.csv")}


@pytest.mark.parametrize(("name", "newline"), list(zip(LAYOUTS, cycle(["\n", "\r\n", "\r"]))))
def test_every_layout_gives_the_same_counts(write, name, newline):
    path = write(LAYOUTS[name].replace("\n", newline), name)
    found = og.portfolio(path)
    assert is_export(path)
    assert found.table.rows() == [(2016, 1), (2017, 0), (2018, 1)]
    assert found.documents["title"].to_list() == ["Teapots", "Socks"]
    assert found.authors["documents"].to_list() == [2, 1]
    assert found.institutions["documents"].to_list() == [2, 1]
    assert found.countries.select("id", "name").rows() == [("DK", "Denmark"), ("IN", "India")]
    assert found.author_pairs["documents"].to_list() == [1]
    assert found.teams["international_percent"] == 50
    assert "unparsed_field" not in {finding.code for finding in found.findings}
    if name != "translated.csv":
        assert found.documents["citations"].to_list() == [3, 0]


@pytest.mark.parametrize(
    "name", ["A.csv", "B.csv", "C.csv", "D.csv", "wos.txt", "wos.csv", "split C.csv"]
)
def test_authors_are_linked_to_their_own_addresses(write, name):
    links = og.portfolio(write(LAYOUTS[name], name)).authorships
    assert links.select("position", "country").rows() == [
        (1, "DK"),
        (1, "IN"),
        (2, "IN"),
        (1, "DK"),
    ]


def test_all_layouts_together_are_two_documents(write):
    same = {"Teapots": "On the shapes of teapots", "Socks": "Where the lost socks go"}
    paths = []
    for name, text in LAYOUTS.items():
        for short, long in same.items():
            text = text.replace(short, long)
        paths.append(write(text, name))
    found = og.portfolio(paths)
    assert found.documents["id"].to_list() == ["2-s2.0-1", "2-s2.0-2"]
    assert found.authors["id"].to_list() == ["90000000001", "90000000002"]


def test_a_gzipped_export_is_read_and_a_cut_one_refused(export, tmp_path):
    packed = gzip.compress(export({"Year": 2015}, {}, {}).read_bytes())
    (path := tmp_path / "scopus (1).csv.gz").write_bytes(packed)
    found = og.portfolio(path)
    assert is_export(path)
    assert found.table.rows() == [(2015, 1), (2016, 2)]
    assert found.files["search"].to_list() == ["scopus"]
    path.write_bytes(packed[:-20])
    with pytest.raises(og.FileError, match="cut-off compressed file"):
        og.portfolio(path)


def test_a_semicolon_inside_an_address(export):
    odd = "Unit A; Unit B, Example University, Denmark"
    record = {
        "Authors": "Mean A., Mode B.",
        "Affiliations": f"{odd}; {TWO}",
        "Authors with affiliations": f"Mean, A., {odd}; Mode, B., {TWO}",
    }
    found = og.portfolio(export(record))
    assert found.affiliations["address"].to_list() == [odd, TWO]
    assert found.authorships["country"].to_list() == ["DK", "IN"]


def test_addresses_come_from_the_entries_when_that_is_all_there_is(export):
    atlanta = "Dummy College, Atlanta, Georgia, 30332, United States"
    entries = f"Mean A., {ONE}, {atlanta}; Mode B., {TWO}"
    found = og.portfolio(
        export({"Authors": "Mean A.; Mode B.", "Authors with affiliations": entries})
    )
    assert found.affiliations["address"].to_list() == [ONE, atlanta, TWO]


def test_rows_are_realigned_or_reported_by_line(write, codes):
    text = """Authors,Title,Year,DOI,Funding Details,Funding Text 1,References,Document Type,EID
Mean A.,Extra,2016,,a,b,c,refs,Article,2-s2.0-1
Mean A.,Short,2016,,refs,Review,2-s2.0-2
Mean A.,Comma,2016,10.5555/8,13,,,,Note,2-s2.0-3
Mean A.,Two,places,2016,,,,,Note,2-s2.0-4
Mean A.,"Cut off here
"""
    found = og.portfolio(write(text))
    assert found.documents.select("title", "type").rows() == [
        ("Extra", "Article"),
        ("Short", "Review"),
        ("Comma", "Note"),
    ]
    assert "line 5 and 6" in found.findings[0].message
    text = "Title,Year,DOI,Link,EID\n" + f"Comma,2016,10.5555/8,13,{LINK}3,2-s2.0-3\n"
    assert og.portfolio(write(text)).documents["doi"].item() == "10.5555/8,13"


def test_a_cell_may_be_very_long(write):
    text = f"Title,Year,References,EID,Source\nLong,2016,{'x' * 200_000},2-s2.0-1,\n"
    assert og.portfolio(write(text)).documents.height == 1


def test_split_rows_are_put_back_only_where_that_is_certain(write):
    titles = ["Tea; or, socks", '"Tea" for 2,000', "1,2-diols; 3,4-diols", "Plain"]
    quoted = ['"{}"'.format(title.replace('"', '""')) for title in titles]
    rows = [
        f'"Mean, A., Mode, B.","90000000001;90000000002;",{title},2016,2-s2.0-{at}\n'
        for at, title in enumerate(quoted)
    ]
    text = split_at_semicolons("Authors,Author(s) ID,Title,Year,EID\n" + "".join(rows))
    found = og.portfolio(write(text + "Mean A.;900\n"))
    assert found.documents["title"].to_list() == titles
    assert found.author_pairs["documents"].to_list() == [4]
    assert "line 6" in next(f.message for f in found.findings if f.code == "broken_rows")
    with pytest.raises(og.FileError, match=r"';' as the delimiter.*cannot be put back"):
        og.portfolio(write(text.replace(",2016,", ",")))


def test_a_spreadsheets_own_csv_and_workbook_are_read(write, tmp_path):
    table = pl.read_csv(C.encode(), infer_schema=False)
    expected = og.portfolio(write(C)).authors
    assert og.portfolio(write("sep=;\n" + table.write_csv(separator=";"))).authors.equals(expected)
    assert og.portfolio(table).authors.equals(expected)
    table.write_excel(tmp_path / "scopus.xlsx")
    assert og.portfolio(tmp_path / "scopus.xlsx").authors.equals(expected)


def test_analyze_results(write, codes):
    text = 'Scopus-9-Analyze-Year\n\n"Your query : (tea)"\n\nNumber of results : 9\n\n"YEAR",\n'
    found = og.portfolio(write(text + '"2019","40"\n"2018","20"\n"2016","5"\n'))
    assert found.table.rows() == [(2016, 5), (2017, 0), (2018, 20), (2019, 40)]
    assert "stated_total" in codes(found)
    assert "Documents per year" in found.to_html()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("a,b,c\n1,2,3\n", "not a bibliographic"), (MODERN, "no records")],
)
def test_other_files_are_refused_with_the_cause(write, text, cause):
    with pytest.raises(og.OgiveError, match=cause):
        og.portfolio(write(text))


def test_only_exports_are_recognised(write, tmp_path):
    papers, films = write(C), write("Title,Year,Director\nTea,2016,Mean\n", "films.csv")
    assert is_export(str(tmp_path / "sc*.csv"))
    assert is_export("example:papers")
    for source in (films, [papers, films], tmp_path, "absent.csv", "example:iris", [], [1], {}):
        assert not is_export(source)


def test_a_total_row_and_retyped_headings_change_nothing(write):
    text = LAYOUTS["B.csv"].replace("Author(s) ID", " AUTHORS_ID") + "Total,,,4034,3,,,\n"
    found = og.portfolio(write(text))
    assert found.authors["id"].to_list() == ["90000000001", "90000000002"]
    assert found.cleaning.filter(change="left out")["before"].to_list() == ["Total"]


def test_bibtex_in_any_arrangement_and_with_latex(write):
    text = r"""@comment{a note, title = {No paper}}
@article{a, author = {M{\"u}ller, J. AND Gar\c{c}\'{i}a, B. and S{\o}e, C.}, title = {Tea \& {DNA}},
  month = jan,
  abstract = {An open { brace}, year = 2016, keywords = {tea}} @book{b,
  title = "Socks, n = 3",
% a remark
  year = "2017"
}
"""
    found = og.portfolio(write(text, "a.bib"))
    assert found.documents.select("title", "year").rows() == [
        ("Tea & DNA", 2016),
        ("Socks, n = 3", 2017),
    ]
    assert set(found.authors["name"]) == {"Müller, J.", "Garçía, B.", "Søe, C."}
    assert found.keywords["name"].to_list() == ["tea"]


@pytest.mark.parametrize("name", ["scopus.ris", "scopus.bib", "wos.txt"])
def test_a_file_that_stops_inside_a_record_is_reported(write, codes, name):
    text = LAYOUTS[name]
    assert "cut_file" not in codes(og.portfolio(write(text, name)))
    assert "cut_file" in codes(og.portfolio(write(text[: text.index("2018")], name)))


def test_another_databases_table_is_refused_not_half_read(write):
    with pytest.raises(og.FileError, match="'Publication Year' where Scopus has 'Year'"):
        og.portfolio(write("Authors,Source Title,Cited by,Publication Year\nMean A.,Tea,3,2016\n"))


@pytest.mark.parametrize("header", ["Title,Year,Director", "Authors,Title,Year,Times cited"])
def test_no_table_is_taken_for_scopus_by_default(write, header):
    with pytest.raises(og.FileError, match=f"starts '{header}'.*Article Title.*Citation count"):
        og.portfolio(write(f"{header}\nTea,2016,2016,1\n"))
    assert (
        og.portfolio(write("Authors,Title,Year,Volume\nMean A.,Tea,2016,1\n")).authors.height == 1
    )


def test_web_of_sciences_workbook(write, tmp_path):
    pl.read_csv(LAYOUTS["wos.csv"].encode()).write_excel(tmp_path / "savedrecs.xlsx")
    found = og.portfolio(tmp_path / "savedrecs.xlsx")
    plain = og.portfolio(write(LAYOUTS["wos.txt"], "wos.txt"))
    assert found.files["format"].item() == "Web of Science table"
    assert found.authors.equals(plain.authors)
    assert found.authorships.equals(plain.authorships)


def test_openalexs_default_columns(write):
    text = "Title,Author,Year,Citation count,Open access\nTea,Ada Mean|Bo Mode,2016,3,Open Access\n"
    found = og.portfolio(write(text))
    assert found.files["format"].item() == "OpenAlex CSV"
    assert sorted(found.authors.select("name", "citations").rows()) == [
        ("Ada Mean", 3),
        ("Bo Mode", 3),
    ]


def test_openalex_authors_outlive_a_missing_id(write):
    text = "Title,Author,Year,Author IDs\nTea,Ada Mean|Bo Mode,2016,A2\nSocks,Bo Mode,2017,A2\n"
    assert og.portfolio(write(text)).authors.select("name", "documents").rows() == [
        ("Bo Mode", 2),
        ("Ada Mean", 1),
    ]


@pytest.mark.parametrize(
    ("heading", "value", "noun"),
    [
        ("Year", "spring", "years"),
        ("Cited by", "many", "citation counts"),
        ("DOI", "none", "DOIs"),
        ("Authors", "Mean A.|Mode B.", "author lists"),
        ("Author(s) ID", "5.7E+10", "author IDs"),
        ("Affiliations", "Aa University, Nowhere", "addresses' countries"),
    ],
)
def test_a_field_that_mostly_fails_is_a_warning(export, heading, value, noun):
    found = og.portfolio(export(*[{"Authors": "Mean A.", heading: value}] * 2))
    (warning,) = (finding for finding in found.findings if finding.code == "unparsed_field")
    assert warning.severity == "warning"
    assert f"2 of the 2 {noun}" in warning.message
    assert value in warning.message


def test_disguised_addresses_are_removed_and_other_at_signs_stay(export):
    titles = ["A ann＠example.org", "A ann @ example.org", "A ann[at]example.org", "A mAP@0.5"]
    found = og.portfolio(export(*({"Title": title} for title in titles)))
    assert found.documents["title"].to_list() == ["A", "A", "A", "A mAP@0.5"]


def test_the_story_names_only_the_years_and_counts_that_it_used(write, codes):
    counts = write('"Your query : (tea)"\n\n"YEAR",\n"2019","40"\n', "counts.csv")
    found = og.portfolio([write(C), counts], years="2000-2020")
    assert found.sentences()[0] == "The files hold 2 documents from 2016-2018."
    assert "counts_unused" in codes(found)
