//! Offshoot's own git store, inside the user's git folder. Whatever is under the user's refs can be pushed, and
//! snapshots hold their untracked files, so all of Offshoot's refs and objects are here.
//!
//! It is a bare repository that also reads the user's objects. Nothing gets from here into the user's repository,
//! except through `Store::give`.

mod earlier;
mod objects;

use super::merge::config_for;
use super::{Git, line};
use crate::model::CommitId;
use crate::os::files;
use crate::workspace::disk;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = "offshoot-store";
/// Below it, each agent has a folder with a ref for each of its pins. They are plain files, and never packed.
const REFS: &str = "refs/offshoot";
/// The ref, among an agent's, that follows its own branch.
const TIP: &str = "tip";
/// A file for each agent that has given up a worktree, with the path of its folder.
const OWNERS: &str = "owners";

pub struct Store {
    user: Git,
    folder: PathBuf,
}

impl Store {
    /// For the user's repository, or one of its submodules.
    pub fn of(user: &Git) -> Store {
        Store { folder: user.common_folder().join(FOLDER), user: user.clone() }
    }

    /// The folder of its objects, which is made if it is not there.
    pub fn objects(&self) -> Result<PathBuf> {
        let objects = self.folder.join("objects");
        let borrowed = objects.join("info/alternates");
        if !borrowed.exists() {
            files::create_folder(&objects.join("info"))?;
            files::write(&borrowed, b"../../objects\n")?;
        }
        Ok(objects)
    }

    /// Keeps these commits, and all that they lead to, until their agents are forgotten.
    pub fn pin<'a>(&self, commits: impl IntoIterator<Item = (&'a str, &'a CommitId)>) -> Result<()> {
        let mut commits = commits.into_iter().peekable();
        let Some((_, first)) = commits.peek() else { return Ok(()) };
        self.furnish(first)?;
        self.hold_users_objects()?;
        for (agent, commit) in commits {
            let folder = self.refs_of(agent);
            if !self.has_pinned(agent, commit) {
                files::create_folder(&folder)?;
                fs::write(folder.join(&**commit), format!("{commit}\n"))
                    .with_context(|| format!("Cannot write to {}", folder.display()))?;
            }
        }
        Ok(())
    }

    pub fn has_pinned(&self, agent: &str, commit: &CommitId) -> bool {
        self.refs_of(agent).join(&**commit).metadata().is_ok_and(|found| found.len() > 0)
    }

    fn knows(&self, agent: &str) -> bool {
        self.refs_of(agent).exists()
    }

    pub fn pins(&self, agent: &str) -> Result<Vec<CommitId>> {
        let entries = files::absent_is_fine(fs::read_dir(self.refs_of(agent)))?.into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| name.bytes().all(|digit| digit.is_ascii_hexdigit())).map(CommitId::new).collect())
    }

    pub fn forget(&self, agent: &str) -> Result<()> {
        files::absent_is_fine(fs::remove_file(self.folder.join(OWNERS).join(agent)))?;
        disk::remove_folder(&self.refs_of(agent))
    }

    /// Several of Pi's agent folders can share a repository, and none of them sees the agents of another.
    pub fn name_owner(&self, agent: &str, folder: &Path) -> Result<()> {
        if !self.knows(agent) {
            return Ok(());
        }
        files::create_folder(&self.folder.join(OWNERS))?;
        files::write_unsynced(&self.folder.join(OWNERS).join(agent), folder.as_os_str().as_encoded_bytes())
    }

    /// The folders that `name_owner` was given, for the agents that are not forgotten.
    pub fn owners(&self) -> Result<Vec<PathBuf>> {
        let entries = files::absent_is_fine(fs::read_dir(self.folder.join(OWNERS)))?.into_iter().flatten().flatten();
        Ok(entries.filter_map(|entry| Some(disk::path_of(&fs::read(entry.path()).ok()?))).collect())
    }

    /// Where the agent's own branch was last seen.
    pub fn tip(&self, agent: &str) -> Result<Option<CommitId>> {
        let stored = files::absent_is_fine(fs::read(self.refs_of(agent).join(TIP)))?;
        Ok(stored.map(|id| CommitId::new(line(&id))))
    }

    /// `commit` has been pinned.
    pub fn set_tip(&self, agent: &str, commit: &CommitId) -> Result<()> {
        files::write(&self.refs_of(agent).join(TIP), format!("{commit}\n").as_bytes())
    }

    pub fn remove_tip(&self, agent: &str) -> Result<()> {
        Ok(files::absent_is_fine(fs::remove_file(self.refs_of(agent).join(TIP))).map(drop)?)
    }

    fn refs_of(&self, agent: &str) -> PathBuf {
        self.folder.join(REFS).join(agent)
    }

    fn agents(&self) -> Result<Vec<String>> {
        let entries = files::absent_is_fine(fs::read_dir(self.folder.join(REFS)))?.into_iter().flatten().flatten();
        Ok(entries.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    /// Makes it a repository that git can be run in. The length of an id tells which kind of hash that has.
    fn furnish(&self, any: &CommitId) -> Result<()> {
        let head = self.folder.join("HEAD");
        if head.exists() {
            return Ok(());
        }
        self.objects()?;
        files::create_folder(&self.folder.join(REFS))?;
        let config = config_for(any, "../config") + "[core]\n\tbare = true\n[gc]\n\tauto = 0\n";
        files::write(&self.folder.join("config"), config.as_bytes())?;
        files::write(&head, b"ref: refs/heads/none\n")
    }
}
