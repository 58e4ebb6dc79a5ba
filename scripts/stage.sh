# shellcheck shell=bash
# Sourced by the scripts that install and package Scoria: lays out the files that they ship.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# Fills a new directory as a prefix should be, once Scoria is built. Only the vendor file depends on where that will lie.
stage() (
    umask 022
    install -D -s -m 755 "$target/release/scoria" "$1/bin/scoria"
    install -D -s -m 644 "$target/release/libscoria.so" "$1/lib/scoria/libscoria.so"

    local manual=$1/share/doc/scoria
    install -D -m 644 -t "$manual" "$root"/{README.md,CHANGELOG.md,LICENSE-APACHE,LICENSE-MIT}
    install -D -m 644 -t "$manual/docs" "$root"/docs/*.*
    python3 "$root/scripts/notices.py" >"$manual/NOTICES"

    mkdir -p "$1"/share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
    "$1/bin/scoria" completions bash >"$1/share/bash-completion/completions/scoria"
    "$1/bin/scoria" completions zsh >"$1/share/zsh/site-functions/_scoria"
    "$1/bin/scoria" completions fish >"$1/share/fish/vendor_completions.d/scoria.fish"
)

# Makes Debian's clang and llvm-spirv the front end, unpacked in $tools with the libraries that the system lacks.
use_unpacked_front_end() {
    local release version=19
    release=$(debian_release)
    if ! have apt-get || [[ ! -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
        die "Building Scoria needs clang 15 or newer, and the llvm-spirv of its version."
    fi
    # A machine without root may have no lists of packages to choose from.
    [[ $release != bookworm ]] || version=15
    need_from_release front-end "$release" {clang,llvm-spirv}-"$version" "libclang-common-$version-dev" || exit
    export PATH=$tools/front-end/usr/bin:$PATH
    LD_LIBRARY_PATH=$tools/front-end/usr/lib/$(uname -m)-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH
}

# The linker's search, since ldconfig's list may not yet have a library that has just been installed.
library_path() { cc -print-file-name="$1"; }

# Usage: carry FILE TO NOTICES
# Copies a file from a Debian package as it is, and that package's notice into the directory NOTICES.
carry() {
    local file package
    file=$(realpath "$1")
    install -D -m 755 "$file" "$2"
    if [[ $file == "$(realpath -m "$tools/front-end")"/* ]]; then
        # Nothing says which of the unpacked packages it came from.
        for package in "$tools"/front-end/usr/share/doc/*/copyright; do
            install -D -m 644 "$package" "$3/$(basename "${package%/*}")"
        done
    else
        package=$(dpkg-query --search "*${file#/usr}" | sed -n '1s/[:,].*//p')
        install -D -m 644 "/usr/share/doc/$package/copyright" "$3/$package"
    fi
}

# Usage: carry_program PROGRAM TREE NOTICES
# Carries a program into TREE/libexec, its libraries but for the C library's own into TREE/lib, and a script that joins
# the two into TREE/bin.
carry_program() {
    local program name library
    program=$(command -v "$1")
    carry "$program" "$2/libexec/$1" "$3"
    while read -r name _ library _; do
        case $name in
            lib[cm].so* | libdl.so* | libpthread.so* | librt.so*) ;;
            *) [[ -e $2/lib/$name ]] || carry "$library" "$2/lib/$name" "$3" ;;
        esac
    done < <(ldd "$(realpath "$program")" | grep -F '=> /')
    # shellcheck disable=SC2016 # The script expands these.
    printf '#!/bin/sh\n%s\nexec "${0%%/*}/../libexec/%s" "$@"\n' \
        'export LD_LIBRARY_PATH="${0%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"' "$1" |
        install -D -m 755 /dev/stdin "$2/bin/$1"
}

# Adds the front end to a directory that `stage` has filled, and an OpenCL loader for machines that have none.
carry_dependencies() {
    local tree=$1/lib/scoria/frontend notices=$1/share/doc/scoria/notices version headers
    # The oldest is the smallest.
    for version in {15..40} ''; do
        if have "clang-$version" && have "llvm-spirv-$version"; then break; fi
    done
    if [[ -z $version ]] || ! have dpkg-query; then
        say "The front end can be carried only from Debian's packages, so this one will use the system's."
        return
    fi
    carry_program "clang-$version" "$tree" "$notices"
    carry_program "llvm-spirv-$version" "$tree" "$notices"
    headers=$("clang-$version" -print-resource-dir)
    install -D -m 644 -t "$tree/lib/clang/${headers##*/}/include" "$headers"/include/{opencl-c*,std*,limits,float}.h
    if [[ $(library_path libOpenCL.so.1) == /* ]]; then
        carry "$(library_path libOpenCL.so.1)" "$1/lib/scoria/loader/libOpenCL.so.1" "$notices"
    fi
    # Debian's notices refer to these for the texts of the licences.
    install -D -m 644 -t "$notices/common-licenses" /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2.1}
}

# The newest version of glibc that any binary in a directory asks for.
glibc_needed() {
    find "$1" -type f -size +16k -exec readelf --version-info {} + 2>/dev/null | grep -oP 'GLIBC_\K[\d.]+' | sort -V | tail -1 || true
}

debian_architecture() {
    case $1 in
        aarch64) echo arm64 ;;
        x86_64) echo amd64 ;;
        *) dpkg --print-architecture ;;
    esac
}

# Usage: cross_stage STAGED ARCH
# Replaces the binaries in a directory that `stage` has filled by those for another CPU.
cross_stage() (
    local tuple=$2-unknown-linux-gnu gnu=$2-linux-gnu
    have "$gnu-gcc" || need "gcc-${gnu/_/-}" "libc6-dev-$(debian_architecture "$2")-cross"
    cargo build --release --manifest-path "$root/Cargo.toml" --target-dir "$target" --target "$tuple" \
        --config "target.$tuple.linker='$gnu-gcc'" >&2 </dev/null
    install -s --strip-program "$gnu-strip" -m 755 "$target/$tuple/release/scoria" "$1/bin/scoria"
    install -s --strip-program "$gnu-strip" -m 644 "$target/$tuple/release/libscoria.so" "$1/lib/scoria/libscoria.so"
)
