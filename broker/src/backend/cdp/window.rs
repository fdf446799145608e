//! The VS Code windows behind a debug port. All chats of one window share one connection.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, Instant},
};

use chatpipe_schema::control::{Failure, FailureKind};
use futures_util::future::join_all;
use serde::Deserialize;

use super::{
    connection::{CallError, Connection, Target},
    reach,
    remote::Remote,
};

/// How long a window may take over any one step. One that shows a modal dialog never answers.
const PATIENCE: Duration = Duration::from_secs(20);

const SCRIPT: &str = concat!(
    "(() => {\n\"use strict\";\n",
    include_str!("page/locate.js"),
    include_str!("page/breakpoint.js"),
    include_str!("page/workbench.js"),
    include_str!("page/link.js"),
    include_str!("page/startup.js"),
    include_str!("page/state.js"),
    include_str!("page/options.js"),
    include_str!("page/turn.js"),
    include_str!("page/entry.js"),
    "return entry();\n})()\n//# sourceURL=chatpipe.js\n",
);

/// A window that has answered.
#[derive(Clone)]
pub(super) struct Window {
    /// The `Workbench` of `page/workbench.js`.
    pub workbench: Arc<Remote>,
    pub description: Description,
}

/// What a window says of itself.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Description {
    pub version: String,
    /// The id under which its chats are stored. A window with nothing open has none.
    pub workspace: Option<String>,
    signs_turns: bool,
    missing: Vec<String>,
}

/// The connections that some chat is using, by port and page.
#[derive(Default)]
pub(super) struct Windows {
    slots: Mutex<HashMap<(u16, String), Slot>>,
}

type Slot = Arc<tokio::sync::Mutex<Weak<Remote>>>;

impl Windows {
    /// Each window among `targets`, or why it does not answer.
    pub async fn among(&self, port: u16, targets: &[Target]) -> Vec<Result<Window, Failure>> {
        let pages = candidates(targets);
        let slots = {
            let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
            slots.retain(|(at, id), _| *at != port || pages.iter().any(|page| page.id == *id));
            Vec::from_iter(
                pages.iter().map(|page| slots.entry((port, page.id.clone())).or_default().clone()),
            )
        };
        let visits =
            pages.iter().zip(&slots).map(|(page, slot)| patiently(visit(port, page, slot)));
        join_all(visits).await.into_iter().filter_map(Result::transpose).collect()
    }
}

impl Window {
    /// Fails unless this VS Code has all that a machine-signed turn needs.
    pub fn check_support(&self) -> Result<(), Failure> {
        let Description { version, signs_turns, missing, .. } = &self.description;
        if !signs_turns && !missing.iter().any(|name| name == "IChatService") {
            return Err(Failure::new(
                FailureKind::UnsupportedHost,
                format!("VS Code {version} is too old to mark a message as a notification"),
                "Update VS Code to 1.139 or newer. chatpipe never sends as the user.",
            ));
        }
        match &missing[..] {
            [] => Ok(()),
            _ => Err(changed(&format!("version {version} has no {}", missing.join(", ")))),
        }
    }
}

/// Waits a while for a step in a window, and puts its failure in the user's terms.
pub(super) async fn patiently<T>(
    step: impl Future<Output = Result<T, CallError>>,
) -> Result<T, Failure> {
    let silent = |why: &str| {
        Failure::new(
            FailureKind::Unreachable,
            format!("a VS Code window does not answer: {why}"),
            "Wait until it has loaded, close any dialog that it shows, and try again.",
        )
    };
    match tokio::time::timeout(PATIENCE, step).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(CallError::Gone(why))) => Err(silent(&why)),
        Ok(Err(CallError::Script(why))) => Err(changed(&why)),
        Err(_) => Err(silent("timed out")),
    }
}

fn changed(why: &str) -> Failure {
    Failure::new(
        FailureKind::UnsupportedHost,
        format!("this VS Code's Local chats work in a way that chatpipe does not know ({why})"),
        "Update chatpipe and VS Code, or use an agent-host chat, which needs no debug port.",
    )
}

/// The pages that may be windows. Desktop VS Code also shows web pages, which could pose as one.
fn candidates(targets: &[Target]) -> Vec<&Target> {
    let pages = |schemes: &[&str]| {
        let matches = |url: &str| schemes.iter().any(|scheme| url.starts_with(scheme));
        Vec::from_iter(targets.iter().filter(|page| page.kind == "page" && matches(&page.url)))
    };
    let desktop = pages(&["vscode-file://"]);
    if desktop.is_empty() { pages(&["http://", "https://"]) } else { desktop }
}

/// The window in `page`, over the connection in `slot` if that still works.
async fn visit(port: u16, page: &Target, slot: &Slot) -> Result<Option<Window>, CallError> {
    let mut shared = slot.lock().await;
    if let Some(workbench) = shared.upgrade()
        && let Ok(description) = workbench.call("describe", Vec::new()).await
    {
        return Ok(Some(Window { workbench, description }));
    }
    let Some(workbench) = connect(port, page).await?.map(Arc::new) else { return Ok(None) };
    *shared = Arc::downgrade(&workbench);
    let description = workbench.call("describe", Vec::new()).await?;
    Ok(Some(Window { workbench, description }))
}

/// The page's workbench, if it has one.
async fn connect(port: u16, page: &Target) -> Result<Option<Remote>, CallError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    enum Progress {
        NoWorkbench,
        NotFound,
        Found,
    }

    let connection = Arc::new(Connection::open(port, page, None).await?);
    let entry = Remote::evaluate(connection, SCRIPT).await?;
    match entry.call("progress", Vec::new()).await? {
        Progress::NoWorkbench => return Ok(None),
        Progress::NotFound => find_container(&entry, port, page).await?,
        Progress::Found => {}
    }
    entry.object("workbench").await.map(Some)
}

async fn find_container(entry: &Remote, port: u16, page: &Target) -> Result<(), CallError> {
    let start = Instant::now();
    let forced = std::env::var_os("CHATPIPE_CDP_ATTACH").is_some_and(|way| way == "breakpoint");
    // Whatever goes wrong on the first way, the second may still work.
    let way = if !forced && reach::through_scopes(entry).await.unwrap_or(false) {
        "scopes"
    } else if reach::through_breakpoint(entry, port, page).await? {
        "breakpoint"
    } else {
        return Err(CallError::Script("its services were not found".into()));
    };
    tracing::debug!(way, ms = start.elapsed().as_millis(), "reached a window's services");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn web_pages_count_only_where_there_is_no_desktop_window() {
        let urls = |targets: &[(&str, &str)]| {
            let target = |&(kind, url): &(&str, &str)| Target {
                id: String::new(),
                kind: kind.into(),
                url: url.into(),
            };
            let targets = Vec::from_iter(targets.iter().map(target));
            Vec::from_iter(candidates(&targets).iter().map(|page| page.url.clone()))
        };
        let (desktop, web) = ("vscode-file://vscode-app/workbench.html", "http://127.0.0.1:1/");
        assert_eq!(urls(&[("page", web), ("page", desktop), ("page", "about:blank")]), [desktop]);
        assert_eq!(urls(&[("page", web), ("iframe", web), ("worker", desktop)]), [web]);
    }
}
