//! Programs, and the state of their build on each device.

mod binary;
mod build;
mod capture;
mod entry;
mod executable;
mod pipelines;
mod sites;
mod source;
mod specialisation;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};
use scoria_compiler::Summary;
use scoria_scheduler::exit;

pub use binary::{Binary, BinaryKind};
pub(crate) use entry::Entry;
pub(crate) use executable::{Executable, link};
pub(crate) use specialisation::Words;

use crate::context::{Context, context_object};
use crate::device::Device;
use crate::error::{Result, ensure, error, fail};
use crate::lifetime::Lifetime;

/// A `cl_program`.
pub struct Program {
    lifetime: Lifetime,
    context: Arc<Context>,
    devices: Vec<Arc<Device>>,
    origin: ProgramInput,
    state: Mutex<State>,
    build_ended: Condvar,
}

context_object!(Program);

enum ProgramInput {
    Source(Vec<u8>),
    Il(Vec<u8>, Summary),
    Binary,
    Link,
}

struct State {
    /// One for each of the program's devices.
    builds: Vec<Build>,
    specializations: BTreeMap<u32, u64>,
    /// The number of kernel objects, which forbid another build.
    kernels: usize,
    /// The number of builds on the driver's own threads.
    background_builds: usize,
}

#[derive(Default)]
struct Build {
    status: BuildStatus,
    options: String,
    log: String,
    binary: Option<Binary>,
    executable: Option<Arc<Executable>>,
}

/// `CL_PROGRAM_BUILD_STATUS`, by its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    /// The last build, compilation or link succeeded.
    Success = 0,
    /// There has been none.
    #[default]
    None = -1,
    /// It failed.
    Error = -2,
    /// Another thread is at it.
    InProgress = -3,
}

/// What `clGetProgramBuildInfo` tells.
#[derive(Clone, Debug)]
pub struct BuildInfo {
    /// The last build's options.
    pub options: String,
    /// Its diagnostics.
    pub log: String,
    /// What kind of binary the device has, if any.
    pub binary_kind: Option<BinaryKind>,
    /// The bytes of program-scope variables in the `global` address space.
    pub variable_bytes: u64,
}

impl Program {
    fn new(context: &Arc<Context>, devices: Vec<Arc<Device>>, origin: ProgramInput) -> Self {
        let builds = devices.iter().map(|_| Build::default()).collect();
        let state = Mutex::new(State { builds, specializations: BTreeMap::new(), kernels: 0, background_builds: 0 });
        Self {
            lifetime: Lifetime::default(),
            context: context.clone(),
            devices,
            origin,
            state,
            build_ended: Condvar::new(),
        }
    }

    /// Its state once no build is left in the background. Many applications pass a callback and do not wait for it.
    fn built(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if state.background_builds > 0 {
            exit::resume();
            self.build_ended.wait_while(&mut state, |state| state.background_builds > 0);
        }
        state
    }

    /// A program of OpenCL C.
    pub fn with_source(context: &Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        Arc::new(Self::new(context, context.devices().to_vec(), ProgramInput::Source(source)))
    }

    /// A program of SPIR-V.
    pub fn with_il(context: &Arc<Context>, il: &[u8]) -> Result<Arc<Self>> {
        let summary = scoria_compiler::inspect(il).map_err(|cause| error!(CL_INVALID_VALUE, "{cause}"))?;
        Ok(Arc::new(Self::new(context, context.devices().to_vec(), ProgramInput::Il(il.to_vec(), summary))))
    }

