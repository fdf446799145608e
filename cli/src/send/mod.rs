//! `chatpipe send`: one message from an argument or standard input, or batches of lines.
//!
//! `run` and `mcp` send through the same parts.

mod batches;
mod courier;
mod decode;
mod flags;
mod follow;
mod input;
mod log;
mod saved;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    process::ExitCode,
};

pub use batches::Batches;
use chatpipe::{Error, ErrorKind, InjectRequest};
use chatpipe_broker::text::hide;
pub use courier::{Courier, PATIENCE, Voice, fresh_id, spell, warn};
pub use decode::Decoder;
pub use flags::{Delivery, Reading, Target};
use follow::follow;
pub use input::READ_BYTES;
use input::{decoding, read};
pub use log::{Log, Tail};

const CLIENT: &str = "chatpipe-send";

const EXAMPLES: &str = "\
Examples:
  cargo test 2>&1 | chatpipe send --label tests
  chatpipe send \"The deploy is done\" --id deploy-812 --retry-for 10m
  chatpipe send \"The page looks wrong\" --attach page.png --wait
  tail -f app.log | grep --line-buffered ERROR | chatpipe send --follow

Exit codes:
  0 stored, or nothing to send   3 no chat is open      6 not delivered
  1 another failure              4 refused              7 may have been delivered
  2 bad flags or input           5 full; try later

The client is called chatpipe-send unless --client names another.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The message. Without it, or with -, standard input is read
    text: Option<OsString>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let voice = if args.delivery.json { Voice::Json } else { Voice::Words };
    let code = match prepare(&args) {
        Ok(courier) if args.reading.follow => crate::block_on(follow(&args, courier, voice))?,
        Ok(courier) => {
            let log = read_whole(&args)?;
            crate::block_on(async { Ok(send_one(&args, &courier, voice, log).await) })?
        }
        Err(error) => voice.fail(&error, None),
    };
    args.delivery.folder().sweep();
    Ok(code.into())
}

/// Finds every fault that can be found before any input is used up.
fn prepare(args: &Args) -> chatpipe::Result<Courier> {
    let usage = |message, hint| Err(Error::new(ErrorKind::InvalidParams, message, hint));
    if args.reading.follow && args.literal().is_some() {
        return usage("--follow reads standard input", "Leave out the text, or --follow.");
    }
    if args.text.is_none() && args.delivery.attach.is_empty() && io::stdin().is_terminal() {
        return usage("there is nothing to send", "Give a text, pipe one in, or use - to type it.");
    }
    let name = args.delivery.client.as_deref().unwrap_or(CLIENT);
    let attached_context = args.delivery.attachments()?;
    Ok(Courier {
        client: args.target.client(name, None)?,
        request: InjectRequest { attached_context, ..args.delivery.request() },
        retry_for: args.delivery.retry_for.unwrap_or_default(),
    })
}

impl Args {
    fn literal(&self) -> Option<&OsString> {
        self.text.as_ref().filter(|text| *text != "-")
    }
}

fn read_whole(args: &Args) -> anyhow::Result<Log> {
    let tokens = args.target.tokens(None);
    let mut log = args.delivery.log(args.literal().map_or(Tail::DEFAULT, |_| Tail::most()));
    let decoder = Decoder::new(args.reading.encoding, &tokens);
    match args.literal().map(|text| text.to_str().ok_or(text.as_encoded_bytes())) {
        Some(Ok(text)) => log.push(&hide(text, &tokens)),
        Some(Err(bytes)) => read(bytes, decoding(decoder, |text| log.push(text)))?,
        None if args.text.is_none() && io::stdin().is_terminal() => {}
        None => read(io::stdin(), decoding(decoder, |text| log.push(text)))?,
    }
    Ok(log)
}

async fn send_one(args: &Args, courier: &Courier, voice: Voice, mut log: Log) -> u8 {
    if log.is_blank() && args.delivery.attach.is_empty() {
        return tell_empty(voice);
    }
    if log.is_one_redrawn_line() {
        warn(
            "the input is one line with carriage returns in it, so the chat gets only what follows \
             the last. If they end lines, pipe it through `tr '\\r' '\\n'`.",
        );
    }
    let outcome = courier.deliver("", &mut log, args.reading.id.clone()).await;
    voice.tell(&outcome, &mut log)
}

fn tell_empty(voice: Voice) -> u8 {
    let words = "the input is empty, so nothing was sent.";
    voice.say(serde_json::json!({"status": "empty"}), Some(words));
    0
}
