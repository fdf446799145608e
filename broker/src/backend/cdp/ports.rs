//! The debug ports that may be dialled: the one that the user names, or else those in `argv.json`.

use std::{fmt, io, path::PathBuf, time::Duration};

use chatpipe_schema::control::{Failure, FailureKind};

use super::connection::{self, Target};
use crate::{debug_port, installs::Locations};

/// The list of pages comes from VS Code's main process, which no window can hold up.
const PATIENCE: Duration = Duration::from_secs(10);

/// A debug port on loopback.
#[derive(Clone, Debug)]
pub(super) struct Port {
    pub number: u16,
    /// The file that names it. Absent if the user did.
    pub argv_json: Option<PathBuf>,
}

/// The ports that are named now. The files are read each time, since the user may switch a port.
pub(super) fn named(locations: &Locations) -> Vec<Port> {
    if let Some(number) = locations.cdp_port {
        return vec![Port { number, argv_json: None }];
    }
    let mut ports = Vec::<Port>::new();
    for file in argv_files(locations) {
        if let Ok(Some(number)) = debug_port::read(&file)
            && ports.iter().all(|port| port.number != number)
        {
            ports.push(Port { number, argv_json: Some(file) });
        }
    }
    ports
}

/// The ports that are named, of which there is at least one.
pub(super) fn named_or_why_not(locations: &Locations) -> Result<Vec<Port>, Failure> {
    let ports = named(locations);
    if !ports.is_empty() {
        return Ok(ports);
    }
    let hint = if !argv_files(locations).is_empty() {
        "Run `chatpipe debug-port on`, which explains the risk, and restart VS Code. Agent-host \
         chats need no port."
    } else if !locations.installs().is_empty() || locations.agent_host.is_some() {
        "Start VS Code, or the browser that shows it, with --remote-debugging-port=PORT, and pass \
         --cdp-port PORT. Agent-host chats need no port."
    } else {
        return Err(no_vs_code());
    };
    let message = "Local chats need VS Code's debug port, which is off";
    Err(Failure::new(FailureKind::DebugPortOff, message, hint))
}

pub(super) fn no_vs_code() -> Failure {
    Failure::new(
        FailureKind::Unreachable,
        "found no VS Code on this machine",
        "Start VS Code once, or pass --user-data-dir or --cdp-port.",
    )
}

fn argv_files(locations: &Locations) -> Vec<PathBuf> {
    match &locations.argv_json {
        Some(file) => vec![file.clone()],
        None => locations.installs().into_iter().filter_map(|install| install.argv_json).collect(),
    }
}

impl Port {
    /// What can be debugged through it.
    pub async fn targets(&self) -> Result<Vec<Target>, Failure> {
        let listed = tokio::time::timeout(PATIENCE, connection::targets(self.number)).await;
        listed.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|error| {
            let refused = error.kind() == io::ErrorKind::ConnectionRefused;
            let (kind, hint) = match (refused, &self.argv_json) {
                (true, Some(_)) => (
                    FailureKind::RestartNeeded,
                    "Quit VS Code and start it again. Reloading a window does not open the port.",
                ),
                (false, Some(_)) => (
                    FailureKind::Unreachable,
                    "If another program has the port, choose a free one with `chatpipe debug-port \
                     on --cdp-port PORT`, and restart VS Code.",
                ),
                (_, None) => (
                    FailureKind::Unreachable,
                    "Start VS Code with that debug port, or correct --cdp-port.",
                ),
            };
            let why = if refused { "nothing listens there".into() } else { error.to_string() };
            Failure::new(kind, format!("cannot reach VS Code on debug {self}: {why}"), hint)
        })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "port {}", self.number)?;
        self.argv_json.iter().try_for_each(|file| write!(formatter, " from {}", file.display()))
    }
}
