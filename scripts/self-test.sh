#!/usr/bin/env bash
# Usage: ./self-test [--report FILE] [--kernels COUNT] [PART...]
#
# Tests Scoria on this machine's first GPU in under 8 minutes, and writes one report to attach to a bug. It needs only
# a Vulkan driver, and installs nothing. SCORIA_DEVICE chooses another device. The PARTs, by default all, are:
#
#   doctor       scoria doctor --full: random kernels, features, the builtins' errors, and times
#   tests        the black-box tests, under Vulkan's validation layers if those work with the driver
#   benchmarks   ratios to hand-written shaders, and to each OpenCL driver that the loader would open
#
#   --report FILE     by default scoria-self-test.txt
#   --kernels COUNT   the random kernels that the doctor runs; by default all 300
set -euo pipefail
here=$(dirname "$(realpath "$0")")
report=scoria-self-test.txt parts=() kernels=()
while (($#)); do
    case $1 in
        -h | --help) sed -n '2,/^[^#]/s/^# \?//p' "$0"; exit ;;
        --report) report=${2:?--report needs a file}; shift ;;
        --kernels) kernels=(--kernels "${2:?--kernels needs a count}"); shift ;;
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
clang=("$here"/lib/scoria/frontend/bin/clang-*)
export PATH=$here/tools/bin:$here/lib/scoria/frontend/bin:$PATH SCORIA_CLANG=${clang[0]} XDG_CACHE_HOME=$scratch/cache
# The system's Vulkan loader, if it has one, is the better match for its driver.
export LD_LIBRARY_PATH=$here/lib/scoria/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -F libvulkan.so.1 >/dev/null || LD_LIBRARY_PATH+=:$here/tools/vulkan

# Sets `suite` to the command that runs the tests with as much validation as works here. The layers may be older than
# the driver, or need a newer C++ library than the one that it has loaded.
choose_validation() {
    local setting
    for setting in CONFORMANCE_VALIDATION=1 "LD_PRELOAD=$here/tools/validation/lib/libstdc++.so.6" CONFORMANCE_VALIDATION=0; do
        suite=(env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS="$scratch" VK_LAYER_PATH="$here/tools/validation"
            PATH="$here/tools/validation/bin:$PATH" CONFORMANCE_MAY_SKIP=1 "$setting" "$here/lib/scoria/tests/suite")
        [[ $setting != *=0 ]] || break
        timeout --kill-after 3 40 "${suite[@]}" doctors_features &>"$scratch/trial" </dev/null && return
    done
    echo "skipped Vulkan's validation: a first test fails under the layers that this archive carries" | tee -a "$report"
    grep -m 5 -iE 'validation|signal|error' "$scratch/trial" | tee -a "$report" || true
}

failures=0
for index in "${!parts[@]}"; do
    echo "== ${parts[index]}" | tee -a "$report"
    case ${parts[index]} in
        doctor) command=("$here/bin/scoria" doctor --full --report /dev/null "${kernels[@]}") ;;
        tests)
            choose_validation
            command=("${suite[@]}")
            ;;
        benchmarks) command=("$here/bin/scoria-bench" --driver "$driver" --rounds 3 --installed-peers) ;;
    esac
    # A part may take what is left, less a minute for each that follows it.
    limit=$((460 - SECONDS - 60 * (${#parts[@]} - 1 - index))) started=$SECONDS status=0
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
grep -o 'skipped .*' "$report" || true
cat "$scratch/summary"
echo "The report is in $report"
((failures == 0))
