//! A scripted agent host. It answers requests from its `Script` and leaves actions to the test.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use chatpipe_broker::{
    backend::{self, Backend, ChatLink, ChatState},
    installs::Locations,
};
use chatpipe_schema::control::{ChatId, ChatKind};
use chatpipe_transport::{Listener, PipeName};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    sync::{broadcast, mpsc},
};
use tokio_tungstenite::tungstenite::{
    Message,
    handshake::server::{ErrorResponse, Request, Response},
    http::StatusCode,
};

pub const TOKEN: &str = "host-secret";
pub const ROOT: &str = "ahp-root://";
pub const SESSION: &str = "copilotcli:/s1";
pub const CHAT: &str = "ahp-chat://default/Y29waWxvdGNsaTovczE";

pub fn chat_id() -> ChatId {
    ChatId("ahp:copilotcli:s1".into())
}

/// What the host answers. It starts with one idle chat.
pub struct Script {
    pub version: &'static str,
    pub sessions: Vec<Value>,
    pub states: HashMap<String, Value>,
    /// Frames to send just before the answer to a subscription of that channel.
    pub preludes: HashMap<String, Value>,
    /// The channels that were subscribed to.
    pub subscribed: Vec<String>,
    sequence: u64,
}

pub struct Peer {
    /// As a registry entry has it.
    pub endpoint: Value,
    shared: Arc<Shared>,
    dispatched: mpsc::UnboundedReceiver<Value>,
}

struct Shared {
    script: Mutex<Script>,
    /// `None` hangs up.
    frames: broadcast::Sender<Option<String>>,
    dispatched: mpsc::UnboundedSender<Value>,
}

impl Peer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let peer = Self::new(json!({ "type": "tcp", "host": "127.0.0.1", "port": port }));
        let shared = peer.shared.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                tokio::spawn(serve(stream, shared.clone()));
            }
        });
        peer
    }

    /// Listens on a Unix socket or a named pipe.
    pub fn start_on_pipe() -> Self {
        let name = PipeName::new(&format!("agent-host-test-{}", fastrand::u64(..))).unwrap();
        let listener = Listener::bind(&name).unwrap();
        let peer = Self::new(json!({ "type": "socket", "path": name.address().as_str() }));
        let shared = peer.shared.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, shared.clone()));
            }
        });
        peer
    }

    fn new(endpoint: Value) -> Self {
        let agents = json!([{ "provider": "copilotcli", "models": [{ "id": "m" }] }]);
        let session = json!({
            "provider": "copilotcli", "title": "Fix it", "status": 1, "defaultChat": CHAT,
            "chats": [{ "resource": CHAT, "title": "", "status": 1 }],
        });
        let chat = json!({ "title": "", "status": 1, "turns": [] });
        let states = [(ROOT, json!({ "agents": agents })), (SESSION, session), (CHAT, chat)];
        let script = Script {
            version: "0.9.0",
            sessions: vec![summary(SESSION)],
            states: states.into_iter().map(|(uri, state)| (uri.to_owned(), state)).collect(),
            preludes: HashMap::new(),
            subscribed: Vec::new(),
            sequence: 10,
        };
        let (sender, dispatched) = mpsc::unbounded_channel();
        let frames = broadcast::Sender::new(1024);
        let shared = Arc::new(Shared { script: Mutex::new(script), frames, dispatched: sender });
        Self { endpoint, shared, dispatched }
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.shared.script.lock().unwrap()
    }

    /// Sets fields of a channel's snapshot.
    pub fn set(&self, channel: &str, fields: Value) {
        merge(self.script().states.entry(channel.to_owned()).or_insert(json!({})), fields);
    }

    pub fn url(&self) -> String {
        format!("ws://127.0.0.1:{}/?tkn={TOKEN}", self.endpoint["port"])
    }

    pub fn backend(&self) -> Arc<dyn Backend> {
        named(&self.url())
    }

    pub async fn attach(&self) -> ChatLink {
        self.backend().attach(&chat_id()).await.unwrap()
    }

    /// Publishes the host in the registry under `user_data_dir`, and returns the entry's file.
    pub fn register(&self, user_data_dir: &Path, changes: Value) -> std::path::PathBuf {
        let mut entry = json!({
            "schemaVersion": 2, "type": "editor", "pid": std::process::id(),
            "instanceId": fastrand::u64(..).to_string(), "connectionToken": TOKEN,
            "endpoint": self.endpoint,
        });
        merge(&mut entry, changes);
        let [kind, instance] = ["type", "instanceId"].map(|name| entry[name].as_str().unwrap());
        let identity = hex::encode(Sha256::digest(format!("{kind}\0{}\0{instance}", entry["pid"])));
        let entries = user_data_dir.join("agent-host/local-endpoint/entries");
        std::fs::create_dir_all(&entries).unwrap();
        let file = entries.join(identity + ".json");
        std::fs::write(&file, entry.to_string()).unwrap();
        file
    }

    pub fn send(&self, frame: String) {
        self.shared.frames.send(Some(frame)).unwrap();
    }

    pub fn hang_up(&self) {
        self.shared.frames.send(None).unwrap();
    }

    /// Sends an action of the host's own.
    pub fn emit(&self, channel: &str, action: Value) {
        self.emit_envelope(json!({ "channel": channel, "action": action }));
    }

    pub fn emit_envelope(&self, mut envelope: Value) {
        let mut script = self.script();
        script.sequence += 1;
        envelope["serverSeq"] = script.sequence.into();
        self.send(json!({ "jsonrpc": "2.0", "method": "action", "params": envelope }).to_string());
    }

    /// The next action that the backend dispatches, in the envelope that would echo it.
    pub async fn dispatched(&mut self) -> Value {
        patiently(self.dispatched.recv()).await.unwrap()
    }

    pub fn assert_nothing_dispatched(&mut self) {
        assert_eq!(self.dispatched.try_recv().ok(), None);
    }

    /// The chat's state once the backend has seen everything that was sent before.
    pub async fn state(&self, link: &ChatLink) -> ChatState {
        let title = fastrand::u64(..).to_string();
        self.emit(SESSION, json!({ "type": "session/titleChanged", "title": title }));
        let mut states = link.states.clone();
        patiently(states.wait_for(|state| state.title == title)).await.unwrap().clone()
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, shared: Arc<Shared>) -> Option<()> {
    #[allow(clippy::result_large_err, reason = "tungstenite fixes the type")]
    let check_token = |request: &Request, response: Response| {
        if request.uri().query() == Some(&format!("tkn={TOKEN}")) {
            return Ok(response);
        }
        let mut refusal = ErrorResponse::new(Some(request.uri().to_string()));
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        Err(refusal)
    };
    let mut socket = tokio_tungstenite::accept_hdr_async(stream, check_token).await.ok()?;
    let mut frames = shared.frames.subscribe();
    let mut client_id = Value::Null;
    loop {
        let request: Value = tokio::select! {
            frame = frames.recv() => {
                socket.send(Message::text(frame.ok()??)).await.ok()?;
                continue;
            }
            frame = socket.next() => match frame?.ok()? {
                Message::Text(text) => serde_json::from_str(&text).ok()?,
                _ => continue,
            },
        };
        let params = &request["params"];
        if request["method"] == "initialize" {
            client_id = params["clientId"].clone();
        } else if request["method"] == "dispatchAction" {
            let origin = json!({ "clientId": client_id, "clientSeq": params["clientSeq"] });
            let echo = json!({ "channel": params["channel"], "action": params["action"], "origin": origin });
            shared.dispatched.send(echo).ok()?;
            continue;
        }
        let answers = shared.script.lock().unwrap().answer(&request);
        for answer in answers {
            socket.send(Message::text(answer.to_string())).await.ok()?;
        }
    }
}

