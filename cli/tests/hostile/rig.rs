//! A running broker, and a bare connection to it.
#![allow(dead_code, reason = "each test binary and platform uses a part")]

use std::{fs::File, process::Stdio, time::Duration};

use chatpipe_transport::{Address, Stream};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
    sync::mpsc,
};

use crate::support::Home;

/// Fails a test that would otherwise hang.
pub async fn in_time<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(180), future).await.expect("timed out")
}

/// `binary` with its temporary files in `home` too.
pub fn command(binary: &str, home: &Home, args: &[&str]) -> Command {
    let mut command = Command::from(home.command(binary, args));
    command.envs([("TMPDIR", home.path()), ("TMP", home.path())]);
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// A `chatpipe open --json` or `chatpipe broker`. Its standard error goes to a file in its home.
pub struct Broker {
    pub child: Child,
    lines: mpsc::UnboundedReceiver<Value>,
}

impl Broker {
    pub fn start(mut command: Command, home: &Home) -> Self {
        let stderr = File::create(home.path().join("stderr")).unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
        let mut child = command.spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        let (sender, lines) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok(Some(line)) = stdout.next_line().await {
                _ = sender.send(serde_json::from_str(&line).unwrap());
            }
        });
        Self { child, lines }
    }

    /// The next line of output that `wanted` accepts.
    pub async fn next(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let line = in_time(self.lines.recv()).await.expect("the broker ended");
            if wanted(&line) {
                return line;
            }
        }
    }

    pub async fn credential(&mut self) -> Credential {
        Credential::from(&self.next(|line| line["event"] == "opened").await)
    }

    pub async fn type_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        stdin.flush().await.unwrap();
    }

    pub async fn quit(mut self) {
        self.type_line("quit").await;
        assert!(in_time(self.child.wait()).await.unwrap().success());
    }
}

pub struct Credential {
    pub pipe: String,
    pub token: String,
}

impl From<&Value> for Credential {
    fn from(value: &Value) -> Self {
        let field = |name| value[name].as_str().unwrap().to_owned();
        Self { pipe: field("pipe"), token: field("token") }
    }
}

impl Credential {
    pub fn variables(&self) -> [(&str, &str); 2] {
        [("CHATPIPE_PIPE", &self.pipe), ("CHATPIPE_TOKEN", &self.token)]
    }

    pub fn greeting(&self, client: &str) -> String {
        request("initialize", json!({"clientName": client, "token": self.token}))
    }

    pub async fn dial(&self) -> Wire {
        let address = Address::parse(&self.pipe).unwrap();
        Wire(BufReader::new(in_time(chatpipe_transport::connect(&address)).await.unwrap()))
    }

    pub async fn join(&self, client: &str) -> Wire {
        let mut wire = self.dial().await;
        assert_eq!(wire.ask(self.greeting(client)).await, "ok");
        wire
    }
}

pub fn request(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string() + "\n"
}

pub struct Wire(pub BufReader<Stream>);

impl Wire {
    /// False if the broker has hung up.
    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        in_time(self.0.write_all(bytes.as_ref())).await.is_ok()
    }

    /// The next line, or nothing if the broker has hung up.
    pub async fn line(&mut self) -> String {
        let mut line = String::new();
        _ = in_time(self.0.read_line(&mut line)).await;
        line
    }

    /// Writes `bytes` and returns the answer's [`verdict`].
    pub async fn ask(&mut self, bytes: impl AsRef<[u8]>) -> String {
        self.write(bytes).await;
        verdict(&self.line().await)
    }
}

/// `ok`, the error's kind, or `closed` if there was no line.
pub fn verdict(line: &str) -> String {
    if line.is_empty() {
        return "closed".into();
    }
    let answer: Value = serde_json::from_str(line).unwrap();
    answer["error"]["data"]["kind"].as_str().unwrap_or("ok").into()
}
