//! One WebSocket to an agent host, and JSON-RPC over it.

use std::{collections::VecDeque, io, time::Duration};

use ahp_types::{ROOT_RESOURCE_URI, actions::StateAction, errors::ahp_error_codes};
use chatpipe_schema::control::{Failure, FailureKind};
use futures_util::{SinkExt, StreamExt};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::timeout,
};
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{self, Bytes, Message, Utf8Bytes, http::StatusCode, protocol::WebSocketConfig},
};

use super::{
    endpoint::{Endpoint, Place},
    protocol::Subscribed,
};
use crate::{
    marker::random_hex,
    text::{self, Text},
};

/// Best first. From 1.1 on, a chat can have an approval level of its own.
const PROTOCOL_VERSIONS: [&str; 3] = ["1.1.0", "1.0.0", "0.9.0"];

/// A host that runs greets at once, unless the machine is very busy.
const GREETING_TIMEOUT: Duration = Duration::from_secs(15);

/// To answer a request, a host may have to start an agent and read a long history.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

/// A snapshot is one message, and holds a chat's whole history.
const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// Most events are far smaller, and every open chat has a buffer of this size.
const READ_BUFFER_BYTES: usize = 4 << 10;

/// A buffer that an answer has grown past this is worth some round trips to be rid of.
const LARGE_FRAME_BYTES: usize = 256 << 10;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A connection on which `initialize` has succeeded.
pub struct Connection {
    socket: WebSocketStream<Box<dyn Stream>>,
    /// What arrived while a request waited for its answer.
    backlog: VecDeque<Utf8Bytes>,
    /// Numbers both requests and dispatched actions.
    sequence: u64,
    greeting: Greeting,
    pub client_id: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Greeting {
    protocol_version: String,
    server_info: Option<ServerInfo>,
}

#[derive(Deserialize)]
struct ServerInfo {
    version: Option<Text>,
}

/// Why a request has no result.
pub enum CallError {
    /// The host answered with an error.
    Answered { code: i32, message: String },
    /// It did not answer, or not in a way that can be read.
    Broken(Failure),
}

#[derive(Deserialize)]
struct Answer<'a> {
    id: Option<Value>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<AnswerError>,
}

#[derive(Deserialize)]
struct AnswerError {
    code: i32,
    message: Text,
}

impl Connection {
    pub async fn open(endpoint: &Endpoint) -> Result<Self, Failure> {
        let greet = async {
            let mut connection = Self {
                socket: upgrade(endpoint).await?,
                backlog: VecDeque::new(),
                sequence: 0,
                greeting: Greeting::default(),
                client_id: format!("chatpipe-{}", random_hex::<8>()),
            };
            connection.greeting = connection.initialize().await?;
            Ok(connection)
        };
        timeout(GREETING_TIMEOUT, greet).await.unwrap_or_else(|_| Err(no_answer()))
    }

    async fn initialize(&mut self) -> Result<Greeting, Failure> {
        let params = json!({
            "channel": ROOT_RESOURCE_URI,
            "protocolVersions": PROTOCOL_VERSIONS,
            "clientId": self.client_id,
            "clientInfo": { "name": "chatpipe", "version": env!("CARGO_PKG_VERSION") },
        });
        match self.call::<Greeting>("initialize", params).await {
            Ok(greeting) if PROTOCOL_VERSIONS.contains(&&*greeting.protocol_version) => {
                Ok(greeting)
            }
            Ok(_)
            | Err(CallError::Answered {
                code: ahp_error_codes::UNSUPPORTED_PROTOCOL_VERSION,
                ..
            }) => Err(Failure::new(
                FailureKind::UnsupportedHost,
                "VS Code's agent host speaks neither version 0.9 nor 1.x of its protocol",
                "Update VS Code to 1.139 or newer. If it is up to date, update chatpipe.",
            )),
            Err(error) => Err(error.into()),
        }
    }

    /// The protocol's version and the host's, for people.
    pub fn describe(&self) -> String {
        let host = self.greeting.server_info.as_ref().and_then(|info| info.version.as_ref());
        let host = host.map(|Text(version)| format!(", VS Code {}", text::one_line(version)));
        format!("AHP {}{}", self.greeting.protocol_version, host.unwrap_or_default())
    }

