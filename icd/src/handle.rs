//! Handles: the `cl_*` pointers that stand for the runtime's objects.
//!
//! A handle is the address of a slot in a table of its type, so it is checked without being followed. Slots are never
//! freed, because the loader reads a handle's first word before the driver can look at it. A slot is valid for as long
//! as its object lives, which other objects can extend past the application's last release.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock, Weak};

use opencl_sys::cl_icd::cl_icd_dispatch;
use parking_lot::Mutex;
use scoria_runtime::{
    CommandBuffer, Context, Device, Error, Event, Kernel, Memory, MutableCommand, Object, Program, Queue, Result,
    Sampler, Semaphore, error, fork,
};

use crate::args::{In, Subject};

/// The slots in a table's first chunk. Each later chunk has twice as many as the one before.
const FIRST_CHUNK: usize = 256;
/// A freed slot waits behind at least this many others, so that a stale handle stays invalid for a long time.
const QUARANTINE: usize = FIRST_CHUNK / 2;

/// The dispatch table names every entry point, and those make handles that point to it, so it is handed in from above.
static DISPATCH: OnceLock<&cl_icd_dispatch> = OnceLock::new();

/// Sets the table that every handle starts with.
pub(crate) fn adopt(dispatch: &'static cl_icd_dispatch) {
    DISPATCH.get_or_init(|| dispatch);
}

/// A word that holds the table's address, which is all that a loader needs of a handle.
pub(crate) fn dispatch() -> &'static &'static cl_icd_dispatch {
    DISPATCH.get().expect("every exported function sets the table")
}

/// A type of object that has handles.
pub(crate) trait Kind: Object + Sized {
    fn table() -> &'static Table<Self>;

    /// The error for a handle that is not one of these.
    fn invalid(handle: usize) -> Error;
}

macro_rules! kinds {
    ($($type:ident: $code:ident, $noun:literal;)*) => {$(
        impl Kind for $type {
            fn table() -> &'static Table<Self> {
                static TABLE: Table<$type> = Table::new();
                &TABLE
            }

            fn invalid(handle: usize) -> Error {
                error!($code, "{handle:#x} is not {}, or has been released", $noun)
            }
        }
    )*};
}

kinds! {
    Device: CL_INVALID_DEVICE, "a device";
    Context: CL_INVALID_CONTEXT, "a context";
    Queue: CL_INVALID_COMMAND_QUEUE, "a command queue";
    Memory: CL_INVALID_MEM_OBJECT, "a memory object";
    Sampler: CL_INVALID_SAMPLER, "a sampler";
    Program: CL_INVALID_PROGRAM, "a program";
    Kernel: CL_INVALID_KERNEL, "a kernel";
    Event: CL_INVALID_EVENT, "an event";
    CommandBuffer: CL_INVALID_COMMAND_BUFFER_KHR, "a command buffer";
    MutableCommand: CL_INVALID_MUTABLE_COMMAND_KHR, "a mutable command";
    Semaphore: CL_INVALID_SEMAPHORE_KHR, "a semaphore";
}

#[repr(C)]
struct Slot<T> {
    dispatch: &'static cl_icd_dispatch,
    contents: Mutex<Contents<T>>,
}

struct Contents<T> {
    object: Weak<T>,
    /// The application's references, and the one `Arc` that stands for them all.
    references: u32,
    held: Option<Arc<T>>,
}

pub(crate) struct Table<T: 'static> {
    chunks: [OnceLock<Box<[Slot<T>]>>; 32],
    free: Mutex<VecDeque<&'static Slot<T>>>,
}

impl<T: Kind> Table<T> {
    const fn new() -> Self {
        Self { chunks: [const { OnceLock::new() }; 32], free: Mutex::new(VecDeque::new()) }
    }

    fn slot(&self, address: usize) -> Option<&Slot<T>> {
        self.chunks.iter().map_while(OnceLock::get).find_map(|chunk| {
            let offset = address.checked_sub(chunk.as_ptr().addr())?;
            chunk.get(offset / size_of::<Slot<T>>()).filter(|_| offset.is_multiple_of(size_of::<Slot<T>>()))
        })
    }

    fn object(&self, address: usize) -> Option<Arc<T>> {
        self.slot(address)?.contents.lock().object.upgrade()
    }

