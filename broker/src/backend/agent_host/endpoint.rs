//! Finds the agent hosts to dial: the one that the user named, or those in VS Code's registry.
//!
//! The registry is described in VS Code's `src/vs/platform/agentHost/LOCAL_ENDPOINT.md`. It is only
//! read here, and each entry stands or falls alone.

use std::{
    fmt,
    fs::{self, File},
    io::{BufReader, Read},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
};

use chatpipe_schema::{
    Token,
    control::{Failure, FailureKind},
};
use chatpipe_transport::Address;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use crate::installs::Locations;

const SCHEMA_VERSION: u32 = 2;

/// A real entry has a few hundred bytes.
const MAX_ENTRY_BYTES: u64 = 64 * 1024;

/// One agent host. It shows itself without its token.
pub struct Endpoint {
    pub home: Home,
    pub place: Place,
    pub token: Option<Token>,
}

/// What stays the same when a host restarts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    Named,
    Registry { user_data_dir: PathBuf, standalone: bool },
}

/// Where a host listens.
pub enum Place {
    Pipe(Address),
    /// Loopback addresses, to be tried in order.
    Tcp(Vec<SocketAddr>),
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Pipe(address) => address.fmt(formatter),
            Place::Tcp(addresses) => addresses[0].fmt(formatter),
        }
    }
}

/// At least one host that may be running. An editor's own host comes before a standalone one.
pub fn find(locations: &Locations) -> Result<Vec<Endpoint>, Failure> {
    if let Some(named) = &locations.agent_host {
        return parse_named(named).map(|endpoint| vec![endpoint]).ok_or_else(|| {
            Failure::new(
                FailureKind::InvalidInput,
                "the agent host's address is not one on this machine",
                "Give a socket's path, a named pipe, or ws://127.0.0.1:PORT, followed by \
                 ?tkn=TOKEN if the host has a token.",
            )
        });
    }
    let installs = locations.installs();
    let mut endpoints: Vec<_> =
        installs.iter().flat_map(|install| registered(&install.user_data_dir)).collect();
    endpoints.sort_by_key(|host| matches!(host.home, Home::Registry { standalone: true, .. }));
    if endpoints.is_empty() { Err(none_running()) } else { Ok(endpoints) }
}

pub fn none_running() -> Failure {
    Failure::new(
        FailureKind::Unreachable,
        "no running VS Code agent host was found",
        "Start VS Code (1.139 or newer) and open a chat in it. If it keeps its data in an unusual \
         place, pass --user-data-dir or --agent-host.",
    )
}

fn parse_named(text: &str) -> Option<Endpoint> {
    let (address, query) = text.rsplit_once("?tkn=").unwrap_or((text, ""));
    let token = url::form_urlencoded::parse(format!("tkn={query}").as_bytes())
        .next()
        .filter(|(_, token)| !token.is_empty())
        .map(|(_, token)| Token::from(token.into_owned()));
    let place = if address.contains("://") {
        let url = Url::parse(address).ok().filter(|url| url.scheme() == "ws")?;
        loopback(url.host_str()?, url.port_or_known_default()?)?
    } else if address.starts_with(r"\\") {
        pipe(address)?
    } else {
        pipe(std::path::absolute(address).ok()?.to_str()?)?
    };
    Some(Endpoint { home: Home::Named, place, token })
}

fn pipe(path: &str) -> Option<Place> {
    // Anything but a full address would be taken for the name of one of our own channels.
    let full = path.starts_with(if cfg!(windows) { r"\\" } else { "/" });
    Address::parse(path).ok().filter(|_| full).map(Place::Pipe)
}

/// No name is resolved, and no token or message leaves this machine.
fn loopback(host: &str, port: u16) -> Option<Place> {
    let both = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let addresses = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) if ip.is_loopback() => vec![ip],
        Ok(ip) if ip.is_unspecified() => vec![both[usize::from(ip.is_ipv6())]],
        Err(_) if host.eq_ignore_ascii_case("localhost") => both.to_vec(),
        _ => return None,
    };
    Some(Place::Tcp(addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect()))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    schema_version: u32,
    #[serde(rename = "type")]
    kind: String,
    pid: u32,
    instance_id: String,
    connection_token: Token,
    endpoint: EntryPlace,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum EntryPlace {
    Socket { path: String },
    Tcp { host: String, port: u16 },
}

fn registered(user_data_dir: &Path) -> Vec<Endpoint> {
    let entries = fs::read_dir(user_data_dir.join("agent-host/local-endpoint/entries"));
    let mut files: Vec<_> = entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
    files.retain(|file| file.extension().is_some_and(|end| end == "json") && file.is_file());
    files.sort();
    let usable = |file: &PathBuf| {
        let endpoint = read_entry(file, user_data_dir);
        if endpoint.is_none() {
            tracing::debug!("ignoring the stale or malformed entry {}", file.display());
        }
        endpoint
    };
    files.iter().filter_map(usable).collect()
}

fn read_entry(file: &Path, user_data_dir: &Path) -> Option<Endpoint> {
    let reader = BufReader::new(File::open(file).ok()?.take(MAX_ENTRY_BYTES));
    let entry: Entry = serde_json::from_reader(reader).ok()?;
    let identity = Sha256::digest(format!("{}\0{}\0{}", entry.kind, entry.pid, entry.instance_id));
    if entry.schema_version != SCHEMA_VERSION || file.file_stem()? != &*hex::encode(identity) {
        return None;
    }
    let place = match entry.endpoint {
        // Dialling a pipe checks its owner, and works where a sandbox gives VS Code other pids.
        EntryPlace::Socket { path } => pipe(&path)?,
        // Any user may have taken over the port of a host that crashed.
        EntryPlace::Tcp { .. } if !chatpipe_transport::is_own_process(entry.pid) => return None,
        EntryPlace::Tcp { host, port } => loopback(&host, port)?,
    };
    let standalone = entry.kind != "editor";
    let home = Home::Registry { user_data_dir: user_data_dir.to_owned(), standalone };
    Some(Endpoint { home, place, token: Some(entry.connection_token) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_on_this_machine_are_taken() {
        for (text, expected) in [
            ("ws://127.0.0.1:81/?tkn=a%20b", Some(("127.0.0.1:81", Some("a b")))),
            ("ws://LOCALHOST:81", Some(("127.0.0.1:81", None))),
            ("ws://[::]:81?tkn=", Some(("[::1]:81", None))),
            ("ws://192.0.2.1:81", None),
            ("ws://localhost.invalid:81", None),
            ("http://127.0.0.1:81", None),
        ] {
            let endpoint = parse_named(text);
            let seen =
                endpoint.as_ref().map(|it| (it.to_string(), it.token.as_ref().map(Token::expose)));
            assert_eq!(seen, expected.map(|(place, token)| (place.to_owned(), token)), "{text}");
        }
    }
}
