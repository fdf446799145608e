//! Checks the VS Code extension, tests it as users install it, and packages it for each platform.

use std::{fs, path::Path};

use anyhow::Result;

use crate::{
    cli_dist,
    cross::Platform,
    dist, e2e,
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
    package(&target_dir().join("debug/chatpipe"), &vsix, None)?;
    test.env("CHATPIPE_VSIX", vsix).arg("e2e/extension/*.test.mjs").run()
}

/// Writes one `.vsix` for each platform.
pub fn dist() -> Result<()> {
    tools::npm_ci(&root().join("extension"))?;
    for platform in Platform::ALL {
        let name = format!("chatpipe-{}-{}.vsix", env!("CARGO_PKG_VERSION"), platform.name());
        package(&cli_dist::cli_binary(platform)?, &dist::dir()?.join(name), Some(platform))?;
    }
    Ok(())
}

fn package(binary: &Path, vsix: &Path, platform: Option<Platform>) -> Result<()> {
    // A package that fails must not leave an older one to be tested or shipped.
    let _ = fs::remove_file(vsix);
    let mut node = tools::node_command("node")?;
    node.arg("extension/scripts/package.mjs").args([binary, vsix]);
    node.args(platform.map(Platform::name)).run()
}
