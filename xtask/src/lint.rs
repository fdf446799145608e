//! Lints the Rust and JavaScript, tests included.

use anyhow::Result;

use crate::{
    shell::{Run, cargo, root},
    tools,
};

/// Runs every linter, so that one run shows every finding.
pub fn run() -> Result<()> {
    // The build script of pyo3 asks the interpreter about itself.
    tools::python()?;
    let format = cargo().args(["fmt", "--all", "--check"]).run();
    let clippy = cargo()
        .args(["clippy", "--workspace", "--all-targets", "--locked", "--", "-D", "warnings"])
        .run();
    let eslint = eslint();
    format.and(clippy).and(eslint)
}

fn eslint() -> Result<()> {
    tools::npm_ci(root())?;
    tools::node_command("npx")?
        .args(["--no", "--", "eslint", "--config", "eslint.config.mjs", "--max-warnings=0", "."])
        .run()
}
