//! `chatpipe open` and `chatpipe broker`, with a console chat and real pipes.

mod control;
mod open;
#[path = "../support/mod.rs"]
mod support;

use std::thread::{self, JoinHandle};

use chatpipe::{ErrorKind, Message, Receipt, Wait, blocking::Client};
use serde_json::Value;

use crate::support::{PATIENCE, Running, until};

/// A client of the channel that `credential` describes.
fn client(credential: &Value, name: &str) -> Client {
    let field = |name: &str| credential[name].as_str().unwrap();
    let builder = Client::builder().name(name).pipe(field("pipe")).token(field("token"));
    builder.timeout(PATIENCE).build_blocking().unwrap()
}

fn refusal(result: chatpipe::Result<Receipt>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// Sends `text` from another thread, and waits there for its delivery.
fn await_delivery(client: &Client, text: &str) -> JoinHandle<chatpipe::Result<Receipt>> {
    let (client, message) = (client.clone(), Message::new(text).wait(Wait::Delivered));
    thread::spawn(move || client.inject(message))
}

/// The whole JSON lines that `process` has printed and `wanted` picks.
fn lines(process: &Running, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
    let text = process.stdout.text();
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).filter(wanted).collect()
}

/// Waits for line `index` of those that `wanted` picks.
#[track_caller]
fn line(process: &Running, index: usize, wanted: impl Fn(&Value) -> bool) -> Value {
    until("a line of output", || lines(process, &wanted).into_iter().nth(index))
}

/// The `field` of each item of an array.
fn column<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// A pipe name that no other test run uses.
fn unique(home: &support::Home, name: &str) -> String {
    format!("{name}{}", home.path().file_name().unwrap().display())
}
