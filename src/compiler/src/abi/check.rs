//! What a shader that checks itself is given, and how it reports.
//!
//! Each [`Test`] in the shader has a record in the memory at [`CheckInput::Reports`], which is zero at launch. Every
//! failure adds to the record's count, and the first fills in the rest.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The checks that are compiled into a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks {
    /// Accesses outside an object, an image or a reservation, and writes to read-only memory.
    pub bounds: bool,
    /// Data races on `local` and `global` memory.
    pub races: bool,
    /// Barriers that part of a group misses.
    pub barriers: bool,
    /// Reads of `local` memory that nothing wrote.
    pub uninitialised: bool,
}

impl Checks {
    /// Turns on what `SCORIA_CHECK` calls `name`, and tells whether there is such a check.
    pub fn enable(&mut self, name: &str) -> bool {
        match name {
            "bounds" => self.bounds = true,
            "races" => self.races = true,
            "barriers" => self.barriers = true,
            "uninitialised" | "uninitialized" => self.uninitialised = true,
            "all" => *self = Self { bounds: true, races: true, barriers: true, uninitialised: true },
            _ => return false,
        }
        // Only an access that lies within its object has shadow memory.
        self.bounds |= self.races || self.uninitialised;
        true
    }

    /// Whether any is on.
    pub fn any(self) -> bool {
        self != Self::default()
    }
}

/// An instruction, by its offset in words within all of a program's modules, one after another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site(pub u32);

impl Site {
    /// That of the compiler's own code, and of all code in a program without checks.
    pub const NONE: Self = Self(0);
}

/// A 64-bit value that the launcher supplies.
///
/// An *extent* is a run of global memory. Each argument has one, by its index. The next is the program's data, and the
/// rest are what pointers in memory may lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CheckInput {
    /// The address of a [`Record`] for each test.
    Reports,
    /// The address of an [`Extent`] for each.
    Extents,
    /// The number of those.
    ExtentCount,
    /// How far into its extent an argument points.
    Offset(u16),
    /// An extent's [`Extent::size`], or the size of the `local` argument with this index.
    Size(u16),
    /// An extent's [`Extent::writes`].
    Writes(u16),
    /// An extent's [`Extent::shadow`].
    Shadow(u16),
    /// How many bytes at the start of each extent have shadow memory.
    ShadowedBytes,
    /// The bits below the work-item in a tag of global memory's shadow.
    TagShift,
}

impl CheckInput {
    pub(crate) fn is_address(self) -> bool {
        matches!(self, Self::Reports | Self::Extents | Self::Shadow(_))
    }
}

/// An entry in the table of extents.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    /// Its address.
    pub start: u64,
    /// Its bytes.
    pub size: u64,
    /// One of [`Writes`].
    pub writes: u64,
    /// The address of its first cell of shadow memory, which is zero at launch. Null if it has none.
    pub shadow: u64,
}

/// What becomes of a write that lies within an object.
#[derive(Clone, Copy, Debug)]
pub enum Writes {
    /// It is reported and does not happen, since the memory may be protected.
    Dropped,
    /// It is reported and happens, as it does with no check. Applications such as hashcat rely on that.
    Reported,
    /// It happens.
    Allowed,
}

/// The size of a cell of shadow memory, which remembers the latest accesses to one [granule](Instrumentation::granule).
pub const CELL_BYTES: u64 = 28;
/// The values of [`CheckInput::TagShift`] that a shader can work with. The greatest also serves for `local` memory.
pub const TAG_SHIFTS: std::ops::RangeInclusive<u32> = 3..=17;

/// The low bits of a work-item's number that hold its linear local id. The rest are its group's linear id.
pub fn local_id_bits(enqueued_group_size: [u32; 3]) -> u32 {
    enqueued_group_size.into_iter().product::<u32>().next_power_of_two().ilog2()
}

/// What decides the addresses that a launch computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchValues {
    /// The first global id.
    pub offset: [u64; 3],
    /// The number of work-items in each dimension.
    pub global_size: [u64; 3],
    /// That of a full group.
    pub group_size: [u32; 3],
    /// In parameter order.
    pub arguments: Vec<ArgumentValue>,
}

/// One argument of a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgumentValue {
    /// One that is passed by value, in whole words.
    Bytes(Vec<u8>),
    /// Any other.
    Pointer {
        /// See [`CheckInput::Offset`].
        offset: u64,
        /// See [`Extent::size`].
        size: u64,
        /// Whether writes are [`Writes::Allowed`].
        is_writable: bool,
    },
}

/// What has been compiled into a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instrumentation {
    /// In the order of their records.
    pub tests: Vec<Test>,
    /// What [`Record::object`] counts.
    pub objects: Vec<Object>,
    /// The bytes of global memory that share a cell of shadow memory, or zero if none is needed.
    pub granule: u64,
}

/// One thing that may go wrong at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Test {
    /// The instruction.
    pub site: Site,
    /// What it means if the test fails.
    pub defect: Defect,
}

/// A kind of failure, with the meaning that it gives to [`Record::details`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Defect {
    /// An access outside its object, or a write to a read-only one. The first two words are the offset.
    Bounds(Operation),
    /// A race on global memory. The offset; the other work-item's number; and its site times 4 plus its [`Action`].
    Race(Operation),
    /// The same on `local` memory, with the other's linear local id.
    LocalRace(Operation),
    /// The offset.
    Uninitialised(Operation),
    /// The times that the work-item came there; the same of another in its group; and that one's linear local id.
    Barrier,
    /// Three integer coordinates and a level.
    Pixel(Action),
    /// Three floating-point coordinates, with a sampler that gives no meaning to those outside the image.
    Sample,
    /// The index of a packet, and the number that are reserved.
    Reservation(Action),
}

/// An access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operation {
    /// What it does.
    pub action: Action,
    /// Its size.
    pub bytes: u32,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::FromRepr)]
#[repr(u32)]
pub enum Action {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An atomic operation that may write.
    Update,
}

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Object {
    /// The buffer, `local` memory, image or pipe that is the argument with this index.
    Argument(u32),
    /// A variable.
    Variable {
        /// Its declaration.
        site: Site,
        /// Its size.
        bytes: u64,
    },
    /// The shader cannot tell. An offset is then an address in global memory.
    Unknown,
    /// No variable in `local` or `private` memory.
    Nothing,
}

/// The first failure of a test.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// How often it has failed.
    pub count: u32,
    /// The position of what was accessed among [`Instrumentation::objects`].
    pub object: u32,
    /// The work-item's [number](local_id_bits).
    pub item: u64,
    /// See [`Defect`].
    pub details: [u32; 4],
}
