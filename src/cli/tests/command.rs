//! The `scoria` command, as a user meets it. The driver must have been built beside it.

use std::fs;
use std::path::Path;
use std::process::Command;

use scoria_conformance::offline;
use tempfile::TempDir;

const KERNELS: &str = "
    #include \"factor.h\"
    kernel void scale(global int *x) { x[get_global_id(0)] *= FACTOR; }
    kernel void shade(read_only image2d_t image, sampler_t sampler, local float4 *shared, global float4 *out) {
        shared[get_local_id(0)] = read_imagef(image, sampler, out[get_local_id(0)].xy);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = shared[0];
    }";

/// A directory to work in, with a cache of its own and no vendor file.
struct Sandbox(TempDir);

struct Ran {
    status: i32,
    bytes: Vec<u8>,
    /// Standard output, then standard error.
    text: String,
}

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("source/kernels.cl", KERNELS);
        sandbox.write("source/factor.h", "#define FACTOR (BASE + 1)");
        sandbox
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn scoria(&self, arguments: &str) -> Ran {
        self.scoria_with(&[], &arguments.split_whitespace().collect::<Vec<_>>())
    }

    fn scoria_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scoria"));
        command.args(arguments).current_dir(self.path()).env_remove("SCORIA_CACHE").env_remove("LD_LIBRARY_PATH");
        command.env("XDG_CACHE_HOME", self.path()).env("OCL_ICD_VENDORS", self.path().join("vendors"));
        let output = command.envs(variables.iter().copied()).output().unwrap();
        let text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        Ran { status: output.status.code().expect("it did not crash"), bytes: output.stdout, text }
    }
}

impl Ran {
    #[track_caller]
    fn expect(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, status, "{}", self.text);
        let text = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            assert!(text.contains(phrase), "no `{phrase}` in:\n{}", self.text);
        }
    }

    /// The shader that it wrote, which must be valid, as text.
    #[track_caller]
    fn shader(&self) -> String {
        self.expect(0, &[]);
        offline::filter("spirv-val", "--target-env vulkan1.1spv1.4 -", &self.bytes).unwrap();
        String::from_utf8(offline::filter("spirv-dis", "-", &self.bytes).unwrap()).unwrap()
    }
}

#[test]
fn help_and_completions_name_every_command() {
    let sandbox = Sandbox::new();
    for arguments in ["--help", "completions bash", "completions zsh", "completions fish"] {
        sandbox.scoria(arguments).expect(0, &["doctor", "run", "profile", "translate", "statistics", "cache"]);
    }
    sandbox.scoria("--version").expect(0, &[env!("CARGO_PKG_VERSION")]);
    sandbox.scoria("").expect(2, &["Usage"]);
    sandbox.scoria("mend").expect(2, &["mend"]);
}

#[test]
fn run_makes_scoria_the_only_platform() {
    let ran = Sandbox::new().scoria("run -- clinfo --list");
    ran.expect(0, &["Platform #0: Scoria", "Device #0"]);
    assert!(!ran.text.contains("Platform #1"));
}

#[test]
fn run_passes_on_arguments_and_the_status() {
    let sandbox = Sandbox::new();
    sandbox.scoria_with(&[], &["run", "sh", "-c", "echo \"[$0]\"; exit 7", "--help me"]).expect(7, &["[--help me]"]);
    sandbox.scoria("run -- no-such-program").expect(127, &["cannot run no-such-program"]);
    sandbox.scoria("run -- source/factor.h").expect(126, &["Permission denied"]);
}

#[test]
fn the_doctor_runs_a_kernel_and_misses_the_vendor_file() {
    let phrases = ["ok Test kernel from SPIR-V", "ok Test kernel from source", "warning Vendor files", "scoria run --"];
    Sandbox::new().scoria("doctor").expect(0, &phrases);
}

#[test]
fn the_doctor_tells_vendor_files_apart() {
    let sandbox = Sandbox::new();
    let driver = Path::new(env!("CARGO_BIN_EXE_scoria")).with_file_name("libscoria.so");
    sandbox.write("vendors/good.icd", format!("{}\n", driver.display()));
    sandbox.write("vendors/other.icd", "libother.so\n");
    sandbox.write("vendors/stale.icd", "/gone/libscoria.so\n");
    let phrases =
        ["good.icd names this driver", "other.icd names another driver", "/gone/libscoria.so, which is missing"];
    sandbox.scoria("doctor").expect(0, &phrases);
}

