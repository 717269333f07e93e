//! What `offshoot init` saves for one project, in `projects/` in home. All worktrees of a repository share it.

use super::{Home, read_text};
use crate::os::files;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use uuid::Uuid;

/// In a project's folder: Pi's settings, where a team can put Offshoot's too.
pub const SETTINGS: &str = ".pi/settings.json";

/// An absent command is left to the next place, and an empty one is turned off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct Commands {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teardown: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct Saved {
    /// Only for a person who reads the file.
    pub project: PathBuf,
    #[serde(flatten)]
    pub commands: Commands,
    /// Ignored files to copy into a worktree, as lines of `.worktreeinclude`.
    pub copy: Vec<String>,
    /// More paths that commands in a worktree may write to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<String>,
}

impl Saved {
    pub fn allow(&mut self, paths: &[String]) {
        for path in paths {
            if !self.writable.contains(path) {
                self.writable.push(path.clone());
            }
        }
    }
}

/// A folder in a repository. It is found without running git, since every spawn asks.
#[derive(Clone, Debug)]
pub struct ProjectFolder {
    /// The top of the checkout.
    pub top: PathBuf,
    pub subfolder: PathBuf,
    /// The git folder that the repository's worktrees share.
    repository: PathBuf,
}

/// The git folder of the checkout or worktree whose top this is.
pub fn git_folder(top: &Path) -> Option<PathBuf> {
    let link = top.join(".git");
    if link.is_dir() {
        return Some(link);
    }
    Some(top.join(std::fs::read_to_string(link).ok()?.strip_prefix("gitdir:")?.trim()))
}

impl ProjectFolder {
    pub fn of(folder: &Path) -> Option<ProjectFolder> {
        let folder = dunce::canonicalize(folder).ok()?;
        let (top, own) = folder.ancestors().find_map(|top| Some((top, git_folder(top)?)))?;
        let common = own.join(std::fs::read_to_string(own.join("commondir")).unwrap_or_default().trim());
        let (subfolder, repository) = (folder.strip_prefix(top).ok()?.to_owned(), dunce::canonicalize(common).ok()?);
        Some(ProjectFolder { top: top.to_owned(), subfolder, repository })
    }

    pub fn path(&self) -> PathBuf {
        self.top.join(&self.subfolder).components().collect()
    }

    /// This folder, then each one above it, up to the top.
    pub fn and_above(&self) -> impl Iterator<Item = ProjectFolder> {
        self.subfolder.ancestors().map(|subfolder| ProjectFolder { subfolder: subfolder.to_owned(), ..self.clone() })
    }

    pub fn file(&self, home: &Home) -> PathBuf {
        let identity: PathBuf = self.repository.join(&self.subfolder).components().collect();
        let name = identity.iter().rev().find(|name| *name != ".git").unwrap_or_default().to_string_lossy();
        let name: String = name.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(40).collect();
        let hash = Uuid::new_v5(&Uuid::NAMESPACE_URL, identity.as_os_str().as_encoded_bytes()).simple().to_string();
        home.root().join("projects").join(format!("{name}-{}.json", &hash[..12]))
    }

    pub fn read(&self, home: &Home) -> Result<Option<Saved>> {
        let file = self.file(home);
        if !file.exists() {
            return Ok(None);
        }
        jsonc_parser::parse_to_serde_value(&read_text(&file)?, &Default::default()).with_context(|| {
            format!("Fix or delete {}, where the commands are strings and copy and writable are lists", file.display())
        })
    }

    pub fn save(&self, home: &Home, saved: &Saved) -> Result<()> {
        let file = self.file(home);
        files::create_folder(file.parent().unwrap_or(&file))?;
        files::write(&file, (serde_json::to_string_pretty(saved)? + "\n").as_bytes())
    }
}