    fn vacant_slot(&'static self) -> &'static Slot<T> {
        let mut free = self.free.lock();
        if free.len() <= QUARANTINE {
            let index = self.chunks.iter().map_while(OnceLock::get).count();
            let contents = || Mutex::new(Contents { object: Weak::new(), references: 0, held: None });
            let slots =
                || (0..FIRST_CHUNK << index).map(|_| Slot { dispatch: dispatch(), contents: contents() }).collect();
            self.chunks[index].get_or_init(slots).iter().for_each(|slot| free.push_front(slot));
        }
        free.pop_front().expect("the table has just grown")
    }

    /// The address of the object's slot, which it gets on first use and gives up when it ends.
    fn address_of(&'static self, object: &Arc<T>) -> usize {
        let assign = || {
            let slot = self.vacant_slot();
            slot.contents.lock().object = Arc::downgrade(object);
            std::ptr::from_ref(slot).expose_provenance()
        };
        object.lifetime().token(assign, |address| T::table().vacate(address))
    }

    fn vacate(&'static self, address: usize) {
        if let Some(slot) = self.slot(address) {
            slot.contents.lock().object = Weak::new();
            self.free.lock().push_back(slot);
        }
    }
}

/// A `cl_*` handle, which may be anything until it is checked.
#[repr(transparent)]
pub(crate) struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Subject for Handle<T> {
    fn address(&self) -> usize {
        self.0
    }
}

impl<T: Kind> Handle<T> {
    pub const NULL: Self = Self(0, PhantomData);

    /// The handle that is the value of a property.
    pub fn from_property(value: u64) -> Self {
        Self(value as usize, PhantomData)
    }

    /// The handle of an object, without a new reference.
    pub fn of(object: &Arc<T>) -> Self {
        Self(T::table().address_of(object), PhantomData)
    }

    /// The handle of an object, with a reference that the application must release.
    pub fn give(object: Arc<T>) -> Self {
        let handle = Self::of(&object);
        handle.retain().expect("the object is alive");
        handle
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn as_ptr(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn get(self) -> Result<Arc<T>> {
        T::table().object(self.0).ok_or_else(|| T::invalid(self.0))
    }

    /// The object, or nothing for a null handle.
    pub fn get_optional(self) -> Result<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.get()).transpose()
    }

    pub fn get_all(handles: &[Self]) -> Result<Vec<Arc<T>>> {
        handles.iter().map(|handle| handle.get()).collect()
    }

    fn update<R>(self, change: impl FnOnce(&mut Contents<T>) -> Option<R>) -> Result<R> {
        T::table().slot(self.0).and_then(|slot| change(&mut slot.contents.lock())).ok_or_else(|| T::invalid(self.0))
    }

    pub fn references(self) -> Result<u32> {
        self.update(|contents| Some(contents.references))
    }

    pub fn retain(self) -> Result<()> {
        if fork::is_unusable_child() {
            return Ok(());
        }
        self.update(|contents| {
            if contents.held.is_none() {
                contents.held = Some(contents.object.upgrade()?);
            }
            contents.references = contents.references.checked_add(1)?;
            Some(())
        })
    }

    pub fn release(self) -> Result<()> {
        self.release_with(|_| ())
    }

    /// The same, and calls `on_last` if that was the application's last reference.
    pub fn release_with(self, on_last: impl FnOnce(&T)) -> Result<()> {
        // The object is the parent's, and its end would use the parent's device.
        if fork::is_unusable_child() {
            return Ok(());
        }
        // The object ends, and calls the application back, only once the slot is unlocked.
        let last = self.update(|contents| {
            contents.references = contents.references.checked_sub(1)?;
            Some(contents.held.take_if(|_| contents.references == 0))
        });
        last.map(|last| last.as_deref().map_or((), on_last))
    }
}

/// Hands a new object to the application.
pub(crate) fn give<T: Kind>(object: Arc<T>) -> Result<*mut c_void> {
    Ok(Handle::give(object).as_ptr())
}

/// The objects of a list that is null exactly when it is empty.
pub(crate) fn optional_list<T: Kind>(handles: In<Handle<T>>, len: u32, name: &str) -> Result<Vec<Arc<T>>> {
    Handle::get_all(handles.optional(len as usize, name)?)
}

/// The objects of a list that must be neither null nor empty.
pub(crate) fn required_list<T: Kind>(handles: In<Handle<T>>, len: u32, name: &str) -> Result<Vec<Arc<T>>> {
    Handle::get_all(handles.required(len as usize, name)?)
}

/// The context that a handle of any type is or belongs to.
pub(crate) fn context_of(address: usize) -> Option<Arc<Context>> {
    fn owner<T: Kind>(address: usize) -> Option<Arc<Context>> {
        T::table().object(address)?.owner().cloned()
    }
    let owners = [
        owner::<Queue>,
        owner::<Memory>,
        owner::<Sampler>,
        owner::<Program>,
        owner::<Kernel>,
        owner::<Event>,
        owner::<CommandBuffer>,
        owner::<MutableCommand>,
        owner::<Semaphore>,
    ];
    Context::table().object(address).or_else(|| owners.into_iter().find_map(|owner| owner(address)))
}
