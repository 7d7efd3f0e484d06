import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import ogive as og
from ogive.cli.main import main
from tests.helpers import assert_renders, codes

CASES = json.loads((Path(__file__).parent / "expected" / "power.json").read_text())["cases"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['test']} {case['effect']}")
def test_each_unknown_is_rs(case):
    options = {
        name: case[name] for name in ("alternative", "alpha", "groups", "df") if name in case
    }
    first = case.get("first")
    effect = (first, case["effect"]) if first else case["effect"]

    def solved(name, **given):
        return og.power(case["test"], **options | given).table[name].item()

    assert solved("power", effect=effect, n=case["n"]) == pytest.approx(case["power"], rel=1e-7)
    assert solved("n", effect=effect, power=case["target"]) == case["needed"]
    column = "second_share" if first else "effect"
    detected = solved(column, effect=first, n=case["n"], power=case["target"])
    assert detected == pytest.approx(case["detected"], rel=1e-7)
    alpha = solved("alpha", effect=effect, n=case["n"], power=case["power"], alpha=None)
    assert alpha == pytest.approx(case["alpha"], rel=1e-6)


def test_the_textbook_study():
    found = og.power("ttest", effect=0.5, power=0.8)
    assert found.table.rows(named=True) == [{"n": 64, "effect": 0.5, "power": 0.8, "alpha": 0.05}]
    assert found.achieved == pytest.approx(0.8014596)  # pwr.t.test(64, 0.5)
    assert found.curve.filter(n=64)["power"].item() == found.achieved
    assert "128 in all" in found.methods
    assert_renders(found)


def test_extremes():
    assert og.power("ttest", effect=20, power=0.8).table["n"].item() == 2
    assert og.power("ttest", effect=0, n=50).achieved == pytest.approx(0.05)
    assert og.power("ttest", effect=3, n=10**6, alternative="greater").achieved == 1
    assert og.power("ttest", effect=3, n=10**6, alternative="less").achieved == 0
    found = og.power("proportions", effect=(0.01, 0.02), n=100)
    assert codes(found) == {"low_power", "few_expected"}


@pytest.mark.parametrize(
    ("test", "options", "words"),
    [
        ("ttest", {"effect": 0.5}, "n and power are missing"),
        ("ttest", {"effect": 0.5, "n": 9, "power": 0.8}, "all are given"),
        ("ttest", {"effect": 0.5, "power": 80}, "between 0 and 1"),
        ("ttest", {"effect": 0.5, "power": 0.01}, "above alpha"),
        ("ttest", {"effect": 0, "power": 0.8}, "No n gives"),
        ("ttest", {"effect": 0.5, "power": 0.8, "alternative": "less"}, "other side"),
        ("ttest", {"effect": 0.5, "n": 1}, "from 2 up"),
        ("ttest", {"effect": 0.5, "n": 9, "groups": 3}, "only for anova"),
        ("anova", {"effect": 0.5, "n": 9, "groups": 4, "df": 4}, "df"),
        ("chisq", {"effect": 0.5, "n": 9}, "needs df"),
        ("correlation", {"effect": 1, "n": 9}, "between -1 and 1"),
        ("proportions", {"effect": (10, 12), "n": 9}, "two shares"),
        ("proportions", {"effect": 0.2, "power": 0.8}, "two shares"),
        ("proportions", {"effect": 0.9, "n": 9, "power": 0.8}, "No effect gives"),
        ("t-test", {"effect": 0.5, "n": 9}, "Did you mean 'ttest'"),
    ],
)
def test_bad_options_name_their_cause(test, options, words):
    with pytest.raises(og.OptionError, match=words):
        og.power(test, **options)


def test_the_command_reads_no_table(tmp_path):
    path = tmp_path / "power.json"
    words = ["power", "proportions", "--effect", "0.5,0.75", "--power", "0.9", "-o", str(path)]
    assert CliRunner().invoke(main, words).exit_code == 0
    assert json.loads(path.read_text())["table"][0]["n"] == 77  # The example of ?power.prop.test
