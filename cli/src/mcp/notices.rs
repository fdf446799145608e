//! The MCP notifications that wake a chat, and the text that each becomes.

use chatpipe_broker::text::Text;
use serde::Deserialize;
use serde_json::{Map, Value};

/// The parameters of `notifications/claude/channel`.
#[derive(Deserialize)]
pub struct ChannelEvent {
    content: Text,
    meta: Option<Map<String, Value>>,
}

impl ChannelEvent {
    /// The content first, since it becomes the row's summary, and then what reply tools ask for.
    pub fn text(self) -> String {
        match self.meta.filter(|meta| !meta.is_empty()) {
            Some(meta) => format!("{}\n\nchannel meta: {}", self.content.0, Value::Object(meta)),
            None => self.content.0,
        }
    }
}

/// The parameters of a notification about a task's status.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskEvent {
    /// The server's id for the task.
    pub task_id: String,
    status: String,
    status_message: Option<Text>,
    result: Option<ToolResult>,
    error: Option<TaskError>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolResult {
    content: Vec<Block>,
    structured_content: Option<Value>,
    is_error: bool,
}

#[derive(Deserialize)]
struct Block {
    r#type: String,
    text: Option<Text>,
}

#[derive(Deserialize)]
struct TaskError {
    message: Text,
}

impl TaskEvent {
    /// Whether the task has reached a status that it never leaves.
    pub fn is_end(&self) -> bool {
        matches!(self.status.as_str(), "completed" | "failed" | "cancelled")
    }

    /// How the task of `tool` ended, with as much of its result as the notification has.
    pub fn text(self, tool: Option<&str>) -> String {
        let result = self.result.unwrap_or_default();
        let status = if result.is_error { "failed" } else { &self.status };
        let mut parts = vec![match tool {
            Some(tool) => format!("Task {status}: {tool} ({})", self.task_id),
            None => format!("Task {status}: {}", self.task_id),
        }];
        parts.extend(self.status_message.map(|message| message.0));
        parts.extend(self.error.map(|error| error.message.0));
        if result.content.is_empty() {
            parts.extend(result.structured_content.map(|json| json.to_string()));
        }
        parts.extend(result.content.into_iter().map(|block| match block.text {
            Some(text) => text.0,
            None => format!("[{} left out]", block.r#type),
        }));
        parts.join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_event_keeps_its_meta_on_one_line_and_survives_half_an_emoji() {
        let json = r#"{"content": "hi \ud83d", "meta": {"chat_id": "7", "user": "a\nb"}}"#;
        let text = serde_json::from_str::<ChannelEvent>(json).unwrap().text();
        assert!(text.starts_with("hi \u{FFFD}"));
        assert!(text.ends_with("\n\nchannel meta: {\"chat_id\":\"7\",\"user\":\"a\\nb\"}"));
    }
}
