#!/usr/bin/env bash
# Usage: scripts/run.sh [COMMAND...]
#
# Installs what is missing, builds Scoria, and runs COMMAND with Scoria as its only OpenCL platform.
# With no COMMAND it runs the demo.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in -h | --help) usage; exit ;; esac
need clinfo
build
use_driver
(($#)) || set -- "$target/release/scoria-demo" "$target/demo"
exec "$@"
