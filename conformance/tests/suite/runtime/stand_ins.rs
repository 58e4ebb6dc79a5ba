//! Libraries that stand in for the system's: a second lavapipe, and a counting `malloc`. Both need lavapipe.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use scoria_conformance::testing;

/// The manifest of a Vulkan driver.
struct Manifest {
    path: PathBuf,
    text: String,
}

impl Manifest {
    /// That of the lavapipe under test, or else of the system's.
    fn lavapipe() -> Option<Self> {
        let installed =
            fs::read_dir("/usr/share/vulkan/icd.d").into_iter().flatten().map(|entry| entry.unwrap().path());
        let chosen = env::var_os("VK_ICD_FILENAMES").unwrap_or_default();
        let is_lavapipe =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("lvp"));
        let path = env::split_paths(&chosen).chain(installed).find(is_lavapipe)?;
        Some(Self { text: fs::read_to_string(&path).unwrap(), path })
    }

    fn library_name(&self) -> &str {
        self.text.split('"').skip_while(|&word| word != "library_path").nth(2).unwrap()
    }

    fn library(&self) -> PathBuf {
        // A manifest may name its library without a path, leaving the search to the dynamic linker.
        let places = [
            self.path.with_file_name(""),
            format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into(),
            "/usr/lib64".into(),
            "/usr/lib".into(),
        ];
        places.iter().map(|place| place.join(self.library_name())).find(|path| path.exists()).unwrap()
    }

    /// Writes the same manifest for another library, beside it, and returns its path.
    fn copy_for(&self, library: &Path) -> String {
        let path = library.with_extension("json");
        fs::write(&path, self.text.replace(self.library_name(), library.to_str().unwrap())).unwrap();
        path.display().to_string()
    }
}

fn drivers(manifests: &str) -> [(&str, &str); 2] {
    [("VK_ICD_FILENAMES", manifests), ("VK_DRIVER_FILES", manifests)]
}

fn compile(name: &str, source: &str) -> Option<PathBuf> {
    let [path, library] = ["c", "so"].map(|extension| testing::prepare().join(name).with_extension(extension));
    fs::write(&path, source).unwrap();
    let status = Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(path).arg("-ldl").status();
    status.ok()?.success().then_some(library)
}

fn or_skip<T>(found: Option<T>, reason: &str) -> Option<T> {
    if found.is_none() {
        testing::skip(reason);
    }
    found
}

// Each library is made once only: a second would overwrite it while another test's child loads it.

/// The variables for lavapipe and a copy of it. The loader would list one library only once.
pub fn two_lavapipes() -> Option<[(&'static str, &'static str); 2]> {
    static MANIFESTS: LazyLock<Option<String>> = LazyLock::new(|| {
        let lavapipe = Manifest::lavapipe()?;
        let copy = testing::prepare().join("copy.so");
        fs::copy(lavapipe.library(), &copy).unwrap();
        Some(format!("{}:{}", lavapipe.path.display(), lavapipe.copy_for(&copy)))
    });
    or_skip(MANIFESTS.as_deref().map(drivers), "its two devices are lavapipe, which is not installed")
}

/// The variables for a `malloc` that counts the driver's calls in [`allocations`]. NVIDIA's Vulkan driver hangs on it.
pub fn counting_malloc() -> Option<[(&'static str, &'static str); 3]> {
    static PATHS: LazyLock<Option<[PathBuf; 2]>> =
        LazyLock::new(|| Some([Manifest::lavapipe()?.path, compile("counting", include_str!("counting_malloc.c"))?]));
    let paths = or_skip(PATHS.as_ref(), "it replaces malloc, which takes lavapipe and a C compiler")?;
    let [manifest, library] = paths.each_ref().map(|path| path.to_str().unwrap());
    let [files, more_files] = drivers(manifest);
    Some([files, more_files, ("LD_PRELOAD", library)])
}

/// How often the driver's own code has allocated heap memory during `work`.
pub fn allocations(work: impl FnOnce()) -> u64 {
    // SAFETY: the library is preloaded, and the function has this type.
    let count = unsafe {
        let library = libloading::Library::new(env::var_os("LD_PRELOAD").unwrap()).unwrap();
        *library.get::<extern "C" fn(bool) -> u64>(b"count_allocations").unwrap()
    };
    count(true);
    work();
    count(false)
}
