#!/usr/bin/env python3
"""Rewrites src/target/tables/assembly.txt from one installed LLVM. See README.md beside this file."""

import os
import re
import tempfile
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import facts
from facts import Facts
from opcodes import COMMON_TYPES, SUFFIX, set_bits
from table import Table

OUTPUT = facts.HERE.parent / "src/target/tables/assembly.txt"

# A processor for each encoding family, then gfx10.3, which names other hardware registers than gfx10.1.
DIALECTS = f"{facts.FAMILIES},gfx1030"

LEGEND = """How LLVM {release} writes instructions in assembly. FAMILIES has a bit for each encoding family, and
    DIALECTS one more for gfx10.3.

    template N BYTES TEXT        what follows a mnemonic, with `~` for a space; a hole is {{FIELD:OPERAND[:NAME]}}
    recipe N FAMILIES:MNEMONIC:TEMPLATE...        MNEMONIC is an index into those of the opcode's line
    opcodes N MNEMONIC,... RECIPE[*TIMES]...      the release's next opcodes, in the order of their names
    halves N OPCODE LOW HIGH     what a 16-bit access becomes, by the half of the register that it names
    symbol N KIND VALUE NAME DIALECTS"""


def ask(config: Path, work: Path) -> Facts:
    release, vocabulary = facts.vocabulary_of(config)
    program, answers = work / f"assembly{release}", work / f"assembly{release}.jsonl"
    if not answers.exists():
        facts.build(config, "assembly.cpp", program, "-Wl,--allow-multiple-definition")
        modifiers = (COMMON_TYPES.split() + vocabulary["operand_types"]).index("input_mods")
        answers.write_text(facts.output(program, str(modifiers), facts.FAMILIES, DIALECTS))
    return Facts(release, facts.rows_of(answers), vocabulary)


def with_flags(whole: str, without: list[Any]) -> str:
    """Puts a hole for each word that goes when an operand is 0."""
    text = whole
    for index, less in without:
        (word,) = set(re.findall(r" (\w+)", whole)) - set(re.findall(r" (\w+)", less))
        text = re.sub(rf" {word}\b", f"{{flag {index} {word}}}", text)
    return text


def syntax(texts: list[Any]) -> tuple[str, str]:
    """A mnemonic and its template. The mnemonics of a dual instruction are one, with `::` between."""
    text = with_flags(texts[0], texts[1:]).removeprefix("\t")
    # Where LLVM's library has the mask's printer inline, the mask has the probe's wave size.
    text = text.replace("vcc_lo", "{vcc 0}")
    # LLVM puts one opcode's mask inside the bars of an absolute value, where no assembler takes it.
    text = text.replace(", {vcc 0}|", "|, {vcc 0}")
    text = re.sub(r"-\|OP(\d+)_\|", r"{float \1}", text)
    text = re.sub(r"sext\(OP(\d+)_\)", r"{integer \1}", text)
    text = re.sub(r"OP(\d+)_", r"{value \1}", text)
    mnemonic = os.path.commonprefix([text.split(" ")[0], text.split("{")[0]])
    rest = text.removeprefix(mnemonic)
    if second := re.search(r":: (\w+)", rest):
        mnemonic, rest = f"{mnemonic}::{second[1]}", rest.replace(second[1], "{second_mnemonic 0}")
    return mnemonic, re.sub(r"\{.*?\}", lambda hole: hole[0].replace(" ", ":"), rest).replace(" ", "~")


def stem(name: str) -> str:
    return name[: match.start()] if (match := SUFFIX.search(name, 3)) else name


def add_opcodes(table: Table, known: Facts) -> None:
    written = {}
    for name, size, kinds, texts in known.rows["text"]:
        mnemonic, template = syntax(texts)
        if "VOP3_OPSEL" in set_bits(known.vocabulary["kinds"], kinds):
            template = template.replace("{op_sel:", "{op_sel_with_result:")
        written[name] = mnemonic, table.number("template", size, template)
    for _, members in groupby(sorted(known.rows["encodings"]), key=lambda row: stem(row[0])):
        mnemonics: dict[str, int] = {}
        recipes = []
        for _, encodings in members:
            families: dict[tuple[int, int], int] = defaultdict(int)
            for family, real in enumerate(encodings):
                if real:
                    mnemonic, number = written[real]
                    families[mnemonics.setdefault(mnemonic, len(mnemonics)), number] |= 1 << family
            recipes.append(table.number("recipe", *(f"{bits:x}:{word}:{of}" for (word, of), bits in families.items())))
        runs = ((recipe, len(list(run))) for recipe, run in groupby(recipes))
        table.append("opcodes", ",".join(mnemonics) or "-", *(f"{r}*{n}" if n > 1 else r for r, n in runs))


def assembly(known: Facts) -> Table:
    table = Table(LEGEND.format(release=known.release), "assembly.py")
    add_opcodes(table, known)
    for row in sorted(known.rows["halves"]):
        table.number("halves", *row)
    dialects: dict[tuple[str, int, str], int] = defaultdict(int)
    for kind, value, name, dialect in known.rows["symbol"]:
        dialects[kind, value, name] |= 1 << dialect
    for symbol, bits in sorted(dialects.items()):
        table.number("symbol", *symbol, f"{bits:x}")
    return table


def main() -> None:
    arguments = facts.arguments_for_one_llvm(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        OUTPUT.write_text(assembly(ask(arguments.config, arguments.keep or Path(scratch))).text())


if __name__ == "__main__":
    main()
