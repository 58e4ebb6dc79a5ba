#!/usr/bin/env bash
# Usage: scripts/stage-wheel.sh DIR
#
# Builds Scoria and fills a new directory with what the wheel carries. Prints the oldest glibc on which that runs.
# pip runs this, perhaps without root, so it installs nothing.
set -euo pipefail
# shellcheck source=scripts/stage.sh
source "$(dirname "$0")/stage.sh"

case ${1:--h} in -h | --help) usage; exit ;; esac
have cargo || PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin
{ have cargo && have cc; } || die "Building Scoria needs Rust 1.95 or newer (from rustup, say), and gcc for its linker."
have_front_end || use_unpacked_front_end
cargo build --release --manifest-path "$root/Cargo.toml" --target-dir "$target" >&2 </dev/null
stage "$1"
carry_dependencies "$1"
glibc_needed "$1"