    /// Sends a request and waits for its answer. Events that come first are kept for [`Self::next`].
    pub async fn call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: Value,
    ) -> Result<T, CallError> {
        self.sequence += 1;
        let id = self.sequence;
        let exchange = async {
            self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))
                .await?;
            loop {
                let frame = self.read().await?;
                let answer: Answer = serde_json::from_str(&frame).map_err(unreadable)?;
                if answer.method.is_some() {
                    self.keep(&frame);
                } else if answer.id.is_some_and(|answered| answered == id) {
                    let result = answer.result.map_or("null", RawValue::get);
                    let outcome = match answer.error {
                        Some(AnswerError { code, message }) => {
                            Err(CallError::Answered { code, message: reason(&message.0) })
                        }
                        None => serde_json::from_str(result).map_err(|it| unreadable(it).into()),
                    };
                    if frame.len() > LARGE_FRAME_BYTES {
                        self.free_read_buffer(frame.into()).await?;
                    }
                    return outcome;
                }
            }
        };
        timeout(ANSWER_TIMEOUT, exchange).await.unwrap_or_else(|_| Err(no_answer().into()))
    }

    /// The socket never shrinks its buffer, so each open chat would cost as much as its history.
    /// It does take a new one if the old runs out while a frame still shares it, and a few pongs
    /// use up what is left.
    async fn free_read_buffer(&mut self, frame: Bytes) -> Result<(), Failure> {
        const PING: &[u8] = &[0; 125];
        for _ in 0..2 * READ_BUFFER_BYTES / PING.len() {
            if frame.is_unique() {
                break;
            }
            self.socket.send(Message::Ping(PING.into())).await.map_err(|_| hung_up())?;
            if let Some(event) = self.read_any().await? {
                self.keep(&event);
            }
        }
        Ok(())
    }

    fn keep(&mut self, frame: &str) {
        self.backlog.push_back(frame.to_owned().into());
    }

    /// Subscribes to a channel, and returns its state with the number of the last action in it.
    pub async fn subscribe<T: DeserializeOwned>(
        &mut self,
        channel: &str,
    ) -> Result<(T, u64), CallError> {
        let Subscribed { snapshot } = self.call("subscribe", json!({ "channel": channel })).await?;
        Ok((snapshot.state, snapshot.from_seq))
    }

    /// Sends an action, and returns the number that its echo will carry.
    pub async fn dispatch(&mut self, channel: &str, action: StateAction) -> Result<u64, Failure> {
        self.sequence += 1;
        let params = json!({ "channel": channel, "clientSeq": self.sequence, "action": action });
        let frame = json!({ "jsonrpc": "2.0", "method": "dispatchAction", "params": params });
        timeout(ANSWER_TIMEOUT, self.send(frame)).await.map_err(|_| no_answer())??;
        Ok(self.sequence)
    }

    /// The next frame that arrived during a request, if there is one.
    pub fn next_kept(&mut self) -> Option<Utf8Bytes> {
        self.backlog.pop_front()
    }

    /// The next frame. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Utf8Bytes, Failure> {
        match self.next_kept() {
            Some(frame) => Ok(frame),
            None => self.read().await,
        }
    }

    async fn read(&mut self) -> Result<Utf8Bytes, Failure> {
        loop {
            if let Some(frame) = self.read_any().await? {
                return Ok(frame);
            }
        }
    }

    /// `None` for a ping or a pong.
    async fn read_any(&mut self) -> Result<Option<Utf8Bytes>, Failure> {
        match self.socket.next().await {
            Some(Ok(Message::Text(frame))) => Ok(Some(frame)),
            Some(Ok(Message::Close(_)) | Err(_)) | None => Err(hung_up()),
            Some(Ok(_)) => Ok(None),
        }
    }

    async fn send(&mut self, frame: Value) -> Result<(), Failure> {
        self.socket.send(Message::text(frame.to_string())).await.map_err(|_| hung_up())
    }
}

async fn upgrade(endpoint: &Endpoint) -> Result<WebSocketStream<Box<dyn Stream>>, Failure> {
    let stream = dial(&endpoint.place).await.map_err(|error| {
        unreachable(format!("cannot reach VS Code's agent host at {endpoint}: {error}"))
    })?;
    let mut url = match endpoint.place {
        Place::Pipe(_) => "ws://localhost/".to_owned(),
        Place::Tcp(_) => format!("ws://{endpoint}/"),
    };
    if let Some(token) = &endpoint.token {
        url.push_str("?tkn=");
        url.extend(url::form_urlencoded::byte_serialize(token.expose().as_bytes()));
    }
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES));
    // The error is never shown, as it might quote the URL.
    match client_async_with_config(url, stream, Some(config)).await {
        Ok((socket, _)) => Ok(socket),
        Err(tungstenite::Error::Http(answer)) if answer.status() == StatusCode::FORBIDDEN => {
            Err(Failure::new(
                FailureKind::Unreachable,
                format!("the agent host at {endpoint} wants another connection token"),
                "If you gave its address, end that with ?tkn=TOKEN. Otherwise restart VS Code.",
            ))
        }
        Err(_) => Err(unreachable(format!("what listens at {endpoint} is no agent host"))),
    }
}

async fn dial(place: &Place) -> io::Result<Box<dyn Stream>> {
    match place {
        Place::Pipe(address) => Ok(Box::new(chatpipe_transport::connect(address).await?)),
        Place::Tcp(addresses) => {
            let stream = TcpStream::connect(&addresses[..]).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream))
        }
    }
}

/// The host's words as one short line. They may end in a stack trace.
pub fn reason(message: &str) -> String {
    text::preview(&text::one_line(message.lines().next().unwrap_or_default()), 160)
}

pub fn unreadable(error: serde_json::Error) -> Failure {
    Failure::new(
        FailureKind::UnsupportedHost,
        format!("cannot read what VS Code's agent host sent: {}", reason(&error.to_string())),
        "Update chatpipe, or use a VS Code that it supports.",
    )
}

pub fn no_answer() -> Failure {
    unreachable("VS Code's agent host does not answer".to_owned())
}

fn hung_up() -> Failure {
    unreachable("VS Code's agent host closed the connection".to_owned())
}

pub fn unreachable(message: String) -> Failure {
    Failure::new(
        FailureKind::Unreachable,
        message,
        "Start or restart VS Code, and open a chat in it.",
    )
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        Self::Broken(failure)
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Answered { message, .. } => {
                unreachable(format!("VS Code's agent host answered with an error: {message}"))
            }
            CallError::Broken(failure) => failure,
        }
    }
}
