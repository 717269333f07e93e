//! Makes an agent's worktree.

use super::git::Git;
use super::include::{self, Wanted};
use super::place::{Place, TOP};
use super::submodules::{self, Starts};
use super::{capture, disk, generated, locks, plan, remove, snapshot};
use crate::model::{ByRepository, Stage, Stamps, Workspace, WorkspaceNote, WorktreeFrom};
use crate::os::{files, wall_clock};
use crate::wording::text;
use anyhow::{Context, Result, ensure};
use std::io::{Read, Seek};
use std::path::Path;

const HOOK_OUTPUT_BYTES: usize = 600;

pub struct Opened {
    /// The set-up command is still to be run in it, and then `ready`.
    pub is_new: bool,
    pub notes: Vec<WorkspaceNote>,
}

/// Makes the worktree, unless it is there: with the waiting changes, or else from the user's checkout.
pub fn open(place: &Place) -> Result<Opened> {
    let (mut workspace, mut notes) = (place.load()?, Vec::new());
    if workspace.stage == Stage::CheckingOut && place.has_worktree() {
        remove::worktree(place, None)?;
    }
    if !place.has_worktree() {
        let (user, agent) = (place.user.with_marker(&place.id), place.agent.with_marker(&place.id));
        notes = make(&Place { user, agent, ..place.clone() }, &mut workspace)?;
    }
    let folder = &place.agent.folder;
    ensure!(place.agent.is_checkout(), "{} has lost its .git file. Move the folder away", folder.display());
    files::create_folder(&folder.join(&place.plan.subfolder))?;
    Ok(Opened { is_new: workspace.stage == Stage::SettingUp, notes })
}

/// Ends the making of a new worktree. Files that a set-up command changed are not the agent's changes.
pub fn ready(place: &Place, was_set_up: bool) -> Result<()> {
    let mut workspace = place.load()?;
    if was_set_up {
        disown(place, &mut workspace, "Set-up of the worktree")?;
    }
    workspace.stage = Stage::Ready(wall_clock());
    place.save(&workspace)
}

/// Keeps what a command has just written in a new worktree out of the agent's changes.
fn disown(place: &Place, workspace: &mut Workspace, subject: &str) -> Result<()> {
    match workspace.waiting() {
        None => capture::absorb(place, workspace, subject),
        // The agent's start lies behind its waiting changes, and cannot take these in.
        Some(_) => generated::record(place, workspace, &Stamps::new()),
    }
}

fn make(place: &Place, workspace: &mut Workspace) -> Result<Vec<WorkspaceNote>> {
    // A branch may hold work although its worktree was deleted by hand.
    capture::update(place, workspace)?;
    let (commits, mut notes) = match workspace.waiting() {
        Some(changes) => (changes.heads.clone(), Vec::new()),
        None => start_afresh(place, workspace)?,
    };
    let top = commits.get(Path::new(TOP)).context("No commit is stored for the worktree")?;
    workspace.stage = Stage::CheckingOut;
    workspace.generated.clear();
    workspace.check_times.clear();
    place.save(workspace)?;
    register(place, workspace, top)?;
    // On all cores, unless the user has chosen a number.
    let workers = place.agent.text_if_any(&["config", "checkout.workers"])?.unwrap_or("0".into());
    place.agent.bytes(&["-c", &format!("checkout.workers={workers}"), "reset", "--quiet", "--hard"])?;
    for (path, commit) in commits.iter().skip(1) {
        let Err(error) = submodules::check_out(&place.user, &place.agent, path, commit) else { continue };
        if workspace.waiting().is_some_and(|changes| changes.pairs.contains_key(path)) {
            return Err(error.context(format!("It has changes in the submodule {}", path.display())));
        }
        disk::remove_folder(&place.agent.folder.join(path))?;
        files::create_folder(&place.agent.folder.join(path))?;
        workspace.starts.remove(path);
        notes.push(WorkspaceNote::NotBrought { path: path.clone(), error: format!("{error:#}") });
    }
    notes.extend(bring_ignored(place, workspace)?);
    let hooks = place.user.path(&["--git-path", "hooks"])?;
    if hooks.join("post-checkout").is_file() {
        notes.extend(run_hook(&hooks, &place.agent, top)?);
        disown(place, workspace, "The post-checkout hook")?;
    }
    workspace.stage = Stage::SettingUp;
    place.save(workspace)?;
    Ok(notes)
}

