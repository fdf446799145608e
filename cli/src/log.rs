//! `chatpipe log`: shows the audit log.

use std::{io::Write, process::ExitCode};

use chatpipe_broker::{audit, text};
use chatpipe_schema::control::AuditEntry;

use crate::{args::Places, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Only the entries of the message with this id
    #[arg(long)]
    id: Option<String>,
    /// How many of the newest entries to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1000)]
    tail: usize,
    /// Print one JSON object per line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    places: Places,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let entries = audit::read(&args.places.state_dir()?, args.id.as_deref(), args.tail)?;
    if entries.is_empty() {
        terminal::note("The audit log has no such entries. It is kept for seven days.");
    }
    terminal::print(|out| {
        entries.iter().try_for_each(|entry| match args.json {
            true => writeln!(out, "{}", serde_json::json!(entry)),
            false => writeln!(out, "{}", text::one_line(&describe(entry))),
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(entry: &AuditEntry) -> String {
    let time = terminal::local_time(entry.time, "%Y-%m-%d %H:%M:%S%.3f");
    let mut line = format!("{time} {}", entry.event);
    let channel = Some(&entry.channel).filter(|channel| !channel.is_empty());
    // Quoting keeps a sender's words from passing for another field.
    for (name, value) in [
        ("channel", channel),
        ("client", entry.client.as_ref()),
        ("id", entry.id.as_ref()),
        ("label", entry.label.as_ref()),
        ("summary", entry.summary.as_ref()),
        ("detail", entry.detail.as_ref()),
    ] {
        line.extend(value.map(|value| format!(" {name}={}", serde_json::json!(value))));
    }
    line.extend(entry.bytes.map(|bytes| format!(" bytes={bytes}")));
    line
}
