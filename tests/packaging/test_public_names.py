"""Every name in an installed header is either promised by the manual, or marked as internal."""

import re

INTERNAL_HEADER = "// Internal header:"
WHOLLY_PUBLIC = ("c_api.h", "kernels/", "compat/")
# A type, a function or a variable.
DECLARATION = (
    r"^(?:class|struct|enum class|enum|using|PHI_DEFINE_NARROW_FLOAT\() ?(\w+)"
    r"|(\w+)(?:\(|\[\]| =|<.*> =)"
)
# Attributes, operators, and lines that declare no name of their own.
NOISE = (
    r"PHI_API |(?:alignas|__\w+__)\(.*\) (?=\w+ [{:]|void)|operator.*"
    r"|^(?:template|static_assert|extern|PHI_MAP_DATA_TYPE|using [\w:]+;).*"
)


def declared_names(text):
    """Those outside any class or `detail` namespace, which clang-format puts at the margin."""
    text = re.sub(r"//.*", "", text).replace("\\\n", "")
    text = re.sub(r"(?<!>\n)^(class|struct) \w+;", "", text, flags=re.M)  # defined elsewhere
    text = re.sub(r"^namespace detail \{\n.*\n\}$", "", text, flags=re.M)
    names = set(re.findall(r"^#define (\w+)", text, re.M))
    names -= set(re.findall(r"^#undef (\w+)", text, re.M))
    namespaces = []
    for line in text.splitlines():
        if opened := re.match(r"namespace ([\w:]+) \{", line):
            namespaces.append(opened[1])
        elif line == "}  ":
            namespaces.pop()
        elif re.match(r"[\w\[]", line) and not re.search("detail|^std$", " ".join(namespaces)):
            found = re.search(DECLARATION, re.sub(NOISE, "", line))
            names |= {found[1] or found[2]} if found else set()
    return names


def marked_names(text):
    marks = re.findall(r"// Internal names: ([^.]*)\.", text)
    return set(re.findall(r"\w+", " ".join(marks)))


def public_names(folder):
    """For each header that has some, those that are not marked as internal."""
    names = {}
    for header in [*folder.rglob("*.h"), *folder.rglob("*.cuh")]:
        name, text = header.relative_to(folder).as_posix(), header.read_text()
        if not name.startswith((*WHOLLY_PUBLIC, "dlpack/")) and INTERNAL_HEADER not in text:
            names[name] = declared_names(text) - marked_names(text)
    return {header: found for header, found in names.items() if found}


def test_the_index_lists_exactly_the_names_that_are_not_internal(source, prefix):
    rows = re.findall(
        r"^\| `(\S+\.(?:h|cuh))` \| (`.*) \|$", (source / "docs/api.md").read_text(), re.M
    )
    listed = {header: set(re.findall(r"`(\w+)`", names)) for header, names in rows}
    assert listed == public_names(prefix / "include/phi")
