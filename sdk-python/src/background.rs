//! The calls that asyncio awaits. They run on a Python thread that does nothing but `Driver.next`.

use std::mem;

use chatpipe::{Client, Handshake};
use pyo3::{IntoPyObjectExt, prelude::*};
use tokio::{
    runtime::{self, Runtime},
    sync::{Mutex, mpsc},
    task::AbortHandle,
};

use crate::{
    arguments::{Request, Settings},
    outcome::{Receipt, handshake_json, raise},
};

/// The native half of `chatpipe.AsyncClient`. Each call's outcome leaves the driver under `key`.
#[pyclass(frozen, module = "chatpipe._native")]
pub struct AsyncClient(Client);

#[pymethods]
impl AsyncClient {
    #[new]
    fn new(settings: &Settings) -> PyResult<Self> {
        settings.0.clone().build().map(Self).map_err(raise)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn address(&self) -> &str {
        self.0.address()
    }

    fn connect(&self, driver: &Driver, key: u64) -> Task {
        let client = self.0.clone();
        driver.start(key, async move { client.connect().await.map(Answer::Handshake) })
    }

    fn inject(&self, driver: &Driver, key: u64, request: &mut Request) -> Task {
        let client = request.timeout.map_or_else(|| self.0.clone(), |t| self.0.with_timeout(t));
        let client = request.retry_for.map(|p| client.with_retry_for(p)).unwrap_or(client);
        let message = mem::take(&mut request.message);
        driver.start(key, async move { client.inject(message).await.map(Answer::Receipt) })
    }

    fn close(&self) {
        self.0.close();
    }
}

enum Answer {
    Handshake(Handshake),
    Receipt(chatpipe::Receipt),
}

type Finished = (u64, chatpipe::Result<Answer>);

/// Runs the calls of one process.
#[pyclass(frozen, module = "chatpipe._native")]
pub struct Driver {
    /// Never dropped: in a forked child that would take sockets out of the parent's event loop.
    runtime: &'static Runtime,
    sender: mpsc::UnboundedSender<Finished>,
    receiver: Mutex<mpsc::UnboundedReceiver<Finished>>,
}

#[pymethods]
impl Driver {
    #[new]
    fn new() -> PyResult<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let (sender, receiver) = mpsc::unbounded_channel();
        Ok(Self { runtime: Box::leak(Box::new(runtime)), sender, receiver: Mutex::new(receiver) })
    }

    /// Works until a call ends, and returns its key with its result or its exception.
    fn next(&self, py: Python<'_>) -> PyResult<(u64, Py<PyAny>)> {
        let finished = async { self.receiver.lock().await.recv().await };
        let (key, outcome) =
            py.detach(|| self.runtime.block_on(finished)).expect("the driver holds a sender");
        let value = match outcome {
            Ok(Answer::Handshake(handshake)) => handshake_json(handshake).into_py_any(py)?,
            Ok(Answer::Receipt(receipt)) => Receipt(receipt).into_py_any(py)?,
            Err(error) => raise(error).into_value(py).into_any(),
        };
        Ok((key, value))
    }
}

impl Driver {
    fn start(
        &self,
        key: u64,
        call: impl Future<Output = chatpipe::Result<Answer>> + Send + 'static,
    ) -> Task {
        let sender = self.sender.clone();
        Task(self.runtime.spawn(async move { sender.send((key, call.await)) }).abort_handle())
    }
}

/// A call in progress.
#[pyclass(frozen, module = "chatpipe._native")]
pub struct Task(AbortHandle);

#[pymethods]
impl Task {
    fn cancel(&self) {
        self.0.abort();
    }
}
