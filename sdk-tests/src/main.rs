//! `chatpipe-scenarios [--no-close] DRIVER...`: plays `scenarios.json` through one SDK.

mod driver;
mod relay;

use std::{collections::VecDeque, env, fs, process::Command};

use anyhow::{Context, Result, bail, ensure};
use chatpipe_sdk_tests::{ChatStep, expect_turn, matches};
use chatpipe_testing::{Limits, TestChat};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    driver::{Driver, Fields},
    relay::{Damage, Relay},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Scenario {
    name: String,
    /// Use the chat that the driver's environment names, and give the client no credential.
    #[serde(default)]
    from_environment: bool,
    #[serde(default)]
    limits: Limits,
    #[serde(default)]
    client: Fields,
    relay: Option<Damage>,
    steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    /// Starts a call.
    Inject(Fields),
    /// Starts this many calls with distinct texts.
    InjectMany(usize),
    /// Sends distinct texts with these options, one after another, until one ends like this.
    InjectUntil(Fields, Value),
    /// Checks the newest call that has not been checked.
    Expect(Value),
    /// Checks every call that has not been checked.
    ExpectAll(Value),
    /// Closes the client.
    Close,
    Chat(ChatStep),
    Turn(Vec<String>),
    /// Checks how many messages the chat has been given in all.
    Delivered(usize),
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1).peekable();
    let can_close = arguments.next_if_eq("--no-close").is_none();
    let mut command = Command::new(arguments.next().context("give the driver's command")?);
    let home = TestChat::start()?;
    command.args(arguments).env("CHATPIPE_PIPE", home.pipe()).env("CHATPIPE_TOKEN", home.token());
    let mut driver = Driver::start(command.env_remove("COPILOT_AGENT_SESSION_ID"))?;

    let scenarios: Vec<Scenario> = serde_json::from_str(include_str!("../scenarios.json"))?;
    let mut passed = 0;
    for scenario in &scenarios {
        if !can_close && scenario.steps.iter().any(|step| matches!(step, Step::Close)) {
            println!("does not apply to an SDK with no client to close: {}", scenario.name);
            continue;
        }
        let own = (!scenario.from_environment).then(|| TestChat::start_with(scenario.limits));
        let own = own.transpose()?;
        play(scenario, own.as_ref().unwrap_or(&home), &mut driver)
            .context(scenario.name.clone())?;
        passed += 1;
    }
    driver.finish()?;
    println!("{passed} scenarios passed");
    Ok(())
}

fn play(scenario: &Scenario, chat: &TestChat, driver: &mut Driver) -> Result<()> {
    fs::write(chat.folder().join("报告.txt"), "attached")?;
    let relay =
        scenario.relay.clone().map(|damage| Relay::start(chat.pipe(), damage)).transpose()?;
    let mut client = Fields::from_iter([("name".to_owned(), json!("scenarios"))]);
    if !scenario.from_environment {
        let pipe = relay.as_ref().map_or(chat.pipe(), |relay| &relay.pipe);
        client
            .extend([("pipe".to_owned(), json!(pipe)), ("token".to_owned(), json!(chat.token()))]);
    }
    client.extend(fill_in(&scenario.client, chat));
    let made = driver.ask("client", &client)?;
    let made = driver.answer(made)?;
    if made.get("error").is_some() {
        // An SDK may refuse a credential when the client is made, or when it first sends.
        let Some(Step::Expect(pattern)) = scenario.steps.get(1) else { bail!("no client: {made}") };
        return check(pattern, &made);
    }

    let mut play = Play { chat, driver, unchecked: VecDeque::new() };
    for step in &scenario.steps {
        play.step(step).with_context(|| format!("at {step:?}"))?;
    }
    ensure!(play.unchecked.is_empty(), "the scenario leaves a call unchecked");
    Ok(())
}

struct Play<'a> {
    chat: &'a TestChat,
    driver: &'a mut Driver,
    unchecked: VecDeque<u32>,
}

impl Play<'_> {
    fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Inject(fields) => {
                self.unchecked.push_back(self.driver.ask("inject", &fill_in(fields, self.chat))?);
            }
            Step::InjectMany(count) => {
                for number in 0..*count {
                    let tag = self.inject_number(number, Fields::new())?;
                    self.unchecked.push_back(tag);
                }
            }
            Step::InjectUntil(fields, pattern) => {
                for number in 0..100 {
                    let tag = self.inject_number(number, fields.clone())?;
                    let answer = self.driver.answer(tag)?;
                    if answer.get("error").is_some() || matches(pattern, &answer) {
                        return check(pattern, &answer);
                    }
                }
                bail!("no call ended like that");
            }
            Step::Expect(pattern) => {
                let tag = self.unchecked.pop_back().context("no call was started")?;
                check(pattern, &self.driver.answer(tag)?)?;
            }
            Step::ExpectAll(pattern) => {
                while let Some(tag) = self.unchecked.pop_front() {
                    check(pattern, &self.driver.answer(tag)?)?;
                }
            }
            Step::Close => {
                let tag = self.driver.ask("close", &Fields::new())?;
                self.driver.answer(tag)?;
            }
            Step::Chat(step) => step.apply(self.chat)?,
            Step::Turn(parts) => expect_turn(self.chat, parts)?,
            Step::Delivered(count) => {
                let seen: usize = self.chat.turns().iter().map(|turn| turn.messages.len()).sum();
                ensure!(seen == *count, "{seen} messages were delivered");
            }
        }
        Ok(())
    }

    fn inject_number(&mut self, number: usize, mut fields: Fields) -> Result<u32> {
        fields.insert("text".to_owned(), json!(format!("message {number}")));
        self.driver.ask("inject", &fields)
    }
}

fn check(pattern: &Value, answer: &Value) -> Result<()> {
    let mut pattern = pattern.clone();
    if let Some(kind) = pattern["error"].as_str() {
        pattern["error"] = kind.to_lowercase().into();
        pattern["hint"] = "$string".into();
    }
    ensure!(matches(&pattern, answer), "the answer is {answer}");
    Ok(())
}

fn fill_in(fields: &Fields, chat: &TestChat) -> Fields {
    let folder = chat.folder().display().to_string();
    let fill = |text: &str| {
        let text = text.replace("$folder", &folder).replace("$caller", chat.caller_id());
        text.replace("$long", &"长".repeat(80_000))
    };
    let value = |value: &Value| value.as_str().map_or_else(|| value.clone(), |it| fill(it).into());
    fields.iter().map(|(name, old)| (name.clone(), value(old))).collect()
}
