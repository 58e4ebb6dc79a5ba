#!/usr/bin/env bash
# Usage: scripts/run.sh [--as PROFILE] [COMMAND...]
#
# Installs what is missing, builds Scoria, and runs COMMAND with Scoria as its only OpenCL platform.
# With no COMMAND it runs the demo. Where the only Vulkan device is a lavapipe that stops long loops, it unpacks a newer
# one under target/tools; VK_DRIVER_FILES, if set, is left to choose.
#
#   --as PROFILE   make lavapipe act as a GPU: discrete, integrated, least and more; see docs/testing.md
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in
    -h | --help) usage; exit ;;
    --as) use_profile "${2:-}"; shift 2 ;;
esac
need clinfo
build
avoid_capped_lavapipe
use_driver
(($#)) || set -- "$target/release/scoria-demo" "$target/demo"
exec "$@"
