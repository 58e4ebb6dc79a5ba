# shellcheck shell=bash
# Sourced by the other scripts: finds or installs what they need. It prints only to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
tools=$target/tools

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }
have_library() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -F "$1" >/dev/null; }

# Prints the script's opening comment.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

have_vulkan_file() {
    local directory
    for directory in /etc /usr/share /usr/local/share "${XDG_DATA_HOME:-${HOME:-}/.local/share}"; do
        compgen -G "$directory/vulkan/$1" >/dev/null && return
    done
    return 1
}

have_front_end() {
    local version
    [[ -n ${SCORIA_CLANG:-} ]] && return
    for version in {15..40}; do
        have "clang-$version" && have "llvm-spirv-$version" && return
    done
    have clang && have llvm-spirv
}

# Whether what a Debian package provides is already here, however it came.
provided() {
    case $1 in
        gcc) have cc ;;
        clang) have_front_end ;;
        ocl-icd-libopencl1) have_library libOpenCL.so.1 ;;
        libvulkan1) have_library libvulkan.so.1 ;;
        libegl1) have_library libEGL.so.1 ;;
        libminizip1) have_library libminizip.so.1 ;;
        libxxhash0) have_library libxxhash.so.0 ;;
        libclblast1) have_library libclblast.so.1 ;;
        libclfft2) have_library libclFFT.so.2 ;;
        libclc-15) compgen -G '/usr/lib/clc/*mesa3d*.spv' >/dev/null ;;
        clblast-tests) have clblast_test_xaxpy ;;
        mesa-vulkan-drivers) [[ -n ${VK_ICD_FILENAMES:-}${VK_DRIVER_FILES:-} ]] || have_vulkan_file 'icd.d/*.json' ;;
        vulkan-validationlayers) [[ -n ${VK_LAYER_PATH:-} ]] || have_vulkan_file 'explicit_layer.d/*khronos_validation.json' ;;
        vulkan-tools) have vulkaninfo ;;
        spirv-tools) have spirv-val && have spirv-as ;;
        glslang-tools) have glslangValidator ;;
        xz-utils) have xz ;;
        python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
        *) have "$1" ;;
    esac
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@" >&2 </dev/null
}

# Version 15 is the one that Scoria is tested with.
front_end_packages() {
    local version
    for version in 15 {25..16}; do
        if apt-cache show "llvm-spirv-$version" 2>/dev/null | grep '^Filename' >/dev/null; then
            printf '%s\n' "clang-$version" "llvm-spirv-$version"
            return
        fi
    done
    printf '%s\n' clang llvm-spirv
}

# Installs whichever of these Debian packages are missing. `clang` stands for clang and its llvm-spirv.
need() {
    local package missing=() packages=()
    for package in "$@"; do
        provided "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    have apt-get || die "Install your system's counterparts of these Debian packages, then run this again:
    ${missing[*]/#clang/clang (15 or newer, with llvm-spirv of the same version)}"
    say "Installing: ${missing[*]}"
    apt_get update || say "Some package lists were not updated; trying with the rest."
    for package in "${missing[@]}"; do
        case $package in
            clang) mapfile -t -O "${#packages[@]}" packages < <(front_end_packages) ;;
            *) packages+=("$package") ;;
        esac
    done
    apt_get install -y --no-install-recommends "${packages[@]}"
}

# Installs what the driver needs, then builds the workspace.
build() {
    have cargo || PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin
    have cargo || die "Install Rust 1.95 or newer (with rustup, say), then run this again."
    need gcc clang spirv-tools ocl-icd-libopencl1 libvulkan1 mesa-vulkan-drivers
    cargo build --release --manifest-path "$root/Cargo.toml" --target-dir "$target" >&2 </dev/null
}

