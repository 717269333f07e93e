//! Where a parent's supervisor listens.

use crate::home::Home;
use crate::model::parent_key;
use crate::protocol::Endpoint;
use interprocess::local_socket::{GenericFilePath, Name, prelude::*};
use std::fs;
use std::path::{Path, PathBuf};

pub fn endpoint_file(home: &Home, parent: &str) -> PathBuf {
    home.live().join(format!("{}.json", parent_key(parent)))
}

pub fn lock_file(home: &Home, parent: &str) -> PathBuf {
    endpoint_file(home, parent).with_extension("lock")
}

/// The published address. It outlives a supervisor that was killed.
pub fn endpoint(home: &Home, parent: &str) -> Option<Endpoint> {
    serde_json::from_slice(&fs::read(endpoint_file(home, parent)).ok()?).ok()
}

pub fn socket_name(path: &Path) -> std::io::Result<Name<'_>> {
    path.to_fs_name::<GenericFilePath>()
}

/// Also one that is paused, or whose socket has been removed.
pub fn supervisor_lives(home: &Home, parent: &str) -> bool {
    let Some(address) = endpoint(home, parent) else { return false };
    let is_held = |lock: fs::File| matches!(lock.try_lock_shared(), Err(fs::TryLockError::WouldBlock));
    // In a copy of an agent folder the lock is free, while the original's supervisor still answers.
    fs::File::open(lock_file(home, parent)).is_ok_and(is_held)
        || socket_name(&address.socket).and_then(LocalSocketStream::connect).is_ok()
}
