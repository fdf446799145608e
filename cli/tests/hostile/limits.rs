//! Each attack is refused by a broker under a memory cap, while a good client is served.

use std::{collections::BTreeMap, fs, io, pin::pin, time::Duration};

use chatpipe::Client;
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::rig::{self, Broker, Credential, Wire, in_time, request, verdict};
use crate::support::{CHATPIPE, Home};

const MIB: usize = 1 << 20;
const CAP_BYTES: u64 = 256 << 20;
const MOST_RESIDENT_BYTES: u64 = 80_000_000;

/// Runs `attack` against a chat in `activity`. What it returns is kept until the end.
async fn check<T>(activity: &str, attack: impl AsyncFnOnce(&Credential) -> T) {
    let home = Home::new();
    let args = "open --console --json --allow good --allow bad --set wakeBudget=0";
    let mut open = rig::command(CHATPIPE, &home, &args.split(' ').collect::<Vec<_>>());
    // SAFETY: between fork and exec the closure makes only system calls.
    unsafe { open.pre_exec(confine) };
    let mut broker = Broker::start(open, &home);
    let credential = broker.credential().await;
    broker.type_line(activity).await;
    allow_many_files();

    // A new connection each time: getting in is part of being served.
    let send = async |text: String| {
        let client = Client::builder().name("good").pipe(&credential.pipe);
        let client = client.token(&*credential.token).timeout(Duration::MAX).build().unwrap();
        while let Err(error) = in_time(client.connect()).await {
            // A crowd can take the seat of a connection that is slow to introduce itself.
            assert!(error.retryable(), "{error}");
            assert!(fs::exists(&credential.pipe).unwrap());
        }
        in_time(client.inject(text)).await.unwrap();
    };
    let mut sent = 0;
    let (mut attack, mut spoils) = (pin!(attack(&credential)), None);
    while spoils.is_none() {
        let text = sent.to_string();
        let mut good = pin!(async {
            send(text).await;
            tokio::time::sleep(Duration::from_millis(100)).await;
        });
        tokio::select! {
            () = &mut good => {}
            held = &mut attack => {
                spoils = Some(held);
                good.await;
            }
        }
        sent += 1;
    }
    send(sent.to_string()).await;

    broker.type_line("idle").await;
    let mut arrived = Vec::new();
    while arrived.len() <= sent {
        let turn = broker.next(|line| line["event"] == "turn").await;
        let good = turn["messages"].as_array().unwrap().iter().filter(|it| it["client"] == "good");
        arrived.extend(good.map(|it| it["text"].as_str().unwrap().parse::<usize>().unwrap()));
    }
    assert_eq!(arrived, Vec::from_iter(0..=sent));

    let peak = peak_resident_bytes(broker.child.id().unwrap());
    println!("the broker peaked at {} MB", peak / 1_000_000);
    assert!(peak < MOST_RESIDENT_BYTES);
    broker.quit().await;
}

/// The memory cap, and a desktop's usual limit on open files.
fn confine() -> io::Result<()> {
    for (resource, most) in [(libc::RLIMIT_DATA, CAP_BYTES), (libc::RLIMIT_NOFILE, 1024)] {
        // SAFETY: the pointer is to a live value.
        if unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) }
            < 0
        {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

fn allow_many_files() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointers are to a live value.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
    }
}

fn peak_resident_bytes(process_id: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process_id}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024
}

fn tally(verdicts: impl IntoIterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    verdicts.into_iter().for_each(|verdict| *counts.entry(verdict).or_default() += 1);
    counts
}

/// An `inject` whose `params` hold `members` as they are.
fn inject_with(members: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"inject","params":{{{members}}}}}"#) + "\n"
}

#[tokio::test]
async fn a_gigabyte_line_is_refused_at_the_limit() {
    check("idle", async |chat| {
        let piece = vec![b'x'; MIB];
        for (mut wire, limit) in [(chat.dial().await, "65536"), (chat.join("bad").await, "8388608")]
        {
            for _ in 0..1024 {
                if !wire.write(&piece).await {
                    break;
                }
            }
            let answer = wire.line().await;
            assert!(verdict(&answer) == "TooLarge" && answer.contains(limit), "{answer}");
            assert_eq!(wire.line().await, "");
        }
    })
    .await;
}

