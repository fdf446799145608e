//! Keeps attached paths inside the chat's folders.

use std::path::{Component, Path, PathBuf, Prefix};

/// `path` with its links followed, if it is a file (or a `directory`) inside one of `folders`.
pub(crate) fn resolve(path: &Path, directory: bool, folders: &[PathBuf]) -> Option<PathBuf> {
    // Merely looking at a network path makes Windows offer the user's credentials to that server.
    if is_network_or_device(path) && !folders.iter().any(|folder| path.starts_with(folder)) {
        return None;
    }
    let real = path.canonicalize().ok()?;
    let holds = |folder: &PathBuf| folder.canonicalize().is_ok_and(|it| real.starts_with(it));
    let right_kind = if directory { real.is_dir() } else { real.is_file() };
    (right_kind && folders.iter().any(holds)).then(|| dunce::simplified(&real).to_owned())
}

fn is_network_or_device(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(prefix))
        if !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)))
}
