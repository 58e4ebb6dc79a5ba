#!/usr/bin/env bash
# Usage: scripts/package.sh [--output DIR] [--no-self-test] [--quick] [--arch ARCH]
#
# Builds Scoria, writes a tarball and a wheel, and prints their paths. On Debian and its kin those carry the front end,
# and it also writes a .deb, and an archive that tests Scoria on a machine with nothing but a Vulkan driver.
#
#   --output DIR     by default target/packages
#   --no-self-test   leave out that archive, which takes minutes to make
#   --quick          compress that archive less, in a fifth of the time
#   --arch ARCH      cross-build for aarch64 or x86_64, without that archive, the wheel or the front end.
#                    Rust must have that target
set -euo pipefail
# shellcheck source=scripts/stage-self-test.sh
source "$(dirname "$0")/stage-self-test.sh"

output=$target/packages with_self_test=true compression=preset=6,dict=32MiB arch=$(uname -m)
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --output) output=${2:?--output needs a directory}; shift ;;
        --output=?*) output=${1#*=} ;;
        --arch) arch=${2:?--arch needs a processor}; shift ;;
        --arch=?*) arch=${1#*=} ;;
        --no-self-test) with_self_test=false ;;
        --quick) compression=preset=1 ;;
        *) die "Unknown argument: $1. See --help." ;;
    esac
    shift
done
[[ $arch == "$(uname -m)" || $arch =~ ^(aarch64|x86_64)$ ]] || die "--arch takes aarch64 or x86_64."

umask 022
mkdir -p "$output"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
build
need python3 python3-venv
stage "$scratch/files"
version=$("$scratch/files/bin/scoria" --version | cut -d' ' -f2)
if [[ $arch != "$(uname -m)" ]]; then
    cross_stage "$scratch/files" "$arch"
    with_self_test=false
fi
# Archives hold no time of packing, so one build always gives the same bytes.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || date +%s)}

pack() { tar -cf - -C "$scratch" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "${@:2}" "$1"; }

write_tarball() {
    local name tree
    name=scoria-$version-$arch
    tree=$scratch/$name
    cp -a "$scratch/files" "$tree"
    [[ $arch != "$(uname -m)" ]] || carry_dependencies "$tree"
    install -m 755 "$root/scripts/install.sh" "$tree/"
    install -D -m 644 -t "$tree/vendor" "$root/vendor/scoria.icd"
    pack "$name" --gzip >"$output/$name.tar.gz"
    echo "$output/$name.tar.gz"
}

# This is how pip builds it from a checkout or a git URL.
write_wheel() {
    local wheel
    python3 -m venv "$scratch/pip"
    "$scratch/pip/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch/wheel" "$root" >&2
    wheel=$(basename "$scratch"/wheel/*.whl)
    mv "$scratch/wheel/$wheel" "$output/"
    echo "$output/$wheel"
    (($(stat -c %s "$output/$wheel") <= 100 << 20)) || say "It is over 100 MiB. With clang 15 it is not."
}

write_self_test() {
    local name
    name=scoria-self-test-$version-$(uname -m)
    stage_self_test "$scratch/files" "$scratch/$name"
    say "Compressing the self-test archive"
    pack "$name" | xz --threads=0 --x86 --lzma2="$compression" >"$output/$name.tar.xz"
    echo "$output/$name.tar.xz"
}

write_deb() {
    local tree=$scratch/deb architecture glibc
    architecture=$(debian_architecture "$arch")
    mkdir -p "$tree"/{DEBIAN,etc/OpenCL/vendors}
    cp -a "$scratch/files" "$tree/usr"
    # Debian's zsh looks elsewhere than under /usr/local.
    mv "$tree"/usr/share/zsh/{site-functions,vendor-completions}
    cp "$root/LICENSE-MIT" "$tree/usr/share/doc/scoria/copyright"
    echo /usr/lib/scoria/libscoria.so >"$tree/etc/OpenCL/vendors/scoria.icd"
    glibc=$(glibc_needed "$tree/usr")
    cat >"$tree/DEBIAN/control" <<END
Package: scoria
Version: $version
Architecture: $architecture
Maintainer: ${DEBEMAIL:-The Scoria project}
Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f1)
Depends: libc6 (>= $glibc), libgcc-s1, libvulkan1, ocl-icd-libopencl1 | libopencl1
Recommends: mesa-vulkan-drivers | vulkan-icd, $(front_end_packages | paste -sd, | sed 's/,/, /')
Provides: opencl-icd
Section: libs
Priority: optional
Description: OpenCL 3.1 driver that runs on Vulkan
 Scoria translates OpenCL kernels to Vulkan compute shaders. Programs in
 SPIR-V need nothing else; OpenCL C needs clang and llvm-spirv.
END
    dpkg-deb --root-owner-group -Zgzip --build "$tree" "$output/scoria_${version}_$architecture.deb" >/dev/null
    echo "$output/scoria_${version}_$architecture.deb"
}

write_tarball
[[ $arch != "$(uname -m)" ]] || write_wheel
have dpkg-deb || { say "dpkg-deb is not here, so there is no .deb and no self-test archive."; exit; }
write_deb
if $with_self_test; then write_self_test; fi
