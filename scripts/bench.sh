#!/usr/bin/env bash
# Usage: scripts/bench.sh [OPTION...] [FILTER...]
#
# Times each benchmark whose name holds a FILTER on Scoria, as a hand-written shader on the same Vulkan device, and on
# each peer, in interleaved rounds. Checks every result and prints ratios.
#
#   --peer PEER        another OpenCL driver: its .icd file, or pocl, intel or rusticl; may be repeated
#   --newer-lavapipe   use conda-forge's lavapipe as the Vulkan driver
#   --as PROFILE       make lavapipe act as a GPU; see docs/testing.md
#   --applications     add CLBlast, clFFT, OpenCV, OpenMM, tinygrad, hashcat, large pipes and long kernels, which take minutes
#   --driver FILE      time this libscoria.so in place of the one built here
#   --rounds N         the timed rounds of each benchmark; by default 9
#   --json             print every sample, as JSON
#   --chart FILE       also draw the kernels' ratios, as SVG
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

arguments=() newer='' applications=''
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --newer-lavapipe) use_newer_lavapipe; newer=yes ;;
        --as) use_profile "${2:-}"; shift ;;
        --applications) arguments+=("$1"); applications=yes ;;
        --peer)
            vendor_file=$(peer_vendor_file "${2:?--peer needs a value}")
            arguments+=(--peer "$vendor_file")
            shift
            ;;
        *) arguments+=("$1") ;;
    esac
    shift
done
need glslang-tools
build
if [[ $applications ]]; then
    need libclblast1 libclfft2 python3-venv
    need_hashcat
    [[ -d $tools/openmm ]] || python3 -m venv "$tools/openmm"
    "$tools/openmm/bin/pip" install --quiet --constraint "$root/conformance/apps/requirements.txt" \
        opencv-python-headless openmm tinygrad >&2
    PATH=$tools/hashcat/usr/bin:$tools/openmm/bin:$PATH
    [[ -z $newer ]] || preload_for_newer_lavapipe
fi
export RUSTICL_ENABLE=${RUSTICL_ENABLE:-llvmpipe}
exec "$target/release/scoria-bench" --driver "$target/release/libscoria.so" "${arguments[@]}"
