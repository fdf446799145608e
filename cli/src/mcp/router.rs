//! Reads the MCP messages that pass, and decides which of them wake which chat. It does no I/O.

use std::{borrow::Cow, collections::HashMap};

use chatpipe::CALLER_META_KEY;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::notices::{ChannelEvent, TaskEvent};

/// What the relay knows of the server and the chats that use it.
#[derive(Default)]
pub struct Router {
    server: Option<String>,
    /// Everyone who has called a tool.
    callers: Option<Audience>,
    /// Unanswered tool calls, by request id.
    calls: HashMap<String, Call>,
    /// The call behind each task, or `None` once the task has ended.
    tasks: HashMap<String, Option<Call>>,
    /// Tasks that ended before the answer that says whose they are.
    early: Vec<TaskEvent>,
    actions: Vec<Action>,
}

/// Whom a notification is for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Audience {
    /// The chat that the environment names, if it names one.
    Environment,
    /// The Local chat with this id.
    Conversation(String),
    /// One of several chats, and nothing says which.
    Ambiguous,
}

/// What the relay should do besides relaying.
#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// Send this text to a chat.
    Wake(Audience, String),
    /// Tell the user.
    Warn(String),
}

struct Call {
    audience: Audience,
    tool: String,
}

#[derive(Deserialize)]
struct Frame<'a> {
    id: Option<Value>,
    #[serde(borrow, default)]
    method: Cow<'a, str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

/// The fields that matter in any request's parameters or result.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    #[serde(rename = "_meta")]
    meta: Value,
    name: Value,
    request_id: Value,
    server_info: Value,
    task: Value,
    task_id: Value,
}

impl Fields {
    fn of(json: Option<&RawValue>) -> Self {
        json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }

    fn conversation(&self) -> Option<Audience> {
        self.meta[CALLER_META_KEY].as_str().map(|id| Audience::Conversation(id.to_owned()))
    }
}

impl Router {
    /// The name that the server gave itself.
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref()
    }

    /// Reads a line from the host, and says whether it goes on to the server.
    pub fn handle_host(&mut self, line: &[u8]) -> bool {
        let Ok(frame) = serde_json::from_slice::<Frame>(line) else { return true };
        match (&*frame.method, frame.id) {
            ("tools/call", Some(id)) => {
                let params = Fields::of(frame.params);
                let audience = params.conversation().unwrap_or(Audience::Environment);
                self.callers = match self.callers.take() {
                    Some(known) if known != audience => Some(Audience::Ambiguous),
                    _ => Some(audience.clone()),
                };
                let tool = params.name.as_str().unwrap_or_default().to_owned();
                self.calls.insert(id.to_string(), Call { audience, tool });
            }
            ("notifications/cancelled", _) => {
                self.calls.remove(&Fields::of(frame.params).request_id.to_string());
                self.release_early();
            }
            // The user has stopped this work, so its end is no reason to wake the chat.
            ("tasks/cancel", _) => {
                if let Value::String(task) = Fields::of(frame.params).task_id {
                    self.tasks.insert(task, None);
                }
            }
            _ => {}
        }
        !is_permission(&frame.method)
    }

    /// Reads a line from the server, and says whether it goes on to the host.
    pub fn handle_server(&mut self, line: &[u8]) -> bool {
        let Ok(frame) = serde_json::from_slice::<Frame>(line) else { return true };
        let params = frame.params.map_or("{}", RawValue::get);
        let read = match (&*frame.method, frame.id) {
            ("", Some(id)) => {
                self.handle_answer(&id.to_string(), frame.result);
                Ok(())
            }
            ("notifications/claude/channel", None) => {
                serde_json::from_str(params).map(|event: ChannelEvent| {
                    let named = Fields::of(frame.params).conversation();
                    let audience = named.unwrap_or_else(|| self.only_caller());
                    self.actions.push(Action::Wake(audience, event.text()));
                })
            }
            // The first name is that of MCP 2025-11-25, the second that of the tasks extension.
            ("notifications/tasks/status" | "notifications/tasks", None) => {
                serde_json::from_str(params).map(|event: TaskEvent| {
                    self.early.extend(event.is_end().then_some(event));
                    self.release_early();
                })
            }
            _ => Ok(()),
        };
        if let Err(error) = read {
            self.actions.push(Action::Warn(format!("cannot read a {}: {error}", frame.method)));
        }
        !is_permission(&frame.method)
    }

    /// Notes that the server has ended, and so will answer nothing more.
    pub fn handle_end(&mut self) {
        self.calls.clear();
        self.release_early();
    }

    /// Takes what there is to do.
    pub fn poll_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    fn handle_answer(&mut self, id: &str, result: Option<&RawValue>) {
        let call = self.calls.remove(id);
        if call.is_none() && self.server.is_some() {
            return;
        }
        let result = Fields::of(result);
        let info = [&result.server_info, &result.meta["io.modelcontextprotocol/serverInfo"]];
        let name = info.into_iter().find_map(|info| info["name"].as_str());
        self.server = self.server.take().or(name.map(str::to_owned));
        if let (Some(call), Some(task)) =
            (call, result.task["taskId"].as_str().or(result.task_id.as_str()))
        {
            self.tasks.insert(task.to_owned(), Some(call));
        }
        self.release_early();
    }

    /// Announces each ended task whose caller is known, or can no longer become known.
    fn release_early(&mut self) {
        for event in std::mem::take(&mut self.early) {
            if !self.tasks.contains_key(&event.task_id) && !self.calls.is_empty() {
                self.early.push(event);
                continue;
            }
            let action = match self.tasks.insert(event.task_id.clone(), None) {
                Some(Some(call)) => Action::Wake(call.audience, event.text(Some(&call.tool))),
                Some(None) => continue,
                None => Action::Wake(self.only_caller(), event.text(None)),
            };
            self.actions.push(action);
        }
    }

    fn only_caller(&self) -> Audience {
        self.callers.clone().unwrap_or(Audience::Environment)
    }
}

