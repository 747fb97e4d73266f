"""The text form of a table, in which releases share the lines that they agree on."""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby


def release_set(releases: Iterable[int]) -> str:
    """Writes 18, 19, 20 and 22 as `18-20,22`."""
    runs = groupby(enumerate(sorted(set(releases))), key=lambda item: item[1] - item[0])
    spans = ([release for _, release in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


class Table:
    def __init__(self, legend: str, script: str = "generate.py") -> None:
        self.legend = f"Written by tools/{script}; do not edit.\n{inspect.cleandoc(legend)}"
        self.listed: dict[str, list[str]] = defaultdict(list)
        self.numbered: dict[str, dict[str, int]] = defaultdict(dict)
        self.facts: dict[tuple[str, str], list[int]] = defaultdict(list)

    def number(self, kind: str, *fields: object) -> int:
        """The number of the line that holds `fields`, which is added if it is new."""
        lines = self.numbered[kind]
        return lines.setdefault(" ".join(map(str, fields)), len(lines))

    def append(self, kind: str, *fields: object) -> None:
        """Adds a line, even if it repeats another."""
        self.listed[kind].append(" ".join(map(str, fields)))

    def fact(self, kind: str, release: int, *fields: object) -> None:
        self.facts[kind, " ".join(map(str, fields))].append(release)

    def text(self) -> str:
        lines = [f"# {line}" for line in self.legend.splitlines()]
        for kind, numbered in self.numbered.items():
            lines += (f"{kind} {number} {fields}" for fields, number in numbered.items())
        for kind, listed in self.listed.items():
            lines += (f"{kind} {number} {fields}" for number, fields in enumerate(listed))
        lines += (f"{kind} {release_set(releases)} {fields}" for (kind, fields), releases in sorted(self.facts.items()))
        return "".join(line.rstrip() + "\n" for line in lines)
