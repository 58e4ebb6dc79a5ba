//! What ties an object to its handle and to the application's destructor callbacks.

use std::sync::OnceLock;

use parking_lot::Mutex;
use scoria_scheduler::call_back;

/// An object's token and last rites. Objects declare it after the resources that must be gone by then.
#[derive(Default)]
pub struct Lifetime {
    token: OnceLock<Token>,
    actions: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

struct Token {
    number: usize,
    give_up: fn(usize),
}

impl Lifetime {
    /// The number by which the caller knows this object. `assign` chooses it the first time, and `give_up` is called
    /// with it last of all.
    pub fn token(&self, assign: impl FnOnce() -> usize, give_up: fn(usize)) -> usize {
        self.token.get_or_init(|| Token { number: assign(), give_up }).number
    }

    /// Runs `action` when the object ends, before those given earlier.
    pub fn on_end(&self, action: impl FnOnce() + Send + 'static) {
        self.actions.lock().push(Box::new(action));
    }
}

impl Drop for Lifetime {
    fn drop(&mut self) {
        let actions = std::mem::take(self.actions.get_mut());
        let token = self.token.take();
        let is_heard = !actions.is_empty();
        let end = move || {
            actions.into_iter().rev().for_each(|action| action());
            if let Some(Token { number, give_up }) = token {
                give_up(number);
            }
        };
        if is_heard { call_back(end) } else { end() }
    }
}
