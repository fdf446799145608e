//! Runs the tests that act as two Unix users, which takes root.

use anyhow::Result;

use crate::{
    shell::{Run, cargo, is_root},
    tools,
};

pub fn run() -> Result<()> {
    // The workspace holds pyo3, whose build script asks the interpreter about itself.
    tools::python()?;
    // Cargo leaves this test out of `--all-targets`, so the lint step does not see it.
    // With `--workspace`, it finds the dependencies as that step has built them.
    let clippy = ["clippy", "--workspace", "--locked", "--test=other_user"];
    cargo().args(clippy).args(["--", "--deny=warnings"]).run()?;
    let mut test = cargo();
    if !is_root()? {
        test.args(["--config", r#"target.'cfg(unix)'.runner="sudo""#]);
    }
    test.args(["test", "--locked", "--test=other_user"]).run()
}
