//! `chatpipe doctor`: tries each step from VS Code to this shell's credential. It sends no message.

use std::{
    io::{self, Write},
    process::{ExitCode, Stdio},
    time::{Duration, Instant},
};

use chatpipe::Client;
use chatpipe_broker::{backend, installs::Locations, text};
use chatpipe_schema::control::{ChatKind, FailureKind};
use futures_util::future::join_all;
use serde::Serialize;
use tokio::time::timeout;

use crate::{args::Places, run::process, send::Target};

const LAUNCHERS: [&str; 6] =
    ["code", "code-insiders", "codium", "codium-insiders", "code-oss", "code-server"];

/// How long a launcher or a pipe gets to answer.
const PATIENCE: Duration = Duration::from_secs(10);

const EXAMPLES: &str = "\
Examples:
  chatpipe doctor
  chatpipe doctor --caller        in a chat's own terminal
  chatpipe doctor --json          for a bug report; it holds no token

The exit code is 1 if a step fails.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    places: Places,
}

#[derive(Serialize)]
struct Step {
    name: String,
    status: Status,
    milliseconds: f64,
    detail: String,
    /// What would make the step pass.
    fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Status {
    Ok,
    /// It did not pass, and this user does not need it to.
    Unused,
    Failed,
}

impl Step {
    /// A step that found something, or failed with a reason and a fix.
    fn new(name: &str, elapsed: Duration, result: Result<String, (String, String)>) -> Self {
        let (status, detail, fix) = match result {
            Ok(found) => (Status::Ok, found, None),
            Err((reason, fix)) => (Status::Failed, reason, Some(fix)),
        };
        let milliseconds = elapsed.as_micros() as f64 / 1000.0;
        Self { name: name.to_owned(), status, milliseconds, detail, fix }
    }

    fn needed_if(self, needed: bool) -> Self {
        let unused = self.status == Status::Failed && !needed;
        Self { status: if unused { Status::Unused } else { self.status }, ..self }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut steps = crate::block_on(async { Ok(examine(&args).await) })?;
    let tokens = args.target.tokens(None);
    for words in steps.iter_mut().flat_map(|step| step.fix.iter_mut().chain([&mut step.detail])) {
        *words = text::one_line(&text::hide(&*words, &tokens));
    }
    let failed = steps.iter().find(|step| step.status == Status::Failed);
    let fix = failed.and_then(|step| step.fix.as_deref());
    let (version, os) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    let mut out = io::stdout().lock();
    if args.json {
        let ok = failed.is_none();
        let report =
            serde_json::json!({"ok": ok, "version": version, "os": os, "steps": steps, "fix": fix});
        writeln!(out, "{report}")?;
    } else {
        writeln!(out, "chatpipe {version} on {os}")?;
        let width = steps.iter().map(|step| step.name.len()).max().unwrap_or_default();
        for Step { name, status, milliseconds, detail, .. } in &steps {
            let status = match status {
                Status::Ok => "ok",
                Status::Unused => "unused",
                Status::Failed => "FAILED",
            };
            writeln!(out, "{status:<6}  {name:<width$} {milliseconds:>7.1} ms  {detail}")?;
        }
        match failed.zip(fix) {
            Some((step, fix)) => writeln!(out, "\nTo fix \"{}\": {fix}", step.name)?,
            None => writeln!(out, "\nNothing is wrong.")?,
        }
    }
    Ok(if failed.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn examine(args: &Args) -> Vec<Step> {
    let locations = args.places.locations();
    let installs = installs(&locations).await;
    let mut backends = Vec::new();
    for backend in backend::vscode(&locations) {
        let named = match backend.kind() {
            ChatKind::AgentHost => locations.agent_host.is_some(),
            _ => locations.cdp_port.is_some(),
        };
        backends.push((named, backend.diagnose().await));
    }

    let reached = backends.iter().any(|(_, all)| all.iter().all(|check| check.result.is_ok()));
    let any_named = backends.iter().any(|(named, _)| *named);
    // A remote job or a container has a pipe and no VS Code of its own.
    let elsewhere = installs.status == Status::Failed
        && locations.user_data_dir.is_none()
        && args.target.is_named();
    let mut steps = vec![installs.needed_if(!reached && !any_named && !elsewhere)];
    for (named, checks) in backends {
        for check in checks {
            let needed = match check.result.as_ref().map_err(|failure| failure.kind) {
                _ if named => true,
                Err(FailureKind::DebugPortOff) => false,
                // One kind of chat is enough.
                Err(FailureKind::Unreachable) => !reached && !any_named && !elsewhere,
                _ => true,
            };
            let result = check.result.map_err(|failure| (failure.message, failure.hint));
            steps.push(Step::new(&check.name, check.elapsed, result).needed_if(needed));
        }
    }
    examine_channel(&args.target, &mut steps).await;
    steps
}

async fn installs(locations: &Locations) -> Step {
    let start = Instant::now();
    let installs = locations.installs().into_iter();
    let mut found: Vec<_> =
        installs.map(|one| format!("{} in {}", one.name, one.user_data_dir.display())).collect();
    let result = if found.is_empty() {
        let fix = "Start VS Code once, or name its user data folder with --user-data-dir.";
        Err(("no VS Code data was found".to_owned(), fix.to_owned()))
    } else {
        found.extend(join_all(LAUNCHERS.map(version_of)).await.into_iter().flatten());
        Ok(found.join("; "))
    };
    Step::new("installs", start.elapsed(), result)
}

/// Asks the launcher on `PATH`, since a user data folder does not record its version.
async fn version_of(launcher: &str) -> Option<String> {
    let mut command = process::command(&[launcher.into(), "--version".into()]);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(PATIENCE, output).await.ok()?.ok()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let version = printed.lines().find(|line| line.starts_with(|c: char| c.is_ascii_digit()))?;
    Some(format!("`{launcher}` is {}", text::summary(version)))
}

async fn examine_channel(target: &Target, steps: &mut Vec<Step>) {
    let explain = |error: &chatpipe::Error| (error.message().to_owned(), error.hint().to_owned());
    let start = Instant::now();
    let client = target.client("chatpipe-doctor", None);
    let address = client.as_ref().map(|client| client.address().to_owned()).map_err(explain);
    steps.push(Step::new("credential", start.elapsed(), address).needed_if(target.is_named()));
    let Ok(client) = client else { return };

    let start = Instant::now();
    let listens = listens(&client).await;
    let dialling = start.elapsed();
    let handshake = client.with_timeout(PATIENCE).connect().await;
    let shaking = start.elapsed() - dialling;
    let found = Ok("a process of this OS user listens".to_owned());
    if let (false, Err(error)) = (listens, &handshake) {
        return steps.push(Step::new("pipe", dialling, Err(explain(error))));
    }
    steps.push(Step::new("pipe", dialling, found));
    let found = handshake.as_ref().map_err(explain).map(|handshake| {
        let (version, bytes) = (handshake.protocol_version, handshake.limits.max_text_bytes);
        format!("the token is right; protocol {version}, texts of up to {bytes} bytes")
    });
    steps.push(Step::new("handshake", shaking, found));
}

async fn listens(client: &Client) -> bool {
    let Ok(address) = chatpipe_transport::Address::parse(client.address()) else { return false };
    matches!(timeout(PATIENCE, chatpipe_transport::connect(&address)).await, Ok(Ok(_)))
}
