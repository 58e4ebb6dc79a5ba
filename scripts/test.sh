#!/usr/bin/env bash
# Usage: scripts/test.sh [FILTER...]
#
# Installs what is missing, builds Scoria, and runs all its tests on the system's Vulkan driver. Where micromamba is on
# PATH, the black-box tests run again on conda-forge's lavapipe. Some then run once more, with
# the device's capabilities masked. With a FILTER, only tests whose names hold it run, and none masked.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in -h | --help) usage; exit ;; esac
need vulkan-validationlayers vulkan-tools clinfo python3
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
(($# == 0)) || exit 0

# The math builtins are left out: on doubles in software they take minutes to compile. Without int16 there is no half.
say "Again, as on a discrete GPU that lacks doubles and narrow integers"
SCORIA_DISABLE=fp64,int8,int16,unified-memory,host-import cargo test --release --workspace --test suite -- \
    builtins::{bits,integer}:: images::writes:: images::reads::every_format_gives layout:: pipes:: pointers:: source:: \
    types:: runtime::{events,launches,programs}:: --skip half_colours