#[test]
fn the_doctor_names_the_variables_that_hide_or_outrank_scoria() {
    let sandbox = Sandbox::new();
    sandbox.write("vendors/scoria.icd", "/opt/libscoria.so\n");
    let outranked = sandbox.scoria_with(&[("OCL_ICD_FILENAMES", "libother.so")], &["doctor"]);
    outranked.expect(0, &["warning Order OCL_ICD_FILENAMES names libother.so, which outranks Scoria"]);
    sandbox
        .scoria_with(&[("OCL_ICD_VENDORS", "source")], &["doctor"])
        .expect(0, &["warning Vendor files", "OCL_ICD_VENDORS"]);
}

#[test]
fn the_doctor_fails_without_a_vulkan_driver() {
    let variables = [("VK_ICD_FILENAMES", "/none.json"), ("VK_DRIVER_FILES", "/none.json")];
    Sandbox::new().scoria_with(&variables, &["doctor"]).expect(1, &["FAILED Devices", "mesa-vulkan-drivers"]);
}

#[test]
fn the_doctor_says_why_it_passes_a_device_over() {
    let layers = concat!(env!("CARGO_MANIFEST_DIR"), "/../../platform/layer/vulkan/explicit_layer.d");
    let built = Path::new(env!("CARGO_BIN_EXE_scoria")).parent().unwrap().to_str().unwrap();
    let variables = [
        ("VK_LAYER_PATH", layers),
        ("VK_INSTANCE_LAYERS", "VK_LAYER_SCORIA_gpu"),
        ("LD_LIBRARY_PATH", built),
        ("CONFORMANCE_PROFILE", "vulkan-1.0"),
    ];
    let phrases = ["FAILED Devices", "is passed over, as it lacks Vulkan 1.1"];
    Sandbox::new().scoria_with(&variables, &["doctor"]).expect(1, &phrases);
}

#[test]
fn the_doctor_warns_without_clang_and_still_runs_spirv() {
    let ran = Sandbox::new().scoria_with(&[("SCORIA_CLANG", "/no/clang")], &["doctor"]);
    ran.expect(0, &["warning Clang SCORIA_CLANG names `/no/clang`", "apt install", "ok Test kernel from SPIR-V"]);
    assert!(!ran.text.contains("from source"));
}

#[test]
fn translate_makes_a_shader_from_source_or_spirv() {
    let sandbox = Sandbox::new();
    let shader = sandbox.scoria("translate source/kernels.cl -k scale --options -DBASE=1234 --group-size 4,8").shader();
    assert!(shader.contains("LocalSize 32 1 1") && shader.contains(" 1235\n"), "{shader}");

    let source = "kernel __attribute__((reqd_work_group_size(3, 1, 1))) void fill(global int *x) { *x = 4321; }";
    sandbox.write("fill.spv", offline::compile(source, "-O2"));
    let shader = sandbox.scoria("translate fill.spv").shader();
    assert!(shader.contains("LocalSize 3 1 1") && shader.contains(" 4321\n"), "{shader}");
    sandbox.scoria("translate fill.spv -o out.spv").expect(0, &[]);
    assert_eq!(fs::read(sandbox.path().join("out.spv")).unwrap(), sandbox.scoria("translate fill.spv").bytes);
    sandbox.scoria("translate fill.spv --group-size 4").expect(1, &["requires groups of [3, 1, 1]"]);
}

#[test]
fn translate_compiles_the_launch_into_the_shader() {
    let sandbox = Sandbox::new();
    let shader =
        |launch| sandbox.scoria(&format!("translate source/kernels.cl -k shade --options -DBASE {launch}")).shader();
    let launches = ["", "--sampler repeat,normalized,linear", "--image-format bgra,unorm8", "--local-bytes 4096"];
    let shaders = launches.map(shader);
    assert!(shaders[1..].iter().all(|other| *other != shaders[0]));
}

