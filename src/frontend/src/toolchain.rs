//! Finds clang and the llvm-spirv that reads its bitcode.

use std::{
    cmp::Reverse,
    env,
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{self, Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use crate::{
    Error,
    process::{self, Output, Running},
};

/// The oldest LLVM whose clang has all of OpenCL C 3.0.
pub(crate) const OLDEST: u32 = 15;
/// The newest version that is looked for by its numbered name.
const NEWEST: u32 = 40;

/// Where the wheel and the tarball have their tools: from the driver, and from the `scoria` command.
const CARRIED_PLACES: [&str; 2] = ["frontend/bin", "../lib/scoria/frontend/bin"];

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(300);
const VERSION_TIME_LIMIT: Duration = Duration::from_secs(20);

/// A clang and an llvm-spirv of the same LLVM version.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub(crate) clang: PathBuf,
    pub(crate) translator: PathBuf,
    pub(crate) version: u32,
    pub(crate) time_limit: Duration,
    identity: String,
}

impl Toolchain {
    /// The clang that `SCORIA_CLANG` names, or else the one that came with Scoria, or else the newest on `PATH` that
    /// has a matching llvm-spirv.
    ///
    /// This runs a tool only if neither its name nor its place tells its version.
    pub fn find() -> Result<Self, Error> {
        let clang = env::var_os("SCORIA_CLANG").filter(|name| !name.is_empty());
        let carried = clang.is_none().then(carried).flatten();
        let on_path = || env::var_os("PATH").unwrap_or_else(|| "/usr/bin".into());
        carried.map_or_else(|| Self::search(clang.as_deref().map(Path::new), &on_path()), Ok)
    }

    /// Like [`find`](Self::find), given the values of `SCORIA_CLANG` and `PATH`.
    pub fn search(clang: Option<&Path>, path: &OsStr) -> Result<Self, Error> {
        let missing = |reason| Error::NoToolchain { reason };
        let directories: Vec<_> = env::split_paths(path).filter(|directory| directory.is_absolute()).collect();
        let mut clangs: Vec<_> =
            match clang {
                Some(name) => {
                    let bare = name.parent() == Some(Path::new(""));
                    let found = if bare { programs(&directories, name).next() } else { path::absolute(name).ok() };
                    let found = found.filter(|program| is_program(program));
                    vec![found.ok_or_else(|| {
                        missing(format!("SCORIA_CLANG names `{}`, which is no program", name.display()))
                    })?]
                }
                None => (OLDEST..=NEWEST)
                    .map(|version| format!("clang-{version}"))
                    .chain(["clang".into()])
                    .filter_map(|name| programs(&directories, Path::new(&name)).next())
                    .collect(),
            }
            .into_iter()
            .map(|clang| (version(&clang), clang))
            .collect();
        clangs.sort_by_key(|(version, _)| Reverse(*version));

        let mut reasons = Vec::new();
        for (version, clang) in clangs {
            let name = clang.display();
            match version {
                None => reasons.push(format!("{name} does not tell its version")),
                Some(version) if version < OLDEST => reasons.push(format!("{name} is version {version}")),
                Some(version) => match translator(&clang, version, &directories) {
                    Some(translator) => return Ok(Self::new(clang, translator, version)),
                    None => reasons.push(format!("{name} has no llvm-spirv of version {version}")),
                },
            }
        }
        Err(missing(if reasons.is_empty() { "no clang is on PATH".into() } else { reasons.join("; ") }))
    }

    fn new(clang: PathBuf, translator: PathBuf, version: u32) -> Self {
        let identity = format!("{}; {}", fingerprint(&clang), fingerprint(&translator));
        Self { clang, translator, version, time_limit: DEFAULT_TIME_LIMIT, identity }
    }

    /// Sets how long a compilation may take, in place of five minutes.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The path of clang.
    pub fn clang(&self) -> &Path {
        &self.clang
    }

    /// The path of llvm-spirv.
    pub fn translator(&self) -> &Path {
        &self.translator
    }

    /// The major version of LLVM.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Text for cache keys that changes when either tool is replaced.
    pub fn identity(&self) -> &str {
        &self.identity
    }
}

/// The front end of the installation that this code was loaded from.
fn carried() -> Option<Toolchain> {
    let home = own_directory()?;
    CARRIED_PLACES.iter().find_map(|place| {
        let directories = [home.join(place).canonicalize().ok()?];
        let named = |version| Some((programs(&directories, Path::new(&format!("clang-{version}"))).next()?, version));
        let (clang, version) = (OLDEST..=NEWEST).find_map(named)?;
        Some(Toolchain::new(clang.clone(), translator(&clang, version, &[])?, version))
    })
}

/// The directory of the library or the program that holds this function.
fn own_directory() -> Option<PathBuf> {
    let address = (own_directory as fn() -> _) as usize;
    let maps = fs::read("/proc/self/maps").ok()?;
    // A line starts with a range of addresses, and ends with a path.
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let (start, end) = str::from_utf8(fields).ok()?.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Path::new(OsStr::from_bytes(path)).parent().filter(|_| range.contains(&address)).map(Path::to_owned)
    })
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

fn programs<'a>(directories: &'a [PathBuf], name: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
    directories.iter().map(move |directory| directory.join(name)).filter(|path| is_program(path))
}

/// An llvm-spirv of version `wanted`, by preference one beside `clang`.
fn translator(clang: &Path, wanted: u32, path: &[PathBuf]) -> Option<PathBuf> {
    let homes = [clang.to_owned(), resolve(clang)].into_iter().filter_map(|clang| clang.parent().map(Path::to_owned));
    let directories: Vec<_> = homes.chain(path.iter().cloned()).collect();
    let numbered = PathBuf::from(format!("llvm-spirv-{wanted}"));
    let plain = programs(&directories, Path::new("llvm-spirv")).filter(|tool| version(tool) == Some(wanted));
    programs(&directories, &numbered).chain(plain).next()
}

fn resolve(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// A tool's major version: from a name like `clang-15`, a place like `llvm-15/bin`, or the tool itself.
fn version(tool: &Path) -> Option<u32> {
    let number = |path: &Path, prefix: &str| path.file_name()?.to_str()?.strip_prefix(prefix)?.parse().ok();
    let named = |path: &Path| number(path, "clang-").or_else(|| number(path, "llvm-spirv-"));
    let real = resolve(tool);
    named(tool).or_else(|| named(&real)).or_else(|| number(real.parent()?.parent()?, "llvm-")).or_else(|| {
        let mut command = process::command(tool);
        command.arg("--version");
        let running = Running::start(command, Stdio::null(), Output::Log).ok()?;
        let log = running.finish(Instant::now() + VERSION_TIME_LIMIT).log;
        log.split_once("version ")?.1.split('.').next()?.parse().ok()
    })
}

fn fingerprint(tool: &Path) -> String {
    let (size, changed) = fs::metadata(tool).map_or((0, 0), |file| (file.size(), file.mtime()));
    format!("{}, {size} bytes, changed at {changed}", resolve(tool).display())
}
