#!/usr/bin/env bash
# Usage: install.sh [--prefix DIR] [--vendors DIR] [--uninstall]
#
# Installs the driver, its vendor file and the scoria command. In a checkout it builds them first, and in an unpacked
# tarball it takes them from there. It uses sudo only for places that you cannot write to.
#
#   --prefix DIR    by default /usr/local
#   --vendors DIR   where the vendor file goes: by default /etc/OpenCL/vendors for the prefixes /usr and /usr/local,
#                   and etc/OpenCL/vendors under any other
#   --uninstall     remove what was installed under the prefix, and its vendor file
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
prefix=/usr/local vendors='' uninstall=false
while (($#)); do
    case $1 in
        -h | --help) sed -n '2,/^[^#]/s/^# \?//p' "$0"; exit ;;
        --prefix) prefix=${2:?--prefix needs a directory}; shift ;;
        --prefix=?*) prefix=${1#*=} ;;
        --vendors) vendors=${2:?--vendors needs a directory}; shift ;;
        --vendors=?*) vendors=${1#*=} ;;
        --uninstall) uninstall=true ;;
        *) echo "Unknown argument: $1. See --help." >&2; exit 2 ;;
    esac
    shift
done
prefix=$(realpath -ms -- "$prefix")
case $prefix in
    /usr | /usr/local) : "${vendors:=/etc/OpenCL/vendors}" ;;
    *) : "${vendors:=$prefix/etc/OpenCL/vendors}" ;;
esac
vendors=$(realpath -ms -- "$vendors")
# Each file, and each directory that did not exist, in the order of their making. A NUL ends each path.
manifest=$prefix/lib/scoria/manifest

# Runs a command that changes a path, through sudo if it must.
change() {
    local directory
    directory=$(dirname "$1")
    while [[ ! -e $directory ]]; do directory=$(dirname "$directory"); done
    if [[ -w $directory ]]; then "${@:2}" "$1"; else sudo "${@:2}" "$1"; fi
}

remove_installed() {
    local paths index
    mapfile -d '' paths <"$manifest"
    for ((index = ${#paths[@]} - 1; index >= 0; index--)); do
        if [[ -d ${paths[index]} ]]; then
            change "${paths[index]}" rmdir --ignore-fail-on-non-empty
        else
            change "${paths[index]}" rm -f
        fi
    done
}

if $uninstall; then
    [[ -e $manifest ]] || { echo "Scoria is not installed under $prefix." >&2; exit 1; }
    remove_installed
    echo "Removed Scoria from $prefix."
    exit
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [[ -e $here/lib/scoria/libscoria.so ]]; then
    files=$here
elif [[ -e $here/stage.sh ]]; then
    # shellcheck source=scripts/stage.sh
    source "$here/stage.sh"
    files=$scratch/files
    build
    need python3
    stage "$files"
else
    echo "This copy can only uninstall. Install from a checkout or a tarball." >&2
    exit 1
fi
if [[ $files -ef $prefix ]]; then
    echo "The files already lie under $prefix. Run them from there, or choose another prefix." >&2
    exit 1
fi

made=()
make_directory() {
    [[ -d $1 ]] && return
    make_directory "$(dirname "$1")"
    change "$1" mkdir -m 755
    made+=("$1")
}

# `install` replaces a file and does not write into it, so running programs keep the driver that they loaded.
put() {
    make_directory "$(dirname "$2")"
    change "$2" install -T -m "$(if [[ -x $1 ]]; then echo 755; else echo 644; fi)" "$1"
    made+=("$2")
}

# Even a failed installation leaves a manifest, so that it can be removed.
write_manifest() {
    make_directory "$(dirname "$manifest")"
    printf '%s\0' "${made[@]}" "$manifest" >"$scratch/manifest"
    put "$scratch/manifest" "$manifest"
    rm -rf "$scratch"
}

[[ ! -e $manifest ]] || remove_installed
make_directory "$(dirname "$manifest")"
trap write_manifest EXIT
while IFS= read -r -d '' file; do
    put "$files/$file" "$prefix/$file"
done < <(cd "$files" && find bin lib share -type f -print0)
put "$here/install.sh" "$prefix/lib/scoria/install.sh"
echo "$prefix/lib/scoria/libscoria.so" >"$scratch/scoria.icd"
put "$scratch/scoria.icd" "$vendors/scoria.icd"

printf 'Installed Scoria under %s. Check it with: %q doctor\n' "$prefix" "$prefix/bin/scoria"
[[ $vendors == /etc/OpenCL/vendors ]] ||
    printf 'Programs find it through "scoria run -- COMMAND", or with OCL_ICD_VENDORS=%q\n' "$vendors"
