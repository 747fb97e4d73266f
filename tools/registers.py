"""The tables of registers and register classes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from facts import Facts
from table import Table

NUMBERED = re.compile(r"(sgpr|vgpr|agpr|ttmp)(\d+)((?:_\1\d+)*)(_lo16|_hi16)?")
BANK_BITS = {"v": 1 << 2, "a": 1 << 3, "s": 1 << 4}
RUNS = """A run is a register's name, or BANK:WIDTH:FIRST-LAST/STEP. The width is in dwords, or is
        `half` for 16-bit registers, which are then counted low half first."""


def register_names(facts: Facts) -> list[str]:
    """By LLVM's number."""
    return ["noreg", *(row[0].lower() for row in facts.rows["register"])]


def position(name: str) -> tuple[str, int] | None:
    """`BANK:WIDTH` and the index in it, for a register of a numbered bank."""
    if not (match := NUMBERED.fullmatch(name)):
        return None
    bank, first, rest, half = match.groups()
    if half:
        return f"{bank}:half", 2 * int(first) + (half == "_hi16")
    return f"{bank}:{1 + rest.count('_')}", int(first)


def runs(names: Iterable[str]) -> list[str]:
    """Shortens a list of registers, keeping its order."""
    groups: list[tuple[str, list[int]]] = []
    for name in names:
        if not (place := position(name)):
            groups.append((name, []))
            continue
        series, index = place
        if groups and groups[-1][0] == series and continues(groups[-1][1], index):
            groups[-1][1].append(index)
        else:
            groups.append((series, [index]))
    return [f"{name}:{at[0]}-{at[-1]}/{at[1] - at[0] if at[1:] else 1}" if at else name for name, at in groups]


def continues(run: list[int], index: int) -> bool:
    return index > run[-1] and (len(run) == 1 or index - run[-1] == run[1] - run[0])


def span(offset: int, bits: int) -> str:
    return f"{offset // 16}+{bits // 16}"


def place_specials(releases: list[Facts], table: Table) -> None:
    """Lays the named registers out in one row, so that those which overlap in LLVM overlap there."""
    bits: dict[str, int] = defaultdict(lambda: 32)
    parts: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for facts in releases:
        names, class_bits = register_names(facts), {row[0]: row[1] for row in facts.rows["class"]}
        for name, (_, base, _, subs) in zip(names[1:], facts.rows["register"]):
            if not position(name):
                parts[name] |= {names[sub]: tuple(facts.rows["subreg"][index - 1][1:3]) for index, sub in subs}
                ends = (offset + size for offset, size in parts[name].values())
                bits[name] = max(bits[name], class_bits.get(base, 0), *ends, 64 if name == "pc_reg" else 0)
    places: dict[str, tuple[int, int]] = {}
    end = 0
    for name in sorted(parts, key=lambda name: (-bits[name], -len(parts[name]), name)):
        if name not in places:
            placed = (places[part][0] - offset for part, (offset, _) in parts[name].items() if part in places)
            start = next(placed, end)
            places[name] = (start, bits[name])
            places |= {part: (start + offset, size) for part, (offset, size) in parts[name].items()}
            end = max(end, start + bits[name])
    for name, place in sorted(places.items(), key=lambda item: item[1]):
        table.number("special", name, span(*place))


def register_table(releases: list[Facts]) -> Table:
    table = Table(
        f"""Registers, sub-register indices and masks. A SPAN is OFFSET+SIZE in 16-bit halves.
        {RUNS}

        special N NAME SPAN                 a named register, and where it lies among the others
        order RELEASES RUN...               every register, in the order of LLVM's numbers
        base RELEASES CLASS RUN...          the registers whose base class this is
        constant RELEASES RUN...
        mask RELEASES NAME RUN...           the registers that a call preserves
        saved RELEASES CONVENTION RUN...    callee-saved registers, in order
        subreg RELEASES SPAN NAME LANES
        subreg-order RELEASES SPAN...       in the order of LLVM's numbers"""
    )
    place_specials(releases, table)
    for facts in releases:
        release, names, rows = facts.release, register_names(facts), facts.rows
        table.fact("order", release, *runs(names[1:]))
        by_base = defaultdict(list)
        for name, base, *_ in rows["register"]:
            by_base[base].append(name.lower())
        for base in by_base.keys() - {"-"}:
            table.fact("base", release, base, *runs(by_base[base]))
        table.fact("constant", release, *runs(row[0].lower() for row in rows["register"] if row[2]))
        for kind in ("mask", "saved"):
            for name, members in rows[kind]:
                table.fact(kind, release, name.lower(), *runs(names[member] for member in members))
        for name, offset, bits, lanes in rows["subreg"]:
            table.fact("subreg", release, span(offset, bits), name, f"{lanes:x}")
        table.fact("subreg-order", release, *(span(row[1], row[2]) for row in rows["subreg"]))
    return table


def repeats(items: Iterable[str]) -> list[str]:
    counted = ((item, len(list(run))) for item, run in groupby(items))
    return [f"{item}*{count}" if count > 1 else item for item, count in counted]


def unrelated(facts: Facts) -> Iterator[tuple[int, int]]:
    """The build script derives subclasses from members and sizes. These pairs are the exceptions."""
    classes = [(row[1], frozenset(row[4])) for row in facts.rows["class"]]
    for outer, ((bits, members), row) in enumerate(zip(classes, facts.rows["class"])):
        derived = {inner for inner, (size, held) in enumerate(classes) if size >= bits and held <= members}
        assert derived >= set(row[5]), f"the subclasses of {row[0]} in {facts.release} follow another rule"
        yield from ((outer, inner) for inner in sorted(derived - set(row[5])))


def class_table(releases: list[Facts]) -> Table:
    table = Table(
        f"""Register classes. The other lines refer to a class by the number of its name.
        {RUNS}

        name N NAME
        class RELEASES CLASS BITS allocatable|fixed BANKS RUN...    members in allocation order
        order RELEASES CLASS...             in the order of LLVM's numbers
        unrelated RELEASES OUTER INNER      not a subclass, though OUTER holds its members and is no wider
        parts RELEASES CLASS PART...        the class of each sub-register, narrowest first, then lowest:
                                            `-` for no class, `~` unless all members have it, `*` to repeat"""
    )
    for name in sorted({row[0] for facts in releases for row in facts.rows["class"]}):
        table.number("name", name)
    for facts in releases:
        names, subregs = register_names(facts), facts.rows["subreg"]
        numbers = [table.number("name", row[0]) for row in facts.rows["class"]]
        table.fact("order", facts.release, *numbers)
        for outer, inner in unrelated(facts):
            table.fact("unrelated", facts.release, numbers[outer], numbers[inner])
        by_size = sorted(range(len(subregs)), key=lambda index: (subregs[index][2], subregs[index][1]))
        for number, (_, bits, allocatable, flags, members, _, parts) in zip(numbers, facts.rows["class"]):
            banks = "".join(bank for bank, bit in BANK_BITS.items() if flags & bit) or "-"
            use = "allocatable" if allocatable else "fixed"
            table.fact("class", facts.release, number, bits, use, banks, *runs(names[member] for member in members))
            ordered = (parts[index] for index in by_size)
            cells = (("" if every else "~") + (str(numbers[part]) if part >= 0 else "-") for part, every in ordered)
            table.fact("parts", facts.release, number, *repeats(cells))
    return table
