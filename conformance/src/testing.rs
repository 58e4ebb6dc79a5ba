//! Runs tests on the built driver, under the Vulkan validation layers, with every shader checked by spirv-val.
//!
//! The driver is the `libscoria.so` of the test's own cargo profile, so build that first. With `OCL_ICD_VENDORS` set it
//! is whichever driver that names; a peer makes a good check of a test's expected values.

use std::{
    collections::HashSet,
    env, fs,
    io::{self, Write},
    ops::Deref,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::{Mutex, OnceLock, PoisonError},
    thread,
    time::Duration,
};

use crate::{Client, offline};

/// Marks the process that [`isolated`] starts.
const ISOLATED: &str = "CONFORMANCE_ISOLATED";
/// The seconds after which that process is stopped, unless this variable gives others.
const TIME_LIMIT: (&str, &str) = ("CONFORMANCE_TIME_LIMIT", "300");

/// The variable for an [`isolated`] test that counts Vulkan calls or makes them fail, through the test layer.
pub const WATCHED: [(&str, &str); 1] = [("CONFORMANCE_WATCHED", "1")];

static SCRATCH: OnceLock<PathBuf> = OnceLock::new();
static CHECKED: Mutex<Option<Checked>> = Mutex::new(None);

/// What some test has already answered for.
#[derive(Default)]
struct Checked {
    log_bytes: usize,
    shaders: HashSet<PathBuf>,
}

/// A client that fails its test, when dropped, if Vulkan was misused.
///
/// Tests share one Vulkan device, so run with `--test-threads=1` to be sure which one caused a message.
#[derive(Debug)]
pub struct TestClient(Option<Client>);

/// A fresh context and queue.
pub fn client() -> TestClient {
    let scratch = prepare();
    let client = Client::open().expect("no OpenCL device: is the driver built, and a Vulkan driver installed?");
    let validated = !validates() || scratch.join("validation.log").exists();
    assert!(validated || client.platform_name() != "Scoria", "the Vulkan validation layers are not installed");
    TestClient(Some(client))
}

impl Deref for TestClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        self.0.as_ref().expect("the client lives until the drop")
    }
}

impl Drop for TestClient {
    fn drop(&mut self) {
        self.0 = None;
        assert_valid();
    }
}

/// Whether lavapipe is acting as a GPU.
pub fn has_profile() -> bool {
    env::var_os("CONFORMANCE_PROFILE").is_some()
}

/// The value of `VK_INSTANCE_LAYERS` that validates nothing, and keeps the test layer if it has work to do.
pub fn own_layer() -> &'static str {
    if has_profile() || env::var_os(WATCHED[0].0).is_some() { "VK_LAYER_SCORIA_gpu" } else { "" }
}

/// The path of the test layer, which lies beside the driver.
pub fn layer_library() -> PathBuf {
    driver().with_file_name("libscoria_test_layer.so")
}

/// Whether the validation layers and spirv-val are used. Those of a self-test may be too old for the Vulkan driver.
fn validates() -> bool {
    env::var_os("CONFORMANCE_VALIDATION").is_none_or(|value| value != "0")
}

/// The variable that makes the loader find the test layer, after any others: it must lie below the validation layers.
fn find_own_layer(scratch: &Path) -> (&'static str, PathBuf) {
    let directory = scratch.join("vulkan/explicit_layer.d");
    let manifest = include_str!("../../platform/layer/vulkan/explicit_layer.d/scoria_gpu.json")
        .replace("libscoria_test_layer.so", &layer_library().to_string_lossy());
    fs::create_dir_all(&directory).and_then(|()| fs::write(directory.join("scoria_gpu.json"), manifest)).expect("room");
    let (name, earlier, own) = match env::var("VK_LAYER_PATH") {
        Ok(path) => ("VK_LAYER_PATH", path, directory.as_path()),
        Err(_) => ("XDG_DATA_DIRS", env::var("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share".into()), scratch),
    };
    (name, format!("{earlier}:{}", own.display()).into())
}

