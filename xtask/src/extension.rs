//! Checks the VS Code extension, tests it as users install it, and packages it for each platform.

use std::{path::Path, process::Command};

use anyhow::Result;

use crate::{
    cli_dist,
    cross::Platform,
    dependencies, dist, e2e,
    shell::{Run, root, target_dir},
    tools,
};

/// Runs the linters and unit tests, then the UI tests on a `.vsix` with this machine's binary.
pub fn check() -> Result<()> {
    let folder = root().join("extension");
    tools::npm_ci(&folder)?;
    tools::node_command("npm")?.args(["run", "check"]).current_dir(folder).run()?;

    let mut test = e2e::node_test()?;
    let vsix = target_dir().join("chatpipe.vsix");
    packer(&target_dir().join("debug/chatpipe"), &vsix)?.run()?;
    test.env("CHATPIPE_VSIX", vsix).arg("e2e/extension/*.test.mjs").run()
}

/// Writes one `.vsix` for each platform. Each is installed alone, so it carries the notices too.
pub fn dist() -> Result<()> {
    tools::npm_ci(&root().join("extension"))?;
    let notices = dist::dir()?.join("THIRD-PARTY-NOTICES.txt");
    if !notices.exists() {
        dependencies::write_notices()?;
    }
    for platform in Platform::ALL {
        let name = format!("chatpipe-{}-{}.vsix", env!("CARGO_PKG_VERSION"), platform.name());
        let mut packer = packer(&cli_dist::cli_binary(platform)?, &dist::dir()?.join(name))?;
        packer.arg(platform.name()).arg(&notices).run()?;
    }
    Ok(())
}

fn packer(binary: &Path, vsix: &Path) -> Result<Command> {
    let mut node = tools::node_command("node")?;
    node.arg("extension/scripts/package.mjs").args([binary, vsix]);
    Ok(node)
}
