//! The host side of the API: its objects, their order of execution, and its error codes.

use std::ffi::c_void;
use std::ptr;
use std::time::{Duration, Instant};

use scoria_conformance::{Client, Event, Memory, Queue};

/// Calls the loader, and gives the error code.
macro_rules! status {
    ($name:ident($($argument:expr),* $(,)?)) => {
        scoria_conformance::cl3::load_library().as_ref().unwrap().$name($($argument),*).unwrap()
    };
}

/// Calls the loader, and asserts success.
macro_rules! call {
    ($($call:tt)*) => {
        assert_eq!(scoria_conformance::Code(status!($($call)*)), scoria_conformance::Code(0))
    };
}

/// Calls a function whose last parameter is `errcode_ret`, and gives a `Result`.
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut code = i32::MIN;
        let object = status!($name($($argument,)* &mut code));
        if code == 0 { Ok(object) } else { Err(code) }
    }};
}

/// Gives the answer of a `clGet*Info` call, as the type that its use asks for.
macro_rules! query {
    ($name:ident($($argument:expr),*)) => {{
        answer(|room, value, size| call!($name($($argument,)* room, value, size)))
    }};
}

/// Declares each test twice: as the device is, and as a discrete GPU.
macro_rules! on_both_memory_paths {
    ($($name:ident),* $(,)?) => {
        mod unified {$(
            #[test]
            fn $name() {
                super::$name(&super::testing::client());
            }
        )*}
        mod staged {$(
            #[test]
            fn $name() {
                super::testing::isolated(super::DISCRETE, || super::$name(&super::testing::client()));
            }
        )*}
    };
}

mod background;
mod barriers;
mod buffers;
mod cache;
mod command_buffers;
mod description;
mod device_enqueue;
mod devices;
mod events;
mod extensions;
mod faults;
mod fork;
mod growth;
mod handles;
mod hints;
mod host_costs;
mod host_memory;
mod image_objects;
mod image_transfers;
mod launches;
mod ordering;
mod poison;
mod programs;
mod queues;
mod reuse;
mod settings;
mod shared_memory;
mod sharing;
mod staging;
mod stand_ins;
mod stress;
mod submissions;
mod textures;
mod unified_memory;
mod watching;

/// Makes buffers unmapped and transfers staged, as on a discrete GPU.
const DISCRETE: &[(&str, &str)] = &[("SCORIA_DISABLE", "unified-memory,host-import,resizable-bar")];

const NO_WAITS: *const *mut c_void = ptr::null();
const NO_EVENT: *mut *mut c_void = ptr::null_mut();

const ADD: &str = "kernel void add(global int *x, int by) { x[get_global_id(0)] += by; }";

fn answer<T: Default>(ask: impl FnOnce(usize, *mut c_void, &mut usize)) -> T {
    let mut value = T::default();
    let mut size = 0;
    ask(size_of::<T>(), ptr::from_mut(&mut value).cast(), &mut size);
    assert_eq!(size, size_of::<T>());
    value
}

fn ramp(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}

/// Turns the validation layers off. Only for an isolated test, and as its first step.
fn without_validation() {
    scoria_conformance::testing::prepare();
    // SAFETY: no other thread of the process reads the environment yet.
    unsafe { std::env::set_var("VK_INSTANCE_LAYERS", scoria_conformance::testing::own_layer()) };
}

/// A client [without validation](without_validation).
fn unvalidated_client() -> Client {
    without_validation();
    Client::open().unwrap()
}

fn memory(raw: *mut c_void) -> Memory {
    // SAFETY: every caller passes a handle that it has just created.
    unsafe { Memory::from_raw(raw) }
}

fn queue_with(cl: &Client, properties: u64) -> Queue {
    let raw = create!(clCreateCommandQueue(cl.context(), cl.device(), properties)).unwrap();
    // SAFETY: the handle is new.
    unsafe { Queue::from_raw(raw) }
}

/// The event that `enqueue` asks for.
fn event(enqueue: impl FnOnce(*mut *mut c_void)) -> Event {
    let mut raw = ptr::null_mut();
    enqueue(&mut raw);
    // SAFETY: the handle is new.
    unsafe { Event::from_raw(raw) }
}

/// Waits for what another thread is bound to do.
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// User data for a callback.
fn data<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

/// What a callback's user data refers to.
fn shared<'a, T>(data: *mut c_void) -> &'a T {
    // SAFETY: each test passes a `T` to `data`, and keeps it until the callback has run.
    unsafe { &*data.cast() }
}
