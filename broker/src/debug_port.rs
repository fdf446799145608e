//! Reads and switches `remote-debugging-port` in VS Code's `argv.json`.
//!
//! VS Code reads that file once, at start. It passes the switch on only if the value is a string,
//! and it ignores a whole file that begins with a byte order mark.

use std::{
    fs,
    io::{self, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    ops::Range,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use chatpipe_schema::control::{Failure, FailureKind};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObjectProp, CstRootNode},
};

use crate::installs::Locations;

const KEY: &str = "remote-debugging-port";
/// Below the range that any system hands to outgoing connections, so the port stays free.
const USUAL_PORTS: Range<u16> = 17890..17990;
/// How long the file must stay unchanged before it is replaced. VS Code saves in place and takes no
/// lock, so a single read may catch it half written.
const QUIET_PERIOD: Duration = Duration::from_millis(50);
const ATTEMPTS: usize = 40;

/// What switching the port did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switched {
    /// The port that VS Code would have opened before.
    pub before: Option<u16>,
    /// The port that it opens at its next start.
    pub after: Option<u16>,
    /// Whether the file was written.
    pub changed: bool,
}

/// The one `argv.json` that `locations` mean.
pub fn argv_json(locations: &Locations) -> Result<PathBuf, Failure> {
    if let Some(path) = &locations.argv_json {
        return Ok(path.clone());
    }
    // A port here is the one to write, and says nothing about which VS Code is meant.
    let search = Locations { user_data_dir: locations.user_data_dir.clone(), ..Default::default() };
    let mut found = Vec::<(&str, PathBuf)>::new();
    for install in search.installs() {
        let new = install.argv_json.filter(|path| found.iter().all(|(_, known)| known != path));
        found.extend(new.map(|path| (install.name, path)));
    }
    match &found[..] {
        [(_, path)] => Ok(path.clone()),
        [] => Err(Failure::new(
            FailureKind::Unreachable,
            "found no desktop VS Code",
            "Run \"Preferences: Configure Runtime Arguments\" in VS Code, and pass the file that \
             it opens with --argv-json.",
        )),
        several => {
            let choices = several.iter().map(|(name, path)| format!("{} ({name})", path.display()));
            Err(Failure::new(
                FailureKind::InvalidInput,
                "found more than one VS Code",
                format!("Pass --argv-json with one of: {}.", Vec::from_iter(choices).join(", ")),
            ))
        }
    }
}

/// The port that VS Code opens when it starts with the file at `path`.
pub fn read(path: &Path) -> Result<Option<u16>, Failure> {
    Ok(Argv::parse(path, &load(path)?)?.effective_port())
}

/// Makes VS Code open a debug port at its next start: `wanted`, or else the one that the file
/// names, or else a free one.
pub fn switch_on(path: &Path, wanted: Option<u16>) -> Result<Switched, Failure> {
    rewrite(path, |argv| {
        let port = wanted.or_else(|| argv.named_port()).map_or_else(|| free_port(path), Ok)?;
        if argv.effective_port() == Some(port) {
            return Ok(None);
        }
        let value = CstInputValue::String(port.to_string());
        match argv.entries().pop() {
            Some(entry) => entry.set_value(value),
            None => drop(argv.root.object_value_or_set().append(KEY, value)),
        }
        Ok(Some(argv.root.to_string()))
    })
}

/// Makes VS Code open no debug port at its next start.
pub fn switch_off(path: &Path) -> Result<Switched, Failure> {
    rewrite(path, |argv| {
        let entries = argv.entries();
        if entries.is_empty() {
            return Ok(None);
        }
        entries.into_iter().for_each(CstObjectProp::remove);
        Ok(Some(argv.root.to_string()))
    })
}

/// Whether something accepts connections on `port` of this machine.
pub fn is_listening(port: u16) -> bool {
    let address = (Ipv4Addr::LOCALHOST, port).into();
    TcpStream::connect_timeout(&address, Duration::from_millis(500)).is_ok()
}

/// The content of an `argv.json`.
struct Argv {
    root: CstRootNode,
    has_bom: bool,
}

