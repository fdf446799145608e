//! The real broker with a console chat, for `chatpipe.testing`.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use chatpipe_testing::{Activity, Failure, Limits, Outcome, TestChat, Turn, TurnAttachment};
use pyo3::{
    exceptions::{PyRuntimeError, PyValueError},
    prelude::*,
};
use serde_json::{Map, Value, json};

/// The native half of `chatpipe.testing.ConsoleChat`. Turns leave it as JSON.
#[pyclass(frozen, module = "chatpipe._native")]
pub struct Chat(Mutex<Option<Arc<TestChat>>>);

#[pymethods]
impl Chat {
    /// `limits` is a JSON object with the wire's names.
    #[new]
    fn new(py: Python<'_>, limits: &str) -> PyResult<Self> {
        let bad = |error: serde_json::Error| PyValueError::new_err(format!("bad limit: {error}"));
        let mut all = json!(Limits { wake_budget: 0, ..Limits::default() });
        for (name, value) in serde_json::from_str::<Map<String, Value>>(limits).map_err(bad)? {
            let unknown = || PyValueError::new_err(format!("there is no limit `{name}`"));
            *all.get_mut(&name).ok_or_else(unknown)? = value;
        }
        let limits = serde_json::from_value(all).map_err(bad)?;
        let chat = py.detach(|| TestChat::start_with(limits)).map_err(failed)?;
        Ok(Self(Mutex::new(Some(Arc::new(chat)))))
    }

    /// The pipe, token, caller id and folder.
    fn identity(&self, py: Python<'_>) -> PyResult<(String, String, String, PathBuf)> {
        self.with(py, |chat| {
            (chat.pipe().into(), chat.token().into(), chat.caller_id().into(), chat.folder().into())
        })
    }

    fn set_state(&self, py: Python<'_>, state: &str) -> PyResult<()> {
        let activity = match state {
            "idle" => Activity::Free,
            "busy" => Activity::Busy,
            "needs_input" => Activity::NeedsInput,
            "stopped" => Activity::Stopped,
            "failed" => Activity::Failed,
            _ => return Err(PyValueError::new_err(STATES)),
        };
        self.with(py, |chat| chat.set_activity(activity))
    }

    fn next_turn(&self, py: Python<'_>, milliseconds: u64) -> PyResult<Option<String>> {
        self.with(py, |chat| chat.next_turn(Duration::from_millis(milliseconds)).map(turn_json))
    }

    fn turns(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, |chat| chat.turns().into_iter().map(turn_json).collect())
    }

    fn held(&self, py: Python<'_>) -> PyResult<usize> {
        self.with(py, TestChat::held)
    }

    fn fail_next(&self, py: Python<'_>, kind: &str) -> PyResult<()> {
        let reason = "the test asked for it".to_owned();
        let outcome = match kind {
            "Uncertain" => Outcome::Uncertain(reason),
            "Unsupported" => Outcome::Refused(reason),
            _ => {
                return Err(PyValueError::new_err("a hand-over fails as Uncertain or Unsupported"));
            }
        };
        self.with(py, |chat| chat.fail_next(outcome))
    }

    fn discard_held(&self, py: Python<'_>) -> PyResult<usize> {
        self.with(py, TestChat::discard_held)?.map_err(failed)
    }

    fn deny(&self, py: Python<'_>, client: &str) -> PyResult<()> {
        self.with(py, |chat| chat.deny(client))?.map_err(failed)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, TestChat::close)
    }

    fn reopen(&self, py: Python<'_>) -> PyResult<()> {
        self.with(py, TestChat::reopen)?.map_err(failed)
    }

    fn stop(&self, py: Python<'_>) {
        let chat = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.detach(|| drop(chat));
    }
}

const STATES: &str = "the state must be idle, busy, needs_input, stopped or failed";

impl Chat {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        action: impl FnOnce(&TestChat) -> T + Send,
    ) -> PyResult<T> {
        let chat = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let chat = chat.ok_or_else(|| PyRuntimeError::new_err("the chat has been stopped"))?;
        Ok(py.detach(move || action(&chat)))
    }
}

fn turn_json(turn: Turn) -> String {
    let attachment = |attachment| match attachment {
        TurnAttachment::File(path) => json!({ "kind": "file", "path": path.to_string_lossy() }),
        TurnAttachment::Directory(path) => {
            json!({ "kind": "directory", "path": path.to_string_lossy() })
        }
        TurnAttachment::Image { mime_type, data } => {
            json!({ "kind": "image", "mimeType": mime_type, "data": data })
        }
    };
    let attachments: Vec<Value> = turn.attachments.into_iter().map(attachment).collect();
    json!([turn.text, turn.row, turn.mode, turn.messages, attachments]).to_string()
}

fn failed(failure: Failure) -> PyErr {
    PyRuntimeError::new_err(failure.to_string())
}
