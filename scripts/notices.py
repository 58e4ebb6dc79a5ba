"""Prints the licences of the crates that are linked into the driver and the command."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> None:
    shipped = ["--package=scoria", "--package=scoria-cli"]
    tree = output("cargo", "tree", "--quiet", *shipped, "--edges=normal,no-proc-macro", "--prefix=none")
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    host = output("rustc", "--print=host-tuple").strip()
    metadata = json.loads(output("cargo", "metadata", "--quiet", "--format-version=1", f"--filter-platform={host}"))

    print("Scoria's binaries hold Rust's standard library (MIT OR Apache-2.0) and these crates.\n")
    crates_by_text: dict[str, list[str]] = {}
    for package in metadata["packages"]:
        if package["source"] and (package["name"], package["version"]) in linked:
            print(f"{package['name']} {package['version']}: {package['license']}")
            for path in sorted(Path(package["manifest_path"]).parent.iterdir()):
                if path.is_file() and LICENCE_FILE.match(path.name):
                    crates_by_text.setdefault(path.read_text().strip("\n"), []).append(package["name"])
    for text, crates in crates_by_text.items():
        print(f"\n{'=' * 80}\nFrom {', '.join(crates)}:\n\n{text}")


if __name__ == "__main__":
    main()
