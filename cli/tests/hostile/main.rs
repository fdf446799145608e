//! The real binary against senders that misbehave.

#[cfg(target_os = "linux")]
mod limits;
mod rig;
mod secrets;
#[path = "../support/mod.rs"]
mod support;
