import ogive as og

TITLE = "A long study of invented teapots"


def wos(*records):
    entries = (
        f"PT J\nAF {author}\nTI {title}\nPY 2016\nDI {doi}\nTC 99\nUT WOS:{at}\nER\n"
        for at, (author, title, doi) in enumerate(records)
    )
    return "FN Web of Science\nVR 1.0\n" + "\n".join(entries)


def test_copies_of_a_record_keep_the_latest_count_and_every_field(export):
    old = export({"Cited by": 3, "DOI": "10.5555/A"}, name="old.csv")
    new = export({"Cited by": 5, "Source title": "Annals"}, name="new (1).csv")
    for files in ([old, new], [new, old]):
        documents = og.portfolio(files).documents.select("citations", "doi", "source", "search")
        assert documents.rows() == [(5, "10.5555/a", "Annals", "new; old")]


def test_databases_are_matched_by_doi_and_title_then_by_title_year_and_author(export, write):
    scopus = export(
        {"Title": "Colour in teapots: a review", "DOI": "10.5555/A", "Cited by": 1},
        {"Title": TITLE, "Authors": "Mëan A.", "Author(s) ID": "90000000001;"},
        {"Title": "Socks, part 1", "DOI": "10.5555/book"},
    )
    other = wos(
        ("Mode, Bo", "COLOR IN TEAPOTS - A REVIEW", "10.5555/a"),
        ("Mean, Ada", TITLE.upper(), ""),
        ("Mode, Bo", "Socks, part 2", "10.5555/book"),
    )
    documents = og.portfolio([scopus, write(other, "wos.txt")]).documents
    assert documents["search"].to_list() == ["scopus; wos", "scopus; wos", "scopus", "wos"]


def test_chapters_and_introductions_stay_apart(export):
    chapters = [{"Title": f"Chapter {n}", "DOI": "10.5555/book", "EID": ""} for n in range(3)]
    common = {"Title": "Introduction", "Authors": "Mean A.", "EID": ""}
    introductions = [common | {"Source title": f"Book {n}"} for n in range(10)]
    assert og.portfolio(export(*chapters, *introductions)).documents.height == 13


def test_different_ids_are_never_merged_even_through_another_database(export, write, codes):
    twin = {"Title": TITLE, "Authors": "Mean A.", "DOI": "10.5555/a"}
    found = og.portfolio([export(twin, twin), write(wos(("Mean, A", TITLE, "10.5555/a")), "w.txt")])
    assert {"2-s2.0-1", "2-s2.0-2"} <= set(found.documents["id"])
    assert "likely_twins" in codes(found)
    assert (
        "2-s2.0-1, 2-s2.0-2" in found.cleaning.filter(change="likely twins kept apart")["reason"][0]
    )
    assert found.documents.height == 2
