//! `chatpipe broker`: the control protocol on standard input and output.
//!
//! It ends when its input does, which is also what happens when its parent dies.

use std::{process::ExitCode, sync::Arc, time::Duration};

use chatpipe_broker::{Broker, backend};
use chatpipe_schema::{
    control::{Failure, FailureKind, Notification, Request},
    rpc,
};
use serde_json::{Value, json};
use tokio::{
    io::AsyncWriteExt,
    sync::{broadcast::error::RecvError, mpsc},
    task::JoinSet,
    time::Instant,
};

use crate::{args::Places, open, shutdown, terminal};

/// Changes that come within this time share one `state` notification.
const STATE_DELAY: Duration = Duration::from_millis(50);

/// The JSON-RPC code of every failure. Its kind is in `data`.
const FAILURE_CODE: i32 = -32000;

#[derive(clap::Args)]
pub struct Args {
    /// Also offer a console chat, whose turns come as `turn` notifications
    #[arg(long)]
    console: bool,
    #[command(flatten)]
    places: Places,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let state_dir = args.places.state_dir()?;
    let (output, frames) = mpsc::channel(64);
    let mut backends = backend::vscode(&args.places.locations());
    if args.console {
        let output = output.clone();
        backends.push(Arc::new(open::console(&state_dir, None, move |turn| {
            let (output, params) = (output.clone(), open::turn_event(&turn));
            let frame = json!({ "jsonrpc": "2.0", "method": "turn", "params": params });
            async move { output.send(frame).await.map_err(std::io::Error::other) }
        })?));
    }
    let broker = Arc::new(Broker::new(&state_dir, backends));
    let shutdown = shutdown::requested()?;
    tokio::select! {
        biased;
        () = write_frames(frames) => {}
        () = send_events(&broker, &output) => {}
        () = send_states(&broker, &output) => {}
        () = serve(&broker, &output) => {}
        () = shutdown => {}
    }
    broker.close().await;
    Ok(ExitCode::SUCCESS)
}

/// Answers requests until the input ends. A slow one, such as `open`, holds up no other.
async fn serve(broker: &Arc<Broker>, output: &mpsc::Sender<Value>) {
    let mut lines = terminal::lines();
    let mut calls = JoinSet::new();
    while let Some(line) = lines.recv().await {
        while calls.try_join_next().is_some() {}
        if !line.trim().is_empty() {
            let (broker, output) = (broker.clone(), output.clone());
            calls.spawn(async move { _ = output.send(answer(&broker, &line).await).await });
        }
    }
    // A script that wrote its requests and closed its end still gets the quick answers.
    let answered = async {
        calls.join_all().await;
        _ = output.reserve_many(output.max_capacity()).await;
        tokio::time::sleep(STATE_DELAY).await;
    };
    _ = tokio::time::timeout(Duration::from_secs(1), answered).await;
}

async fn answer(broker: &Broker, line: &str) -> Value {
    let frame: Value = serde_json::from_str(line).unwrap_or_default();
    let params = frame.get("params").cloned().unwrap_or(json!({}));
    let request = json!({ "method": frame["method"], "params": params });
    let outcome = match serde_json::from_value::<Request>(request) {
        Ok(request) => broker.call(request).await,
        Err(error) => Err(Failure::new(
            FailureKind::InvalidInput,
            format!("bad request: {error}"),
            "Use the broker that came with this extension.",
        )),
    };
    let id = &frame["id"];
    match outcome {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err(failure) => {
            let error =
                json!({ "code": FAILURE_CODE, "message": failure.message, "data": failure });
            json!({ "jsonrpc": "2.0", "id": id, "error": error })
        }
    }
}

async fn send_states(broker: &Broker, output: &mpsc::Sender<Value>) {
    let mut changes = broker.changes();
    let (mut last, mut look) = (broker.state(), Instant::now());
    while changes.changed().await.is_ok() {
        tokio::time::sleep_until(look.max(Instant::now() + STATE_DELAY)).await;
        changes.mark_unchanged();
        let started = Instant::now();
        let state = broker.state();
        if state != last {
            notify(output, Notification::State(state.clone())).await;
            last = state;
        }
        look = next_look(started);
    }
}

/// When to look at the state again after a look that began at `started`. However much is held,
/// looking takes at most a twentieth of the broker's time.
pub fn next_look(started: Instant) -> Instant {
    started + (started.elapsed() * 20).clamp(STATE_DELAY, Duration::from_secs(2))
}

async fn send_events(broker: &Broker, output: &mpsc::Sender<Value>) {
    let mut notifications = broker.notifications();
    loop {
        match notifications.recv().await {
            Ok(notification) => notify(output, notification).await,
            // The audit file has what was missed, and the next state shows a closed channel.
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}

async fn notify(output: &mpsc::Sender<Value>, notification: Notification) {
    let mut frame = json!(notification);
    frame["jsonrpc"] = json!(rpc::Version::V2);
    _ = output.send(frame).await;
}

/// Writes frames until the reader has gone.
async fn write_frames(mut frames: mpsc::Receiver<Value>) {
    let (mut stdout, mut batch) = (tokio::io::stdout(), Vec::new());
    while frames.recv_many(&mut batch, usize::MAX).await > 0 {
        let mut lines = Vec::new();
        batch.drain(..).for_each(|frame| rpc::write_line(&mut lines, &frame));
        if stdout.write_all(&lines).await.and(stdout.flush().await).is_err() {
            return;
        }
    }
}
