//! A view of the IR between passes, for people who work on the compiler or report its bugs.

use std::cell::RefCell;
use std::fmt::Display;

use crate::ir::Function;

type Watcher = Box<dyn FnMut(&'static str, &str, &dyn Display)>;

thread_local! {
    static WATCHER: RefCell<Option<Watcher>> = const { RefCell::new(None) };
}

/// Does `work`, and after each pass that it runs on this thread shows `watcher` the pass's name, the function's name
/// and the function's text.
pub fn watch_passes<T>(watcher: impl FnMut(&'static str, &str, &dyn Display) + 'static, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Watcher>);

    impl Drop for Restore {
        fn drop(&mut self) {
            WATCHER.set(self.0.take());
        }
    }

    let _restore = Restore(WATCHER.replace(Some(Box::new(watcher))));
    work()
}

pub(crate) fn show(pass: &'static str, f: &Function) {
    // A thread that is ending has no watcher.
    let _ = WATCHER.try_with(|watcher| watcher.borrow_mut().as_mut().map(|watcher| watcher(pass, &f.name, f)));
}
