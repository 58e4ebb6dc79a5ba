#!/usr/bin/env bash
# Usage: scripts/lint.sh
#
# Installs what is missing, then checks the Rust with rustfmt and clippy, the shell with shellcheck, and the Python with
# ruff and mypy.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in -h | --help) usage; exit ;; esac
need gcc clang shellcheck
cd "$root"
if ! { ruff --version && mypy --version; } &>/dev/null; then
    if [[ ! -x $tools/linters/bin/mypy ]]; then
        need python3-venv
        python3 -m venv "$tools/linters"
        "$tools/linters/bin/pip" install --quiet ruff mypy
    fi
    PATH=$tools/linters/bin:$PATH
fi

cargo fmt --all --check
shellcheck --external-sources scripts/*.sh .ci/run
ruff check
ruff format --check
mypy
# The release profile shares its build scripts' work, the builtin library above all, with the other scripts.
cargo clippy --release --workspace --all-targets -- -D warnings
