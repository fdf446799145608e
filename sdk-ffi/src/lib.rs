//! The Rust SDK for other languages: a C ABI, which C# and PowerShell build on, and UniFFI.
//!
//! Both only translate. What they share is in [`sender`].

mod background;
mod c;
mod sender;
#[cfg(feature = "uniffi")]
mod uniffi_api;

#[cfg(feature = "uniffi")]
uniffi::setup_scaffolding!("chatpipe");
