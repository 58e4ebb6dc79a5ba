//! Writes each target's seeds into a directory of its name, under the one given.

use std::{env, fs, io, path::PathBuf};

use scoria_fuzz::{binary, compiler, options, ptx};

fn main() -> io::Result<()> {
    let root = env::args_os().nth(1).map(PathBuf::from).ok_or_else(|| io::Error::other("name a directory"))?;
    for (target, seeds) in [
        ("binary", binary::seeds()),
        ("compiler", compiler::seeds()),
        ("options", options::seeds()),
        ("ptx", ptx::seeds()),
    ] {
        fs::create_dir_all(root.join(target))?;
        (0..)
            .zip(seeds)
            .try_for_each(|(index, seed)| fs::write(root.join(target).join(format!("seed-{index}")), seed))?;
    }
    Ok(())
}
