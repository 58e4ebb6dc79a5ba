//! Runs the hashcat on `PATH` on MD5 hashes.

use std::{env, fs, os::unix::fs::symlink, path::Path, process::Command};

use crate::{
    Result,
    worker::{answer_rounds, time},
};

const WORD: &str = "lava";
const HASH: &str = "cf5bf2ab230c9740415984b28b23661e";

/// Returns the seconds that it takes to find a short word with empty caches. Nearly all go to building kernels.
pub fn find_word() -> Result<f64> {
    let home = tempfile::tempdir()?;
    let mut command = command(home.path())?;
    command.args(["--potfile-disable", "-a", "3", HASH, &"?l".repeat(WORD.len())]);
    time(|| match String::from_utf8_lossy(&command.output()?.stdout) {
        printed if printed.contains(&format!("{HASH}:{WORD}")) => Ok(()),
        printed => Err(format!("hashcat did not find the word: {printed}").into()),
    })
}

/// Answers with the seconds for a million hashes. Hashcat first checks its kernel against a known hash.
pub fn serve_speed() -> Result<()> {
    let home = tempfile::tempdir()?;
    let mut command = command(home.path())?;
    command.args(["--benchmark", "--machine-readable"]);
    let sample = |_| {
        let printed = String::from_utf8(command.output()?.stdout)?;
        let speed = printed.lines().find_map(|line| line.strip_prefix("1:0:")?.rsplit(':').next()?.parse::<f64>().ok());
        Ok(1e6 / speed.ok_or_else(|| format!("hashcat gave no speed: {printed}"))?)
    };
    answer_rounds(sample).map(drop)
}

fn command(home: &Path) -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).map(|directory| directory.join("hashcat"));
    let installed = candidates.find(|program| program.exists()).ok_or("hashcat is not on PATH")?;

    // Outside /usr/bin hashcat looks for its data, and keeps its program binaries, beside itself.
    let program = home.join("hashcat");
    fs::copy(&installed, &program)?;
    for data in fs::read_dir(installed.with_file_name("../share/hashcat"))? {
        let data = data?;
        symlink(data.path(), home.join(data.file_name()))?;
    }

    let mut command = Command::new(program);
    command.args(["--backend-ignore-cuda", "--backend-ignore-hip", "--opencl-device-types=1,2"]);
    command.args(["--quiet", "-m", "0", "-O"]).env("HOME", home).env("XDG_CACHE_HOME", home);
    Ok(command)
}
