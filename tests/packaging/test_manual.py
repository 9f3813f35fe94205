import re
import textwrap


def pages(source):
    return [
        source / "README.md",
        *sorted((source / "docs").rglob("*.md")),
        source / "CHANGELOG.md",
        source / "CONTRIBUTING.md",
    ]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each link within the project, as its file and its anchor."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / (name or page.name)).resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere(source):
    broken = [
        f"{page.name} links to {file.name}#{anchor}"
        for page in pages(source)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page(source):
    readme, *manual = pages(source)
    assert set(manual) <= {file for file, _ in links(readme)}


def test_the_guide_shows_the_example_that_is_built(source):
    example = (source / "examples/plugin/clip_kernel.cc").read_text()
    assert f"```cpp\n{example}```" in (source / "docs/guides/writing-a-kernel.md").read_text()


def code_blocks(page):
    return re.findall(r"```cpp\n(.*?)```", page.read_text(), flags=re.DOTALL)


def test_the_tutorial_and_the_row_op_come_from_tests(source):
    files = [
        *(source / "tests/tutorial").glob("*.c[cu]"),
        source / "tests/funcs/row_engine_test.cu",
    ]
    tested = "".join(file.read_text() for file in files)
    blocks = code_blocks(source / "docs/tutorial.md") + code_blocks(
        source / "docs/internals/rows.md"
    )
    assert len(blocks) > 5
    for block in blocks:
        assert block in tested or textwrap.indent(block, "  ") in tested, block


def test_the_tables_hold_the_saved_figures(source, monkeypatch):
    monkeypatch.syspath_prepend(source / "tools")
    from figures.pages import changed_pages

    assert list(changed_pages()) == [], "run tools/render"
