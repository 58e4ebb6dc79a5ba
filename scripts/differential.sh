#!/usr/bin/env bash
# Usage: scripts/differential.sh [OPTION...]
#
# Runs random well-defined kernels on Scoria and on another OpenCL driver, and names each whose results differ. The
# other driver's results are remembered in target/differential. A message from Vulkan's validation layers fails a kernel.
#
#   --kernels N        how many; by default 100
#   --first N          the number of the first, which is its seed; by default 0. From 1000000 on, kernels have
#                      irreducible loops, on which PoCL 7 crashes
#   --peer PEER        the other driver: its .icd file, or pocl or intel; by default pocl. Where it differs, any
#                      further peers are asked, and one that agrees with Scoria settles it
#   --newer-lavapipe   use conda-forge's lavapipe as the Vulkan driver
#   --swiftshader      use SwiftShader as the Vulkan driver
#   --as PROFILE       make lavapipe act as a GPU; see docs/testing.md
#   --driver FILE      test this libscoria.so in place of the one built here
#   --producer FILE    give Scoria the SPIR-V that this program writes. It gets the options, and source as its input
#   --record           print conformance/differential/digests.txt anew, from the first peer
#   --show             run nothing; print the kernels
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

arguments=() peers=()
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --newer-lavapipe) use_newer_lavapipe; use_newer_validation ;;
        --swiftshader) use_swiftshader ;;
        --as) use_profile "${2:-}"; shift ;;
        --peer) peers+=("${2:?--peer needs a value}"); shift ;;
        *) arguments+=("$1") ;;
    esac
    shift
done
for peer in "${peers[@]:-pocl}"; do
    vendor_file=$(peer_vendor_file "$peer")
    arguments+=(--peer "$vendor_file")
done
need vulkan-validationlayers
build
exec "$target/release/scoria-differential" --driver "$target/release/libscoria.so" --results "$target/differential" \
    "${arguments[@]}"
