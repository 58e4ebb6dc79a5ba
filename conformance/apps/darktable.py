"""darktable, exporting a picture through a stack of modules with OpenCL and without."""

import array
import math
import re
import struct
from pathlib import Path

from . import pictures
from .application import Application, Case, Failure, Report, Sandbox, ask

WIDTH, HEIGHT = 320, 240
# Each module's name, the version of its parameters, and those parameters as its C struct holds them.
MODULES = [
    ("exposure", 6, struct.pack("<i4fi", 0, 0.0, 0.5, 50.0, -4.0, 0)),
    ("nlmeans", 2, struct.pack("<4f", 2.0, 50.0, 0.5, 1.0)),
    ("bilat", 3, struct.pack("<i4f", 1, 0.5, 0.5, 0.25, 0.5)),
    ("sharpen", 1, struct.pack("<3f", 2.0, 0.5, 0.5)),
    ("velvia", 2, struct.pack("<2f", 25.0, 1.0)),
    ("vibrance", 2, struct.pack("<f", 25.0)),
]
SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4"
 darktable:auto_presets_applied="1" darktable:history_end="{count}" darktable:iop_order_version="2">
<darktable:history><rdf:Seq>{history}</rdf:Seq></darktable:history>
</rdf:Description></rdf:RDF></x:xmpmeta>
"""
STEP = """<rdf:li darktable:num="{}" darktable:operation="{}" darktable:enabled="1" darktable:modversion="{}"
 darktable:params="{}" darktable:multi_name="" darktable:multi_priority="0"/>
"""


def prepare(sandbox: Sandbox) -> None:
    """Writes the picture and its history, and enables the device: darktable starts with any CPU device off."""
    places = ((x, y, phase) for y in range(HEIGHT) for x in range(WIDTH) for phase in range(3))
    ripples = array.array("f", (0.3 + 0.2 * math.sin(x * y / 900 + phase * x / 60) for x, y, phase in places))
    (sandbox.home / "in.pfm").write_bytes(f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode() + ripples.tobytes())
    history = (STEP.format(i, name, version, data.hex()) for i, (name, version, data) in enumerate(MODULES))
    (sandbox.home / "in.xmp").write_text(SIDECAR.format(count=len(MODULES), history="".join(history)))

    settings = sandbox.home / "darktable/darktablerc"
    sandbox.run("darktable-cltest", "--configdir", settings.parent, check=False, timed=False)
    # The last two fields say whether the device is off, and what it scored; with a score it is not benchmarked.
    enabled = re.sub(r"^(cldevice_v4_[a-z0-9]+=(?:\S+ ){7}).*$", r"\g<1>0 0.01", settings.read_text(), flags=re.M)
    settings.write_text(enabled)


def export(sandbox: Sandbox, opencl: bool) -> tuple[str, list[float]]:
    picture = sandbox.home / "out.pfm"
    picture.unlink(missing_ok=True)
    # It would turn OpenCL off for a GPU that it has timed as slower than the CPU.
    switch = ["--conf", "opencl=TRUE"] if opencl else ["--disable-opencl"]
    core = ["--configdir", "darktable", "-d", "opencl", "-d", "perf", *switch]
    log = sandbox.run("darktable-cli", "in.pfm", "in.xmp", picture, "--core", *core, timed=opencl)
    return log, list(array.array("f", picture.read_bytes()[-WIDTH * HEIGHT * 12 :]))


def run(sandbox: Sandbox) -> Report:
    if not (sandbox.home / "in.pfm").exists():
        prepare(sandbox)
    log, found = export(sandbox, opencl=True)
    on_device = re.findall(r"processed `([^']*)' on GPU", log)
    on_cpu = re.findall(r"processed `([^']*)' on CPU", log)
    # Every history also has an input and an output colour profile.
    if on_cpu or len(on_device) < len(MODULES) + 2:
        raise Failure(f"on the device: {', '.join(on_device)}; on the CPU: {', '.join(on_cpu)}")
    comparison = pictures.compare(found, export(sandbox, opencl=False)[1], 1.0, 50)
    return Report(f"{len(on_device)} modules on the device, {comparison.note}")


def load(_tools: Path) -> Application:
    # The second export finds the program binaries that the first one saved.
    cases = [Case("export", run), Case("export-again", run)]
    return Application(ask(r"darktable-cli (\S+)", "darktable-cli", "--version"), cases, falls_back=True)
