//! The two ways from outside a window to its service container. Neither pauses the window.

use std::collections::HashSet;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    connection::{CallError, Connection, Target},
    remote::{Handle, Remote},
};

/// The objects that a search is shown. One of them is a copy of the bundle's whole scope.
const SEARCH_GROUP: &str = "chatpipe search";

/// Searches the module scope behind the window's event listeners. Returns whether that found it.
pub(super) async fn through_scopes(entry: &Remote) -> Result<bool, CallError> {
    #[derive(Deserialize)]
    struct Evaluated {
        result: Handle,
    }
    #[derive(Deserialize)]
    struct Listeners {
        listeners: Vec<Listener>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Listener {
        script_id: String,
        handler: Option<Handle>,
    }

    let connection = &entry.connection;
    let params = json!({ "expression": "window", "objectGroup": SEARCH_GROUP });
    let window: Evaluated = connection.call("Runtime.evaluate", params).await?;
    let params = json!({ "objectId": window.result.object_id });
    let Listeners { listeners } = connection.call("DOMDebugger.getEventListeners", params).await?;
    let mut scripts = HashSet::new();
    let mut found = false;
    for Listener { script_id, handler } in listeners {
        let Some(handler) = handler.and_then(|handler| handler.object_id) else { continue };
        // Every function of one script has the same module scope.
        if !scripts.contains(&script_id)
            && let Some(scope) = module_scope(connection, &handler).await?
        {
            scripts.insert(script_id);
            found = entry.call_with("searchScope", &scope).await?;
            if found {
                break;
            }
        }
    }
    let params = json!({ "objectGroup": SEARCH_GROUP });
    drop(connection.call::<IgnoredAny, _>("Runtime.releaseObjectGroup", params));
    Ok(found)
}

/// The id of the module scope that a function closes over, if it has one.
async fn module_scope(
    connection: &Connection,
    function: &str,
) -> Result<Option<String>, CallError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Properties {
        result: Vec<Property>,
        #[serde(default)]
        internal_properties: Vec<Property>,
    }
    #[derive(Deserialize)]
    struct Property {
        name: String,
        value: Option<Described>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Described {
        description: Option<String>,
        object_id: Option<String>,
    }

    let properties = |id: &str| {
        let params = json!({ "objectId": id, "ownProperties": true });
        connection.call::<Properties, _>("Runtime.getProperties", params)
    };
    let mut internal = properties(function).await?.internal_properties.into_iter();
    let scopes = internal.find(|property| property.name == "[[Scopes]]");
    let Some(scopes) = scopes.and_then(|scopes| scopes.value?.object_id) else { return Ok(None) };
    let mut scopes = properties(&scopes).await?.result.into_iter().filter_map(|scope| scope.value);
    let module = scopes.find(|scope| scope.description.as_deref() == Some("Module"));
    Ok(module.and_then(|scope| scope.object_id))
}

/// Sets breakpoints that capture an object without ever pausing. Returns whether that found it.
///
/// The debugger lives on a connection of its own, and Chromium clears it when that ends, however
/// it ends.
pub(super) async fn through_breakpoint(
    entry: &Remote,
    port: u16,
    target: &Target,
) -> Result<bool, CallError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Script {
        script_id: String,
        url: String,
        length: u64,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Breakpoint {
        line_number: u32,
        column_number: u32,
        condition: String,
    }

    let (sender, mut events) = mpsc::unbounded_channel();
    let debugger = Connection::open(port, target, Some(sender)).await?;
    // Sent together, so that not even a `debugger` statement in VS Code can pause in between.
    let enabled = debugger.call::<IgnoredAny, _>("Debugger.enable", json!({}));
    let skipping =
        debugger.call::<IgnoredAny, _>("Debugger.setSkipAllPauses", json!({ "skip": true }));
    enabled.await?;
    skipping.await?;
    // The scripts that are already loaded are announced before the answer to `enable`.
    let bundle = std::iter::from_fn(|| events.try_recv().ok())
        .filter(|(method, _)| method == "Debugger.scriptParsed")
        .filter_map(|(_, params)| serde_json::from_str::<Script>(params.get()).ok())
        .max_by_key(|script| script.length);
    let Some(bundle) = bundle else { return Ok(false) };
    let breakpoints: Vec<Breakpoint> = entry.call("breakpoints", vec![bundle.url.into()]).await?;
    for Breakpoint { line_number, column_number, condition } in breakpoints {
        let location = json!({
            "scriptId": bundle.script_id, "lineNumber": line_number, "columnNumber": column_number,
        });
        let params = json!({ "location": location, "condition": condition });
        debugger.call::<IgnoredAny, _>("Debugger.setBreakpoint", params).await?;
    }
    entry.call("searchCaptured", Vec::new()).await
}
