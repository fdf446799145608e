//! The Chrome DevTools Protocol: a debug port's pages, and calls to one of them.
//!
//! Only 127.0.0.1 is ever dialled. The addresses that a port reports for its pages are ignored.

use std::{collections::HashMap, io, net::Ipv4Addr};

use futures_util::{SinkExt, StreamExt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::{mpsc, oneshot},
};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};

/// Far more than any list of pages, so that another program on the port cannot fill our memory.
const MAX_LIST_BYTES: u64 = 4 << 20;

/// Why a call has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum CallError {
    /// The connection has ended, or the page that was called has gone.
    #[error("{0}")]
    Gone(String),
    /// Our script threw, or answered something that we do not expect.
    #[error("{0}")]
    Script(String),
}

/// Something that can be debugged.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Target {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub url: String,
}

/// An event, as its method and parameters.
pub(super) type Event = (String, Box<RawValue>);

type Reply = oneshot::Sender<Result<Box<RawValue>, CallError>>;

/// A connection to one page. It ends when it is dropped, once every request has been written.
pub(super) struct Connection {
    requests: mpsc::UnboundedSender<Request>,
}

struct Request {
    method: &'static str,
    params: Box<RawValue>,
    reply: Reply,
}

/// Everything that the debug port offers.
pub(super) async fn targets(port: u16) -> io::Result<Vec<Target>> {
    let not_devtools = || io::Error::other("what answers there is not a debug port");
    let mut stream = dial(port).await?;
    let request = format!("GET /json/list HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    let (mut stream, mut received) = (stream.take(MAX_LIST_BYTES), Vec::new());
    // Chromium keeps the connection open, so only the length in the header ends the answer.
    while stream.read_buf(&mut received).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut response = httparse::Response::new(&mut headers);
        let status = response.parse(&received).map_err(|_| not_devtools())?;
        let httparse::Status::Complete(start) = status else { continue };
        let length = (response.headers.iter())
            .find(|header| header.name.eq_ignore_ascii_case("content-length"))
            .and_then(|header| str::from_utf8(header.value).ok()?.parse::<usize>().ok())
            .ok_or_else(not_devtools)?;
        if let Some(body) = received[start..].get(..length) {
            return serde_json::from_slice(body).map_err(|_| not_devtools());
        }
    }
    Err(not_devtools())
}

impl Connection {
    /// Connects to the page `target`. Its events go to `events`, if there is one.
    pub async fn open(
        port: u16,
        target: &Target,
        events: Option<mpsc::UnboundedSender<Event>>,
    ) -> Result<Self, CallError> {
        let url = format!("ws://127.0.0.1:{port}/devtools/page/{}", target.id);
        let stream = dial(port).await.map_err(gone)?;
        let (socket, _) = tokio_tungstenite::client_async(url, stream).await.map_err(gone)?;
        let (requests, queue) = mpsc::unbounded_channel();
        tokio::spawn(drive(socket, queue, events));
        Ok(Self { requests })
    }

    /// Sends a request at once, whether or not anyone awaits the answer.
    pub fn call<T: DeserializeOwned, P: Serialize>(
        &self,
        method: &'static str,
        params: P,
    ) -> impl Future<Output = Result<T, CallError>> + use<T, P> {
        let params = serde_json::value::to_raw_value(&params).expect("parameters are plain data");
        let (reply, answer) = oneshot::channel();
        // If the connection has ended, `reply` is dropped with the request.
        let _ = self.requests.send(Request { method, params, reply });
        async move {
            let result = answer.await.map_err(|_| gone("the window closed the connection"))??;
            serde_json::from_str(result.get()).map_err(|error| {
                CallError::Script(format!("unexpected answer to {method}: {error}"))
            })
        }
    }
}

async fn dial(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Writes requests and routes answers until either side goes away.
async fn drive(
    mut socket: WebSocketStream<TcpStream>,
    mut queue: mpsc::UnboundedReceiver<Request>,
    events: Option<mpsc::UnboundedSender<Event>>,
) {
    #[derive(Deserialize)]
    struct Incoming {
        id: Option<u32>,
        result: Option<Box<RawValue>>,
        error: Option<Refusal>,
        method: Option<String>,
        params: Option<Box<RawValue>>,
    }
    #[derive(Deserialize)]
    struct Refusal {
        message: String,
    }

    let mut owed = HashMap::<u32, Reply>::new();
    let mut last_id = 0;
    loop {
        tokio::select! {
            request = queue.recv() => {
                let Some(Request { method, params, reply }) = request else { break };
                // The protocol's ids are signed 32-bit numbers.
                last_id = last_id % i32::MAX.unsigned_abs() + 1;
                owed.insert(last_id, reply);
                let frame = format!(r#"{{"id":{last_id},"method":"{method}","params":{params}}}"#);
                if socket.send(Message::text(frame)).await.is_err() {
                    break;
                }
            }
            frame = socket.next() => {
                let Some(Ok(frame)) = frame else { break };
                let Message::Text(text) = frame else { continue };
                let Ok(incoming) = serde_json::from_str::<Incoming>(&text) else { break };
                if let Some(reply) = incoming.id.and_then(|id| owed.remove(&id)) {
                    let why = incoming.error.map(|error| error.message).unwrap_or_default();
                    let _ = reply.send(incoming.result.ok_or(CallError::Gone(why)));
                } else if let Some(event) = incoming.method.zip(incoming.params) {
                    // A crashed page keeps its connection, and answers nothing.
                    if matches!(&*event.0, "Inspector.targetCrashed" | "Inspector.detached") {
                        break;
                    }
                    let _ = events.as_ref().map(|events| events.send(event));
                }
            }
        }
    }
}

fn gone(why: impl ToString) -> CallError {
    CallError::Gone(why.to_string())
}
