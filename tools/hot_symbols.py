#!/usr/bin/env python3
"""Rewrite the list of what a usual run touches, which the release build links side by side.

tools/hot_symbols.py target/release/mirpass llc-22
"""

import argparse
import bisect
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

LIST = Path(__file__).parent.parent / "src/target/build/hot_symbols.txt"
HEAD = "# Written by tools/hot_symbols.py: Rust's symbols without their hashes, and members of libc.\n"

# Flat scratch in wave32, and buffer scratch in wave64. What both need comes first.
RUNS = [("gfx1100", ["--llvm=22"]), ("gfx900", [])]
MODULE = """
declare float @step(float)

define float @leaf(float %x) {
  %cell = alloca [8 x float], addrspace(5)
  %square = fmul float %x, %x
  store volatile float %square, ptr addrspace(5) %cell
  ret float %square
}

define float @caller(float %x, float %y) {
  %cell = alloca [2000 x float], align 64, addrspace(5)
  %sum = fadd float %x, 1.5
  %first = call float @step(float %sum)
  store volatile float %first, ptr addrspace(5) %cell
  %second = call float @step(float %y)
  %product = fmul float %second, %sum
  ret float %product
}
"""

# A pattern that matches more than this takes up pages of which a run reads little, so it goes last.
BULKY_BYTES = 40 << 10


class Symbol(NamedTuple):
    start: int
    size: int
    name: str


def output(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def symbols(program: Path) -> list[Symbol]:
    rows = (line.split() for line in output("nm", "--numeric-sort", "--print-size", program).splitlines())
    return [Symbol(int(row[0], 16), int(row[1], 16), row[3]) for row in rows if len(row) == 4 and row[2] in "tTwWrR"]


def libc_members() -> dict[str, str]:
    archive = output("cc", "-print-file-name=libc.a").strip()
    rows = (line.split() for line in output("nm", "--print-file-name", "--defined-only", archive).splitlines())
    return {row[2]: row[0].split(":")[1] for row in rows if len(row) == 3}


def pattern(name: str, members: dict[str, str]) -> str | None:
    if name.startswith(("_ZN", "_R")):
        return re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name))
    return members.get(name, name if name == "main" else None)


def addresses(program: Path, llc: str, processor: str, options: list[str]) -> set[int]:
    """Of every instruction, load and store in one run."""
    target = ["-mtriple=amdgcn-amd-amdpal", f"-mcpu={processor}", "-o", "-"]
    with tempfile.TemporaryDirectory() as folder:
        mir, log = Path(folder, "usual.mir"), Path(folder, "trace")
        mir.write_text(output(llc, *target, "-stop-before=prologepilog", stdin=MODULE))
        valgrind = ["valgrind", "--quiet", "--tool=lackey", "--trace-mem=yes", f"--log-file={log}"]
        output(*valgrind, program, *target, *options, "-run-pass=prologepilog", mir)
        return {int(found, 16) for found in re.findall(r"^[I LSM]+([0-9a-f]+),", log.read_text(), re.MULTILINE)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="a release build, linked statically")
    parser.add_argument("llc", help="LLVM 22's, which compiles the sample that is run")
    args = parser.parse_args()

    known, members = symbols(args.program), libc_members()
    patterns = {symbol: pattern(symbol.name, members) for symbol in known}
    sizes: Counter[str | None] = Counter()
    for symbol in known:
        sizes[patterns[symbol]] += symbol.size

    runs: Counter[str] = Counter()
    starts = [symbol.start for symbol in known]
    for processor, options in RUNS:
        seen = addresses(args.program, args.llc, processor, options)
        nearest = ((at, known[bisect.bisect(starts, at) - 1]) for at in seen)
        touched = {patterns[symbol] for at, symbol in nearest if 0 <= at - symbol.start < symbol.size}
        runs.update(name for name in touched if name)
    if not runs:
        parser.error(f"{args.program} is not linked statically, or has no symbols")

    ordered = sorted(runs, key=lambda name: (sizes[name] > BULKY_BYTES, -runs[name], name))
    LIST.write_text(HEAD + "".join(f"{name}\n" for name in ordered))
    return 0


if __name__ == "__main__":
    sys.exit(main())
