# shellcheck shell=bash
# Sourced by install.sh and package.sh: lays out the files that both ship.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# Builds Scoria, and fills a new directory as a prefix should be. Only the vendor file depends on where that will lie.
stage() (
    umask 022
    build
    need python3
    install -D -s -m 755 "$target/release/scoria" "$1/bin/scoria"
    install -D -s -m 644 "$target/release/libscoria.so" "$1/lib/scoria/libscoria.so"

    local manual=$1/share/doc/scoria
    install -D -m 644 -t "$manual" "$root"/{README.md,LICENSE-APACHE,LICENSE-MIT}
    install -D -m 644 -t "$manual/docs" "$root"/docs/*.*
    python3 "$root/scripts/notices.py" >"$manual/NOTICES"

    mkdir -p "$1"/share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
    "$1/bin/scoria" completions bash >"$1/share/bash-completion/completions/scoria"
    "$1/bin/scoria" completions zsh >"$1/share/zsh/site-functions/_scoria"
    "$1/bin/scoria" completions fish >"$1/share/fish/vendor_completions.d/scoria.fish"
)

debian_architecture() {
    case $1 in
        aarch64) echo arm64 ;;
        x86_64) echo amd64 ;;
        *) dpkg --print-architecture ;;
    esac
}

# Usage: cross_stage STAGED ARCH
# Replaces the binaries in a directory that `stage` has filled by those for another processor.
cross_stage() (
    local tuple=$2-unknown-linux-gnu gnu=$2-linux-gnu
    have "$gnu-gcc" || need "gcc-${gnu/_/-}" "libc6-dev-$(debian_architecture "$2")-cross"
    cargo build --release --manifest-path "$root/Cargo.toml" --target-dir "$target" --target "$tuple" \
        --config "target.$tuple.linker='$gnu-gcc'" >&2 </dev/null
    install -s --strip-program "$gnu-strip" -m 755 "$target/$tuple/release/scoria" "$1/bin/scoria"
    install -s --strip-program "$gnu-strip" -m 644 "$target/$tuple/release/libscoria.so" "$1/lib/scoria/libscoria.so"
)
