//! `chatpipe sessions`: lists the chats that can be opened.

use std::{io::Write, process::ExitCode};

use anyhow::bail;
use chatpipe_broker::{Broker, backend};
use chatpipe_schema::control::{ChatInfo, ChatKind, ChatList, FailureKind};

use crate::{args::Places, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array of {id, title, kind, busy, lastActivity, folders}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    places: Places,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let backends = backend::vscode(&args.places.locations());
    let chats = list(&Broker::new(&args.places.state_dir()?, backends)).await?;
    if chats.is_empty() && !args.json {
        terminal::note("VS Code has no chats yet. Start one, and send it a message.");
    }
    terminal::print(|out| {
        if args.json {
            return writeln!(out, "{}", serde_json::json!(chats));
        }
        chats.iter().try_for_each(|chat| writeln!(out, "{}  {}", chat.id, describe(chat)))
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The chats. It fails if there are none, and some host could not be asked.
pub async fn list(broker: &Broker) -> anyhow::Result<Vec<ChatInfo>> {
    let ChatList { chats, mut problems } = broker.list_chats().await;
    // A VS Code that is there and unusable is news. One kind of chat being absent is not.
    let is_news = |kind| !matches!(kind, FailureKind::Unreachable | FailureKind::DebugPortOff);
    problems.sort_by_key(|problem| !is_news(problem.kind));
    if chats.is_empty() && !problems.is_empty() {
        let causes: Vec<_> = problems.iter().map(|problem| format!("\n  - {problem}")).collect();
        bail!("found no VS Code chats:{}", causes.concat());
    }
    for problem in problems.iter().filter(|problem| is_news(problem.kind)) {
        terminal::note(format_args!("some chats are not listed: {problem}"));
    }
    Ok(chats)
}

/// One line that lets a person recognise `chat`.
pub fn describe(chat: &ChatInfo) -> String {
    let kind = match chat.kind {
        ChatKind::AgentHost => "agent host",
        ChatKind::Local => "local",
        ChatKind::Console => "console",
    };
    let mut facts = vec![kind.to_owned()];
    facts.extend(chat.busy.then(|| "busy".to_owned()));
    facts.extend(chat.last_activity.map(|time| terminal::local_time(time, "%Y-%m-%d %H:%M")));
    facts.extend(chat.folders.first().map(|folder| chatpipe_broker::text::one_line(folder)));
    format!("{} ({})", chat.title, facts.join(", "))
}
