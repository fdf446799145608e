//! The flags that every command which finds chats or keeps state shares.

use std::path::PathBuf;

use anyhow::Context;
use chatpipe_broker::installs::Locations;

/// Where VS Code and chatpipe's own state are.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Locations")]
pub struct Places {
    /// VS Code's user data folder [default: search the usual places]
    #[arg(long, value_name = "DIR")]
    pub user_data_dir: Option<PathBuf>,
    /// An agent host's socket path or ws:// URL
    #[arg(long, value_name = "ADDRESS", env = "CHATPIPE_AGENT_HOST", hide_env_values = true)]
    pub agent_host: Option<String>,
    /// VS Code's debug port, for Local chats [default: the one in argv.json]
    #[arg(long, value_name = "PORT")]
    pub cdp_port: Option<u16>,
    /// The argv.json of the VS Code that is meant
    #[arg(long, value_name = "FILE")]
    pub argv_json: Option<PathBuf>,
    /// Where outboxes and the audit log are kept
    #[arg(long, value_name = "DIR", env = "CHATPIPE_STATE_DIR")]
    pub state_dir: Option<PathBuf>,
}

impl Places {
    /// Where to look for VS Code.
    pub fn locations(&self) -> Locations {
        Locations {
            user_data_dir: self.user_data_dir.clone(),
            agent_host: self.agent_host.clone(),
            cdp_port: self.cdp_port,
            argv_json: self.argv_json.clone(),
        }
    }

    /// The state folder, which need not exist yet.
    pub fn state_dir(&self) -> anyhow::Result<PathBuf> {
        let usual = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("chatpipe"));
        self.state_dir.clone().or_else(usual).context("no home folder. Pass --state-dir.")
    }
}
