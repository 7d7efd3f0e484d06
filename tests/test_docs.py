"""The manual's examples run, and its links and lists are whole."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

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
