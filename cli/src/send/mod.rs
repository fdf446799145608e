//! `chatpipe send`: one message from an argument or standard input, or batches of lines.
//!
//! `run` and `mcp` send through the same parts.

mod courier;
mod decode;
mod flags;
mod follow;
mod log;
mod saved;

use std::{
    ffi::OsString,
    io::{self, IsTerminal, Read},
    process::ExitCode,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Context;
use chatpipe::{Client, Error, ErrorKind, InjectRequest};
use chatpipe_broker::text::hide;
pub use courier::{Courier, PATIENCE, Voice, fresh_id, spell, warn};
pub use decode::Decoder;
pub use flags::{Delivery, Reading, Target};
pub use follow::Batches;
pub use log::{Log, Tail};
use tokio::{sync::oneshot, time::sleep};

use crate::shutdown;

/// A pipe holds this much, so larger reads gain nothing.
pub const READ_BYTES: usize = 64 << 10;

/// After a signal to end, how long `--follow` waits for the input's last words, and then for the
/// chat. Together they are less than the ten seconds that `docker stop` allows.
const LAST_WORDS: Duration = Duration::from_secs(1);
const LAST_TRY: Duration = Duration::from_secs(3);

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

/// A function that gives `push` the text of the bytes it is fed, until it is fed none.
fn decoding(mut decoder: Decoder, mut push: impl FnMut(&str)) -> impl FnMut(&[u8]) {
    let mut ended = false;
    move |bytes| {
        if !ended {
            ended = bytes.is_empty();
            push(decoder.decode(bytes));
            decoder.take_warning().into_iter().for_each(warn);
        }
    }
}

/// Feeds all of `input`, and then nothing to mark its end.
fn read(mut input: impl Read, mut feed: impl FnMut(&[u8])) -> anyhow::Result<()> {
    let mut buffer = vec![0; READ_BYTES];
    loop {
        let length = match input.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            // Another program has made the pipe non-blocking.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                std::thread::sleep(Duration::from_millis(10));
                continue;
            }
            read => read.context("cannot read standard input")?,
        };
        feed(&buffer[..length]);
        if length == 0 {
            return Ok(());
        }
    }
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

async fn follow(args: &Args, courier: Courier, voice: Voice) -> anyhow::Result<u8> {
    // The first line may be hours away, and a wrong credential should not wait for it.
    if let Err(error) = courier.client.with_retry_for(courier.retry_for).connect().await {
        return Ok(voice.fail(&error, None));
    }
    let courier = Courier { retry_for: args.delivery.retry_for.unwrap_or(PATIENCE), ..courier };
    let batches = Arc::new(Batches::new(args.delivery.log(Tail::DEFAULT)));
    let decoder = Decoder::new(args.reading.encoding, &args.target.tokens(None));
    let mut reading = start_reading(decoder, &batches, courier.client.clone())?;
    let sent = batches.send(&courier, voice).await;
    let mut rest = batches.rest();
    let code = match sent {
        Ok(0) if rest.is_blank() => tell_empty(voice),
        Ok(_) if rest.is_blank() => 0,
        Ok(_) => voice.tell(&courier.deliver("", &mut rest, fresh_id()).await, &mut rest),
        Err(code) => {
            if let Some(Ok(path)) = (!rest.is_blank()).then(|| rest.save()) {
                warn(format_args!("the lines after it are saved in {}", path.display()));
            }
            return Ok(code);
        }
    };
    // After a signal, the input may still be open.
    reading.try_recv().unwrap_or(Ok(())).map(|()| code)
}

/// Adds standard input to `batches` until it ends, or a signal ends it. After a signal, `client` has
/// one last try, so that what was read is either sent or saved.
fn start_reading(
    decoder: Decoder,
    batches: &Arc<Batches>,
    client: Client,
) -> io::Result<oneshot::Receiver<anyhow::Result<()>>> {
    let (signal, lines) = (shutdown::requested()?, Arc::clone(batches));
    let feed = Arc::new(Mutex::new(decoding(decoder, move |text| lines.push(text))));
    let feed = move |bytes: &[u8]| feed.lock().expect("decoding does not panic")(bytes);
    let end = {
        let (feed, batches) = (feed.clone(), Arc::clone(batches));
        move || {
            feed(&[]);
            batches.end();
        }
    };
    let (finished, reading) = oneshot::channel();
    std::thread::spawn({
        let end = end.clone();
        move || {
            _ = finished.send(read(io::stdin(), feed));
            end();
        }
    });
    tokio::spawn(async move {
        signal.await;
        sleep(LAST_WORDS).await;
        end();
        sleep(LAST_TRY).await;
        client.close();
    });
    Ok(reading)
}

fn tell_empty(voice: Voice) -> u8 {
    let words = "the input is empty, so nothing was sent.";
    voice.say(serde_json::json!({"status": "empty"}), Some(words));
    0
}
