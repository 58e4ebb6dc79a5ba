"""The launches that SCORIA_CAPTURE kept, each with a name that stays the same from run to run."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

# The parts of a launch that the application chose. The rest depend on the device that it was captured on.
CHOSEN = ("group_size", "local_sizes", "packet_sizes", "images", "samplers", "offset")


@dataclass(frozen=True)
class Kernel:
    group: str
    name: str
    capture: Path
    function: str
    # Its OpenCL C and build options, if it came from one source.
    source: tuple[Path, str] | None


def read(capture: Path) -> Kernel:
    record = json.loads(capture.read_text())
    sources = [(capture.with_name(file), options) for file, options in record["sources"]]
    digest = hashlib.sha256(json.dumps([record["launch"][part] for part in CHOSEN]).encode())
    for path, options in sources:
        # Paths differ between machines, and pyopencl salts its sources.
        digest.update(re.sub(rb"pyopencl_defeat_cache_\w+", b"", path.read_bytes()))
        digest.update(re.sub(r"\S*/\S*", "", options).encode())
    group = capture.parent.name
    name = f"{group}/{record['kernel'][:60]}-{digest.hexdigest()[:6]}"
    return Kernel(group, name, capture, record["kernel"], sources[0] if len(sources) == 1 else None)


RELAXED = "-cl-fast-relaxed-math"


def vary(kernel: Kernel, mode: str) -> Kernel:
    """The kernel as it is compiled when `relaxed`, or when `specialised` for the arguments of its first launch."""
    record = json.loads(kernel.capture.read_text())
    if mode == "relaxed":
        record["relaxed"] = True
    else:
        record["launch"]["constants"] = record["constants"]
    capture = kernel.capture.with_suffix(f".{mode}")
    capture.write_text(json.dumps(record))
    source = kernel.source
    if source and mode == "relaxed":
        source = source[0], f"{source[1]} {RELAXED}"
    return replace(kernel, capture=capture, source=source)


def load(directory: Path, groups: list[str]) -> list[Kernel]:
    kernels = (read(capture) for group in groups for capture in sorted((directory / group).glob("*.json")))
    return sorted({kernel.name: kernel for kernel in kernels}.values(), key=lambda kernel: kernel.name)
