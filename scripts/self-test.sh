#!/usr/bin/env bash
# Usage: ./self-test [--report FILE] [PART...]
#
# Tests Scoria on this machine's first GPU in under 8 minutes, and writes one report to attach to a bug. It needs only
# a Vulkan driver, and installs nothing. SCORIA_DEVICE chooses another device. The PARTs, by default all, are:
#
#   doctor       scoria doctor --full: features, the builtins' errors, and times
#   tests        the black-box tests, under Vulkan's validation layers
#   benchmarks   ratios to hand-written shaders, and to each OpenCL driver in /etc/OpenCL/vendors
#
#   --report FILE   by default scoria-self-test.txt
set -euo pipefail
here=$(dirname "$(realpath "$0")")
report=scoria-self-test.txt parts=()
while (($#)); do
    case $1 in
        -h | --help) sed -n '2,/^[^#]/s/^# \?//p' "$0"; exit ;;
        --report) report=${2:?--report needs a file}; shift ;;
        doctor | tests | benchmarks) parts+=("$1") ;;
        *) echo "Unknown argument: $1. See --help." >&2; exit 2 ;;
    esac
    shift
done
((${#parts[@]})) || parts=(doctor tests benchmarks)
: >"$report"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
driver=$here/lib/scoria/libscoria.so
echo "$driver" >"$scratch/scoria.icd"
clang=("$here"/tools/bin/clang-*)
export PATH=$here/tools/bin:$PATH SCORIA_CLANG=${clang[0]} XDG_CACHE_HOME=$scratch/cache OCL_ICD_VENDORS=$scratch
unset OCL_ICD_FILENAMES
# The system's Vulkan loader, if it has one, is the better match for its driver.
export LD_LIBRARY_PATH=$here/tools/opencl${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -F libvulkan.so.1 >/dev/null || LD_LIBRARY_PATH+=:$here/tools/vulkan

# These tests put stand-ins in the place of lavapipe or of malloc, which takes lavapipe and a C compiler.
stand_ins=(runtime::{barriers,damage,devices,faults}:: runtime::settings::a_{device_is_chosen,choice_of} in_a_steady_state)
peers=()
for vendor_file in /etc/OpenCL/vendors/*.icd; do
    if [[ -r $vendor_file ]] && ! grep -q libscoria "$vendor_file"; then peers+=(--peer "$vendor_file"); fi
done

failures=0
for index in "${!parts[@]}"; do
    case ${parts[index]} in
        doctor) command=("$here/bin/scoria" doctor --full --report /dev/null) ;;
        tests)
            command=(env VK_LAYER_PATH="$here/tools/layers" "$here/lib/scoria/tests/suite" "${stand_ins[@]/#/--skip=}")
            ;;
        benchmarks) command=("$here/bin/scoria-bench" --driver "$driver" --rounds 3 "${peers[@]}") ;;
    esac
    # A part may take what is left, less a minute for each that follows it.
    limit=$((460 - SECONDS - 60 * (${#parts[@]} - 1 - index))) started=$SECONDS status=0
    echo "== ${parts[index]}" | tee -a "$report"
    timeout --kill-after 3 "$limit" "${command[@]}" 2>&1 </dev/null | tee -a "$report" || status=$?
    case $status in
        0) verdict=passed ;;
        124 | 137) verdict="FAILED to end in time; run it alone" ;;
        *) verdict=FAILED ;;
    esac
    failures=$((failures + (status != 0)))
    echo "== ${parts[index]}: $verdict, after $((SECONDS - started)) s" | tee -a "$report" "$scratch/summary"
done
echo
cat "$scratch/summary"
echo "The report is in $report"
((failures == 0))
