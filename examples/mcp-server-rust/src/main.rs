//! An MCP server whose tool returns at once and wakes the calling chat later, so that an agent can
//! look at a deploy in ten minutes without sleeping in a terminal.
//!
//! ```sh
//! cargo run -p chatpipe-example-mcp-server
//! ```
//!
//! That line is the server's command in `mcp.json`. The chat must be opened with `--callers`.

use std::time::Duration;

use chatpipe::Client;
use rmcp::{
    ServiceExt, handler::server::wrapper::Parameters, model::RequestMetaObject, schemars, tool,
    tool_router, transport::stdio,
};

/// Long enough for VS Code to restart.
const RETRY_FOR: Duration = Duration::from_secs(10 * 60);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Reminder {
    /// How long to wait.
    seconds: u32,
    /// What to be reminded of.
    note: String,
}

#[derive(Clone)]
struct Reminders;

#[tool_router(server_handler)]
impl Reminders {
    #[tool(description = "Set a reminder. It comes as a notification, after your turn has ended.")]
    async fn remind_me(
        &self,
        Parameters(Reminder { seconds, note }): Parameters<Reminder>,
        meta: RequestMetaObject,
    ) -> Result<String, String> {
        let chat = caller(meta).await.map_err(|error| format!("No reminder is set: {error}"))?;
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_secs(seconds.into())).await;
            let sent = chat.with_retry_for(RETRY_FOR).inject(format!("Reminder: {note}")).await;
            if let Err(error) = sent {
                eprintln!("cannot deliver the reminder {note:?}: {error}");
            }
        });
        Ok("The reminder is set. End your turn; a notification will wake you.".to_owned())
    }
}

/// Connects now, so that a chat that cannot be woken learns it from the tool's answer.
async fn caller(meta: RequestMetaObject) -> chatpipe::Result<Client> {
    let meta = serde_json::Value::Object(meta.0.0);
    let chat = Client::builder().name("reminders").caller(Some(&meta)).build()?;
    chat.connect().await?;
    Ok(chat)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    Reminders.serve(stdio()).await?.waiting().await?;
    Ok(())
}
