//! The contracts that chatpipe's parts speak, as plain data with no sockets or runtime.
//!
//! The crate root is the wire that senders use. [`control`] is the separate protocol between the
//! VS Code extension and the broker it starts.

pub mod control;
mod error;
pub mod rpc;
mod token;
mod wire;

pub use error::{ErrorData, ErrorKind, RpcError};
pub use token::Token;
pub use wire::{
    Attachment, Capabilities, InitializeRequest, InitializeResponse, InjectRequest, InjectResponse,
    Limits, Mode, Status, Wait,
};

/// The version of the wire. It is independent of package versions.
pub const PROTOCOL_VERSION: u32 = 1;

/// The environment variable that holds a channel's pipe, as a name or a full address.
pub const PIPE_ENV: &str = "CHATPIPE_PIPE";

/// The environment variable that holds a channel's token.
pub const TOKEN_ENV: &str = "CHATPIPE_TOKEN";
