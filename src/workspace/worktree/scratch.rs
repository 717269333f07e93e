//! The worktree in which a checkout's candidates are checked. It is set up once and kept warm. Holding it is the turn
//! at that checkout's landing queue, across all supervisors.

use super::include::Wanted;
use super::{Worktree, git_folder, make};
use crate::model::{Commits, Millis, derived_id};
use crate::os::job::Job;
use crate::os::{files, wall_clock};
use crate::store::retention;
use crate::workspace::disk;
use crate::workspace::git::{self, Git, TOP, checkout, trees};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const PREFIX: &str = "offshoot-checks-";
const STATE: &str = "scratch.json";
const QUEUE_LOCK: &str = "offshoot-queue.lock";
/// An empty file for each tree and command that has passed.
const PASSED: &str = "passed";

/// Parts of the names of files that say what a project depends on.
const MANIFESTS: [&str; 30] = [
    "package.json",
    "package-lock",
    "shrinkwrap",
    ".lock",
    "pnpm-",
    ".npmrc",
    ".yarnrc",
    ".nvmrc",
    "-version",
    ".tool-versions",
    "requirements",
    "constraints",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "environment.y",
    "Cargo.toml",
    "go.mod",
    "go.sum",
    "Gemfile",
    ".gemspec",
    "composer.json",
    "pom.xml",
    ".gradle",
    "mix.exs",
    "proj",
    "pubspec",
    "Makefile",
    ".prisma",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct State {
    checkout: PathBuf,
    used_at: Millis,
    /// What it was made with. It is made again when that changes.
    made: Option<Made>,
    set_up: Option<SetUp>,
    /// The job that last ran a command in it.
    marker: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Made {
    repositories: Vec<PathBuf>,
    included: Vec<(PathBuf, Option<SystemTime>)>,
}

#[derive(Serialize, Deserialize)]
struct SetUp {
    command: String,
    on: Commits,
    /// What it made that git does not ignore.
    untracked: Vec<PathBuf>,
}

pub struct Scratch {
    pub worktree: Worktree,
    state: State,
    _turn: File,
}

fn worktree_for(storage: &Path, user: &Git) -> Worktree {
    let id = derived_id(&[&storage.to_string_lossy(), &user.folder.to_string_lossy()]);
    let path = storage.join(format!("{PREFIX}{}", &id[..16])).join(format!("check-{}", &id[..6]));
    Worktree { id, path, branch: "offshoot-check".into(), user: user.clone() }
}

/// A damaged file only costs a new worktree.
fn read_state(folder: &Path) -> State {
    fs::read(folder.join(STATE)).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

impl Scratch {
    /// Waits for the turn. Nothing is made until it is asked to show files.
    pub fn take(storage: &Path, user: &Git) -> Result<Scratch> {
        let _turn = user.job.lock(&user.git_folder.join(QUEUE_LOCK))?;
        let worktree = worktree_for(storage, user);
        Ok(Scratch { state: read_state(worktree.owner_folder()), worktree, _turn })
    }

    fn save(&mut self) -> Result<()> {
        (self.state.checkout, self.state.used_at) = (self.worktree.user.folder.clone(), wall_clock());
        files::create_folder(self.worktree.owner_folder())?;
        files::write(&self.worktree.owner_folder().join(STATE), &serde_json::to_vec(&self.state)?)
    }

    /// The marker of an earlier job, whose processes a crash may have left in it.
    pub fn earlier_marker(&self) -> Option<String> {
        self.state.marker.clone().filter(|marker| marker != self.worktree.user.job.marker())
    }

    /// Gives it these files, and no others but ignored ones and those of its set-up.
    pub fn show(&mut self, files: &Commits) -> Result<()> {
        let wanted = Wanted::read(&self.worktree.user.folder)?;
        let stamp = |path: PathBuf| {
            let found = self.worktree.user.folder.join(&path).metadata().ok()?;
            wanted
                .has(&path, found.is_dir())
                .then(|| (disk::label(Path::new(TOP), &path), found.modified().ok().filter(|_| found.is_file())))
        };
        let included = make::ignored(&self.worktree, &wanted, files.keys())?.into_iter().filter_map(stamp).collect();
        let made = Some(Made { repositories: files.keys().cloned().collect(), included });
        let is_usable = self.state.made == made;
        // One that is cut short from here on is made again.
        (self.state.made, self.state.marker) = (None, Some(self.worktree.user.job.marker().to_owned()));
        self.save()?;
        if !is_usable || self.switch_to(files).is_err() {
            self.worktree.user.job.go_on()?;
            self.state.set_up = None;
            disk::remove_folder(&self.worktree.path)?;
            if let Some((path, error)) = make::make(&self.worktree, files)?.lacks.first() {
                bail!("The submodule {} cannot be checked out: {error}", path.display());
            }
        }
        self.state.made = made;
        self.save()
    }

    fn switch_to(&self, files: &Commits) -> Result<()> {
        git_folder::connect(&self.worktree, files.keys())?;
        let spared = self.state.set_up.iter().flat_map(|set_up| &set_up.untracked);
        for (path, commit) in files {
            let git = self.worktree.git_at(path);
            files::absent_is_fine(fs::remove_file(git.git_folder.join("index.lock")))?;
            git.bytes(&["checkout", "--quiet", "--force", "--detach", commit])?;
            let inner = spared.clone().filter_map(|file| file.strip_prefix(path).ok());
            let patterns = inner.map(|file| format!("--exclude=/{}", file.display()));
            git.call(&["clean", "--quiet", "--force", "--force", "-d"]).args(patterns).bytes()?;
        }
        git_folder::refresh_refs(&self.worktree)
    }

    /// Whether `command` has yet to run for these files: it is new, or what the project depends on has changed.
    pub fn needs_set_up(&self, command: &str, files: &Commits) -> Result<bool> {
        let Some(set_up) = self.state.set_up.as_ref().filter(|set_up| set_up.command == command) else {
            return Ok(true);
        };
        // Git may have collected the commits since.
        let Ok(changed) = checkout::differences(&self.worktree.user, &set_up.on, files) else { return Ok(true) };
        let read = with_scripts(command, &self.worktree.path);
        let matters = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_source = name.contains("project") && !name.ends_with(".toml");
            MANIFESTS.iter().any(|part| name.contains(part)) && !is_source || read.contains(&*name)
        };
        Ok(changed.iter().any(matters))
    }

    /// Before a set-up, so that one that fails or is cut short runs again.
    pub fn forget_set_up(&mut self) -> Result<()> {
        self.state.set_up = None;
        self.save()
    }

    pub fn was_set_up(&mut self, command: &str, files: &Commits) -> Result<()> {
        let listing =
            self.worktree.git().bytes(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])?;
        let untracked = git::fields(&listing).map(|path| disk::label(Path::new(TOP), &disk::path_of(path))).collect();
        self.state.set_up = Some(SetUp { command: command.into(), on: files.clone(), untracked });
        self.save()
    }
}

/// A command's text, and that of the small files which it names.
pub fn with_scripts(command: &str, folder: &Path) -> String {
    let is_small = |file: &PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20);
    let named = command.split(|letter: char| letter.is_whitespace() || ";&|<>()'\"".contains(letter));
    let scripts = named.map(|word| folder.join(word)).filter(is_small).filter_map(|file| fs::read_to_string(file).ok());
    std::iter::once(command.to_owned()).chain(scripts).collect::<Vec<_>>().join("\n")
}

