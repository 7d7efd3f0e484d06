"""The manual's examples run, and its links and lists are whole."""

import ast
import inspect
import re
import shlex
import shutil

import docx
import nbformat
import pytest
from nbclient import NotebookClient

import ogive as og
from docs.site import pages, running
from docs.site.running import ExampleError, run_page
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *pages.PAGES]
PLAIN_COMMAND = re.compile(r"""ogive (?:[\w .,:=/%+-]|"[^"$`\\]*"|'[^']*')*(?: #.*)?""")


def name_of(path):
    return path.relative_to(ROOT).as_posix()


@pytest.fixture
def run_here(ogive, monkeypatch, tmp_path):
    """Runs a page in this process. Only fences that need more than `ogive` get a shell."""
    in_a_shell = running._run_shell

    def run_commands(code):
        commands = code.replace("\\\n", " ").splitlines()
        if not all(map(PLAIN_COMMAND.fullmatch, commands)):
            return in_a_shell(code)
        for command in commands:
            done = ogive(*shlex.split(command, comments=True)[1:])
            assert done.returncode == 0, f"{command}\n{done.stderr}"
        return ""

    def run(page):
        monkeypatch.setattr("sys.argv", ["running", str(page), str(tmp_path)])
        running.main()

    monkeypatch.setattr(running, "_run_shell", run_commands)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))
    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_examples_run(page, run_here, tmp_path):
    if page == ROOT / "README.md":  # Its reader stands in the clone.
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run_here(page)


def test_output_and_charts_stand_under_their_fence(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nimport ogive as og\nx = 6\nopen('f', 'w').write('from Python')\n```\n"
        "```text\nnot run\n```\n"
        "```python\nprint(x * 7)\nog.histogram([1, 2, 2, 3]).plot()\n```\n"
        "```sh\ncat f\n```\n"
    )
    shown = run_page(page, tmp_path, charts=True)
    assert re.search(r"plot\(\).*\n42\n.*\(page-chart-1.svg\).*cat f.*\nfrom Python\n", shown, re.S)
    assert (tmp_path / "page-chart-1.svg").read_text("utf-8").startswith("<svg")


@pytest.mark.parametrize("fence", ["python\n1 / 0", "sh\nfalse | cat\ntrue"])
def test_a_failing_example_is_an_error(fence, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{fence}\n```\n")
    with pytest.raises(ExampleError, match=r"page\.md"):
        run_page(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = pages.LINK.findall(page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_first_page_lists_every_other():
    listed = [page for part in pages.contents().values() for page in part]
    assert sorted([*listed, pages.DOCS / "index.md"]) == sorted(pages.PAGES)


@pytest.mark.parametrize("page", ["choosing.md", "other-tools.md"])
def test_calls_in_tables_fit_their_signatures(page):
    text = (pages.DOCS / page).read_text("utf-8").replace("\\|", "|")
    calls = re.findall(r"`(og\.\w+\(.*?\))`", text)
    assert len(calls) > 30
    for source in calls:
        call = ast.parse(source, mode="eval").body
        options = {keyword.arg: keyword.value for keyword in call.keywords}
        inspect.signature(getattr(og, call.func.attr)).bind(*call.args, **options)


@pytest.mark.parametrize("script", pages.STUDIES, ids=name_of)
def test_a_study_writes_its_document(script, run_here, tmp_path):
    run_here(script)
    document = docx.Document(tmp_path / f"{script.stem}.docx")
    assert len(document.tables) >= 2
    assert len(document.inline_shapes) >= 1


def test_the_notebook_writes_its_document(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "data")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))
    notebook = nbformat.read(ROOT / "examples" / "cohort.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("<table" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert docx.Document(tmp_path / "cohort.docx").tables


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
