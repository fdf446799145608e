//! The Kotlin, Ruby and Swift bindings.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::{VERSION, c, copy_into, fresh_dir, zip_to_dist};
use crate::{cross::Platform, shell::Run, tools};

const KOTLIN: &[&str] = &["kotlin=2.3.20", "openjdk=17"];

/// Lets `program` find `java`, `kotlinc` and `ruby`, with the bindings' needs on its `CLASSPATH`.
pub fn provide(program: &mut Command) -> Result<&mut Command> {
    tools::apt(&["libjna-java", "ruby", "ruby-ffi"])?;
    let java = tools::conda("kotlin", KOTLIN)?.join("lib/jvm");
    Ok(program
        .path_first(&java.join("bin"))
        .path_first(&kotlin_home()?.join("bin"))
        .env("JAVA_HOME", java)
        .env("CLASSPATH", env::join_paths(jars()?)?))
}

/// What the Kotlin bindings need.
pub fn jars() -> Result<[PathBuf; 3]> {
    let lib = kotlin_home()?.join("lib");
    let jna = "/usr/share/java/jna.jar".into();
    Ok([lib.join("kotlin-stdlib.jar"), lib.join("kotlinx-coroutines-core-jvm.jar"), jna])
}

fn kotlin_home() -> Result<PathBuf> {
    Ok(tools::conda("kotlin", KOTLIN)?.join("libexec/kotlin"))
}

/// A folder laid out as the release archive is, with this machine's development library.
pub fn installed() -> Result<PathBuf> {
    let dir = fresh_dir("uniffi")?;
    generate(&dir)?;
    add_library(Platform::Linux, &c::build_here("dev")?, &dir)?;
    Ok(dir)
}

/// Writes one archive with the bindings and every platform's library.
pub fn dist() -> Result<()> {
    let stem = format!("chatpipe-uniffi-{VERSION}");
    let dir = fresh_dir(&stem)?;
    generate(&dir)?;
    for platform in Platform::ALL {
        add_library(platform, &c::build_release(platform)?, &dir)?;
    }
    zip_to_dist(&dir, &stem)
}

/// Writes `kotlin/`, `ruby/` and `swift/`. A release library is stripped of what they are read from.
pub fn generate(dir: &Path) -> Result<()> {
    let library = c::build_here("dev")?.join(c::shared_library(Platform::Linux));
    c::generator().arg("bindings").arg(library).arg(dir).run()
}

fn add_library(platform: Platform, built: &Path, dir: &Path) -> Result<()> {
    copy_into(built.join(c::shared_library(platform)), &dir.join("lib"))
}
