//! A supervisor's socket, in a private folder of its own.

use super::address::socket_name;
use crate::os::{files, platform};
use crate::protocol::{Endpoint, ProcessLimits};
use anyhow::{Context, Result, anyhow, ensure};
use interprocess::local_socket::{ListenerOptions, tokio::Listener};
use std::path::Path;
use tempfile::TempDir;

/// As long as the name of a shared worker's socket, so that where this one fits, those do.
const NAME: &str = "socket";
/// What Node and macOS take.
const MAX_ADDRESS_BYTES: usize = 103;

/// The folder is removed when it is dropped.
pub fn open() -> Result<(Listener, Endpoint, TempDir)> {
    let mut outcome = Err(anyhow!("There is no place for a socket"));
    for place in platform::socket_places() {
        outcome = outcome.or_else(|_| {
            open_in(&place).with_context(|| {
                format!("Cannot make a socket in {}. Set TMPDIR to a short path that you can write", place.display())
            })
        });
    }
    outcome
}

fn open_in(place: &Path) -> Result<(Listener, Endpoint, TempDir)> {
    let folder = files::private_folder_in(place)?;
    let socket = platform::socket_path(folder.path(), NAME);
    ensure!(socket.to_str().is_some_and(|path| path.len() <= MAX_ADDRESS_BYTES), "the path is too long");
    let listener = ListenerOptions::new().name(socket_name(&socket)?).create_tokio()?;
    Ok((
        listener,
        Endpoint { socket, folder: folder.path().to_owned(), limits: ProcessLimits::of_this_process() },
        folder,
    ))
}
