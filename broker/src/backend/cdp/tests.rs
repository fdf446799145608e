//! What the backend does with no window to talk to. The tests in `e2e/` cover the rest.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket},
};
use url::Url;

use super::*;
use crate::debug_port;

/// A desktop VS Code's files.
struct Desktop(tempfile::TempDir);

impl Desktop {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        name.split('/').fold(self.0.path().to_owned(), |path, part| path.join(part))
    }

    fn write(&self, name: &str, content: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content.to_string()).unwrap();
    }

    /// Saves an index as VS Code does, and keeps the database open so that it stays in the log.
    fn index(&self, store: &str, entries: impl ToString) -> rusqlite::Connection {
        fs::create_dir_all(self.path(store)).unwrap();
        let database = rusqlite::Connection::open(self.path(store).join("state.vscdb")).unwrap();
        let schema = "PRAGMA journal_mode = WAL;
            CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)";
        database.execute_batch(schema).unwrap();
        let index = format!(r#"{{"version":1,"entries":{}}}"#, entries.to_string());
        put(&database, "chat.ChatSessionStore.index", &index);
        database
    }

    /// Saves the chat `local:w:chat`, which works in `project`.
    fn with_one_chat() -> Self {
        let desktop = Self::new();
        desktop.index("User/workspaceStorage/w", json!({ "chat": entry("One", 1) }));
        desktop.write("User/workspaceStorage/w/chatSessions/chat.jsonl", "");
        let opened = json!({ "folder": desktop.uri("project") });
        desktop.write("User/workspaceStorage/w/workspace.json", opened);
        desktop
    }

    fn uri(&self, name: &str) -> String {
        Url::from_file_path(self.path(name)).unwrap().into()
    }

    fn backend(&self, cdp_port: Option<u16>) -> Cdp {
        Cdp::new(&Locations {
            user_data_dir: Some(self.0.path().to_owned()),
            argv_json: Some(self.path("argv.json")),
            cdp_port,
            ..Locations::default()
        })
    }

    async fn attach(&self, cdp_port: Option<u16>) -> Failure {
        self.backend(cdp_port).attach(&ChatId("local:w:chat".into())).await.err().unwrap()
    }
}

fn put(database: &rusqlite::Connection, key: &str, value: &str) {
    database.execute("INSERT INTO ItemTable VALUES (?1, ?2)", [key, value]).unwrap();
}

fn entry(title: &str, time: i64) -> Value {
    json!({ "title": title, "lastMessageDate": time, "initialLocation": "panel", "isEmpty": false })
}

/// A port that gives every request this answer.
async fn serve(answer: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let _ = stream.read(&mut [0; 1024]).await;
            let _ = stream.write_all(answer.as_bytes()).await;
        }
    });
    port
}

#[tokio::test]
async fn only_saved_chats_that_can_be_opened_are_listed() {
    let desktop = Desktop::new();
    let entries = json!({
        "new": entry("构建", 3),
        "old": entry("Half an emoji HALF", 1),
        "deleted": entry("", 9),
        "archived": entry("", 9),
        "empty": { "initialLocation": "panel", "isEmpty": true },
        "inline": { "initialLocation": "editor" },
        "external": { "initialLocation": "panel", "isExternal": true },
    });
    let store = "User/workspaceStorage/w";
    let database = desktop.index(store, entries.to_string().replace("HALF", r"\ud83d"));
    let archived = LocalId::new(None, "archived").unwrap().resource();
    let states =
        json!([{ "resource": archived, "archived": true }, { "resource": "x", "read": 1 }]);
    put(&database, "agentSessions.state.cache", &states.to_string());
    for file in
        ["new.jsonl", "old.json", "archived.jsonl", "empty.jsonl", "inline.jsonl", "external.jsonl"]
    {
        desktop.write(&format!("{store}/chatSessions/{file}"), "");
    }
    desktop.write(&format!("{store}/workspace.json"), json!({ "folder": desktop.uri("my 项目") }));
    desktop.index("User/globalStorage", json!({ "loose": entry("No folder", 2) }));
    desktop.write("User/globalStorage/emptyWindowChatSessions/loose.jsonl", "");
    desktop.write("User/workspaceStorage/corrupt/state.vscdb", "not a database");
    desktop.write("User/workspaceStorage/corrupt/chatSessions/chat.jsonl", "");
    assert!(fs::metadata(desktop.path(store).join("state.vscdb-wal")).unwrap().len() > 0);

    let chats = desktop.backend(None).list().await.unwrap();
    let seen =
        Vec::from_iter(chats.iter().map(|chat| (&*chat.id.0, &*chat.title, chat.folders.len())));
    let expected = [
        ("local:w:new", "构建", 1),
        ("local:none:loose", "No folder", 0),
        ("local:w:old", "Half an emoji ", 1),
    ];
    assert_eq!(seen, expected);
    assert_eq!(PathBuf::from(&chats[0].folders[0]), desktop.path("my 项目"));
}

