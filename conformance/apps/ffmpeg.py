"""FFmpeg's OpenCL filters, each against the filter that does the same on the CPU."""

from dataclasses import dataclass
from pathlib import Path

from . import pictures
from .application import Application, Case, Report, Sandbox, ask

SIZE = "192x144"
# The two kinds of filter treat edges differently, so the comparison leaves them out.
INTERIOR = "crop=iw-24:ih-24"
NEGATE = """
kernel void negate(write_only image2d_t to, uint frame, read_only image2d_t from) {
    int2 place = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, place, 1 - read_imagef(from, CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE, place));
}
"""
KERNEL = "1 2 1 2 4 2 1 2 1"


@dataclass(frozen=True)
class Filter:
    name: str
    options: str = ""
    # By default, the same name and options.
    reference: str = ""
    decibels: float = 45
    pixels: str = "gray"
    inputs: int = 1

    def run(self, sandbox: Sandbox) -> Report:
        (sandbox.home / "negate.cl").write_text(NEGATE)
        options = f"={self.options}" if self.options else ""
        device = ["-init_hw_device", "opencl=ocl:0.0", "-filter_hw_device", "ocl"]
        found = self.render(sandbox, device, "hwupload", f"{self.name}_opencl{options},hwdownload")
        expected = self.render(sandbox, [], "null", self.reference or self.name + options)
        return pictures.compare(found, expected, 255, self.decibels)

    def render(self, sandbox: Sandbox, device: list[str], upload: str, chain: str) -> bytes:
        sources = [f"testsrc2=size={SIZE}:rate=4", f"smptebars=size={SIZE}:rate=4"][: self.inputs]
        graph = "".join(f"{source},format={self.pixels},{upload}[in{i}];" for i, source in enumerate(sources))
        graph += "".join(f"[in{i}]" for i in range(self.inputs)) + f"{chain},format={self.pixels},{INTERIOR}"
        output = ["-frames:v", "3", "-f", "rawvideo", "-y", "frames"]
        sandbox.run("ffmpeg", "-v", "warning", *device, "-filter_complex", graph, *output, timed=bool(device))
        return (sandbox.home / "frames").read_bytes()


FILTERS = [
    Filter("avgblur", "3"),
    Filter("boxblur", "2:1", pixels="yuv420p"),
    # The CPU's filter divides the distance between two colours by the root of 3.
    Filter("colorkey", "red:0.3", reference="colorkey=red:0.1732", pixels="rgba"),
    Filter("convolution", f"0m={KERNEL}:0rdiv=1/16"),
    Filter("dilation"),
    Filter("erosion"),
    # The CPU's filter takes its weights from a table, and drops the small ones.
    Filter("nlmeans", "s=8:p=3:r=5", decibels=38, pixels="yuv420p"),
    Filter("overlay", "40:30", pixels="yuv420p", inputs=2),
    Filter("pad", "256:200:30:20:blue", pixels="rgba"),
    Filter("prewitt"),
    Filter("program", "source=negate.cl:kernel=negate", reference="lut=c0=255-val"),
    Filter("roberts"),
    Filter("sobel"),
    Filter("transpose", "clock", pixels="yuv420p"),
    Filter("unsharp", pixels="yuv420p"),
    Filter("xfade", "transition=fade:duration=1", pixels="yuv444p", inputs=2),
]


def load(_tools: Path) -> Application:
    cases = [Case(each.name, each.run, quick=each.name in ("sobel", "unsharp", "overlay")) for each in FILTERS]
    return Application(ask(r"version (\d[\d.]*)", "ffmpeg", "-version"), cases, falls_back=True)
