"""The manual's examples run, and its links and lists are whole."""

import inspect
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import ogive as og
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def fences(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    commands = [f'ogive() {{ "{sys.executable}" -m ogive "$@"; }}', *fences(page, "sh")]
    for command in (
        [sys.executable, "-c", "\n".join(fences(page, "python"))],
        ["bash", "-e", "-o", "pipefail", "-c", "\n".join(commands)],
    ):
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / Path(target)).exists()] == []


STUDIES = {
    "iris": [],
    "sampling": [],
    "publications": [],
    "drinks": ["drinks.csv"],
    "house_prices": ["ames_train.csv"],
    "census": ["india_pca_2011_districts.xlsx", "canada_age_2007.csv"],
}


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_studies_run(script, request, tmp_path, monkeypatch, capsys):
    files = [request.getfixturevalue("shared") / "tables" / name for name in STUDIES[script.stem]]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [script.name, *map(str, files)])
    runpy.run_path(str(script))
    assert capsys.readouterr().out
    assert list(tmp_path.iterdir())


def test_the_reference_names_every_call():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    calls = {name: getattr(og, name) for name in og.__all__ if name.islower()}
    for name, call in calls.items():
        (row,) = re.findall(rf"^\| `{name}\(.*", reference, re.M)
        own = set(inspect.signature(call).parameters) - {"by", "weights", "counts"}
        assert own <= set(re.findall(r"\w+", row)), name


def test_every_finding_is_explained():
    explained = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "findings.md").read_text("utf-8")))
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    raised = set(re.findall(r'Finding\(\s*"(\w+)"', source))
    assert len(raised) > 20
    assert raised - explained == set()
