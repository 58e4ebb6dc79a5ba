#!/usr/bin/env bash
# Usage: scripts/test.sh [FILTER...]
#
# Installs what is missing, builds Scoria, and runs all its tests on the system's Vulkan driver. Where micromamba is on
# PATH, the black-box tests run again on conda-forge's lavapipe. With a FILTER, only tests whose names hold it run.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in -h | --help) usage; exit ;; esac
need vulkan-validationlayers clinfo python3
build
use_driver
cd "$root"

cargo test --release --workspace --no-fail-fast -- "$@"
(($#)) || python3 -m unittest discover --start-directory conformance/runner --top-level-directory conformance
if have micromamba; then
    use_newer_lavapipe
    say "Again, on conda-forge's lavapipe"
    # Naming the workspace again keeps the crates' features, so nothing is rebuilt.
    cargo test --release --workspace --test suite -- "$@"
else
    say "micromamba is not on PATH, so the tests did not run on conda-forge's lavapipe."
fi
