#!/usr/bin/env python3
"""Hold `mirpass test` to real lit, over generated RUN lines or a folder of tests.

It needs `lit` on the PATH, and LLVM's FileCheck, not and count beside the llc. It fails if mirpass
gives any verdict but lit's or UNSUPPORTED.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

CONFIG = """\
import lit.formats
config.name = "compare"
config.suffixes = [".mir"]
config.excludes = ["Inputs"]
config.test_format = lit.formats.ShTest(False)
config.test_exec_root = {scratch!r}
config.environment["PATH"] = {tools!r} + ":" + config.environment["PATH"]
config.environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"
config.available_features = {{"amdgpu-registered-target", "x86-registered-target", "system-linux"}}
# As LLVM's own configuration does; lit's built-in `not` takes a crash for an error.
config.substitutions.append((r"(?<![-\\w])not(?= )", {tools!r} + "/not"))
"""

FUNCTION = "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    {}\n    S_ENDPGM 0\n...\n"
SOUND = FUNCTION.format("S_NOP 0")

# In each list of choices the first is the usual one.
INPUTS = [
    SOUND,
    SOUND.rstrip(),
    SOUND.replace("    S_", "\tS_"),
    SOUND.replace("\n", "\r\n"),
    SOUND.replace("tracksRegLiveness", "tracksNothing"),
    '--- |\n  target triple = "amdgcn"\n  define void @f() {ret void}\n...\n' + SOUND,
    FUNCTION.format("S_NOPE 0"),
    FUNCTION.format("$vgpr0 = COPY $nothing"),
    FUNCTION.format("$vgpr0 = V_MOV_B32_e32 $vgpr1, implicit $exec"),
    FUNCTION.format("$vgpr0 = V_MOV_B32_e32 0"),
    FUNCTION.format("$sgpr0 = S_MOV_B32 %stack.0"),
    FUNCTION.format("%0:vgpr_32 = IMPLICIT_DEF"),
    FUNCTION.format("S_BRANCH %bb.7"),
]
NEGATIONS = ["", "not", "not", "not --crash", "not not", "not not --crash"]
LLC_PARTS = [
    ["-mtriple=amdgcn", "", "-march=amdgcn", "--mtriple amdgcn-amd-amdhsa", "-mtriple=amdgpu9.00"],
    ["-mcpu=gfx900", "", "-mcpu gfx1100", "-mcpu=gfx9999", "-mattr=+xnack", "-mattr=+nothing"],
    [
        "-run-pass=none",
        "-run-pass prologepilog",
        "-run-pass=prolog-epilog",
        "-passes=prolog-epilog",
        "-passes=prologepilog",
        "-passes=none",
        "-start-before=prologepilog -stop-after=prologepilog",
        "-run-pass=none -passes=prolog-epilog",
    ],
    ["%s", "< %s", "-x mir < %s", "-x=mir - < %s", "%s.missing", "%s %s", "%/s", "@%s"],
    # Never /dev/stdout: an llc that fails removes its output, even if that is a link.
    ["-o -", "", "-o /dev/null", "-o %t", "-o=-", "-o %t/a/b"],
    [
        "",
        "-simplify-mir",
        "-simplify-mir=yes",
        "-verify-machineinstrs=0",
        "---simplify-mir",
        "--llvm=22",
        "--as-llc",
        "-O0",
        "-O7",
        "-print-after-all",
    ],
    ["", "2>&1", "2>&1", "2> /dev/null", "> %t", "&> %t"],
]
CHECKER_OPTIONS = [
    "",
    "--allow-empty",
    "--allow-empty=0",
    "--allow-empty=yes",
    "--check-prefix=CHECK,OTHER",
    "--check-prefixes=CHECK,OTHER",
    "-check-prefixes CHECK,OTHER -allow-unused-prefixes",
    "--implicit-check-not -1",
    "--implicit-check-not=warning",
    "--implicit-check-not=S_ENDPGM",
    "--match-full-lines",
    "--dump-input=loud",
    "-DX=S_NOP",
    "-D X=S_NOP",
    "--input-file %t",
]
DIRECTIVES = [
    "CHECK: S_NOP",
    "CHECK-NOT: S_NOP",
    "CHECK-NOT: source_filename",
    "CHECK: {ret void}",
    "CHECK: error:",
    "CHECK: unknown opcode",
    "CHECK: [[X]]",
    "CHECK: a:b",
    "CHECK: S_NOP\n# OTHER-NOT: S_WAITCNT",
]
SMALL_COMMANDS = [
    *("true", "false", ":", "cat %s", "cat %t", "cat %t.*", "cat a.mir", "cat %S", "cat - - < %s"),
    *("echo S_NOP -1", "echo a%{pathsep}b", "echo 'S_NOP' > %t", "echo S_\\\n# RUN:NOP", "%{do}"),
    *("echo %%{do}", "echo %{s:real} %:t %{fs-sep}", "echo %(line+1)", "echo %(line )"),
    *("echo %if asserts %{ a %} %else %{ S_NOP %}", "echo %if true %{ a", "diff %s %s", "cmp -u %s %s"),
]
CONSUMERS = ["count 0", "count 1", "not count 0", "diff - %s", "cat > %t", "cat"]
PREAMBLES = [
    "",
    "XFAIL: *",
    "XFAIL: system-{{linux|darwin}}",
    "XFAIL: !system-windows && x86-registered-target",
    "XFAIL: asserts",
    "REQUIRES: *",
    "REQUIRES: amdgpu-{{.*}}",
    "UNSUPPORTED: false, system-windows",
    "ALLOW_RETRIES: twice",
    "DEFINE: %{do} = true",
    "DEFINE: %{do} = false\n# REDEFINE: %{do} = true",
    "DEFINE: %{do} = false\n# DEFINE: %{do} = true",
    "REDEFINE: %{do} = true",
    "DEFINE: %{1st} = true",
    "RUN: true \\\n# DEFINE: %{do} = true",
    "RUN: cat %s > %t",
    "RUN:",
]


def generate(rng: random.Random) -> str:
    def pick(choices: list[str], usual: float = 0.7) -> str:
        return choices[0] if rng.random() < usual else rng.choice(choices)

    def pipeline() -> str:
        llc = " ".join(["llc", *(pick(part, 0.8) for part in LLC_PARTS)])
        commands = [f"{pick(NEGATIONS, 0.5)} {llc if rng.random() < 0.7 else rng.choice(SMALL_COMMANDS)}"]
        if rng.random() < 0.6:
            checker = f"{pick(NEGATIONS, 0.8)} FileCheck %s {pick(CHECKER_OPTIONS, 0.5)}"
            commands.append(checker if rng.random() < 0.8 else rng.choice(CONSUMERS))
        return " | ".join(commands)

    line = pipeline() + pick(["", " || true", " && false", "; true", " || " + pipeline()], 0.8)
    return f"# {pick(PREAMBLES, 0.6)}\n# RUN: {line}\n# {pick(DIRECTIVES, 0.5)}\n{pick(INPUTS, 0.5)}"


def run_lit(folder: Path, llc: Path) -> dict[str, str]:
    scratch, results = folder.with_name("scratch"), folder.with_name("lit.json")
    (folder / "lit.cfg.py").write_text(CONFIG.format(scratch=str(scratch), tools=str(llc.parent)))
    subprocess.run(["lit", "-q", "-o", results, folder], capture_output=True, check=False)
    failures = {"XPASS": "FAIL", "UNRESOLVED": "FAIL"}
    tests = json.loads(results.read_text())["tests"]
    return {test["name"].split(" :: ")[1]: failures.get(test["code"], str(test["code"])) for test in tests}


def run_mirpass(program: Path, folder: Path, option: str) -> dict[str, str]:
    done = subprocess.run([program, "test", "-v", option, folder], capture_output=True, text=True, check=False)
    pattern = rf"^(PASS|XFAIL|FAIL|UNSUPPORTED) {re.escape(str(folder))}/(.*?\.mir)"
    return {name: verdict for verdict, name in re.findall(pattern, done.stdout, re.MULTILINE)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="the llc-N to compare with, such as 19")
    parser.add_argument("--bin", type=Path, default=Path("target/release/mirpass"))
    parser.add_argument("--count", type=int, default=1000, help="how many tests to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tests", type=Path, help="a folder of tests, in place of generated ones")
    args = parser.parse_args()
    llc = Path(shutil.which(f"llc-{args.release}") or sys.exit(f"there is no llc-{args.release}")).resolve()

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "tests")
        if args.tests:
            shutil.copytree(args.tests, folder)
        else:
            folder.mkdir()
            rng = random.Random(args.seed)
            for number in range(args.count):
                (folder / f"{number}.mir").write_text(generate(rng), newline="")
        expected = run_lit(folder, llc)
        disagreements = 0
        for option in (f"--llvm={args.release}", f"--llc={llc}"):
            ours = run_mirpass(args.bin, folder, option)
            pairs = Counter((verdict, ours.get(name, "nothing")) for name, verdict in expected.items())
            print(option, *(f"  lit {a}, mirpass {b}: {count}" for (a, b), count in sorted(pairs.items())), sep="\n")
            for name, verdict in expected.items():
                if ours.get(name) not in (verdict, "UNSUPPORTED"):
                    disagreements += 1
                    head = (folder / name).read_text()[:600]
                    print(f"{name}: lit {verdict}, mirpass {ours.get(name)}\n{head}")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
