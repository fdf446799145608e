//! `chatpipe open`: gives one chat a channel, and stays in the foreground while it is open.

mod commands;
mod flags;
mod output;
mod session;
mod status;

use std::{io, path::Path, process::ExitCode, sync::Arc};

use anyhow::{Context, bail};
use chatpipe_broker::{
    Broker,
    backend::{self, Backend, Turn, console::Console},
};
use chatpipe_schema::control::ChatId;

pub use self::{flags::Args, output::turn_event};
use self::{output::Format, session::Session};
use crate::{sessions, terminal};

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let state_dir = args.places.state_dir()?;
    let mut options = args.options()?;
    let format = if args.json { Format::Json } else { Format::Text };
    let print_turn = move |turn| output::turn(format, turn);
    let console = args.console.then(|| console(&state_dir, args.name.as_deref(), print_turn));
    let console = console.transpose()?;
    let backends = match &console {
        Some(console) => vec![Arc::new(console.clone()) as Arc<dyn Backend>],
        None => backend::vscode(&args.places.locations()),
    };
    let broker = Broker::new(&state_dir, backends);
    options.chat = match &console {
        Some(console) => console.id().clone(),
        None => choose(&broker, args.chat.as_deref()).await?,
    };

    let session = Session::new(&broker, options.chat.clone(), console, format);
    let shows_token = args.token_env.is_none() && args.command.is_empty();
    let code = session.run(options, shows_token, &args.command).await;
    broker.close().await;
    code
}

/// The console chat that goes by `name`, or else the one of the current directory.
pub fn console<F>(
    state_dir: &Path,
    name: Option<&str>,
    sink: impl Fn(Turn) -> F + Send + Sync + 'static,
) -> anyhow::Result<Console>
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let folder =
        std::env::current_dir().context("the current directory is gone. Change to another")?;
    let known_as = name.map_or_else(|| folder.display().to_string(), str::to_lowercase);
    let identity = format!("{}\0{known_as}", std::path::absolute(state_dir)?.display());
    Ok(Console::new(identity.as_bytes(), folder, sink))
}

/// The chat that `wanted` names, wholly or by a part of its id, or else the one the user picks.
async fn choose(broker: &Broker, wanted: Option<&str>) -> anyhow::Result<ChatId> {
    if let Some(id) = wanted.map(|id| ChatId(id.to_owned())).filter(|id| broker.is_chat_id(id)) {
        return Ok(id);
    }
    let mut chats = sessions::list(broker).await?;
    if let Some(wanted) = wanted {
        // A few digits could match some other chat by chance.
        chats.retain(|chat| wanted.len() >= 8 && chat.id.0.contains(wanted));
        return match chats.as_slice() {
            [] => Err(chatpipe_broker::unknown_chat(wanted).into()),
            [chat] => Ok(chat.id.clone()),
            _ => bail!("several chats match. Give a whole id from `chatpipe sessions`."),
        };
    }
    if chats.is_empty() {
        bail!("VS Code has no chats yet. Start one and send it a message, or try --console.");
    }
    if !terminal::is_interactive() {
        bail!("there is no terminal to pick a chat in. Give an id from `chatpipe sessions`.");
    }
    let picker = dialoguer::Select::new().with_prompt("Open which chat?").default(0).max_length(15);
    let picked = picker.items(chats.iter().map(sessions::describe)).interact_opt()?;
    Ok(chats.swap_remove(picked.context("no chat was picked")?).id)
}