fn start_afresh(place: &Place, workspace: &mut Workspace) -> Result<(ByRepository<String>, Vec<WorkspaceNote>)> {
    let head = if workspace.starts.is_empty() { &place.plan.head } else { "HEAD" };
    let head = place.user.text(&["rev-parse", "--verify", head])?;
    // Its applied changes are uncommitted ones now, and it must go on seeing them.
    let from = if workspace.applied.is_some() { WorktreeFrom::Working } else { place.plan.from };
    let starts = {
        let _turn = locks::for_files(&place.user)?;
        Starts::of(&place.user, from, &head)?
    };
    for (path, commit) in &starts.commits {
        place.pin(workspace, path, &[("start", commit)])?;
    }
    workspace.starts = starts.commits.clone();
    workspace.holds_uncommitted = starts.holds_uncommitted;
    workspace.conflicts.clear();
    Ok((starts.commits, starts.notes))
}

/// Only this short step takes a turn. The checkout, with its filters and its hook, follows outside.
fn register(place: &Place, workspace: &mut Workspace, commit: &str) -> Result<()> {
    // Git may still know one that was deleted by hand.
    remove::worktree(place, None)?;
    let _turn = locks::for_worktrees(&place.user)?;
    set_branch(place, workspace, commit)?;
    let mut add = place.user.command(&["worktree", "add", "--quiet", "--force", "--no-checkout"]);
    place.user.run(add.arg(&place.agent.folder).arg(&workspace.branch)).map(drop)
}

pub fn set_branch(place: &Place, workspace: &mut Workspace, commit: &str) -> Result<()> {
    let old = place.branch_tip(workspace)?;
    if old.as_deref() == Some(commit) {
        return Ok(());
    }
    if let Some(old) = &old {
        place.pin(workspace, Path::new(TOP), &[(&format!("branch-{old}"), old)])?;
    }
    // Unlike `update-ref`, this leaves alone a branch that the user has checked out.
    let point = |branch: &str| place.user.bytes(&["branch", "--force", "--no-track", branch, commit]).map(drop);
    if point(&workspace.branch).is_ok() {
        return Ok(());
    }
    workspace.branch = plan::without_folder(&workspace.branch);
    point(&workspace.branch)?;
    place.save(workspace)
}

fn bring_ignored(place: &Place, workspace: &Workspace) -> Result<Vec<WorkspaceNote>> {
    let wanted = Wanted::read(&place.user.folder)?;
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut ignored = Vec::new();
    for path in workspace.starts.keys() {
        ignored.extend(snapshot::status(&place.user.at(path))?.ignored.iter().map(|inner| path.join(inner)));
    }
    Ok(include::copy(place, &wanted, &ignored))
}

/// Runs `post-checkout` as `git worktree add` would, but goes on if it fails.
fn run_hook(hooks: &Path, agent: &Git, commit: &str) -> Result<Option<WorkspaceNote>> {
    // A file, because something that the hook leaves running would hold a pipe open.
    let mut output = tempfile::tempfile().context("Cannot create a temporary file; check TMPDIR")?;
    let mut command = agent.plain_command();
    command.arg("-c").arg(format!("core.hooksPath={}", hooks.display()));
    command.args(["hook", "run", "--ignore-missing", "post-checkout", "--", &"0".repeat(commit.len()), commit, "1"]);
    let status = command.stdout(output.try_clone()?).stderr(output.try_clone()?).status()?;
    if status.success() {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    let end = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(HOOK_OUTPUT_BYTES)..]);
    Ok(Some(WorkspaceNote::HookFailed { output: text::one_line(&format!("{end} ({status})"), 2 * HOOK_OUTPUT_BYTES) }))
}
