//! What `chatpipe open` writes to standard output: the credential, and a console chat's turns.

use std::io::{self, Write};

use chatpipe_broker::backend::{Turn, TurnAttachment};
use chatpipe_schema::{PIPE_ENV, TOKEN_ENV, control::Credential};
use serde_json::{Value, json};

use crate::terminal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

/// Prints the credential: as an event, or as lines to paste into this system's shell.
pub fn credential(format: Format, credential: &Credential, shows_token: bool) -> io::Result<()> {
    let Credential { name, pipe, token } = credential;
    terminal::print(|out| {
        if format == Format::Json {
            // Written by hand so that the event's name comes first.
            let (pipe, token, name) = (json!(pipe), json!(token), json!(name));
            return writeln!(
                out,
                r#"{{"event":"opened","pipe":{pipe},"token":{token},"name":{name}}}"#
            );
        }
        writeln!(out, "{}", assignment(PIPE_ENV, pipe))?;
        match token.as_ref().filter(|_| shows_token) {
            Some(token) => writeln!(out, "{}", assignment(TOKEN_ENV, token.expose())),
            None => writeln!(out, "# {TOKEN_ENV} is the token that you already have."),
        }
    })
}

fn assignment(variable: &str, value: &str) -> String {
    if cfg!(windows) {
        // PowerShell also ends a string at a typographic quote, and doubling escapes each.
        let is_quote = |c| matches!(c, '\'' | '\u{2018}'..='\u{201B}');
        let doubled =
            value.chars().flat_map(|c| std::iter::repeat_n(c, 1 + usize::from(is_quote(c))));
        format!("$env:{variable} = '{}'", doubled.collect::<String>())
    } else {
        format!("export {variable}='{}'", value.replace('\'', r"'\''"))
    }
}

/// Prints a console chat's turn. A slow reader holds up the chat, and not the pipe.
pub async fn turn(format: Format, turn: Turn) -> io::Result<()> {
    let printing = tokio::task::spawn_blocking(move || {
        let mut text = match format {
            Format::Json => turn_event(&turn).to_string(),
            Format::Text => describe(&turn),
        };
        text.push('\n');
        let mut out = io::stdout().lock();
        out.write_all(text.as_bytes()).and_then(|()| out.flush())
    });
    printing.await?
}

/// A console chat's turn as JSON.
pub fn turn_event(turn: &Turn) -> Value {
    let attachment = |attachment: &TurnAttachment| match attachment {
        TurnAttachment::File(path) => json!({ "kind": "file", "path": path.to_string_lossy() }),
        TurnAttachment::Directory(path) => {
            json!({ "kind": "directory", "path": path.to_string_lossy() })
        }
        TurnAttachment::Image { mime_type, data } => {
            json!({ "kind": "image", "mimeType": mime_type, "bytes": data.trim_end_matches('=').len() * 3 / 4 })
        }
    };
    json!({
        "event": "turn",
        "label": turn.row,
        "text": turn.text,
        "mode": turn.mode,
        "messages": turn.messages,
        "attachments": turn.attachments.iter().map(attachment).collect::<Vec<_>>(),
    })
}

fn describe(turn: &Turn) -> String {
    let attachments = turn.attachments.iter().map(|attachment| match attachment {
        TurnAttachment::File(path) | TurnAttachment::Directory(path) => {
            format!("(attached: {})\n", chatpipe_broker::text::one_line(&path.to_string_lossy()))
        }
        TurnAttachment::Image { mime_type, .. } => format!("(attached: {mime_type})\n"),
    });
    format!("{}\n{}", turn.text, attachments.collect::<String>())
}
