use super::*;

const PORT: u16 = 19222;

fn file_with(content: impl AsRef<[u8]>) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("argv.json");
    fs::write(&path, content).unwrap();
    (folder, path)
}

/// Switches on twice and off twice. `$` stands for the entry.
#[track_caller]
fn check(start: &str, on: &str, off: &str) {
    let (_folder, path) = file_with(start);
    let on = on.replace('$', r#""remote-debugging-port": "19222""#);
    assert_eq!(read(&path).unwrap(), None);
    for (before, changed) in [(None, true), (Some(PORT), false)] {
        let expected = Switched { before, after: Some(PORT), changed };
        assert_eq!(switch_on(&path, Some(PORT)).unwrap(), expected);
        assert_eq!(fs::read_to_string(&path).unwrap(), on);
    }
    assert_eq!(read(&path).unwrap(), Some(PORT));
    for (before, changed) in [(Some(PORT), true), (None, false)] {
        assert_eq!(switch_off(&path).unwrap(), Switched { before, after: None, changed });
        assert_eq!(fs::read_to_string(&path).unwrap(), off);
    }
}

#[test]
fn comments_are_kept() {
    let start = "// top\n{\n\t// \"remote-debugging-port\": \"1\"\n\t\"a\": true // why\n}";
    let on = "// top\n{\n\t// \"remote-debugging-port\": \"1\"\n\t\"a\": true, // why\n\t$\n}";
    check(start, on, start);
}

#[test]
fn a_file_of_comments_alone_is_extended() {
    let start = "// top\n{\n\t// \"disable-hardware-acceleration\": true\n}";
    check(start, "// top\n{\n\t// \"disable-hardware-acceleration\": true\n\t$\n}", start);
}

#[test]
fn crlf_is_kept() {
    let start = "{\r\n  \"a\": 1\r\n}\r\n";
    check(start, "{\r\n  \"a\": 1,\r\n  $\r\n}\r\n", start);
}

#[test]
fn a_trailing_comma_is_kept() {
    let start = "{\n  \"a\": 1,\n}\n";
    check(start, "{\n  \"a\": 1,\n  $,\n}\n", start);
}

#[test]
fn a_bom_is_dropped_because_vs_code_would_ignore_the_file() {
    let start = "\u{FEFF}{\n  \"a\": 1,\n  \"remote-debugging-port\": \"19222\"\n}";
    check(start, "{\n  \"a\": 1,\n  $\n}", "{\n  \"a\": 1\n}");
}

#[test]
fn the_last_of_two_entries_counts_and_both_are_removed() {
    let start =
        "{\n  \"a\": 1,\n  \"remote-debugging-port\": \"1\",\n  \"remote-debugging-port\": \"\"\n}";
    check(start, "{\n  \"a\": 1,\n  \"remote-debugging-port\": \"1\",\n  $\n}", "{\n  \"a\": 1\n}");
}

#[test]
fn a_number_becomes_a_string_with_the_same_port() {
    let (_folder, path) = file_with(r#"{ "remote-debugging-port": 9333 }"#);
    assert_eq!(read(&path).unwrap(), None);
    assert_eq!(switch_on(&path, None).unwrap().after, Some(9333));
    assert_eq!(fs::read_to_string(&path).unwrap(), r#"{ "remote-debugging-port": "9333" }"#);
}

#[test]
fn a_missing_file_is_created_by_on_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(".vscode").join("argv.json");
    assert!(!switch_off(&path).unwrap().changed);
    assert!(!path.parent().unwrap().exists());
    switch_on(&path, Some(PORT)).unwrap();
    let written: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert_eq!(written, serde_json::json!({ "remote-debugging-port": "19222" }));
}

#[test]
fn a_file_that_vs_code_rejects_is_left_alone() {
    let utf16 = b"\xFF\xFE{\0}\0".as_slice();
    for (content, why) in [
        (b"{ \"a\": 1 \"b\": 2 }".as_slice(), "line 1"),
        (b"{ a: 1 }", "line 1"),
        (b"[]", "expected an object"),
        (utf16, "UTF-8"),
    ] {
        let (_folder, path) = file_with(content);
        let failure = switch_on(&path, Some(PORT)).unwrap_err();
        assert_eq!(failure.kind, FailureKind::InvalidInput);
        assert!(failure.message.contains(why), "{failure}");
        assert_eq!(fs::read(&path).unwrap(), content);
    }
}

#[test]
fn what_another_program_writes_meanwhile_is_kept() {
    // The file is first caught empty, as it is halfway through a save in place.
    let (_folder, path) = file_with("");
    let other_writer = std::sync::Once::new();
    let switched = rewrite(&path, |argv| {
        other_writer.call_once(|| fs::write(&path, r#"{"crash-reporter-id": "x"}"#).unwrap());
        Ok(argv.entries().is_empty().then(|| {
            argv.root.object_value_or_set().append(KEY, "19222".into());
            argv.root.to_string()
        }))
    });
    assert_eq!(switched.unwrap().after, Some(PORT));
    assert!(fs::read_to_string(&path).unwrap().contains(r#""crash-reporter-id": "x""#));
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, target) = file_with("{}");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    let link = folder.path().join("link.json");
    symlink(&target, &link).unwrap();
    switch_on(&link, Some(PORT)).unwrap();
    assert!(link.is_symlink());
    assert_eq!(read(&target).unwrap(), Some(PORT));
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
}
