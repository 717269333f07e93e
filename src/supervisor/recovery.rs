//! Cleaning up after a supervisor that died. Whoever holds the parent's lease does it: the next supervisor, `tidy` or `rm`.

use super::prestart::boot::remove_draft;
use crate::home::{Home, config::Config};
use crate::ipc::address::supervisor_lives;
use crate::model::{AgentId, parent_key};
use crate::os::sweep::sweep;
use crate::store::{self, drafts, lease::Lease};
use crate::wording::note;
use anyhow::{Result, ensure};

/// `None` while a supervisor has the lease. Under it nothing can be resumed.
pub fn take_lease(home: &Home, parent: &str) -> Result<Option<Lease>> {
    if supervisor_lives(home, parent) { Ok(None) } else { Lease::acquire(home, parent) }
}

/// Ends the parent's processes and removes its drafts. Returns a warning for each thing that stays.
pub(super) async fn clean_up(home: &Home, config: &Config, parent: &str) -> Result<Vec<String>> {
    let storage = config.storage(home);
    let markers = store::ids(&storage, parent)?.iter().map(AgentId::to_string).chain([parent_key(parent)]).collect();
    let mut warnings = Vec::from_iter(sweep(markers, None).await.as_ref().map(note::sweep_failure));
    for draft in drafts::of_parent(&storage, parent)? {
        warnings.extend(remove_draft(&draft).err().map(|error| format!("{error:#}")));
    }
    Ok(warnings)
}

/// For a holder that is no supervisor. Only an address that was left behind proves a crash to it: a record that says
/// "running" may belong to another agent folder with the same storage.
pub async fn clean_up_if_crashed(home: &Home, config: &Config, parent: &str, lease: &Lease) -> Result<()> {
    if lease.clear_predecessor(home, parent)? {
        let warnings = clean_up(home, config, parent).await?;
        ensure!(warnings.is_empty(), warnings.join(" "));
    }
    Ok(())
}
