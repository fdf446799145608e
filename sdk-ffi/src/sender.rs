//! A client that can both block and run calls in the background, made from optional values.

use std::time::Duration;

use chatpipe::{Builder, Error, ErrorKind, Handshake, Message, Receipt, Result, blocking};
use serde_json::Value;

/// Each half connects when it is first used, so a program that keeps to one has one connection.
pub struct Sender {
    blocking: blocking::Client,
    background: chatpipe::Client,
}

/// The choices that make a client. What is absent has the Rust SDK's default.
#[derive(Default)]
pub struct Settings {
    pub name: Option<String>,
    pub pipe: Option<String>,
    pub token: Option<String>,
    pub patience: Patience,
}

#[derive(Clone, Copy, Default)]
pub struct Patience {
    pub timeout: Option<Duration>,
    pub retry_for: Option<Duration>,
}

impl Sender {
    pub fn new(settings: Settings) -> Result<Self> {
        Self::build(settings.builder())
    }

    /// `meta` is an MCP tool call's `_meta` as JSON.
    pub fn for_caller(meta: Option<&str>, settings: Settings) -> Result<Self> {
        let meta: Option<Value> = meta
            .map(serde_json::from_str)
            .transpose()
            .map_err(|error| invalid(format!("the tool call's `_meta` is not JSON: {error}")))?;
        Self::build(settings.builder().caller(meta.as_ref()))
    }

    fn build(builder: Builder) -> Result<Self> {
        Ok(Self { blocking: builder.clone().build_blocking()?, background: builder.build()? })
    }

    pub fn connect(&self) -> Result<Handshake> {
        self.blocking.connect()
    }

    pub fn inject(&self, message: Message, patience: Patience) -> Result<Receipt> {
        let client = self.blocking.clone();
        let client = patience.timeout.map(|limit| client.with_timeout(limit)).unwrap_or(client);
        let client = patience.retry_for.map(|span| client.with_retry_for(span)).unwrap_or(client);
        client.inject(message)
    }

    /// The same call, for the [background](crate::background) thread to run.
    pub fn inject_later(
        &self,
        message: Message,
        patience: Patience,
    ) -> impl Future<Output = Result<Receipt>> + use<> {
        let client = self.background.clone();
        let client = patience.timeout.map(|limit| client.with_timeout(limit)).unwrap_or(client);
        let client = patience.retry_for.map(|span| client.with_retry_for(span)).unwrap_or(client);
        async move { client.inject(message).await }
    }

    pub fn close(&self) {
        self.blocking.close();
        self.background.close();
    }
}

impl Settings {
    fn builder(self) -> Builder {
        let mut builder = Builder::default();
        if let Some(name) = self.name {
            builder = builder.name(name);
        }
        if let Some(pipe) = self.pipe {
            builder = builder.pipe(pipe);
        }
        if let Some(token) = self.token {
            builder = builder.token(token);
        }
        if let Some(timeout) = self.patience.timeout {
            builder = builder.timeout(timeout);
        }
        builder.retry_for(self.patience.retry_for.unwrap_or_default())
    }
}

/// The error for an argument that cannot be translated.
pub fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidParams, message, "Mend that argument and call again.")
}

/// The error for a panic.
pub fn bug() -> Error {
    let hint = "This is a bug in chatpipe. Report it with what was printed on stderr.";
    Error::new(ErrorKind::Other, "the library failed unexpectedly", hint)
}
