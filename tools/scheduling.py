#!/usr/bin/env python3
"""Rewrites src/target/tables/scheduling.txt from one installed LLVM. See README.md beside this file."""

import re
import tempfile
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

from facts import arguments_for_one_llvm, build, output, rows_of
from table import Table

TABLE = Path(__file__).resolve().parent.parent / "src/target/tables/scheduling.txt"
LEGEND = """How the newest release times and pairs instructions.

model N PROCESSOR...
timing N TRAITS TIME...    a time for each model: BUSY,LATENCY,RESULT-LATENCY...
    After a slash stands the time where no matrix has 8-bit elements.
from N OPCODE TIMING       holds up to the next line's opcode, in byte order
half N ENCODING OPCODE X Y    what it is called in V_DUAL_{X}_X_{Y}_{ENCODING}"""

TRAITS = ("XDL", "DGEMM", "FP4_RESULT", "FP8_RESULT")
DUAL = re.compile(r"V_DUAL_(\w+)_X_(\w+?)_((?:e96_)?gfx\d+)")
# LLVM's answer for a bundle with nothing in it.
UNDEFINED = 2**32 - 1


def time(formats: list[list[int]]) -> str:
    spelled = (",".join(str(0 if cycles == UNDEFINED else cycles) for cycles in each[:4]) for each in formats)
    return "/".join(dict.fromkeys(spelled))


def add_times(table: Table, rows: dict[str, list[list[Any]]]) -> None:
    models = defaultdict(list)
    for model, processor in rows["model"]:
        models[model].append(processor)
    for processors in models.values():
        table.number("model", *processors)
    timings: dict[str, list[str]] = {}
    for opcode, formats, *traits in rows["time"]:
        listed = ",".join(name for name, on in zip(TRAITS, traits) if on) or "-"
        timings.setdefault(opcode, [listed]).append(time(formats))
    for timing, opcodes in groupby(sorted(timings), key=lambda opcode: timings[opcode]):
        table.number("from", next(opcodes), table.number("timing", *timing))


def add_halves(table: Table, rows: dict[str, list[list[Any]]]) -> None:
    halves: dict[tuple[str, str], list[str]] = defaultdict(lambda: ["-", "-"])
    for _, is_vopd3, *opcodes, dual in rows["pair"]:
        if match := DUAL.fullmatch(dual):
            for side, opcode in enumerate(opcodes):
                # LLVM lists these forms with their siblings, and then refuses them.
                if not opcode.endswith("_dpp") and (is_vopd3 or not opcode.endswith("_e64")):
                    halves[match[3], opcode][side] = match[side + 1]
    for key, names in sorted(halves.items()):
        table.number("half", *key, *names)


def main() -> None:
    arguments = arguments_for_one_llvm(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        program = (arguments.keep or Path(scratch)) / "scheduling"
        answers = program.with_suffix(".jsonl")
        if not answers.exists():
            build(arguments.config, "scheduling.cpp", program)
            answers.write_text(output(program))
        rows = rows_of(answers)
    table = Table(LEGEND, "scheduling.py")
    add_times(table, rows)
    add_halves(table, rows)
    TABLE.write_text(table.text())


if __name__ == "__main__":
    main()
