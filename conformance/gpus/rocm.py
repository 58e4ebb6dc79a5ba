"""ROCm's compiler: clang's AMDGPU target with ROCm's builtin library, for the same GPU as RADV's."""

import hashlib
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .corpus import Kernel
from .counts import Counts

TITLE = "ROCm, Navi 21"
TARGET = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-mwavefrontsize64", "-O3", "-w", "-S", "-o", "-"]
# Clang 15 leaves these out of OpenCL C 3.0 for the target, though it has them.
FEATURES = ["-Xclang", "-cl-ext=+__opencl_c_generic_address_space,+__opencl_c_program_scope_global_variables"]
VECTOR = re.compile(r"^\s+(?:v|global|buffer|flat|scratch|image)_(?!gl\d_inv|wbinv)", re.M)
INSTRUCTION = re.compile(r"^\s+[a-z]\w*_\w", re.M)


def assembly(root: Path, source: Path, options: str) -> str:
    """The code of a whole program, or nothing if it does not build here, as when its headers have gone."""
    kept = source.with_suffix(f".{hashlib.sha256(options.encode()).hexdigest()[:8]}.s")
    if not kept.exists():
        library = f"--rocm-device-lib-path={next(root.glob('usr/lib/*/amdgcn/bitcode'))}"
        command = ["timeout", "300", "clang-15", *TARGET, *FEATURES, library, *shlex.split(options), str(source)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        kept.write_text(done.stdout if done.returncode == 0 else "")
    return kept.read_text()


def code(text: str, function: str) -> str:
    name = re.escape(function)
    body = re.search(rf"^{name}:\s+; @{name}$(.*?)^\t\.section", text, re.M | re.S)
    return body[1] if body else ""


def count(text: str, function: str) -> Counts | None:
    """A kernel that calls functions has no count, since theirs would be missing from it."""
    name, body = re.escape(function), code(text, function)
    notes = re.search(rf"\.symbol: +{name}\.kd\n.*?\.vgpr_count: +(\d+)\n +\.vgpr_spill_count: +(\d+)", text, re.S)
    if not body or not notes or "s_swappc" in body:
        return None
    instructions, vector = len(INSTRUCTION.findall(body)), len(VECTOR.findall(body))
    return Counts(instructions, int(notes[1]), int(notes[2]), vector, "Loop Header" in body)


def compile_all(root: Path, kernels: Sequence[Kernel]) -> dict[str, Counts | str]:
    counted = {each.name: count(assembly(root, *each.source), each.function) for each in kernels if each.source}
    return {name: counts for name, counts in counted.items() if counts}
