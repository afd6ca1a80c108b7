"""Count the vector instructions in the compiled network loop, for AVX2 and for AVX-512.

python benchmarks/vector_instructions.py        on x86-64; it compiles but runs nothing
"""

import os
import re
import subprocess
import sys
import tempfile

TARGETS = {"haswell": "ymm", "znver4": "zmm"}
COUNTED = {
    "float32 products": r"vfmadd\d+ps",
    "int8 products": r"vp(?:maddwd|dpwssd)",
    "activations": r"v(?:div|rcp|rcp14)ps",
}


def count(register):
    import numba

    from phaseformer_core.runtime.inference.operations import INSTRUCTION, run

    kinds = numba.from_dtype(INSTRUCTION), numba.float32, numba.int8, numba.int16
    signature = tuple(kind[::1] for kind in kinds)
    run.compile(signature)
    assembly = run.inspect_asm(signature)
    for name, mnemonic in COUNTED.items():
        found = len(re.findall(rf"{mnemonic}\s.*%{register}", assembly))
        print(f"  {name}: {found} on {register} registers")


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(count(sys.argv[1]))
    for processor, register in TARGETS.items():
        print(processor, flush=True)
        with tempfile.TemporaryDirectory() as cache:  # cached code cannot be inspected
            target = {
                "NUMBA_CPU_NAME": processor,
                "NUMBA_CPU_FEATURES": "",
                "XDG_CACHE_HOME": cache,
                "TMPDIR": cache,
            }
            subprocess.run(
                [sys.executable, __file__, register], env=os.environ | target, check=True
            )
