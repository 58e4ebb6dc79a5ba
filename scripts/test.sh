#!/usr/bin/env bash
# Usage: scripts/test.sh [--as PROFILE] [FILTER...]
#
# Installs what is missing, builds Scoria, and runs all its tests on the system's Vulkan driver. The black-box tests run
# again on the lavapipe of Debian 12's backports, on that system, and on conda-forge's, where micromamba is on PATH.
# Slices of them then run with lavapipe acting as each kind of GPU, and on Debian 12 on SwiftShader.
# The front end's tests run again with clang 19 and 22, on Debian.
# With a FILTER, only tests whose names hold it run, and no slices.
#
#   --as PROFILE   run only the black-box tests, with lavapipe acting as a GPU; see docs/testing.md
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

profile=''
case ${1:-} in
    -h | --help) usage; exit ;;
    --as) use_profile "${2:-}"; profile=$2; shift 2 ;;
esac
need vulkan-validationlayers vulkan-tools clinfo python3
build
use_driver
cd "$root"

# Naming the workspace keeps the crates' features, so nothing is rebuilt.
black_box() { cargo test --release --workspace --test suite -- "$@"; }

slice() (
    say "A slice, as $1${SCORIA_DISABLE:+, without $SCORIA_DISABLE}"
    use_profile "$1"
    SCORIA_CHECK=passes black_box "${@:2}"
)

if [[ $profile ]]; then
    black_box "$@"
else
    cargo test --release --workspace --no-fail-fast -- "$@"
    (($#)) || python3 -m unittest discover --start-directory conformance/runner --top-level-directory conformance
fi
if [[ $(debian_release) == bookworm && -z $profile ]]; then (
    use_backported_lavapipe
    say "Again, on Mesa 25.0's lavapipe"
    black_box "$@"
) fi
if have micromamba; then
    use_newer_lavapipe
    use_newer_validation
    say "Again, on conda-forge's lavapipe"
    black_box "$@"
else
    say "micromamba is not on PATH, so the tests did not run on conda-forge's lavapipe."
fi
[[ $# == 0 && -z $profile ]] || exit 0

# Usage: with_front_end VERSION RELEASE
with_front_end() (
    say "The front end's tests, with clang $1"
    local clang runner
    clang=$(front_end_from_release "$@")
    # Only the tests get the variable. Cargo would build the builtin library anew for it.
    runner="target.'cfg(unix)'.runner = ['env', 'SCORIA_CLANG=$clang']"
    cargo test --config "$runner" --release --workspace --test frontend
    cargo test --config "$runner" --release --workspace --test suite -- \
        extensions:: pipes::a_failed_reservation runtime::device_enqueue:: source:: symbols:: vendor_habits::{amd,leniency,ptx}::
)
if have apt-get && [[ -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
    with_front_end 19 trixie
    with_front_end 22 sid
fi

# Debian 12's validation knows too little of what these GPUs offer.
if have micromamba; then
    slice nvidia,reorder
    slice amd,fma gpu_drivers:: builtins::math::single options:: doctors_features
    for vendor in intel adreno; do slice $vendor doctors_features; done
fi
slice discrete addresses:: groups:: loads:: pipes:: runtime::{buffers,image_transfers,launches,queues}:: doctors_features \
    runtime::{background,command_buffers,device_enqueue,sharing,staging,submissions,textures,unified_memory}:: images:: extensions::
slice discrete,reorder ordering::
slice integrated,reorder process:: runtime::{buffers,events,image_transfers,launches,ordering,shared_memory,staging}:: doctors_features
for memory in apu rebar cramped; do
    slice $memory runtime::{buffers,host_memory,image_transfers,staging}::unified runtime::launches::arguments
done
slice least groups:: layout:: limits:: pointers:: runtime::launches:: doctors_features \
    images::{levels,writes}:: images::reads::every_format
SCORIA_DISABLE=texture-units slice discrete images::{levels,values}:: runtime::textures::
slice inexact builtins::{geometric,math}:: options:: --skip double_functions
slice tight builtins::{conversion,math}:: options:: --skip double_functions
# The math builtins are left out: on doubles in software they take minutes to compile. Without int16 there is no half.
SCORIA_DISABLE=fp64,int8,int16,host-import slice discrete \
    builtins::{bits,integer}:: images::writes:: images::reads::every_format_gives layout:: pipes:: pointers:: source:: \
    types:: runtime::{events,launches,programs}::
SCORIA_DISABLE=int64 slice discrete addresses:: builtins::conversion:: pointers::
SCORIA_DISABLE=memory-model slice vulkan-1.1 groups:: pipes:: images::writes:: runtime::{buffers,launches}:: doctors_features
slice portable images::writes::every_shape
if [[ $(debian_release) == bookworm ]]; then
    say "A slice, on SwiftShader"
    use_swiftshader
    black_box addresses:: builtins::conversion:: control_flow::a_switch emulation::work_items pipes:: pointers:: \
        runtime::launches:: doctors_features --skip counters_wrap
fi
