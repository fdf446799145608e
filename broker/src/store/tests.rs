//! The store on a real disk.

use std::fs;

use chatpipe_schema::{
    Mode,
    control::{MessageKey, ReviewReason},
};

use super::*;
use crate::{marker::Marker, message::Body};

fn format_1() -> (tempfile::TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("chat.sqlite");
    let script = [MIGRATIONS[0], include_str!("format-1.sql")].concat();
    Connection::open(&path).unwrap().execute_batch(&script).unwrap();
    (dir, path)
}

fn assert_whole(store: &Store) {
    let profile = store.profile().unwrap().unwrap();
    assert_eq!((&*profile.chat.title, profile.open, profile.callers), ("标题", true, true));
    assert_eq!(profile.pin.unwrap().name, "nightly");
    assert_eq!(Vec::from_iter(profile.decisions), [("ci".into(), true), ("spam".into(), false)]);

    let rows = store.rows().unwrap();
    let in_flight = Place::InFlight(Marker::parse("0123456789abcdef").unwrap());
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| (&*row.header.id, row.place.clone(), row.approved))),
        [
            ("a", Place::Held, true),
            ("b", in_flight, true),
            ("c", Place::Review(ReviewReason::Uncertain), false)
        ]
    );
    assert_eq!(
        (rows[0].header.topic.as_deref(), rows[0].header.expires),
        (Some("build"), Some(20))
    );
    assert_eq!(
        store.body(MessageKey(1)).unwrap().view(),
        "held\n\n[attached: /project/f]\n\n[attached: image/png]\n\n[attached: n]\nt"
    );
    assert_eq!(store.receipt(14, "ci", "done").unwrap().unwrap().mode, Mode::Steering);
}

#[test]
fn format_1_opens_whole() {
    let (_dir, path) = format_1();
    assert_whole(&Store::open(&path).unwrap());
}

#[test]
fn a_migration_applies_wholly_or_not_at_all() {
    let (_dir, path) = format_1();
    let migrate = |step| {
        Store::prepare(Connection::open(&path).unwrap(), &path, &[MIGRATIONS, &[step]].concat())
    };
    assert!(migrate("DELETE FROM messages; SELECT nonsense;").is_err());
    assert_whole(&Store::open(&path).unwrap());

    let store = migrate("ALTER TABLE receipts ADD COLUMN note TEXT;").unwrap();
    assert_eq!(store.format().unwrap(), MIGRATIONS.len() + 1);
    assert_whole(&store);
}

#[test]
fn a_corrupt_or_newer_store_is_refused_and_left_as_it_is() {
    type Case = (fn(&mut Vec<u8>), &'static str);
    let cases: [Case; 4] = [
        (|file| file[63] = 99, "Upgrade chatpipe"),
        (|file| file.fill(b'x'), "Move the file away"),
        (|file| file[8192..12288].fill(0xFF), "Move the file away"),
        (|file| file.truncate(6000), "Move the file away"),
    ];
    for (damage, hint) in cases {
        let (_dir, path) = format_1();
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        let failure = Store::open(&path).err().unwrap().failure(&path);
        assert!(
            failure.hint.starts_with(hint) && failure.message.contains("chat.sqlite"),
            "{failure}"
        );
        assert!(fs::read(&path).unwrap() == bytes, "the file was changed");
    }
}

fn insert(store: &Store, text: String) -> Result<bool> {
    let mut row = store.rows().unwrap().remove(0);
    row.header.key = MessageKey(9);
    store.insert(&row, Body { text, parts: Vec::new() })?;
    store.commit()
}

#[test]
fn a_full_store_keeps_what_it_had() {
    let (_dir, path) = format_1();
    let store = Store::open(&path).unwrap();
    store.connection.execute_batch("PRAGMA max_page_count = 8").unwrap();
    let error = insert(&store, "x".repeat(100_000)).unwrap_err();
    assert!(error.failure(&path).hint.starts_with("Free some disk space"));
    store.roll_back().unwrap();
    assert_whole(&store);
}

#[test]
fn erased_text_is_gone_from_the_disk_after_a_flush() {
    let (dir, path) = format_1();
    let is_on_disk = || {
        let mut files = fs::read_dir(&dir).unwrap().map(|it| fs::read(it.unwrap().path()).unwrap());
        files.any(|bytes| memchr::memmem::find(&bytes, b"confidential").is_some())
    };
    let store = Store::open(&path).unwrap();
    insert(&store, "confidential ".repeat(2000)).unwrap();
    store.flush().unwrap();
    assert!(is_on_disk());
    store.erase(MessageKey(9)).and_then(|()| store.commit()).unwrap();
    store.flush().unwrap();
    assert!(!is_on_disk());
}
