//! Sends requests in rounds from one thread, and checks every answer.
//!
//! In a round, each client writes `depth` requests at once, and then all the answers are read. So a
//! round of one client at depth 1 is one round trip.

use std::{
    io::{BufRead, BufReader, Write},
    net::{Shutdown, SocketAddr, TcpStream},
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::PathBuf,
    process::{Child, Command},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tungstenite::{Message, WebSocket};

const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

#[derive(Deserialize)]
pub struct Job {
    server: Server,
    /// What each client sends first, untimed. `{c}` stands for the client's number.
    hello: Vec<String>,
    /// The request, in which `{n}` stands for a number that no other request has.
    request: String,
    /// What every answer must contain.
    expect: String,
    clients: usize,
    depth: usize,
    rounds: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Server {
    /// Lines on a Unix socket.
    Socket(PathBuf),
    /// Lines on the standard input and output of this command.
    Stdio(Vec<String>),
    WebSocket(SocketAddr),
}

/// Returns the milliseconds that each round took.
pub fn run(job: &Job) -> Result<Vec<f64>> {
    let mut clients = Vec::new();
    for number in 0..job.clients {
        let mut client = Client::connect(&job.server)?;
        for frame in &job.hello {
            client.send(&(frame.replace("{c}", &number.to_string()) + "\n"))?;
            if frame.contains("\"id\":") {
                client.receive("\"result\":")?;
            }
        }
        clients.push(client);
    }

    let mut requests = (0..).map(|n: u64| job.request.replace("{n}", &n.to_string()) + "\n");
    let mut times = Vec::new();
    for _ in 0..job.rounds {
        let batch = |_| requests.by_ref().take(job.depth).collect();
        let batches: Vec<String> = (0..job.clients).map(batch).collect();
        let start = Instant::now();
        for (client, batch) in clients.iter_mut().zip(&batches) {
            client.send(batch)?;
        }
        for client in &mut clients {
            (0..job.depth).try_for_each(|_| client.receive(&job.expect))?;
        }
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    clients.into_iter().try_for_each(Client::close)?;
    Ok(times)
}

enum Client {
    Lines(BufReader<UnixStream>, Option<Child>),
    WebSocket(Box<WebSocket<TcpStream>>),
}

impl Client {
    fn connect(server: &Server) -> Result<Self> {
        let (stream, child) = match server {
            Server::Socket(path) => (UnixStream::connect(path)?, None),
            Server::Stdio(words) => {
                let (program, args) = words.split_first().context("the command is empty")?;
                let (ours, theirs) = UnixStream::pair()?;
                let theirs = OwnedFd::from(theirs);
                let mut command = Command::new(program);
                (ours, Some(command.args(args).stdin(theirs.try_clone()?).stdout(theirs).spawn()?))
            }
            Server::WebSocket(address) => {
                let stream = TcpStream::connect(address)?;
                stream.set_nodelay(true)?;
                stream.set_read_timeout(PATIENCE)?;
                let (socket, _) = tungstenite::client(format!("ws://{address}"), stream)?;
                return Ok(Self::WebSocket(Box::new(socket)));
            }
        };
        stream.set_read_timeout(PATIENCE)?;
        stream.set_write_timeout(PATIENCE)?;
        Ok(Self::Lines(BufReader::with_capacity(64 << 10, stream), child))
    }

    fn send(&mut self, lines: &str) -> Result<()> {
        match self {
            Self::Lines(stream, _) => stream.get_mut().write_all(lines.as_bytes())?,
            Self::WebSocket(socket) => {
                for line in lines.lines() {
                    socket.write(Message::text(line))?;
                }
                socket.flush()?;
            }
        }
        Ok(())
    }

    /// Reads up to the next answer, past any notifications.
    fn receive(&mut self, expect: &str) -> Result<()> {
        loop {
            let mut frame = String::with_capacity(256);
            match self {
                Self::Lines(stream, _) => _ = stream.read_line(&mut frame)?,
                Self::WebSocket(socket) => frame.push_str(socket.read()?.to_text()?),
            }
            if frame.contains(expect) {
                return Ok(());
            }
            ensure!(frame.contains("\"method\":"), "expected {expect}, but got {frame:?}");
        }
    }

    fn close(self) -> Result<()> {
        if let Self::Lines(stream, Some(mut child)) = self {
            stream.get_ref().shutdown(Shutdown::Write)?;
            ensure!(child.wait()?.success(), "the server failed");
        }
        Ok(())
    }
}
