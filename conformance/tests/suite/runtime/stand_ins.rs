//! Libraries that stand in for the system's: a second lavapipe, one that fails on request, and a counting `malloc`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::{env, fs, panic};

use scoria_conformance::testing;

/// The manifest of a Vulkan driver.
struct Manifest {
    path: PathBuf,
    text: String,
}

impl Manifest {
    /// That of the lavapipe under test, or else of the system's.
    fn lavapipe() -> Self {
        let installed =
            fs::read_dir("/usr/share/vulkan/icd.d").into_iter().flatten().map(|entry| entry.unwrap().path());
        let chosen = env::var_os("VK_ICD_FILENAMES").unwrap_or_default();
        let is_lavapipe =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("lvp"));
        let path = env::split_paths(&chosen).chain(installed).find(is_lavapipe).expect("lavapipe is installed");
        Self { text: fs::read_to_string(&path).unwrap(), path }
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

fn compile(name: &str, source: &str, arguments: &[String]) -> PathBuf {
    let [path, library] = ["c", "so"].map(|extension| testing::prepare().join(name).with_extension(extension));
    fs::write(&path, source).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(path).arg("-ldl").args(arguments);
    assert!(cc.status().expect("a C compiler is installed").success());
    library
}

// Each library is made once only: a second would overwrite it while another test's child loads it.

/// The variables for lavapipe and a copy of it. The loader would list one library only once.
pub fn two_lavapipes() -> [(&'static str, &'static str); 2] {
    static MANIFESTS: LazyLock<String> = LazyLock::new(|| {
        let (lavapipe, copy) = (Manifest::lavapipe(), testing::prepare().join("copy.so"));
        fs::copy(lavapipe.library(), &copy).unwrap();
        format!("{}:{}", lavapipe.path.display(), lavapipe.copy_for(&copy))
    });
    drivers(&MANIFESTS)
}

/// The variables for a lavapipe whose calls [`inject`] can make fail, [`holding`] can stall, and [`calls`] counts.
pub fn faulty_lavapipe() -> [(&'static str, &'static str); 2] {
    static MANIFEST: LazyLock<String> = LazyLock::new(|| {
        let lavapipe = Manifest::lavapipe();
        let driver = format!("-DDRIVER={:?}", lavapipe.library());
        lavapipe.copy_for(&compile("faulty", include_str!("faulty_driver.c"), &[driver]))
    });
    drivers(&MANIFEST)
}

fn faulty_variable(name: &str) -> &'static AtomicI32 {
    let path = Path::new(&env::var_os("VK_ICD_FILENAMES").unwrap()).with_extension("so");
    // SAFETY: the Vulkan loader keeps the library open, and the symbol is one of its atomic integers.
    unsafe { &**libloading::Library::new(path).unwrap().get::<*const AtomicI32>(name.as_bytes()).unwrap() }
}

/// Makes a Vulkan function return `result` from now on; zero mends it.
pub fn inject(function: &str, result: i32) {
    faulty_variable(&format!("fault_{function}")).store(result, SeqCst);
}

/// Keeps any thread that calls a Vulkan function waiting there until `work` has ended.
pub fn holding<T>(function: &str, work: impl FnOnce() -> T) -> T {
    let hold = faulty_variable(&format!("hold_{function}"));
    hold.store(1, SeqCst);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(work));
    hold.store(0, SeqCst);
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// How often some Vulkan functions are called during `work`.
pub fn calls<const N: usize>(functions: [&str; N], work: impl FnOnce()) -> [i32; N] {
    let counters = functions.map(|function| faulty_variable(&format!("calls_{function}")));
    counters.iter().for_each(|counter| counter.store(0, SeqCst));
    work();
    counters.map(|counter| counter.load(SeqCst))
}

/// The variable for a `malloc` that counts the driver's calls in [`allocations`].
pub fn counting_malloc() -> [(&'static str, &'static str); 1] {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| compile("counting", include_str!("counting_malloc.c"), &[]));
    [("LD_PRELOAD", LIBRARY.to_str().unwrap())]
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