/// Fails if Vulkan has been misused since the last check.
#[track_caller]
pub fn assert_valid() {
    match complaints().join("\n") {
        text if text.is_empty() => {}
        text if thread::panicking() => eprintln!("{text}"),
        text => panic!("{text}"),
    }
}

/// The path of the built driver.
pub fn driver() -> PathBuf {
    let test = env::current_exe().expect("the test has a path");
    let places = test.ancestors().skip(2).take(1).map(Path::to_owned);
    let release = test.ancestors().nth(3).map(|target| target.join("release"));
    let mut drivers = places.chain(release).map(|directory| directory.join("libscoria.so"));
    drivers.find(|driver| driver.exists()).expect("libscoria.so is not built: run `cargo build --release`")
}

/// Sets up the environment, once, and returns this process's scratch directory. [`client`] calls it, and so must a
/// test that opens the loader by other means.
pub fn prepare() -> &'static Path {
    SCRATCH.get_or_init(|| {
        let scratch = tempfile::Builder::new().prefix("scoria-test-").tempdir().expect("a temporary directory").keep();
        let write = |name, text: String| fs::write(scratch.join(name), text).expect("room for a temporary file");
        let log = scratch.join("validation.log");
        let settings = [
            "debug_action = VK_DBG_LAYER_ACTION_LOG_MSG".into(),
            "report_flags = error,warn,perf".into(),
            "enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT,\
             VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT"
                .into(),
            "disables = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT".into(),
            format!("log_filename = {}", log.display()),
        ];
        write("vk_layer_settings.txt", settings.map(|line: String| format!("khronos_validation.{line}\n")).concat());
        fs::create_dir(scratch.join("shaders")).expect("a temporary directory");

        let validation = if validates() { "VK_LAYER_KHRONOS_validation" } else { "" };
        let mut variables = vec![
            ("VK_INSTANCE_LAYERS", format!("{validation}:{}", own_layer()).into()),
            ("VK_LAYER_SETTINGS_PATH", scratch.join("vk_layer_settings.txt")),
        ];
        variables.extend((!has_profile() && !own_layer().is_empty()).then(|| find_own_layer(&scratch)));
        let mut default = |name, value: &dyn Fn() -> PathBuf| {
            if env::var_os(name).is_none() {
                variables.push((name, value()));
            }
        };
        default("SCORIA_CACHE", &|| "0".into());
        default("SCORIA_DUMP", &|| scratch.join("shaders"));
        default("OCL_ICD_VENDORS", &|| {
            write("scoria.icd", driver().display().to_string());
            scratch.clone()
        });
        for (name, value) in variables {
            // SAFETY: Rust's readers of the environment take a lock, and no test has reached a C library yet.
            unsafe { env::set_var(name, value) };
        }
        // SAFETY: `finish` takes no arguments and never unwinds.
        unsafe { libc::atexit(finish) };
        scratch
    })
}

/// Fails the process for messages that came after the last test's check.
extern "C" fn finish() {
    let complaints = complaints();
    let _ = fs::remove_dir_all(prepare());
    if !complaints.is_empty() {
        eprintln!("{}", complaints.join("\n"));
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(1) };
    }
}

