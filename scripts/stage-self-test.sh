# shellcheck shell=bash
# Sourced by package.sh: lays out the self-test archive, which carries every tool that the tests run.

# shellcheck source=scripts/stage.sh
source "$(dirname "${BASH_SOURCE[0]}")/stage.sh"

library_path() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p | awk -v name="$1" '$1 == name && !seen++ { print $NF }'; }

# Usage: carry FILE TO
# Copies a file of the system's, and the notice of the Debian package that it came from.
carry() {
    local file package
    file=$(realpath "$1")
    install -D -m 755 "$file" "$2"
    package=$(dpkg-query --search "*${file#/usr}" | sed -n '1s/[:,].*//p')
    install -D -m 644 "/usr/share/doc/$package/copyright" "$tree/tools/notices/$package"
}

# Usage: hollow LIBRARY TO
# Makes a library with the same names and nothing behind them. Debian's LLVM links a theorem prover and Unicode's
# tables, which a compilation never touches and which would be a quarter of the archive.
hollow() {
    mkdir -p "${2%/*}"
    nm --dynamic --defined-only --format=just-symbols "$1" | sed 's/.*/void &(void) { __builtin_trap(); }/' |
        cc -shared -fPIC -w -x c - -Wl,-soname,"${2##*/}" -o "$2"
}

# Carries a program, with all of its libraries but the C library's own.
carry_program() {
    local program name library
    program=$(command -v "$1")
    carry "$program" "$tree/tools/bin/${1##*/}"
    # shellcheck disable=SC2016 # The dynamic linker expands it.
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$tree/tools/bin/${1##*/}"
    while read -r name _ library _; do
        [[ ! -e $tree/tools/lib/$name ]] || continue
        case $name in
            lib[cm].so* | libdl.so* | libpthread.so* | librt.so*) ;;
            libz3.so* | libicudata.so*) hollow "$library" "$tree/tools/lib/$name" ;;
            *) carry "$library" "$tree/tools/lib/$name" ;;
        esac
    done < <(ldd "$program" | grep -F '=> /')
}

# Usage: stage_self_test STAGED TREE
# Fills the new directory TREE, given one that `stage` has filled.
stage_self_test() (
    local tree=$2 clang version program headers suite
    need patchelf xz-utils vulkan-validationlayers vulkan-tools glslang-tools clinfo
    cp -a "$1" "$tree"
    install -m 755 "$root/scripts/self-test.sh" "$tree/self-test"
    install -s -m 755 "$target/release/scoria-bench" "$tree/bin/"
    suite=$(cargo test --release --manifest-path "$root/Cargo.toml" --target-dir "$target" --workspace --test suite \
        --no-run --message-format json </dev/null | grep -oP '"executable":"\K[^"]*/suite-\w+')
    install -D -s -m 755 "$suite" "$tree/lib/scoria/tests/suite"

    # The oldest is the smallest.
    for version in {15..40}; do
        if have "clang-$version" && have "llvm-spirv-$version"; then break; fi
    done
    clang=clang-$version
    for program in "$clang" "llvm-spirv-$version" spirv-{as,val} glslangValidator vulkaninfo clinfo; do
        carry_program "$program"
    done
    headers=$("$clang" -print-resource-dir)
    install -D -m 644 -t "$tree/tools/lib/clang/${headers##*/}/include" "$headers"/include/{opencl-c*,std*,limits,float}.h

    # These share a process with the machine's own drivers, so they must use its C++ library.
    rm -f "$tree"/tools/lib/lib{OpenCL,vulkan}.so.1
    carry "$(library_path libOpenCL.so.1)" "$tree/tools/opencl/libOpenCL.so.1"
    carry "$(library_path libvulkan.so.1)" "$tree/tools/vulkan/libvulkan.so.1"
    carry "$(library_path libVkLayer_khronos_validation.so)" "$tree/tools/layers/libVkLayer_khronos_validation.so"
    sed 's|"libVkLayer|"./libVkLayer|' /usr/share/vulkan/explicit_layer.d/*khronos_validation.json >"$tree/tools/layers/validation.json"
)
