//! Turns the URIs of a session and one of its chats into a chat id, and back.
//!
//! `copilotcli:/<uuid>` becomes `ahp:copilotcli:<uuid>`, and a further chat of that session adds
//! `+<its uuid>`. No shell gives a meaning to any character of an id.

use std::fmt::Write;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chatpipe_schema::control::ChatId;

pub const PREFIX: &str = "ahp:";

/// The key of the chat that a session is made with.
const FIRST_CHAT: &str = "default";

/// Where a chat is in its host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChatAddress {
    /// The session's URI.
    pub session: String,
    /// Tells the chat from the session's others. The first chat has none.
    pub key: Option<String>,
}

impl ChatAddress {
    /// The address of the chat with the URI `chat`, or else of the session's first chat.
    pub fn new(session: &str, chat: Option<&str>) -> Self {
        let key = chat.and_then(|chat| key_of(chat, session));
        Self { session: session.to_owned(), key: key.map(str::to_owned) }
    }

    /// Only the spelling that [`Self::id`] gives is taken, so that one chat has one lock.
    pub fn parse(id: &ChatId) -> Option<Self> {
        let rest = id.0.strip_prefix(PREFIX)?;
        let address = match rest.split_once('+') {
            Some((session, key)) => Self { session: unescape(session)?, key: Some(unescape(key)?) },
            None => Self { session: unescape(rest)?, key: None },
        };
        (!address.session.is_empty() && address.id() == *id).then_some(address)
    }

    pub fn id(&self) -> ChatId {
        let key = self.key.as_deref().map(|key| format!("+{}", escape(key))).unwrap_or_default();
        ChatId(format!("{PREFIX}{}{key}", escape(&self.session)))
    }

    /// Whether `chat`, a URI from this address's session, is the chat that is meant.
    pub fn names(&self, chat: &str) -> bool {
        key_of(chat, &self.session) == self.key.as_deref()
    }
}

/// VS Code writes `ahp-chat://<key>/<the session in base64>` or `ahp-chat:/<key>`. A chat that was
/// moved here still names its old session, and may share a key with another, so it keeps its URI.
fn key_of<'a>(chat: &'a str, session: &str) -> Option<&'a str> {
    let key = match chat.strip_prefix("ahp-chat://").and_then(|rest| rest.split_once('/')) {
        Some((key, home)) if home == BASE64_URL_SAFE_NO_PAD.encode(session) => key,
        Some(_) => chat,
        None => chat.strip_prefix("ahp-chat:/").unwrap_or(chat),
    };
    (key != FIRST_CHAT).then_some(key)
}

fn escape(uri: &str) -> String {
    let escape_piece = |piece: &str| {
        piece.bytes().fold(String::new(), |mut escaped, byte| {
            if byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.') {
                escaped.push(byte.into());
            } else {
                let _ = write!(escaped, "_{byte:02x}");
            }
            escaped
        })
    };
    uri.split(":/").map(escape_piece).collect::<Vec<_>>().join(":")
}

fn unescape(escaped: &str) -> Option<String> {
    let escaped = escaped.replace(':', ":/");
    let mut pieces = escaped.split('_');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_shell_safe_and_lead_back_to_their_chat() {
        for (session, chat, id) in [
            ("cli:/8c", "ahp-chat://default/Y2xpOi84Yw", "ahp:cli:8c"),
            ("cli:/8c", "ahp-chat://b4-1/Y2xpOi84Yw", "ahp:cli:8c+b4-1"),
            ("cli:/8c", "ahp-chat://default/b2xk", "ahp:cli:8c+ahp-chat:_2fdefault_2fb2xk"),
            ("ahp-session:/8c-4", "ahp-chat:/b4-1", "ahp:ahp-session:8c-4+b4-1"),
            ("x://a b/$(é)_", "urn:c+d", "ahp:x:_2fa_20b_2f_24_28_c3_a9_29_5f+urn_3ac_2bd"),
        ] {
            let address = ChatAddress::new(session, Some(chat));
            assert_eq!(address.id().0, id);
            assert_eq!(ChatAddress::parse(&address.id()).as_ref(), Some(&address));
            assert!(address.names(chat));
        }
    }

    #[test]
    fn other_spellings_are_no_ids() {
        for id in ["ahp:", "ahp:a:_62", "ahp:a:/b", "ahp:a_", "ahp:a_ff", "ahp:a_é", "local:a"] {
            assert_eq!(ChatAddress::parse(&ChatId(id.into())), None, "{id}");
        }
    }
}
