# shellcheck shell=bash
# Sourced by package.sh: lays out the self-test archive, which carries every tool that the tests run.

# shellcheck source=scripts/stage.sh
source "$(dirname "${BASH_SOURCE[0]}")/stage.sh"

# The linker's search, since ldconfig's list may not yet have a library that has just been installed.
library_path() { cc -print-file-name="$1"; }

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

# Carries conda-forge's validation layers and spirv-val, which know far newer drivers than Debian 12's do.
carry_newer_validation() {
    local to=$tree/tools/validation file name library package
    use_newer_validation
    for file in spirv-tools/bin/spirv-val vulkan-validation-layers/lib/libVkLayer_khronos_validation.so; do
        install -D -s -m 755 "$tools/$file" "$to/${file#*/}"
        while read -r name _ library _; do
            install -D -s -m 755 "$library" "$to/lib/$name"
        done < <(ldd "$tools/$file" | grep -F "=> $tools/")
    done
    cp "$tools/vulkan-validation-layers/manifest/validation.json" "$to/"
    sed -i 's|"../lib/|"./lib/|' "$to/validation.json"
    for package in "$tools"/{spirv-tools/conda-meta/spirv-tools,vulkan-validation-layers/conda-meta/vulkan-validation-layers}-[0-9]*.json; do
        name=${package##*/}
        cp -r "$(grep -oP '"extracted_package_dir": "\K[^"]*' "$package")/info/licenses" "$tree/tools/notices/${name%.json}"
    done
    cp -r "$tools"/spirv-tools/share/licenses/{gcc-libs,libstdc++} "$tree/tools/notices/"
}

carry_system_validation() {
    local to=$tree/tools/validation
    carry "$(library_path libVkLayer_khronos_validation.so)" "$to/lib/libVkLayer_khronos_validation.so"
    ln -s ../../lib/libstdc++.so.6 "$to/lib/"
    sed 's|"libVkLayer|"./lib/libVkLayer|' /usr/share/vulkan/explicit_layer.d/*khronos_validation.json >"$to/validation.json"
    carry_program spirv-val
}

# Usage: stage_self_test STAGED TREE
# Fills the new directory TREE, given one that `stage` has filled.
stage_self_test() (
    local tree=$2 clang version program headers suite
    need patchelf xz-utils vulkan-validationlayers vulkan-tools glslang-tools clinfo
    cp -a "$1" "$tree"
    install -m 755 "$root/scripts/self-test.sh" "$tree/self-test"
    install -s -m 755 "$target/release/scoria-bench" "$tree/bin/"
    install -s -m 644 "$target/release/libscoria_test_layer.so" "$tree/lib/scoria/"
    suite=$(cargo test --release --manifest-path "$root/Cargo.toml" --target-dir "$target" --workspace --test suite \
        --no-run --message-format json </dev/null | grep -oP '"executable":"\K[^"]*/suite-\w+')
    install -D -s -m 755 "$suite" "$tree/lib/scoria/tests/suite"

    # The oldest is the smallest.
    for version in {15..40}; do
        if have "clang-$version" && have "llvm-spirv-$version"; then break; fi
    done
    clang=clang-$version
    for program in "$clang" "llvm-spirv-$version" spirv-as glslangValidator vulkaninfo clinfo; do
        carry_program "$program"
    done
    headers=$("$clang" -print-resource-dir)
    install -D -m 644 -t "$tree/tools/lib/clang/${headers##*/}/include" "$headers"/include/{opencl-c*,std*,limits,float}.h

    # These share a process with the machine's own drivers, so they must use its C++ library.
    rm -f "$tree"/tools/lib/lib{OpenCL,vulkan}.so.1
    carry "$(library_path libOpenCL.so.1)" "$tree/tools/opencl/libOpenCL.so.1"
    carry "$(library_path libvulkan.so.1)" "$tree/tools/vulkan/libvulkan.so.1"
    if have micromamba; then carry_newer_validation; else carry_system_validation; fi
)
