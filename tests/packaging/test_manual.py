import re


def pages(source):
    return [source / "README.md", *sorted((source / "docs").glob("*.md"))]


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
