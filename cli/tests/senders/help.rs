//! Help and completions.

use crate::support::*;

#[test]
fn help_has_examples() {
    for command in ["send", "run", "mcp", "doctor", "completions"] {
        let help = Home::new().chatpipe(&[command, "--help"]).feed("").expect(0, "").stdout;
        let (_, examples) = help.split_once("\nExamples").unwrap();
        assert!(examples.contains(&format!("chatpipe {command}")), "{help}");
    }
}

#[test]
fn every_shell_gets_a_script() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Home::new().chatpipe(&["completions", shell]).feed("").expect(0, "").stdout;
        assert!(script.contains("retry-for"), "{shell}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_a_flags_values() {
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=(chatpipe send --mode s) COMP_CWORD=3
        _chatpipe chatpipe s --mode
        echo "${COMPREPLY[@]}""#;
    let ended = Home::new().command("bash", &["-c", script, CHATPIPE]).feed("");
    assert_eq!(ended.expect(0, "").stdout, "steering\n");
}
