//! Reaches the chats in VS Code's agent host, over the Agent Host Protocol (AHP).
//!
//! Each open chat has its own connection. A `Mirror` follows the host's events, a `Flight` decides
//! what became of a turn, and neither does any I/O; `link` drives both.

mod approvals;
mod choices;
mod connection;
mod endpoint;
mod flight;
mod id;
mod link;
mod listing;
mod mirror;
mod protocol;
mod subscribe;
mod turns;

use std::{
    collections::{HashMap, HashSet},
    sync::Mutex,
};

use async_trait::async_trait;
use chatpipe_schema::control::{ChatId, ChatInfo, ChatKind, Failure, FailureKind};
use futures_util::future::join_all;
use tokio::sync::watch;

use self::{
    choices::Memory,
    connection::Connection,
    endpoint::{Endpoint, Home},
    id::ChatAddress,
};
use super::{Backend, ChatLink, Check};
use crate::installs::Locations;

/// The chats of every agent host that runs for this user.
pub struct AgentHost {
    locations: Locations,
    attached: Mutex<HashMap<ChatId, Attached>>,
}

/// What outlives a chat's connection.
#[derive(Clone)]
struct Attached {
    /// Only this host may say that the chat is gone. Any other would say so at once.
    home: Home,
    memory: watch::Receiver<Memory>,
}

impl AgentHost {
    /// A backend that looks for hosts in `locations` each time that it needs one.
    pub fn new(locations: Locations) -> Self {
        Self { locations, attached: Mutex::default() }
    }

    fn attached(&self) -> std::sync::MutexGuard<'_, HashMap<ChatId, Attached>> {
        self.attached.lock().expect("nothing panics while it holds this lock")
    }
}

#[async_trait]
impl Backend for AgentHost {
    fn kind(&self) -> ChatKind {
        ChatKind::AgentHost
    }

    fn owns(&self, chat: &ChatId) -> bool {
        chat.0.starts_with(id::PREFIX)
    }

    async fn list(&self) -> Result<Vec<ChatInfo>, Failure> {
        let endpoints = match endpoint::find(&self.locations) {
            // Whoever names a debug port and no host is after Local chats.
            Err(_) if self.locations.cdp_port.is_some() && self.locations.agent_host.is_none() => {
                return Ok(Vec::new());
            }
            found => found?,
        };
        let mut lists = join_all(endpoints.iter().map(|endpoint| async {
            listing::chats(&mut Connection::open(endpoint).await?).await
        }))
        .await;
        if lists.iter().all(Result::is_err) {
            return lists.swap_remove(0);
        }
        let mut seen = HashSet::new();
        let chats = lists.into_iter().flatten().flatten();
        Ok(chats.filter(|chat| seen.insert(chat.id.clone())).collect())
    }

    async fn attach(&self, chat: &ChatId) -> Result<ChatLink, Failure> {
        let address = ChatAddress::parse(chat).ok_or_else(unknown_chat)?;
        let before = self.attached().get(chat).cloned();
        let mut endpoints = endpoint::find(&self.locations)?;
        endpoints.retain(|host| before.as_ref().is_none_or(|before| before.home == host.home));
        let memory = before.map(|before| before.memory.borrow().clone());

        let (home, mut connection) = host_of(&address, endpoints).await?;
        let mirror = subscribe::chat(&mut connection, &address, memory).await?;
        let (link, memory) = link::start(connection, mirror)?;
        self.attached().insert(chat.clone(), Attached { home, memory });
        Ok(link)
    }

    async fn diagnose(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        let find = async {
            let endpoints = endpoint::find(&self.locations)?;
            let places: Vec<_> = endpoints.iter().map(Endpoint::to_string).collect();
            Ok((endpoints, places.join(", ")))
        };
        let Some(endpoints) = Check::run(&mut checks, "agent host", find).await else {
            return checks;
        };
        let greet = async {
            let mut opened = join_all(endpoints.iter().map(Connection::open)).await;
            let connection =
                opened.swap_remove(opened.iter().position(Result::is_ok).unwrap_or(0))?;
            let found = connection.describe();
            Ok((connection, found))
        };
        let Some(mut connection) = Check::run(&mut checks, "agent host handshake", greet).await
        else {
            return checks;
        };
        let list = async {
            let count = listing::chats(&mut connection).await?.len();
            Ok(((), format!("{count} can be opened")))
        };
        Check::run(&mut checks, "agent host chats", list).await;
        checks
    }
}

/// Connects to the host that has the chat. Among several, subscribing is no way to find out, since
/// a host may adopt a session that another one made.
async fn host_of(
    address: &ChatAddress,
    endpoints: Vec<Endpoint>,
) -> Result<(Home, Connection), Failure> {
    let mut failure = None;
    let mut answered = Vec::new();
    let opened = join_all(endpoints.iter().map(Connection::open)).await;
    for (endpoint, connection) in endpoints.into_iter().zip(opened) {
        match connection {
            Ok(connection) => answered.push((endpoint.home, connection)),
            // What a crashed host left in the registry says nothing about the chat.
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    if answered.len() < 2 {
        return answered.pop().ok_or_else(|| failure.unwrap_or_else(endpoint::none_running));
    }
    let mut failure = unknown_chat();
    for (home, mut connection) in answered {
        match listing::sessions(&mut connection).await {
            Ok(all) if all.iter().any(|it| it.resource == address.session && !it.meta.external) => {
                return Ok((home, connection));
            }
            Ok(all) if all.is_empty() => failure = subscribe::not_loaded("it lists no chats"),
            Ok(_) => {}
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn unknown_chat() -> Failure {
    Failure::new(
        FailureKind::UnknownChat,
        "VS Code has no such chat",
        "Run `chatpipe sessions` to see the chats that can be opened.",
    )
}
