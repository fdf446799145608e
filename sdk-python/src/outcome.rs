//! Turns the Rust SDK's answers and errors into Python's.

use chatpipe::{Error, Handshake};
use pyo3::prelude::*;
use serde::Serialize;

/// What became of a notification.
#[pyclass(frozen, eq, module = "chatpipe")]
#[derive(PartialEq)]
pub struct Receipt(pub chatpipe::Receipt);

#[pymethods]
impl Receipt {
    /// The message's id. For a duplicate, the original's.
    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    /// How far the message has come.
    #[getter]
    fn status(&self) -> String {
        wire_name(self.0.status)
    }

    /// The mode really used.
    #[getter]
    fn mode(&self) -> String {
        wire_name(self.0.mode)
    }

    /// False if the chat was free and nothing held the message.
    #[getter]
    fn queued(&self) -> bool {
        self.0.queued
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (id, status, mode) = (self.id().into_pyobject(py)?.repr()?, self.status(), self.mode());
        let queued = if self.queued() { "True" } else { "False" };
        Ok(format!("Receipt(id={id}, status='{status}', mode='{mode}', queued={queued})"))
    }
}

fn wire_name(variant: impl Serialize) -> String {
    let name = serde_json::to_value(variant).unwrap_or_default();
    name.as_str().unwrap_or_default().to_owned()
}

/// The answer to `initialize`, as the wire has it.
pub fn handshake_json(handshake: Handshake) -> String {
    serde_json::json!(handshake).to_string()
}

/// The exception whose class is named after the error's kind.
pub fn raise(error: Error) -> PyErr {
    let retry_after = error.retry_after().map(|delay| delay.as_secs_f64());
    let fields = (error.message(), error.hint(), error.retryable(), retry_after);
    Python::attach(|py| {
        let class = py.import("chatpipe._errors")?.getattr(error.kind().name())?;
        Ok(PyErr::from_value(class.call1(fields)?))
    })
    .unwrap_or_else(|failure| failure)
}
