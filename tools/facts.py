"""Builds dump.cpp against one installed LLVM and reads what it prints."""

import argparse
import json
import shlex
import subprocess
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent

# A processor for each hardware mode and each encoding family, in the order of `HardwareMode` and
# `EncodingFamily` in src/target/subtarget.rs. A release that lacks one never selects its column.
MODES = "gfx900,gfx90a,gfx1250,gfx1100"
FAMILIES = "gfx600,gfx803,gfx810,gfx900,gfx90a,gfx942,gfx1010,gfx1100,gfx1200,gfx1250"


@dataclass
class Facts:
    """One release's rows, by kind, and its names from vocabulary.toml."""

    release: int
    rows: dict[str, list[list[Any]]]
    vocabulary: dict[str, list[str]]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(config: Path, source: str, program: Path, *options: str) -> None:
    def flags(*question: str) -> list[str]:
        return shlex.split(output(config, *question))

    (libdir,) = flags("--libdir")
    # The static libraries, because the shared one hides the back end's functions. GNU ld 2.40
    # links conda-forge's into a program that crashes; gold does not.
    link = ["-fuse-ld=gold", f"-L{libdir}", f"-Wl,-rpath,{libdir}", "-Wl,--gc-sections"]
    link += [*flags("--link-static", "--libs", "amdgpucodegen"), "-lz", "-ltinfo", "-l:libzstd.so.1"]
    output("g++", "-w", "-DNDEBUG", *flags("--cxxflags"), HERE / source, "-o", program, *link, *options)


def rows_of(answers: Path) -> dict[str, list[list[Any]]]:
    rows = defaultdict(list)
    for line in answers.read_text().splitlines():
        kind, *fields = json.loads(line)
        rows[kind].append(fields)
    return rows


def vocabulary_of(config: Path) -> tuple[int, dict[str, list[str]]]:
    """An installed LLVM's release, and its section of vocabulary.toml."""
    release = output(config, "--version").split(".")[0]
    listed = tomllib.loads((HERE / "vocabulary.toml").read_text())[release]
    return int(release), {key: names.split() for key, names in listed.items()}


def ask(config: Path, work: Path) -> Facts:
    release, vocabulary = vocabulary_of(config)
    program, answers = work / f"dump{release}", work / f"facts{release}.jsonl"
    if not answers.exists():
        build(config, "dump.cpp", program)
        answers.write_text(output(program, str(len(vocabulary["operand_names"])), MODES, FAMILIES))
    return Facts(release, rows_of(answers), vocabulary)


def arguments_for_one_llvm(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("config", type=Path, metavar="LLVM_CONFIG")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep what LLVM answers here, and reuse it")
    return parser.parse_args()
