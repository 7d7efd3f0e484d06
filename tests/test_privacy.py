"""Nothing personal reaches a page, a saved summary or a synthetic row unless it is asked for."""

import json

import numpy as np
import polars as pl
import pytest

import ogive as og
from tests.helpers import codes, message

PERSONAL = {
    "email": [f"{name}@example.org" for name in ("ana", "bodil", "cyrus", "dora")],
    "patient": ["Ana Moreno", "Bodil Berg", "Cyrus Oyelaran", "Dora Kiss"],
    "customer": ["Moreno, Ana", "Berg, Bodil", "Oyelaran, Cyrus", "Kiss, Dora"],
    "credit_card": [4111111111111111, 5555555555554444, 4012888888881881, 5105105105105100],
    "sales_card": [4111111111111111, 5555555555554444, 4012888888881881],
    "x1": ["4111 1111 1111 1111", "5555 5555 5555 4444", "4012 8888 8888 1881"],
    "tel": ["020 7946 0011", "020 7946 0022", "020 7946 0033"],
    "x2": ["+1 202 555 0143", "+1 202 555 0178", "+1 202 555 0199"],
    "client_ip": ["192.0.2.17", "198.51.100.23", "203.0.113.99"],
    "assigned_to": ["Maria Garcia", "Tunde Bakare", "Sigrid Aune"],
    "x3": ["Maria Garcia", "John Bakare", "Ingrid Aune"],
    "Nachname": ["Vogt", "Brandt", "Krüger"],
    "Фамилия": ["Орлов", "Зайцева", "Белов"],
    "x4": ["Visa 4111111111111111", "Visa 4012888888881881", "MC 5555555555554444"],
    "x5": ["(11) 91234-5678", "(21) 99876-5432", "(31) 98765-4321"],
    "ssnNum": [123450001, 123450002, 123450003],
    "contraseña": ["hunter2!", "tr0ub4dor", "swordfish9"],
    "Authorization": [f"Bearer {digit}f3a9c0d1e2b4a5968778695a4b3c2d1" for digit in "123"],
    "password": ["hunter2!", "tr0ub4dor", "swordfish9"],
}
ORDINARY = {
    "country": ["United Kingdom", "South Africa", "New Zealand"],
    "product": ["Blue Widget", "Red Gadget", "Green Gizmo"],
    "species": ["Iris setosa", "Iris virginica", "Iris versicolor"],
    "Name": ["United States", "South Africa", "New Zealand", "Costa Rica"],
    "owner": ["First Owner", "Second Owner", "Third Owner"],
    "driver": ["Price", "Quality", "Service"],
    "team_name": ["Boston Celtics", "Chicago Bulls", "Miami Heat"],
    "customer": ["retail", "wholesale", "online"],
}


def with_amounts(name, values):
    return pl.DataFrame({name: values, "x": np.random.default_rng(0).normal(size=len(values))})


def shared_forms(table):
    summaries = (json.dumps(call(table).to_dict()) for call in (og.describe, og.check))
    rows = og.synthesize(table, rows=100, seed=1).data.write_csv()
    return [og.report(table).to_html(), *summaries, rows]


@pytest.mark.parametrize("name", PERSONAL)
def test_people_who_repeat_stay_hidden(name):
    text = " ".join(shared_forms(with_amounts(name, PERSONAL[name] * 30)))
    assert not [value for value in PERSONAL[name] if str(value) in text]


def test_a_column_that_starts_late_is_judged_too():
    table = with_amounts("x9", [None] * 25_000 + PERSONAL["email"] * 30)
    assert "example.org" not in " ".join(shared_forms(table))


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_labels_show(name):
    page, described, _, rows = shared_forms(with_amounts(name, ORDINARY[name] * 30))
    assert all(ORDINARY[name][0] in text for text in (page, described, rows))


@pytest.mark.parametrize("name", ["revenue", "x", "mobile_subscribers"])
def test_large_amounts_are_no_phone_numbers(name):
    amounts = np.random.default_rng(0).integers(2 * 10**9, 9 * 10**9, 60)
    assert og.read({name: amounts}).kind(name) == "continuous"


def test_a_copy_of_a_personal_column_is_personal():
    table = og.read({"customerName": ["Tunde Bakare", "Sigrid Aune", "Ravindu Perera"] * 9})
    assert table.derive(c="customerName").kind("c") == "identifier"


def test_a_column_that_is_named_or_declared_shows():
    table = with_amounts("patient", PERSONAL["patient"] * 30)
    assert "Ana Moreno" in og.report(table, by="patient").to_html()
    assert "Ana Moreno" in og.report(og.read(table, kinds={"patient": "category"})).to_html()


def test_a_lone_extreme_is_warned_of():
    salaries = np.append(np.random.default_rng(0).normal(5e4, 1e4, 199).round(), 9_876_543)
    assert "salary" in message(og.synthesize({"salary": salaries}, seed=1), "lone_extreme")
    assert "lone_extreme" not in codes(og.synthesize({"salary": salaries[:-1]}, seed=1))


