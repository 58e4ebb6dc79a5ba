#!/usr/bin/env bash
# Usage: scripts/apps.sh [OPTION...] [NAME[:PATTERN]...]
#
# Installs real applications, runs them on Scoria, makes sure that their kernels ran there, and checks their results.
# The NAMEs are clblast, clpeak, darktable, dpctl, ffmpeg, gromacs, hashcat, john, opencv, openmm, piglit, pyopencl,
# sasmodels, tinygrad and xsuite. By default all run but john, which must be on PATH in its jumbo edition.
# A PATTERN chooses among an application's cases.
#
#   --quick               only the quick cases, and by default only the applications that have some
#   --counts              only the cases whose calls of Vulkan have baselines, and check those; needs --as nvidia
#   --update-counts       the same, but store the counts as the baselines
#   --list                run nothing; print the names of the cases
#   --newer-lavapipe      use conda-forge's lavapipe as the Vulkan driver
#   --as PROFILE          make lavapipe act as a GPU; see docs/testing.md
#   --driver DRIVER       another libscoria.so; or a peer, as its .icd file or as pocl or intel for conda-forge's
#   --results DIR         where logs and outcomes are kept; by default target/applications
#   --time-limit SECONDS  for one command; by default 3600
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

requirements=$root/conformance/apps/requirements.txt
venv=$tools/applications

# Usage: need_venv DIRECTORY REQUIREMENTS [WHAT_GOES_WITH_IT...]
need_venv() {
    cmp -s "$2" "$1/requirements.txt" && return
    need python3-venv
    say "Installing Python packages"
    rm -rf "$1" "${@:3}"
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$2" >&2
    cp "$2" "$1/requirements.txt"
}

need_python_packages() { need_venv "$venv" "$requirements" "$tools"/{pyopencl,tinygrad}-tests; }

# Wheels carry no tests, so they come from the source distribution of the same version.
need_python_tests() {
    need_python_packages
    [[ -d $tools/$1-tests ]] && return
    say "Fetching the tests of $1"
    local scratch
    scratch=$(mktemp -d "$tools/$1.XXXXXX")
    "$venv/bin/pip" download --quiet --disable-pip-version-check --no-deps --no-binary "$1" --dest "$scratch" \
        --constraint "$requirements" "$1" >&2
    tar -xf "$scratch"/*.tar.gz -C "$scratch" --strip-components 1
    mv "$scratch/test" "$tools/$1-tests"
    rm -rf "$scratch"
}

names=() options=() driver=
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --newer-lavapipe) use_newer_lavapipe; preload_for_newer_lavapipe ;;
        --as) use_profile "${2:-}"; shift ;;
        --driver) driver=${2:?--driver needs a value}; shift ;;
        --driver=*) driver=${1#*=} ;;
        --results | --time-limit) options+=("$1" "${2:?$1 needs a value}"); shift ;;
        -*) options+=("$1") ;;
        *) names+=("$1") ;;
    esac
    shift
done
if ((${#names[@]} == 0)); then
    case " ${options[*]} " in
        *" --counts "* | *" --update-counts "*) names=(clblast hashcat opencv openmm tinygrad) ;;
        *" --quick "*) names=(clblast clpeak ffmpeg opencv piglit pyopencl) ;;
        *)
            names=(clblast clpeak darktable dpctl ffmpeg gromacs hashcat opencv openmm piglit pyopencl sasmodels tinygrad xsuite)
            ;;
    esac
fi

need python3 vulkan-tools
for name in "${names[@]%%:*}"; do
    case $name in
        clblast) need clblast-tests ;;
        clpeak | darktable | ffmpeg) need "$name" ;;
        dpctl)
            need_venv "$tools/dpctl" "$root/conformance/apps/requirements-dpctl.txt"
            # Debian 12's spirv-val is too old for the shaders of a newer device.
            if have micromamba; then use_newer_validation; fi
            ;;
        gromacs) need_conda gromacs ;;
        hashcat) need_hashcat ;;
        john) have john || die "Put the jumbo edition of John the Ripper on PATH. Debian's has no OpenCL." ;;
        opencv | openmm) need_python_packages ;;
        sasmodels | xsuite) need_venv "$tools/physics" "$root/conformance/apps/requirements-physics.txt" ;;
        piglit) need_piglit ;;
        pyopencl | tinygrad) need_python_tests "$name" ;;
        *) die "No application is named $name. See --help." ;;
    esac
done
case $driver in
    "") build; avoid_capped_lavapipe; driver=$target/release/libscoria.so ;;
    pocl) driver=$(peer_vendor_file pocl) ;;
    intel)
        driver=$(peer_vendor_file intel)
        # dpctl brings older copies of some of its libraries.
        export LD_LIBRARY_PATH=$tools/intel-opencl-rt/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        ;;
esac
export PYTHONPATH=$root/conformance
exec python3 -u -m apps --driver "$driver" --results "$target/applications" --tools "$tools" "${options[@]}" "${names[@]}"