#[tokio::test]
async fn a_workspace_file_or_a_remote_folder_gives_the_folders() {
    let desktop = Desktop::with_one_chat();
    let file = "\u{FEFF}{ // comment\n\"folders\": [{\"path\": \".\"}, {\"path\": \"../b\"},] }";
    desktop.write("a/all.code-workspace", file);
    for (opened, expected) in [
        (
            json!({ "workspace": desktop.uri("a/all.code-workspace") }),
            vec![desktop.path("a"), desktop.path("b")],
        ),
        (
            json!({ "folder": "vscode-remote://ssh-remote%2Bbox/srv/my%20app" }),
            vec!["/srv/my app".into()],
        ),
    ] {
        desktop.write("User/workspaceStorage/w/workspace.json", opened);
        let chats = desktop.backend(None).list().await.unwrap();
        assert_eq!(
            chats[0].folders,
            Vec::from_iter(expected.iter().map(|path| path.to_str().unwrap()))
        );
    }
}

#[tokio::test]
async fn five_thousand_saved_chats_are_listed_newest_first() {
    let desktop = Desktop::new();
    let entries: Value = (0..5000).map(|n| (format!("c{n}"), entry("Chat", n))).collect();
    desktop.index("User/workspaceStorage/w", entries);
    (0..5000).for_each(|n| {
        desktop.write(&format!("User/workspaceStorage/w/chatSessions/c{n}.jsonl"), "")
    });
    let chats = desktop.backend(None).list().await.unwrap();
    assert_eq!((chats.len(), &*chats[0].id.0), (5000, "local:w:c4999"));
}

#[tokio::test]
async fn each_step_towards_a_window_has_its_own_failure() {
    let desktop = Desktop::with_one_chat();
    let failure = desktop.attach(None).await;
    assert_eq!(failure.kind, FailureKind::DebugPortOff);
    assert!(failure.hint.contains("chatpipe debug-port on"));

    // Bound, so that nothing else can take the port, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed = socket.local_addr().unwrap().port();
    debug_port::switch_on(&desktop.path("argv.json"), Some(closed)).unwrap();
    assert_eq!(desktop.attach(None).await.kind, FailureKind::RestartNeeded);
    assert_eq!(desktop.backend(None).list().await.unwrap().len(), 1);
    assert!(desktop.attach(Some(closed)).await.hint.contains("--cdp-port"));
    let checks = desktop.backend(None).diagnose().await;
    let results = Vec::from_iter(checks.iter().map(|check| (&*check.name, check.result.is_ok())));
    assert_eq!(results, [("debug port setting", true), ("debug port", false)]);

    for answer in ["SSH-2.0-server\r\n", "HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\nno"] {
        let failure = desktop.attach(Some(serve(answer).await)).await;
        assert!(failure.message.contains("not a debug port"), "{failure}");
    }

    let no_pages = serve("HTTP/1.1 200 OK\r\nContent-Length:2\r\n\r\n[]").await;
    let failure = desktop.attach(Some(no_pages)).await;
    assert_eq!(failure.kind, FailureKind::Unreachable);
    assert!(failure.hint.contains(desktop.path("project").to_str().unwrap()), "{failure}");
}

#[tokio::test]
async fn those_without_local_chats_hear_nothing_of_the_port() {
    assert_eq!(Desktop::new().backend(None).list().await, Ok(Vec::new()));
}
