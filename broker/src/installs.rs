//! Where each flavour of VS Code keeps its data on this machine.

use std::{env, path::PathBuf};

/// Where the user told us to look for VS Code. With nothing set, every usual place is searched.
#[derive(Clone, Debug, Default)]
pub struct Locations {
    /// VS Code's `--user-data-dir`.
    pub user_data_dir: Option<PathBuf>,
    /// An agent host's socket path, pipe or `ws://` URL. A URL may hold a token: never show it.
    pub agent_host: Option<String>,
    /// A debug port on loopback.
    pub cdp_port: Option<u16>,
    /// The `argv.json` that may name a debug port, when the caller knows which one applies.
    pub argv_json: Option<PathBuf>,
}

/// One VS Code's data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Install {
    /// The product's name, for people.
    pub name: &'static str,
    /// Holds `User/` and `agent-host/`.
    pub user_data_dir: PathBuf,
    /// The file of permanent switches, which need not exist. Only desktop builds read one.
    pub argv_json: Option<PathBuf>,
}

/// Each desktop product's name, its folder under the configuration directory, and its folder under
/// the home directory.
const DESKTOP_PRODUCTS: [(&str, &str, &str); 5] = [
    ("VS Code", "Code", ".vscode"),
    ("VS Code Insiders", "Code - Insiders", ".vscode-insiders"),
    ("VSCodium", "VSCodium", ".vscode-oss"),
    ("VSCodium Insiders", "VSCodium - Insiders", ".vscodium-insiders"),
    ("Code - OSS", "Code - OSS", ".vscode-oss"),
];

impl Locations {
    /// The installs whose data exists. Naming a folder, host or port turns the search off, so that
    /// nothing is dialled that the user did not mean.
    pub fn installs(&self) -> Vec<Install> {
        let mut installs = usual_installs();
        if let Some(dir) = &self.user_data_dir {
            let usual = installs.into_iter().find(|install| install.user_data_dir == *dir);
            let named = Install { name: "VS Code", user_data_dir: dir.clone(), argv_json: None };
            installs = vec![usual.unwrap_or(named)];
        } else if self.agent_host.is_some() || self.cdp_port.is_some() {
            installs.clear();
        }
        installs.retain(|install| install.user_data_dir.is_dir());
        if self.argv_json.is_some() {
            installs.iter_mut().for_each(|install| install.argv_json.clone_from(&self.argv_json));
        }
        installs
    }
}

fn usual_installs() -> Vec<Install> {
    let (Some(home), Some(config)) = (env::home_dir(), dirs::config_dir()) else {
        return Vec::new();
    };
    let config = env::var_os("VSCODE_APPDATA").map_or(config, PathBuf::from);
    let mut installs = Vec::new();
    let mut add = |name, user_data_dir, argv_json| {
        installs.push(Install { name, user_data_dir, argv_json });
    };
    if let Some(portable) = env::var_os("VSCODE_PORTABLE").map(PathBuf::from) {
        add("VS Code (portable)", portable.join("user-data"), Some(portable.join("argv.json")));
    }
    for (name, data, dot_folder) in DESKTOP_PRODUCTS {
        add(name, config.join(data), Some(home.join(dot_folder).join("argv.json")));
    }
    // code-server keeps its agent host's registry in the first, and its `User/` in the second.
    add("code-server", config.join("code-server"), None);
    add("code-server", home.join(".local/share/code-server"), None);
    installs
}