impl Script {
    fn answer(&mut self, request: &Value) -> Vec<Value> {
        const PAGE: usize = 2000;
        let params = &request["params"];
        let channel = params["channel"].as_str().unwrap();
        let error = |code: i32| json!({ "error": { "code": code, "message": "no\n  at stack" } });
        let mut frames = Vec::new();
        let mut answer = match request["method"].as_str().unwrap() {
            "initialize" if params["protocolVersions"].to_string().contains(self.version) => {
                json!({ "result": { "protocolVersion": self.version } })
            }
            "initialize" => error(-32005),
            "listSessions" => {
                let start = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                let end = self.sessions.len().min(start + PAGE);
                let next = (end < self.sessions.len()).then(|| end.to_string());
                json!({ "result": { "items": self.sessions[start..end], "nextCursor": next } })
            }
            "subscribe" => {
                self.subscribed.push(channel.to_owned());
                frames.extend(self.preludes.remove(channel));
                self.states.get(channel).map_or(error(-32001), |state| {
                    json!({ "result": { "snapshot": { "state": state, "fromSeq": self.sequence } } })
                })
            }
            other => panic!("the backend has no business calling {other}"),
        };
        answer["id"] = request["id"].clone();
        frames.push(answer);
        frames
    }
}

pub fn summary(session: &str) -> Value {
    json!({
        "resource": session, "provider": "copilotcli", "title": "Fix it", "status": 1,
        "modifiedAt": "2020-01-01T00:00:00.000Z",
    })
}

pub fn merge(object: &mut Value, fields: Value) {
    let Value::Object(fields) = fields else { panic!("{fields} is no object") };
    object.as_object_mut().unwrap().extend(fields);
}

pub fn backend(locations: Locations) -> Arc<dyn Backend> {
    backend::vscode(&locations).into_iter().find(|it| it.kind() == ChatKind::AgentHost).unwrap()
}

pub fn named(address: &str) -> Arc<dyn Backend> {
    backend(Locations { agent_host: Some(address.to_owned()), ..Locations::default() })
}

pub async fn patiently<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), future).await.expect("it happens in time")
}
