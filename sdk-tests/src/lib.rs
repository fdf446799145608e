//! What the conformance vectors and the SDK scenarios share: steps on the chat, and matching.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use chatpipe_testing::{Activity, Outcome, TestChat, TurnAttachment};
use serde::Deserialize;
use serde_json::Value;

/// How long anything may take, on a machine that is doing much else.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// What the user or the chat's host does.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ChatStep {
    /// A turn starts.
    Busy,
    /// The turn ends.
    Idle,
    /// Waits until this many messages are held.
    Holds(usize),
    /// The user discards what is held.
    Discard,
    /// The user refuses this client.
    Deny(String),
    /// The host will refuse the next turn.
    RefuseNext,
    /// The next turn will fail before the agent takes it up.
    LoseNext,
    /// The broker ends.
    Close,
    /// The broker comes back with the same credential.
    Reopen,
}

impl ChatStep {
    /// Does it.
    pub fn apply(&self, chat: &TestChat) -> Result<()> {
        match self {
            Self::Busy => chat.set_activity(Activity::Busy),
            Self::Idle => chat.set_activity(Activity::Free),
            Self::Holds(count) => {
                let start = Instant::now();
                while chat.held() != *count {
                    ensure!(start.elapsed() < PATIENCE, "{} messages are held", chat.held());
                    thread::sleep(Duration::from_millis(5));
                }
            }
            Self::Discard => ensure!(chat.discard_held()? > 0, "nothing was held"),
            Self::Deny(client) => chat.deny(client)?,
            Self::RefuseNext => chat.fail_next(Outcome::Refused("refused on purpose".into())),
            Self::LoseNext => chat.fail_next(Outcome::Uncertain("lost on purpose".into())),
            Self::Close => chat.close(),
            Self::Reopen => chat.reopen()?,
        }
        Ok(())
    }
}

/// Fails unless the next turn holds `parts` in order. After its text come its attachments, each as
/// `file:NAME`, `directory:NAME` or its media type.
pub fn expect_turn(chat: &TestChat, parts: &[String]) -> Result<()> {
    let turn = chat.next_turn(PATIENCE).context("no turn came")?;
    let name = |path: &std::path::Path| path.file_name().unwrap_or_default().display().to_string();
    let attachments = turn.attachments.iter().map(|attachment| match attachment {
        TurnAttachment::File(path) => format!("\nfile:{}", name(path)),
        TurnAttachment::Directory(path) => format!("\ndirectory:{}", name(path)),
        TurnAttachment::Image { mime_type, .. } => format!("\n{mime_type}"),
    });
    let whole = turn.text + &attachments.collect::<String>();
    parts.iter().try_fold(whole.as_str(), |rest, part| {
        let (_, after) =
            rest.split_once(part).with_context(|| format!("no {part:?} in {whole:?}"))?;
        anyhow::Ok(after)
    })?;
    Ok(())
}

/// Whether `actual` has all that `pattern` has. `"$string"` stands for any string that is not empty,
/// and `"$number"` for any number.
pub fn matches(pattern: &Value, actual: &Value) -> bool {
    match pattern {
        Value::Object(fields) => fields
            .iter()
            .all(|(name, pattern)| actual.get(name).is_some_and(|value| matches(pattern, value))),
        _ if pattern == "$string" => actual.as_str().is_some_and(|text| !text.is_empty()),
        _ if pattern == "$number" => actual.is_number(),
        _ => pattern == actual,
    }
}
