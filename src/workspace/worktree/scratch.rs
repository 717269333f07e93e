//! The worktree in which a checkout's candidates are checked. It is set up once and kept warm. Holding it is the turn
//! at that checkout's landing queue, across all supervisors.

use super::teardown::{self, Teardown};
use super::{Worktree, git_folder, include, make, output, sparse};
use crate::environment;
use crate::model::{Check, Commits, Millis, Spec, WorkspaceNote, derived_id};
use crate::os::job::Job;
use crate::os::{files, wall_clock};
use crate::store::retention;
use crate::workspace::disk;
use crate::workspace::git::{self, Git, TOP, checkout, snapshot, trees};
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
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
    made_at: Millis,
    /// The files that it was last given.
    shown: Commits,
    set_up: Option<SetUp>,
    /// The job that last ran a command in it.
    marker: Option<String>,
    teardown: Option<Teardown>,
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
    /// What it wrote that git ignores, and whether any of that may be made from the code.
    ignored: Vec<PathBuf>,
    builds: bool,
    /// Whether it left programs running, which end with the turn.
    #[serde(default)]
    has_services: bool,
}

pub struct Scratch {
    pub worktree: Worktree,
    state: State,
    _turn: File,
}

fn worktree_for(storage: &Path, user: &Git) -> Worktree {
    let id = derived_id(&[&storage.to_string_lossy(), &user.folder.to_string_lossy()]);
    let owner_folder = storage.join(format!("{PREFIX}{}", &id[..16]));
    let path = owner_folder.join(format!("check-{}", &id[..6]));
    Worktree { id, path, owner_folder, branch: "offshoot-check".into(), user: user.clone(), copy: Vec::new() }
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
        let mut state = read_state(&worktree.owner_folder);
        state.set_up.take_if(|set_up| set_up.has_services);
        Ok(Scratch { state, worktree, _turn })
    }

    fn save(&mut self) -> Result<()> {
        (self.state.checkout, self.state.used_at) = (self.worktree.user.folder.clone(), wall_clock());
        files::create_folder(&self.worktree.owner_folder)?;
        files::write(&self.worktree.owner_folder.join(STATE), &serde_json::to_vec(&self.state)?)
    }

    /// The marker of an earlier job, whose processes a crash may have left in it.
    pub fn earlier_marker(&self) -> Option<String> {
        self.state.marker.clone().filter(|marker| marker != self.worktree.user.job.marker())
    }

    /// Gives it these files, and no others but ignored ones and those of its set-up. Returns what a new one lacks.
    pub fn show(&mut self, files: &Commits, spec: &Spec, ignored: Option<Vec<PathBuf>>) -> Result<Vec<WorkspaceNote>> {
        self.worktree.copy.clone_from(&spec.copy);
        let (checkout, wanted) = (&self.worktree.user.folder, self.worktree.wanted()?);
        let stamp = |path: PathBuf| {
            let (source, label) = (checkout.join(&path), disk::label(Path::new(TOP), &path));
            let found = source.metadata().ok()?;
            let time = || if found.is_file() { found.modified().ok() } else { environment::last_install(&source) };
            wanted.has(&path, found.is_dir()).then(|| (label, time()))
        };
        let ignored = ignored.map_or_else(|| make::ignored(&self.worktree, &wanted, files.keys()), Ok)?;
        let included = ignored.into_iter().chain(self.virtualenvs()).filter_map(stamp).collect::<BTreeMap<_, _>>();
        let made = Some(Made { repositories: files.keys().cloned().collect(), included: Vec::from_iter(included) });
        let is_usable = self.state.made == made;
        // One that is cut short from here on is made again.
        (self.state.made, self.state.marker) = (None, Some(self.worktree.user.job.marker().to_owned()));
        self.save()?;
        let mut notes = Vec::new();
        if !is_usable || self.switch_to(files).is_err() {
            self.worktree.user.job.go_on()?;
            self.remove()?;
            let new = make::make(&self.worktree, files)?;
            if let Some((path, error)) = new.lacks.first() {
                bail!("The submodule {} cannot be checked out: {error}", path.display());
            }
            (notes, self.state.made_at) = (new.notes, wall_clock());
        }
        (self.state.made, self.state.shown, self.state.teardown) = (made, files.clone(), Teardown::of(spec));
        self.save().map(|()| notes)
    }

    fn virtualenvs(&self) -> Vec<PathBuf> {
        environment::virtualenvs_among(&self.worktree.user.folder, &self.worktree.copy)
    }

    /// Returns the teardown's failure, which the log has too.
    pub fn remove(&mut self) -> Result<Option<Check>> {
        let (made, _) = (self.state.made.take(), self.state.set_up.take());
        self.save()?;
        let failure = teardown::before_removal(&self.worktree, self.state.teardown.take().as_ref())?;
        self.save()?;
        disk::remove_folder(&self.worktree.path)?;
        for path in made.map_or(vec![PathBuf::from(TOP)], |made| made.repositories) {
            git_folder::remove(&self.worktree, &path)?;
        }
        Ok(failure)
    }

    fn switch_to(&mut self, files: &Commits) -> Result<()> {
        git_folder::connect(&self.worktree, files.keys())?;
        let spared = self.state.set_up.iter().flat_map(|set_up| &set_up.untracked);
        for (path, commit) in files {
            let git = self.worktree.git_at(path);
            files::absent_is_fine(fs::remove_file(git.git_folder.join("index.lock")))?;
            git.bytes(&["checkout", "--quiet", "--force", "--detach", commit])?;
            sparse::reveal(&self.worktree.user.at(path), &git, commit, &[])?;
            let inner = spared.clone().filter_map(|file| file.strip_prefix(path).ok());
            let patterns = inner.map(|file| format!("--exclude=/{}", file.display()));
            git.call(&["clean", "--quiet", "--force", "--force", "-d"]).args(patterns).bytes()?;
        }
        // The checkout has put back the files of one that git does not ignore.
        self.virtualenvs().iter().try_for_each(|path| include::adopt(&self.worktree, path))?;
        self.remove_stale_output(files)?;
        git_folder::refresh_refs(&self.worktree)
    }

    /// Few builds delete what they once made of a file that is now gone, and the check could pass on that.
    fn remove_stale_output(&mut self, files: &Commits) -> Result<()> {
        let mut has_deletion = false;
        for (path, commit) in files {
            let earlier = self.state.shown.get(path).unwrap_or(commit);
            has_deletion |=
                trees::deltas(&self.worktree.user.at(path), earlier, commit)?.iter().any(|delta| delta.new.is_none());
        }
        if !has_deletion {
            return Ok(());
        }
        let wanted = self.worktree.wanted()?;
        for path in self.ignored_since(files, self.state.made_at)? {
            let whole = self.worktree.path.join(&path);
            if !output::is_supply(&whole) && !wanted.has(&path, whole.is_dir()) {
                self.state.set_up.take_if(|set_up| set_up.ignored.contains(&path));
                if whole.symlink_metadata()?.is_dir() { disk::remove_folder(&whole)? } else { fs::remove_file(&whole)? }
            }
        }
        Ok(())
    }

    /// The ignored files and whole folders in which anything was written after `since`.
    fn ignored_since(&self, files: &Commits, since: Millis) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for path in files.keys() {
            found.extend(
                snapshot::status(&self.worktree.git_at(path))?.ignored.iter().map(|inner| disk::label(path, inner)),
            );
        }
        let since = since.saturating_sub(disk::CLOCK_TICK);
        found.retain(|path| disk::is_written_since(&self.worktree.path.join(path), since, &[]));
        Ok(found)
    }

    /// Whether `command` has yet to run for these files: it is new, it builds, or what the project depends on has changed.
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
        Ok(changed.iter().any(|path| set_up.builds || matters(path)))
    }

    /// Before a set-up, so that one that fails or is cut short runs again.
    pub fn forget_set_up(&mut self) -> Result<()> {
        self.state.set_up = None;
        self.save()
    }

    pub fn was_set_up(&mut self, command: &str, files: &Commits, began: Millis, has_services: bool) -> Result<()> {
        let listing =
            self.worktree.git().bytes(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])?;
        let untracked: Vec<_> =
            git::fields(&listing).map(|path| disk::label(Path::new(TOP), &disk::path_of(path))).collect();
        let ignored = self.ignored_since(files, began)?;
        let builds = ignored.iter().chain(&untracked).any(|path| output::is_product(&self.worktree.path.join(path)));
        self.state.set_up =
            Some(SetUp { command: command.into(), on: files.clone(), untracked, ignored, builds, has_services });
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
        Passes { folder: worktree_for(storage, user).owner_folder.join(PASSED), user: user.clone() }
    }

    /// Names these files under the check that `check_id` stands for.
    pub fn key(&self, files: &Commits, check_id: &str) -> Result<String> {
        let mut parts = vec![check_id.to_owned()];
        for (path, commit) in files {
            parts.extend([
                path.to_string_lossy().into_owned(),
                trees::tree_id(&self.user.at(path), commit)?.to_string(),
            ]);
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
        let worktree = worktree_for(storage, &user);
        let failure = if state.used_at == 0 || !user.is_checkout() {
            let failure = state.teardown.map(|teardown| teardown::before_removal(&worktree, Some(&teardown)));
            disk::remove_folder(&folder)?;
            failure.transpose()?.flatten()
        } else if let Some(_turn) = crate::os::job::try_lock(&user.git_folder.join(QUEUE_LOCK), File::try_lock)? {
            let mut scratch = Scratch { worktree, state, _turn };
            let failure = scratch.remove()?;
            disk::remove_folder(&folder)?;
            failure
        } else {
            None
        };
        if let Some(Check { command, exit_code, output, .. }) = failure {
            bail!(crate::wording::check::failure("teardown", &command, exit_code, &output));
        }
    }
    Ok(())
}