impl Argv {
    fn parse(path: &Path, text: &str) -> Result<Self, Failure> {
        // What VS Code accepts, and no more: a port in a file that it rejects would never open.
        let options = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let json = text.trim_start_matches('\u{FEFF}');
        let root = CstRootNode::parse(json, &options).map_err(|error| malformed(path, error))?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err(malformed(path, "expected an object"));
        }
        Ok(Self { root, has_bom: json.len() < text.len() })
    }

    /// Every entry for the port. VS Code obeys the last.
    fn entries(&self) -> Vec<CstObjectProp> {
        let mut entries = self.root.object_value().map(|all| all.properties()).unwrap_or_default();
        entries.retain(|entry| entry.decoded_name().as_deref() == Some(KEY));
        entries
    }

    fn value(&self) -> Option<CstNode> {
        self.entries().pop()?.value()
    }

    /// The port that the file's author meant, whether or not VS Code opens it.
    fn named_port(&self) -> Option<u16> {
        self.value()?.to_string().trim_matches('"').parse().ok().filter(|&port| port != 0)
    }

    fn effective_port(&self) -> Option<u16> {
        self.value()?.as_string_lit().and(self.named_port()).filter(|_| !self.has_bom)
    }
}

/// Replaces the file with what `edit` makes of it, starting over whenever another program writes.
fn rewrite(
    path: &Path,
    edit: impl Fn(&Argv) -> Result<Option<String>, Failure>,
) -> Result<Switched, Failure> {
    // Dotfile managers make this file a link, which must stay one.
    let path = &dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let (mut first_port, mut changed) = (None, false);
    for _ in 0..ATTEMPTS {
        let text = load(path)?;
        let planned = Argv::parse(path, &text).and_then(|argv| {
            let port = argv.effective_port();
            let staged = edit(&argv)?.map(|edited| stage(path, &edited)).transpose();
            Ok((port, staged.map_err(|error| refused(path, "write", &error))?))
        });
        thread::sleep(QUIET_PERIOD);
        if load(path)? != text {
            continue;
        }
        let (port, staged) = planned?;
        let before = *first_port.get_or_insert(port);
        let Some(staged) = staged else {
            return Ok(Switched { before, after: port, changed });
        };
        // The next round makes sure that no other writer has undone this.
        staged.persist(path).map_err(|error| refused(path, "replace", &error.error))?;
        changed = true;
    }
    let message = format!("another program keeps changing {}", path.display());
    Err(Failure::new(FailureKind::System, message, "Try again when it has finished."))
}

/// Writes `text` beside `path`, with its permissions, ready to take its place.
fn stage(path: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(text.as_bytes())?;
    if let Ok(metadata) = fs::metadata(path) {
        if metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        staged.as_file().set_permissions(metadata.permissions())?;
    }
    staged.as_file().sync_all()?;
    Ok(staged)
}

/// The file's text. A missing file is an empty one.
fn load(path: &Path) -> Result<String, Failure> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(text),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            Err(malformed(path, "it is not saved as UTF-8"))
        }
        Err(error) => Err(refused(path, "read", &error)),
    }
}

/// A port that nothing listens on and that no other VS Code here will claim when it starts.
fn free_port(path: &Path) -> Result<u16, Failure> {
    let files = Locations::default().installs().into_iter().filter_map(|install| install.argv_json);
    let claimed = Vec::from_iter(files.filter_map(|file| read(&file).ok().flatten()));
    let mut unclaimed = USUAL_PORTS.filter(|port| !claimed.contains(port));
    unclaimed.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).ok_or_else(
        || {
            let message = format!("found no free port to name in {}", path.display());
            Failure::new(FailureKind::System, message, "Choose one with --cdp-port.")
        },
    )
}

fn malformed(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::new(
        FailureKind::InvalidInput,
        format!("VS Code cannot read {}: {why}", path.display()),
        "Correct the file, which was left as it is, and try again.",
    )
}

fn refused(path: &Path, action: &str, error: &io::Error) -> Failure {
    Failure::new(
        FailureKind::System,
        format!("cannot {action} {}: {error}", path.display()),
        format!("Check its permissions, or edit \"{KEY}\" there yourself."),
    )
}

#[cfg(test)]
mod tests;
