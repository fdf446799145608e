//! A pipe between an SDK and the broker that damages what passes, to draw out the errors that a
//! correct client on a sound connection never sees.

use std::{
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
};

use anyhow::Result;
use chatpipe_transport::{Address, Listener, PipeName, Stream};
use serde::Deserialize;
use tokio::{
    io::{self, AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    runtime::{self, Runtime},
    sync::oneshot,
};

/// What happens to the lines that pass, in either direction.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Damage {
    /// The first text becomes the second.
    Replace(String, String),
    /// The connection breaks, once, in place of a line that holds this text.
    BreakAt(String),
}

/// Relays until it is dropped.
pub struct Relay {
    pub pipe: String,
    stop: Option<(oneshot::Sender<()>, std::thread::JoinHandle<()>)>,
}

impl Relay {
    pub fn start(broker: &str, damage: Damage) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let pipe = format!("中继-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let runtime: Runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let name = PipeName::new(&pipe)?;
        let listener = runtime.block_on(async { Listener::bind(&name) })?;
        let (broker, broken) = (Address::parse(broker)?, Arc::new(AtomicBool::new(false)));
        let serve = async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(join(client, broker.clone(), damage.clone(), broken.clone()));
            }
        };
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || {
            runtime.spawn(serve);
            let _ = runtime.block_on(stopped);
        });
        Ok(Self { pipe, stop: Some((stop, thread)) })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.stop.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn join(
    client: Stream,
    broker: Address,
    damage: Damage,
    broken: Arc<AtomicBool>,
) -> Result<()> {
    let (from_client, to_client) = io::split(client);
    let (from_broker, to_broker) = io::split(chatpipe_transport::connect(&broker).await?);
    tokio::select! {
        ended = pass(from_client, to_broker, &damage, &broken) => ended,
        ended = pass(from_broker, to_client, &damage, &broken) => ended,
    }
}

async fn pass(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    damage: &Damage,
    broken: &AtomicBool,
) -> Result<()> {
    let mut lines = BufReader::new(from).lines();
    while let Some(line) = lines.next_line().await? {
        let line = match damage {
            Damage::Replace(old, new) => line.replacen(old, new, 1),
            Damage::BreakAt(text)
                if line.contains(text) && !broken.swap(true, Ordering::SeqCst) =>
            {
                break;
            }
            Damage::BreakAt(_) => line,
        };
        to.write_all((line + "\n").as_bytes()).await?;
    }
    Ok(())
}