    /// A program of one binary for each device. `report` hears the binaries' error codes.
    pub fn with_binaries(
        context: &Arc<Context>,
        devices: Vec<Arc<Device>>,
        binaries: &[&[u8]],
        report: impl FnOnce(&[i32]),
    ) -> Result<Arc<Self>> {
        devices.iter().try_for_each(|device| context.slot_of(device).map(drop))?;
        let decode = |bytes: &&[u8]| {
            ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "a binary is empty or null");
            Binary::decode(bytes)
        };
        let binaries: Vec<_> = binaries.iter().map(decode).collect();
        let code = |binary: &Result<_>| binary.as_ref().map_or_else(|error| error.code(), |_| opencl_sys::CL_SUCCESS);
        report(&binaries.iter().map(code).collect::<Vec<_>>());
        let mut program = Self::new(context, devices, ProgramInput::Binary);
        for (build, binary) in program.state.get_mut().builds.iter_mut().zip(binaries) {
            build.binary = Some(binary?);
        }
        Ok(Arc::new(program))
    }

    /// The devices that it can be built for.
    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    /// Its OpenCL C, or nothing.
    pub fn source(&self) -> &[u8] {
        if let ProgramInput::Source(source) = &self.origin { source } else { &[] }
    }

    /// The SPIR-V that it was made from, or nothing.
    pub fn il(&self) -> &[u8] {
        if let ProgramInput::Il(il, _) = &self.origin { il } else { &[] }
    }

    /// The binary for each device, empty where there is none.
    pub fn binaries(&self) -> Vec<Vec<u8>> {
        self.built().builds.iter().map(|build| build.binary.as_ref().map_or(Vec::new(), Binary::encode)).collect()
    }

    /// How its build for a device is going. Only this does not wait for one in the background.
    pub fn build_status(&self, device: &Device) -> Result<BuildStatus> {
        Ok(self.state.lock().builds[self.slot_of(device)?].status)
    }

    /// What came of its build for a device.
    pub fn build_info(&self, device: &Device) -> Result<BuildInfo> {
        let slot = self.slot_of(device)?;
        let build = &self.built().builds[slot];
        Ok(BuildInfo {
            options: build.options.clone(),
            log: build.log.clone() + &build.executable.as_ref().map_or(String::new(), |built| built.late_log()),
            binary_kind: build.binary.as_ref().map(|binary| binary.kind),
            variable_bytes: build.executable.as_ref().map_or(0, |built| built.variable_bytes()),
        })
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let executables = self.built().executables()?;
        Ok(executables[0].signatures().iter().filter(|own| !own.is_block).map(|own| own.name.clone()).collect())
    }

    /// Sets a specialization constant for later builds.
    pub fn specialize(&self, id: u32, value: &[u8]) -> Result<()> {
        let ProgramInput::Il(_, summary) = &self.origin else {
            fail!(CL_INVALID_PROGRAM, "the program is not from SPIR-V")
        };
        let Some(&(_, size)) = summary.spec_constants.iter().find(|&&(known, _)| known == id) else {
            fail!(CL_INVALID_SPEC_ID, "the module has no specialization constant {id}");
        };
        ensure!(value.len() == size, CL_INVALID_VALUE, "constant {id} takes {size} bytes, not {}", value.len());
        let value = value.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.state.lock().specializations.insert(id, value);
        Ok(())
    }

    fn slot_of(&self, device: &Device) -> Result<usize> {
        let slot = self.devices.iter().position(|member| **member == *device);
        slot.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    /// Holds off further builds, and returns the executables, of which there is at least one.
    pub(crate) fn attach(self: &Arc<Self>) -> Result<(Attachment, Vec<Arc<Executable>>)> {
        let mut state = self.built();
        let executables = state.executables()?;
        state.kernels += 1;
        Ok((Attachment(self.clone()), executables))
    }
}

impl State {
    fn executables(&self) -> Result<Vec<Arc<Executable>>> {
        let executables: Vec<_> = self.builds.iter().filter_map(|build| build.executable.clone()).collect();
        ensure!(!executables.is_empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
        Ok(executables)
    }
}

/// A kernel's hold on its program.
pub(crate) struct Attachment(pub Arc<Program>);

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0.state.lock().kernels -= 1;
    }
}
