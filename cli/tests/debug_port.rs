//! `chatpipe debug-port`, run as a user or the extension runs it.

use std::{
    net::TcpListener,
    path::Path,
    process::{Command, Output},
};

use serde_json::{Value, json};

fn debug_port(home: &Path, args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_chatpipe"))
        .arg("debug-port")
        .args(args)
        .current_dir(home)
        .env("HOME", home)
        .env("USERPROFILE", home)
        .env("VSCODE_APPDATA", home.join("config"))
        .env_remove("VSCODE_PORTABLE")
        .output()
        .unwrap()
}

fn home_with(products: &[&str]) -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    for product in products {
        std::fs::create_dir_all(home.path().join("config").join(product)).unwrap();
    }
    home
}

#[test]
fn json_reports_each_step() {
    let home = home_with(&[]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for (action, named, changed, listening) in [
        ("status", None, false, false),
        ("on", Some(port), true, true),
        ("on", Some(port), false, true),
        ("status", Some(port), false, true),
        ("off", None, true, true),
        ("off", None, false, false),
    ] {
        let args = [action, "--json", "--argv-json", "argv.json", "--cdp-port", &port.to_string()];
        let report: Value = serde_json::from_slice(&debug_port(home.path(), &args).stdout).unwrap();
        let expected = json!({
            "argvJson": "argv.json", "port": named, "changed": changed, "listening": listening,
        });
        assert_eq!(report, expected, "{action}");
    }
}

#[test]
fn the_only_install_is_chosen_and_the_risk_is_stated() {
    let home = home_with(&["Code - Insiders"]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let output = debug_port(home.path(), &["on", "--cdp-port", &port]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("can control VS Code"), "{output:?}");
    let written = std::fs::read_to_string(home.path().join(".vscode-insiders/argv.json")).unwrap();
    assert!(written.contains(&format!(r#""remote-debugging-port": "{port}""#)), "{written}");
}

#[test]
fn several_installs_or_none_are_refused() {
    for (products, expected) in [
        (&["Code", "Code - Insiders"][..], "argv.json (VS Code Insiders)"),
        (&[], "found no desktop VS Code"),
    ] {
        let home = home_with(products);
        let output = debug_port(home.path(), &["on"]);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success());
        assert!(message.contains(expected) && message.contains("--argv-json"), "{message}");
        assert!(!home.path().join(".vscode").exists());
    }
}
