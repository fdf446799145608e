//! The blocking client, and the async one beneath it, against the real broker.

use std::{
    fs,
    sync::RwLock,
    thread,
    time::{Duration, Instant},
};

use chatpipe::{Attachment, ErrorKind, Message, Status, Wait, attach, blocking::Client};
use chatpipe_testing::{Activity, TestChat};
use serde_json::json;

const MINUTE: Duration = Duration::from_secs(60);
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

fn start() -> (TestChat, Client) {
    let chat = TestChat::start().unwrap();
    let client = Client::builder().pipe(chat.pipe()).token(chat.token()).build_blocking().unwrap();
    (chat, client)
}

fn delivered(text: &str) -> Message {
    Message::new(text).wait(Wait::Delivered)
}

fn texts(chat: &TestChat) -> Vec<String> {
    chat.turns().into_iter().flat_map(|turn| turn.messages).map(|message| message.text).collect()
}

fn wait_until_held(chat: &TestChat, count: usize) {
    let start = Instant::now();
    while chat.held() < count {
        assert!(start.elapsed() < 2 * MINUTE, "only {} are held", chat.held());
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_message_arrives_under_the_programs_name() {
    let (chat, client) = start();
    assert_eq!(client.connect().unwrap().protocol_version, 1);
    let receipt = client.inject(delivered("构建失败 🔔")).unwrap();
    assert_eq!((receipt.status, receipt.queued), (Status::Delivered, false));
    assert_eq!(texts(&chat), ["构建失败 🔔"]);
    assert!(chat.turns()[0].text.starts_with("[broker-"));
}

#[test]
fn a_wrong_token_is_not_retried() {
    let (chat, _) = start();
    let client = Client::builder().pipe(chat.pipe()).token("wrong").retry_for(Duration::MAX);
    let error = client.build_blocking().unwrap().inject("a").unwrap_err();
    assert_eq!((error.kind(), error.retryable()), (ErrorKind::Unauthorized, false));
}

#[test]
fn only_an_opened_caller_is_reached() {
    let (chat, _) = start();
    let caller = |id| Client::for_caller(Some(&json!({"vscode.conversationId": id}))).unwrap();
    let error = caller("an unopened chat").inject("a").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(error.hint().contains("--callers"), "{error}");
    caller(chat.caller_id()).inject(delivered("b")).unwrap();
    assert_eq!(texts(&chat), ["b"]);
}

#[test]
fn the_broker_may_go_and_come_back() {
    let (chat, client) = start();
    client.inject(delivered("a")).unwrap();
    chat.reopen().unwrap();
    client.inject(delivered("b")).unwrap();
    chat.close();
    assert_eq!(client.inject("lost").unwrap_err().kind(), ErrorKind::Unreachable);

    let mut closed = true;
    let reopen_meanwhile = || {
        if std::mem::take(&mut closed) {
            chat.reopen().unwrap();
        }
        false
    };
    client.with_retry_for(MINUTE).interruptible(reopen_meanwhile).inject(delivered("c")).unwrap();
    assert_eq!(texts(&chat), ["a", "b", "c"]);
}

#[test]
fn a_batch_keeps_its_order_through_the_rate_limit() {
    let limits = chatpipe::Limits { rate_per_second: 200, burst: 5, ..Default::default() };
    let chat = TestChat::start_with(limits).unwrap();
    chat.set_activity(Activity::Busy);
    let client = Client::builder().pipe(chat.pipe()).token(chat.token()).retry_for(MINUTE);
    let sent: Vec<_> = (0..40).map(|index| index.to_string()).collect();
    assert!(client.build_blocking().unwrap().inject_all(sent.clone()).iter().all(Result::is_ok));
    chat.set_activity(Activity::Free);
    chat.next_turn(MINUTE).unwrap();
    assert_eq!(texts(&chat), sent);
}

#[test]
fn threads_share_a_client_while_one_of_them_waits() {
    let (chat, client) = start();
    chat.set_activity(Activity::Busy);
    // Wine 8 can break a pipe when a thread that began a read on it ends, so senders stay.
    let staying = RwLock::new(());
    thread::scope(|scope| {
        let _until_the_end = staying.write().unwrap();
        let waiter = scope.spawn(|| client.inject(delivered("first")));
        wait_until_held(&chat, 1);
        for sender in 0..8 {
            let (client, staying) = (&client, &staying);
            scope.spawn(move || {
                for index in 0..25 {
                    let id = format!("{sender}.{index}");
                    assert_eq!(client.inject(Message::new(&id).id(&id)).unwrap().id, id);
                }
                drop(staying.read());
            });
        }
        wait_until_held(&chat, 201);
        chat.set_activity(Activity::Free);
        assert_eq!(waiter.join().unwrap().unwrap().status, Status::Delivered);
    });
    assert_eq!(texts(&chat).len(), 201);
}

#[test]
fn a_wait_can_be_interrupted_by_a_handler_that_sends() {
    let (chat, client) = start();
    chat.set_activity(Activity::Busy);
    let handler = || chat.held() == 1 && client.inject("from the handler").is_ok();
    let error = client.interruptible(handler).inject(delivered("waiting")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    chat.set_activity(Activity::Free);
    client.inject(delivered("after")).unwrap();
    assert_eq!(texts(&chat), ["waiting", "from the handler", "after"]);
}

#[tokio::test]
async fn blocking_works_on_a_runtimes_own_thread() {
    let (chat, client) = start();
    client.inject(delivered("a")).unwrap();
    drop(client);
    assert_eq!(texts(&chat), ["a"]);
}

#[test]
fn attachments_are_told_apart_and_accepted() {
    let (chat, client) = start();
    let (picture, log) = (chat.folder().join("shot"), chat.folder().join("log.png"));
    fs::write(&picture, PNG).unwrap();
    fs::write(&log, "no picture").unwrap();
    let made = [attach::image_file(picture), attach::path(&log), attach::path(chat.folder())];
    let made = made.map(Result::unwrap);
    assert!(matches!(&made[0], Attachment::Image { mime_type, .. } if mime_type == "image/png"));
    assert!(matches!(made, [_, Attachment::File { .. }, Attachment::Directory { .. }]));
    client.inject(made.into_iter().fold(delivered(""), Message::attach)).unwrap();
    assert_eq!(chat.turns()[0].attachments.len(), 3);

    for refused in [attach::image_file(log), attach::path(chat.folder().join("missing"))] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidParams);
    }
}
