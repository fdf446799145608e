//! The gates on a message's content, and on how much a client may send.

use super::*;
use crate::backend::TurnAttachment;

#[test]
fn bad_content_is_refused_by_name() {
    let attach = |attachment: Value| json!({ "text": "", "attachedContext": [attachment] });
    let image =
        |mime_type, data| attach(json!({ "kind": "image", "mimeType": mime_type, "data": data }));
    let note = json!({ "kind": "text", "name": "n", "text": "12345" });
    for (params, kind, field) in [
        (json!({ "text": " \x1b[0m\n" }), "InvalidParams", "`text`"),
        (json!({ "text": "x".repeat(17) }), "TooLarge", "`text`"),
        (json!({ "text": "x".repeat(12), "attachedContext": [note] }), "TooLarge", "`text`"),
        (
            json!({ "text": "", "attachedContext": [note, note, note] }),
            "TooLarge",
            "`attachedContext`",
        ),
        (json!({ "text": "t", "label": "长".repeat(129) }), "InvalidParams", "`label`"),
        (json!({ "text": "t", "id": " " }), "InvalidParams", "`id`"),
        (json!({ "text": "t", "topic": "a\0" }), "InvalidParams", "`topic`"),
        (json!({ "text": "t", "ttlSeconds": 0 }), "InvalidParams", "`ttlSeconds`"),
        (image("image/svg+xml", "PHN2Zz4="), "InvalidParams", "[0].mimeType"),
        (image("image/png", "PHN2Zz4="), "InvalidParams", "[0].data"),
        (attach(json!({ "kind": "directory", "path": "/" })), "InvalidParams", "[0].path"),
    ] {
        let mut rig = Rig::new(limited(json!({ "maxTextBytes": 16, "maxAttachments": 2 })));
        assert_eq!(rig.send(params), kind, "{field}");
        assert!(rig.last_reply().unwrap_err().message.contains(field), "{field}");
        assert_eq!((rig.turns.len(), &*rig.audit[0].event), (0, "refused"));
        assert_eq!(
            rig.send(json!({ "text": "x".repeat(16), "label": "长".repeat(128) })),
            "accepted"
        );
        assert_eq!(rig.send(image("image/png", "iVBO\nRw==\n")), "accepted");
    }
}

#[test]
fn a_path_must_lie_inside_the_chats_folders_when_accepted_and_when_sent() {
    let scratch = tempfile::tempdir().unwrap();
    let root = dunce::canonicalize(scratch.path()).unwrap();
    let (folder, secret) = (root.join("work"), root.join("work-secret"));
    std::fs::create_dir(&folder).unwrap();
    for file in [folder.join("kept"), folder.join("swapped"), secret.clone()] {
        std::fs::write(file, "content").unwrap();
    }
    let mut rig = Rig::busy(allowing_all());
    rig.update(|chat| chat.folders = vec![folder.clone()]);
    let file =
        |path: &str| json!({ "text": "", "attachedContext": [{ "kind": "file", "path": path }] });
    for path in [secret.to_str().unwrap(), "../work-secret", "missing", "."] {
        assert_eq!(rig.send(file(path)), "InvalidParams", "{path}");
    }
    assert_eq!([rig.send(file("swapped")), rig.send(file("kept"))], ["accepted"; 2]);

    std::fs::remove_file(folder.join("swapped")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&secret, folder.join("swapped")).unwrap();
    assert_eq!(rig.send(file("./swapped")), "InvalidParams");
    rig.set(Activity::Free);
    assert_eq!(rig.turns[0].attachments, [TurnAttachment::File(folder.join("kept"))]);
    assert_eq!(rig.reviews(), [ReviewReason::Attachment]);
}

#[test]
fn each_client_has_its_own_rate() {
    let mut rig = Rig::busy(limited(json!({ "ratePerSecond": 10, "burst": 3 })));
    let answers = ["1", "2", "3", "4"].map(|text| rig.send(text));
    assert_eq!(answers, ["accepted", "accepted", "accepted", "RateLimited"]);
    assert_eq!(rig.last_reply().unwrap_err().data.retry_after_ms, Some(100));
    assert_eq!(rig.send_as("other", "1"), "accepted");
    rig.wait(100);
    assert_eq!([rig.send("4"), rig.send("5")], ["accepted", "RateLimited"]);
}

/// How many messages of `bytes` each `client` can add.
fn fill(rig: &mut Rig, client: &str, bytes: usize) -> usize {
    let message = |id: usize| json!({ "text": "x".repeat(bytes), "id": id.to_string() });
    (0..).take_while(|id| rig.send_as(client, message(*id)) != "QueueFull").count()
}

#[test]
fn no_client_can_take_all_the_room() {
    for limits in [json!({ "maxHeld": 100 }), json!({ "maxHeldBytes": 1000 })] {
        let mut rig = Rig::busy(limited(limits));
        assert_eq!(
            ["a", "b", "c", "d", "e", "f"].map(|it| fill(&mut rig, it, 10)),
            [75, 18, 5, 1, 1, 0]
        );
        assert!(rig.last_reply().unwrap_err().data.retryable);
    }
}

#[test]
fn unapproved_clients_share_a_quarter_of_the_room() {
    let options = limited(json!({ "maxHeld": 100 }));
    let mut rig = Rig::busy(OpenOptions { allow_all: false, allow: vec!["ci".into()], ..options });
    assert_eq!(
        ["a", "b", "c", "d", "e", "ci"].map(|it| fill(&mut rig, it, 1)),
        [18, 5, 1, 1, 0, 56]
    );
}

#[test]
fn a_full_outbox_still_takes_a_replacement() {
    let mut rig = Rig::busy(limited(json!({ "maxHeld": 1 })));
    rig.send(json!({ "text": "old", "topic": "t" }));
    assert_eq!(rig.send(json!({ "text": "new", "topic": "u" })), "QueueFull");
    assert_eq!(rig.send(json!({ "text": "new", "topic": "t" })), "accepted");
}

#[test]
fn requests_that_wait_are_capped() {
    let mut rig = Rig::busy(limited(json!({ "maxHeld": 1 })));
    let answers =
        [(); 5].map(|()| rig.send(json!({ "text": "t", "id": "x", "wait": "delivered" })));
    assert_eq!(answers, ["waiting", "waiting", "waiting", "waiting", "QueueFull"]);
}
