//! `chatpipe run`: runs a command as if we were not there, then tells the chat how it went.
//!
//! Nothing that goes wrong with the chat stops the command or changes its exit code.

mod output;
pub mod process;

use std::{
    ffi::OsString,
    io,
    process::{ExitCode, ExitStatus},
    time::{Duration, Instant},
};

use chatpipe::{ErrorKind, Receipt};
use chatpipe_broker::text;
use futures_util::future::join_all;
use output::Taps;
pub use output::{unbuffered, write_all};
use tokio::sync::watch;

use crate::send::{
    Batches, Courier, Decoder, Delivery, Log, PATIENCE, Reading, Tail, Target, Voice, fresh_id,
    spell, warn,
};

const CLIENT: &str = "chatpipe-run";

/// How long a broker that does not answer may keep the command from starting.
const PROBE: Duration = Duration::from_secs(2);

/// A script passed to `sh -c` must leave room for the output.
const MOST_COMMAND_CHARS: usize = 500;

const EXAMPLES: &str = "\
Examples:
  chatpipe run -- cargo test
  chatpipe run --on failure --tail 80 -- npm run build
  chatpipe run --caller -- make release &

The exit code is the command's. The client is called chatpipe-run unless --client names another.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// When to tell the chat
    #[arg(long, value_enum, default_value_t = On::Always)]
    on: On,
    /// The program and its arguments. No shell reads them
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum On {
    Always,
    Failure,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let ending = crate::block_on(async { Ok(run_and_report(&args).await) })?;
    args.delivery.folder().sweep();
    Ok(ending.map_or_else(|error| process::spawn_failure_code(&error).into(), process::exit_as))
}

async fn run_and_report(args: &Args) -> io::Result<ExitStatus> {
    let voice = if args.delivery.json { Voice::JsonAside } else { Voice::Words };
    let mut courier = match courier(args).await {
        Ok(courier) => Some(courier),
        Err(error) => {
            warn(format_args!("{error} The command runs, and no chat will be told."));
            None
        }
    };

    let mut log = args.delivery.log(Tail::DEFAULT);
    let batches = args.reading.follow.then(|| Batches::new(log.take()));
    let log = std::cell::RefCell::new(log);
    let show = |text: &str| match (&courier, &batches) {
        (None, _) => {}
        (_, Some(batches)) => batches.push(text),
        (_, None) => log.borrow_mut().push(text),
    };
    let start = Instant::now();
    let running = async {
        let ending = execute(args, show).await;
        batches.iter().for_each(Batches::end);
        (ending, start.elapsed())
    };
    let following = async {
        if let (Some(courier), Some(batches)) = (&courier, &batches) {
            // What is not sent now goes with the report.
            let _ = batches.send(courier, voice).await;
        }
    };
    let ((ending, elapsed), ()) = tokio::join!(running, following);
    if let Err(error) = &ending {
        warn(format_args!("cannot start {}: {error}", args.command[0].display()));
    }

    let failed = !ending.as_ref().is_ok_and(ExitStatus::success);
    if let Some(courier) = courier.as_mut().filter(|_| failed || args.on == On::Always) {
        if process::was_interrupted() {
            courier.retry_for = Duration::ZERO;
        }
        let mut log = batches.map_or_else(|| log.into_inner(), |batches| batches.rest());
        let outcome = report(args, courier, &heading(args, &ending, elapsed), &mut log).await;
        voice.tell(&outcome, &mut log);
    }
    ending
}

/// Sends the report, without its attachments if they would cost it.
async fn report(
    args: &Args,
    courier: &Courier,
    heading: &str,
    log: &mut Log,
) -> chatpipe::Result<Receipt> {
    use ErrorKind::{Denied, InvalidParams, TooLarge};
    let id = args.reading.id.clone().or_else(fresh_id);
    let mut laden = courier.clone();
    let first = async {
        // Only now, because the command may have made what is to be attached.
        laden.request.attached_context = args.delivery.attachments()?;
        laden.deliver(heading, log, id.clone()).await
    };
    match first.await {
        Err(error)
            if !args.delivery.attach.is_empty()
                && matches!(error.kind(), Denied | InvalidParams | TooLarge) =>
        {
            warn(&error);
            let heading = format!("{heading}\nNothing is attached: {}", error.message());
            courier.deliver(&heading, log, id).await
        }
        outcome => outcome,
    }
}

/// Looks for the broker. One that is there now is worth waiting for when the command has ended.
async fn courier(args: &Args) -> chatpipe::Result<Courier> {
    let client = || args.target.client(args.delivery.client.as_deref().unwrap_or(CLIENT), None);
    // This connection is not kept: over SSH it could die unnoticed while the command runs.
    let was_there = match client()?.with_timeout(PROBE).connect().await {
        Err(error) if error.kind() != ErrorKind::TimedOut => {
            warn(format_args!("{error} The command runs anyway."));
            false
        }
        _ => true,
    };
    let usual = if was_there { PATIENCE } else { Duration::ZERO };
    let mut request = args.delivery.request();
    request.label.get_or_insert_with(|| text::summary(&process::name(&args.command)));
    let retry_for = args.delivery.retry_for.unwrap_or(usual);
    Ok(Courier { client: client()?, request, retry_for })
}

async fn execute(args: &Args, show: impl Fn(&str)) -> io::Result<ExitStatus> {
    let mut command = process::command(&args.command);
    let taps = Taps::attach(&mut command)?;
    let mut child = process::spawn(command)?;
    let (end, ended) = watch::channel(false);
    let tokens = args.target.tokens(None);
    let copies = taps.outputs(&mut child)?.into_iter().map(async |output| {
        let mut decoder = Decoder::new(args.reading.encoding, &tokens);
        output.copy(&mut decoder, ended.clone(), &show).await;
        decoder.take_warning()
    });
    let waiting = async {
        let status = process::wait(&mut child).await;
        end.send_replace(true);
        status
    };
    let (status, warnings) = tokio::join!(waiting, join_all(copies));
    warnings.into_iter().flatten().take(1).for_each(warn);
    status
}

/// The outcome comes first, because the chat row shows only the start of the first line.
fn heading(args: &Args, ending: &io::Result<ExitStatus>, elapsed: Duration) -> String {
    let elapsed = spell(elapsed);
    let outcome = match ending.as_ref().map(|status| (status, status.code())) {
        Ok((_, Some(0))) => format!("Succeeded (exit code 0) in {elapsed}"),
        // Windows reports a crash as a status that people know in hexadecimal.
        Ok((_, Some(code @ ..0))) => format!("Failed (exit code {code:#X}) after {elapsed}"),
        Ok((_, Some(code))) => format!("Failed (exit code {code}) after {elapsed}"),
        Ok((status, None)) => {
            format!("Ended by {} after {elapsed}", status.to_string().replace(':', ""))
        }
        Err(error) => format!("Could not start ({error})"),
    };
    let words = shell_words::join(args.command.iter().map(|word| word.to_string_lossy()));
    let words = text::one_line(&text::hide(words, &args.target.tokens(None)));
    let command = text::preview(&words, MOST_COMMAND_CHARS);
    let folder = std::env::current_dir().map(|dir| format!("\nIn {}", dir.display()));
    format!("{outcome}: {command}{}", folder.unwrap_or_default())
}
