//! The choices that make a client.

use std::time::Duration;

use chatpipe_schema::Token;
use serde_json::Value;

use crate::{
    Client, Result, blocking, caller_id, client::Patience, credential::Credential, link::Link,
};

/// Makes a [`Client`] or a [`blocking::Client`]. Every choice has a default.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<String>,
    pipe: Option<String>,
    token: Option<Token>,
    /// Set if the chat that called is wanted, and then its id if one was found.
    caller: Option<Option<Token>>,
    patience: Patience,
}

impl Builder {
    /// The name that the user approves, and the default label. Default: the executable's name.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The pipe's name or full address. Default: `CHATPIPE_PIPE`.
    pub fn pipe(mut self, pipe: impl Into<String>) -> Self {
        self.pipe = Some(pipe.into());
        self
    }

    /// The channel's token. Default: `CHATPIPE_TOKEN`, or else empty.
    pub fn token(mut self, token: impl Into<Token>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Sends to the chat that called, in place of any pipe and token. `meta` is the `_meta` object
    /// of an MCP tool call, if there is one.
    pub fn caller(mut self, meta: Option<&Value>) -> Self {
        self.caller = Some(caller_id(meta).map(Token::from));
        self
    }

    /// How long one attempt may take. Default: 30 seconds, and no limit on the wait for
    /// [`Wait::Delivered`](crate::Wait::Delivered). [`Duration::MAX`] is no limit at all.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.patience.timeout = Some(timeout);
        self
    }

    /// For how long after a call's first retryable failure it is tried again. A message without an
    /// id is given one, so that it is never delivered twice. Default: zero, no second try.
    pub fn retry_for(mut self, period: Duration) -> Self {
        self.patience.retry_for = period;
        self
    }

    /// An async client. It connects when it is first used.
    pub fn build(self) -> Result<Client> {
        let credential = match self.caller {
            Some(id) => Credential::for_caller(id)?,
            None => Credential::new(self.pipe, self.token)?,
        };
        let name = self.name.or_else(program_name).unwrap_or_else(|| "chatpipe".to_owned());
        Ok(Client::new(Link::new(name, credential), self.patience))
    }

    /// A blocking client. It connects when it is first used.
    pub fn build_blocking(self) -> Result<blocking::Client> {
        self.build().map(blocking::Client::new)
    }
}

fn program_name() -> Option<String> {
    Some(std::env::current_exe().ok()?.file_stem()?.to_string_lossy().into_owned())
}
