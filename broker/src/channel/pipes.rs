//! A channel's credential, and the pipes that listen for it.

use std::{sync::Arc, time::Duration};

use chatpipe_schema::{
    Limits, Token,
    control::{Credential, Failure, FailureKind},
};
use chatpipe_transport::{ClaimError, Listener, PipeName};

use super::{
    Channel, Task,
    connection::{Connection, Door},
};
use crate::{
    gates::credential::{self, Route, Verifier},
    marker::random_hex,
    store::Pin,
    text,
};

/// How long to wait when the system cannot give another connection, as when out of descriptors.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A name and token.
#[derive(Clone)]
pub(crate) struct Identity {
    name: PipeName,
    verifier: Verifier,
    /// Unknown when the identity comes from a pin.
    token: Option<Token>,
}

impl Identity {
    /// The given name and token. Each is generated if absent.
    pub fn new(name: Option<&str>, token: Option<Token>) -> Result<Self, Failure> {
        let name = name.map_or_else(|| format!("chatpipe-{}", random_hex::<6>()), str::to_owned);
        let token = token.unwrap_or_else(credential::generate_token);
        let verifier = Verifier::of(token.expose());
        Ok(Self { name: parse_name(&name)?, verifier, token: Some(token) })
    }

    /// The identity that `pin` stands for, unless the user asks for another name.
    pub fn from_pin(pin: &Pin, name: Option<&str>) -> Option<Self> {
        let pinned = parse_name(&pin.name).ok()?;
        let verifier = Verifier::from_hex(&pin.verifier)?;
        (name.is_none_or(|name| parse_name(name).is_ok_and(|name| name == pinned)))
            .then_some(Self { name: pinned, verifier, token: None })
    }

    /// What to store so that this identity works again.
    pub fn pin(&self) -> Result<Pin, Failure> {
        if self.token.as_ref().is_some_and(|token| !credential::looks_generated(token)) {
            let hint =
                "Let chatpipe generate the token: a stored hash of another could be guessed.";
            return Err(Failure::new(FailureKind::InvalidInput, "cannot pin this token", hint));
        }
        Ok(Pin { name: self.name.as_str().to_owned(), verifier: self.verifier.to_hex() })
    }

    pub fn credential(&self) -> Credential {
        let (name, pipe) = (self.name.as_str().to_owned(), self.name.address().to_string());
        Credential { name, pipe, token: self.token.clone() }
    }
}

/// A pipe and the task that accepts on it.
struct Pipe {
    /// Kept so that a new token can take over the same pipe.
    listener: Arc<Listener>,
    door: Arc<Door>,
    _accepting: Task,
}

pub(super) struct Pipes {
    identity: Identity,
    display_name: String,
    limits: Limits,
    main: Pipe,
    /// The caller id, and the pipe that is named after it.
    caller: Option<(String, Pipe)>,
}

impl Pipes {
    pub fn open(
        channel: &Arc<Channel>,
        identity: Identity,
        limits: Limits,
    ) -> Result<Self, Failure> {
        let listener = bind(&identity.name)?;
        let door = Door { verifier: identity.verifier.clone(), route: Route::Credential, limits };
        let display_name = text::one_line(identity.name.as_str());
        Ok(Self {
            main: listen(channel, listener, door),
            identity,
            display_name,
            limits,
            caller: None,
        })
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    pub fn display_name(&self) -> &str {
        &self.display_name
    }

    fn is_current(&self, door: &Arc<Door>) -> bool {
        let caller = self.caller.as_ref().map(|(_, pipe)| pipe);
        caller.into_iter().chain([&self.main]).any(|pipe| Arc::ptr_eq(&pipe.door, door))
    }

    /// Listens for `identity` instead. If this fails, nothing has changed.
    pub fn replace(&mut self, channel: &Arc<Channel>, identity: Identity) -> Result<(), Failure> {
        let same_pipe = identity.name == self.identity.name;
        let listener = if same_pipe { self.main.listener.clone() } else { bind(&identity.name)? };
        let (verifier, limits) = (identity.verifier.clone(), self.limits);
        self.main = listen(channel, listener, Door { verifier, route: Route::Credential, limits });
        self.display_name = text::one_line(identity.name.as_str());
        self.identity = identity;
        Ok(())
    }

    /// Listens for the chat's own MCP servers and terminals, which know it by `caller_id`.
    pub fn admit_callers(
        &mut self,
        channel: &Arc<Channel>,
        caller_id: &str,
    ) -> Result<(), Failure> {
        if self.caller.as_ref().is_none_or(|(known, _)| known != caller_id) {
            let listener = bind(&PipeName::for_caller(caller_id))?;
            let (verifier, limits) = (Verifier::of(caller_id), self.limits);
            let pipe = listen(channel, listener, Door { verifier, route: Route::Caller, limits });
            self.caller = Some((caller_id.to_owned(), pipe));
        }
        Ok(())
    }
}

fn parse_name(name: &str) -> Result<PipeName, Failure> {
    PipeName::new(name).map_err(|error| {
        Failure::new(FailureKind::InvalidInput, error.to_string(), "Choose another name.")
    })
}

fn bind(name: &PipeName) -> Result<Arc<Listener>, Failure> {
    let shown = text::one_line(name.as_str());
    Listener::bind(name).map(Arc::new).map_err(|error| match error {
        ClaimError::Taken { holder } => Failure::new(
            FailureKind::NameTaken,
            format!("the name \"{shown}\" is in use by {holder}"),
            "Choose another name, or close that channel. Case does not tell names apart.",
        ),
        ClaimError::Io(error) => crate::system::failure("open the pipe", &error),
    })
}

fn listen(channel: &Arc<Channel>, listener: Arc<Listener>, door: Door) -> Pipe {
    let door = Arc::new(door);
    let accepting = Task::spawn(accept(channel.clone(), listener.clone(), door.clone()));
    Pipe { listener, door, _accepting: accepting }
}

async fn accept(channel: Arc<Channel>, listener: Arc<Listener>, door: Arc<Door>) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                // On another thread, the credential may have been replaced just now.
                let seat =
                    channel.with(|it| it.pipes.is_current(&door).then(|| it.roster.arrive()));
                let Some((seat, dismissal)) = seat.flatten() else { return };
                let connection = Connection::new(channel.clone(), door.clone(), seat, stream, peer);
                tokio::spawn(connection.run(dismissal));
                // Let it read its `initialize` before a crowd behind it can take its seat.
                tokio::task::yield_now().await;
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}
