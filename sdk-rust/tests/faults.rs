//! The client against a scripted peer, for what a healthy broker never does on cue.

use std::{
    process,
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use chatpipe::{Client, ErrorKind, Limits, Message, Mode, Receipt, Result, Wait, attach};
use chatpipe_transport::{Listener, PipeName, Stream};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    task::JoinHandle,
};

const TOKEN: &str = "a secret token";
const MINUTE: Duration = Duration::from_secs(60);

struct Peer(BufReader<Stream>);

fn start() -> (Listener, Client) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("faults-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let listener = Listener::bind(&PipeName::new(&name).unwrap()).unwrap();
    (listener, Client::builder().name("ci").pipe(name).token(TOKEN).build().unwrap())
}

fn send(client: &Client, message: impl Into<Message>) -> JoinHandle<Result<Receipt>> {
    let (client, message) = (client.clone(), message.into());
    tokio::spawn(async move { client.inject(message).await })
}

async fn kind_of(call: JoinHandle<Result<Receipt>>) -> ErrorKind {
    call.await.unwrap().unwrap_err().kind()
}

impl Peer {
    async fn accept(listener: &Listener) -> Self {
        let accepted = tokio::time::timeout(MINUTE * 2, listener.accept()).await;
        Self(BufReader::new(accepted.expect("the client does not dial").unwrap().0))
    }

    async fn greet(listener: &Listener) -> Self {
        let mut peer = Self::accept(listener).await;
        let request = peer.read().await;
        let params = json!({"clientName": "ci", "token": TOKEN, "protocolVersion": 1});
        assert_eq!(
            request,
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
        );
        let capabilities = json!({"modes": [], "attachments": []});
        let limits = Limits { max_text_bytes: 4 << 20, ..Limits::default() };
        let result = json!({"protocolVersion": 1, "capabilities": capabilities, "limits": limits});
        peer.write(json!({"jsonrpc": "2.0", "id": 1, "result": result})).await;
        peer
    }

    async fn read(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }

    async fn write(&mut self, frame: Value) {
        self.0.write_all(format!("{frame}\n").as_bytes()).await.unwrap();
    }

    /// Accepts a message, with its text for an id.
    async fn answer(&mut self, request: &Value) {
        let id = &request["params"]["text"];
        let result = json!({"queued": false, "id": id, "status": "accepted", "mode": "queued"});
        self.write(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).await;
    }

    async fn serve(&mut self, text: &str) -> Value {
        let request = self.read().await;
        assert_eq!(request["params"]["text"], text);
        self.answer(&request).await;
        request
    }

    async fn refuse(&mut self, id: &Value, code: i32) {
        let data = json!({"kind": "Any", "hint": "Wait.", "retryable": true, "retryAfterMs": 7});
        let error = json!({"code": code, "message": "not now", "data": data});
        self.write(json!({"jsonrpc": "2.0", "id": id, "error": error})).await;
    }
}

#[tokio::test]
async fn every_field_reaches_the_wire() {
    let (listener, client) = start();
    let message = Message::new("文\n").label("L").mode(Mode::Steering).id("I").topic("T");
    let message = message.ttl(Duration::from_millis(1001)).wait(Wait::Delivered);
    let relative = chatpipe::Attachment::File { path: "log".into() };
    let _call = send(&client, message.attach(attach::terminal("make", "out")).attach(relative));
    let path = std::env::current_dir().unwrap().join("log");
    let expected = json!({
        "text": "文\n", "label": "L", "mode": "steering", "id": "I", "topic": "T", "ttlSeconds": 2,
        "wait": "delivered",
        "attachedContext": [
            {"kind": "terminal", "name": "make", "text": "out"},
            {"kind": "file", "path": path},
        ],
    });
    assert_eq!(Peer::greet(&listener).await.read().await["params"], expected);
}

#[tokio::test]
async fn an_error_arrives_whole_even_from_a_newer_broker() {
    let (listener, client) = start();
    let call = send(&client, "a");
    let mut peer = Peer::greet(&listener).await;
    let request = peer.read().await;
    peer.refuse(&request["id"], -32099).await;
    let error = call.await.unwrap().unwrap_err();
    assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::Other, "not now. Wait."));
    assert_eq!((error.retryable(), error.retry_after()), (true, Some(Duration::from_millis(7))));
}

#[tokio::test]
async fn concurrent_calls_leave_in_order_and_get_their_own_answers() {
    let (listener, client) = start();
    let calls: Vec<_> = (0..300).map(|index| send(&client, index.to_string())).collect();
    let mut peer = Peer::greet(&listener).await;
    let mut requests = Vec::new();
    for index in 0..300 {
        requests.push(peer.read().await);
        assert_eq!(requests[index]["params"]["text"], index.to_string());
    }
    // Cancelling a third of them, the last to have read among them, must strand no other.
    for (index, call) in calls.into_iter().enumerate().rev() {
        if index % 3 == 2 {
            call.abort();
            call.await.unwrap_err();
            peer.answer(&requests[index]).await;
        } else {
            peer.answer(&requests[index]).await;
            assert_eq!(call.await.unwrap().unwrap().id, index.to_string());
        }
    }
}

/// On Windows a dropped end closes a moment later, so this script would race with the client.
#[cfg(unix)]
#[tokio::test]
async fn an_evicted_connection_is_replaced_before_sending() {
    let (listener, client) = start();
    for text in ["a", "b", "c"] {
        let call = send(&client, text);
        let mut peer = Peer::greet(&listener).await;
        let request = peer.serve(text).await;
        assert_eq!(request["params"], json!({"text": text}));
        call.await.unwrap().unwrap();
        if text == "a" {
            peer.refuse(&Value::Null, -32006).await;
        }
    }
}

