#!/usr/bin/env bash
# Usage: scripts/gpus.sh [OPTION...] [GROUP...]
#
# Compiles a corpus of kernels with Mesa's compilers for four real GPUs, and with ROCm's, without any GPU. Reports
# failures, and static counts of instructions, registers and spills against conformance/gpus/baseline. Fails if a
# kernel does not compile, or spills more than it did.
#
# A GROUP is benchmarks, random, or an application of scripts/apps.sh; by default those of the baseline.
# Its kernels are captured from a run on lavapipe, once, in target/corpus.
#
#   --gpu GPU   radv, nvk, turnip or honeykrisp; may be repeated; by default all
#   --kernels   compare each kernel with ROCm's
#   --update    make the counts the new baseline
#   --gather    capture the kernels again, as after a change to the front end or to the launch key
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

corpus=$target/corpus
groups=() options=() must_gather=false
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --gather) must_gather=true ;;
        --gpu) options+=("$1" "${2:?--gpu needs a value}"); shift ;;
        -*) options+=("$1") ;;
        *) [[ $1 =~ ^[a-z]+$ ]] || die "No group is named $1. See --help."; groups+=("$1") ;;
    esac
    shift
done
((${#groups[@]})) || groups=(benchmarks random clblast clpeak darktable dpctl ffmpeg hashcat opencv pyopencl tinygrad)

gather() (
    say "Capturing the kernels of $1"
    rm -rf "${corpus:?}/$1" "$corpus/$1.partial"
    export SCORIA_CAPTURE=$corpus/$1.partial
    use_profile discrete
    # What lavapipe's textures need, no real GPU does. Some results may then be wrong, but only the launches matter here.
    export SCORIA_ASSUME=none SCORIA_DISABLE=stores-nan-as-one
    case $1 in
        benchmarks) "$root/scripts/bench.sh" --newer-lavapipe --rounds 1 ;;
        random) "$root/scripts/differential.sh" --newer-lavapipe --kernels 40 ;;
        # All of their cases would take many minutes, and add few kinds of kernel.
        clblast) "$root/scripts/apps.sh" --newer-lavapipe clblast:{amax,axpy,dot,gemm,gemv,ger,im2col,nrm2,syrk,trsv} ;;
        clpeak | pyopencl) "$root/scripts/apps.sh" --newer-lavapipe --quick "$1" ;;
        *) "$root/scripts/apps.sh" --newer-lavapipe "$1" ;;
    esac >&2 || say "Not all of $1 passed, so some of its kernels may be missing."
    mv "$SCORIA_CAPTURE" "$corpus/$1"
)

need python3 clang-15
build
need_from_release mesa-gpus trixie mesa-vulkan-drivers mesa-drm-shim
need_unpacked rocm rocm-device-libs
for group in "${groups[@]}"; do
    if $must_gather || [[ ! -d $corpus/$group ]]; then gather "$group"; fi
done
export PYTHONPATH=$root/conformance
exec python3 -u -m gpus --corpus "$corpus" --tools "$tools" --scoria "$target/release/scoria" "${options[@]}" "${groups[@]}"
