//! Serves one connection: reads requests, passes them to the channel, and writes the answers.
//!
//! It reads nothing while answers are unwritten, so a peer that never reads holds up only itself.

use std::{sync::Arc, time::Duration};

use chatpipe_schema::{
    Capabilities, ErrorKind, InitializeRequest, InitializeResponse, InjectRequest, Limits,
    PROTOCOL_VERSION, RpcError, rpc,
};
use chatpipe_transport::{Peer, Stream};
use futures_util::FutureExt;
use serde::Serialize;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::mpsc,
    time::{Instant, timeout},
};

use super::{
    Channel,
    allowance::{self, Allowance, SHORT_LINE},
    framing::{Framer, TooLong},
    request::{self, Call, RequestId},
    roster::{Dismissal, Seat},
    sleep_until,
};
use crate::{
    gates::credential::{Route, Sender, Verifier},
    outbox::{self, Reply},
};

/// How long a connection may take to send `initialize`.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// How long a peer may leave its answers unread.
const WRITE_TIME: Duration = Duration::from_secs(10);

/// How long a peer that must go has to read why.
const FAREWELL_TIME: Duration = Duration::from_millis(250);

/// The most requests in one transaction, and the most unwritten bytes before reading pauses.
const MAX_BATCH: usize = 256;
const MAX_UNWRITTEN: usize = 16 << 10;

/// Where the answer to one `inject` goes.
pub(super) struct Ticket {
    pub id: RequestId,
    pub replies: mpsc::UnboundedSender<(RequestId, Reply)>,
}

impl outbox::Ticket for Ticket {
    fn is_abandoned(&self) -> bool {
        self.replies.is_closed()
    }
}

/// What a connection must present, and the limits it is then under.
#[derive(Clone)]
pub(super) struct Door {
    pub verifier: Verifier,
    pub route: Route,
    pub limits: Limits,
}

/// Why a connection ends.
enum End {
    /// The peer has gone, or is owed nothing more.
    Over,
    /// The peer is told this first.
    Refused(RequestId, RpcError),
}

pub(super) struct Connection {
    channel: Arc<Channel>,
    door: Arc<Door>,
    seat: Seat,
    stream: Stream,
    peer: Peer,
    sender: Option<Sender>,
    framer: Framer,
    allowance: Allowance,
    /// The requests read but not yet passed on.
    batch: Vec<(Ticket, InjectRequest)>,
    reply_sender: mpsc::UnboundedSender<(RequestId, Reply)>,
    replies: mpsc::UnboundedReceiver<(RequestId, Reply)>,
    owed: usize,
    unwritten: Vec<u8>,
}

impl Connection {
    pub fn new(
        channel: Arc<Channel>,
        door: Arc<Door>,
        seat: Seat,
        stream: Stream,
        peer: Peer,
    ) -> Self {
        let (reply_sender, replies) = mpsc::unbounded_channel();
        Self {
            channel,
            door,
            seat,
            stream,
            peer,
            sender: None,
            framer: Framer::default(),
            allowance: Allowance::default(),
            batch: Vec::new(),
            reply_sender,
            replies,
            owed: 0,
            unwritten: Vec::new(),
        }
    }

    pub async fn run(mut self, dismissal: Dismissal) {
        let end = tokio::select! {
            biased;
            why = dismissal => why.map_or(End::Over, |why| End::Refused(request::null_id(), why)),
            Err(end) = self.serve() => end,
        };
        (self.framer, self.allowance) = Default::default();
        self.channel.with(|inner| inner.roster.leave(self.seat));
        if let End::Refused(id, error) = end {
            self.collect_replies();
            let was_writing = error.kind() == ErrorKind::TooLarge;
            self.refuse(id, error);
            _ = timeout(FAREWELL_TIME, self.take_leave(was_writing)).await;
        }
    }

    async fn take_leave(&mut self, was_writing: bool) {
        self.write().await;
        if was_writing {
            // Let a peer that is still writing finish, so that it reads the error.
            _ = tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await;
        }
    }

    async fn serve(&mut self) -> Result<std::convert::Infallible, End> {
        let handshake_deadline = Instant::now() + HANDSHAKE_TIME;
        let mut input_ended = false;
        loop {
            let lines = self.take_lines();
            self.submit();
            let (count, more) = lines?;
            self.allowance.release(self.framer.pending());
            self.collect_replies();
            // The sender need not wait for the audit log, and the log must not wait for the sender.
            self.write().now_or_never();
            if count > 0 {
                self.channel.publish();
            }
            if !self.unwritten.is_empty() {
                timeout(WRITE_TIME, self.write()).await.map_err(|_| End::Over)?;
            }
            if count > 1 || more {
                // A peer that keeps its pipe full must not keep the others waiting.
                tokio::task::yield_now().await;
            }
            if more {
                continue;
            } else if !input_ended {
                input_ended = self.read(handshake_deadline).await?;
            } else if self.owed == 0 {
                return Err(End::Over);
            } else if let Some((id, reply)) = self.replies.recv().await {
                self.deliver(id, reply);
            }
        }
    }

    /// Waits for more input or a late answer. True if the input has ended.
    async fn read(&mut self, handshake_deadline: Instant) -> Result<bool, End> {
        let refused = |error| End::Refused(request::null_id(), error);
        let (pending, limit) = (self.framer.pending(), self.line_limit());
        let most = self.allowance.extend(&self.channel.hub.long_lines, pending, limit).await;
        let buffer = self.framer.room(most.map_err(refused)?);
        let is_stranger = self.sender.is_none();
        let deadline = is_stranger.then_some(handshake_deadline).or(self.allowance.deadline());
        tokio::select! {
            biased;
            Some((id, reply)) = self.replies.recv() => self.deliver(id, reply),
            read = self.stream.read_buf(buffer) => if read.map_err(|_| End::Over)? == 0 {
                self.framer.finish();
                return Ok(true);
            },
            () = sleep_until(deadline) => return Err(refused(match is_stranger {
                true => not_initialized("no `initialize` within 10 seconds"),
                false => allowance::slow("a long line arrived too slowly"),
            })),
        }
        Ok(false)
    }

