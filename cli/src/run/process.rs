//! Stands between a command and whoever started us, so that neither sees a difference: signals
//! reach the command, and we end the way it did.

use std::{
    ffi::OsString,
    io,
    process::{ExitCode, ExitStatus},
};

use tokio::process::{Child, Command};

/// The command for `words`, found as a shell would find it.
pub fn command(words: &[OsString]) -> Command {
    let (program, arguments) = words.split_first().expect("clap requires a command");
    // Windows itself looks only for `.exe`, and `npm` and `npx` are `.cmd` files.
    #[cfg(windows)]
    let program = which::which(program).map_or_else(|_| program.clone(), OsString::from);
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// The name that people know the command by.
pub fn name(words: &[OsString]) -> String {
    let program = std::path::Path::new(&words[0]);
    program.file_stem().unwrap_or(&words[0]).to_string_lossy().into_owned()
}

/// The shell's exit code for a command that could not be started.
pub fn spawn_failure_code(error: &io::Error) -> u8 {
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

/// Starts `command`. Until [`wait`] returns, signals are the command's to handle.
pub fn spawn(mut command: Command) -> io::Result<Child> {
    signals::catch();
    let child = command.spawn();
    signals::pass_to(child.as_ref().ok().and_then(Child::id));
    child
}

/// Waits for the command to end.
pub async fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    let status = child.wait().await;
    signals::pass_to(None);
    status
}

/// Whether someone asked us to end while the command ran, and so is waiting for that.
pub fn was_interrupted() -> bool {
    signals::INTERRUPTED.load(std::sync::atomic::Ordering::SeqCst)
}

/// Ends this process as the command ended: by the same signal, or with the same code.
pub fn exit_as(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        signals::die_of(signal);
        return ExitCode::from(128 + signal as u8);
    }
    // A code on Windows does not fit `ExitCode`.
    std::process::exit(status.code().unwrap_or(1))
}

#[cfg(unix)]
mod signals {
    use std::{
        mem, ptr,
        sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst},
    };

    use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};

    const STARTING: i32 = 0;
    const ENDED: i32 = -1;

    pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    /// The command's process id, `STARTING` or `ENDED`.
    static CHILD: AtomicI32 = AtomicI32::new(STARTING);
    /// A signal that came while the command was starting.
    static EARLY: AtomicI32 = AtomicI32::new(0);

    pub fn catch() {
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM] {
            // SAFETY: all zeros is a valid `sigaction`, and `handle` is async-signal-safe.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut action);
                // What `nohup` or `&` made us ignore, the command must inherit as ignored.
                if action.sa_sigaction != libc::SIG_IGN {
                    action.sa_sigaction = handle as *const () as usize;
                    action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                    libc::sigaction(signal, &action, ptr::null_mut());
                }
            }
        }
    }

    pub fn pass_to(child: Option<u32>) {
        CHILD.store(child.map_or(ENDED, |id| id as i32), SeqCst);
        if let (Some(child), signal @ 1..) = (child, EARLY.swap(0, SeqCst)) {
            // SAFETY: the id is that of our child, which nobody has waited for yet.
            unsafe { libc::kill(child as i32, signal) };
        }
    }

    pub fn die_of(signal: c_int) {
        // SAFETY: these calls take plain values and are async-signal-safe system calls.
        unsafe {
            // Our core dump would replace the command's, and would hold the token.
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }

    extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        if matches!(signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM) {
            INTERRUPTED.store(true, SeqCst);
        }
        match CHILD.load(SeqCst) {
            STARTING => EARLY.store(signal, SeqCst),
            ENDED => die_of(signal),
            // The terminal has sent it to the command too, and many take a second as "abort".
            _ if matches!(signal, SIGINT | SIGQUIT) && is_from_keyboard(info) => {}
            // SAFETY: `kill` takes plain values and is async-signal-safe.
            child => _ = unsafe { libc::kill(child, signal) },
        }
    }

    #[cfg(target_os = "linux")]
    fn is_from_keyboard(info: *const libc::siginfo_t) -> bool {
        // SAFETY: the kernel passes a valid `siginfo_t` to an `SA_SIGINFO` handler.
        unsafe { (*info).si_code == libc::SI_KERNEL }
    }

    /// Other systems do not mark the terminal's signals, but only its foreground group gets them.
    #[cfg(not(target_os = "linux"))]
    fn is_from_keyboard(_: *const libc::siginfo_t) -> bool {
        // SAFETY: both calls take plain values and are async-signal-safe.
        (0..3).any(|fd| unsafe { libc::tcgetpgrp(fd) == libc::getpgrp() })
    }
}

/// The console gives Ctrl+C and Ctrl+Break to every process on it, so we only have to survive them.
#[cfg(windows)]
mod signals {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

    pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

    pub fn catch() {
        // SAFETY: `handle` lives as long as the process and may run on any thread.
        unsafe { SetConsoleCtrlHandler(Some(handle), 1) };
    }

    pub fn pass_to(child: Option<u32>) {
        if child.is_none() {
            // SAFETY: this removes the handler that `catch` added.
            unsafe { SetConsoleCtrlHandler(Some(handle), 0) };
        }
    }

    extern "system" fn handle(_: u32) -> i32 {
        INTERRUPTED.store(true, SeqCst);
        1
    }
}
