//! The Local chats that desktop VS Code has saved. Reading them needs no debug port.
//!
//! Each workspace has an index in its `state.vscdb`, and one file for each chat. The index may
//! name a chat that has been deleted, so only those with a file count.

use std::{
    collections::{HashMap, HashSet},
    fmt, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use chatpipe_schema::control::{ChatInfo, ChatKind};
use jsonc_parser::cst::CstRootNode;
use rusqlite::{OpenFlags, OptionalExtension};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use url::Url;

use super::id::LocalId;

const INDEX_KEY: &str = "chat.ChatSessionStore.index";
const STATES_KEY: &str = "agentSessions.state.cache";
/// VS Code holds its lock only while it commits.
const BUSY_TIMEOUT: Duration = Duration::from_millis(500);

/// Where one workspace's chats are saved.
pub(super) struct Store {
    /// Absent for the store that windows with nothing open share.
    pub workspace: Option<String>,
    root: PathBuf,
}

impl Store {
    pub fn new(user_data_dir: &Path, workspace: Option<&str>) -> Self {
        let user = user_data_dir.join("User");
        let root = match workspace {
            Some(id) => user.join("workspaceStorage").join(id),
            None => user.join("globalStorage"),
        };
        Self { workspace: workspace.map(str::to_owned), root }
    }

    /// Every store that an install may have.
    pub fn all(user_data_dir: &Path) -> Vec<Self> {
        let workspaces = file_names(&user_data_dir.join("User").join("workspaceStorage"));
        let workspaces = workspaces.map(|id| Self::new(user_data_dir, Some(&id)));
        workspaces.chain([Self::new(user_data_dir, None)]).collect()
    }

    /// Whether the chat with this UUID has a file here.
    pub fn has(&self, session: &str) -> bool {
        let file = self.chat_folder().join(session);
        ["jsonl", "json"].iter().any(|extension| file.with_extension(extension).is_file())
    }

    /// The chats that can be opened. A store that cannot be read has none.
    pub fn chats(&self) -> Vec<ChatInfo> {
        let stem = |name: String| {
            name.strip_suffix(".jsonl").or(name.strip_suffix(".json")).map(str::to_owned)
        };
        let files: HashSet<String> = file_names(&self.chat_folder()).filter_map(stem).collect();
        if files.is_empty() {
            return Vec::new();
        }
        let (index, states) = self.read_index().unwrap_or_else(|error| {
            tracing::debug!(store = ?self.root, %error, "cannot read an index of chats");
            Default::default()
        });
        let archived = states.iter().filter(|state| state.archived == Some(true));
        let archived: HashSet<_> = archived.filter_map(|state| state.resource.as_str()).collect();
        let folders = self.folders();
        let to_info = |(session, entry): (String, Entry)| {
            let id = LocalId::new(self.workspace.as_deref(), &session)?;
            let in_view = entry.initial_location.as_deref() == Some("panel");
            let open = in_view && !entry.is_empty && !entry.is_external;
            (open && files.contains(&session) && !archived.contains(&*id.resource())).then(|| {
                ChatInfo {
                    id: id.chat_id(),
                    title: entry.title,
                    kind: ChatKind::Local,
                    busy: false,
                    last_activity: entry.last_message_date.map(|time| time as i64),
                    folders: folders.clone(),
                }
            })
        };
        index.entries.into_iter().filter_map(to_info).collect()
    }

    /// The paths of the workspace's folders.
    pub fn folders(&self) -> Vec<String> {
        #[derive(Deserialize)]
        struct Opened {
            folder: Option<String>,
            workspace: Option<String>,
        }

        let opened = fs::read(self.root.join("workspace.json")).unwrap_or_default();
        let paths = match serde_json::from_slice(&opened) {
            Ok(Opened { folder: Some(folder), .. }) => Vec::from_iter(path_of(&folder)),
            Ok(Opened { workspace: Some(file), .. }) => folders_in(&file).unwrap_or_default(),
            _ => Vec::new(),
        };
        paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()
    }

    fn chat_folder(&self) -> PathBuf {
        self.root
            .join(self.workspace.as_ref().map_or("emptyWindowChatSessions", |_| "chatSessions"))
    }

    fn read_index(&self) -> Result<(Index, Vec<SessionState>), Box<dyn std::error::Error>> {
        fn item<T: DeserializeOwned + Default>(
            database: &rusqlite::Connection,
            key: &str,
        ) -> Result<T, Box<dyn std::error::Error>> {
            let query = "SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = ?1";
            let value: Option<Vec<u8>> =
                database.query_row(query, [key], |row| row.get(0)).optional()?;
            Ok(value.map(|json| serde_json::from_slice(&json)).transpose()?.unwrap_or_default())
        }

        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database = rusqlite::Connection::open_with_flags(self.root.join("state.vscdb"), flags)?;
        database.busy_timeout(BUSY_TIMEOUT)?;
        Ok((item(&database, INDEX_KEY)?, item(&database, STATES_KEY).unwrap_or_default()))
    }
}

#[derive(Default, Deserialize)]
struct Index {
    entries: HashMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Entry {
    #[serde(deserialize_with = "lossy_string")]
    title: String,
    last_message_date: Option<f64>,
    initial_location: Option<String>,
    is_empty: bool,
    is_external: bool,
}

#[derive(Deserialize)]
struct SessionState {
    resource: serde_json::Value,
    archived: Option<bool>,
}

/// VS Code cuts titles by UTF-16 units, which can leave half an emoji that is no valid text.
fn lossy_string<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    struct Lossy;
    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(bytes.utf8_chunks().map(|chunk| chunk.valid()).collect())
        }
    }
    deserializer.deserialize_bytes(Lossy)
}

/// The folders that the `.code-workspace` file at `uri` lists.
fn folders_in(uri: &str) -> Option<Vec<PathBuf>> {
    let file = Url::parse(uri).ok()?.to_file_path().ok()?;
    let text = fs::read_to_string(&file).ok()?;
    let root = CstRootNode::parse(text.trim_start_matches('\u{FEFF}'), &Default::default()).ok()?;
    let folders = root.object_value()?.array_value("folders")?.elements();
    let locate = |folder: jsonc_parser::cst::CstNode| {
        let field =
            |name| folder.as_object()?.get(name)?.value()?.as_string_lit()?.decoded_value().ok();
        let Some(path) = field("path") else { return path_of(&field("uri")?) };
        // By way of a URL, which folds `..` away as VS Code does, without following links.
        path_of(Url::from_file_path(file.parent()?.join(path)).ok()?.as_str())
    };
    Some(folders.into_iter().filter_map(locate).collect())
}

/// The path in a folder's URI. That of a remote folder is the remote machine's.
fn path_of(uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok()?;
    let path = match url.scheme() {
        "file" => url.to_file_path().ok()?,
        _ => {
            return Some(
                percent_encoding::percent_decode_str(url.path())
                    .decode_utf8()
                    .ok()?
                    .as_ref()
                    .into(),
            );
        }
    };
    Some(path.components().collect())
}

fn file_names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok())
}
