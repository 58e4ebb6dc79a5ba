#!/usr/bin/env bash
# Usage: scripts/test-install.sh [LOADER_DIR...]
#
# Installs Scoria in temporary directories from the checkout, the tarball, the wheel and the .deb, runs the demo on each
# installation, and removes it. The wheel also runs pyopencl and tinygrad, with no clang on PATH.
# The demo runs under the system's loader and the libOpenCL.so.1 in each LOADER_DIR.
# Then runs the first part of the self-test archive.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in -h | --help) usage; exit ;; esac
loaders=("" "$@")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'say "The test of installation failed at line $LINENO."' ERR
set -E
unset LD_LIBRARY_PATH OCL_ICD_VENDORS OCL_ICD_FILENAMES
export XDG_CACHE_HOME=$scratch/cache

# Runs the demo, which checks its own results, under each loader, after the given words.
demo() {
    local loader
    for loader in "${loaders[@]}"; do
        LD_LIBRARY_PATH=$loader "$@" "$target/release/scoria-demo" "$scratch/pictures" >"$scratch/demo.txt"
        grep -q '^Scoria on ' "$scratch/demo.txt"
    done
}

# The names, kinds and sizes of all that a directory holds.
listing() { (cd "$1" && find . -type d -printf '%p\n' -o -printf '%p %s\n' | sort); }

"$root/scripts/package.sh" --quick --output "$scratch/packages" >/dev/null

mkdir "$scratch/bare"
for tool in bash cat dirname env grep mktemp realpath rm tee timeout; do
    ln -s "$(command -v "$tool")" "$scratch/bare/"
done

say "From the checkout, beside another vendor's file, under a prefix that holds other files"
prefix="$scratch/a prefix" vendors=$scratch/vendors
mkdir -p "$prefix/bin" "$vendors"
echo kept >"$prefix/bin/other"
echo libother-vendor.so >"$vendors/other.icd"
before=$(listing "$prefix" && listing "$vendors")
"$root/scripts/install.sh" --prefix "$prefix" --vendors "$vendors" >/dev/null
[[ $(<"$vendors/scoria.icd") == "$prefix/lib/scoria/libscoria.so" ]]
demo env OCL_ICD_VENDORS="$vendors"
OCL_ICD_VENDORS=$vendors "$prefix/bin/scoria" doctor >"$scratch/doctor.txt"
grep -q 'scoria.icd names this driver' "$scratch/doctor.txt"
"$root/scripts/install.sh" --prefix "$prefix" --uninstall >/dev/null
[[ $(listing "$prefix" && listing "$vendors") == "$before" ]]

say "From the tarball, twice, which is then deleted"
prefix=$scratch/new/prefix
mkdir "$scratch/unpacked"
tar -xf "$scratch"/packages/*.tar.gz -C "$scratch/unpacked" --strip-components 1
"$scratch/unpacked/install.sh" --prefix "$prefix" --vendors "$vendors" >/dev/null
"$scratch/unpacked/install.sh" --prefix "$prefix" >/dev/null
[[ ! -e $vendors/scoria.icd ]]
rm -r "$scratch/unpacked"
demo env OCL_ICD_VENDORS="$prefix/etc/OpenCL/vendors"
grep -q '^vulkano ' "$prefix/share/doc/scoria/NOTICES"
if have dpkg-deb; then
    PATH=$scratch/bare "$prefix/bin/scoria" doctor >"$scratch/doctor.txt"
    grep -q '^ok *Test kernel *from source' "$scratch/doctor.txt"
    grep -q LLVM "$prefix"/share/doc/scoria/notices/libllvm*
fi
"$prefix/lib/scoria/install.sh" --prefix "$prefix" --uninstall >/dev/null
[[ ! -e $scratch/new ]]

if have dpkg-deb; then
    say "From the wheel, in a new virtual environment with no clang on PATH"
    (($(stat -c %s "$scratch"/packages/*.whl) <= 100 << 20))
    environment="$scratch/an environment"
    python3 -m venv "$environment"
    "$environment/bin/pip" install --quiet --no-compile --constraint "$root/conformance/apps/requirements.txt" \
        "$scratch"/packages/*.whl pyopencl tinygrad
    within() { PATH=$environment/bin:$scratch/bare "$@"; }
    within python "$root/conformance/demo/pipeline.py" >"$scratch/primes.txt"
    grep -q '^Scoria: 12251 primes' "$scratch/primes.txt"
    product='from tinygrad import Tensor; print((Tensor([[1, 2], [3, 4]]) @ Tensor([5, 6])).tolist())'
    [[ $(DEV=CL within scoria run -- python -c "$product") == '[17, 39]' ]]
    # The manual's example of a wrong kernel, and of a right one.
    example=$root/conformance/examples/debugging
    SCORIA_CHECK=all within python "$example/blur.py" "$example/wrong.cl" --steps 1 &>"$scratch/wrong.txt"
    grep -qF '<stdin>:7: if (i == 1) tile[0] = in[g - 1];' "$scratch/wrong.txt"
    SCORIA_CHECK=all within scoria profile -o "$scratch/profile.txt" -- \
        python "$example/blur.py" "$example/quick.cl" --steps 2 --resident &>"$scratch/right.txt"
    [[ $(<"$scratch/right.txt") == '0 of 1048576 samples are wrong' ]]
    grep -qE '^blur +2 ' "$scratch/profile.txt"
    within scoria doctor >"$scratch/doctor.txt"
    grep -q 'names this driver, for pyopencl' "$scratch/doctor.txt"
    demo "$environment/bin/scoria" run --

    if have micromamba; then
        say "The same beside another vendor's driver"
        other=$(peer_vendor_file pocl)
        names='import pyopencl; print(*sorted(platform.name for platform in pyopencl.get_platforms()), sep=", ")'
        [[ $(OCL_ICD_VENDORS=${other%/*} within python -c "$names") == 'Portable Computing Language, Scoria' ]]
        OCL_ICD_VENDORS=$other within scoria doctor >"$scratch/doctor.txt"
        grep -q 'hides Scoria from pyopencl' "$scratch/doctor.txt"
    fi
    "$environment/bin/pip" uninstall --quiet --yes scoria
    [[ -z $(find "$environment" -name '*scoria*') ]]

    say "From the .deb, unpacked"
    dpkg-deb --extract "$scratch"/packages/*.deb "$scratch/root"
    [[ -f $scratch/root$(<"$scratch/root/etc/OpenCL/vendors/scoria.icd") ]]
    demo "$scratch/root/usr/bin/scoria" run --
fi

for archive in "$scratch"/packages/scoria-self-test-*.tar.xz; do
    [[ -e $archive ]] || continue
    say "The self-test archive, with nothing on PATH but the shell's own tools"
    mkdir "$scratch/elsewhere"
    tar -xf "$archive" -C "$scratch/elsewhere" --strip-components 1
    (cd "$scratch/elsewhere" && PATH=$scratch/bare ./self-test --kernels 20 doctor >/dev/null) ||
        die "$(grep -A8 FAILED "$scratch/elsewhere/scoria-self-test.txt")"
    grep -q '^ok .* sgemm: .* ms$' "$scratch/elsewhere/scoria-self-test.txt"
done
