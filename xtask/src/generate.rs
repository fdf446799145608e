//! The files that are generated from `schema/`.

use anyhow::Result;

use crate::shell::{Run, cargo};

/// Fails if a generated file is stale.
pub fn check() -> Result<()> {
    run(&["--check".to_owned()])
}

/// Runs the generator with `args`.
pub fn run(args: &[String]) -> Result<()> {
    let generator = ["run", "--quiet", "--package", "chatpipe-schema", "--features", "json-schema"];
    cargo().args(generator).arg("--").args(args).run()
}
