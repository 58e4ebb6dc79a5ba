//! What Linux's files say about a CPU or a GPU.

use std::fs;
use std::path::{Path, PathBuf};

fn number(path: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

fn children(directory: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A value from a file of `NAME VALUE` lines.
fn property(directory: &Path, name: &str) -> Option<u32> {
    let text = fs::read_to_string(directory.join("properties")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// The bytes of a core's largest cache, and of a line of it.
pub(super) fn largest_cache(core: &Path) -> Option<(u32, u32)> {
    let describe = |cache: PathBuf| {
        let kibibytes: u32 = fs::read_to_string(cache.join("size")).ok()?.trim().strip_suffix('K')?.parse().ok()?;
        Some((kibibytes.checked_mul(1024)?, number(cache.join("coherency_line_size"))? as u32))
    };
    children(core.join("cache")).filter_map(describe).max()
}

/// A core's highest clock in MHz. A virtual machine has no `cpufreq`, and tells only the present one.
pub(super) fn cpu_clock(core: &Path, cpuinfo: &Path) -> Option<u32> {
    let present = || {
        let text = fs::read_to_string(cpuinfo).ok()?;
        let (_, value) = text.lines().find(|line| line.starts_with("cpu MHz"))?.split_once(':')?;
        Some(value.trim().parse::<f64>().ok()?.round() as u32)
    };
    number(core.join("cpufreq/cpuinfo_max_freq")).map(|khz| (khz / 1000) as u32).or_else(present)
}

/// The name of a device's kernel driver.
pub(super) fn driver(device: &Path) -> Option<String> {
    Some(fs::read_link(device.join("driver")).ok()?.file_name()?.to_str()?.to_owned())
}

/// A GPU's highest clock in MHz, wherever its kernel driver keeps that.
pub(super) fn gpu_clock(device: &Path) -> Option<u32> {
    let amdgpu = || {
        let states = fs::read_to_string(device.join("pp_dpm_sclk")).ok()?.to_lowercase();
        states.split_whitespace().filter_map(|word| word.strip_suffix("mhz")?.parse().ok()).max()
    };
    let i915 = || children(device.join("drm")).find_map(|card| number(card.join("gt_RP0_freq_mhz")));
    let xe = || number(device.join("tile0/gt0/freq0/rp0_freq"));
    let devfreq =
        || children(device.join("devfreq")).find_map(|clock| Some(number(clock.join("max_freq"))? / 1_000_000));
    amdgpu().or_else(i915).or_else(xe).or_else(devfreq).map(|mhz| mhz as u32)
}

/// The bytes of the second-level cache of the AMD GPU that has a render node's minor number.
pub(super) fn amd_cache(nodes: &Path, minor: i64) -> Option<u32> {
    let node = children(nodes).find(|node| property(node, "drm_render_minor").map(i64::from) == Some(minor))?;
    let cache = children(node.join("caches")).find(|cache| property(cache, "level") == Some(2))?;
    property(&cache, "size")?.checked_mul(1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    #[test]
    fn each_kernel_drivers_clock_is_found() {
        let files = [
            ("pp_dpm_sclk", "S: 19Mhz *\n0: 500Mhz\n1: 2575Mhz\n"),
            ("drm/card1/gt_RP0_freq_mhz", "1300\n"),
            ("tile0/gt0/freq0/rp0_freq", "2850\n"),
            ("devfreq/3d00000.gpu/max_freq", "840000000\n"),
            ("vendor", "0x10de\n"),
        ];
        assert_eq!(
            files.map(|file| gpu_clock(tree(&[file]).path())),
            [Some(2575), Some(1300), Some(2850), Some(840), None]
        );
    }

    #[test]
    fn an_amd_cache_is_that_of_the_right_gpu() {
        let nodes = tree(&[
            ("0/properties", "drm_render_minor 0\n"),
            ("1/properties", "simd_count 160\ndrm_render_minor 129\n"),
            ("1/caches/0/properties", "level 1\nsize 16\n"),
            ("1/caches/1/properties", "level 2\nsize 4096\n"),
        ]);
        assert_eq!([128, 129].map(|minor| amd_cache(nodes.path(), minor)), [None, Some(4 << 20)]);
    }

    #[test]
    fn a_cpu_reports_its_last_cache_and_its_clock() {
        let core = tree(&[
            ("cache/index0/size", "48K\n"),
            ("cache/index0/coherency_line_size", "64\n"),
            ("cache/index3/size", "32768K\n"),
            ("cache/index3/coherency_line_size", "128\n"),
            ("cpuinfo", "model\t\t: 1\ncpu MHz\t\t: 2699.998\n"),
        ]);
        assert_eq!(largest_cache(core.path()), Some((32 << 20, 128)));
        assert_eq!(cpu_clock(core.path(), &core.path().join("cpuinfo")), Some(2700));
    }
}
