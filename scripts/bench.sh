#!/usr/bin/env bash
# Usage: scripts/bench.sh [OPTION...] [FILTER...]
#
# Times each benchmark whose name holds a FILTER on Scoria, as a hand-written shader on the same Vulkan device, and on
# each peer, in interleaved rounds. Checks every result and prints ratios.
#
#   --peer PEER        another OpenCL driver: its .icd file, or pocl or intel for conda-forge's; may be repeated
#   --newer-lavapipe   use conda-forge's lavapipe as the Vulkan driver
#   --driver FILE      time this libscoria.so in place of the one built here
#   --rounds N         the timed rounds of each benchmark; by default 9
#   --json             print every sample, as JSON
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

arguments=()
while (($#)); do
    case "$1 ${2:-}" in
        -h\ * | --help\ *) usage; exit ;;
        --newer-lavapipe\ *) use_newer_lavapipe ;;
        "--peer pocl" | "--peer intel")
            vendor_file=$(peer_vendor_file "$2")
            arguments+=(--peer "$vendor_file")
            shift
            ;;
        *) arguments+=("$1") ;;
    esac
    shift
done
need glslang-tools
build
exec "$target/release/scoria-bench" --driver "$target/release/libscoria.so" "${arguments[@]}"
