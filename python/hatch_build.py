"""Adds the driver, the command and the front end to the wheel."""

import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StageHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("Scoria has no editable installation. In a checkout, use scripts/run.sh.")
        self.scratch = tempfile.TemporaryDirectory()
        tree = Path(self.scratch.name, "scoria")
        script = Path(self.root, "scripts", "stage-wheel.sh")
        glibc = subprocess.run([script, tree], stdout=subprocess.PIPE, text=True, check=True).stdout.split(".")
        build_data["force_include"][str(tree)] = "scoria"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{int(glibc[0])}_{int(glibc[1])}_{platform.machine()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
