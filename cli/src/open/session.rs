//! The life of `chatpipe open`: reports the channel's state, asks its questions, obeys typed lines.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    pin::{Pin, pin},
    process::ExitCode,
};

use anyhow::{Context, bail, ensure};
use chatpipe_broker::{Broker, backend::console::Console};
use chatpipe_schema::{
    PIPE_ENV, TOKEN_ENV,
    control::{
        Answer, ChannelState, ChatId, Credential, MessageInfo, OpenOptions, PromptKind, Request,
    },
};
use tokio::{sync::mpsc, time::Instant};

use super::{
    commands::{self, Command, Names},
    output::{self, Format},
    status,
};
use crate::{control, run::process, shutdown, terminal};

pub struct Session<'a> {
    broker: &'a Broker,
    chat: ChatId,
    console: Option<Console>,
    format: Format,
    /// Whether a person reads the questions and can answer them.
    is_interactive: bool,
    /// The news last reported, by topic.
    reported: BTreeMap<String, String>,
    /// The questions on the screen. A person is shown one at a time.
    asked: Vec<u64>,
    /// The messages that the last `status` numbered.
    listed: Vec<MessageInfo>,
}

impl<'a> Session<'a> {
    pub fn new(broker: &'a Broker, chat: ChatId, console: Option<Console>, format: Format) -> Self {
        let (reported, asked, listed) = Default::default();
        let is_interactive = terminal::is_interactive();
        Self { broker, chat, console, format, is_interactive, reported, asked, listed }
    }

    /// Opens the chat, and returns when `command`, or else the user, is done with it.
    pub async fn run(
        mut self,
        options: OpenOptions,
        shows_token: bool,
        command: &[OsString],
    ) -> anyhow::Result<ExitCode> {
        let credential = self.broker.open(options).await?;
        if !command.is_empty() {
            return self.run_command(&credential, command).await;
        }
        let shutdown = shutdown::requested()?;
        let title = self.state()?.chat.title;
        let hint = if self.is_interactive { " Type `help` for what you can do here." } else { "" };
        terminal::note(format_args!("\"{title}\" is open.{hint} Give senders these:"));
        output::credential(self.format, &credential, shows_token)?;
        self.attend(pin!(shutdown), terminal::lines(), |_| false).await?;
        self.say_what_is_left();
        Ok(ExitCode::SUCCESS)
    }

    async fn run_command(
        mut self,
        credential: &Credential,
        command: &[OsString],
    ) -> anyhow::Result<ExitCode> {
        let token = credential.token.as_ref().context(
            "the pinned token is not stored, so the command cannot be given it. Pass it with \
             --token-env, or leave out --pin.",
        )?;
        if self.format == Format::Json {
            output::credential(self.format, credential, true)?;
        }
        self.ask_before_command().await?;
        // The terminal belongs to the command from here on.
        self.is_interactive = false;
        let no_lines = || mpsc::channel(1).1;

        let mut child = process::command(command);
        child.env(PIPE_ENV, &credential.pipe).env(TOKEN_ENV, token.expose());
        let mut child = match process::spawn(child) {
            Ok(child) => child,
            Err(error) => {
                let name = process::name(command);
                terminal::note(format_args!("chatpipe: cannot run {name}: {error}"));
                return Ok(process::spawn_failure_code(&error).into());
            }
        };
        let mut running = pin!(process::wait(&mut child));
        let status = match self.attend(running.as_mut(), no_lines(), |_| false).await {
            Ok(Some(status)) => status?,
            // The command is not cut short because its chat has gone.
            ended => {
                ended.err().inspect(|error| terminal::note(format_args!("chatpipe: {error}")));
                return Ok(process::exit_as(running.await?));
            }
        };
        let is_done = |state: &ChannelState| !state.held.iter().any(status::is_deliverable);
        if !process::was_interrupted() {
            self.attend(pin!(shutdown::requested()?), no_lines(), is_done).await?;
        }
        self.say_what_is_left();
        self.broker.close().await;
        Ok(process::exit_as(status))
    }

    /// Asks about auto-approval while the terminal is still ours.
    async fn ask_before_command(&mut self) -> anyhow::Result<()> {
        let prompts = self.state()?.prompts;
        let prompt = prompts.iter().find(|prompt| prompt.kind == PromptKind::AutoApprove);
        let Some(prompt) = prompt.filter(|_| self.is_interactive) else { return Ok(()) };
        terminal::note(status::question(prompt, true));
        let mut line = String::new();
        std::io::stdin().read_line(&mut line)?;
        let agrees = matches!(line.trim().to_lowercase().as_str(), "y" | "yes");
        let answer = if agrees { Answer::Allow } else { Answer::NotNow };
        self.call(Request::Answer { chat: self.chat.clone(), prompt: prompt.id, answer }).await
    }

