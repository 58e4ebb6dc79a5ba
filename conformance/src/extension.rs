//! Calls the functions that the loader gives only by name.

use std::ffi::c_void;

use crate::{Code, Result};

pub type Pointer = *const c_void;

/// Calls a platform's function. Each argument has the type of its parameter.
macro_rules! call {
    ($platform:expr, $name:literal($($argument:expr => $type:ty),* $(,)?) -> $result:ty) => {{
        let address = $crate::loader().clGetExtensionFunctionAddressForPlatform($platform, $name.as_ptr()).unwrap();
        // SAFETY: the extension gives the function this type.
        let function = unsafe { std::mem::transmute::<Pointer, Option<extern "C" fn($($type),*) -> $result>>(address) };
        function.expect("the driver has the extension")($($argument),*)
    }};
}
pub(crate) use call;

pub fn check(code: i32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Code(code)) }
}
