//! Builds the release command line for every platform.

use std::{fs, path::PathBuf};

use anyhow::Result;

use crate::{
    cross::Platform,
    dist,
    shell::{Run, command},
    tools,
};

pub const LICENSES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// Builds the release binary for `platform` and returns its path.
pub fn cli_binary(platform: Platform) -> Result<PathBuf> {
    platform.cargo_build()?.args(["--release", "--package=chatpipe-cli"]).run()?;
    let file = if platform == Platform::Windows { "chatpipe.exe" } else { "chatpipe" };
    Ok(platform.output_dir("release").join(file))
}

/// Writes one archive for each platform, with the binary and the licences.
pub fn run() -> Result<()> {
    for platform in Platform::ALL {
        let binary = cli_binary(platform)?;
        let stem = format!("chatpipe-{}-{}", env!("CARGO_PKG_VERSION"), platform.name());
        if platform == Platform::Windows {
            tools::apt(&["zip"])?;
            let archive = dist::dir()?.join(format!("{stem}.zip"));
            // `zip` would add to an older archive.
            let _ = fs::remove_file(&archive);
            command("zip").arg("-qjX").arg(archive).args(LICENSES).arg(binary).run()?;
        } else {
            let mut tar = command("tar");
            tar.arg("-czf").arg(dist::dir()?.join(format!("{stem}.tar.gz")));
            tar.args(["--owner=0", "--group=0", "--numeric-owner"]).args(LICENSES);
            tar.arg("-C").arg(platform.output_dir("release")).arg("chatpipe").run()?;
        }
    }
    Ok(())
}
