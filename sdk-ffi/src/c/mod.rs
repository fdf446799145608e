//! The C ABI. `include/chatpipe.h` is generated from this module and states its rules.

#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(clippy::missing_safety_doc, reason = "the header's rules cover every function")]

mod call;
mod client;
mod error;
mod input;
mod receipt;