/// The validation messages and invalid shaders since the last call.
fn complaints() -> Vec<String> {
    let mut checked = CHECKED.lock().unwrap_or_else(PoisonError::into_inner);
    let checked = checked.get_or_insert_default();
    let mut complaints = Vec::new();

    let log = fs::read(prepare().join("validation.log")).unwrap_or_default();
    let new = String::from_utf8_lossy(log.get(checked.log_bytes..).unwrap_or_default());
    let lines: Vec<_> = new.lines().filter(|line| !line.is_empty()).collect();
    let starts_message = |line: &str| line.contains("Validation ") && line.contains(": [ ");
    let messages = lines.chunk_by(|_, next| !starts_message(next)).map(|lines| lines.join("\n"));
    let messages = messages.filter(|message| !is_about_the_layer(message));
    complaints.extend(messages.map(|message| format!("Vulkan validation: {message}")));
    checked.log_bytes = log.len();

    let dump = env::var_os("SCORIA_DUMP").filter(|_| validates()).unwrap_or_default();
    for shader in fs::read_dir(dump).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if shader.extension().is_some_and(|extension| extension == "spv") && checked.shaders.insert(shader.clone()) {
            let validate = || {
                offline::filter("spirv-val", "--target-env vulkan1.1spv1.4 -", &fs::read(&shader).unwrap_or_default())
            };
            // Another test's thread may be halfway through writing it.
            let again = |_| {
                thread::sleep(Duration::from_millis(500));
                validate()
            };
            complaints.extend(validate().or_else(again).err().map(|error| format!("{}: {error}", shader.display())));
        }
    }
    complaints
}

/// A layer that is older than the Vulkan driver objects to valid queries about extensions that it has never heard of.
/// A new one objects to the settings that old ones need, and to vulkano's asking a device for every function there is.
fn is_about_the_layer(message: &str) -> bool {
    let is_query =
        ["vkGetPhysicalDeviceProperties2", "vkGetPhysicalDeviceFeatures2"].map(|call| message.contains(call));
    (is_query.contains(&true) && message.contains("unknown VkStructureType"))
        || ["VALIDATION-SETTINGS", "WARNING-vkGetDeviceProcAddr-device"].iter().any(|id| message.contains(id))
}

/// Says that the calling test cannot run on this machine, and why. That fails it, unless `CONFORMANCE_MAY_SKIP` is set.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(env::var_os("CONFORMANCE_MAY_SKIP").is_some(), "{reason}");
    // The test harness would hide what `println` writes.
    let _ = writeln!(io::stderr(), "skipped {}: {reason}", thread::current().name().unwrap_or("a test"));
}

/// Runs `body` in a process of its own with `variables` set, asserts that it succeeds, and returns what it printed.
///
/// The child runs the calling test again from its start and exits at this call, so make it the test's first step.
#[track_caller]
pub fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> Printed {
    if env::var_os(ISOLATED).is_some() {
        body();
        std::process::exit(0);
    }
    let scratch = prepare();
    let mut command = Command::new("timeout");
    command.arg(env::var(TIME_LIMIT.0).as_deref().unwrap_or(TIME_LIMIT.1));
    command.arg(env::current_exe().expect("the test has a path"));
    command.args(["--exact", thread::current().name().expect("a test's thread has its name"), "--nocapture"]);
    if env::var_os("SCORIA_DUMP").is_some_and(|dump| Path::new(&dump).starts_with(scratch)) {
        command.env_remove("SCORIA_DUMP");
    }
    let output = command.env(ISOLATED, "1").envs(variables.iter().copied()).output();
    let Output { status, stdout, stderr } = output.expect("the test can start itself");
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(status.success(), "the child ended with {status}\n{stdout}{stderr}");
    assert!(stdout.contains("running 1 test"), "the child found no test to run\n{stdout}");
    Printed { stdout, stderr }
}

/// The shaders that the driver has dumped in this process, of the kernels whose files' names start with `prefix`.
pub fn shaders(prefix: &str) -> Vec<Vec<u8>> {
    let dump = env::var_os("SCORIA_DUMP").expect("the process is prepared");
    let is_chosen = |name: &str| name.starts_with(prefix) && name.ends_with(".spv");
    let files = fs::read_dir(dump).into_iter().flatten().flatten();
    let chosen = files.filter(|file| is_chosen(&file.file_name().to_string_lossy()));
    chosen.map(|file| fs::read(file.path()).expect("a dumped shader can be read")).collect()
}

/// The output of an [`isolated`] test.
#[derive(Debug)]
pub struct Printed {
    /// Its standard output, after the test harness's own first lines.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}
