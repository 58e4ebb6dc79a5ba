//! One contender running one benchmark, in a process of its own: two drivers' LLVMs cannot share one.
//!
//! The parent writes a round's number and reads back its time in seconds. When its input ends, the worker checks its
//! results and exits with success only if they are right.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use rustix::time::{ClockId, clock_gettime};
use scoria_conformance::{Client, cl3::device};

use crate::{
    Result,
    catalogue::{self, Benchmark, Make, Task, Variant},
    clblast, clfft, hashcat,
    opencl::OpenCl,
    several,
    transfer::{self, Transfer},
    vulkan::Vulkan,
    workload::{Engine, Workload},
};

/// The first argument of a worker's command line.
pub const FLAG: &str = "--worker";
const UNSUPPORTED: &str = "unsupported";
const TIME_LIMIT_SECONDS: &str = "600";
/// In a shorter sample, the clock and the wait would count for too much.
const LEAST_SAMPLE_SECONDS: f64 = 0.002;

/// Something that can run benchmarks.
pub struct Contender {
    pub name: String,
    pub role: Role,
    /// Its vendor file and its caches.
    pub home: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    OpenCl,
    /// OpenCL with a buffer in place of a pipe, or `memcpy` in place of a transfer.
    Copy,
    Shader,
    /// OpenCL with `-cl-denorms-are-zero`.
    Flushing,
    /// Scoria with no limit on the time of a submission.
    Unbounded,
    /// OpenCL with each kernel's result awaited before the next kernel is created.
    InTurn,
    /// OpenCL with launches enqueued in place of a command buffer.
    Enqueued,
}

impl Role {
    /// Scoria itself, then its baselines.
    pub const ALL: [Self; 7] =
        [Self::OpenCl, Self::Shader, Self::Copy, Self::Flushing, Self::Unbounded, Self::InTurn, Self::Enqueued];

    pub fn word(self) -> &'static str {
        match self {
            Self::OpenCl => "opencl",
            Self::Copy => "copy",
            Self::Shader => "shader",
            Self::Flushing => "flushing",
            Self::Unbounded => "unbounded",
            Self::InTurn => "in-turn",
            Self::Enqueued => "enqueued",
        }
    }

    pub fn runs(self, task: Task) -> bool {
        match self {
            Self::OpenCl => true,
            Self::Copy => matches!(task, Task::Pipe(..) | Task::Transfer(_)),
            Self::Shader => matches!(
                task,
                Task::Kernel(..)
                    | Task::Launch(_)
                    | Task::Replay(_)
                    | Task::Pipe(..)
                    | Task::Transfer(Transfer::Write | Transfer::Read)
            ),
            Self::Flushing => task.has_doubles(),
            Self::Unbounded => matches!(task, Task::Long(_)),
            Self::InTurn => matches!(task, Task::Several),
            Self::Enqueued => matches!(task, Task::Replay(_) | Task::ReplayCost(_)),
        }
    }

    fn make(self, make: Make, round: u32) -> Workload {
        let mut workload = make(Variant { round, copy: self == Self::Copy });
        if self == Self::Flushing {
            workload.defines += " -cl-denorms-are-zero";
        }
        workload
    }
}

/// The parent's end.
pub struct Worker {
    child: Child,
    answers: io::Lines<BufReader<ChildStdout>>,
}

fn command(home: &Path) -> Result<Command> {
    let mut command = Command::new("timeout");
    command.args(["--foreground", TIME_LIMIT_SECONDS]).arg(env::current_exe()?).arg(FLAG);
    command.env("OCL_ICD_VENDORS", home).env("XDG_CACHE_HOME", home).env_remove("OCL_ICD_FILENAMES");
    command.env_remove("SCORIA_CACHE").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit());
    Ok(command)
}

/// The names of the platform and the device that a worker gets for the driver in `home`.
pub fn names(home: &Path) -> Result<[String; 2]> {
    let output = command(home)?.output()?;
    let names = String::from_utf8(output.stdout)?;
    let (platform, device) =
        names.trim().split_once('\n').filter(|_| output.status.success()).ok_or("it has no device")?;
    Ok([platform.into(), device.into()])
}

impl Worker {
    /// Starts a worker and waits until it is ready. Returns nothing if the contender lacks a feature.
    pub fn start(contender: &Contender, benchmark: &Benchmark, device: &str) -> Result<Option<Self>> {
        let mut command = command(&contender.home)?;
        if contender.role == Role::Unbounded {
            command.env("SCORIA_SUBMISSION_MS", "0");
        }
        let mut child = command.args([contender.role.word(), benchmark.name, device]).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
        let mut worker = Self { child, answers };
        if worker.answer()? == UNSUPPORTED { worker.finish().map(|()| None) } else { Ok(Some(worker)) }
    }

    /// Takes one sample.
    pub fn time(&mut self, round: u32) -> Result<f64> {
        writeln!(self.child.stdin.as_ref().ok_or("no pipe")?, "{round}")?;
        Ok(self.answer()?.parse()?)
    }

    /// Has the worker check its results.
    pub fn finish(mut self) -> Result<()> {
        self.wait()
    }

    fn wait(&mut self) -> Result<()> {
        let status = self.child.wait()?;
        if status.success() { Ok(()) } else { Err(format!("its process ended with {status}").into()) }
    }

    fn answer(&mut self) -> Result<String> {
        match self.answers.next() {
            Some(line) => Ok(line?),
            None => self.wait().and(Err("its process ended early".into())),
        }
    }
}

