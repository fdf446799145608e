//! The lines that the user can type while `chatpipe open` runs.

use anyhow::{Context, bail};
use chatpipe_broker::backend::Activity;
use chatpipe_schema::{
    Token,
    control::{Answer, ChatId, MessageInfo, MessageKey, Request},
};

pub const HELP: &str = "\
status             clients, and numbered messages with the reason each waits
view N             a message's whole text
deliver [N...]     deliver now: those messages, or all that are approved and held
deliver review     deliver all that are under review
discard N...       drop those messages; also `discard held`, `discard review`
pause, resume      hold or release everything
allow CLIENT       allow a client for now; also `always CLIENT`, `never CLIENT`
withdraw CLIENT    forget what you decided about a client
test [TEXT]        send a test message
credential         show the pipe and token again
rotate [TOKEN]     take a new token; `no-token` takes the empty one
rename NAME        take a new name and token
pin, unpin         keep or forget the credential for the next `open --pin`
revoke             close for good: the pin and approvals die too
quit               close; held messages stay stored
busy, idle, stop   set a console chat's state";

/// What a line asks for.
pub enum Command {
    Call(Request),
    /// Answers the question on the screen.
    Answer(Answer),
    SetActivity(Activity),
    Status,
    Help,
    Quit,
}

/// What the words of a line can refer to.
pub struct Names<'a> {
    pub chat: ChatId,
    /// The messages that the last `status` numbered.
    pub listed: &'a [MessageInfo],
    pub held: &'a [MessageInfo],
    pub review: &'a [MessageInfo],
}

pub fn parse(line: &str, names: Names<'_>) -> anyhow::Result<Command> {
    let (word, rest) = line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim()));
    let chat = names.chat.clone();
    let decide = |answer| Request::Decide { chat: chat.clone(), client: rest.to_owned(), answer };
    Ok(Command::Call(match (word.to_lowercase().as_str(), rest) {
        ("y" | "yes", "") => return Ok(Command::Answer(Answer::Allow)),
        ("always", "") => return Ok(Command::Answer(Answer::Always)),
        ("n" | "no", "") => return Ok(Command::Answer(Answer::NotNow)),
        ("never", "") => return Ok(Command::Answer(Answer::Never)),
        ("busy", "") => return Ok(Command::SetActivity(Activity::Busy)),
        ("idle", "") => return Ok(Command::SetActivity(Activity::Free)),
        ("stop", "") => return Ok(Command::SetActivity(Activity::Stopped)),
        ("status", "") => return Ok(Command::Status),
        ("help" | "?", _) => return Ok(Command::Help),
        ("quit" | "exit", "") => return Ok(Command::Quit),
        ("allow" | "withdraw" | "rename" | "view" | "discard", "") => {
            bail!("say what to {word}. Type `help` for examples.")
        }
        ("allow", _) => decide(Answer::Allow),
        ("always", _) => decide(Answer::Always),
        ("never", _) => decide(Answer::Never),
        ("withdraw", _) => Request::Withdraw { chat, client: rest.to_owned() },
        ("view", _) => Request::View { chat, message: names.numbered(rest)? },
        ("deliver", "") => Request::DeliverNow { chat, messages: None },
        ("deliver", _) => Request::DeliverNow { chat, messages: Some(names.messages(rest)?) },
        ("discard", _) => Request::Discard { chat, messages: names.messages(rest)? },
        ("pause", "") => Request::Pause { chat: Some(chat), paused: true },
        ("resume", "") => Request::Pause { chat: Some(chat), paused: false },
        ("test", "") => Request::SendTest { chat, text: "This is a test message.".to_owned() },
        ("test", _) => Request::SendTest { chat, text: rest.to_owned() },
        ("credential", "") => Request::Credential { chat },
        ("rotate", "") => Request::Rotate { chat, token: None },
        ("rotate", _) => Request::Rotate { chat, token: Some(rest.into()) },
        ("no-token", "") => Request::Rotate { chat, token: Some(Token::default()) },
        ("rename", _) => Request::Rename { chat, name: rest.to_owned() },
        ("pin", "") => Request::Pin { chat, pinned: true },
        ("unpin", "") => Request::Pin { chat, pinned: false },
        ("revoke", "") => Request::Revoke { chat },
        // The line is not quoted back: it may be a token that was pasted here by mistake.
        _ => bail!("that is not a command. Type `help` to list them."),
    }))
}

impl Names<'_> {
    fn messages(&self, words: &str) -> anyhow::Result<Vec<MessageKey>> {
        match words {
            "held" => Ok(self.held.iter().map(|message| message.key).collect()),
            "review" => Ok(self.review.iter().map(|message| message.key).collect()),
            _ => words.split_whitespace().map(|number| self.numbered(number)).collect(),
        }
    }

    fn numbered(&self, number: &str) -> anyhow::Result<MessageKey> {
        let message =
            number.parse::<usize>().ok().and_then(|it| self.listed.get(it.checked_sub(1)?));
        Ok(message.context("no message has that number. Type `status` to number them.")?.key)
    }
}