#[tokio::test]
async fn malformed_lines_cost_one_request_each() {
    check("idle", async |chat| {
        let deep = "[".repeat(3 * MIB) + &"]".repeat(3 * MIB);
        let tiny = vec![r#"{"kind":"text","name":"","text":""}"#; 200_000].join(",");
        // Quoted in an error, each of these would take six bytes.
        let wide = "\u{7f}".repeat(7 * MIB);
        let mut wire = chat.join("bad").await;
        for (line, expected) in [
            (("[".repeat(7 * MIB) + "\n").into_bytes(), "ParseError"),
            ((r#"{"a":"#.repeat(MIB) + "\n").into_bytes(), "ParseError"),
            (format!("{deep}\n").into_bytes(), "InvalidRequest"),
            (inject_with(&format!(r#""text":{deep}"#)).into_bytes(), "InvalidParams"),
            (inject_with(&format!(r#""text":"a","attachedContext":[{tiny}]"#)).into(), "TooLarge"),
            (inject_with(&format!(r#""{wide}":1"#)).into(), "InvalidParams"),
            (inject_with(&format!(r#""ttlSeconds":"{wide}""#)).into(), "InvalidParams"),
            (format!(r#"{{"jsonrpc":{{"2.0":"{wide}"}}}}{}"#, '\n').into(), "InvalidRequest"),
            (inject_with(r#""text":"\ud800""#).into_bytes(), "InvalidParams"),
            (b"{\"text\":\"\xff\xfe\xc0\x80\"}\n".to_vec(), "ParseError"),
            (b"\xff\xfe{\0}\0\n".to_vec(), "ParseError"),
            (inject_with(r#""text":"still here""#).into_bytes(), "ok"),
        ] {
            assert_eq!(wire.ask(&line).await, expected, "{}", line[..7].escape_ascii());
        }
    })
    .await;
}

#[tokio::test]
async fn a_thousand_strangers_lose_their_seats() {
    check("idle", async |chat| {
        let mut wires = Vec::new();
        for index in 0..1000 {
            let mut wire = chat.dial().await;
            // Half of them stop in the middle of a line.
            wire.write("{".repeat(index % 2 * 60_000)).await;
            wires.push(wire);
        }
        let verdicts = tally(join_all(wires.iter_mut().map(|wire| wire.ask(""))).await);
        let (evicted, timed_out) = (verdicts["RateLimited"], verdicts["NotInitialized"]);
        assert!(evicted + timed_out == 1000 && timed_out > 0, "{verdicts:?}");
        wires
    })
    .await;
}

#[tokio::test]
async fn a_thousand_idle_members_lock_nobody_out() {
    check("idle", async |chat| {
        let mut wires = Vec::new();
        for _ in 0..1000 {
            let mut wire = chat.join("bad").await;
            wire.write("{".repeat(65_000)).await;
            wires.push(wire);
        }
        for wire in &mut wires[..1000 - 256] {
            assert_eq!(wire.ask("").await, "RateLimited");
        }
        wires
    })
    .await;
}

#[tokio::test]
async fn a_peer_that_never_reads_is_cut_off() {
    check("idle", async |chat| {
        // Each of these two-byte lines earns an error a hundred times its size.
        let lines = "x\n".repeat(MIB);
        let mut wire = chat.join("bad").await;
        let mut written = 0;
        while wire.write(&lines).await {
            written += lines.len();
            assert!(written < 16 * MIB, "the broker reads on");
        }
    })
    .await;
}

#[tokio::test]
async fn a_flood_is_answered_and_mostly_refused() {
    check("busy", async |chat| {
        const COUNT: usize = 20_000;
        let Wire(stream) = chat.join("bad").await;
        let (reader, mut writer) = tokio::io::split(stream);
        let flood: String =
            (0..COUNT).map(|index| inject_with(&format!(r#""text":"{index}""#))).collect();
        let read = async {
            let (mut lines, mut verdicts) = (BufReader::new(reader).lines(), Vec::new());
            while verdicts.len() < COUNT {
                verdicts.push(verdict(&lines.next_line().await.unwrap().unwrap()));
            }
            tally(verdicts)
        };
        let (_, verdicts) =
            in_time(async { tokio::join!(writer.write_all(flood.as_bytes()), read) }).await;
        assert!(verdicts["ok"] >= 1000 && verdicts["RateLimited"] > 0, "{verdicts:?}");
    })
    .await;
}

#[tokio::test]
async fn many_full_frames_at_once_take_turns() {
    check("busy", async |chat| {
        let data = "iVBORw0KGgoA".to_owned() + &"A".repeat(8 * MIB - 1024);
        let image = json!({"kind": "image", "mimeType": "image/png", "data": data});
        let line = request("inject", json!({"text": "", "id": "@", "attachedContext": [image]}));
        let (start, end) = line.split_once('@').unwrap();
        let send = async |index: usize| {
            let mut wire = chat.join("bad").await;
            wire.write(start).await;
            wire.write(index.to_string()).await;
            wire.ask(end).await
        };
        let mut verdicts = tally(join_all((0..12).map(send)).await);
        verdicts.retain(|verdict, _| !["QueueFull", "RateLimited"].contains(&verdict.as_str()));
        assert_eq!(verdicts.into_keys().collect::<Vec<_>>(), ["ok"]);
    })
    .await;
}
