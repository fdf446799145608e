//! Pipe names, and the local addresses that they stand for.

use std::fmt;

use sha2::{Digest, Sha256};

use crate::sys;

/// Windows allows 256 UTF-16 units in a pipe's path, and `\\.\pipe\` takes nine.
const MAX_UNITS: usize = 247;

/// What a channel's pipe is called. Names that differ only in case are the same name.
#[derive(Clone, Debug)]
pub struct PipeName(String);

impl PipeName {
    /// Checks a name: 1 to 247 UTF-16 units of any script, with no backslash or NUL.
    pub fn new(name: &str) -> Result<Self, NameError> {
        if name.is_empty() || name.encode_utf16().nth(MAX_UNITS).is_some() {
            Err(NameError::Length)
        } else if name.contains(['\\', '\0']) {
            Err(NameError::Character)
        } else {
            Ok(Self(name.to_owned()))
        }
    }

    /// The name of the pipe on which a chat hears its own MCP servers and terminals. Anyone can
    /// list pipes and the id is that pipe's token, so the name holds only a hash of it.
    pub fn for_caller(caller_id: &str) -> Self {
        Self(format!("chatpipe-caller-{}", digest(&format!("caller:{caller_id}"))))
    }

    /// The name as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Where this user's pipe of this name lives.
    pub fn address(&self) -> Address {
        Address(sys::address_of(self))
    }

    /// Lower case first, so that letters with two capitals, such as K and the kelvin sign, meet.
    pub(crate) fn folded(&self) -> String {
        self.0.to_lowercase().to_uppercase()
    }
}

impl PartialEq for PipeName {
    fn eq(&self, other: &Self) -> bool {
        self.folded() == other.folded()
    }
}

impl Eq for PipeName {}

impl fmt::Display for PipeName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The full address of a pipe on this machine: a socket's absolute path, or `\\.\pipe\<name>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(String);

impl Address {
    /// Reads a full address or a pipe name. On Unix, what starts with `/` is an address.
    pub fn parse(text: &str) -> Result<Self, NameError> {
        match sys::full_address(text) {
            Some(address) => address.map(Self),
            None => Ok(PipeName::new(text)?.address()),
        }
    }

    /// The address as the operating system takes it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Why a text is no pipe name or address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    /// The name is empty or too long.
    #[error("a pipe name must have 1 to {MAX_UNITS} characters (an emoji counts as two)")]
    Length,
    /// The name holds a backslash or NUL.
    #[error("a pipe name cannot hold a backslash or NUL")]
    Character,
    /// The address is remote, or one that the operating system cannot dial as written.
    #[error("a full address must be {}", sys::ADDRESS_RULE)]
    Address,
}

/// The first 128 bits of SHA-256 as hex: short enough for any `sun_path`.
pub(crate) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}
