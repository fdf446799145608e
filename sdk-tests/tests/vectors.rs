//! Replays `schema/vectors/` against the real broker.

use std::{collections::BTreeSet, fs, mem, path::Path};

use anyhow::{Context, Result, ensure};
use chatpipe_sdk_tests::{ChatStep, PATIENCE, expect_turn, matches};
use chatpipe_testing::{Limits, TestChat};
use chatpipe_transport::{Address, Stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    initialize: Option<bool>,
    #[serde(default)]
    limits: Limits,
    steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    Send(Value),
    SendText(String),
    SendHex(String),
    Expect(Value),
    ExpectClosed(bool),
    Chat(ChatStep),
    Turn(Vec<String>),
}

struct Replay {
    chat: TestChat,
    stream: BufReader<Stream>,
    /// Requests in a row leave together, so that no pause of this machine comes between them.
    unsent: String,
    /// Answers that came before the one that was expected.
    early: Vec<Value>,
}

impl Replay {
    async fn run(case: &Case) -> Result<()> {
        let chat = TestChat::start_with(case.limits)?;
        let stream = chatpipe_transport::connect(&Address::parse(chat.pipe())?).await?;
        let stream = BufReader::new(stream);
        let mut replay = Self { chat, stream, unsent: String::new(), early: Vec::new() };
        if case.initialize != Some(false) {
            let params = json!({ "clientName": "vectors", "token": "$token" });
            let hello =
                json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
            replay.step(&Step::Send(hello)).await?;
            replay.step(&Step::Expect(json!({ "id": 1, "result": {} }))).await?;
        }
        for step in &case.steps {
            replay.step(step).await.with_context(|| format!("at {step:?}"))?;
        }
        ensure!(replay.early.is_empty(), "unexpected answers: {:?}", replay.early);
        Ok(())
    }

    async fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Send(frame) => self.unsent += &format!("{frame}\n"),
            Step::SendText(text) => self.unsent += text,
            _ => {}
        }
        if !matches!(step, Step::Send(_)) && !self.unsent.is_empty() {
            let text = mem::take(&mut self.unsent).replace("$token", self.chat.token());
            self.stream.write_all(text.as_bytes()).await?;
        }
        match step {
            Step::Send(_) | Step::SendText(_) => {}
            Step::SendHex(bytes) => self.stream.write_all(&hex::decode(bytes)?).await?,
            Step::Expect(pattern) => {
                let answer = self.answer_to(pattern.get("id")).await?;
                ensure!(matches(pattern, &answer), "the answer is {answer}");
                let hinted = json!({ "data": { "hint": "$string" }, "message": "$string" });
                ensure!(answer.get("error").is_none_or(|error| matches(&hinted, error)), "no hint");
            }
            Step::ExpectClosed(closed) => ensure!(self.read().await?.is_none() == *closed),
            Step::Chat(step) => step.apply(&self.chat)?,
            Step::Turn(parts) => expect_turn(&self.chat, parts)?,
        }
        Ok(())
    }

    async fn answer_to(&mut self, id: Option<&Value>) -> Result<Value> {
        loop {
            let wanted = |answer: &Value| id.is_none_or(|id| answer["id"] == *id);
            if let Some(index) = self.early.iter().position(wanted) {
                return Ok(self.early.remove(index));
            }
            let answer = self.read().await.with_context(|| format!("after {:?}", self.early))?;
            self.early.push(answer.with_context(|| format!("closed after {:?}", self.early))?);
        }
    }

    async fn read(&mut self) -> Result<Option<Value>> {
        let mut line = String::new();
        match tokio::time::timeout(PATIENCE, self.stream.read_line(&mut line)).await? {
            Ok(1..) => Ok(Some(serde_json::from_str(&line)?)),
            _ => Ok(None),
        }
    }
}

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schema/vectors");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |file| serde_json::from_slice::<Vec<Case>>(&fs::read(file).unwrap()).unwrap();
    files.flat_map(read).collect()
}

#[tokio::test]
async fn the_broker_answers_as_the_vectors_say() {
    let mut failures = Vec::new();
    for case in cases() {
        if let Err(error) = Replay::run(&case).await {
            failures.push(format!("{}: {error:#}", case.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_vectors_show_every_error_code() {
    let code = |step| match step {
        Step::Expect(pattern) => pattern["error"]["code"].as_i64(),
        _ => None,
    };
    let shown: BTreeSet<_> = cases().into_iter().flat_map(|it| it.steps).filter_map(code).collect();
    let known = chatpipe_schema::ErrorKind::ALL.iter().map(|(kind, _)| kind.code().into());
    assert_eq!(shown, known.collect());
}
