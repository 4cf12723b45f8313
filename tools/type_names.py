"""Checks that no two files give a type the same name. The linker would silently mix the two."""

import re
from collections.abc import Iterator
from pathlib import Path

from tidy import reached_from

OPENING = re.compile(r"namespace ?([\w:]*) \{")
TYPE = re.compile(r"(?:struct|class|enum class|enum) (\w+)(?: final)?(?: :.*)? \{")


def names_in(source: Path) -> Iterator[str]:
    """With their namespaces, and without those that are the file's own."""
    namespaces: list[str] = []
    for line in source.read_text().splitlines():
        if opening := OPENING.match(line):
            namespaces.append(opening[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (found := TYPE.match(line)) and all(namespaces):
            yield "::".join([*namespaces, found[1]])


def check(root: Path) -> bool:
    clean = True
    homes: dict[str, Path] = {}
    # A header that only BPF programs include is never linked with the rest.
    linked = {file for unit in root.glob("src/**/*.cc") for file in reached_from(root, unit)}
    for source in sorted(linked):
        for name in names_in(source):
            if homes.setdefault(name, source) != source:
                print(f"{source.relative_to(root)}: {homes[name].relative_to(root)} has {name} too")
                clean = False
    return clean
