//! `chatpipe restart`: starts VS Code again once it has quit, which opens or closes its debug port.
//!
//! The extension runs this and quits VS Code only if it succeeds. It succeeds once a helper runs
//! that will outlive VS Code. The helper is this same command with `--plan`.

use std::{
    env,
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

/// A VS Code that still runs after this long was not quit after all, and must not come back later.
const PATIENCE_SECONDS: u32 = 120;

/// These say where VS Code keeps its data. Its other variables describe the process that quit.
const KEPT_VARIABLES: [&str; 2] = ["VSCODE_APPDATA", "VSCODE_PORTABLE"];

/// What to wait for, and what to start.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The id of VS Code's main process
    #[arg(long, value_name = "PID", required_unless_present = "plan")]
    after: Option<u32>,
    /// Be the helper. The plan is JSON in hex, which no command line has to quote
    #[arg(long, conflicts_with = "after")]
    plan: Option<String>,
    /// VS Code's absolute path and its arguments
    #[arg(last = true, required_unless_present = "plan")]
    command: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    after: u32,
    patience: u32,
    program: PathBuf,
    args: Vec<String>,
}

/// Runs the command.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(plan) = args.plan {
        return carry_out(&serde_json::from_slice(&hex::decode(plan)?)?);
    }
    let after = args.after.context("--after is missing")?;
    let (program, rest) = args.command.split_first().context("the command is missing")?;
    let plan =
        Plan { after, patience: PATIENCE_SECONDS, program: program.into(), args: rest.into() };
    ensure!(
        plan.program.is_absolute() && os::is_program(&plan.program),
        "{program} is not the absolute path of a program."
    );
    ensure!(os::is_running(after), "no process of yours has the id {after}.");
    let helper = env::current_exe().context("cannot find chatpipe's own path")?;
    os::start_helper(&helper, &hex::encode(serde_json::to_vec(&plan)?))
        .context("cannot start the restart helper")?;
    Ok(ExitCode::SUCCESS)
}

fn carry_out(plan: &Plan) -> anyhow::Result<ExitCode> {
    let deadline = Instant::now() + Duration::from_secs(plan.patience.into());
    while os::is_running(plan.after) {
        ensure!(Instant::now() < deadline, "VS Code did not quit.");
        thread::sleep(Duration::from_millis(100));
    }
    let mut command = silent(Command::new(&plan.program));
    // With ELECTRON_RUN_AS_NODE, which every extension inherits, VS Code would open no window.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_inherited = text.starts_with("ELECTRON_") || text.starts_with("VSCODE_");
        if is_inherited && !KEPT_VARIABLES.contains(&&*text) {
            command.env_remove(&name);
        }
    }
    if cfg!(windows) {
        command.env("ELECTRON_NO_ATTACH_CONSOLE", "1");
    }
    command.args(&plan.args).spawn().context("cannot start VS Code")?;
    Ok(ExitCode::SUCCESS)
}

fn silent(mut command: Command) -> Command {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

#[cfg(unix)]
mod os {
    use std::{
        io,
        os::unix::{fs::PermissionsExt, process::CommandExt},
        path::Path,
        process::Command,
    };

    pub fn is_program(path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    }

    pub fn is_running(pid: u32) -> bool {
        // SAFETY: signal 0 sends nothing. Ids below 1, which name groups, are left out.
        i32::try_from(pid).is_ok_and(|pid| pid > 0 && unsafe { libc::kill(pid, 0) } == 0)
    }

    /// In a session of its own, the helper gets no signal that is meant for VS Code's processes.
    pub fn start_helper(helper: &Path, plan: &str) -> anyhow::Result<()> {
        let mut command = super::silent(Command::new(helper));
        // SAFETY: `setsid` is async-signal-safe, and nothing else runs between fork and exec.
        unsafe {
            command.pre_exec(|| match libc::setsid() {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(()),
            });
        }
        command.args(["restart", "--plan", plan]).spawn()?;
        Ok(())
    }
}

#[cfg(windows)]
mod os {
    use std::{
        env,
        ffi::OsString,
        os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle},
        path::{Path, PathBuf},
        process::{Command, Stdio},
    };

    use anyhow::{Context, ensure};
    use windows_sys::Win32::{
        Foundation::WAIT_TIMEOUT,
        System::Threading::{OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject},
    };

    /// The command line comes from the environment, so PowerShell never parses it.
    const CREATE_THROUGH_WMI: &str = "$ErrorActionPreference = 'Stop'; \
        $hidden = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly \
        -Property @{ ShowWindow = [uint16]0 }; \
        $made = Invoke-CimMethod -ClassName Win32_Process -MethodName Create \
        -Arguments @{ CommandLine = $env:CHATPIPE_HELPER; ProcessStartupInformation = $hidden }; \
        exit $made.ReturnValue";

    pub fn is_program(path: &Path) -> bool {
        path.is_file()
    }

    pub fn is_running(pid: u32) -> bool {
        // SAFETY: `OpenProcess` returns null, or a handle that nothing else owns.
        let opened =
            unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_SYNCHRONIZE, 0, pid)) };
        OwnedHandle::try_from(opened).is_ok_and(|process| {
            // SAFETY: the handle stays open during the call.
            unsafe { WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_TIMEOUT }
        })
    }

    /// Every descendant of VS Code is in a job object that ends with it. A process that WMI
    /// creates descends from the WMI service instead.
    pub fn start_helper(helper: &Path, plan: &str) -> anyhow::Result<()> {
        let windows = PathBuf::from(env::var_os("SystemRoot").context("SystemRoot is not set")?);
        // A Windows path cannot hold a double quote.
        let mut line = OsString::from("\"");
        line.push(helper);
        line.push(format!("\" restart --plan {plan}"));
        let output = Command::new(windows.join(r"System32\WindowsPowerShell\v1.0\powershell.exe"))
            .args(["-NoProfile", "-NonInteractive", "-Command", CREATE_THROUGH_WMI])
            .env("CHATPIPE_HELPER", line)
            // Inherited from PowerShell 7, it would hide Windows PowerShell's own modules.
            .env_remove("PSModulePath")
            .stdin(Stdio::null())
            .output()
            .context("cannot run Windows PowerShell")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "WMI refused ({}): {}", output.status, complaint.trim());
        Ok(())
    }
}
