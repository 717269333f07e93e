//! The folder of an agent that has been prestarted and is not accepted yet. Its draft says what to clean up
//! should the supervisor die.

use super::{RECORD, subfolders};
use crate::model::{Agent, parent_key};
use crate::os::files;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

pub const FILE: &str = "draft.json";

pub fn save(agent: &Agent) -> Result<()> {
    files::create_folder(&agent.folder)?;
    files::write(&agent.folder.join(FILE), &serde_json::to_vec(agent)?)
}

pub fn is_draft(folder: &Path) -> bool {
    folder.join(FILE).is_file() && !folder.join(RECORD).exists()
}

/// For an agent that has its record now. A draft beside a record means nothing, so a failure does not matter.
pub fn supersede(agent: &Agent) {
    fs::remove_file(agent.folder.join(FILE)).ok();
}

pub fn remove(agent: &Agent) -> Result<()> {
    let removed = files::absent_is_fine(fs::remove_dir_all(&agent.folder));
    removed.map(drop).with_context(|| format!("Cannot remove {}", agent.folder.display()))
}

/// The storage folder may be shared with other programs, so a file counts only if it describes its own folder.
fn read(folder: &Path) -> Option<Agent> {
    let agent: Agent = serde_json::from_slice(&fs::read(folder.join(FILE)).ok()?).ok()?;
    (folder.ends_with(&agent.id) && is_draft(folder)).then(|| Agent { folder: folder.to_owned(), ..agent })
}

fn all_in(parent: &Path) -> Result<Vec<Agent>> {
    Ok(subfolders(parent)?.iter().filter_map(|folder| read(folder)).collect())
}

pub fn of_parent(storage: &Path, parent: &str) -> Result<Vec<Agent>> {
    all_in(&storage.join(parent_key(parent)))
}

/// A batch has none.
pub fn of_all(storage: &Path) -> Result<Vec<Agent>> {
    let parents = subfolders(storage)?.into_iter().filter(|parent| !super::is_batch(parent));
    Ok(parents.map(|parent| all_in(&parent)).collect::<Result<Vec<_>>>()?.concat())
}
