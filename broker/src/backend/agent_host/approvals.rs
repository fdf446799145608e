//! Tells from a host's, session's or chat's settings whether tools run without the user's approval.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

/// Each setting that decides this, and the JSON values under which the user is still asked. Any
/// other value, known or not, counts as approving.
const SETTINGS: [(&str, &[&str]); 8] = [
    ("globalAutoApproveEnabled", &["false"]),
    ("autoApprove", &[r#""default""#]),
    ("approvalMode", &[r#""manual""#]),
    ("mode", &[r#""interactive""#, r#""plan""#]),
    ("permissionMode", &[r#""default""#, r#""plan""#]),
    ("codex.permissionsPreset", &[r#""default""#]),
    ("codex.approvalPolicy", &[r#""on-request""#, r#""untrusted""#]),
    ("codex.sandboxMode", &[r#""read-only""#, r#""workspace-write""#]),
];

/// The setting that approves shell commands by name or by pattern.
const TERMINAL_RULES: &str = "terminalAutoApproveRules";

/// The agents whose settings those are.
const KNOWN_PROVIDERS: [&str; 3] = ["copilotcli", "claude", "codex"];

/// For each of those settings that is present, whether it approves tools.
#[derive(Default)]
pub struct Approvals(BTreeMap<&'static str, bool>);

impl Approvals {
    /// Applies a `configChanged` action.
    pub fn change(&mut self, mut changed: Self, replace: bool) {
        if replace {
            self.0.clear();
        }
        self.0.append(&mut changed.0);
    }

    /// Whether any level approves tools. An agent whose settings we do not know is taken to.
    pub fn any(levels: [&Self; 3], provider: &str) -> bool {
        let approves = |level: &Self| level.0.values().any(|&approves| approves);
        !KNOWN_PROVIDERS.contains(&provider) || levels.into_iter().any(approves)
    }
}

impl<'de> Deserialize<'de> for Approvals {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = BTreeMap::<String, &RawValue>::deserialize(deserializer)?;
        let judge = |(name, asking): (&'static str, &[&str])| {
            let value = values.get(name)?.get();
            Some((name, value != "null" && !asking.contains(&value)))
        };
        let rules =
            values.get(TERMINAL_RULES).map(|it| (TERMINAL_RULES, approves_every_command(it)));
        Ok(Self(SETTINGS.into_iter().filter_map(judge).chain(rules).collect()))
    }
}

/// Whether a rule, such as the pattern that matches anything, approves a command that nobody has
/// heard of. Patterns are JavaScript's.
fn approves_every_command(rules: &RawValue) -> bool {
    let rules: BTreeMap<String, Value> = serde_json::from_str(rules.get()).unwrap_or_default();
    let approving =
        rules.iter().filter(|(_, verdict)| **verdict == true || verdict["approve"] == true);
    approving
        .filter_map(|(rule, _)| rule.strip_prefix('/')?.rsplit_once('/'))
        .filter(|(pattern, _)| !pattern.is_empty())
        .filter_map(|(pattern, flags)| regress::Regex::with_flags(pattern, flags).ok())
        .any(|pattern| pattern.find("xqzjvkw").is_some())
}
