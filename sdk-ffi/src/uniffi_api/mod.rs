//! The interface from which the Kotlin, Ruby and Swift bindings are generated.

mod error;
mod message;

use std::time::Duration;

use chatpipe::Receipt;
use tokio::task::JoinHandle;

use self::{error::ChatpipeError, message::Message};
use crate::{
    background,
    sender::{Patience, Sender, Settings, bug},
};

/// Sends `text` to the chat that the environment names, on a connection of its own.
#[uniffi::export]
pub fn inject(name: String, text: String) -> Result<Receipt, ChatpipeError> {
    let sender = Sender::new(Settings { name: Some(name), ..Settings::default() })?;
    Ok(sender.inject(text.into(), Patience::default())?)
}

/// Sends to one chat. It connects when it is first used, and again when it needs to.
#[derive(uniffi::Object)]
pub struct Client(Sender);

#[uniffi::export]
impl Client {
    /// A client that the user is asked to approve as `name`. `pipe` and `token` default to the
    /// environment's. One attempt may take `timeout`, and a retryable failure is tried again for
    /// `retry_for`.
    #[uniffi::constructor(default(pipe = None, token = None, timeout = None, retry_for = None))]
    pub fn new(
        name: String,
        pipe: Option<String>,
        token: Option<String>,
        timeout: Option<Duration>,
        retry_for: Option<Duration>,
    ) -> Result<Self, ChatpipeError> {
        let patience = Patience { timeout, retry_for };
        Ok(Self(Sender::new(Settings { name: Some(name), pipe, token, patience })?))
    }

    /// A client for the chat that started this process or made an MCP tool call. `meta` is that
    /// call's `_meta` as JSON.
    #[uniffi::constructor(default(meta = None, timeout = None, retry_for = None))]
    pub fn for_caller(
        name: String,
        meta: Option<String>,
        timeout: Option<Duration>,
        retry_for: Option<Duration>,
    ) -> Result<Self, ChatpipeError> {
        let patience = Patience { timeout, retry_for };
        let settings = Settings { name: Some(name), patience, ..Settings::default() };
        Ok(Self(Sender::for_caller(meta.as_deref(), settings)?))
    }

    /// Checks the pipe and token without sending a message.
    pub fn connect(&self) -> Result<(), ChatpipeError> {
        Ok(self.0.connect().map(drop)?)
    }

    /// Sends one notification and blocks until the answer.
    pub fn inject(&self, message: Message) -> Result<Receipt, ChatpipeError> {
        let (message, patience) = message.read()?;
        Ok(self.0.inject(message, patience)?)
    }

    /// Sends one notification without blocking. Cancelling does not take back a sent message.
    pub async fn inject_async(&self, message: Message) -> Result<Receipt, ChatpipeError> {
        let (message, patience) = message.read()?;
        let work = self.0.inject_later(message, patience);
        let mut task = AbortOnDrop(background::event_loop()?.spawn(work));
        Ok((&mut task.0).await.map_err(|_| bug())??)
    }

    /// Hangs up. Calls in progress and later ones fail with `Closed`.
    pub fn shutdown(&self) {
        self.0.close();
    }
}

struct AbortOnDrop<T>(JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
