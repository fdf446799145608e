//! What a pipe's holder must never get, and where its token must never go.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::rig::{self, Broker, Credential, in_time, request};
use crate::support::{CHATPIPE, Home};

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Everything that another program could read: files, lock files and command lines.
fn traces(home: &Home, chat: &Credential) -> Vec<(String, Vec<u8>)> {
    let mut paths = files_under(home.path());
    if cfg!(unix) {
        paths.extend(files_under(Path::new(&chat.pipe).parent().unwrap()));
    }
    if cfg!(target_os = "linux") {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        paths.extend(processes.map(|process| process.path().join("cmdline")));
    }
    let read = |path: PathBuf| (path.display().to_string(), fs::read(path).unwrap_or_default());
    paths.into_iter().map(read).collect()
}

#[tokio::test]
async fn a_verbose_run_leaves_the_token_nowhere() {
    let home = &Home::new();
    let verbose = |args: &[&str]| {
        let mut command = rig::command(CHATPIPE, home, args);
        command.env("CHATPIPE_LOG", "trace").env("RUST_BACKTRACE", "full");
        command
    };
    let open = verbose(&["open", "--console", "--json", "--pin", "--allow", "ci"]);
    let mut broker = Broker::start(open, home);
    let first = broker.credential().await;
    let mut seen = Vec::new();

    let near_miss = Credential { pipe: first.pipe.clone(), token: format!("{}0", first.token) };
    let swapped = Credential { pipe: first.token.clone(), token: first.pipe.clone() };
    for (args, chat, succeeds) in [
        (&["send", "--client", "ci", "--wait", "delivered"][..], &first, Some(true)),
        (&["send", "--client", "unapproved", "--json", "still held"], &first, Some(true)),
        (&["run", "--client", "ci", "--", CHATPIPE, "--version"], &first, Some(true)),
        (&["send", "refused"], &near_miss, Some(false)),
        (&["send", "refused"], &swapped, Some(false)),
        (&["doctor"], &first, None),
        (&["doctor", "--json"], &near_miss, Some(false)),
        (&["send", "--help"], &first, Some(true)),
        (&["log"], &first, Some(true)),
    ] {
        let output = in_time(verbose(args).envs(chat.variables()).output()).await.unwrap();
        assert!(succeeds.is_none_or(|it| it == output.status.success()), "{args:?}: {output:?}");
        seen.push((format!("the output of {args:?}"), [output.stdout, output.stderr].concat()));
    }
    for line in [
        near_miss.greeting("ci"),
        first.greeting("ci").replace('}', ""),
        request("initialize", json!({"clientName": "ci", "token": [first.token]})),
        request("inject", json!({"text": "early", "token": first.token})),
    ] {
        let mut wire = first.dial().await;
        wire.write(line).await;
        seen.push(("an error on the wire".into(), wire.line().await.into()));
    }
    // As if pasted into the wrong terminal.
    broker.type_line(&first.token).await;
    broker.type_line("status").await;
    broker.type_line("rotate").await;
    let second = broker.credential().await;
    seen.extend(traces(home, &second));
    broker.quit().await;
    seen.extend(traces(home, &second));

    let places = |needle: &[u8]| -> Vec<&str> {
        let holds = |(_, bytes): &&(_, Vec<u8>)| memchr::memmem::find(bytes, needle).is_some();
        seen.iter().filter(holds).map(|(place, _)| place.as_str()).collect()
    };
    assert!(
        places(b"still held").iter().any(|place| place.contains("state")),
        "the search is blind"
    );
    for token in [&first.token, &second.token] {
        assert_eq!(places(token.as_bytes()), [""; 0]);
        assert_eq!(places(&hex::decode(token).unwrap()), [""; 0]);
    }
}

#[tokio::test]
async fn no_control_method_is_reachable_from_a_pipe() {
    let home = &Home::new();
    let command = rig::command(CHATPIPE, home, &["broker", "--console"]);
    let mut broker = Broker::start(command, home);
    let mut control = async |method: &str, params: Value| {
        broker.type_line(request(method, params).trim_end()).await;
        broker.next(|line| line["id"] == 1).await["result"].take()
    };
    let chats = control("listChats", json!({})).await["chats"].take();
    let console = chats.as_array().unwrap().iter().find(|chat| chat["kind"] == "console");
    let chat = &console.unwrap()["id"];
    let credential = Credential::from(&control("open", json!({"chat": chat})).await);
    let (mut stranger, mut member) = (credential.dial().await, credential.join("bad").await);
    assert_eq!(member.ask(request("inject", json!({"text": "let me in"}))).await, "ok");
    let before = control("state", json!({})).await;
    let prompt = &before["channels"][0]["prompts"][0]["id"];
    assert!(prompt.is_number(), "{before}");

    let schema = include_str!("../../../schema/json/control.schema.json");
    let schema: Value = serde_json::from_str(schema).unwrap();
    let methods = schema["$defs"]["Request"]["oneOf"].as_array().unwrap();
    assert!(methods.len() > 10);
    let params = json!({
        "chat": chat, "client": "bad", "prompt": prompt, "answer": "always", "paused": true,
        "pinned": true, "name": "mine", "text": "hello", "messages": [1], "message": 1, "limit": 9,
    });
    for method in methods {
        let line =
            request(method["properties"]["method"]["const"].as_str().unwrap(), params.clone());
        assert_eq!(member.ask(&line).await, "MethodNotFound", "{line}");
        assert_eq!(stranger.ask(&line).await, "MethodNotFound", "{line}");
        stranger = credential.dial().await;
    }
    assert_eq!(control("state", json!({})).await, before);
    control("revoke", json!({"chat": chat})).await;
}
