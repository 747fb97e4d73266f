"""Compiles a vector addition for gfx942, with no GPU, and prints its registers."""

import re

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor) -> None:
    i = tl.arange(0, 8192)
    tl.store(out + i, tl.load(x + i) + tl.load(y + i))


aligned = {(index,): [["tt.divisibility", 16], ["tt.pointer_range", 32]] for index in range(3)}
source = ASTSource(add, {"x": "*fp32", "y": "*fp32", "out": "*fp32"}, attrs=aligned)
kernel = triton.compile(source, target=GPUTarget("hip", "gfx942", 64))
print(*re.findall(r"; (?:NumVgprs|Occupancy): \d+", kernel.asm["amdgcn"]), sep="\n")
