//! The chatpipe broker. A message flows one way: pipe, gates, outbox, envelope, backend.

pub mod backend;
pub mod debug_port;
pub mod installs;
pub mod marker;
pub mod text;
