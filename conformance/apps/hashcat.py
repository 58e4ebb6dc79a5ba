"""hashcat, finding a made-up word from its hash. It also tests each kernel against a known answer before it starts."""

import hashlib
import shutil
from functools import partial
from pathlib import Path

from .application import Application, Case, Failure, Report, Sandbox, ask

WORD = "lava"
# With the sizes given, the number of launches does not depend on how long they take.
UNTUNED = ["--force", "--kernel-accel=8", "--kernel-loops=26", "--kernel-threads=32"]


def find(package: Path, mode: str, algorithm: str, attack: list[str], sandbox: Sandbox) -> Report:
    # Outside /usr/bin hashcat looks for its data, and keeps its program binaries, beside itself.
    program = sandbox.home / "hashcat"
    if not program.exists():
        shutil.copy(package / "usr/bin/hashcat", program)
        for data in (package / "usr/share/hashcat").iterdir():
            (sandbox.home / data.name).symlink_to(data)
    (sandbox.home / "words").write_text("".join(f"{word}\n" for word in ["basalt", "pumice", WORD, "tuff"]))
    digest = hashlib.new(algorithm, WORD.encode()).hexdigest()
    only_opencl = ["--backend-ignore-cuda", "--backend-ignore-hip", "--opencl-device-types=1,2"]
    output = sandbox.run(program, *only_opencl, "--potfile-disable", "-m", mode, digest, *attack)
    if f"{digest}:{WORD}" not in output or "self-test failed" in output:
        raise Failure("it did not find the word, or its self-test failed")
    return Report("found the word")


def find_again(package: Path, attack: list[str], sandbox: Sandbox) -> Report:
    if not list(sandbox.home.glob("kernels/m00000*")):
        find(package, "0", "md5", attack, sandbox)
    binaries = {path: path.stat().st_mtime_ns for path in sandbox.home.glob("kernels/*")}
    find(package, "0", "md5", attack, sandbox)
    if not binaries or any(path.stat().st_mtime_ns != written for path, written in binaries.items()):
        raise Failure("it did not reuse its program binaries")
    return Report(f"found the word, with {len(binaries)} reloaded binaries")


def load(tools: Path) -> Application:
    package = tools / "hashcat"
    mask = ["-a", "3", "-O", "?l" * len(WORD)]
    cases = [
        Case("md5-mask", partial(find, package, "0", "md5", mask)),
        Case("md5-mask-untuned", partial(find, package, "0", "md5", [*mask, *UNTUNED]), is_counted=True),
        Case("md5-mask-again", partial(find_again, package, mask)),
        Case("sha256-words", partial(find, package, "1400", "sha256", ["-a", "0", "words"])),
    ]
    return Application(ask(r"v(\S+)", package / "usr/bin/hashcat", "--version"), cases, falls_back=True)
