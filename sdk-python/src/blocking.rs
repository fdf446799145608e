//! The calls that wait, with the GIL released and an ear open for Ctrl-C.

use std::mem;

use pyo3::prelude::*;

use crate::{
    arguments::{Request, Settings},
    outcome::{Receipt, handshake_json, raise},
};

/// The native half of `chatpipe.Client`.
#[pyclass(frozen, module = "chatpipe._native")]
pub struct BlockingClient(chatpipe::blocking::Client);

#[pymethods]
impl BlockingClient {
    #[new]
    fn new(settings: &Settings) -> PyResult<Self> {
        settings.0.clone().build_blocking().map(Self).map_err(raise)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn address(&self) -> &str {
        self.0.address()
    }

    fn connect(&self, py: Python<'_>) -> PyResult<String> {
        until_signal(py, |should_stop| self.0.interruptible(should_stop).connect())
            .map(handshake_json)
    }

    fn inject(&self, py: Python<'_>, request: &mut Request) -> PyResult<Receipt> {
        let mut client = self.0.clone();
        if let Some(timeout) = request.timeout {
            client = client.with_timeout(timeout);
        }
        if let Some(period) = request.retry_for {
            client = client.with_retry_for(period);
        }
        let message = mem::take(&mut request.message);
        until_signal(py, |should_stop| client.interruptible(should_stop).inject(message))
            .map(Receipt)
    }

    fn close(&self) {
        self.0.close();
    }
}

/// Runs `call` without the GIL. If a signal handler raises meanwhile, that exception ends it.
fn until_signal<T: Send>(
    py: Python<'_>,
    call: impl FnOnce(&mut dyn FnMut() -> bool) -> chatpipe::Result<T> + Send,
) -> PyResult<T> {
    let mut raised = None;
    let outcome = py.detach(|| {
        call(&mut || {
            // A daemon thread may still be here when the interpreter shuts down.
            raised = Python::try_attach(|py| py.check_signals().err()).flatten();
            raised.is_some()
        })
    });
    outcome.map_err(|error| raised.unwrap_or_else(|| raise(error)))
}
