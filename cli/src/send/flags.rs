//! The flags that `send`, `run` and `mcp` share.

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use chatpipe::{Attachment, Client, InjectRequest, Mode, TOKEN_ENV, Token, Wait, attach};
use encoding_rs::Encoding;
use serde_json::Value;

use super::{
    log::{Log, Tail},
    saved::Folder,
};

/// Which chat is meant.
#[derive(clap::Args)]
#[command(next_help_heading = "Chat")]
pub struct Target {
    /// The pipe's name or address [default: $CHATPIPE_PIPE]. The token is always $CHATPIPE_TOKEN
    #[arg(long, value_name = "PIPE")]
    pub pipe: Option<String>,
    /// The chat that started this command, if it was opened with --callers
    #[arg(long, conflicts_with = "pipe")]
    pub caller: bool,
}

impl Target {
    /// Whether the user or the environment has named a chat.
    pub fn is_named(&self) -> bool {
        let in_env = env::var_os(chatpipe::PIPE_ENV).is_some_and(|pipe| !pipe.is_empty());
        self.caller || self.pipe.is_some() || in_env
    }

    /// A client called `name`. `meta` is the `_meta` of an MCP call.
    pub fn client(&self, name: &str, meta: Option<&Value>) -> chatpipe::Result<Client> {
        let builder = Client::builder().name(name);
        match &self.pipe {
            Some(pipe) => builder.pipe(pipe).build(),
            None if self.caller => builder.caller(meta).build(),
            None => builder.build(),
        }
    }

    /// The tokens that must stay out of saved logs.
    pub fn tokens(&self, meta: Option<&Value>) -> Vec<Token> {
        let caller = chatpipe::caller_id(meta).filter(|_| self.caller);
        env::var(TOKEN_ENV).into_iter().chain(caller).map(Token::from).collect()
    }
}

/// How each message is sent.
#[derive(clap::Args)]
#[command(next_help_heading = "Message")]
pub struct Delivery {
    /// The name that the user is asked to approve
    #[arg(long, value_name = "NAME")]
    pub client: Option<String>,
    /// What the chat row is called
    #[arg(long)]
    pub label: Option<String>,
    /// Wait until the chat is free, or join its running turn
    #[arg(long, value_parser = ["queued", "steering"])]
    mode: Option<String>,
    /// Replace this client's still-held message on the same topic
    #[arg(long)]
    topic: Option<String>,
    /// Expire rather than arrive later than this, such as 90s, 10m or 2h
    #[arg(long, value_name = "DURATION", value_parser = ttl)]
    ttl: Option<u32>,
    /// Attach a picture, or a file or directory in the chat's folders (repeatable)
    #[arg(long, value_name = "PATH")]
    pub attach: Vec<PathBuf>,
    /// Wait until the agent has taken the message up, not only until it is stored
    #[arg(long)]
    wait: bool,
    /// Keep trying for this long while the chat is unreachable or full
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub retry_for: Option<Duration>,
    /// Keep the last N lines, or both ends of a log in a size such as 64KiB [default: 32KiB]
    #[arg(long, value_name = "N")]
    tail: Option<Tail>,
    /// Print each outcome as one line of JSON
    #[arg(long)]
    pub json: bool,
    /// Where the whole of a cut log is saved
    #[arg(long, value_name = "DIR", env = "CHATPIPE_STATE_DIR")]
    state_dir: Option<PathBuf>,
}

impl Delivery {
    /// What `--attach` names. Pictures are read now.
    pub fn attachments(&self) -> chatpipe::Result<Option<Vec<Attachment>>> {
        let list: Result<Vec<_>, _> = self.attach.iter().map(|path| attachment(path)).collect();
        Ok(Some(list?).filter(|list| !list.is_empty()))
    }

    /// Everything of a message but its text, id and attachments.
    pub fn request(&self) -> InjectRequest {
        InjectRequest {
            label: self.label.clone(),
            mode: (self.mode.as_deref() == Some("steering")).then_some(Mode::Steering),
            topic: self.topic.clone(),
            ttl_seconds: self.ttl,
            wait: self.wait.then_some(Wait::Delivered),
            ..InjectRequest::default()
        }
    }

    /// An empty log that keeps what `--tail` says, or else `usual`.
    pub fn log(&self, usual: Tail) -> Log {
        Log::new(self.tail.unwrap_or(usual), self.folder())
    }

    /// Where whole logs are saved.
    pub fn folder(&self) -> Folder {
        Folder::new(self.state_dir.clone())
    }
}

/// How a stream of bytes becomes messages.
#[derive(clap::Args)]
#[command(next_help_heading = "Message")]
pub struct Reading {
    /// A key that makes sending the same message again harmless for 24 hours
    #[arg(long, conflicts_with = "follow")]
    pub id: Option<String>,
    /// The text's encoding, such as gbk or utf-16le, if it has no byte order mark
    #[arg(long, default_value = "utf-8", value_parser = encoding)]
    pub encoding: &'static Encoding,
    /// Send lines as they come, in batches
    #[arg(long)]
    pub follow: bool,
}

fn attachment(path: &Path) -> chatpipe::Result<Attachment> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("png" | "jpg" | "jpeg" | "gif" | "webp") if !path.is_dir() => attach::image_file(path),
        _ => attach::path(path),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name such as utf-16le, windows-1252, gbk, big5, shift_jis or euc-kr")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let spelled = || {
        let span: jiff::Span = text.parse().ok()?;
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(spelled).ok_or("expected a duration such as 90s, 10m, 1h30m or 2d")
}

fn ttl(text: &str) -> Result<u32, &'static str> {
    match duration(text)?.as_secs_f64().ceil() as u32 {
        0 => Err("expected at least 1s; leave --ttl out for no expiry"),
        seconds => Ok(seconds),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_write_them() {
        for (text, seconds) in [("90", 90), ("1h30m", 5400), ("2 days", 172_800), ("200ms", 1)] {
            assert_eq!(ttl(text), Ok(seconds), "{text}");
        }
        for bad in ["", "0", "-5", "-5s", "1 month", "soon", "inf"] {
            assert!(ttl(bad).is_err(), "{bad}");
        }
    }
}
