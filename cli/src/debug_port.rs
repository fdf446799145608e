//! `chatpipe debug-port`: switches the debug port that Local chats need.

use std::process::ExitCode;

use chatpipe_broker::{
    debug_port::{self, Switched},
    text,
};

use crate::args::Places;

const EXPOSURE: &str = "While the port is open, any program on this machine, under any account, \
    can control VS Code through it: read your files and run commands as you. Only Local chats \
    need it. `chatpipe debug-port off` switches it off again.";

/// What to do with the port.
#[derive(Debug, clap::Args)]
#[command(after_help = EXPOSURE)]
pub struct Args {
    action: Action,
    /// Print {argvJson, port, changed, listening}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    places: Places,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Action {
    /// Name a port in argv.json: the one in --cdp-port, or else a free one
    On,
    /// Remove the port from argv.json
    Off,
    /// Show the port in argv.json, and whether it is open
    Status,
}

/// Runs the command.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let path = debug_port::argv_json(&args.places.locations())?;
    let Switched { before, after, changed } = match args.action {
        Action::On => {
            anyhow::ensure!(args.places.cdp_port != Some(0), "--cdp-port must be 1 to 65535.");
            debug_port::switch_on(&path, args.places.cdp_port)?
        }
        Action::Off => debug_port::switch_off(&path)?,
        Action::Status => {
            let port = debug_port::read(&path)?;
            Switched { before: port, after: port, changed: false }
        }
    };
    // A port that was just removed stays open until VS Code quits.
    let listening = after.or(before).is_some_and(debug_port::is_listening);
    let path = path.to_string_lossy();
    if args.json {
        let report = serde_json::json!({
            "argvJson": path, "port": after, "changed": changed, "listening": listening,
        });
        println!("{report}");
        return Ok(ExitCode::SUCCESS);
    }
    let (path, now) = (text::clean(&path), if changed { "now " } else { "" });
    match after {
        Some(port) => println!("The debug port is {now}on in {path}: port {port}."),
        None => println!("The debug port is {now}off in {path}."),
    }
    match (after, listening) {
        (Some(_), true) => println!("It is open.\n\n{EXPOSURE}"),
        (Some(_), false) => println!(
            "It opens when you quit VS Code and start it again; reloading a window is not \
             enough.\n\n{EXPOSURE}"
        ),
        (None, true) => println!("It stays open until you quit VS Code."),
        (None, false) => {}
    }
    Ok(ExitCode::SUCCESS)
}
