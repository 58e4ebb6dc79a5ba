#!/usr/bin/env bash
# Runs the Khronos conformance suite or piglit on Scoria, against checked-in expectations. See --help.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

must_build=true previous=''
for argument in "$@"; do
    [[ $previous != --as ]] || use_profile "$argument"
    previous=$argument
    case $argument in
        --as=*) use_profile "${argument#*=}" ;;
        --newer-lavapipe) use_newer_lavapipe ;;
        --swiftshader) use_swiftshader ;;
        -h | --help | --report | --driver | --driver=*) must_build=false ;;
        piglit*) [[ " $* " == *" --piglit"[\ =]* ]] || need_piglit ;;
    esac
done
need python3 vulkan-tools
if $must_build; then build; fi
export PYTHONPATH=$root/conformance
exec python3 -m runner --driver "$target/release/libscoria.so" --results "$target/conformance" --piglit "$tools/piglit" "$@"