def test_a_page_names_the_file_and_not_its_folder(tmp_path):
    (folder := tmp_path / "someone").mkdir()
    og.example("iris").to_polars().write_csv(folder / "flowers.csv")
    page = og.report(folder / "flowers.csv", by="species").to_html()
    assert "flowers.csv" in page
    assert "someone" not in page


@pytest.mark.parametrize("method", ["exact", "gaussian", "copula", "rescale"])
def test_synthetic_rows_keep_an_order_between_columns(method):
    random = np.random.default_rng(0)
    admitted = np.datetime64("2024-01-01") + random.integers(0, 365, 200)
    low = random.normal(100, 30, 200)
    real = {"admitted": admitted, "discharged": admitted + random.poisson(3, 200)}
    real |= {"low": low, "high": low + random.exponential(5, 200)}
    new = og.synthesize(real, rows=1000, method=method, seed=1).data
    assert (new["discharged"] >= new["admitted"]).all()
    assert (new["high"] > new["low"]).all()


def test_orders_hold_between_a_date_and_a_time_and_within_groups():
    random = np.random.default_rng(0)
    ordered = np.datetime64("2024-01-01") + random.integers(0, 365, 240)
    waits = random.integers(1, 3 * 86_400, 240) * np.timedelta64(1000, "ms")
    x, sign = random.normal(100, 30, 240), np.tile([1, -1], 120)
    real = {"ordered": ordered, "shipped": ordered + waits, "sign": sign, "x": x}
    real["y"] = x + sign * random.exponential(5, 240)
    new = og.synthesize(real, by="sign", seed=1).data
    assert (new["shipped"] > new["ordered"]).all()
    assert ((new["y"] - new["x"]) * new["sign"] > 0).all()


def test_a_seed_gives_the_same_rows_under_streaming(tmp_path):
    x = np.random.default_rng(0).lognormal(0, 3, (200_000, 2))
    pl.DataFrame(x).write_parquet(path := tmp_path / "x.parquet", row_group_size=10_000)
    held, streamed = (
        og.synthesize(og.read(path, memory=memory), rows=500, seed=1).data.to_numpy()
        for memory in (None, "2MB")
    )
    assert np.abs((held - streamed) / x.std(axis=0)).max() < 1e-7


