//! The token check, which turns a connection into a sender.

use std::borrow::Cow;

use chatpipe_schema::{ErrorKind, InitializeRequest, Limits, PROTOCOL_VERSION, RpcError, Token};
use chatpipe_transport::Peer;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::content;
use crate::{marker::random_hex, message::ClientName, text};

const TOKEN_BYTES: usize = 32;

/// A token that has never been used.
pub(crate) fn generate_token() -> Token {
    random_hex::<TOKEN_BYTES>().into()
}

/// Whether `token` has a generated one's form. A stored hash of anything weaker could be guessed.
pub(crate) fn looks_generated(token: &Token) -> bool {
    hex::decode_to_slice(token.expose(), &mut [0; TOKEN_BYTES]).is_ok()
}

/// The SHA-256 digest of a token: enough to check it, not enough to present it.
#[derive(Clone)]
pub(crate) struct Verifier([u8; 32]);

impl Verifier {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    pub fn from_hex(digits: &str) -> Option<Self> {
        let mut digest = [0; 32];
        hex::decode_to_slice(digits, &mut digest).ok().map(|()| Self(digest))
    }

    pub fn to_hex(&self) -> String {
        hex::encode(self.0)
    }

    /// Checks a handshake that arrived through `route`.
    pub fn admit(
        &self,
        request: InitializeRequest,
        route: Route,
        peer: Peer,
        limits: &Limits,
    ) -> Result<Sender, RpcError> {
        let token = request.token.unwrap_or_default();
        if !bool::from(self.0.ct_eq(&Self::of(token.expose()).0)) {
            let hint = "Set CHATPIPE_TOKEN to the token shown when the chat was opened. It \
                        changes each time, unless it is pinned.";
            return Err(RpcError::new(ErrorKind::Unauthorized, "wrong token", hint));
        }
        if let Some(version) = request.protocol_version.filter(|&it| it != PROTOCOL_VERSION) {
            return Err(RpcError::new(
                ErrorKind::UnsupportedVersion,
                format!("protocol version {version} is not supported"),
                format!("Use protocolVersion {PROTOCOL_VERSION}, or upgrade the broker."),
            ));
        }
        content::check_name("clientName", &request.client_name, limits)?;
        let hidden_token = (route == Route::Credential).then_some(token);
        let mut sender = Sender { client: "".into(), route, peer, hidden_token };
        sender.client = sender.hide_token(request.client_name.into()).into();
        Ok(sender)
    }
}

/// How a message came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Through the channel's own pipe, with its token.
    Credential,
    /// Through the pipe for the chat's own MCP servers and terminals.
    Caller,
    /// From the user, as a test message.
    User,
}

/// Proof that a connection presented the right token.
pub(crate) struct Sender {
    client: ClientName,
    route: Route,
    peer: Peer,
    hidden_token: Option<Token>,
}

impl Sender {
    /// The sender of the user's own test messages.
    pub fn user() -> Self {
        let peer = Peer::default();
        Self { client: "chatpipe".into(), route: Route::User, peer, hidden_token: None }
    }

    pub fn client(&self) -> &ClientName {
        &self.client
    }

    pub fn route(&self) -> Route {
        self.route
    }

    pub fn peer(&self) -> &Peer {
        &self.peer
    }

    /// Takes the token out of `text`. A log that prints its environment would otherwise carry it
    /// into the store, the audit log and the model's provider.
    pub fn hide_token(&self, text: Cow<'_, str>) -> String {
        text::hide(text, self.hidden_token.as_slice()).into_owned()
    }
}
