//! Builds for other platforms from Linux, with a pinned toolchain of its own.

use std::{path::PathBuf, process::Command};

use anyhow::Result;

use crate::{
    shell::{Run, command, target_dir},
    tools,
};

const RUST: &[&str] = &["rust=1.96.0", "rust-src=1.96.0", "rust-std-aarch64-apple-darwin=1.96.0"];
const ZIG: &[&str] = &["ziglang==0.16.0", "cargo-zigbuild==0.24.1"];

/// As old as Rust allows, so that the binary runs wherever VS Code does.
const GLIBC: &str = "2.17";

/// A platform that releases are built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Linux,
    Windows,
    MacOs,
}

impl Platform {
    pub const ALL: [Self; 3] = [Self::Linux, Self::Windows, Self::MacOs];

    /// VS Code's name for it, which release files carry too.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux-x64",
            Self::Windows => "win32-x64",
            Self::MacOs => "darwin-arm64",
        }
    }

    pub fn triple(self) -> &'static str {
        match self {
            Self::Linux => "x86_64-unknown-linux-gnu",
            Self::Windows => "x86_64-pc-windows-gnu",
            Self::MacOs => "aarch64-apple-darwin",
        }
    }

    /// Where the results of a `debug` or `release` build land.
    pub fn output_dir(self, profile: &str) -> PathBuf {
        build_dir().join(self.triple()).join(profile)
    }

    /// `cargo SUBCOMMAND` for this platform. Only Windows can be linked this way.
    pub fn cargo(self, subcommand: &str) -> Result<Command> {
        let mut cargo = pinned_cargo()?;
        cargo.args([subcommand, "--locked", "--target", self.triple()]);
        if self == Self::Windows {
            tools::apt(&["gcc-mingw-w64-x86-64-win32"])?;
            // conda-forge has no standard library for this target.
            cargo.arg("-Zbuild-std");
        }
        Ok(cargo)
    }

    /// `cargo build` with a linker for this platform.
    pub fn cargo_build(self) -> Result<Command> {
        let target = match self {
            Self::Windows => return self.cargo("build"),
            Self::Linux => format!("{}.{GLIBC}", self.triple()),
            Self::MacOs => self.triple().to_owned(),
        };
        let mut cargo = pinned_cargo()?;
        cargo.path_first(&tools::python_env("zig", ZIG)?.join("bin"));
        cargo.args(["zigbuild", "--locked", "--target", &target]);
        Ok(cargo)
    }
}

fn build_dir() -> PathBuf {
    target_dir().join("cross")
}

fn pinned_cargo() -> Result<Command> {
    let bin = tools::conda("rust-cross", RUST)?.join("bin");
    let mut cargo = command(bin.join("cargo"));
    cargo.path_first(&bin).env("CARGO", bin.join("cargo")).env("CARGO_TARGET_DIR", build_dir());
    // Only `-Zbuild-std` needs it, but proc-macro2 and all above it are rebuilt when it changes.
    cargo.env("RUSTC_BOOTSTRAP", "1");
    // Rustup points this at the libraries of the toolchain that started xtask.
    cargo.env_remove("LD_LIBRARY_PATH");
    Ok(cargo)
}