/// The trees and commands that have passed in one checkout. A failure is not kept: it may not come again.
pub struct Passes {
    folder: PathBuf,
    user: Git,
}

impl Passes {
    pub fn of(storage: &Path, user: &Git) -> Passes {
        Passes { folder: worktree_for(storage, user).owner_folder().join(PASSED), user: user.clone() }
    }

    /// Names these files under the check that `check_id` stands for.
    pub fn key(&self, files: &Commits, check_id: &str) -> Result<String> {
        let mut parts = vec![check_id.to_owned()];
        for (path, commit) in files {
            parts.extend([path.to_string_lossy().into_owned(), trees::tree_id(&self.user.at(path), commit)?]);
        }
        Ok(derived_id(&parts.iter().map(String::as_str).collect::<Vec<_>>()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.folder.join(key).exists()
    }

    pub fn set(&self, key: &str, has_passed: bool) -> Result<()> {
        let file = self.folder.join(key);
        if has_passed {
            files::create_folder(&self.folder)?;
        }
        let written =
            if has_passed { fs::write(&file, "") } else { files::absent_is_fine(fs::remove_file(&file)).map(drop) };
        written.with_context(|| format!("Cannot write {}", file.display()))
    }
}

/// Removes the scratch worktrees and passes that have not been used for `days`.
pub fn remove_expired(storage: &Path, days: f64, now: Millis) -> Result<()> {
    let all = files::absent_is_fine(fs::read_dir(storage))?.into_iter().flatten().flatten();
    for folder in all.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)).map(|entry| entry.path())
    {
        let state = read_state(&folder);
        let passed_at = folder.join(PASSED).metadata().and_then(|found| found.modified()).ok();
        let passed_at = passed_at.and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
        if !retention::is_older(state.used_at.max(passed_at.as_millis() as Millis), days, now) {
            continue;
        }
        let user = Git::of_checkout(&state.checkout, &Job::default());
        if state.used_at == 0 || !user.is_checkout() {
            disk::remove_folder(&folder)?;
        } else if let Some(_turn) = crate::os::job::try_lock(&user.git_folder.join(QUEUE_LOCK), File::try_lock)? {
            let (worktree, top) = (worktree_for(storage, &user), vec![PathBuf::from(TOP)]);
            for path in state.made.map_or(top, |made| made.repositories) {
                git_folder::remove(&worktree, &path)?;
            }
            disk::remove_folder(&folder)?;
        }
    }
    Ok(())
}
