#!/usr/bin/env python3
"""Rewrites src/target/tables/ from installed LLVM releases. See README.md beside this file."""

import argparse
import tempfile
from pathlib import Path

import opcodes
import registers
from facts import Facts, ask
from table import Table

TABLES = Path(__file__).resolve().parent.parent / "src/target/tables"


def processors(releases: list[Facts]) -> Table:
    table = Table(
        """Subtarget features and processors.

        feature RELEASES NAME IMPLIED...
        processor RELEASES NAME FEATURE..."""
    )
    for facts in releases:
        for kind in ("feature", "processor"):
            for name, implied in facts.rows[kind]:
                table.fact(kind, facts.release, name, *implied)
    return table


def words(releases: list[Facts]) -> Table:
    table = Table(
        """Intrinsics, and the target's words in MIR.

        intrinsic RELEASES NAME [overloaded] [convergent] [reads] [writes]
        operand-flag|target-index RELEASES NAME"""
    )
    for facts in releases:
        for name, of_target, *flags in facts.rows["intrinsic"]:
            if not of_target or name.startswith(("llvm.amdgcn.", "llvm.r600.")):
                labels = ("overloaded", "convergent", "reads", "writes")
                table.fact("intrinsic", facts.release, name, *(label for label, on in zip(labels, flags) if on))
        for kind, name in facts.rows["word"]:
            table.fact(kind, facts.release, name)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="+", type=Path, metavar="LLVM_CONFIG", help="one for each release")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep what LLVM answers here, and reuse it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        releases = [ask(config, arguments.keep or Path(scratch)) for config in arguments.configs]
    releases.sort(key=lambda facts: facts.release)
    names, shapes = opcodes.tables(releases)
    tables = {
        "processors": processors(releases),
        "words": words(releases),
        "registers": registers.register_table(releases),
        "classes": registers.class_table(releases),
        "opcodes": names,
        "shapes": shapes,
    }
    for name, table in tables.items():
        (TABLES / f"{name}.txt").write_text(table.text())


if __name__ == "__main__":
    main()
