//! Tells from a host's, session's or chat's settings whether tools run without the user's approval.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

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
        Ok(Self(SETTINGS.into_iter().filter_map(judge).collect()))
    }
}
