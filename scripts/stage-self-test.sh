# shellcheck shell=bash
# Sourced by package.sh: lays out the self-test archive, which carries every tool that the tests run.

# shellcheck source=scripts/stage.sh
source "$(dirname "${BASH_SOURCE[0]}")/stage.sh"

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
        cp -r "$(grep -oP '"extracted_package_dir": "\K[^"]*' "$package")/info/licenses" "$notices/${name%.json}"
    done
    cp -r "$tools"/spirv-tools/share/licenses/{gcc-libs,libstdc++} "$notices/"
}

carry_system_validation() {
    local to=$tree/tools/validation
    carry "$(library_path libVkLayer_khronos_validation.so)" "$to/lib/libVkLayer_khronos_validation.so" "$notices"
    ln -s ../../../lib/scoria/frontend/lib/libstdc++.so.6 "$to/lib/"
    sed 's|"libVkLayer|"./lib/libVkLayer|' /usr/share/vulkan/explicit_layer.d/*khronos_validation.json >"$to/validation.json"
    carry_program spirv-val "$tree/lib/scoria/frontend" "$notices"
}

# Usage: stage_self_test STAGED TREE
# Fills the new directory TREE, given one that `stage` has filled.
stage_self_test() (
    local tree=$2 notices=$2/share/doc/scoria/notices program suite
    need xz-utils vulkan-validationlayers vulkan-tools glslang-tools clinfo
    cp -a "$1" "$tree"
    install -m 755 "$root/scripts/self-test.sh" "$tree/self-test"
    install -s -m 755 "$target/release/scoria-bench" "$tree/bin/"
    install -s -m 644 "$target/release/libscoria_test_layer.so" "$tree/lib/scoria/"
    suite=$(cargo test --release --manifest-path "$root/Cargo.toml" --target-dir "$target" --workspace --test suite \
        --no-run --message-format json </dev/null | grep -oP '"executable":"\K[^"]*/suite-\w+')
    install -D -s -m 755 "$suite" "$tree/lib/scoria/tests/suite"

    carry_dependencies "$tree"
    # The tests' tools join the front end, whose C++ library they share.
    for program in spirv-as glslangValidator; do
        carry_program "$program" "$tree/lib/scoria/frontend" "$notices"
    done
    for program in vulkaninfo clinfo; do
        carry_program "$program" "$tree/tools" "$notices"
    done
    # Those two share a process with the machine's own drivers, so they must use its libraries where it has them.
    rm -f "$tree"/tools/lib/lib{OpenCL,vulkan,stdc++,gcc_s}.so.*
    carry "$(library_path libvulkan.so.1)" "$tree/tools/vulkan/libvulkan.so.1" "$notices"
    if have micromamba; then carry_newer_validation; else carry_system_validation; fi
)