#[tokio::test]
async fn a_message_that_may_have_arrived_is_not_sent_again() {
    let (listener, client) = start();
    let first = send(&client, "a");
    let mut peer = Peer::greet(&listener).await;
    peer.serve("a").await;
    first.await.unwrap().unwrap();
    let second = send(&client, "b");
    peer.read().await;
    drop(peer);
    assert_eq!(kind_of(second).await, ErrorKind::Disconnected);
}

#[tokio::test]
async fn under_a_retry_period_it_is_with_the_same_id_and_nothing_overtakes_it() {
    let (listener, client) = start();
    let calls =
        tokio::spawn(async move { client.with_retry_for(MINUTE).inject_all(["a", "b"]).await });
    let lost = Peer::greet(&listener).await.read().await;
    assert_eq!(lost["params"]["id"].as_str().unwrap().len(), 32);

    let mut peer = Peer::greet(&listener).await;
    let refused = peer.read().await;
    peer.refuse(&refused["id"], -32006).await;
    assert_eq!(refused["params"], lost["params"]);
    assert_eq!(peer.serve("a").await["params"], lost["params"]);
    assert_ne!(peer.serve("b").await["params"]["id"], lost["params"]["id"]);
    assert!(calls.await.unwrap().iter().all(Result::is_ok));
}

#[tokio::test]
async fn a_batch_is_written_before_any_answer_and_without_what_is_too_large() {
    let (listener, client) = start();
    // The second is past the limit on text. The third is past that on a line, once escaped.
    let texts = ["a".into(), "x".repeat((4 << 20) + 1), "\u{1}".repeat(2 << 20), "b".into()];
    let calls = tokio::spawn(async move { client.inject_all(texts).await });
    let mut peer = Peer::greet(&listener).await;
    for request in [peer.read().await, peer.read().await] {
        peer.answer(&request).await;
    }
    let outcomes = calls.await.unwrap().into_iter();
    let outcomes: Vec<_> = outcomes.map(|it| it.map(|it| it.id).map_err(|it| it.kind())).collect();
    let refused = Err(ErrorKind::TooLarge);
    assert_eq!(outcomes, [Ok("a".into()), refused.clone(), refused, Ok("b".into())]);
}

#[tokio::test]
async fn the_rest_of_a_cancelled_message_never_leaves() {
    let (listener, client) = start();
    let call = send(&client, "x".repeat(4 << 20));
    let mut peer = Peer::greet(&listener).await;
    peer.0.read_u8().await.unwrap();
    call.abort();
    call.await.unwrap_err();
    let next = send(&client, "next");
    if cfg!(windows) {
        // A named pipe takes a write of any size whole.
        peer.0.read_until(b'\n', &mut Vec::new()).await.unwrap();
    } else {
        let mut rest = Vec::new();
        peer.0.read_to_end(&mut rest).await.unwrap();
        assert!(rest.ends_with(b"x"));
        peer = Peer::greet(&listener).await;
    }
    peer.serve("next").await;
    next.await.unwrap().unwrap();
}

#[tokio::test]
async fn after_a_timeout_new_calls_dial_again_and_old_ones_wait_on() {
    let (listener, client) = start();
    let hasty = client.with_timeout(Duration::from_millis(20));
    let (_, mut peer) = tokio::join!(client.connect(), Peer::greet(&listener));
    let patient = send(&client, "patient");
    let waiting = peer.read().await;
    assert_eq!(kind_of(send(&hasty, "late")).await, ErrorKind::TimedOut);
    let call = send(&client, "next");
    let mut fresh = Peer::greet(&listener).await;
    fresh.serve("next").await;
    assert_eq!(call.await.unwrap().unwrap().id, "next");
    peer.serve("late").await;
    peer.answer(&waiting).await;
    assert_eq!(patient.await.unwrap().unwrap().id, "patient");

    let (_mute, client) = start();
    let error = client.with_timeout(Duration::from_millis(20)).connect().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
}

#[tokio::test]
async fn closing_ends_calls_and_hangs_up() {
    let (listener, client) = start();
    let call = send(&client, "a");
    let mut peer = Peer::greet(&listener).await;
    peer.read().await;
    client.close();
    assert_eq!(kind_of(call).await, ErrorKind::Closed);
    assert_eq!(kind_of(send(&client, "b")).await, ErrorKind::Closed);
    assert_eq!(peer.0.read_to_end(&mut Vec::new()).await.unwrap(), 0);
}

#[tokio::test]
async fn another_kind_of_server_is_named_and_cannot_echo_the_token() {
    let echo = json!({"jsonrpc": "2.0", "id": 1, "result": TOKEN}).to_string() + "\n";
    for reply in [echo, format!("unknown command {TOKEN}\n"), "x".repeat(2 << 20)] {
        let (listener, client) = start();
        let call = send(&client, "a");
        let mut peer = Peer::accept(&listener).await;
        peer.read().await;
        let _ = peer.0.write_all(reply.as_bytes()).await;
        let error = call.await.unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Protocol);
        let shown = format!("{error:?} {client:?} {:?}", Client::builder().token(TOKEN));
        assert!(!shown.contains(TOKEN), "{shown}");
    }
}
