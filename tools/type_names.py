"""Checks that no two files give a type the same name. The linker would silently mix the two."""

import re
from collections.abc import Iterator
from pathlib import Path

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
    for source in sorted([*root.glob("src/**/*.h"), *root.glob("src/**/*.cc")]):
        for name in names_in(source):
            if homes.setdefault(name, source) != source:
                print(f"{source.relative_to(root)}: {homes[name].relative_to(root)} has {name} too")
                clean = False
    return clean
