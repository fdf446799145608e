//! Many calls on one stream, with no task behind them.
//!
//! Whichever call is polled writes and reads for all. The stream wakes only the call that polled it
//! last, so a call that leaves wakes another to take over. All progress is kept here and none in a
//! future, which is why a call can be dropped at any point.

use std::{
    collections::{BTreeMap, VecDeque},
    mem::{self, MaybeUninit},
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, Waker},
};

use chatpipe_schema::rpc::{self, Request, Response, Version};
use chatpipe_transport::Stream;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::{Error, ErrorKind, Result, message::check_size};

/// A broker's answers have a few hundred bytes.
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// A handle on one stream. The stream closes with its last handle and call.
#[derive(Clone)]
pub(crate) struct Connection(Arc<Mutex<State>>);

struct State {
    /// The stream, or why it ended.
    stream: Result<Stream>,
    outgoing: VecDeque<u8>,
    bytes_written: u64,
    write_failed: bool,
    /// Whether new calls should go elsewhere. Those already here may still be answered.
    retired: bool,
    /// The start of a line whose end has not come yet.
    incoming: Vec<u8>,
    last_id: u64,
    /// Every call that has not been dropped, with its answer once it has one.
    answers: BTreeMap<u64, Option<Result<Box<RawValue>>>>,
    waiting: BTreeMap<u64, Waker>,
    /// Woken after the lock is released, because a waker may take locks of its own.
    to_wake: Vec<Waker>,
}

impl Connection {
    pub fn new(stream: Stream) -> Self {
        Self(Arc::new(Mutex::new(State {
            stream: Ok(stream),
            outgoing: VecDeque::new(),
            bytes_written: 0,
            write_failed: false,
            retired: false,
            incoming: Vec::new(),
            last_id: 0,
            answers: BTreeMap::new(),
            waiting: BTreeMap::new(),
            to_wake: Vec::new(),
        })))
    }

    /// Queues a request behind all earlier ones. It is written once any call is awaited.
    pub fn call(&self, method: &str, params: impl Serialize, max_bytes: usize) -> Result<Call> {
        self.with(|state| {
            state.last_id += 1;
            let id = state.last_id;
            let mut line = Vec::with_capacity(256);
            rpc::write_line(&mut line, &Request { jsonrpc: Version::V2, id, method, params });
            check_size("encoded message", line.len() - 1, max_bytes)?;
            state.outgoing.extend(&line);
            state.answers.insert(id, None);
            // A broker may take a last line without its line feed.
            let sent_at = state.bytes_written + state.outgoing.len() as u64 - 1;
            Ok(Call { connection: self.clone(), id, sent_at })
        })
    }

    /// Whether the stream is still fit for new calls, as far as the event loop has noticed.
    pub fn is_open(&self) -> bool {
        self.with(|state| {
            // Reading here would take the stream's wake-up away from a waiting call.
            if state.waiting.is_empty() {
                state.read(&mut Context::from_waker(Waker::noop()));
            }
            state.stream.is_ok() && !state.write_failed && !state.retired
        })
    }

    fn with<T>(&self, action: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = action(&mut state);
        let to_wake = mem::take(&mut state.to_wake);
        drop(state);
        to_wake.into_iter().for_each(Waker::wake);
        outcome
    }
}

/// A request that is owed an answer.
pub(crate) struct Call {
    connection: Connection,
    id: u64,
    /// How many bytes the stream must have taken for the broker to have the whole request.
    sent_at: u64,
}

