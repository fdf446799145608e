//! The id of a Local chat: `local:<workspace>:<session>`.
//!
//! The workspace is the id under which VS Code stores the chat. It tells which window may answer
//! for the chat, and tells a chat from the copy that saving a workspace makes of it.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chatpipe_schema::control::ChatId;

pub(super) const PREFIX: &str = "local:";
/// Stands for the store that all windows with nothing open share.
const NO_WORKSPACE: &str = "none";
const RESOURCE_PREFIX: &str = "vscode-chat-session://local/";

/// Names one Local chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct LocalId {
    pub workspace: Option<String>,
    /// The chat's UUID, which is also what its MCP servers are told.
    pub session: String,
}

impl LocalId {
    /// The id with these parts, if both are safe in a shell and as a file's name.
    pub fn new(workspace: Option<&str>, session: &str) -> Option<Self> {
        let safe = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        (workspace.is_none_or(safe) && safe(session))
            .then(|| Self { workspace: workspace.map(str::to_owned), session: session.to_owned() })
    }

    pub fn parse(chat: &ChatId) -> Option<Self> {
        let (workspace, session) = chat.0.strip_prefix(PREFIX)?.split_once(':')?;
        Self::new(Some(workspace).filter(|&workspace| workspace != NO_WORKSPACE), session)
    }

    /// The chat that VS Code knows as `resource`, if that is a Local one.
    pub fn from_resource(workspace: Option<&str>, resource: &str) -> Option<Self> {
        let session = URL_SAFE_NO_PAD.decode(resource.strip_prefix(RESOURCE_PREFIX)?).ok()?;
        Self::new(workspace, str::from_utf8(&session).ok()?)
    }

    /// The URI that VS Code knows the chat by.
    pub fn resource(&self) -> String {
        format!("{RESOURCE_PREFIX}{}", URL_SAFE_NO_PAD.encode(&self.session))
    }

    pub fn chat_id(&self) -> ChatId {
        let workspace = self.workspace.as_deref().unwrap_or(NO_WORKSPACE);
        ChatId(format!("{PREFIX}{workspace}:{}", self.session))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_resources_name_the_same_chat() {
        for (text, workspace) in [("local:-5e3a:ab-12", Some("-5e3a")), ("local:none:ab-12", None)]
        {
            let id = LocalId::parse(&ChatId(text.into())).unwrap();
            assert_eq!(id.resource(), "vscode-chat-session://local/YWItMTI");
            assert_eq!(
                LocalId::from_resource(workspace, &id.resource()).unwrap().chat_id().0,
                text
            );
        }
    }

    #[test]
    fn an_id_cannot_name_another_folder() {
        for text in ["local:ab", "local::ab", "local:..:ab", "local:a:../b", "local:a:b:c", "a:b:c"]
        {
            assert_eq!(LocalId::parse(&ChatId(text.into())), None, "{text}");
        }
    }
}
