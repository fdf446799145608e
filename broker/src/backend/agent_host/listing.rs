//! Lists the chats of one host that can be opened.

use std::{cmp::Reverse, time::Duration};

use ahp_types::{ROOT_RESOURCE_URI, state::SessionStatus};
use chatpipe_schema::control::{ChatInfo, ChatKind, Failure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::time::timeout;

use super::{
    connection::Connection,
    id::ChatAddress,
    mirror::{local_path, title},
    protocol::{ChatSummary, Interactivity, OriginKind, Session, SessionPage},
};
use crate::text;

/// An AHP 0.9 listing does not say which chats a session has. Only subscribing does, which makes
/// the host load the session and start its MCP servers, so it is done for a few recent ones alone.
const INSPECTED_SESSIONS: usize = 8;
const INSPECTED_AGE: SignedDuration = SignedDuration::from_hours(24);
const INSPECTION_TIMEOUT: Duration = Duration::from_secs(10);

/// Every session that the host lists.
pub async fn sessions(connection: &mut Connection) -> Result<Vec<Session>, Failure> {
    let mut sessions = Vec::new();
    let mut params = json!({ "channel": ROOT_RESOURCE_URI });
    loop {
        let page: SessionPage = connection.call("listSessions", params.clone()).await?;
        sessions.extend(page.items);
        match page.next_cursor {
            Some(cursor) if params["cursor"] != cursor => params["cursor"] = cursor.into(),
            _ => return Ok(sessions),
        }
    }
}

/// The chats, newest session first.
pub async fn chats(connection: &mut Connection) -> Result<Vec<ChatInfo>, Failure> {
    let mut sessions = sessions(connection).await?;
    sessions.retain(|it| !it.meta.external && !it.status.has(SessionStatus::IsArchived));
    sessions.sort_by_cached_key(|session| Reverse(time(&session.modified_at)));
    // A session that is slow to load, or fails to, is still listed by its first chat.
    let _ = timeout(INSPECTION_TIMEOUT, inspect(connection, &mut sessions)).await;
    Ok(sessions.iter().flat_map(chats_of).collect())
}

async fn inspect(connection: &mut Connection, sessions: &mut [Session]) {
    let recent = Some(Timestamp::now() - INSPECTED_AGE);
    for session in sessions.iter_mut().take(INSPECTED_SESSIONS) {
        if session.chats.is_none()
            && time(&session.modified_at) > recent
            && let Ok((state, _)) = connection.subscribe::<Session>(&session.resource).await
        {
            session.chats = state.chats;
        }
    }
}

fn chats_of(session: &Session) -> Vec<ChatInfo> {
    let Some(chats) = &session.chats else {
        let address = ChatAddress::new(&session.resource, session.default_chat.as_deref());
        return vec![describe(&address, session, &ChatSummary::default())];
    };
    let openable = chats.iter().filter(|chat| {
        chat.interactivity == Interactivity::Full
            && !chat.status.is_some_and(|status| status.has(SessionStatus::IsArchived))
            && chat.origin.as_ref().is_none_or(|origin| origin.kind != OriginKind::Tool)
    });
    let address = |chat: &ChatSummary| ChatAddress::new(&session.resource, Some(&chat.resource));
    openable.map(|chat| describe(&address(chat), session, chat)).collect()
}

fn describe(address: &ChatAddress, session: &Session, chat: &ChatSummary) -> ChatInfo {
    let folders = chat.working_directories.as_ref().unwrap_or(&session.working_directories);
    let folders = folders.iter().filter_map(|uri| local_path(uri));
    let modified = time(&chat.modified_at).or_else(|| time(&session.modified_at));
    ChatInfo {
        id: address.id(),
        title: text::one_line(title(&chat.title.0, &session.title.0)),
        kind: ChatKind::AgentHost,
        busy: chat.status.unwrap_or(session.status).has(SessionStatus::InProgress),
        last_activity: modified.map(Timestamp::as_millisecond),
        folders: folders.map(|path| path.to_string_lossy().into_owned()).collect(),
    }
}

fn time(text: &Option<String>) -> Option<Timestamp> {
    text.as_ref()?.parse().ok()
}