impl Call {
    pub async fn answer<T: DeserializeOwned>(&self) -> Result<T> {
        let poll = |context: &mut Context<'_>| {
            self.connection.with(|state| state.poll_answer(self.id, context))
        };
        let result = std::future::poll_fn(poll).await?;
        serde_json::from_str(result.get()).map_err(|_| Error::protocol())
    }

    /// Has later calls connect anew: a forwarded socket whose tunnel has died
    /// stays open and silent for hours.
    pub fn retire_connection(&self) {
        self.connection.with(|state| state.retired = true);
    }

    /// Whether the stream ended before the broker could have had this request.
    pub fn was_never_sent(&self) -> bool {
        self.connection.with(|state| state.stream.is_err() && state.bytes_written < self.sent_at)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.connection.with(|state| {
            state.answers.remove(&self.id);
            state.waiting.remove(&self.id);
            state.to_wake.extend(state.waiting.values().next().cloned());
            // Otherwise the rest of a cancelled request would leave with the next, hours later.
            if state.answers.is_empty() && !state.outgoing.is_empty() {
                state.end(disconnected());
            }
        });
    }
}

impl State {
    fn poll_answer(&mut self, id: u64, context: &mut Context<'_>) -> Poll<Result<Box<RawValue>>> {
        self.waiting.remove(&id);
        if matches!(self.answers.get(&id), Some(None)) {
            self.write(context);
            self.read(context);
        }
        match (self.answers.get_mut(&id).and_then(Option::take), &self.stream) {
            (Some(answer), _) => Poll::Ready(answer),
            (None, Err(error)) => Poll::Ready(Err(error.clone())),
            (None, Ok(_)) => {
                self.waiting.insert(id, context.waker().clone());
                Poll::Pending
            }
        }
    }

    fn write(&mut self, context: &mut Context<'_>) {
        let Ok(stream) = &mut self.stream else { return };
        while !self.outgoing.is_empty() && !self.write_failed {
            match Pin::new(&mut *stream).poll_write(context, self.outgoing.as_slices().0) {
                Poll::Pending => return,
                // Reading goes on: the broker's reason for hanging up may be waiting there.
                Poll::Ready(Ok(0) | Err(_)) => self.write_failed = true,
                Poll::Ready(Ok(count)) => {
                    self.outgoing.drain(..count);
                    self.bytes_written += count as u64;
                }
            }
        }
        self.outgoing.shrink_to(64 << 10);
    }

    fn read(&mut self, context: &mut Context<'_>) {
        let mut chunk = [MaybeUninit::uninit(); 8 << 10];
        while let Ok(stream) = &mut self.stream {
            let mut buffer = ReadBuf::uninit(&mut chunk);
            let outcome = match Pin::new(stream).poll_read(context, &mut buffer) {
                Poll::Pending => return,
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() => self.receive(buffer.filled()),
                Poll::Ready(_) => Err(disconnected()),
            };
            if let Err(error) = outcome {
                self.end(error);
            }
        }
    }

    /// Hands each finished line to its call. An error ends the connection.
    fn receive(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.incoming.extend_from_slice(piece);
            if self.incoming.len() > MAX_ANSWER_BYTES {
                return Err(Error::protocol());
            }
            if piece.ends_with(b"\n") {
                let (id, answer) = parse_answer(&self.incoming)?;
                self.incoming.clear();
                if let Some(slot) = self.answers.get_mut(&id) {
                    *slot = Some(answer);
                    self.to_wake.extend(self.waiting.remove(&id));
                }
            }
        }
        Ok(())
    }

    fn end(&mut self, error: Error) {
        if self.stream.is_ok() {
            self.stream = Err(error);
            self.to_wake.extend(mem::take(&mut self.waiting).into_values());
        }
    }
}

fn parse_answer(line: &[u8]) -> Result<(u64, Result<Box<RawValue>>)> {
    match serde_json::from_slice(line) {
        Ok(Response { id: Some(id), error: Some(error), .. }) => Ok((id, Err(error.into()))),
        Ok(Response { id: Some(id), result: Some(result), .. }) => Ok((id, Ok(result))),
        Ok(Response { id: None, error: Some(error), .. }) => Err(error.into()),
        _ => Err(Error::protocol()),
    }
}

fn disconnected() -> Error {
    Error::unanswered(ErrorKind::Disconnected, "the connection broke before the broker answered")
}
