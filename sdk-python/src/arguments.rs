//! Turns Python arguments into the Rust SDK's values.

use std::{path::PathBuf, time::Duration};

use chatpipe::{Builder, CALLER_META_KEY, Error, ErrorKind, Message, Wait, attach};
use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    types::{PyByteArray, PyBytes, PyDelta, PyDict, PyString},
};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde_json::json;

use crate::outcome::raise;

/// The choices that make a client.
#[pyclass(frozen, module = "chatpipe._native")]
pub struct Settings(pub Builder);

#[pymethods]
impl Settings {
    #[new]
    fn new(
        name: String,
        pipe: Option<PathBuf>,
        token: Option<String>,
        timeout: Option<Bound<'_, PyAny>>,
        retry_for: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut builder = Builder::default().name(name);
        if let Some(pipe) = pipe {
            builder = builder.pipe(pipe.to_string_lossy());
        }
        if let Some(token) = token {
            builder = builder.token(token);
        }
        if let Some(timeout) = duration("timeout", timeout)? {
            builder = builder.timeout(timeout);
        }
        if let Some(period) = duration("retry_for", retry_for)? {
            builder = builder.retry_for(period);
        }
        Ok(Self(builder))
    }

    /// The same choices, for the chat that called.
    fn caller(&self, meta: &Bound<'_, PyDict>) -> PyResult<Self> {
        let id = meta.get_item(CALLER_META_KEY)?.and_then(|id| id.extract::<String>().ok());
        Ok(Self(self.0.clone().caller(id.map(|id| json!({ CALLER_META_KEY: id })).as_ref())))
    }
}

/// The arguments of one `inject`.
#[pyclass(module = "chatpipe._native")]
pub struct Request {
    pub message: Message,
    pub timeout: Option<Duration>,
    pub retry_for: Option<Duration>,
}

/// Reads the arguments. It bears the public name because Python quotes that in a `TypeError`.
#[pyfunction]
#[pyo3(signature = (
    text, *, label=None, mode=None, id=None, topic=None, ttl=None, attach=None, wait=None,
    timeout=None, retry_for=None,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn inject(
    text: String,
    label: Option<String>,
    mode: Option<&str>,
    id: Option<String>,
    topic: Option<String>,
    ttl: Option<Bound<'_, PyAny>>,
    attach: Option<Bound<'_, PyAny>>,
    wait: Option<Bound<'_, PyAny>>,
    timeout: Option<Bound<'_, PyAny>>,
    retry_for: Option<Bound<'_, PyAny>>,
) -> PyResult<Request> {
    let mut message = Message::from(chatpipe::InjectRequest {
        text,
        label,
        mode: mode.map(|mode| choice("mode", mode)).transpose()?,
        id,
        topic,
        ttl_seconds: None,
        attached_context: attach.as_ref().map(attachments).transpose()?,
        wait: wait.as_ref().map(when).transpose()?,
    });
    if let Some(ttl) = duration("ttl", ttl)? {
        message = message.ttl(ttl);
    }
    let timeout = duration("timeout", timeout)?;
    Ok(Request { message, timeout, retry_for: duration("retry_for", retry_for)? })
}

/// Something that goes to the agent with the text.
#[pyclass(frozen, module = "chatpipe")]
pub struct Attachment(chatpipe::Attachment);

#[pymethods]
impl Attachment {
    /// A file or directory, by reference. It must exist, inside the chat's folders.
    #[staticmethod]
    fn path(path: PathBuf) -> PyResult<Self> {
        attach::path(path).map(Self).map_err(raise)
    }

    /// A PNG, JPEG, GIF or WebP picture, from its bytes or from a file that is read now.
    #[staticmethod]
    fn image(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        let image = if let Ok(bytes) = source.cast::<PyBytes>() {
            attach::image(bytes.as_bytes())
        } else if let Ok(bytes) = source.cast::<PyByteArray>() {
            attach::image(&bytes.to_vec())
        } else {
            let path: PathBuf = source.extract()?;
            source.py().detach(|| attach::image_file(path))
        };
        image.map(Self).map_err(raise)
    }

    /// A named piece of text.
    #[staticmethod]
    fn text(name: String, text: String) -> Self {
        Self(attach::text(name, text))
    }

    /// A command's output, usually named after the command.
    #[staticmethod]
    fn terminal(name: String, output: String) -> Self {
        Self(attach::terminal(name, output))
    }
}

fn attachments(items: &Bound<'_, PyAny>) -> PyResult<Vec<chatpipe::Attachment>> {
    let one = |item: &Bound<'_, PyAny>| match item.cast::<Attachment>() {
        Ok(attachment) => Ok(attachment.get().0.clone()),
        Err(_) => match item.extract() {
            Ok(path) => Ok(Attachment::path(path)?.0),
            Err(_) => Err(PyTypeError::new_err("attach takes paths and Attachment objects")),
        },
    };
    match items.try_iter() {
        Ok(each) if !items.is_instance_of::<PyString>() => each.map(|item| one(&item?)).collect(),
        _ => Ok(vec![one(items)?]),
    }
}

fn when(wait: &Bound<'_, PyAny>) -> PyResult<Wait> {
    match wait.extract() {
        Ok(true) => Ok(Wait::Delivered),
        Ok(false) => Ok(Wait::Accepted),
        Err(_) => choice("wait", wait.str()?.to_str()?),
    }
}

/// The variant whose wire name is `word`.
fn choice<T: DeserializeOwned>(argument: &str, word: &str) -> PyResult<T> {
    T::deserialize(word.into_deserializer())
        .map_err(|error: value::Error| invalid(format!("{argument}: {error}")))
}

/// Reads seconds or a `timedelta`. Infinity is no limit.
fn duration(argument: &str, value: Option<Bound<'_, PyAny>>) -> PyResult<Option<Duration>> {
    let Some(value) = value else { return Ok(None) };
    let seconds: f64 = match value.extract() {
        Ok(seconds) => seconds,
        Err(_) if value.is_instance_of::<PyDelta>() => {
            value.call_method0("total_seconds")?.extract()?
        }
        Err(_) => {
            return Err(PyTypeError::new_err(format!("{argument} takes seconds or a timedelta")));
        }
    };
    if seconds.is_nan() || seconds < 0.0 {
        return Err(invalid(format!("{argument} must be zero or more seconds")));
    }
    Ok(Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)))
}

fn invalid(message: String) -> PyErr {
    raise(Error::new(ErrorKind::InvalidParams, message, "Correct that argument."))
}
