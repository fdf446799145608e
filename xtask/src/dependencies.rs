//! Checks the crates that we depend on: their licences, duplicates, and whether they are used.

use anyhow::Result;

use crate::{
    shell::{Run, command},
    tools,
};

/// Runs both checkers, so that one run shows every finding.
pub fn run() -> Result<()> {
    let bin =
        tools::conda("cargo-checks", &["cargo-deny=0.19.0", "cargo-machete=0.9.1"])?.join("bin");
    // Advisories are left out: they change from day to day, and need the network.
    let deny = command(bin.join("cargo-deny"))
        .args(["--workspace", "--locked", "check", "licenses", "bans", "sources"])
        .run();
    let unused = command(bin.join("cargo-machete")).run();
    deny.and(unused)
}