def visits():
    random = np.random.default_rng(0)
    rows = np.arange(120)
    people = {"email": rows // 20, "pair": rows // 60, "each": rows // 2, "lone": rows.clip(0, 1)}
    data = {name: [f"p{at}@example.org" for at in codes] for name, codes in people.items()}
    data |= {"t": ["a", "b"] * 60, "ev": random.integers(0, 2, 120), "size": 500 + rows}
    return og.read(data | {name: random.uniform(1, 2, 120) for name in ("x", "y", "w")})


SHOWS_NOBODY = {
    "stratify": lambda t: og.proportions(t, "ev", by="t", stratify=["email", "pair"]),
    "paired t": lambda t: og.ttest(t, "y", by="t", subject="each"),
    "signed ranks": lambda t: og.ranktest(t, "y", by="t", subject="each"),
    "repeated measures": lambda t: og.anova(t, "y", by="t", subject="each"),
    "blocks": lambda t: og.anova(t, "y ~ t + email").means("t"),
    "table1": lambda t: og.table1(t, ["pair", "y"], by="t"),
    "chisq": lambda t: og.chisq(t, "email", "t"),
    "chisq of one column": lambda t: og.chisq(t, "email", counts="size"),
    "design": lambda t: og.estimate(t.survey("w", strata="email", cluster="each"), "y"),
    "cox": lambda t: og.regress(t, "Surv(y, ev) ~ x + strata(email)"),
    "mixed": lambda t: og.regress(t, "y ~ x + (1 | email)"),
    "absorbed": lambda t: og.regress(t, "y ~ x", absorb="email"),
}
REFUSES = {
    "event": lambda t: og.proportions(t, "pair", by="t"),
    "pairs of events": lambda t: og.proportions(t, "pair", paired_with="lone"),
    "success": lambda t: og.proportions(t, "email", by="t", success="q"),
    "paired_with": lambda t: og.ttest(t, "y", paired_with="email"),
    "subject": lambda t: og.ttest(t, "y", by="t", subject="email"),
    "anova's means": lambda t: og.anova(t, "y ~ t + email").means("email"),
    "a model's means": lambda t: og.regress(t, "y ~ t + email").means("email"),
    "binomial": lambda t: og.regress(t, "pair ~ x", family="binomial"),
    "expected shares": lambda t: og.chisq(t, "pair", expected={"a": 0.5, "b": 0.5}),
    "classes": lambda t: og.discriminate(t, "email", ["x", "y"]),
    "time": lambda t: og.survival(t, "email", "ev"),
    "lonely stratum": lambda t: og.estimate(t.survey("w", strata="lone"), "y"),
    "fpc": lambda t: og.estimate(t.survey("w", strata="email", fpc="size"), "y"),
}


@pytest.mark.parametrize("name", SHOWS_NOBODY)
def test_options_that_take_labels_show_no_personal_ones(name, tmp_path):
    found = SHOWS_NOBODY[name](visits())
    found.save(path := tmp_path / "found.json")
    assert "example.org" not in f"{found} {found.methods} {path.read_text()}"


@pytest.mark.parametrize("name", REFUSES)
def test_errors_show_no_personal_labels(name):
    with pytest.raises(og.OgiveError) as caught:
        REFUSES[name](visits())
    assert "example.org" not in str(caught.value)


def test_hidden_strata_are_numbered_and_declared_ones_show():
    hidden = og.proportions(visits(), "ev", by="t", stratify="email")
    declared = og.read(visits().to_polars(), kinds={"email": "category"})
    shown = og.proportions(declared, "ev", by="t", stratify="email")
    assert hidden.strata["email"].unique().sort().to_list() == [1, 2, 3, 4, 5, 6]
    assert shown.strata["email"][0] == "p0@example.org"
    assert hidden.strata.drop("email").equals(shown.strata.drop("email"))


def test_hidden_labels_are_tested_as_declared_ones_are():
    declared = og.read(visits().to_polars(), kinds={"email": "category"})
    hidden = og.chisq(visits(), "email", "ev")
    shown = og.chisq(declared, "email", "ev")
    assert hidden.table.equals(shown.table)
    assert codes(hidden) - codes(shown) == {"hidden_labels"}
    assert "p0@example.org" in str(shown.residuals)
    assert "example.org" not in f"{hidden.residuals} {hidden.figure()}"


@pytest.mark.parametrize("sides", [("email", "ev"), ("ev", "email")])
def test_crosstab_numbers_personal_labels(sides):
    declared = og.read(visits().to_polars(), kinds={"email": "category"})
    hidden = og.crosstab(visits(), *sides)
    shown = og.crosstab(declared, *sides)
    assert hidden.table.drop("email").equals(shown.table.drop("email"))
    assert codes(hidden) - codes(shown) == {"hidden_labels"}
    assert "p0@example.org" in str(shown)
    assert "example.org" not in f"{hidden} {hidden.to_dict()} {hidden.figure()}"


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ email", {}),
        ("y ~ x * C(email)", {"by": "t"}),
        ("y ~ coalesce(email, 'none')", {}),
        ("ev ~ x + email", {"family": "binomial"}),
        ("y ~ email + (1 | t)", {}),
        ("y ~ email", {"absorb": "t"}),
        ("Surv(y, ev) ~ x + email", {}),
    ],
)
def test_a_personal_term_is_numbered_and_its_labels_saved_on_request(tmp_path, formula, options):
    declared = og.read(visits().to_polars(), kinds={"email": "category"})
    hidden = og.regress(visits(), formula, **options)
    shown = og.regress(declared, formula, **options)
    assert hidden.table.drop("term").equals(shown.table.drop("term"))
    assert codes(hidden) - codes(shown) == {"hidden_labels"}
    assert "p1@example.org" in str(shown)
    assert "example.org" not in f"{hidden} {hidden.to_dict()} {hidden.apa} {hidden.terms}"

    loaded = og.load(hidden.save(tmp_path / "hidden.json"))
    assert loaded.sentences() == hidden.sentences()
    with pytest.raises(og.OptionError, match=r"without the labels of .*email.*keep_effects"):
        og.load(loaded.save(tmp_path / "again.json")).predict(visits())

    kept = og.regress(visits(), formula, keep_effects=True, **options)
    loaded = og.load(kept.save(tmp_path / "kept.json"))
    assert "example.org" not in str(loaded)
    assert loaded.predict(visits()).table.equals(shown.predict(visits()).table)


def test_personal_levels_keep_their_numbers_under_another_baseline():
    fit = og.regress(visits(), "y ~ C(email, 'p2@example.org')")
    assert fit.table["term"].to_list()[1:] == [f"C(email)[{at}]" for at in (1, 2, 4, 5, 6)]
    assert "example.org" not in f"{fit} {fit.effects()} {fit.effects().figure()}"
    with pytest.raises(og.OptionError, match="no label 'nobody'") as caught:
        og.regress(visits(), "y ~ C(email, 'nobody')")
    assert "example.org" not in str(caught.value)


def test_a_table_of_counts_names_labels_that_come_once():
    tallies = {"shop": [f"shop {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"], "n": [9] * 26}
    assert "hidden_labels" not in codes(og.chisq(tallies, "shop", counts="n"))


def test_cox_saves_personal_strata_only_on_request(tmp_path):
    formula = "Surv(y, ev) ~ x + strata(email)"
    new = visits().head(3)
    fit = og.regress(visits(), formula)
    fit.save(path := tmp_path / "hidden.json")
    assert og.load(path).predict(new).table.equals(fit.predict(new).table)
    with pytest.raises(og.OptionError, match="keep_effects"):
        og.load(path).predict(new, times=[1.5])
    og.regress(visits(), formula, keep_effects=True).save(path := tmp_path / "kept.json")
    expected = fit.predict(new, times=[1.5]).table
    assert og.load(path).predict(new, times=[1.5]).table.equals(expected)