# Makes the built driver the only platform that the loader finds.
use_driver() {
    export OCL_ICD_VENDORS=$root/vendor
    export LD_LIBRARY_PATH=$target/release${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    unset OCL_ICD_FILENAMES
}

# Makes lavapipe act as a GPU, through the layer in platform/layer. docs/testing.md has the profiles.
use_profile() {
    local word='(nvidia|amd|intel|adreno|reorder|discrete|integrated|apu|rebar|cramped|least|fma|vulkan-1.0|vulkan-1.1'
    word+='|portable|tight|approximate|inexact)'
    [[ $1 =~ ^$word(,$word)*$ ]] || die "--as takes one or more of $word, joined by commas."
    export CONFORMANCE_PROFILE=$1 VK_INSTANCE_LAYERS=${VK_INSTANCE_LAYERS:+$VK_INSTANCE_LAYERS:}VK_LAYER_SCORIA_gpu
    # Some loaders stack layers in the order in which they find them, and this one must lie below the validation layers.
    export XDG_DATA_DIRS=${XDG_DATA_DIRS:-/usr/local/share:/usr/share}:$root/platform/layer
    [[ -z ${VK_LAYER_PATH:-} || $VK_LAYER_PATH == *"$root/platform/layer"* ]] ||
        VK_LAYER_PATH+=:$root/platform/layer/vulkan/explicit_layer.d
    export LD_LIBRARY_PATH=$target/release${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Installs a conda-forge package, once, in $tools/PACKAGE.
need_conda() {
    [[ -e $tools/$1/.installed ]] && return
    have micromamba || die "$1 comes from conda-forge: put micromamba on PATH, then run this again."
    say "Installing $1 from conda-forge"
    rm -rf "${tools:?}/$1"
    micromamba create --yes --quiet --prefix "$tools/$1" --channel conda-forge "$1" >&2 </dev/null || exit
    touch "$tools/$1/.installed"
}

# Makes conda-forge's lavapipe, which is far newer than Debian's, the only Vulkan driver.
use_newer_lavapipe() {
    need_conda mesa-lavapipe
    VK_ICD_FILENAMES=$(compgen -G "$tools/mesa-lavapipe/share/vulkan/icd.d/lvp_icd*.json")
    export VK_ICD_FILENAMES VK_DRIVER_FILES=$VK_ICD_FILENAMES
}

# Makes conda-forge's validation layers and spirv-val the ones that tests use. Unlike Debian 12's, they know all that
# a vendor's profile offers on that lavapipe.
use_newer_validation() {
    local layers=$tools/vulkan-validation-layers
    need_conda vulkan-validation-layers
    need_conda spirv-tools
    mkdir -p "$layers/manifest"
    sed 's|"libVkLayer|"../lib/libVkLayer|' "$layers"/share/vulkan/explicit_layer.d/*.json >"$layers/manifest/validation.json"
    export VK_LAYER_PATH=$layers/manifest:$root/platform/layer/vulkan/explicit_layer.d PATH=$tools/spirv-tools/bin:$PATH
}

# Makes the lavapipe of Debian 12's backports the only Vulkan driver. It is Mesa 25.0.
use_backported_lavapipe() {
    local tree=$tools/mesa-backports library
    need_from_release mesa-backports bookworm mesa-vulkan-drivers || return
    library=$(compgen -G "$tree/usr/lib/*/libvulkan_lvp.so")
    [[ -e $tree/lvp_icd.json ]] || sed "s|\"[^\"]*libvulkan_lvp.so\"|\".${library#"$tree"}\"|" \
        "$tree"/usr/share/vulkan/icd.d/lvp_icd*.json >"$tree/lvp_icd.json"
    export VK_ICD_FILENAMES=$tree/lvp_icd.json VK_DRIVER_FILES=$tree/lvp_icd.json
    export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${library%/*}
}

# Makes SwiftShader the only Vulkan driver. It shares nothing with Mesa, and comes in Chromium's package.
use_swiftshader() {
    need_unpacked swiftshader chromium-common
    export VK_ICD_FILENAMES=$tools/swiftshader/usr/lib/chromium/vk_swiftshader_icd.json
    export VK_DRIVER_FILES=$VK_ICD_FILENAMES
}

# Older lavapipes stop loops after 65,535 iterations, which ordinary programs exceed. Where the system has no other device
# and the user has named no driver, this brings a newer one.
avoid_capped_lavapipe() {
    [[ -z ${VK_ICD_FILENAMES:-}${VK_DRIVER_FILES:-} ]] || return 0
    need vulkan-tools
    local drivers
    drivers=$(VK_INSTANCE_LAYERS='' vulkaninfo --summary 2>/dev/null | grep -F driverInfo) || return 0
    ! grep -vE 'Mesa 2[0-3]\..*LLVM' <<<"$drivers" >/dev/null || return 0
    if [[ $(debian_release) == bookworm ]] && use_backported_lavapipe; then
        say "The system's only Vulkan device stops long loops, so this uses Mesa 25.0's lavapipe, from $tools."
    elif have micromamba; then
        use_newer_lavapipe
        say "The system's only Vulkan device stops long loops, so this uses conda-forge's lavapipe, from $tools."
    else
        say "The system's only Vulkan device stops long loops, so some kernels will fail. Mesa 25 does not."
    fi
}

# A C++ application would load the system's copies of these first, which may be too old for that lavapipe.
preload_for_newer_lavapipe() {
    local library
    for library in "$tools"/mesa-lavapipe/lib/{libstdc++.so.6,libxcb-dri3.so.0}; do
        export LD_PRELOAD=$library${LD_PRELOAD:+:$LD_PRELOAD}
    done
}

# Prints the vendor file of another OpenCL driver: conda-forge's pocl or intel, or Debian's rusticl. Anything else is
# taken to be a vendor file already.
peer_vendor_file() {
    case $1 in
        pocl) need_conda pocl-cpu && compgen -G "$tools/pocl-cpu/etc/OpenCL/vendors/pocl*.icd" ;;
        intel) need_conda intel-opencl-rt && compgen -G "$tools/intel-opencl-rt/etc/OpenCL/vendors/intel*.icd" ;;
        rusticl)
            need libclc-15 clang && need_unpacked rusticl mesa-opencl-icd || exit
            compgen -G "$tools/rusticl/usr/lib/*/libRusticlOpenCL.so.1" >"$tools/rusticl/rusticl.icd"
            echo "$tools/rusticl/rusticl.icd"
            ;;
        *) echo "$1" ;;
    esac
}

# Downloads Debian packages, without installing them, into a new directory, and prints its path.
download_debs() (
    have apt-get || die "$1 comes from Debian's packages, and apt-get is not here."
    say "Fetching $*"
    mkdir -p "$tools"
    cd "$(mktemp -d "$tools/$1.XXXXXX")" || exit
    apt-get -qq download "$@" >&2 || { apt_get update && apt-get -qq download "$@" >&2; } || exit
    pwd
)

# Unpacks Debian packages, once, in $tools/NAME. Installing them would add an OpenCL platform to the whole system.
need_unpacked() {
    [[ -d $tools/$1 ]] && return
    local scratch package
    scratch=$(download_debs "${@:2}") || exit
    for package in "$scratch"/*.deb; do dpkg-deb --extract "$package" "$scratch/files"; done
    mv "$scratch/files" "$tools/$1"
    rm -rf "$scratch"
}

# Usage: need_from_release NAME RELEASE PACKAGE...
# Unpacks packages from a Debian release or its backports, once, in $tools/NAME, with all that they need and the system
# lacks. For a release other than the system's that is everything down to the C library. Nothing is installed.
need_from_release() (
    local name=$1 release=$2 scratch mirror suite package suites=("$2")
    [[ $release == sid ]] || suites+=("$release-backports")
    [[ -d $tools/$name ]] && return
    have apt-get || die "$3 comes from Debian's packages, and apt-get is not here."
    say "Fetching ${*:3} from Debian's ${suites[-1]}"
    mkdir -p "$tools"
    scratch=$(mktemp -d "$tools/$name.XXXXXX") || exit
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch"/{lists,archives}/partial
    # shellcheck disable=SC2016 # apt expands these.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' | awk '$2 !~ /-/ { print $1; exit }')
    for suite in "${suites[@]}"; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    done >"$scratch/sources.list"
    if [[ $release == "$(debian_release)" ]]; then cp /var/lib/dpkg/status "$scratch"; else touch "$scratch/status"; fi
    local options=(-qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::State::Status=$scratch/status" -o "Dir::Cache=$scratch"
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
    apt-get "${options[@]}" update >&2 || exit
    apt-get "${options[@]}" install --download-only --reinstall -y --no-install-recommends -t "${suites[-1]}" "${@:3}" >&2 || exit
    for package in "$scratch"/archives/*.deb; do dpkg-deb --extract "$package" "$scratch/files" || exit; done
    mv "$scratch/files" "$tools/$name"
)

# Usage: front_end_from_release VERSION RELEASE
# Prints the path of another Debian release's clang, with its llvm-spirv beside it. Both run on that release's C library.
front_end_from_release() {
    local tree=$tools/llvm-$1 tool loader
    need_from_release "llvm-$1" "$2" "clang-$1" "llvm-spirv-$1" || exit
    loader=$(compgen -G "$tree/usr/lib/*-linux-*/ld-linux*.so.?" | head -1)
    for tool in "clang-$1 -no-canonical-prefixes -resource-dir \"\$tree/usr/lib/llvm-$1/lib/clang/$1\"" "llvm-spirv-$1"; do
        [[ -x $tree/${tool%% *} ]] && continue
        cat >"$tree/${tool%% *}" <<EOF
#!/bin/sh
tree=\${0%/*}
loader=\$tree${loader#"$tree"}
exec "\$loader" --library-path "\${loader%/*}" "\$tree"/usr/bin/$tool "\$@"
EOF
        chmod +x "$tree/${tool%% *}"
    done
    echo "$tree/clang-$1"
}

debian_release() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

need_hashcat() {
    need libminizip1 libxxhash0
    need_unpacked hashcat hashcat hashcat-data
}

# Unpacks the OpenCL part of Debian's piglit in $tools/piglit. The whole package would take 2 GB.
need_piglit() {
    need libegl1
    [[ -d $tools/piglit ]] && return
    have apt-get || die "Name the directory of a built piglit with --piglit."
    local scratch
    scratch=$(download_debs piglit)
    dpkg-deb --fsys-tarfile "$scratch"/piglit_*.deb | tar -x -C "$scratch" --wildcards \
        '*/piglit/bin/cl-*' '*/piglit/lib/*' '*/piglit/tests/cl' '*/piglit/generated_tests/cl'
    mv "$scratch"/usr/lib/*/piglit "$tools/piglit"
    rm -rf "$scratch"
}
