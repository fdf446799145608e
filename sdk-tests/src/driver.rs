//! Talks to a language's driver. `README.md` describes the lines.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc,
    thread,
};

use anyhow::{Context, Result, bail, ensure};
use chatpipe_sdk_tests::PATIENCE;
use serde_json::{Map, Value, json};

pub type Fields = Map<String, Value>;

pub struct Driver {
    process: Child,
    requests: Option<ChildStdin>,
    lines: mpsc::Receiver<String>,
    early: HashMap<u32, Value>,
    last_tag: u32,
}

impl Driver {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().context("no stdout")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        let requests = process.stdin.take();
        Ok(Self { process, requests, lines, early: HashMap::new(), last_tag: 0 })
    }

    /// Asks for an operation and returns the tag of its answer.
    pub fn ask(&mut self, operation: &str, fields: &Fields) -> Result<u32> {
        self.last_tag += 1;
        let mut line = format!("{} {operation}", self.last_tag);
        for (name, value) in fields {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            // A picture is not text, so the scenario already has it in hex.
            let value = if name == "image" { text } else { hex::encode(text) };
            line += &format!(" {name}={value}");
        }
        self.requests.as_mut().context("no stdin")?.write_all((line + "\n").as_bytes())?;
        Ok(self.last_tag)
    }

    pub fn answer(&mut self, tag: u32) -> Result<Value> {
        loop {
            if let Some(answer) = self.early.remove(&tag) {
                return Ok(answer);
            }
            let line = self.lines.recv_timeout(PATIENCE).context("the driver does not answer")?;
            let (tag, answer) =
                parse(&line).with_context(|| format!("the driver said {line:?}"))?;
            self.early.insert(tag, answer);
        }
    }

    /// Ends the driver's input, and fails unless it then exits cleanly.
    pub fn finish(mut self) -> Result<()> {
        self.requests = None;
        let ended = self.lines.recv_timeout(PATIENCE);
        ensure!(ended == Err(mpsc::RecvTimeoutError::Disconnected), "no exit, but {ended:?}");
        let status = self.process.wait()?;
        ensure!(status.success(), "the driver ended with {status}");
        Ok(())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn parse(line: &str) -> Result<(u32, Value)> {
    // Each language spells an enum's members in its own way.
    let name = |word: &str| word.to_lowercase().replace('_', "");
    let text = |word| anyhow::Ok(String::from_utf8(hex::decode(word)?)?);
    let words: Vec<&str> = line.split_whitespace().collect();
    let answer = match words[..] {
        [_, "done"] => json!({}),
        [_, "sent", status, mode, queued, id] => json!({
            "status": name(status), "mode": name(mode), "queued": name(queued).parse::<bool>()?,
            "id": text(id)?,
        }),
        [_, "failed", kind, retryable, retry_after, hint] => json!({
            "error": name(kind), "retryable": name(retryable).parse::<bool>()?,
            "retryAfterMs": retry_after.parse::<u64>().ok(), "hint": text(hint)?,
        }),
        _ => bail!("that is no answer"),
    };
    Ok((words[0].parse()?, answer))
}
