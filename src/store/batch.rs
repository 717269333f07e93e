//! A batch: `batch.json` in a parent's folder, beside an agent for each item.

use super::{each_in, is_batch, subfolders};
use crate::model::{Agent, AgentId, Millis, derived_id};
use crate::os::files;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

const MANIFEST: &str = "batch.json";
/// There from a command's first start until one has seen the end of its list. The items alone cannot tell that.
const UNFINISHED: &str = "unfinished";

/// What gives an item's answer its meaning. Answers to one definition never stand in for another's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub task: String,
    pub cwd: PathBuf,
    pub template: Option<String>,
    pub worktree: Option<bool>,
    pub check: Option<String>,
    pub schema: Option<Value>,
}

impl Definition {
    /// Part of a batch's default name, so it must stay the same in every release.
    pub fn fingerprint(&self) -> Result<String> {
        Ok(derived_id(&[&serde_json::to_string(self)?])[..6].to_owned())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    /// Random, so that no two batches' items share an id, which also marks their processes.
    pub id: String,
    pub name: String,
    pub parent: String,
    pub created_at: Millis,
    pub definition: Definition,
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Batch {
    /// Stores this batch, unless one is in its place already. Returns the one that is stored.
    pub fn open(self) -> Result<Batch> {
        files::create_folder(&self.folder)?;
        if let Some(found) = Batch::read(&self.folder)? {
            // One that never got an item, perhaps for a slip in its flags, does not hold its name.
            if found.definition == self.definition || found.has_items()? {
                return Ok(found);
            }
            found.remove()?;
            return self.open();
        }
        let create = || -> std::io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(&serde_json::to_vec_pretty(&self)?)?;
            files::sync(draft.as_file())?;
            draft.persist_noclobber(self.folder.join(MANIFEST)).map(drop).map_err(|error| error.error)
        };
        match create() {
            Ok(()) => Ok(self),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.open(),
            Err(error) => Err(error).with_context(|| format!("Cannot write {}", self.folder.join(MANIFEST).display())),
        }
    }

    /// One that has no item yet can lose its name to another command.
    pub fn check_is_stored(&self) -> Result<()> {
        let is_stored = Batch::read(&self.folder)?.is_some_and(|stored| stored.id == self.id);
        ensure!(is_stored, "Another command has taken or removed the batch \"{}\". Pick another --name.", self.name);
        Ok(())
    }

    fn read(folder: &Path) -> Result<Option<Batch>> {
        let file = folder.join(MANIFEST);
        let bytes = files::absent_is_fine(std::fs::read(&file));
        let Some(bytes) = bytes.with_context(|| format!("Cannot read {}", file.display()))? else { return Ok(None) };
        let batch = serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is damaged; restore it, or delete its folder", file.display()))?;
        Ok(Some(Batch { folder: folder.to_owned(), ..batch }))
    }

    /// Oldest first, with a warning for each that cannot be read.
    pub fn all(storage: &Path) -> Result<(Vec<Batch>, Vec<String>)> {
        let (mut batches, mut warnings) = (Vec::new(), Vec::new());
        for folder in subfolders(storage)?.iter().filter(|folder| is_batch(folder)) {
            match Batch::read(folder) {
                Ok(batch) => batches.extend(batch),
                Err(error) => warnings.push(format!("{error:#}.")),
            }
        }
        batches.sort_by_key(|batch| batch.created_at);
        Ok((batches, warnings))
    }

    /// It does not depend on the item's place in the list. `repeat` counts the equal items before it.
    pub fn item_id(&self, item: &str, repeat: u32) -> AgentId {
        derived_id(&[&self.id, item, &repeat.to_string()]).into()
    }

    /// One at a time and in no order, since there may be very many. Returns the warnings.
    pub fn each_item(&self, visit: impl FnMut(Agent) -> Result<()>) -> Result<Vec<String>> {
        each_in(&self.folder, "", visit)
    }

    pub fn items_with_id(&self, start: &str) -> Result<Vec<Agent>> {
        let mut found = Vec::new();
        each_in(&self.folder, start, |agent| {
            found.push(agent);
            Ok(())
        })?;
        Ok(found)
    }

    pub fn has_items(&self) -> Result<bool> {
        let mut entries = self.folder.read_dir().with_context(|| format!("Cannot read {}", self.folder.display()))?;
        Ok(entries.any(|entry| entry.is_ok_and(|entry| entry.path().is_dir())))
    }

    pub fn is_unfinished(&self) -> bool {
        self.folder.join(UNFINISHED).exists()
    }

    pub fn set_unfinished(&self, is_unfinished: bool) -> Result<()> {
        let file = self.folder.join(UNFINISHED);
        if is_unfinished {
            return files::write(&file, b"");
        }
        let removed = files::absent_is_fine(std::fs::remove_file(&file));
        removed.map(drop).with_context(|| format!("Cannot remove {}", file.display()))
    }

    /// Its items must have been removed.
    pub fn remove(&self) -> Result<()> {
        self.set_unfinished(false)?;
        let file = self.folder.join(MANIFEST);
        files::absent_is_fine(std::fs::remove_file(&file))
            .with_context(|| format!("Cannot remove {}", file.display()))?;
        super::remove_if_empty(&self.folder)
    }
}

#[test]
fn a_stored_batch_is_found_by_the_same_command_in_every_release() {
    let definition = Definition { task: "Do {}".into(), cwd: "/project".into(), ..Definition::default() };
    assert_eq!(definition.fingerprint().unwrap(), "dc5179");
    assert_eq!(crate::model::batch_parent(&definition.cwd, "job"), "offshoot-batch-99c9415688df5b91");
}
