"""How results name their charts, their methods and their printed columns."""

import docx
import numpy as np
import polars as pl
import pytest

import ogive as og


@pytest.fixture(scope="module")
def study():
    random = np.random.default_rng(0)
    scores = {f"p_{at}": random.normal(5, 1, 60) for at in range(10)}
    labels = {"arm": ["p_low", "se"] * 30, "who": np.arange(60) // 3, "week": [0, 4, 8] * 20}
    return pl.DataFrame(scores | labels | {"died": random.random(60) < 0.7})


def test_each_column_names_its_chart_and_the_kind_names_them_all(study):
    summary = og.describe(study, ["p_0", "p_1", "arm"])
    assert summary.chart_names == ["box-p_0", "box-p_1", "shares-arm"]
    assert summary.figure("box") == summary.figure(["box-p_0", "box-p_1"])
    assert summary.figure("p_1") == summary.figure("box-p_1")
    tests = og.ttest(study, ["p_0", "p_1"], by="arm")
    assert tests.chart_names == ["means-p_0", "means-p_1"]
    assert tests.figure("means-p_1") == og.ttest(study, "p_1", by="arm").figure("means")


def test_summaries_state_their_methods(study):
    summary = og.describe(study, ["p_0", "arm"], stats=["n", "mean", "sd"], weights="p_1")
    assert "mean and standard deviation; labels by counts" in summary.methods
    assert "weighted by p_1" in summary.methods
    assert "arm against died" in og.crosstab(study, "arm", "died").methods


def test_headings_say_what_a_figure_is(study):
    def header(found):
        return found.sections()[0].grid(10).header

    ranks = og.ranktest(study, "p_0", by="arm")
    assert header(ranks) == ["Test", "Statistic", "p", "Rank-biserial r"]
    assert header(og.anova(study, "p_0", by="week", subject="who"))[-1] == "GG p"
    assert header(og.reliability(study, ["p_0", "p_1", "p_2"]))[0] == "Item"
    assert "odds_ratio" not in og.proportions(study, "died", by="arm").to_markdown()


def test_an_estimate_and_a_table_1_are_one_table_at_80_columns():
    iris = og.example("iris")
    for found in og.estimate(iris, "sepal_length", by="species"), og.table1(iris, by="species"):
        lines = str(found).splitlines()
        assert sum(line.startswith("---") for line in lines) == 1
        assert max(map(len, lines)) <= 80


def test_long_tables_are_cut_in_a_paper(study, tmp_path):
    curves = og.survival(study, "p_0", "died")
    components = og.pca(study, study.columns[:10])
    file = docx.Document(og.save([curves, components], tmp_path / "paper.docx", chart=[]))
    assert max(len(table.rows) for table in file.tables) == 11
    assert file.tables[-1].rows[0].cells[-1].text == "PC8"
    assert curves.table.height == 60
