"""The analysis that each structure calls for, and the commands that reproduce it."""

import json
import re
import shlex

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import ogive as og
from ogive.cli.main import main
from tests.helpers import codes, message
from tests.structure.real_tables import real


def headlines(report):
    return " ".join(each.headline for each in report.document().highlights)


def test_a_panel_is_said_to_be_one_and_its_units_are_no_amounts():
    men = real("Ecdat/Males")
    report = og.report(men)
    assert report.sentences()[0] == (
        "The table follows 545 units ('nr'), each seen in 8 years, 1980 to 1987."
    )
    assert report.structure == og.check(men).structure
    slope = np.polyfit(men["year"], men["wage"], 1)[0]  # In a balanced panel, the within slope.
    assert f"'wage' rises by about {slope:.3g} a year" in headlines(report)
    assert "'exper'" not in headlines(report)
    assert [f.code for f in report.findings if "nr" in f.columns] == ["taken_as_codes"]


def test_a_panel_has_its_season():
    said = message(og.report(real("ggplot2/txhousing")), "seasonal")
    assert "highest where 'month' is 6 (685 on average) and lowest for 1 (357)" in said


def test_smokers_live_longer_only_until_age_is_held_fixed():
    women = real("Stat2Data/Whickham2")
    assert "(31% against 24%), but not within the same 'AgeGroup'" in headlines(og.report(women))
    asked = og.report(women, target="Outcome")
    assert "'Alive' copies or defines 'Outcome'" in message(asked, "leak")
    assert [f.columns[0] for f in asked.findings if f.code == "driver"] == ["Age"]
    assert "for a baseline" in message(asked, "separation")


def test_a_small_trial_has_its_treatment_effect():
    trial = real("vcd/Arthritis")  # The label 'None' comes as missing.
    assert "68% of cases where 'Treatment' is Treated" in headlines(og.report(trial))
    whole = trial.with_columns(pl.col("Improved").fill_null("None"))
    assert "Marked in 51% of cases where 'Treatment' is Treated" in headlines(og.report(whole))


def test_random_walks_are_not_linked_but_their_changes_can_be():
    steps = np.random.default_rng(3).normal(0.3, 1, (6, 200))
    steps[1] += steps[0]
    walks = {f"w{at}": each.cumsum() for at, each in enumerate(steps)}
    found = og.report({"year": np.arange(1800, 2000), **walks}).findings
    assert [{*f.columns} for f in found if f.code == "relationship"] == [{"w0", "w1"}]


def test_censored_times_get_kaplan_meier_medians():
    # Gehan's trial: medians of 23 and 8 weeks (Venables and Ripley, 2002, section 13.1).
    assert "a median 'time' of 23, against 8" in headlines(og.report(real("MASS/gehan")))


def test_a_curve_that_only_groups_make_is_not_told():
    random = np.random.default_rng(1)
    group = random.integers(0, 3, 600)
    x = 6 * group + random.normal(size=600)
    y = np.array([0, 8, 0])[group] + random.normal(size=600)
    frame = {"group": np.array(list("abc"))[group], "x": x, "y": y}
    assert "nonlinear" not in codes(og.report(frame))


def numbers_in(text):
    text = re.sub(r"'[^']*'|95% CI|p < \S+", "", text)
    text = text.replace("= .", "= 0.")
    return [each.replace(",", "") for each in re.findall(r"\d[\d,]*\.?\d*(?:e-?\d+)?", text)]


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("datasets/ChickWeight", {}),
        ("datasets/ToothGrowth", {}),
        ("datasets/UCBAdmissions", {}),
        ("wooldridge/wageprc", {}),
        ("survival/cancer", {}),
        ("datasets/swiss", {}),
        ("fpp3/aus_arrivals", {}),
        ("DAAG/frostedflakes", {}),
        ("datasets/mtcars", {"target": "mpg"}),
        ("MASS/birthwt", {"by": "smoke"}),
    ],
)
def test_each_command_gives_its_findings_figures(tmp_path, monkeypatch, path, options):
    monkeypatch.chdir(tmp_path)
    real(path).write_csv("table.csv")
    report = og.report("table.csv", **options)
    assert message(report, "skipped") == ""
    told = [each for each in report.document().highlights if each.evidence]
    assert len(told) > 1
    for at, each in enumerate(told):
        assert each.chart
        run = CliRunner().invoke(main, [*shlex.split(each.command)[1:], "-o", f"{at}.json"])
        assert run.exit_code == 0, (each.command, run.output)
        saved = json.dumps(json.loads((tmp_path / f"{at}.json").read_text("utf-8")))
        given = np.array(re.findall(r"\d+\.?\d*(?:e-?\d+)?", saved), float)
        for figure in numbers_in(each.evidence):
            digits, _, exponent = figure.rstrip(".").partition("e")
            margin = 0.51 * 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
            assert np.abs(given - float(figure)).min() <= margin, (figure, each.command)
