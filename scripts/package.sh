#!/usr/bin/env bash
# Usage: scripts/package.sh [--output DIR] [--no-self-test] [--arch ARCH]
#
# Builds Scoria, writes a tarball, and prints its path. On Debian and its kin it also writes a .deb, and an archive that
# tests Scoria on a machine with nothing but a Vulkan driver.
#
#   --output DIR     by default target/packages
#   --no-self-test   leave out that archive, which takes a minute to make
#   --arch ARCH      cross-build for aarch64 or x86_64, without that archive. Rust must have that target
set -euo pipefail
# shellcheck source=scripts/stage-self-test.sh
source "$(dirname "$0")/stage-self-test.sh"

output=$target/packages with_self_test=true arch=$(uname -m)
while (($#)); do
    case $1 in
        -h | --help) usage; exit ;;
        --output) output=${2:?--output needs a directory}; shift ;;
        --output=?*) output=${1#*=} ;;
        --arch) arch=${2:?--arch needs a processor}; shift ;;
        --arch=?*) arch=${1#*=} ;;
        --no-self-test) with_self_test=false ;;
        *) die "Unknown argument: $1. See --help." ;;
    esac
    shift
done
[[ $arch == "$(uname -m)" || $arch =~ ^(aarch64|x86_64)$ ]] || die "--arch takes aarch64 or x86_64."

umask 022
mkdir -p "$output"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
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
    install -m 755 "$root/scripts/install.sh" "$tree/"
    install -D -m 644 -t "$tree/vendor" "$root/vendor/scoria.icd"
    pack "$name" --gzip >"$output/$name.tar.gz"
    echo "$output/$name.tar.gz"
}

write_self_test() {
    local name
    name=scoria-self-test-$version-$(uname -m)
    stage_self_test "$scratch/files" "$scratch/$name"
    say "Compressing the self-test archive"
    pack "$name" | xz --threads=0 --x86 --lzma2=preset=2,dict=8MiB >"$output/$name.tar.xz"
    echo "$output/$name.tar.xz"
    (($(stat -c %s "$output/$name.tar.xz") <= 55 << 20)) || say "It is over 55 MiB. With clang 15 it is not."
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
    glibc=$(readelf --version-info "$tree"/usr/{bin/scoria,lib/scoria/libscoria.so} | grep -oP 'GLIBC_\K[\d.]+' | sort -V | tail -1)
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
have dpkg-deb || { say "dpkg-deb is not here, so there is no .deb and no self-test archive."; exit; }
write_deb
if $with_self_test; then write_self_test; fi
