"""Mesa's Vulkan drivers over drm-shim, which stands in for the kernel driver. They compile, and nothing runs."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .corpus import Kernel
from .counts import Counts

SECONDS_FOR_A_KERNEL = 120
# A compiler that loops may also write without end.
OUTPUT_BYTES = 16 << 20
FUSED = "fused-fma32,fused-fma64,denormals32,denormals64"


@dataclass(frozen=True)
class Gpu:
    title: str
    driver: str
    shim: str
    # What chooses the model, and what the probe would find if it could run.
    variables: Mapping[str, str]
    # The driver's names for its statistics. Those in a tuple are added up.
    instructions: str
    registers: str
    spills: tuple[str, ...]
    vector: tuple[str, ...] = ()

    def counts(self, statistics: Mapping[str, float]) -> Counts:
        groups = ((self.instructions,), (self.registers,), self.spills, self.vector, ("Has loops",))
        return Counts(*(round(sum(statistics[name] for name in names)) for names in groups))


GPUS = {
    "radv": Gpu(
        "RADV, Navi 21",
        "radeon",
        "amdgpu",
        {"AMDGPU_GPU_ID": "navi21", "SCORIA_ASSUME": "navi21"},
        "Instructions",
        "VGPRs",
        ("Spilled VGPRs",),
        ("VALU", "VMEM"),
    ),
    "nvk": Gpu(
        "NVK, Ampere",
        "nouveau",
        "nouveau",
        {"NOUVEAU_CHIPSET": "172", "SCORIA_ASSUME": FUSED},
        "Instruction count",
        "Number of GPRs",
        ("Spills to memory",),
    ),
    "turnip": Gpu(
        "Turnip, Adreno 750",
        "freedreno",
        "freedreno",
        {"FD_GPU_ID": "750", "SCORIA_ASSUME": "none"},
        "Instruction Count",
        "Registers used",
        ("STP Count",),
    ),
    "honeykrisp": Gpu(
        "Honeykrisp, M1", "asahi", "asahi", {"SCORIA_ASSUME": "fused-fma32"}, "Instructions", "GPRs", ("Spills",)
    ),
}


@dataclass(frozen=True)
class Mesa:
    """An unpacked Mesa with its own C library, and the `scoria` command to run on it."""

    root: Path
    scoria: Path

    def compile(self, gpu: Gpu, kernels: Sequence[Kernel]) -> dict[str, Counts | str]:
        """Each kernel's counts, or why it has none. The first kernel without an answer is the one that failed."""
        results: dict[str, Counts | str] = {}
        while rest := kernels[len(results) :]:
            answers, complaint = self.ask(gpu, rest)
            results |= {kernel.name: gpu.counts(answer) for kernel, answer in zip(rest, answers, strict=False)}
            if not answers:
                results[rest[0].name] = complaint
        return results

    def ask(self, gpu: Gpu, kernels: Sequence[Kernel]) -> tuple[list[dict[str, float]], str]:
        libraries = next(self.root.glob("usr/lib/*-linux-gnu"))
        manifest = next(self.root.glob(f"usr/share/vulkan/icd.d/{gpu.driver}_icd*.json"))
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("VK_", "LD_"))}
        environment |= {"VK_DRIVER_FILES": str(manifest), "NODEVICE_SELECT": "1", "MESA_SHADER_CACHE_DISABLE": "1"}
        command: list[str | Path] = ["timeout", str(SECONDS_FOR_A_KERNEL)]
        command += [next(libraries.glob("ld-linux-*")), "--library-path", libraries]
        command += ["--preload", libraries / f"lib{gpu.shim}_noop_drm_shim.so", self.scoria, "statistics"]
        command += [kernel.capture for kernel in kernels]
        # A coarsened shader does several work-items, so its count would not compare with one that does one.
        environment |= {"SCORIA_DISABLE": "coarsen", **gpu.variables}
        with tempfile.TemporaryFile() as output:
            with subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.PIPE) as process:
                said = process.stderr.read(OUTPUT_BYTES) if process.stderr else b""
                if len(said) == OUTPUT_BYTES:
                    process.terminate()
            output.seek(0)
            lines = output.read().decode().splitlines()
        last_line = said.decode(errors="replace").strip().rpartition("\n")[2]
        complaint = f"status {process.returncode}: {last_line[-300:]}"
        answers: list[dict[str, float]] = []
        for line in lines:
            if line.startswith("  "):
                name, _, value = line.strip().rpartition(": ")
                answers[-1][name] = float(value)
            else:
                answers.append({})
        return answers, complaint
