//! Puts a channel's state into words.

use std::collections::{BTreeMap, BTreeSet};

use chatpipe_schema::control::{
    Approval, ChannelState, HoldReason, MessageInfo, Prompt, PromptKind, ReviewReason,
};

/// The most messages that `status` lists in each group.
const LISTED: usize = 50;

/// What the user should know without asking, by topic. A topic is repeated only once it changes.
pub fn news(state: &ChannelState) -> BTreeMap<String, String> {
    let mut news = BTreeMap::new();
    let holds = state.held.iter().filter_map(|message| message.hold);
    for reason in holds.filter(|it| *it != HoldReason::Sending).collect::<BTreeSet<_>>() {
        let count = state.held.iter().filter(|message| message.hold == Some(reason)).count();
        news.insert(format!("{reason:?}"), format!("{count} held: {}.", explain(reason)));
    }
    for reason in state.review.iter().filter_map(|it| it.review).collect::<BTreeSet<_>>() {
        let count = state.review.iter().filter(|message| message.review == Some(reason)).count();
        let remedy = match reason {
            ReviewReason::Leftover => "Type `status` to see them, or open with --resume.",
            _ => "Type `status` to see them.",
        };
        let line = format!("{count} for review: {}. {remedy}", reason.explain());
        news.insert(line.clone(), line);
    }
    news.extend(state.problem.iter().map(|it| (it.message.clone(), format!("Problem: {it}"))));
    news
}

/// Whether a held message will go without the user doing anything.
pub fn is_deliverable(message: &MessageInfo) -> bool {
    use HoldReason::{Busy, NeedsInput, NotReady, Sending, Unreachable, UserQueue};
    matches!(
        message.hold,
        None | Some(Sending | Busy | NeedsInput | UserQueue | NotReady | Unreachable)
    )
}

/// The whole state, and the messages that its numbers stand for.
pub fn report(state: &ChannelState) -> (String, Vec<MessageInfo>) {
    let pinned = if state.pinned { ", pinned" } else { "" };
    let readiness = state.hold.map_or("a message would go at once", explain);
    let mut lines =
        vec![format!("\"{}\" on {}{pinned}: {readiness}.", state.chat.title, state.name)];
    lines.extend(state.problem.iter().map(|problem| format!("Problem: {problem}")));
    lines.extend(state.clients.iter().map(|client| {
        let approval = match client.approval {
            Approval::Undecided => "not decided on",
            Approval::Allowed => "allowed for now",
            Approval::Always => "always allowed",
            Approval::NotNow => "refused for now",
            Approval::Never => "never allowed",
        };
        let steering = if client.steering { ", may steer" } else { "" };
        format!(
            "Client \"{}\": {approval}{steering}, {} connected",
            client.display, client.connections
        )
    }));
    let mut listed = Vec::new();
    let recent = &state.delivered[state.delivered.len().saturating_sub(5)..];
    for (title, messages) in
        [("Held", &*state.held), ("For review", &state.review), ("Delivered", recent)]
    {
        if !messages.is_empty() {
            lines.push(format!("{title} ({}):", messages.len()));
        }
        for message in messages.iter().take(LISTED) {
            listed.push(message.clone());
            let reason = message.hold.map(explain).or(message.review.map(ReviewReason::explain));
            let reason = reason.map(|reason| format!("({reason}) ")).unwrap_or_default();
            lines.push(format!(
                "{:4}. {reason}{}: {}",
                listed.len(),
                message.label,
                message.summary
            ));
        }
    }
    (lines.join("\n"), listed)
}

/// The question, and how to answer it here or, with no terminal, next time.
pub fn question(prompt: &Prompt, is_interactive: bool) -> String {
    let (client, argument) = (serde_json::json!(prompt.client), argument(&prompt.client));
    let (question, answers, flag) = match prompt.kind {
        PromptKind::Client => (
            format!(
                "Let the client {client} send to this chat? The agent may act on what it says."
            ),
            "y (allow for now), always, n (not now), never",
            format!("--allow {argument}"),
        ),
        PromptKind::Steering => (
            format!("Let the client {client} interrupt the agent while it works?"),
            "y, n",
            format!("--allow-steering {argument}"),
        ),
        PromptKind::AutoApprove => (
            "This chat runs tools without asking you, so a notification can make it run commands \
             unattended. Wake it anyway?"
                .to_owned(),
            "y, n",
            "--allow-auto-approve".to_owned(),
        ),
    };
    let mut lines = vec![question];
    for (name, value) in [("Process", &prompt.process), ("Message", &prompt.preview)] {
        lines.extend((!value.is_empty()).then(|| format!("  {name}: {value}")));
    }
    lines.push(match is_interactive {
        true => format!("  Answer: {answers}"),
        false => format!("  There is no terminal to answer in. To agree, open with {flag}."),
    });
    lines.join("\n")
}

/// A client's name for a flag that the user may paste. No quoting is safe in every shell, so a name
/// that one of them would act on is left for the user to fill in.
fn argument(client: &str) -> String {
    let is_plain = client.chars().all(|c| c.is_alphanumeric() || " -_.:/".contains(c));
    if is_plain { format!("\"{client}\"") } else { "and the client's name".to_owned() }
}

fn explain(reason: HoldReason) -> &'static str {
    match reason {
        HoldReason::Approval => "the client is not approved yet",
        HoldReason::AutoApprove => {
            "the chat approves tools by itself, and you have not accepted that"
        }
        HoldReason::Paused => "the channel is paused until you type `resume`",
        HoldReason::Rewound => "the chat was rolled back or moved, so it waits for `resume`",
        HoldReason::Archived => "the chat is archived",
        HoldReason::Unreachable => "VS Code does not answer",
        HoldReason::NotReady => "VS Code is not ready for a turn",
        HoldReason::NeedsInput => "the chat waits for your answer or approval",
        HoldReason::Busy => "the chat is busy",
        HoldReason::UserQueue => "your own messages are queued",
        HoldReason::Stopped => "you stopped the chat, so it waits for your next turn or `deliver`",
        HoldReason::Failed => "the chat's last turn failed, so it waits for your next turn",
        HoldReason::WakeBudget => "the wake budget is spent, until your next turn or `deliver`",
        HoldReason::Store => "the store cannot be written",
        HoldReason::Sending => "being handed over",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggested_flag_holds_nothing_that_a_shell_would_run() {
        let suggestion = |kind, client: &str| {
            let (client, process, preview) = (client.to_owned(), String::new(), String::new());
            let question = question(&Prompt { id: 1, kind, client, process, preview }, false);
            question.split_once("open with ").unwrap().1.to_owned()
        };
        assert_eq!(suggestion(PromptKind::Client, "构建 ci-2"), "--allow \"构建 ci-2\".");
        for client in ["$(touch x)", "`id`", "a\"; b", "a” ; b", "%PATH%", "!!"] {
            assert_eq!(suggestion(PromptKind::Client, client), "--allow and the client's name.");
            assert!(!suggestion(PromptKind::Steering, client).contains(client));
        }
    }
}
