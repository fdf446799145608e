//! JSON-RPC 2.0 frames. Each travels as one line of UTF-8.

use serde::{Deserialize, Serialize};

use crate::RpcError;

/// The literal `"2.0"` that every frame carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub enum Version {
    /// JSON-RPC 2.0.
    #[default]
    #[serde(rename = "2.0")]
    V2,
}

/// A call that expects an answer.
#[derive(Debug, Serialize)]
pub struct Request<'a, Id, Params> {
    /// Always `"2.0"`.
    pub jsonrpc: Version,
    /// Matches the answer to this request.
    pub id: Id,
    /// The method's name.
    pub method: &'a str,
    /// The method's arguments.
    pub params: Params,
}

/// The answer to one request. Exactly one of `result` and `error` is present.
#[derive(Debug, Serialize, Deserialize)]
pub struct Response<Id, T> {
    /// Always `"2.0"`.
    pub jsonrpc: Version,
    /// The request's id, or `null` for an error that concerns the whole connection.
    pub id: Id,
    /// What the method returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<T>,
    /// Why the method failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RpcError>,
}

impl<Id, T> Response<Id, T> {
    /// The answer to request `id`.
    pub fn new(id: Id, outcome: Result<T, RpcError>) -> Self {
        let (result, error) = match outcome {
            Ok(result) => (Some(result), None),
            Err(error) => (None, Some(error)),
        };
        Self { jsonrpc: Version::V2, id, result, error }
    }
}

/// Appends `frame` and a line feed to `buffer`.
pub fn write_line(buffer: &mut Vec<u8>, frame: &impl Serialize) {
    serde_json::to_writer(&mut *buffer, frame).expect("frames have string keys and UTF-8 text");
    buffer.push(b'\n');
}
