//! Runs a broker on a thread of its own, and lets any other thread call it.

use std::{
    path::PathBuf,
    sync::{Arc, mpsc},
    thread,
};

use chatpipe_broker::{Broker, audit, backend::console::Console};
use chatpipe_schema::control::{
    Answer, BrokerState, Credential, Failure, Notification, OpenOptions, Request,
};
use tokio::{runtime, sync::oneshot};

pub(crate) struct Engine {
    broker: Arc<Broker>,
    runtime: runtime::Handle,
    /// Dropping the sender stops the thread.
    running: Option<(oneshot::Sender<()>, thread::JoinHandle<()>)>,
    process: u32,
}

impl Engine {
    pub fn start(state_dir: PathBuf, console: Console) -> Result<Self, Failure> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(crate::system_failure)?;
        let handle = runtime.handle().clone();
        let broker = Arc::new(Broker::new(&state_dir, vec![Arc::new(console)]));
        let (stop, stopped) = oneshot::channel();
        let served = broker.clone();
        let thread = thread::spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = stopped => served.close().await,
                    () = approve_clients(&served) => {}
                }
            });
        });
        let running = Some((stop, thread));
        Ok(Self { broker, runtime: handle, running, process: std::process::id() })
    }

    pub fn open(&self, options: OpenOptions) -> Result<Credential, Failure> {
        self.run(|broker| async move { broker.open(options).await })
    }

    pub fn call(&self, request: Request) -> Result<(), Failure> {
        self.run(|broker| async move { broker.call(request).await.map(drop) })
    }

    pub fn close(&self) {
        self.run(|broker| async move { broker.close().await });
    }

    pub fn state(&self) -> BrokerState {
        self.run(|broker| async move {
            // Tasks that are already due run first.
            tokio::task::yield_now().await;
            broker.state()
        })
    }

    fn run<F>(&self, task: impl FnOnce(Arc<Broker>) -> F) -> F::Output
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (sender, result) = mpsc::channel();
        let task = task(self.broker.clone());
        self.runtime.spawn(async move { _ = sender.send(task.await) });
        result.recv().expect("the broker's thread is running")
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.running.take() else { return };
        if self.process == std::process::id() {
            drop(stop);
            _ = thread.join();
        } else {
            // A forked child has no such thread, and must leave its parent's pipe alone.
            std::mem::forget((stop, thread, self.broker.clone()));
        }
    }
}

/// Says yes to every question: callers' first messages, and steering.
async fn approve_clients(broker: &Broker) {
    let mut notifications = broker.notifications();
    loop {
        if let Ok(Notification::Audit { entries }) = notifications.recv().await
            && entries.iter().all(|entry| entry.event != audit::ASKED)
        {
            continue;
        }
        for channel in broker.state().channels {
            for prompt in channel.prompts {
                let (chat, prompt) = (channel.chat.id.clone(), prompt.id);
                _ = broker.call(Request::Answer { chat, prompt, answer: Answer::Allow }).await;
            }
        }
    }
}
