//! The pointer arguments of entry points.
//!
//! Each type here has the layout of one raw pointer and no constructor, so its only source is the application, which
//! promises what the specification asks of it. That keeps the bodies of entry points free of raw pointers.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};

use scoria_runtime::{HostPtr, Result, ensure, error};

/// A call's first argument, whose context hears of errors if it is a handle.
pub(crate) trait Subject {
    fn address(&self) -> usize {
        0
    }
}

impl Subject for u32 {}

/// An array to read, or null. The caller of a method passes the length that came with it.
#[repr(transparent)]
pub(crate) struct In<T>(*const T);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T> Subject for In<T> {}

impl<T> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The elements, unless the pointer is null. They last until the entry point returns.
    pub fn slice<'a>(self, len: usize) -> Option<&'a [T]> {
        let possible =
            !self.is_null() && len.checked_mul(size_of::<T>()).is_some_and(|bytes| bytes <= isize::MAX as usize);
        // SAFETY: the application's promise.
        possible.then(|| unsafe { std::slice::from_raw_parts(self.0, len) })
    }

    /// The one value that it points to, unless it is null.
    pub fn first(self) -> Option<T>
    where
        T: Copy,
    {
        self.slice(1).map(|values| values[0])
    }

    /// The elements of an array that must be neither null nor empty.
    pub fn required<'a>(self, len: usize, name: &str) -> Result<&'a [T]> {
        self.slice(len).filter(|_| len > 0).ok_or_else(|| error!(CL_INVALID_VALUE, "`{name}` is null or empty"))
    }

    /// The elements of an array that is null exactly when it is empty.
    pub fn optional<'a>(self, len: usize, name: &str) -> Result<&'a [T]> {
        ensure!(self.is_null() == (len == 0), CL_INVALID_VALUE, "`{name}` does not go with its length of {len}");
        Ok(self.slice(len).unwrap_or_default())
    }
}

impl In<u8> {
    /// The one value that the bytes hold, at any alignment.
    pub fn value<T: Copy>(self) -> Option<T> {
        // SAFETY: the application's promise. Callers ask only for numbers and handles, which any bits make.
        (!self.is_null()).then(|| unsafe { self.0.cast::<T>().read_unaligned() })
    }

    /// The bytes before the first zero, unless the pointer is null.
    pub fn c_bytes<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: the application's promise.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes())
    }

    /// The same as text.
    pub fn text<'a>(self) -> Option<Cow<'a, str>> {
        self.c_bytes().map(String::from_utf8_lossy)
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// A list of names and values with the zero that ends it; empty if the pointer is null.
    pub fn property_list(self) -> Vec<T> {
        self.property_list_with(&[])
    }

    /// The same, where the value of each of the `listed` names is a list that ends with a zero of its own.
    pub fn property_list_with(self, listed: &[T]) -> Vec<T> {
        // SAFETY: the application's promise; the search stops at the list's end.
        let at = |index: usize| unsafe { self.0.add(index).read() };
        let mut end = 0;
        while !self.is_null() && at(end) != T::default() {
            let values = if listed.contains(&at(end)) {
                (end + 1..).take_while(|&index| at(index) != T::default()).count()
            } else {
                0
            };
            end += 2 + values;
        }
        self.slice(end + 1).unwrap_or_default().to_vec()
    }
}

/// The names and values of [such a list](In::property_list_with), or nothing if a name repeats.
pub(crate) fn properties_with<'a>(mut list: &'a [u64], listed: &[u64]) -> Option<BTreeMap<u64, &'a [u64]>> {
    let mut found = BTreeMap::new();
    while let [name @ (1..), rest @ ..] = list {
        let (values, skipped) =
            if listed.contains(name) { (rest.iter().position(|&value| value == 0)?, 1) } else { (1, 0) };
        found.insert(*name, &rest[..values]).is_none().then_some(())?;
        list = &rest[values + skipped..];
    }
    Some(found)
}

/// A file descriptor that the application hands over if the call succeeds.
pub(crate) struct File(RawFd);

impl File {
    /// Takes the value of a property, whose low half is an `int`.
    pub fn new(value: u64) -> Option<Self> {
        let number = value as RawFd;
        (number >= 0).then_some(Self(number))
    }

    pub fn borrow(&self) -> BorrowedFd<'_> {
        // SAFETY: the application's promise. Callers only duplicate it, which fails if it is not open.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }

    /// Closes one that has been duplicated.
    pub fn close(self) {
        // SAFETY: it is open, and the application has handed it over.
        drop(unsafe { OwnedFd::from_raw_fd(self.0) });
    }
}

/// The names and values of a property list, or nothing if a name repeats.
pub(crate) fn properties<T: PartialEq>(list: &[T]) -> Option<&[[T; 2]]> {
    let pairs = list.as_chunks().0;
    (0..pairs.len()).all(|index| pairs[..index].iter().all(|[name, _]| *name != pairs[index][0])).then_some(pairs)
}

/// A value or array to write, or null.
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Writes the value, unless the pointer is null.
    pub fn set(self, value: T) {
        self.set_all(&[value]);
    }

    /// Writes the start of an array that has room for `values`, unless the pointer is null.
    pub fn set_all(self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: the application's promise. Copying bytes asks for no alignment.
            unsafe { self.0.cast::<u8>().copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values)) }
        }
    }
}

impl Out<u8> {
    /// The same memory as an array of pointers to write through.
    pub fn as_destinations(self) -> In<Out<u8>> {
        In(self.0.cast())
    }

    /// The same memory as an array of another type.
    pub fn cast<T>(self) -> Out<T> {
        Out(self.0.cast())
    }
}

/// Memory that a command or a buffer goes on using after the call, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Host(*mut u8);

impl Host {
    pub fn get(self) -> Option<HostPtr> {
        // SAFETY: the application's promise.
        unsafe { HostPtr::new(self.0) }
    }

    pub fn required(self) -> Result<HostPtr> {
        self.get().ok_or_else(|| error!(CL_INVALID_VALUE, "the host pointer is null"))
    }
}

/// A pointer that the driver only hands back or compares.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Opaque(*mut c_void);

// SAFETY: the driver never follows it, and OpenCL has callbacks run on any thread.
unsafe impl Send for Opaque {}
// SAFETY: as above.
unsafe impl Sync for Opaque {}

impl Subject for Opaque {}

impl Opaque {
    pub fn addr(self) -> usize {
        self.0.addr()
    }

    /// Checks that user data comes only with a callback.
    pub fn check_goes_with<F>(self, callback: &Option<F>) -> Result<()> {
        ensure!(callback.is_some() || self.0.is_null(), CL_INVALID_VALUE, "there is user data but no callback");
        Ok(())
    }
}

/// The callback of a call that must have one.
pub(crate) fn required_callback<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))
}
