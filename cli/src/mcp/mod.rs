//! `chatpipe mcp`: relays an MCP server's standard streams, and wakes a chat with its notifications.
//!
//! Relaying has threads of its own and never waits for a chat.

mod notices;
mod post;
mod router;

use std::{
    ffi::OsString,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    process::{ExitCode, ExitStatus},
    sync::{Arc, Mutex},
    thread,
};

use post::Post;
use router::Router;
use tokio::sync::oneshot;

use crate::{
    run::{process, unbuffered, write_all},
    send::{Delivery, READ_BYTES, Target, warn},
};

/// A longer line passes in pieces, unread.
const MOST_LINE_BYTES: u64 = 64 << 20;

const EXAMPLES: &str = "\
Examples, as the command of a server in mcp.json:
  chatpipe mcp -- node channel-server.js
  chatpipe mcp --label alerts --ttl 1h -- python alerts.py

Notifications go to the chat that --pipe or CHATPIPE_PIPE names, or else to the chat that called,
which must be opened with --callers. The client has the server's name unless --client names another.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The server's program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    delivery: Delivery,
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    args.target.caller |= !args.target.is_named();
    args.delivery.folder().sweep();
    let program = args.command[0].clone();
    match crate::block_on(async { Ok(serve(args).await) })? {
        Ok(status) => Ok(process::exit_as(status)),
        Err(error) => {
            warn(format_args!("cannot start {}: {error}", program.display()));
            Ok(process::spawn_failure_code(&error).into())
        }
    }
}

async fn serve(args: Args) -> io::Result<ExitStatus> {
    let ((server_stdin, to_server), (from_server, server_stdout)) = (io::pipe()?, io::pipe()?);
    let mut command = process::command(&args.command);
    command.stdin(server_stdin).stdout(server_stdout);
    let (to_server, to_host) = (unbuffered(to_server)?, unbuffered(io::stdout())?);
    let mut server = process::spawn(command)?;

    let post = Arc::new(Post::new(args));
    let router = Arc::new(Mutex::new(Router::default()));
    // Lets the router read a line, or the end, and does what follows from it.
    let route = {
        let post = Arc::clone(&post);
        move |handle: &dyn Fn(&mut Router) -> bool| {
            let mut router = router.lock().expect("the router does not panic");
            let passes = handle(&mut router);
            for action in router.poll_actions() {
                post.perform(action, router.server());
            }
            passes
        }
    };
    thread::spawn({
        let route = route.clone();
        move || relay(io::stdin(), to_server, |line| route(&|router| router.handle_host(line)))
    });
    let (relayed, output_ended) = oneshot::channel::<()>();
    thread::spawn({
        let route = route.clone();
        move || {
            relay(from_server, to_host, |line| route(&|router| router.handle_server(line)));
            drop(relayed);
        }
    });

    let status = process::wait(&mut server).await;
    // Something that the server left running may keep its output open.
    let _ = tokio::time::timeout(post::LAST_CALL, output_ended).await;
    route(&|router| {
        router.handle_end();
        false
    });
    post.finish().await;
    status
}

/// Copies each line that `passes`, until either side closes.
fn relay(from: impl Read, mut to: File, passes: impl Fn(&[u8]) -> bool) {
    let mut from = BufReader::with_capacity(READ_BYTES, from);
    let mut line = Vec::new();
    let mut at_start = true;
    while let Ok(1..) = from.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut line) {
        let json = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
        if (!at_start || passes(json)) && write_all(&mut to, &line).is_err() {
            break;
        }
        at_start = line.ends_with(b"\n");
        line.clear();
        line.shrink_to(READ_BYTES);
    }
}