    /// Serves the user until `end` yields, which it returns, or the user or `is_done` says so.
    async fn attend<T>(
        &mut self,
        mut end: Pin<&mut impl Future<Output = T>>,
        mut lines: mpsc::Receiver<String>,
        is_done: impl Fn(&ChannelState) -> bool,
    ) -> anyhow::Result<Option<T>> {
        let mut changes = self.broker.changes();
        let (mut is_stale, mut next_look) = (true, Instant::now());
        loop {
            tokio::select! {
                value = &mut end => return Ok(Some(value)),
                _ = changes.changed(), if !is_stale => is_stale = true,
                () = tokio::time::sleep_until(next_look), if is_stale => {
                    changes.mark_unchanged();
                    let started = Instant::now();
                    let state = self.state()?;
                    self.report(&state);
                    if is_done(&state) {
                        return Ok(None);
                    }
                    (is_stale, next_look) = (false, control::next_look(started));
                }
                Some(line) = lines.recv() => match self.obey(line.trim()).await {
                    Ok(true) => {}
                    Ok(false) => return Ok(None),
                    Err(error) => terminal::note(format_args!("chatpipe: {error}")),
                },
            }
        }
    }

    fn report(&mut self, state: &ChannelState) {
        let news = status::news(state);
        let fresh = news.iter().filter(|(topic, _)| !self.reported.contains_key(*topic));
        fresh.for_each(|(_, line)| terminal::note(line));
        self.reported = news;

        self.asked.retain(|id| state.prompts.iter().any(|prompt| prompt.id == *id));
        for prompt in &state.prompts {
            let has_room = !self.is_interactive || self.asked.is_empty();
            if has_room && !self.asked.contains(&prompt.id) {
                terminal::note(status::question(prompt, self.is_interactive));
                self.asked.push(prompt.id);
            }
        }
    }

    /// Carries out a typed line. False if the session is over.
    async fn obey(&mut self, line: &str) -> anyhow::Result<bool> {
        if line.is_empty() {
            return Ok(true);
        }
        let (chat, state) = (self.chat.clone(), self.state()?);
        let (listed, held, review) = (&self.listed, &state.held, &state.review);
        match commands::parse(line, Names { chat: chat.clone(), listed, held, review })? {
            Command::Call(request) => {
                let goes_on = !matches!(request, Request::Revoke { .. });
                return self.call(request).await.map(|()| goes_on);
            }
            Command::Answer(answer) => {
                // Whatever is piped in has not read the question.
                ensure!(self.is_interactive, "only a terminal can answer. Use `allow CLIENT`.");
                let prompt = *self.asked.first().context("there is no question to answer")?;
                self.call(Request::Answer { chat, prompt, answer }).await?;
            }
            Command::SetActivity(activity) => {
                let console =
                    self.console.as_ref().context("only a console chat's state can be set")?;
                console.set_activity(activity);
                // The channel sees each state before the next line is read.
                tokio::task::yield_now().await;
            }
            Command::Status => {
                let (report, listed) = status::report(&state);
                terminal::note(report);
                self.listed = listed;
                // The open question is shown again, at the bottom.
                self.asked.clear();
                self.report(&state);
            }
            Command::Help => terminal::note(commands::HELP),
            Command::Quit => return Ok(false),
        }
        Ok(true)
    }

    async fn call(&self, request: Request) -> anyhow::Result<()> {
        match self.broker.call(request).await? {
            serde_json::Value::Null => terminal::note("Done."),
            serde_json::Value::String(text) => terminal::note(text),
            credential => {
                output::credential(self.format, &serde_json::from_value(credential)?, true)?
            }
        }
        Ok(())
    }

    fn state(&self) -> anyhow::Result<ChannelState> {
        match self.broker.state().channels.pop() {
            Some(state) => Ok(state),
            None => bail!(
                "the channel has closed: its chat was deleted, or its store failed. See `chatpipe log`."
            ),
        }
    }

    fn say_what_is_left(&self) {
        let Ok(state) = self.state() else { return };
        let left = state.held.len() + state.review.len();
        if left > 0 {
            terminal::note(format_args!(
                "{left} undelivered, and kept. Open the chat again to review them, or with --resume."
            ));
        }
    }
}
