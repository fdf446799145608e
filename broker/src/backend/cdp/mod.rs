//! Classic Local chats, which live inside a VS Code window and are reached through its debug port.
//!
//! The Rust here speaks the DevTools protocol and reads VS Code's saved index. Everything that
//! touches a window's internals is in `page/`. A port is dialled only if the user or an
//! `argv.json` names it.

mod connection;
mod id;
mod link;
mod ports;
mod reach;
mod remote;
mod stored;
#[cfg(test)]
mod tests;
mod window;

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use chatpipe_schema::control::{ChatId, ChatInfo, ChatKind, Failure, FailureKind};
use futures_util::future::join_all;
use serde::Deserialize;

use self::{
    id::LocalId,
    ports::Port,
    stored::Store,
    window::{Window, Windows, patiently},
};
use super::{Backend, ChatLink, Check};
use crate::installs::Locations;

/// The backend for Local chats.
pub struct Cdp {
    locations: Locations,
    windows: Windows,
}

/// What the named ports have behind them.
#[derive(Default)]
struct Survey {
    windows: Vec<Window>,
    /// Why some window did not answer.
    troubles: Vec<Failure>,
    /// The ports that did not answer, and why.
    closed: Vec<(Port, Failure)>,
}

/// How firmly a window holds a chat.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
enum Claim {
    /// It has no chats at all.
    Empty,
    /// It has others.
    None,
    Stored,
    Loaded,
    Shown,
}

#[async_trait]
impl Backend for Cdp {
    fn kind(&self) -> ChatKind {
        ChatKind::Local
    }

    fn owns(&self, chat: &ChatId) -> bool {
        chat.0.starts_with(id::PREFIX)
    }

    async fn list(&self) -> Result<Vec<ChatInfo>, Failure> {
        let Survey { windows, mut troubles, closed } = self.survey().await;
        let mut chats = HashMap::<ChatId, ChatInfo>::new();
        let mut live = HashSet::new();
        for (window, listed) in windows.iter().zip(join_all(windows.iter().map(list_live)).await) {
            let Ok(listed) = listed.map_err(|failure| troubles.push(failure)) else { continue };
            live.insert(window.description.workspace.clone());
            for chat in listed {
                let busy = chat.busy;
                chats.entry(chat.id.clone()).or_insert(chat).busy |= busy;
            }
        }
        let answered = !live.is_empty();
        chats.extend(self.list_stored(live).await.into_iter().map(|chat| (chat.id.clone(), chat)));
        if chats.is_empty() && !answered {
            // Those who use no Local chats have no port, and are not to be told about one.
            let named = closed.into_iter().filter(|(port, _)| port.argv_json.is_none());
            troubles.extend(named.map(|(_, failure)| failure));
            let nothing_named =
                self.locations.cdp_port.is_none() && self.locations.agent_host.is_none();
            if nothing_named && self.locations.installs().is_empty() {
                troubles.push(ports::no_vs_code());
            }
            return troubles.into_iter().next().map_or(Ok(Vec::new()), Err);
        }
        let mut chats = Vec::from_iter(chats.into_values());
        chats.sort_by(|a, b| (b.last_activity, &a.id).cmp(&(a.last_activity, &b.id)));
        Ok(chats)
    }

    async fn attach(&self, chat: &ChatId) -> Result<ChatLink, Failure> {
        let chat = LocalId::parse(chat).ok_or_else(|| unknown(chat))?;
        let window = self.owner(&chat).await?;
        link::open(window.workbench, &chat).await
    }

    async fn diagnose(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        let named = Check::run(&mut checks, "debug port setting", async {
            let ports = ports::named_or_why_not(&self.locations)?;
            let found = Vec::from_iter(ports.iter().map(Port::to_string)).join(", ");
            Ok((ports, found))
        });
        for port in named.await.unwrap_or_default() {
            let targets = Check::run(&mut checks, "debug port", async {
                Ok((port.targets().await?, format!("127.0.0.1:{} answers", port.number)))
            });
            let Some(targets) = targets.await else { continue };
            Check::run(&mut checks, "Local chats", async {
                let windows = self.windows.among(port.number, &targets).await;
                let windows = windows.into_iter().collect::<Result<Vec<_>, _>>()?;
                let version = &windows.first().ok_or_else(|| no_window(&[]))?.description.version;
                let mut chats = 0;
                for window in &windows {
                    chats += list_live(window).await?.len();
                }
                Ok(((), format!("VS Code {version}; windows: {}; chats: {chats}", windows.len())))
            })
            .await;
        }
        checks
    }
}

impl Cdp {
    /// Looks for VS Code at `locations`. This does no I/O.
    pub fn new(locations: &Locations) -> Self {
        Self { locations: locations.clone(), windows: Windows::default() }
    }

