//! Names the state of the user's ignored files that a check's place would get.

use crate::change::verdict::CopiesId;
use crate::environment;
use crate::model::{Agent, Commits};
use crate::workspace::git::Git;
use crate::workspace::worktree::include::{self, Wanted};
use crate::workspace::worktree::output;
use anyhow::Result;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::PathBuf;
use walkdir::WalkDir;

/// Says which copies a check gets, so that agents with the same ones can share one reading.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Selection {
    /// The agent's own, which add to those of `.worktreeinclude`.
    patterns: Vec<String>,
    repositories: Vec<PathBuf>,
}

impl Selection {
    pub fn of(agent: &Agent, files: &Commits) -> Selection {
        Selection { patterns: agent.spec.copy.clone(), repositories: files.keys().cloned().collect() }
    }
}

/// The files that `.worktreeinclude` and an agent's own patterns name.
pub struct Sources {
    checkout: PathBuf,
    wanted: Wanted,
    virtualenvs: Vec<PathBuf>,
    /// All that git ignores in the checkout, as files and whole folders. The sources lie among these.
    pub ignored: Vec<PathBuf>,
}

impl Sources {
    pub fn find(user: &Git, Selection { patterns, repositories }: &Selection) -> Result<Sources> {
        let wanted = Wanted::read(&user.folder, patterns)?;
        let ignored = include::ignored(user, &wanted, repositories.iter().filter(|path| user.at(path).is_checkout()))?;
        let virtualenvs = environment::virtualenvs_among(&user.folder, patterns);
        Ok(Sources { checkout: user.folder.clone(), wanted, virtualenvs, ignored })
    }

    /// It changes with the name, size or time of any of them.
    pub fn id(&self) -> Result<CopiesId> {
        self.sum(false)
    }

    /// As `id`, but installed packages count only by their last install, and caches not at all. Those are slow to read,
    /// and tools write there whenever the user runs the project.
    pub fn glance(&self) -> Result<CopiesId> {
        self.sum(true)
    }

    fn sum(&self, is_glance: bool) -> Result<CopiesId> {
        let mut id = CopiesId::default();
        for top in self.virtualenvs.iter().chain(&self.ignored) {
            let start: PathBuf = self.checkout.join(top).components().collect();
            let mut walk = WalkDir::new(start).follow_root_links(false).into_iter();
            while let Some(entry) = walk.next() {
                let Ok(entry) = entry else { continue };
                let path = entry.path().strip_prefix(&self.checkout)?;
                if !entry.file_type().is_dir() {
                    if self.wanted.has(path, false) {
                        // A link to an outside file becomes a copy of that file.
                        let found = entry.path().metadata().ok().filter(|found| found.is_file());
                        add(&mut id, (path, found.map(|found| (found.len(), found.modified().ok()))));
                    }
                } else if is_glance {
                    let installed_at = environment::last_install(entry.path());
                    if installed_at.is_some() && self.wanted.has(path, true) {
                        add(&mut id, (path, installed_at));
                    }
                    if installed_at.is_some() || output::is_cache(entry.path()) {
                        walk.skip_current_dir();
                    }
                }
            }
        }
        Ok(id)
    }
}

/// Adds a fact to the id. It is a sum, so that the order in which a folder is listed does not matter.
pub fn add(id: &mut CopiesId, fact: impl Hash) {
    id.0 = id.0.wrapping_add(BuildHasherDefault::<DefaultHasher>::default().hash_one(fact));
}
