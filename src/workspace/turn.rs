//! The turn at a checkout's one queue. Whatever writes to the checkout holds it, in any supervisor, from before it
//! reads the changes until it has written them.

use super::git::Git;
use crate::os::job::try_lock;
use anyhow::Result;
use std::fs::File;

const LOCK: &str = "offshoot-queue.lock";

/// The turn lasts until this is dropped, or its process ends.
pub struct Turn {
    _lock: File,
}

pub fn take(user: &Git) -> Result<Turn> {
    Ok(Turn { _lock: user.job.lock(&user.git_folder.join(LOCK))? })
}

pub fn try_take(user: &Git) -> Result<Option<Turn>> {
    Ok(try_lock(&user.git_folder.join(LOCK), File::try_lock)?.map(|lock| Turn { _lock: lock }))
}
