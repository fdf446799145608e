//! Subscribes to a chat, its session and its host, and tells a chat that is gone from one that the
//! host cannot load just now.

use ahp_types::{ROOT_RESOURCE_URI, errors::ahp_error_codes};
use chatpipe_schema::control::{Failure, FailureKind};

use super::{
    choices::Memory,
    connection::{self, CallError, Connection},
    id::ChatAddress,
    listing,
    mirror::{Mirror, Snapshots},
    protocol::{Root, Session},
    unknown_chat,
};

/// `memory` is what the chat's last connection left, if it had one.
pub async fn chat(
    connection: &mut Connection,
    address: &ChatAddress,
    memory: Option<Memory>,
) -> Result<Mirror, Failure> {
    let root = connection.subscribe::<Root>(ROOT_RESOURCE_URI).await?;
    let session = match connection.subscribe::<Session>(&address.session).await {
        Ok(session) => session,
        Err(CallError::Answered {
            code: ahp_error_codes::SESSION_NOT_FOUND | ahp_error_codes::NOT_FOUND,
            message,
        }) => {
            let gone = is_gone(connection, address, memory.as_ref(), &root.0, &message).await?;
            return Err(if gone { unknown_chat() } else { not_loaded(&message) });
        }
        Err(error) => return Err(error.into()),
    };
    let mut memory = memory.unwrap_or_default();
    memory.chat = chat_uri(&session.0, address, &memory).ok_or_else(unknown_chat)?;
    let chat = connection.subscribe(&memory.chat).await?;
    let mirror = Mirror::new(address.session.clone(), memory, Snapshots { root, session, chat });
    if mirror.is_read_only() {
        return Err(Failure::new(
            FailureKind::NotOpenable,
            "the chat is read-only, or belongs to a program outside VS Code",
            "Open a chat that you started in VS Code and can type in.",
        ));
    }
    Ok(mirror)
}

fn chat_uri(session: &Session, address: &ChatAddress, memory: &Memory) -> Option<String> {
    let mut uris = session.chats.iter().flatten().map(|chat| &chat.resource);
    if !memory.chat.is_empty() {
        // A session's default chat can change, and the user's grant must not follow it.
        return uris.find(|uri| **uri == memory.chat).cloned();
    }
    // Where URIs carry keys, a first chat that is missing was deleted, and the default is another.
    let stands_in = |uri: &&String| address.key.is_none() && !uri.starts_with("ahp-chat://");
    let default = session.default_chat.as_ref().filter(stands_in);
    uris.find(|uri| address.names(uri)).or(default).cloned()
}

/// A host gives the same error code for every session that it fails to load, as while it starts.
async fn is_gone(
    connection: &mut Connection,
    address: &ChatAddress,
    memory: Option<&Memory>,
    root: &Root,
    message: &str,
) -> Result<bool, Failure> {
    if message.contains("explicitly deleted") {
        return Ok(true);
    }
    let sessions = listing::sessions(connection).await?;
    // A chat that was open has a channel to lose, so the listing must be one that could show it.
    let could_be_listed = memory.is_none_or(|memory| {
        !sessions.is_empty() && root.agents.iter().any(|it| it.provider == memory.provider)
    });
    Ok(could_be_listed && sessions.iter().all(|session| session.resource != address.session))
}

pub fn not_loaded(why: &str) -> Failure {
    connection::unreachable(format!("VS Code's agent host cannot load the chat: {why}"))
}
