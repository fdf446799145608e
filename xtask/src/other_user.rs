//! Runs the tests that act as two Unix users, which takes root.

use anyhow::Result;

use crate::shell::{Run, cargo, is_root};

pub fn run() -> Result<()> {
    // Cargo leaves this test out of `--all-targets`, so the lint step does not see it.
    cargo().args(["clippy", "--locked", "--test=other_user", "--", "--deny=warnings"]).run()?;
    let mut test = cargo();
    if !is_root()? {
        test.args(["--config", r#"target.'cfg(unix)'.runner="sudo""#]);
    }
    test.args(["test", "--locked", "--test=other_user"]).run()
}
