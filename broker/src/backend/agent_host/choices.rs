//! Keeps the user's choice of agent and model, and knows whether the host can honour it yet.
//!
//! A turn that names no model keeps the last one. A turn that names no custom agent, or one that
//! the host cannot find, silently runs with every tool. A restarted host has forgotten which agent
//! each turn named, and has neither models nor a window's agents until that window is back.

use std::collections::HashMap;

use super::protocol::{Customization, Message, Provider};

/// What a host forgets when it restarts, kept from one connection to the next.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Memory {
    /// The chat's URI.
    pub chat: String,
    /// The kind of agent that runs it.
    pub provider: String,
    /// The id that its MCP servers and terminals are told.
    pub caller_id: Option<String>,
    /// The fingerprint of the user's last turn.
    turn: Option<u64>,
    agent: Option<String>,
    model: Option<String>,
    /// An agent that the user ran while the host did not list it, so that waiting is pointless.
    unlisted_agent: Option<String>,
    /// Whether the host has listed the model since the user's last turn, and so will again.
    model_was_listed: bool,
}

pub struct Choices {
    pub memory: Memory,
    /// The agent in the chat's picker.
    draft_agent: Option<String>,
    /// The custom agents on offer, by the id of the folder or plugin that has them.
    agents: HashMap<String, Vec<String>>,
    providers: Vec<Provider>,
}

impl Choices {
    /// `last` is the user's last message in the chat's history.
    pub fn new(mut memory: Memory, last: Option<&Message>, draft: Option<&Message>) -> Self {
        let turn = last.map(|message| message.opening.fingerprint);
        let agent = last.and_then(agent_of);
        // Without a draft, nothing would show that the user has left the agent meanwhile.
        if agent.is_some() || (turn != memory.turn && draft.is_some()) {
            memory.agent = agent;
        }
        if turn != memory.turn {
            memory.model = last.and_then(model_of);
            memory.model_was_listed = false;
        }
        memory.turn = turn;
        let draft_agent = draft.and_then(agent_of);
        Self { memory, draft_agent, agents: HashMap::new(), providers: Vec::new() }
    }

    /// The custom agent that our turn must name.
    pub fn agent(&self) -> Option<&String> {
        self.memory.agent.as_ref().or(self.draft_agent.as_ref())
    }

    /// Whether a turn started now would get the user's agent and model.
    pub fn ready(&self) -> bool {
        let signed_in = self.provider().is_some_and(|provider| !provider.models.is_empty());
        let agent = self.agent_listed() || self.agent() == self.memory.unlisted_agent.as_ref();
        signed_in && agent && (self.model_listed() || !self.memory.model_was_listed)
    }

    pub fn user_spoke(&mut self, message: &Message) {
        self.memory.turn = Some(message.opening.fingerprint);
        self.memory.agent = agent_of(message);
        self.memory.model = model_of(message).or(self.memory.model.take());
        self.memory.unlisted_agent = self.agent().cloned();
        self.memory.model_was_listed = false;
        self.note_listings();
    }

    pub fn set_draft(&mut self, draft: Option<&Message>) {
        self.draft_agent = draft.and_then(agent_of);
    }

    pub fn set_providers(&mut self, providers: Vec<Provider>) {
        self.providers = providers;
        self.note_listings();
    }

    pub fn set_customizations(&mut self, customizations: Vec<Customization>) {
        self.agents.clear();
        customizations.into_iter().for_each(|one| self.update_customization(one));
    }

    pub fn update_customization(&mut self, customization: Customization) {
        let agents = customization.children.into_iter().filter(|child| child.kind == "agent");
        self.agents.insert(customization.id, agents.filter_map(|agent| agent.uri).collect());
        self.note_listings();
    }

    pub fn remove_customization(&mut self, id: &str) {
        self.agents.remove(id);
    }

    fn note_listings(&mut self) {
        self.memory.model_was_listed |= self.model_listed();
        if self.agent_listed() {
            self.memory.unlisted_agent = None;
        }
    }

    fn provider(&self) -> Option<&Provider> {
        self.providers.iter().find(|it| it.provider == self.memory.provider)
    }

    fn agent_listed(&self) -> bool {
        self.agent().is_none_or(|agent| self.agents.values().any(|uris| uris.contains(agent)))
    }

    fn model_listed(&self) -> bool {
        let mut models = self.provider().into_iter().flat_map(|provider| &provider.models);
        models.any(|model| Some(&model.id) == self.memory.model.as_ref())
    }
}

fn agent_of(message: &Message) -> Option<String> {
    message.agent.as_ref().map(|agent| agent.uri.clone())
}

fn model_of(message: &Message) -> Option<String> {
    message.model.as_ref().map(|model| model.id.clone())
}
