//! The right to write one parent's records: a lock that its holder keeps for life. Only the holder publishes
//! or removes the parent's address.

use crate::home::Home;
use crate::ipc::address::{endpoint, endpoint_file, lock_file};
use crate::os::{files, platform};
use crate::protocol::Endpoint;
use anyhow::{Context, Result};
use std::fs::{self, TryLockError};
use std::path::PathBuf;

pub struct Lease {
    lock_file: PathBuf,
    endpoint_file: PathBuf,
    _lock: same_file::Handle,
}

impl Lease {
    /// `None` while another process holds it.
    pub fn acquire(home: &Home, parent: &str) -> Result<Option<Lease>> {
        files::create_folder(&home.live())?;
        let (endpoint_file, lock_file) = (endpoint_file(home, parent), lock_file(home, parent));
        let failure = || format!("Cannot lock {}", lock_file.display());
        loop {
            let mut options = platform::private_file();
            options.write(true).create(true).truncate(false);
            let file = platform::despite_readers(|| options.open(&lock_file)).with_context(failure)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                other => other.with_context(failure)?,
            }
            // The last holder removes the file as it leaves; a lock on that removed file would exclude nobody.
            let lock = same_file::Handle::from_file(file).with_context(failure)?;
            if same_file::Handle::from_path(&lock_file).is_ok_and(|current| current == lock) {
                return Ok(Some(Lease { lock_file, endpoint_file, _lock: lock }));
            }
        }
    }

    /// Removes the address and socket folder of a killed supervisor, and tells whether there was one.
    pub fn clear_predecessor(&self, home: &Home, parent: &str) -> Result<bool> {
        let Some(Endpoint { folder, .. }) = endpoint(home, parent) else { return Ok(false) };
        if folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("offshoot-")) {
            files::absent_is_fine(fs::remove_dir_all(&folder))
                .with_context(|| format!("Cannot remove {}", folder.display()))?;
        }
        self.withdraw()?;
        Ok(true)
    }

    pub fn publish(&self, endpoint: &Endpoint) -> Result<()> {
        files::write_unsynced(&self.endpoint_file, &serde_json::to_vec(endpoint)?)
    }

    pub fn withdraw(&self) -> Result<()> {
        let removed = files::absent_is_fine(platform::despite_readers(|| fs::remove_file(&self.endpoint_file)));
        removed.map(drop).with_context(|| format!("Cannot remove {}", self.endpoint_file.display()))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A lock file that stays is harmless: the next holder uses it.
        fs::remove_file(&self.lock_file).ok();
    }
}
