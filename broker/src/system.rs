//! Owner-only files and folders, and the failure for what the operating system refuses.

use std::{
    fs::{self, OpenOptions},
    io,
    path::Path,
};

use chatpipe_schema::control::{Failure, FailureKind};

/// Options that create a file only its owner can read. On Windows its folder sees to that.
pub(crate) fn private_file() -> OpenOptions {
    #[allow(unused_mut, reason = "only Unix has a mode")]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Makes `dir` owner-only. Its parent is the user's choice, so one that exists is left as it is.
pub(crate) fn private_subdir(dir: &Path) -> io::Result<()> {
    if let Some(parent) = dir.parent().filter(|parent| !parent.exists()) {
        fs::create_dir_all(parent)?;
        chatpipe_transport::private_dir(parent)?;
    }
    chatpipe_transport::private_dir(dir)
}

/// The failure for an error met while trying to `action`.
pub(crate) fn failure(action: &str, error: &io::Error) -> Failure {
    let hint = "Mend that, and try again.";
    Failure::new(FailureKind::System, format!("cannot {action}: {error}"), hint)
}
