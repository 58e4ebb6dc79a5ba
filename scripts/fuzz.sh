#!/usr/bin/env bash
# Usage: scripts/fuzz.sh TARGET [SECONDS [LIBFUZZER_OPTION...]]
#
# Fuzzes one target with cargo fuzz, by default for 1800 seconds: compiler, binary, options or ptx. An input that panics,
# takes over a minute or needs over 2 GiB ends the run, and is kept in target/fuzz beside the corpus.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in
    compiler | binary | options | ptx) ;;
    -h | --help) usage; exit ;;
    *) die "The targets are compiler, binary, options and ptx. See --help." ;;
esac
need g++
build
PATH=$PATH:$tools/cargo-fuzz/bin
have cargo-fuzz || cargo install --quiet --locked --debug --root "$tools/cargo-fuzz" cargo-fuzz

work=$target/fuzz
"$target/release/scoria-fuzz-seeds" "$work/corpus"
cd "$root"
# All three are safe Rust, so a sanitizer would only slow them. Assertions and overflow checks stay on.
exec cargo fuzz run --sanitizer none --features libfuzzer --codegen-units 16 --target-dir "$work" "$1" "$work/corpus/$1" -- \
    -max_total_time="${2:-1800}" -timeout=60 -rss_limit_mb=2048 -artifact_prefix="$work/$1-" -print_final_stats=1 "${@:3}"
