//! Handles on JavaScript objects in a page, and calls to their methods.
//!
//! Data goes into a page only as a call's arguments, never as part of a script.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::connection::{CallError, Connection};

/// The page keeps what it has handed out until its group is released or the connection ends.
const KEPT: &str = "chatpipe";
const CALL_METHOD: &str = "function (method, ...args) { return this[method](...args); }";

/// An object in a page.
pub(super) struct Remote {
    pub connection: Arc<Connection>,
    id: String,
}

/// What the protocol says of a value that it does not copy.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Handle {
    pub object_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Evaluated<T> {
    result: T,
    exception_details: Option<Value>,
}

#[derive(Deserialize)]
struct Copied {
    #[serde(default)]
    value: Value,
}

impl Remote {
    /// The object that `script` evaluates to.
    pub async fn evaluate(connection: Arc<Connection>, script: &str) -> Result<Self, CallError> {
        let params = json!({ "expression": script, "objectGroup": KEPT, "silent": true });
        let evaluated = connection.call("Runtime.evaluate", params).await?;
        Self::from_answer(connection, evaluated)
    }

    /// Calls a method at once, and gives a copy of what it returns or resolves to.
    pub fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        args: Vec<Value>,
    ) -> impl Future<Output = Result<T, CallError>> + use<T> {
        self.copy(method, args.into_iter().map(argument).collect())
    }

    /// Calls a method with another object of the page, named by its id.
    pub async fn call_with<T: DeserializeOwned>(
        &self,
        method: &str,
        object_id: &str,
    ) -> Result<T, CallError> {
        self.copy(method, vec![json!({ "objectId": object_id })]).await
    }

    /// Calls a method that returns an object.
    pub async fn object(&self, method: &str) -> Result<Self, CallError> {
        let params = self.params(method, Vec::new(), false);
        let evaluated = self.connection.call("Runtime.callFunctionOn", params).await?;
        Self::from_answer(self.connection.clone(), evaluated)
    }

    fn copy<T: DeserializeOwned>(
        &self,
        method: &str,
        args: Vec<Value>,
    ) -> impl Future<Output = Result<T, CallError>> + use<T> {
        let params = self.params(method, args, true);
        let answer = self.connection.call::<Evaluated<Copied>, _>("Runtime.callFunctionOn", params);
        async move {
            serde_json::from_value(answer.await?.into_result()?.value)
                .map_err(|error| CallError::Script(error.to_string()))
        }
    }

    fn params(&self, method: &str, args: Vec<Value>, copy: bool) -> Value {
        let mut params = json!({
            "objectId": self.id,
            "functionDeclaration": CALL_METHOD,
            "awaitPromise": true,
            "returnByValue": copy,
            "silent": true,
        });
        params["arguments"] = std::iter::once(argument(method.into())).chain(args).collect();
        params
    }

    fn from_answer(
        connection: Arc<Connection>,
        evaluated: Evaluated<Handle>,
    ) -> Result<Self, CallError> {
        let id = evaluated.into_result()?.object_id;
        let id = id.ok_or_else(|| CallError::Script("the page returned no object".into()))?;
        Ok(Self { connection, id })
    }
}

impl<T> Evaluated<T> {
    fn into_result(self) -> Result<T, CallError> {
        let Some(details) = self.exception_details else { return Ok(self.result) };
        let thrown = details["exception"]["description"].as_str().unwrap_or("an exception");
        tracing::debug!(thrown, "a script failed in the window");
        Err(CallError::Script(crate::text::preview(thrown.lines().next().unwrap_or_default(), 200)))
    }
}

fn argument(value: Value) -> Value {
    Value::Object([("value".to_owned(), value)].into_iter().collect())
}
