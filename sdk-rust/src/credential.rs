//! Finds the pipe and token: as given, in the environment, or from the chat that called.

use std::{env, io};

use chatpipe_schema::{PIPE_ENV, TOKEN_ENV, Token};
use chatpipe_transport::{Address, PipeName};
use serde_json::Value;

use crate::{Error, ErrorKind, Result};

/// The variable in which VS Code tells an agent-host chat's MCP servers and commands whose they are.
pub const CALLER_ENV: &str = "COPILOT_AGENT_SESSION_ID";

/// The key in a tool call's `_meta` under which VS Code names the Local chat that called.
pub const CALLER_META_KEY: &str = "vscode.conversationId";

/// The id of the chat that called, from a tool call's `_meta` object or else the environment.
///
/// It is that chat's token for callers, so keep it out of logs.
pub fn caller_id(meta: Option<&Value>) -> Option<String> {
    let from_meta = meta.and_then(|meta| meta.get(CALLER_META_KEY)?.as_str());
    from_meta.map(str::to_owned).or_else(|| env::var(CALLER_ENV).ok()).filter(|id| !id.is_empty())
}

#[derive(Debug)]
pub(crate) struct Credential {
    pub address: Address,
    pub token: Token,
    for_caller: bool,
}

impl Credential {
    /// Takes from the environment whichever half is not given.
    pub fn new(pipe: Option<String>, token: Option<Token>) -> Result<Self> {
        let pipe = match pipe {
            Some(pipe) if pipe.is_empty() => return Err(no_credential("no pipe is given".into())),
            Some(pipe) => pipe,
            None => variable(PIPE_ENV)?
                .filter(|pipe| !pipe.is_empty())
                .ok_or_else(|| no_credential(format!("{PIPE_ENV} is not set")))?,
        };
        let token = match token {
            Some(token) => token,
            None => variable(TOKEN_ENV)?.unwrap_or_default().into(),
        };
        let address = Address::parse(&pipe).map_err(|rule| no_credential(rule.to_string()))?;
        Ok(Self { address, token, for_caller: false })
    }

    pub fn for_caller(id: Option<Token>) -> Result<Self> {
        let token = id.ok_or_else(|| {
            let hint = format!(
                "Pass the tool call's `_meta`, or run this from a VS Code chat, which sets \
                 {CALLER_ENV}. Elsewhere, use {PIPE_ENV} and {TOKEN_ENV}."
            );
            Error::new(ErrorKind::NoCredential, "cannot tell which chat called", hint)
        })?;
        let address = PipeName::for_caller(token.expose()).address();
        Ok(Self { address, token, for_caller: true })
    }

    /// What a failure to connect means to the holder of this credential.
    pub fn explain(&self, error: &io::Error) -> Error {
        use io::ErrorKind::{ConnectionRefused, NotFound, PermissionDenied};
        match error.kind() {
            PermissionDenied => Error::new(
                ErrorKind::Untrusted,
                format!("cannot use the pipe: {error}"),
                "Nothing was sent. Run the sender as the OS user who opened the chat.",
            ),
            NotFound | ConnectionRefused if self.for_caller => Error::new(
                ErrorKind::Unreachable,
                "the chat that called is not open to its own tools",
                "Open that chat in chatpipe and let its own MCP servers and terminals reach it \
                 (`chatpipe open --callers`).",
            ),
            NotFound | ConnectionRefused => Error::new(
                ErrorKind::Unreachable,
                "no chat is open on this pipe",
                "Open the chat (`chatpipe open`) and use the pipe and token that it shows. They \
                 change each time unless they are pinned.",
            ),
            _ => Error::new(
                ErrorKind::Unreachable,
                format!("cannot connect to the pipe: {error}"),
                "Run `chatpipe doctor` to find out why.",
            ),
        }
    }
}

fn variable(name: &str) -> Result<Option<String>> {
    // `VarError` would quote the value.
    let text = env::var_os(name).map(std::ffi::OsString::into_string).transpose();
    text.map_err(|_| no_credential(format!("{name} is not Unicode")))
}

fn no_credential(message: String) -> Error {
    let hint = format!(
        "Open a chat (`chatpipe open`), then set {PIPE_ENV} and {TOKEN_ENV} to what it shows."
    );
    Error::new(ErrorKind::NoCredential, message, hint)
}
