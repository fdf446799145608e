//! Which texts are names and addresses, and where they lead.

use chatpipe_transport::{Address, NameError, PipeName};

fn name(text: &str) -> PipeName {
    PipeName::new(text).unwrap()
}

#[test]
fn names_are_measured_in_utf16_units() {
    for (text, expected) in [
        ("x".repeat(247), None),
        ("管".repeat(247), None),
        ("🔔".repeat(123) + "x", None),
        ("x".repeat(248), Some(NameError::Length)),
        ("🔔".repeat(124), Some(NameError::Length)),
        (String::new(), Some(NameError::Length)),
        (r"a\b".into(), Some(NameError::Character)),
        ("a\0b".into(), Some(NameError::Character)),
    ] {
        assert_eq!(PipeName::new(&text).err(), expected, "{text}");
    }
}

#[test]
fn case_makes_no_difference_in_any_script() {
    for (one, other) in [("Build", "bUILD"), ("ΟΔΟΣ", "οδοσ"), ("Сборка", "сборка"), ("ẞ", "ß")]
    {
        assert_eq!(name(one), name(other));
    }
    assert_ne!(name("build"), name("build "));
}

#[test]
fn a_name_and_its_address_parse_alike() {
    for text in ["build", "构建 🔔", "a/b", "..", "../../UNC/host/pipe/x", "end.", "end "] {
        let address = name(text).address();
        assert_eq!(Address::parse(text).as_ref(), Ok(&address));
        assert_eq!(Address::parse(address.as_str()), Ok(address));
    }
}

#[test]
fn remote_and_device_addresses_are_refused() {
    for text in [
        r"\\host\pipe\x",
        r"\\?\UNC\host\pipe\x",
        r"\\.\pipe\..\UNC\host\pipe\x",
        r"\\.\pipe\../UNC/host/pipe/x",
        r"\\.\pipe\",
        r"\\.\C:\file",
        r"C:\file",
    ] {
        assert!(Address::parse(text).is_err(), "{text}");
    }
}

/// Clients in other languages derive these too. The digests come from `sha256sum`.
#[test]
fn derived_names_are_pinned() {
    assert_eq!(
        PipeName::for_caller("abc").as_str(),
        "chatpipe-caller-58ec27774ed70867aac25b5dff6249d4"
    );
    let (plain, slashed) = (name("Build").address(), name("a/b").address());
    if cfg!(windows) {
        assert_eq!(plain.as_str(), r"\\.\pipe\Build");
        assert_eq!(slashed.as_str(), r"\\.\pipe\chatpipe-998d3ed8983acf3905221679bd780342");
    } else {
        assert!(plain.as_str().starts_with("/tmp/chatpipe-"));
        assert!(plain.as_str().ends_with("/3053677e4333a96b20ed76c662bca07f.sock"));
    }
}

#[cfg(unix)]
#[test]
fn a_path_that_no_socket_can_have_is_refused() {
    assert_eq!(Address::parse(&"/x".repeat(60)), Err(NameError::Address));
    assert_eq!(Address::parse("/a\0b"), Err(NameError::Address));
}
