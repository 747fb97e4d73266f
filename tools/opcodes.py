"""The tables of opcodes and their shapes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from facts import Facts
from registers import register_names
from table import Table, release_set

# MCID::Flag, lowest bit first. A dash is a flag that mirpass has no use for.
PROPS = """PRE_ISEL VARIADIC HAS_OPTIONAL_DEF PSEUDO META RETURN - CALL BARRIER TERMINATOR BRANCH INDIRECT_BRANCH
COMPARE MOVE_IMM MOVE_REG - SELECT - - MAY_LOAD MAY_STORE MAY_RAISE_FP_EXCEPTION PREDICABLE NOT_DUPLICABLE SIDE_EFFECTS
COMMUTABLE CONVERTIBLE_TO_3ADDR - - REMATERIALIZABLE CHEAP_AS_MOVE EXTRA_SRC_REG_ALLOC_REQ EXTRA_DEF_REG_ALLOC_REQ
REG_SEQUENCE EXTRACT_SUBREG INSERT_SUBREG CONVERGENT ADD TRAP VARIADIC_OPS_ARE_DEFS"""

# The opcodes before this one are those of every target, and get the property COMMON.
FIRST_OWN_OPCODE = "ADJCALLSTACKDOWN"

# MCOI::OperandType, up to the first of the target's own.
COMMON_TYPES = (
    "unknown immediate register memory pc_rel - generic0 generic1 generic2 generic3 generic4 generic5 generic_imm"
)

MAPS = {
    "getVOPe32": "e32",
    "getVOPe64": "e64",
    "getCommuteRev": "commute_rev",
    "getCommuteOrig": "commute_orig",
    "getFlatScratchInstSTfromSS": "st_from_ss",
    "getFlatScratchInstSVfromSVS": "sv_from_svs",
    "getFlatScratchInstSSfromSV": "ss_from_sv",
    "getFlatScratchInstSVfromSS": "sv_from_ss",
    "getMFMAEarlyClobberOp": "mfma_early_clobber",
    "getBasicFromSDWAOp": "basic_from_sdwa",
}
TWINS = {"offset_from_offen": ("_OFFEN", "_OFFSET"), "offen_from_offset": ("_OFFSET", "_OFFEN")}

# Where the part of a name begins that its siblings do not share.
SUFFIX = re.compile(r"_([a-z]|V\d+(_|$)|OFFEN|OFFSET|IDXEN|BOTHEN|ADDR64|VBUFFER|SADDR|RTN|IMM|SGPR)")


def set_bits(names: list[str], bits: int) -> list[str]:
    return [name for bit, name in enumerate(names) if bits >> bit & 1 and name != "-"]


def kinds(facts: Facts, opcode: str, bits: int) -> list[str]:
    """From 19 on one bit marks every spill, and the unit tells the banks apart."""
    names = set_bits(facts.vocabulary["kinds"], bits)
    scalar = "SALU" in names or opcode in ("SI_SPILL_S32_TO_VGPR", "SI_RESTORE_S32_FROM_VGPR")
    return [("SGPR_SPILL" if scalar else "VGPR_SPILL") if name == "SPILL" else name for name in names]


def substitution(old: str, new: str) -> str:
    """`FROM>TO`, which turns `old` into `new` when applied to the last FROM in it."""
    before, after = old.split("_"), new.split("_")
    start = max(1, min(len(os.path.commonprefix([before, after])), len(before) - 1, len(after) - 1))
    shared = len(os.path.commonprefix([before[:start:-1], after[:start:-1]]))
    cut, put = ("_".join(parts[start : len(parts) - shared]) for parts in (before, after))
    head, _, tail = old.rpartition(cut)
    return f"{cut}>{put}" if cut and head + put + tail == new else f"{old}>{new}"


def twins(name: str, known: set[str]) -> Iterator[tuple[str, str]]:
    for label, (cut, put) in TWINS.items():
        if name.startswith("BUFFER_") and name.endswith(cut) and (twin := name.removesuffix(cut) + put) in known:
            yield label, twin


def form(facts: Facts, table: Table, defs: int, operands: list[Any], named: list[Any]) -> int:
    names = {index: facts.vocabulary["operand_names"][name] for index, name in named}
    types = COMMON_TYPES.split() + facts.vocabulary["operand_types"]
    numbers = []
    for index, (modes, kind, tied, early) in enumerate(operands):
        classes = [facts.rows["class"][mode][0] if mode >= 0 else "-" for mode in modes]
        constraints = [f"tied={tied}"] * (tied >= 0) + ["early"] * early
        by_mode = ",".join(classes) if len(set(classes)) > 1 else classes[0]
        numbers.append(table.number("operand", names.get(index, "-"), types[kind], by_mode, *constraints))
    return table.number("form", defs, *numbers)


def shapes_of(facts: Facts, table: Table) -> Iterator[tuple[str, int]]:
    registers, known = register_names(facts), {row[0] for row in facts.rows["opcode"]}
    common = set(takewhile(lambda name: name != FIRST_OWN_OPCODE, (row[0] for row in facts.rows["opcode"])))
    for name, defs, size, props, kind, operands, named, written, read, encoded, maps in facts.rows["opcode"]:
        lists = (set_bits(PROPS.split(), props) + ["COMMON"] * (name in common), kinds(facts, name, kind))
        implicit = ([registers[number] for number in numbers] for numbers in (written, read))
        traits = table.number("traits", *(",".join(items) or "-" for items in (*lists, *implicit)))
        families = sum(on << bit for bit, on in enumerate(encoded))
        siblings = [(MAPS[function], to) for function, to in maps] + list(twins(name, known))
        edits = (f"{label}:{substitution(name, to)}" for label, to in siblings)
        yield (
            name,
            table.number("shape", form(facts, table, defs, operands, named), traits, size, f"{families:x}", *edits),
        )


def tables(releases: list[Facts]) -> tuple[Table, Table]:
    shapes = Table(
        """What opcodes look like. Lines refer to each other by number, and a dash is none.

        operand N NAME TYPE CLASS [tied=INDEX] [early]    four classes if the hardware mode decides
        form N DEFS OPERAND...
        traits N PROPS KINDS IMPLICIT-DEFS IMPLICIT-USES
        shape N FORM TRAITS BYTES FAMILIES MAP:FROM>TO...
            FAMILIES has a bit for each encoding family that can hold the opcode. A map leads to the
            opcode whose name has TO in place of the last FROM.
        history N RELEASES:SHAPE..."""
    )
    users: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for facts in releases:
        for name, shape in shapes_of(facts, shapes):
            users[name][shape].append(facts.release)
    families = defaultdict(list)
    for name in sorted(users):
        history = shapes.number("history", *(f"{release_set(of)}:{shape}" for shape, of in users[name].items()))
        cut = match.start() if (match := SUFFIX.search(name, 3)) else len(name)
        families[name[:cut]].append(f"{name[cut:]}={history}")
    names = Table(
        """Every opcode of every release. Its name is the stem and a suffix; see shapes.txt for histories.

        opcodes N STEM SUFFIX=HISTORY..."""
    )
    for stem, members in families.items():
        names.number("opcodes", stem, *members)
    return names, shapes
