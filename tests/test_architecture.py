"""The rules of docs/architecture.md that import-linter cannot see."""

import ast
import inspect
import re
from collections import Counter

import pytest

import ogive as og
from ogive.cli.main import main
from tests.conftest import ROOT

SOURCE = ROOT / "src" / "ogive"
ANALYSES = "descriptive", "association", "inference", "models", "synthesis", "bibliometrics"
CALLS = [name for name in og.__all__ if name.islower() and name != "save"]


def files_with(pattern, *packages):
    paths = (path for package in packages for path in (SOURCE / package).rglob("*.py"))
    found = (path for path in paths if re.search(pattern, path.read_text("utf-8")))
    return {path.relative_to(SOURCE).as_posix() for path in found}


def test_analyses_hold_no_kernel():
    assert files_with("@kernel", "summaries")
    assert not files_with("@kernel", *ANALYSES, "reporting", "results", "plots")


def test_only_the_listed_analyses_ask_where_the_rows_live():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    asking = files_with(r"rows\.(fits|room|on_cluster|partition)\b|\bStream\b", *ANALYSES)
    listed = re.findall(
        r"`([\w/]+\.py)`", page.partition("still choose a path")[2].split("\n\n")[0]
    )
    assert asking == set(listed)


def test_few_modules_use_memory_by_address():
    modules = ("raw_memory", "compiler", "kernel_memory", "machine_code")
    assert files_with(r"ctypes|as_strided", "") == {f"summaries/{name}.py" for name in modules}


def test_one_module_evaluates_t_and_f():
    assert files_with(r"stdtr|fdtrc", "") == {"stats/inference.py"}


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py"))
    classes = (node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    counts = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_path_that_the_page_names_exists():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    paths = re.findall(r"`([\w/]+(?:\.py|\.txt|/))`", page)
    assert [p for p in paths if not ((SOURCE / p).exists() or (ROOT / p).exists())] == []


@pytest.mark.parametrize("name", CALLS)
def test_a_call_documents_what_it_returns_and_exports_its_class(name):
    call = getattr(og, name)
    assert "Returns:" in call.__doc__
    returned = inspect.signature(call).return_annotation
    assert set(getattr(returned, "__name__", returned).split(" | ")) <= set(og.__all__)


@pytest.mark.parametrize("name", sorted(set(CALLS) - {"compare", "example", "load", "read"}))
def test_the_command_has_each_option_and_restates_no_default(name):
    command = main.get_command(None, name.replace("_", "-"))
    options = {each.name: each.to_info_dict()["default"] for each in command.params}
    _, *own = inspect.signature(getattr(og, name)).parameters
    assert {option: options[option] for option in own} == dict.fromkeys(own)
