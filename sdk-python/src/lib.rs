//! `chatpipe._native`: translates between Python and the Rust SDK.
//!
//! No Rust thread ever calls into Python, so the interpreter may fork or exit at any moment.

mod arguments;
mod background;
mod blocking;
mod outcome;
mod testing;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        arguments::{Attachment, Request, Settings, inject},
        background::{AsyncClient, Driver, Task},
        blocking::BlockingClient,
        outcome::Receipt,
        testing::Chat,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