/// Whether `method` asks a channel to approve a tool call, or is its verdict.
fn is_permission(method: &str) -> bool {
    method.starts_with("notifications/claude/channel/permission")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    enum Line {
        Host(Value),
        Server(Value),
    }
    use Line::{Host, Server};

    fn call(id: u32, chat: &str) -> Line {
        let params = json!({"name": "build", "_meta": {CALLER_META_KEY: chat}});
        Host(json!({"id": id, "method": "tools/call", "params": params}))
    }

    fn started(id: u32, task: &str) -> Line {
        Server(json!({"id": id, "result": {"task": {"taskId": task, "status": "working"}}}))
    }

    fn status(task: &str, status: &str) -> Line {
        let params = json!({"taskId": task, "status": status});
        Server(json!({"method": "notifications/tasks/status", "params": params}))
    }

    fn channel(params: Value) -> Line {
        Server(json!({"method": "notifications/claude/channel", "params": params}))
    }

    fn wake(chat: &str, text: &str) -> Action {
        Action::Wake(Audience::Conversation(chat.to_owned()), text.to_owned())
    }

    fn actions(lines: impl IntoIterator<Item = Line>) -> Vec<Action> {
        let mut router = Router::default();
        for line in lines {
            assert!(match line {
                Host(frame) => router.handle_host(frame.to_string().as_bytes()),
                Server(frame) => router.handle_server(frame.to_string().as_bytes()),
            });
        }
        router.poll_actions()
    }

    #[test]
    fn a_channel_event_goes_to_the_only_caller_or_the_one_it_names_and_is_never_a_guess() {
        let event = |text| channel(json!({"content": text}));
        let named = channel(json!({"content": "4", "_meta": {CALLER_META_KEY: "a"}}));
        assert_eq!(
            actions([event("1"), call(1, "a"), event("2"), call(2, "b"), event("3"), named]),
            [
                Action::Wake(Audience::Environment, "1".to_owned()),
                wake("a", "2"),
                Action::Wake(Audience::Ambiguous, "3".to_owned()),
                wake("a", "4"),
            ]
        );
    }

    #[test]
    fn a_task_wakes_its_own_caller_once_even_if_it_ends_before_its_answer() {
        assert_eq!(
            actions([
                call(1, "a"),
                call(2, "b"),
                started(1, "t1"),
                status("t1", "working"),
                status("t2", "failed"),
                status("t1", "completed"),
                status("t1", "completed"),
                started(2, "t2"),
            ]),
            [wake("a", "Task completed: build (t1)"), wake("b", "Task failed: build (t2)")]
        );
    }

    #[test]
    fn a_task_that_the_host_cancelled_wakes_nobody() {
        let cancel = Host(json!({"id": 2, "method": "tasks/cancel", "params": {"taskId": "t"}}));
        assert_eq!(actions([call(1, "a"), started(1, "t"), cancel, status("t", "cancelled")]), []);
    }

    #[test]
    fn a_task_of_the_extension_brings_its_result() {
        let started = Server(json!({"id": 1, "result": {"resultType": "task", "taskId": "t"}}));
        let result = json!({"isError": true, "content": [{"type": "text", "text": "2 errors"}]});
        let params = json!({"taskId": "t", "status": "completed", "result": result});
        let ended = Server(json!({"method": "notifications/tasks", "params": params}));
        assert_eq!(
            actions([call(1, "a"), call(2, "b"), started, ended]),
            [wake("a", "Task failed: build (t)\n\n2 errors")]
        );
    }

    #[test]
    fn an_event_that_cannot_be_read_is_reported() {
        let [Action::Warn(warning)] = &actions([channel(json!({"text": "x"}))])[..] else {
            panic!("expected one warning");
        };
        assert!(warning.contains("missing field `content`"), "{warning}");
    }
}
