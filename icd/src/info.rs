//! The one mechanism behind every `clGet*Info`.

use std::ffi::CString;

use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_bool, cl_name_version};
use scoria_runtime::{NamedVersion, Result, ensure, fail};

use crate::args::Out;

/// Where the application wants an answer, its size, or both.
#[derive(Clone, Copy)]
pub(crate) struct Reply {
    pub room: usize,
    pub value: Out<u8>,
    pub size_ret: Out<usize>,
}

impl Reply {
    /// Gives the size of an answer, and checks that there is room for it.
    pub fn reserve(self, size: usize) -> Result<()> {
        let room = self.room;
        ensure!(self.value.is_null() || size <= room, CL_INVALID_VALUE, "the value needs {size} bytes, not {room}");
        self.size_ret.set(size);
        Ok(())
    }

    pub fn array<T: Copy>(self, values: &[T]) -> Result<()> {
        self.reserve(size_of_val(values)).map(|()| self.value.cast().set_all(values))
    }

    /// Callers name the type, since its size is part of the API.
    pub fn one<T: Copy>(self, value: T) -> Result<()> {
        self.array(&[value])
    }

    pub fn boolean(self, value: bool) -> Result<()> {
        self.one::<cl_bool>(value.into())
    }

    pub fn string(self, text: impl AsRef<[u8]>) -> Result<()> {
        self.array(&[text.as_ref(), &[0]].concat())
    }

    /// The addresses of strings, which the application may keep.
    pub fn pointers(self, strings: &'static [CString]) -> Result<()> {
        self.array(&strings.iter().map(|string| string.as_ptr()).collect::<Vec<_>>())
    }

    /// The names alone, separated by spaces.
    pub fn names(self, list: &[NamedVersion]) -> Result<()> {
        self.string(list.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(" "))
    }

    pub fn versions(self, list: &[NamedVersion]) -> Result<()> {
        let entry = |&(text, version): &NamedVersion| {
            let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
            name[..text.len()].copy_from_slice(text.as_bytes());
            cl_name_version { version, name }
        };
        self.array(&list.iter().map(entry).collect::<Vec<_>>())
    }

    pub fn unknown(self, name: u32) -> Result<()> {
        fail!(CL_INVALID_VALUE, "there is no query {name:#x}")
    }
}
