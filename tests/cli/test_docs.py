"""The pages, headings, files and functions that the docs name exist."""

import re

import pytest
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_page_is_linked_from_another():
    linked = {(page.parent / path).resolve() for page in PAGES for path, _ in links(page) if path}
    assert set(PAGES[1:]) <= linked


def test_pages_that_code_and_scripts_name_exist():
    folders = ["src", "include", "tests", "mpi_launch", "datasets"]
    files = [file for folder in folders for file in (ROOT / folder).rglob("*")]
    text = "".join(file.read_text() for file in files if file.suffix in (".c", ".h", ".py", ".sh"))
    named = set(re.findall(r"docs/[\w/-]+\.md", text))
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]


def test_paths_that_the_docs_name_exist():
    pattern = r"`((?:src|include|tests|mpi_launch|datasets|\.ci)/[\w./-]*)[` ]"
    named = {path for page in PAGES for path in re.findall(pattern, prose(page))}
    assert named
    assert not [path for path in named if not (ROOT / path).exists()]


def defines(file, function):
    return re.search(rf"^\w[^;(\n]*\b{function}\([^;{{]*[{{:]$", file.read_text(), re.MULTILINE)


def test_the_architecture_names_functions_where_they_are_defined():
    """A function must be in the file that its line names, or else in any file."""
    everywhere = list((ROOT / "src").rglob("*.[ch]"))
    checked = 0
    for line in prose(ROOT / "docs" / "architecture.md").splitlines():
        files = [ROOT / path for path in re.findall(r"`(\w+/[\w/]+\.(?:c|py))`", line)]
        for function in re.findall(r"`(\w+)\(\)`", line):
            assert any(defines(file, function) for file in files or everywhere), line
            checked += 1
    assert checked > 20
