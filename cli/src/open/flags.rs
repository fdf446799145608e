//! The flags of `chatpipe open`, and the choices that they stand for.

use std::ffi::OsString;

use anyhow::{Context, bail};
use chatpipe_schema::{Limits, Token, control::OpenOptions};
use serde_json::json;

use crate::args::Places;

const EXAMPLES: &str = "\
Examples:
  chatpipe open                         pick a chat, and print its pipe and token
  chatpipe open -- $SHELL               start a shell whose commands can send to it
  chatpipe open --pin --allow nightly   keep the credential for a cron job
  chatpipe open --console -- chatpipe send hello    try it without VS Code";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An id from `chatpipe sessions`, or 8 or more characters of it [default: pick one]
    pub chat: Option<String>,
    /// Print each turn here instead of sending it to VS Code
    #[arg(long, conflicts_with = "chat")]
    pub console: bool,
    /// The pipe's name [default: generated]
    #[arg(long)]
    pub name: Option<String>,
    /// Take the token from this environment variable [default: generated]
    #[arg(long, value_name = "VAR")]
    pub token_env: Option<String>,
    /// Use the empty token, so that any of your programs can ask to send
    #[arg(long, conflicts_with_all = ["token_env", "pin"])]
    no_token: bool,
    /// Keep the credential, or use the one kept before, so that it works after a restart
    #[arg(long)]
    pin: bool,
    /// Let the chat's own MCP servers and terminals reach it. Their key is an id that VS Code
    /// stores on disk, which is weaker than a token
    #[arg(long)]
    callers: bool,
    /// Allow this client without asking
    #[arg(long, value_name = "CLIENT")]
    allow: Vec<String>,
    /// Allow this client, and let it join a running turn
    #[arg(long, value_name = "CLIENT")]
    allow_steering: Vec<String>,
    /// Wake the chat even if it runs tools without asking you
    #[arg(long)]
    allow_auto_approve: bool,
    /// Deliver what an earlier run left, except messages that may have arrived
    #[arg(long)]
    resume: bool,
    /// Change a limit, such as wakeBudget=100 or maxTextBytes=524288
    #[arg(long = "set", value_name = "SETTING=VALUE")]
    settings: Vec<String>,
    /// Keep standard output for JSON lines
    #[arg(long)]
    pub json: bool,
    /// Run this with the credential in its environment, allow its clients, and end with it
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub places: Places,
}

impl Args {
    /// Every choice but the chat.
    pub fn options(&self) -> anyhow::Result<OpenOptions> {
        Ok(OpenOptions {
            name: self.name.clone(),
            token: self.token()?,
            pin: self.pin,
            callers: self.callers,
            allow: self.allow.clone(),
            // With no token, a client need not have come from the command.
            allow_all: !self.command.is_empty() && !self.no_token,
            allow_steering: self.allow_steering.clone(),
            allow_auto_approve: self.allow_auto_approve,
            resume: self.resume,
            limits: limits(&self.settings)?,
            ..OpenOptions::default()
        })
    }

    fn token(&self) -> anyhow::Result<Option<Token>> {
        let Some(variable) = &self.token_env else {
            return Ok(self.no_token.then(Token::default));
        };
        // The name is not quoted back: it may be the token itself, given by mistake.
        match std::env::var(variable) {
            Ok(token) if !token.is_empty() => Ok(Some(token.into())),
            _ => bail!(
                "the variable that --token-env names is unset or empty. Give a variable's name, \
                 not its value, or choose --no-token."
            ),
        }
    }
}

fn limits(settings: &[String]) -> anyhow::Result<Limits> {
    let mut limits = json!(Limits::default());
    let names: Vec<_> = limits.as_object().into_iter().flatten().map(|it| it.0.clone()).collect();
    for setting in settings {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let limit = limits.get_mut(name).with_context(|| {
            format!("there is no setting \"{name}\". Choose from {}.", names.join(", "))
        })?;
        let value = value.parse::<u32>().ok();
        *limit =
            json!(value.with_context(|| format!("give a whole number, as in {name}={limit}."))?);
    }
    Ok(serde_json::from_value(limits)?)
}
