"""The driver under test, and the name of the device that it runs on."""

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

CL_DEVICE_TYPE_DEFAULT = 1
CL_PLATFORM_NAME = 0x0902
CL_DEVICE_NAME = 0x102B


@dataclass(frozen=True)
class Driver:
    environment: Mapping[str, str]
    build: str
    platform: str
    device: str


def build_of(library: Path) -> str:
    return hashlib.sha256(library.read_bytes()).hexdigest()[:16]


def prepare(library: Path, scratch: Path) -> Driver:
    """`library` is libscoria.so, which is copied so that a rebuild cannot disturb the run, or any vendor file."""
    copy = Path(shutil.copy(library, scratch))
    if library.suffix != ".icd":
        (scratch / "scoria.icd").write_text(f"{copy}\n")
    environment = {name: value for name, value in os.environ.items() if name != "OCL_ICD_FILENAMES"}
    environment["OCL_ICD_VENDORS"] = str(scratch)
    environment.setdefault("SCORIA_CACHE", "0")
    names = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True, env=environment)
    if names.returncode != 0:
        raise SystemExit(f"The driver has no device.\n{names.stderr}")
    platform, device = names.stdout.splitlines()[-2:]
    return Driver(environment, build_of(copy), platform, device_label(platform, device, environment))


def device_label(platform: str, device: str, environment: Mapping[str, str]) -> str:
    """The Vulkan driver and its version, like `lavapipe-22.3` or `lavapipe-26.2-as-discrete`; or a platform's name."""
    label = platform
    if platform == "Scoria":
        # A vendor's profile would hide which lavapipe it is.
        bare = {name: value for name, value in environment.items() if name != "VK_INSTANCE_LAYERS"}
        summary = subprocess.run(["vulkaninfo", "--summary"], capture_output=True, text=True, env=bare).stdout
        label = vulkan_label(summary, device)
        if profile := environment.get("CONFORMANCE_PROFILE"):
            label += f"-as-{profile}"
    return re.sub(r"[^a-z0-9.]+", "-", label.lower()).strip("-")


def vulkan_label(summary: str, device: str) -> str:
    pattern = r"deviceName += (.*)\n.*\n\s*driverName += (.*)\n\s*driverInfo += [^\d\n]*(\d+\.\d+)"
    for name, driver, version in re.findall(pattern, summary):
        if name in device or (driver == "llvmpipe" and device.endswith("(llvmpipe)")):
            return f"{driver.replace('llvmpipe', 'lavapipe')}-{version}"
    # SwiftShader tells no version, and ends its name with that of its code generator.
    return device.partition(" Device (")[0]


def print_names() -> None:
    """Prints the names of the first platform and its default device. It runs in a child, since a driver may crash."""
    cl = ctypes.CDLL("libOpenCL.so.1")
    platform, device, name = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.create_string_buffer(1024)
    status = cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
    status = status or cl.clGetDeviceIDs(
        platform, ctypes.c_uint64(CL_DEVICE_TYPE_DEFAULT), 1, ctypes.byref(device), None
    )
    if status:
        raise SystemExit(f"OpenCL error {status}")
    for query, handle, key in (
        (cl.clGetPlatformInfo, platform, CL_PLATFORM_NAME),
        (cl.clGetDeviceInfo, device, CL_DEVICE_NAME),
    ):
        query(handle, key, ctypes.c_size_t(len(name)), name, None)
        print(name.value.decode())


if __name__ == "__main__":
    print_names()