    async fn survey(&self) -> Survey {
        let visit = async |port: Port| match port.targets().await {
            Ok(targets) => Ok(self.windows.among(port.number, &targets).await),
            Err(failure) => Err((port, failure)),
        };
        let mut survey = Survey::default();
        for visited in join_all(ports::named(&self.locations).into_iter().map(visit)).await {
            for window in visited.map_err(|closed| survey.closed.push(closed)).unwrap_or_default() {
                match window {
                    Ok(window) => survey.windows.push(window),
                    Err(failure) => survey.troubles.push(failure),
                }
            }
        }
        survey
    }

    /// The saved chats of every workspace but those in `live`, whose windows know better.
    async fn list_stored(&self, live: HashSet<Option<String>>) -> Vec<ChatInfo> {
        let installs = self.locations.installs();
        let read = move || {
            let stores = installs.iter().flat_map(|install| Store::all(&install.user_data_dir));
            let stores = stores.filter(|store| !live.contains(&store.workspace));
            stores.flat_map(|store| store.chats()).collect()
        };
        tokio::task::spawn_blocking(read).await.unwrap_or_default()
    }

    /// The one window that has the chat's workspace open and holds the chat most firmly.
    async fn owner(&self, chat: &LocalId) -> Result<Window, Failure> {
        let mut survey = self.survey().await;
        survey.windows.retain(|window| window.description.workspace == chat.workspace);
        let mut claims = Vec::new();
        for window in &survey.windows {
            window.check_support()?;
            let claim = window.workbench.call::<Claim>("claim", vec![chat.resource().into()]);
            claims.push((patiently(claim).await?, window));
        }
        claims.sort_by_key(|(claim, _)| *claim);
        match claims[..] {
            // Each window would go on with its own copy, and one would overwrite the other.
            [.., (second, _), (first, _)] if first == second && first > Claim::None => {
                Err(Failure::new(
                    FailureKind::Unreachable,
                    "more than one VS Code window has the chat",
                    "Show the chat in one window, or close the others.",
                ))
            }
            [.., (claim, window)] if claim > Claim::None => Ok(window.clone()),
            [.., (Claim::None, _)] if survey.troubles.is_empty() => Err(unknown(&chat.chat_id())),
            [.., (Claim::Empty, _)] if survey.troubles.is_empty() => {
                Err(Failure { kind: FailureKind::Unreachable, ..unknown(&chat.chat_id()) })
            }
            _ => Err(self.why_no_owner(chat, survey)),
        }
    }

    fn why_no_owner(&self, chat: &LocalId, survey: Survey) -> Failure {
        let store_of = |dir| Store::new(dir, chat.workspace.as_deref());
        let installs = self.locations.installs();
        let home = installs.iter().find(|it| store_of(&it.user_data_dir).has(&chat.session));
        // The ports of other installs say nothing about a chat that this one has saved.
        let locations = match home {
            Some(home) => Locations {
                user_data_dir: Some(home.user_data_dir.clone()),
                ..self.locations.clone()
            },
            None => self.locations.clone(),
        };
        let ports = match ports::named_or_why_not(&locations) {
            Ok(ports) => ports,
            Err(failure) => return failure,
        };
        let is_named = |port: &Port| ports.iter().any(|named| named.number == port.number);
        let closed = survey.closed.into_iter().filter(|(port, _)| is_named(port));
        let mut failures = closed.map(|(_, failure)| failure).chain(survey.troubles);
        failures.next().unwrap_or_else(|| {
            no_window(&home.map(|home| store_of(&home.user_data_dir).folders()).unwrap_or_default())
        })
    }
}

async fn list_live(window: &Window) -> Result<Vec<ChatInfo>, Failure> {
    #[derive(Deserialize)]
    struct Listing {
        chats: Vec<Chat>,
        folders: Vec<String>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Chat {
        resource: String,
        title: String,
        last_activity: Option<f64>,
        busy: bool,
    }

    window.check_support()?;
    let Listing { chats, folders } = patiently(window.workbench.call("list", Vec::new())).await?;
    let workspace = window.description.workspace.as_deref();
    let to_info = |chat: Chat| {
        Some(ChatInfo {
            id: LocalId::from_resource(workspace, &chat.resource)?.chat_id(),
            title: chat.title,
            kind: ChatKind::Local,
            busy: chat.busy,
            last_activity: chat.last_activity.map(|time| time as i64),
            folders: folders.clone(),
        })
    };
    Ok(chats.into_iter().filter_map(to_info).collect())
}

fn unknown(chat: &ChatId) -> Failure {
    Failure::new(
        FailureKind::UnknownChat,
        format!("VS Code has no chat {chat}"),
        "Run `chatpipe sessions` to see the chats that can be opened.",
    )
}

fn no_window(folders: &[String]) -> Failure {
    let hint = match folders {
        [] => "Open the chat's folder in VS Code; `chatpipe sessions` lists the chats.".to_owned(),
        folders => format!("Open {} in VS Code.", folders.join(" and ")),
    };
    Failure::new(FailureKind::Unreachable, "no VS Code window has the chat's folder open", hint)
}
