//! State that a forked child must not share with its parent.

use std::{mem, process, sync::OnceLock};

/// A value of which each process gets its own.
///
/// A child never touches its parent's, not even to drop it: its locks may be held by threads that
/// no longer exist, and closing its socket would take that out of the parent's event loop too.
pub(crate) struct PerProcess<T: Default> {
    process_id: u32,
    value: Option<T>,
    child: OnceLock<Box<Self>>,
}

impl<T: Default> PerProcess<T> {
    pub fn get(&self) -> &T {
        match &self.value {
            Some(value) if self.process_id == process::id() => value,
            _ => self.child.get_or_init(Box::default).get(),
        }
    }
}

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        Self { process_id: process::id(), value: Some(T::default()), child: OnceLock::new() }
    }
}

impl<T: Default> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.process_id != process::id() {
            mem::forget(self.value.take());
        }
    }
}
