//! Alone in its process, so that the fork copies no other test's threads or sockets.
#![cfg(target_os = "linux")]

use chatpipe::{Message, Wait, blocking::Client};
use chatpipe_testing::TestChat;

#[test]
fn parent_and_forked_child_both_go_on() {
    let chat = TestChat::start().unwrap();
    let client = Client::builder().pipe(chat.pipe()).token(chat.token()).build_blocking().unwrap();
    let delivered = |text| Message::new(text).wait(Wait::Delivered);
    client.inject(delivered("before")).unwrap();
    // SAFETY: the child uses only the client and glibc's allocator, and leaves by `_exit`.
    let status = unsafe {
        let child = libc::fork();
        if child == 0 {
            let failed = client.inject(delivered("child")).is_err();
            drop(client);
            libc::_exit(failed.into());
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status
    };
    assert_eq!(status, 0);
    client.inject(delivered("parent")).unwrap();
    let texts: Vec<_> = chat.turns().iter().map(|turn| turn.messages[0].text.clone()).collect();
    assert_eq!(texts, ["before", "child", "parent"]);
}