#[test]
fn translate_shows_the_ir_after_each_pass_that_it_lists() {
    let sandbox = Sandbox::new();
    let translate =
        |option: &str| sandbox.scoria(&format!("translate source/kernels.cl -k scale --options -DBASE=76 {option}"));
    let passes = translate("--list-passes").text;
    let (first, last) = (passes.lines().next().unwrap(), passes.lines().last().unwrap());
    let [early, late] = [first, last].map(|pass| translate(&format!("--after {pass}")));
    early.expect(0, &["scale"]);
    late.expect(0, &["scale", "77"]);
    assert_ne!(early.text, late.text);
    translate("--after polish").expect(1, &["no pass `polish`", first]);
}

#[test]
fn translate_explains_bad_input() {
    let sandbox = Sandbox::new();
    sandbox.write("short.spv", 0x0723_0203u32.to_le_bytes());
    sandbox.write("empty.cl", "");
    for (arguments, status, phrase) in [
        ("missing.cl", 1, "missing.cl: No such file"),
        ("short.spv", 1, "scoria: "),
        ("empty.cl", 1, "has no kernel"),
        ("source/kernels.cl", 1, "undeclared identifier 'BASE'"),
        ("source/kernels.cl --options -DBASE", 1, "one of: scale, shade"),
        ("source/kernels.cl --options -fplugin=x", 1, "-fplugin=x"),
        ("source/kernels.cl --device 99", 1, "no device 99"),
        ("source/kernels.cl --group-size 0", 2, "from 1 to"),
        ("source/kernels.cl --image-format rgb", 2, "rgba,unorm8"),
        ("source/kernels.cl --sampler clamp,cubic", 2, "`cubic`"),
    ] {
        sandbox.scoria(&format!("translate {arguments}")).expect(status, &[phrase]);
    }
}

#[test]
fn cache_counts_and_clears_only_the_drivers_entries() {
    let sandbox = Sandbox::new();
    sandbox.scoria("cache").expect(0, &["/scoria: 0 entries"]);
    // It probes the device, and the driver keeps the answer.
    sandbox.scoria("translate source/kernels.cl -k scale --options -DBASE").expect(0, &[]);
    sandbox.write("scoria/0f/entry", vec![0; 3 << 19]);
    sandbox.write("scoria/notes/mine", "kept");
    sandbox.scoria("cache").expect(0, &[": 2 entries, 1.5 MiB"]);
    sandbox.scoria("cache clear").expect(0, &["deleted 2 entries"]);
    sandbox.scoria("cache").expect(0, &[": 0 entries"]);
    assert!(sandbox.path().join("scoria/notes/mine").exists());
    sandbox.scoria_with(&[("SCORIA_CACHE", "0")], &["cache"]).expect(1, &["SCORIA_CACHE"]);
}

#[test]
fn profile_adds_up_the_processes_of_a_program_and_passes_on_its_status() {
    let sandbox = Sandbox::new();
    let script = "export _SCORIA_DOCTOR_STEP='kernel 0 source'; \"$0\" doctor && \"$0\" doctor; exit 3";
    let arguments = ["profile", "--trace", "all.json", "--", "sh", "-c", script, env!("CARGO_BIN_EXE_scoria")];
    let ran = sandbox.scoria_with(&[], &arguments);
    ran.expect(3, &["squares 2 ", "read buffer 2 ", " 8.00 kB ", "compile source 2 ", "probe 1 ", "Busy Idle"]);
    assert!(!String::from_utf8_lossy(&ran.bytes).contains("squares"), "the table is not the program's output");

    let events: Vec<serde_json::Value> =
        serde_json::from_slice(&fs::read(sandbox.path().join("all.json")).unwrap()).unwrap();
    let launches: Vec<_> = events.iter().filter(|event| event["name"] == "squares").collect();
    assert!(launches.len() == 2 && launches[0]["pid"] != launches[1]["pid"], "{launches:?}");
}

#[test]
fn profile_outlives_an_interrupt_and_explains_what_it_cannot_do() {
    let sandbox = Sandbox::new();
    let interrupted =
        sandbox.scoria_with(&[], &["profile", "-o", "table.txt", "sh", "-c", "kill -INT $PPID; kill -TERM $$"]);
    assert_eq!((interrupted.status, interrupted.text.as_str()), (143, ""));
    assert!(fs::read_to_string(sandbox.path().join("table.txt")).unwrap().contains("It gave Scoria nothing to do"));
    sandbox.scoria("profile -- no-such-program").expect(127, &["cannot run no-such-program"]);
    sandbox.scoria("profile --trace no/where.json -- true").expect(125, &["no/where.json"]);
}
