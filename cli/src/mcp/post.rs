//! Delivers a server's notifications: in order for each chat, and with no chat holding up another.

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use chatpipe::{CALLER_META_KEY, Client, Error, ErrorKind};
use chatpipe_broker::text;
use serde_json::json;
use tokio::{
    runtime::Handle,
    sync::{mpsc, watch},
    task::JoinHandle,
};

use super::{
    Args,
    router::{Action, Audience},
};
use crate::{
    run::process,
    send::{Courier, Log, PATIENCE, Tail, Voice, fresh_id, warn},
};

/// How long the relay outlives its server for the sake of what is still under way.
pub const LAST_CALL: Duration = Duration::from_secs(5);

/// The most notifications that wait here for one chat, which is as many as a channel holds.
const MOST_WAITING: usize = 2000;

/// One chat's waiting notifications, and the task that sends them.
type Queue = (mpsc::Sender<Notice>, JoinHandle<()>);

/// The queues of all chats. Any thread may add to them.
pub struct Post {
    args: Args,
    voice: Voice,
    runtime: Handle,
    /// By the address of the chat's pipe.
    queues: Mutex<HashMap<String, Queue>>,
    given_up: watch::Sender<bool>,
}

struct Notice {
    log: Log,
    request: chatpipe::InjectRequest,
    retry_for: Duration,
    arrived: Instant,
}

impl Post {
    /// Empty queues that will work on the current runtime.
    pub fn new(args: Args) -> Self {
        let voice = if args.delivery.json { Voice::JsonAside } else { Voice::Words };
        let (queues, given_up) = Default::default();
        Self { args, voice, runtime: Handle::current(), queues, given_up }
    }

    /// Does what the router asked for. `server` is the name that the server gave itself.
    pub fn perform(&self, action: Action, server: Option<&str>) {
        let (audience, text) = match action {
            Action::Wake(audience, text) => (audience, text),
            Action::Warn(warning) => return warn(warning),
        };
        let Args { target, delivery, command } = &self.args;
        let meta = match &audience {
            Audience::Conversation(id) => Some(json!({CALLER_META_KEY: id})),
            Audience::Environment | Audience::Ambiguous => None,
        };
        let mut log = delivery.log(Tail::DEFAULT);
        log.push(&text::hide(text, &target.tokens(meta.as_ref())));
        if log.is_blank() {
            return warn("a notification is empty, so nothing was sent.");
        }
        let name = delivery.client.clone().unwrap_or_else(|| {
            let own = server.map(text::one_line).filter(|name| !name.is_empty());
            text::summary(&own.unwrap_or_else(|| process::name(command)))
        });
        let client = match audience {
            Audience::Ambiguous if target.caller => Err(ambiguous()),
            _ => target.client(&name, meta.as_ref()),
        };
        match client.and_then(|client| Ok((client, delivery.attachments()?))) {
            Ok((client, attached_context)) => {
                let request = chatpipe::InjectRequest { attached_context, ..delivery.request() };
                let retry_for = delivery.retry_for.unwrap_or(PATIENCE);
                self.enqueue(client, Notice { log, request, retry_for, arrived: Instant::now() });
            }
            Err(error) => _ = self.voice.fail(&error, Some(&mut log)),
        }
    }

    /// Gives what is waiting a last chance, and saves the rest.
    pub async fn finish(&self) {
        let queues = std::mem::take(&mut *self.queues.lock().expect("adding does not panic"));
        let given_up = self.given_up.clone();
        tokio::spawn(async move {
            tokio::time::sleep(LAST_CALL).await;
            given_up.send_replace(true);
        });
        let workers: Vec<_> = queues.into_values().map(|(_, worker)| worker).collect();
        futures_util::future::join_all(workers).await;
    }

    fn enqueue(&self, client: Client, notice: Notice) {
        let mut queues = self.queues.lock().expect("adding does not panic");
        let (queue, _) = queues.entry(client.address().to_owned()).or_insert_with(|| {
            let (queue, notices) = mpsc::channel(MOST_WAITING);
            (
                queue,
                self.runtime.spawn(work(client, notices, self.voice, self.given_up.subscribe())),
            )
        });
        if let Err(refused) = queue.try_send(notice) {
            let message = format!("{MOST_WAITING} notifications already wait for this chat");
            let error = Error::new(ErrorKind::QueueFull, message, "Check that the chat is open.");
            self.voice.fail(&error, Some(&mut refused.into_inner().log));
        }
    }
}

async fn work(
    client: Client,
    mut notices: mpsc::Receiver<Notice>,
    voice: Voice,
    mut given_up: watch::Receiver<bool>,
) {
    while let Some(Notice { mut log, request, retry_for, arrived }) = notices.recv().await {
        let retry_for = retry_for.saturating_sub(arrived.elapsed());
        let courier = Courier { client: client.clone(), request, retry_for };
        let outcome = tokio::select! {
            biased;
            _ = given_up.wait_for(|given_up| *given_up) => Err(Error::new(
                ErrorKind::Closed,
                "the server ended before the chat had taken a notification",
                "Open the chat before the server starts its work.",
            )),
            outcome = courier.deliver("", &mut log, fresh_id()) => outcome,
        };
        voice.tell(&outcome, &mut log);
    }
}

fn ambiguous() -> Error {
    let message = "several chats use this server, and a notification does not say whose it is";
    let hint = "Have the server copy the tool call's `_meta` into the notification's, or name one \
                chat with CHATPIPE_PIPE and CHATPIPE_TOKEN.";
    Error::new(ErrorKind::NoCredential, message, hint)
}
