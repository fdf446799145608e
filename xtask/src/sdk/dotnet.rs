//! The NuGet package and the PowerShell module.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::Result;

use super::{VERSION, c, copy_into, fill_in, fresh_dir, zip_to_dist};
use crate::{
    cross::Platform,
    dist,
    shell::{Run, command},
    tools,
};

const TOOLS: &[&str] = &["dotnet-sdk=10.0.401", "powershell=7.6.6"];

/// What one build gives.
#[derive(Clone)]
pub struct Packages {
    /// A folder with `Chatpipe.<version>.nupkg`, for use as a NuGet source.
    pub feed: PathBuf,
    /// A folder with the module `Chatpipe`, for `PSModulePath`.
    pub modules: PathBuf,
}

/// Lets `program` find `dotnet` and `pwsh`, which then stay off the network and leave no servers.
pub fn provide(program: &mut Command) -> Result<&mut Command> {
    let prefix = tools::conda("dotnet", TOOLS)?;
    let dotnet = prefix.join("lib/dotnet");
    Ok(program
        .path_first(&prefix.join("bin"))
        .path_first(&dotnet)
        .env("DOTNET_ROOT", dotnet)
        .env("DOTNET_CLI_HOME", tools::dir()?.join("dotnet-home"))
        // NuGet would keep using an earlier build of the same version.
        .env("NUGET_PACKAGES", fresh_dir("nuget-cache")?)
        .env("POWERSHELL_UPDATECHECK", "Off")
        .env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false")
        .env("UseSharedCompilation", "false")
        .env("NuGetAudit", "false")
        .envs(
            [
                "DOTNET_CLI_TELEMETRY_OPTOUT",
                "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE",
                "DOTNET_NOLOGO",
                "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT",
                "MSBUILDDISABLENODEREUSE",
                "POWERSHELL_TELEMETRY_OPTOUT",
            ]
            .map(|name| (name, "1")),
        ))
}

/// A command for `dotnet`.
pub fn dotnet() -> Result<Command> {
    let mut dotnet = command("dotnet");
    provide(&mut dotnet)?;
    Ok(dotnet)
}

/// The packages, with this machine's development library.
pub fn installed() -> Result<Packages> {
    static DONE: OnceLock<Packages> = OnceLock::new();
    if let Some(packages) = DONE.get() {
        return Ok(packages.clone());
    }
    let packages = build("dotnet", &[(Platform::Linux, c::build_here("dev")?)])?;
    Ok(DONE.get_or_init(|| packages).clone())
}

/// Writes both packages, with every platform's library.
pub fn dist() -> Result<()> {
    let libraries = Platform::ALL.map(|platform| Ok((platform, c::build_release(platform)?)));
    let packages = build("dotnet-dist", &libraries.into_iter().collect::<Result<Vec<_>>>()?)?;
    copy_into(packages.feed.join(format!("Chatpipe.{VERSION}.nupkg")), &dist::dir()?)?;
    zip_to_dist(&packages.modules.join("Chatpipe"), &format!("chatpipe-powershell-{VERSION}"))
}

/// Builds in the folder `name`, around the native libraries in the given folders.
pub fn build(name: &str, libraries: &[(Platform, PathBuf)]) -> Result<Packages> {
    let dir = fresh_dir(name)?;
    let (feed, modules) = (dir.join("feed"), dir.join("modules"));
    let (runtimes, module) = (dir.join("runtimes"), modules.join("Chatpipe"));
    for (platform, built) in libraries {
        let runtime = match platform {
            Platform::Linux => "linux-x64",
            Platform::Windows => "win-x64",
            Platform::MacOs => "osx-arm64",
        };
        let library = built.join(c::shared_library(*platform));
        copy_into(&library, &runtimes.join(runtime).join("native"))?;
        // Every edition of PowerShell looks beside the assembly.
        copy_into(&library, &module)?;
    }

    let property = |name: &str, value: &Path| format!("-p:{name}={}", value.display());
    let mut pack = dotnet()?;
    pack.args(["pack", "sdk-ffi/dotnet/Chatpipe.csproj", &format!("-p:Version={VERSION}")]);
    pack.args([property("NativeRoot", &runtimes), property("RestoreSources", &dir)]);
    pack.arg("--artifacts-path").arg(dir.join("build")).arg("--output").arg(&feed).run()?;

    copy_into(dir.join("build/bin/Chatpipe/release_netstandard2.0/Chatpipe.dll"), &module)?;
    copy_into("sdk-ffi/powershell/Chatpipe.psm1", &module)?;
    fill_in("sdk-ffi/powershell/Chatpipe.psd1", &[], &module.join("Chatpipe.psd1"))?;
    Ok(Packages { feed, modules })
}