/// The worker's end.
pub fn serve(arguments: &[String]) -> Result<()> {
    let [role, name, device] = arguments else {
        let cl = Client::open()?;
        println!("{}\n{}", cl.platform_name(), cl.info::<String>(device::CL_DEVICE_NAME));
        return Ok(());
    };
    let task = catalogue::ALL.iter().find(|benchmark| benchmark.name == name).ok_or("no such benchmark")?.task;
    let role = Role::ALL.into_iter().find(|known| known.word() == role).ok_or("no such role")?;
    match task {
        _ if task.has_doubles() && !Client::open()?.has_extension("cl_khr_fp64") => unsupported(),
        Task::Kernel(make, _)
        | Task::Launch(make)
        | Task::Pipe(make, _)
        | Task::Long(make)
        | Task::Replay(make)
        | Task::ReplayCost(make) => repeat(role.make(make, 0), task, role, device),
        Task::Build(make, ..) | Task::Growth(make) => build(make, role),
        Task::Transfer(_) if role == Role::Copy => transfer::copy(),
        Task::Transfer(transfer) if role == Role::Shader => transfer.serve_staged(device),
        Task::Transfer(transfer) => transfer.serve(),
        Task::Call(call) => call.serve(),
        Task::Several => several::serve(role == Role::InTurn),
        Task::Clblast(side, process) => clblast::serve(side, process),
        Task::Hashcat => answer_rounds(|_| hashcat::find_word()).map(drop),
        Task::HashcatSpeed => hashcat::serve_speed(),
        Task::Clfft => clfft::serve(),
        Task::Python(script) => {
            // OpenCV would otherwise take only a GPU.
            Err(Command::new("python3")
                .args(["-c", script, name])
                .env("OPENCV_OPENCL_DEVICE", ":GPU|CPU:0")
                .exec()
                .into())
        }
    }
}

fn unsupported() -> Result<()> {
    println!("{UNSUPPORTED}");
    Ok(())
}

fn repeat(mut workload: Workload, task: Task, role: Role, device: &str) -> Result<()> {
    let replays = matches!(task, Task::Replay(_) | Task::ReplayCost(_)) && role != Role::Enqueued;
    let serve = |engine: &mut dyn Engine, workload: &mut Workload| {
        if replays {
            engine.record(workload)?;
        }
        let runs = match task {
            Task::Kernel(..) | Task::Pipe(..) => answer_sized_rounds(|times| {
                workload.batch = times;
                time(|| engine.run(workload))
            }),
            _ => answer_rounds(|_| {
                let work = || (0..workload.waits).try_for_each(|_| engine.run(workload));
                let seconds = if matches!(task, Task::ReplayCost(_)) { thread_time(work) } else { time(work) }?;
                Ok(seconds / f64::from(workload.waits))
            }),
        }?;
        (workload.check)(&engine.read(workload.output)?, runs)
    };
    if role == Role::Shader {
        return match workload.shader {
            "" => unsupported(),
            _ => serve(&mut Vulkan::new(device, &workload)?, &mut workload),
        };
    }
    let cl = Client::open()?;
    let pipe_arguments = device::get_device_info(cl.device(), device::CL_DEVICE_MAX_PIPE_ARGS).map_or(0, u32::from);
    let lacks_images = !workload.images.is_empty() && cl.info::<u32>(device::CL_DEVICE_IMAGE_SUPPORT) == 0;
    if lacks_images
        || (replays && !cl.has_extension("cl_khr_command_buffer"))
        || (workload.pipe.is_some() && pipe_arguments == 0)
    {
        return unsupported();
    }
    serve(&mut OpenCl::new(&cl, &cl.new_queue(), &workload)?, &mut workload)
}

fn build(make: Make, role: Role) -> Result<()> {
    let cl = Client::open()?;
    let queue = cl.new_queue();
    let sample = |round| {
        let workload = role.make(make, round);
        let start = Instant::now();
        let mut engine = OpenCl::new(&cl, &queue, &workload)?;
        engine.run(&workload)?;
        let output = engine.read(workload.output)?;
        let seconds = start.elapsed().as_secs_f64();
        (workload.check)(&output, 1).map(|()| seconds)
    };
    answer_rounds(sample).map(drop)
}

/// The seconds that `work` takes.
pub fn time(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// The seconds that `work` keeps this thread on a CPU.
fn thread_time(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime));
    let start = now()?;
    work()?;
    Ok((now()? - start).as_secs_f64())
}

/// Answers with the time of one run, from a `sample` of as many as take long enough. Returns how many there have been.
pub fn answer_sized_rounds(mut sample: impl FnMut(u32) -> Result<f64>) -> Result<u32> {
    let mut times = 1;
    let mut runs = 0;
    answer_rounds(|_| {
        loop {
            let seconds = sample(times)?;
            runs += times;
            if seconds >= LEAST_SAMPLE_SECONDS {
                return Ok(seconds / f64::from(times));
            }
            times *= 2;
        }
    })?;
    Ok(runs)
}

/// Returns how many samples were taken.
pub fn answer_rounds(mut sample: impl FnMut(u32) -> Result<f64>) -> Result<u32> {
    println!("ready");
    io::stdin().lines().try_fold(0, |samples, round| {
        println!("{}", sample(round?.parse()?)?);
        Ok(samples + 1)
    })
}
