//! A lock on an agent's conversation, for as long as the user has it open. It ends with the processes that hold it,
//! however they end, and needs no supervisor.

use crate::model::Agent;
use crate::os::{files, platform};
use anyhow::{Context, Result};
use std::fs::{File, TryLockError};

pub const FILE: &str = "open.lock";

pub struct OpenLock(File);

impl OpenLock {
    /// `None` while another process has it, or looks whether it is taken.
    pub fn take(agent: &Agent) -> Result<Option<OpenLock>> {
        let path = agent.folder.join(FILE);
        let failure = || format!("Cannot lock {}", path.display());
        let file = platform::private_file().write(true).create(true).open(&path).with_context(failure)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            other => other.with_context(failure).map(|()| Some(OpenLock(file))),
        }
    }

    /// A process that starts from now on keeps the lock, should this one be killed. Windows cannot do that.
    pub fn share_with_children(&self) -> Result<()> {
        #[cfg(unix)]
        rustix::io::fcntl_setfd(&self.0, rustix::io::FdFlags::empty()).context("Cannot pass the agent's lock on")?;
        Ok(())
    }

    /// A lock that cannot be read counts as taken.
    pub fn is_taken(agent: &Agent) -> bool {
        match files::absent_is_fine(File::open(agent.folder.join(FILE))) {
            Ok(Some(file)) => file.try_lock_shared().and_then(|()| file.unlock().map_err(TryLockError::Error)).is_err(),
            Ok(None) => false,
            Err(_) => true,
        }
    }
}

impl Drop for OpenLock {
    fn drop(&mut self) {
        // Closing alone would leave it with whatever the children have left running.
        self.0.unlock().ok();
    }
}
