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

/// The published address. It outlives a supervisor that was killed.
pub fn endpoint(home: &Home, parent: &str) -> Option<Endpoint> {
    serde_json::from_slice(&fs::read(endpoint_file(home, parent)).ok()?).ok()
}

pub fn socket_name(path: &Path) -> std::io::Result<Name<'_>> {
    path.to_fs_name::<GenericFilePath>()
}

pub fn supervisor_listens(home: &Home, parent: &str) -> bool {
    endpoint(home, parent)
        .is_some_and(|address| socket_name(&address.socket).and_then(LocalSocketStream::connect).is_ok())
}