    /// Handles whole lines until there are enough. Returns how many, and whether more may be left.
    fn take_lines(&mut self) -> Result<(usize, bool), End> {
        for count in 0..MAX_BATCH {
            if self.unwritten.len() > MAX_UNWRITTEN {
                return Ok((count, true));
            }
            let limit = self.line_limit();
            let (id, call) = match self.framer.next_line(limit) {
                Ok(Some(line)) => request::parse(line),
                Ok(None) => return Ok((count, false)),
                Err(TooLong) => return Err(End::Refused(request::null_id(), too_long(limit))),
            };
            match call {
                Ok(Call::Inject(request)) if self.sender.is_some() => {
                    self.batch.push((Ticket { id, replies: self.reply_sender.clone() }, request));
                }
                Ok(Call::Inject(_)) => self.refuse(id, not_initialized("`inject` came first")),
                Ok(Call::Initialize(request)) => self.initialize(id, request)?,
                Err(error) => {
                    // Answers need not come in order, but people who read them expect it.
                    self.submit();
                    self.collect_replies();
                    self.refuse(id, error);
                }
            }
        }
        Ok((MAX_BATCH, true))
    }

    fn initialize(&mut self, id: RequestId, request: InitializeRequest) -> Result<(), End> {
        if self.sender.is_some() {
            let hint = "Open another connection to send as another client.";
            self.refuse(id, RpcError::new(ErrorKind::InvalidRequest, "already initialized", hint));
            return Ok(());
        }
        let Door { verifier, route, limits } = Door::clone(&self.door);
        match verifier.admit(request, route, self.peer.clone(), &limits) {
            Ok(sender) => {
                let most = limits.max_connections;
                let enrolled =
                    self.channel.with(|inner| inner.roster.enrol(self.seat, sender.client(), most));
                if enrolled != Some(true) {
                    return Err(End::Refused(id, super::closed()));
                }
                self.sender = Some(sender);
                self.answer(id, Ok(greeting(limits)));
            }
            Err(error) if error.kind() == ErrorKind::Unauthorized => {
                return Err(End::Refused(id, error));
            }
            Err(error) => self.refuse(id, error),
        }
        Ok(())
    }

    /// Passes the batch to the outbox.
    fn submit(&mut self) {
        let Some(sender) = self.sender.as_ref().filter(|_| !self.batch.is_empty()) else { return };
        // A long line is freed before its message is copied into the store.
        self.framer.compact();
        let mut batch = std::mem::take(&mut self.batch);
        self.owed += batch.len();
        self.channel.with_unpublished(|inner| {
            // The check and the admission share one lock, so nothing slips past a revocation.
            if inner.roster.touch(self.seat) {
                inner.inject(sender, std::mem::take(&mut batch));
            }
        });
        for (ticket, _) in batch {
            self.deliver(ticket.id, Err(super::closed()));
        }
    }

    fn collect_replies(&mut self) {
        while let Ok((id, reply)) = self.replies.try_recv() {
            self.deliver(id, reply);
        }
    }

    fn deliver(&mut self, id: RequestId, reply: Reply) {
        self.owed -= 1;
        self.answer(id, reply);
    }

    /// Answers with an error that the outbox has not seen, and so has not logged.
    fn refuse(&mut self, id: RequestId, error: RpcError) {
        let client = self.sender.as_ref().map(Sender::client);
        self.channel.with(|inner| inner.audit_refusal(client, &self.peer, error.kind()));
        self.answer::<()>(id, Err(error));
    }

    fn answer<T: Serialize>(&mut self, id: RequestId, outcome: Result<T, RpcError>) {
        if let Some(id) = id {
            rpc::write_line(&mut self.unwritten, &rpc::Response::new(id, outcome));
        }
    }

    /// Writes every answer. If cancelled, it can be called again and breaks no line.
    async fn write(&mut self) {
        while !self.unwritten.is_empty() {
            match self.stream.write(&self.unwritten).await {
                // The peer has left, but what it wrote before that still counts.
                Ok(0) | Err(_) => self.unwritten.clear(),
                Ok(written) => _ = self.unwritten.drain(..written),
            }
        }
        self.unwritten.shrink_to(MAX_UNWRITTEN);
    }

    fn line_limit(&self) -> usize {
        if self.sender.is_some() { self.door.limits.max_frame_bytes } else { SHORT_LINE }
    }
}

fn greeting(limits: Limits) -> InitializeResponse {
    let list = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    let capabilities = Capabilities {
        modes: list(&["queued", "steering"]),
        attachments: list(&["file", "directory", "image", "text", "terminal"]),
    };
    InitializeResponse { protocol_version: PROTOCOL_VERSION, capabilities, limits }
}

fn not_initialized(message: &str) -> RpcError {
    RpcError::new(ErrorKind::NotInitialized, message, "Send `initialize` as soon as you connect.")
}

fn too_long(limit: usize) -> RpcError {
    let hint = "Connect again, and send less or attach a file by its path.";
    RpcError::new(ErrorKind::TooLarge, format!("the line is longer than {limit} bytes"), hint)
}
