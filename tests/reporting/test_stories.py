"""What a report tells about a table's likely outcome, beyond single links."""

import re

import numpy as np
import polars as pl
import pytest
from scipy import stats

import ogive as og
from tests.helpers import assert_renders, codes, message
from tests.structure.real_tables import real


def draws(columns, rows=400):
    return np.random.default_rng(1).normal(size=(columns, rows))


def card(report, code):
    return next(each for each in report.document().highlights if each.finding.code == code)


def test_an_effect_of_many_causes_is_the_outcome_wherever_it_stands():
    a, b, c, d, e, noise = draws(6)
    effect = a + b - c - d + e + noise / 3
    report = og.report({"v1": a, "v2": b, "v3": c, "v4": d, "v5": e, "v6": effect})
    ranked = card(report, "correlates")
    assert ranked.finding.columns[0] == "v6"
    assert f"'v3' {stats.spearmanr(c, effect).statistic:.2f}" in ranked.evidence
    assert "'v3'" in ranked.headline.partition("falls with")[2]
    assert_renders(report)


def test_a_link_that_another_hides():
    size, noise = draws(2)
    sex = np.random.default_rng(2).choice(["f", "m"], 400)
    y = 20 * size + (sex == "m") + noise
    gap = np.linalg.lstsq(np.column_stack([size, sex == "m", np.ones(400)]), y)[0][1]
    frame = {"size": size, "sex": sex, "other": draws(3)[2], "y": y}
    said = next(f.message for f in og.report(frame).findings if "At the same 'size'" in f.message)
    higher, lower = (
        float(each.split()[0].rstrip(",")) for each in said.replace("against", ":").split(": ")[1:]
    )
    assert higher - lower == pytest.approx(gap, abs=0.01)


def test_a_difference_that_size_makes_does_not_lead():
    report = og.report(real("Ecdat/Diamond"))
    assert not any("certification" in e.headline for e in report.document().highlights[:2])


def test_before_and_after_are_compared_as_pairs():
    level, first, second = draws(3)
    before = 50 + 5 * level + first
    after = 52 + 5 * level + second
    paired = card(og.report({"pre": before, "post": after}), "paired")
    assert f"by {(after - before).mean():.3g} on average" in paired.headline
    assert "paired" not in codes(og.report(real("MASS/Animals")))


def test_several_occasions():
    report = og.report(real("heplots/VocabGrowth"))
    means = real("heplots/VocabGrowth").select("grade8", "grade11").mean().row(0)
    assert "from {:.3g} in 'grade8' to {:.3g}".format(*means) in card(report, "paired").headline
    assert_renders(report)


def test_a_hump_is_not_told_as_a_line():
    age = np.random.default_rng(2).uniform(20, 70, 3000)
    pay = 30 - (age - 50) ** 2 / 200 + 3 * draws(1, 3000)[0]
    assert "highest where 'age' is" in og.report({"age": age, "pay": pay}).sentences()[1]


@pytest.mark.parametrize(
    ("path", "rate"),
    [("HSAUR/GHQ", "share of cases"), ("MASS/Insurance", "Claims per Holders")],
)
def test_counts_are_taken_beside_what_they_are_out_of(path, rate):
    assert og.report(real(path)).sentences()[1].startswith(f"'{rate}'")


def test_measures_in_long_form_are_not_pooled():
    a, b = draws(2)
    frame = pl.DataFrame(
        {"variable": ["mass", "share"] * 200, "x": a, "value": (5 + a + b) * ([1000, 0.1] * 200)}
    )
    report = og.report(frame)
    assert "for each 'variable'" in message(report, "stacked_measures")
    assert not codes(report) & {"relationship", "difference"}
    for asked in ({"target": "value"}, {"by": "variable"}):
        found = og.report(frame, **asked).findings
        assert found[0].code == "stacked_measures"
        assert not {f.code for f in found} & {"driver", "difference"}


def test_a_correlation_matrix_has_no_links():
    matrix = np.corrcoef(draws(20, 30) + draws(1, 30))
    report = og.report({f"v{at}": each for at, each in enumerate(matrix)})
    assert "symmetric matrix" in report.sentences()[0]
    assert "relationship" not in codes(report)


def test_later_events_do_not_predict_survival():
    report = og.report(real("mstate/ebmt4"))
    assert report.structure["survival"] == ["srv", "srv.s"]
    told = {name for each in report.document().highlights for name in each.finding.columns}
    assert told <= {"srv", "srv.s", "year", "agecl", "proph", "match"}


def test_several_ways_to_end_are_one_event():
    assert "status != 0" in card(og.report(real("survival/pbc")), "survival").command


def test_a_label_that_reads_as_a_total_in_many_rows_is_none():
    assert "subtotals" not in codes(og.check(real("mstate/ebmt2")))


def test_questions_with_the_same_answers_are_compared():
    chances = {"sun": 0.9, "wind": 0.7, "coal": 0.3}
    random = np.random.default_rng(1)
    answers = {name: np.where(random.random(500) < p, "yes", "no") for name, p in chances.items()}
    report = og.report(answers)
    most, least = (np.mean(answers[name] == "yes") for name in ("sun", "coal"))
    assert f"'sun' ({most:.0%}) and least often in 'coal' ({least:.0%})" in message(
        report, "paired"
    )
    assert_renders(report)


def test_units_of_an_experiment_are_a_random_term():
    report = og.report(real("reshape2/french_fries"))
    assert not any("treatment" in f.columns for f in report.findings if f.code == "difference")
    assert "(1 | subject)" in report.document().highlights[0].command


def test_rows_that_enter_late_get_no_curve():
    assert "survival" not in codes(og.report(real("survival/heart")))


def test_one_wild_value_is_told_first():
    x, noise = draws(2)
    y = x + noise
    y[17] = 5000
    report = og.report({"x": x, "y": y}, target="y")
    assert report.findings[0].code == "far_value"
    assert report.findings[0].message.endswith("check row 18.")


def test_dates_of_birth_are_not_shown():
    days = np.random.default_rng(1).integers(0, 9000, 400)
    born = pl.Series(days, dtype=pl.Int32).cast(pl.Date)
    page = og.report({"DOB": born, "team": ["a", "b"] * 200, "y": draws(1)[0]}).to_html()
    assert str(born.min()) not in page


def test_an_a_b_test_tells_its_conversion_beside_its_revenue():
    random = np.random.default_rng(1)
    variant = random.choice(["A", "B"], 8000)
    converted = random.random(8000) < np.where(variant == "A", 0.09, 0.13)
    revenue = converted * random.lognormal(3.5, 0.4, 8000)
    report = og.report({"variant": variant, "converted": converted, "revenue": revenue})
    assert (
        f"{converted[variant == 'B'].mean():.1%} of cases" in card(report, "association").headline
    )


def test_years_are_not_rounded_to_tens():
    years = np.random.default_rng(1).choice([1891, 1992, 2012, 2013, 2015], 200) + 3000
    assert f"is {np.median(years):.0f}," in og.report({"v": years}).sentences()[1]


def test_curves_that_cross_are_told_by_their_own_figures():
    said = card(og.report(real("MASS/VA")), "no_difference").headline
    first, second = re.findall(r"(\d+)%", said)
    assert int(first) >= int(second)
