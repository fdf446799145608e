//! The `chatpipe` command.

mod args;
mod completions;
mod control;
mod debug_port;
mod doctor;
mod log;
mod mcp;
mod open;
mod restart;
mod run;
mod send;
mod sessions;
mod shutdown;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::{filter::LevelFilter, filter::Targets, prelude::*};

/// Wake a Copilot chat in VS Code from any local program.
#[derive(Parser)]
#[command(name = "chatpipe", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the chats that can be opened
    Sessions(sessions::Args),
    /// Give a chat a pipe and a token, and deliver what is sent to it
    Open(open::Args),
    /// Show the audit log
    Log(log::Args),
    /// Serve the VS Code extension on standard input and output
    Broker(control::Args),
    /// Send a text or a log to an open chat
    Send(send::Args),
    /// Run a command, then tell the chat how it went
    Run(run::Args),
    /// Relay an MCP server, and wake the chat with its notifications
    Mcp(mcp::Args),
    /// Check each step from VS Code to this shell's credential
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Switch the debug port that Local chats need on or off
    DebugPort(debug_port::Args),
    /// Start VS Code again once it has quit
    #[command(hide = true)]
    Restart(restart::Args),
}

fn main() -> ExitCode {
    start_tracing();
    let result: anyhow::Result<ExitCode> = match Cli::parse().command {
        Command::Sessions(args) => block_on(sessions::run(args)),
        Command::Open(args) => block_on(open::run(args)),
        Command::Log(args) => log::run(args),
        Command::Broker(args) => block_on(control::run(args)),
        Command::Send(args) => send::run(args),
        Command::Run(args) => run::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions(args) => completions::run(args),
        Command::DebugPort(args) => debug_port::run(args),
        Command::Restart(args) => restart::run(args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("chatpipe: {}", chatpipe_broker::text::clean(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// Runs `future` on a runtime of one thread.
fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(future);
    // A read of standard input cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_background();
    result
}

/// Logs to standard error at the level in `CHATPIPE_LOG`. Any other value means `debug`.
fn start_tracing() {
    let Some(level) = std::env::var("CHATPIPE_LOG").ok().filter(|level| !level.is_empty()) else {
        return;
    };
    let level = match level.as_str() {
        "1" => LevelFilter::DEBUG,
        level => level.parse().unwrap_or(LevelFilter::DEBUG),
    };
    // Only our own events: a library's could quote a frame or URL that holds a token.
    let filter = Targets::new().with_target("chatpipe", level);
    let output = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry().with(output).with(filter).init();
}
