//! Has the hashcat on `PATH` find a short word from its MD5 hash. Nearly all of that time goes to building kernels.

use std::{env, fs, os::unix::fs::symlink, process::Command};

use crate::{Result, worker::time};

const WORD: &str = "lava";
const HASH: &str = "cf5bf2ab230c9740415984b28b23661e";

/// Returns the seconds of one run with empty caches.
pub fn find_word() -> Result<f64> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).map(|directory| directory.join("hashcat"));
    let installed = candidates.find(|program| program.exists()).ok_or("hashcat is not on PATH")?;

    // Outside /usr/bin hashcat looks for its data, and keeps its program binaries, beside itself.
    let home = tempfile::tempdir()?;
    let program = home.path().join("hashcat");
    fs::copy(&installed, &program)?;
    for data in fs::read_dir(installed.with_file_name("../share/hashcat"))? {
        let data = data?;
        symlink(data.path(), home.path().join(data.file_name()))?;
    }

    let mut command = Command::new(program);
    command.args(["--backend-ignore-cuda", "--backend-ignore-hip", "--opencl-device-types=1,2", "--potfile-disable"]);
    command.args(["--quiet", "-m", "0", "-a", "3", "-O", HASH, &"?l".repeat(WORD.len())]);
    command.env("HOME", home.path()).env("XDG_CACHE_HOME", home.path());
    time(|| match String::from_utf8_lossy(&command.output()?.stdout) {
        printed if printed.contains(&format!("{HASH}:{WORD}")) => Ok(()),
        printed => Err(format!("hashcat did not find the word: {printed}").into()),
    })
}
