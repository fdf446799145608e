//! Reads one line as a call to one of the two methods.

use std::borrow::Cow;

use chatpipe_schema::{ErrorKind, InitializeRequest, InjectRequest, RpcError, rpc::Version};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::allowance::SHORT_LINE;
use crate::{gates, text};

/// An id is kept until its answer is written, so it must not be a way to park memory.
const MAX_ID_BYTES: usize = 256;

/// Serde's messages quote the input, which may be huge.
const MAX_QUOTE_CHARS: usize = 240;

/// A request's id as it was written. `None` marks a notification, which gets no answer.
pub(crate) type RequestId = Option<Box<RawValue>>;

pub(crate) enum Call {
    Initialize(InitializeRequest),
    Inject(InjectRequest),
}

/// Every member is taken raw, so that a bad one does not hide the id, and nothing is buffered.
#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(input: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(input).map(Some)
}

/// The id for an error that answers no request in particular.
pub(crate) fn null_id() -> RequestId {
    Some(RawValue::NULL.to_owned())
}

pub(crate) fn parse(line: &[u8]) -> (RequestId, Result<Call, RpcError>) {
    let frame = match parse_frame(line) {
        Ok(frame) => frame,
        Err(error) => return (null_id(), Err(error)),
    };
    let is_usable = |id: &str| id.len() <= MAX_ID_BYTES && !id.starts_with(['{', '[', 't', 'f']);
    if frame.id.is_some_and(|id| !is_usable(id.get())) {
        return (null_id(), Err(malformed("`id` is not a short string or a number")));
    }
    let id = frame.id.map(RawValue::to_owned);
    if member::<Version>(frame.jsonrpc).is_none() {
        return (id.or_else(null_id), Err(malformed("`jsonrpc` is not \"2.0\"")));
    }
    let call = match member::<Cow<'_, str>>(frame.method).as_deref() {
        Some("initialize") => params(frame.params).map(Call::Initialize),
        Some("inject") => params(frame.params).map(Call::Inject),
        Some(_) => {
            let hint = "The only methods are `initialize` and `inject`.";
            Err(RpcError::new(ErrorKind::MethodNotFound, "no such method", hint))
        }
        None => return (id.or_else(null_id), Err(malformed("`method` is not a string"))),
    };
    (id, call)
}

fn parse_frame(line: &[u8]) -> Result<Frame<'_>, RpcError> {
    let unreadable = |message: String| {
        let hint = "Send one JSON object per line, in UTF-8, with line breaks in strings escaped.";
        RpcError::new(ErrorKind::ParseError, message, hint)
    };
    let line = str::from_utf8(line)
        .map_err(|error| unreadable(format!("byte {} is not UTF-8", error.valid_up_to())))?;
    let frame = match line.starts_with('{') {
        true => serde_json::from_str(line).map(Some),
        false => serde_json::from_str::<&RawValue>(line).map(|_| None),
    };
    match frame {
        Ok(frame) => frame.ok_or_else(|| malformed("the line is not one JSON object")),
        Err(error) if error.is_data() => Err(malformed("a member appears twice")),
        Err(error) => Err(unreadable(format!("the line is not JSON: {error}"))),
    }
}

fn member<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw.filter(|raw| raw.get().len() <= MAX_ID_BYTES)?.get()).ok()
}

fn params<T: DeserializeOwned>(raw: Option<&RawValue>) -> Result<T, RpcError> {
    let invalid = |message: &str| {
        let message = text::preview(&text::clean(message), MAX_QUOTE_CHARS);
        RpcError::new(ErrorKind::InvalidParams, message, "Mend that field, and send it again.")
    };
    let json = raw.map_or("{}", RawValue::get);
    if !json.starts_with('{') {
        return Err(invalid("`params` is not an object"));
    }
    let explained = |json: &str| {
        let mut input = serde_json::Deserializer::from_str(json);
        serde_path_to_error::deserialize(&mut input).map_err(|error| {
            let path = error.path().to_string();
            let field = if path == "." { "params" } else { &path };
            if error.inner().is_syntax() && error.inner().to_string().contains("hex escape") {
                let hint = "It was cut inside a character such as an emoji. Cut it elsewhere, or \
                            in JavaScript send its `toWellFormed()`.";
                let field = text::preview(&text::one_line(field), MAX_QUOTE_CHARS);
                return gates::invalid(&field, "has half of a surrogate pair", hint);
            }
            invalid(&format!("`{field}`: {}", error.inner()))
        })
    };
    if json.len() > SHORT_LINE {
        explained(&abridged(json))?;
    }
    // Tracking the path costs time, so it is done only to explain a failure.
    serde_json::from_str(json).or_else(|_| explained(json))
}

/// `json` with its long strings left out. Serde quotes a misplaced string whole, escaped to as much
/// as six times its size, so a long line's shape is checked on this first.
fn abridged(mut json: &str) -> String {
    let mut short = String::new();
    while let Some(start) = json.find('"') {
        let mut input = serde_json::Deserializer::from_str(&json[start..]);
        let Ok(string) = <&RawValue>::deserialize(&mut input).map(RawValue::get) else { break };
        short.push_str(&json[..start]);
        short.push_str(if string.len() > MAX_QUOTE_CHARS { "\"…\"" } else { string });
        json = &json[start + string.len()..];
    }
    short + json
}

fn malformed(message: &str) -> RpcError {
    let hint = r#"Send {"jsonrpc":"2.0","id":1,"method":"…","params":{…}}, one per line."#;
    RpcError::new(ErrorKind::InvalidRequest, message, hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_is_named_as_the_cause() {
        for text in [r"cut \ud83d", r"\ude00 cut", r"\ud83d\n", r"\ud83d\u0041"] {
            let params = format!(r#"{{"text":"{text}"}}"#);
            let line = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"inject","params":{params}}}"#);
            let error = parse(line.as_bytes()).1.err().unwrap();
            assert_eq!(error.message, "`text` has half of a surrogate pair", "{text}");
        }
    }
}
