//! Writes a landing whole or not at all: the user's files, perhaps a branch, and each agent's record.
//!
//! A landing counts from one moment on: when the branch moves, or else when the first agent's record is replaced.
//! Whoever finds one that was cut short takes it back or completes it, depending on that. The turn at the user's files
//! is only held for this, never while a filter, hook or check runs, so none that hangs holds up another agent.

pub mod branch_move;
pub mod swap;

use super::disk;
use super::git::Git;
use crate::change::record::WorkspaceRecord;
use crate::model::{OrObstacle, new_id};
use crate::os::files;
use crate::os::job::Job;
use crate::store::workspace::{DRAFT, FILE};
use crate::wording::text;
use anyhow::{Context, Result, bail};
use branch_move::BranchMove;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use swap::{Moves, Step, Swap, checkpoint};

/// In git's folder, where no clone can bring one. It names the landing that is open.
const POINTER: &str = "offshoot-landing";
/// Beside it: the landing that was last begun, and the last that was completed.
const BEGUN: &str = "offshoot-landing-begun";
const COMPLETED: &str = "offshoot-landing-completed";
/// The start of the staging folder's name.
const STAGING: &str = ".offshoot-";
/// In the staging folder, for as long as a user's file may be out of its place.
const PLAN: &str = "plan.json";

#[derive(Serialize, Deserialize)]
struct Plan {
    #[serde(flatten)]
    moves: Moves,
    /// The first agent's record, which holds the landing's id once it is complete.
    proof: PathBuf,
    /// The folders of the agents, each of which has a draft of its record.
    #[serde(default)]
    agents: Vec<PathBuf>,
    #[serde(default)]
    branch: Option<BranchMove>,
}

pub struct Writing<'a> {
    pub steps: Vec<Step>,
    /// The folder that has their files.
    pub staged: &'a Path,
    pub records: Vec<(&'a Path, &'a mut WorkspaceRecord)>,
    pub branch: Option<BranchMove>,
    /// A folder that stays even if it is emptied.
    pub spared: &'a Path,
}

fn take_turn(user: &Git) -> Result<File> {
    let turn = user.job.lock(&user.git_folder.join("offshoot-files.lock"))?;
    if let Some(id) = files::absent_is_fine(fs::read_to_string(user.git_folder.join(POINTER)))? {
        end(user, &id)?;
    }
    Ok(turn)
}

fn name_in(user: &Git, file: &str) -> Result<String> {
    let _turn = take_turn(user)?;
    Ok(files::absent_is_fine(fs::read_to_string(user.git_folder.join(file)))?.unwrap_or_default())
}

/// Returns once no landing is half done, with the name of the last that was completed.
pub fn wait_until_whole(user: &Git) -> Result<String> {
    name_in(user, COMPLETED)
}

/// Reads the user's files, again if a landing moved any meanwhile.
pub fn while_whole<T>(user: &Git, mut read: impl FnMut() -> Result<T>) -> Result<T> {
    let mut before = name_in(user, BEGUN)?;
    loop {
        let found = read();
        let after = name_in(user, BEGUN)?;
        if std::mem::replace(&mut before, after) == before {
            return found;
        }
    }
}

/// Ends a landing that was cut short, if the checkout around `folder` has one.
pub fn recover(folder: &Path) -> Result<()> {
    let checkout = folder.ancestors().map(|top| Git::of_checkout(top, &Job::default())).find(Git::is_checkout);
    checkout.filter(|user| user.git_folder.join(POINTER).exists()).map_or(Ok(()), |user| take_turn(&user).map(drop))
}

fn swap_of(user: &Git, id: &str) -> Swap {
    Swap { root: user.folder.clone(), folder: user.folder.join(format!("{STAGING}{id}")) }
}

pub fn write(user: &Git, writing: Writing) -> Result<OrObstacle<()>> {
    let Writing { steps, staged, mut records, branch, spared } = writing;
    branch.iter().try_for_each(|branch| branch.give_objects(user))?;
    let _turn = take_turn(user)?;
    user.job.go_on()?;
    let user = &user.uncancellable();
    let id = new_id();
    fs::write(user.git_folder.join(BEGUN), &id).context("Cannot write to the repository's git folder")?;
    files::write(&user.git_folder.join(POINTER), id.as_bytes())?;
    let attempt = || {
        let (swap, agents): (_, Vec<_>) =
            (swap_of(user, &id), records.iter().map(|(folder, _)| folder.to_path_buf()).collect());
        let first = agents.first().context("A landing has an agent")?.clone();
        let plan = Plan { moves: swap.prepare(steps, staged)?, proof: first.join(FILE), agents, branch };
        files::write(&swap.folder.join(PLAN), &serde_json::to_vec(&plan)?)?;
        disk::sync_folder(&swap.folder)?;
        for (folder, record) in &mut records {
            record.landing = id.clone();
            files::write(&folder.join(DRAFT), &serde_json::to_vec(record)?)?;
        }
        plan.branch.iter().try_for_each(|branch| branch.prepare(user, &id))?;
        let written = swap.carry_out(&plan.moves, spared)?;
        match (&written, &plan.branch) {
            (Ok(()), Some(branch)) => branch.carry_out(user)?,
            (Ok(()), None) => fs::rename(first.join(DRAFT), &plan.proof).context("The landing cannot be stored")?,
            (Err(_), _) => {}
        }
        Ok(written)
    };
    let outcome = attempt();
    // The same as after a kill.
    end(user, &id)?;
    outcome
}

fn end(user: &Git, id: &str) -> Result<()> {
    checkpoint();
    let swap = swap_of(user, id);
    let (plan_file, mut stuck) = (swap.folder.join(PLAN), Vec::new());
    if let Some(json) = files::absent_is_fine(fs::read(&plan_file))? {
        let plan: Plan =
            serde_json::from_slice(&json).with_context(|| format!("{} is damaged", plan_file.display()))?;
        let is_complete = files::absent_is_fine(fs::read_to_string(&plan.proof))?
            .is_some_and(|proof| proof.contains(id))
            || plan.branch.as_ref().map_or(Ok(false), |branch| branch.is_done(user))?;
        for folder in &plan.agents {
            checkpoint();
            let draft = folder.join(DRAFT);
            files::absent_is_fine(if is_complete {
                fs::rename(draft, folder.join(FILE))
            } else {
                fs::remove_file(draft)
            })?;
        }
        if is_complete {
            // Without it, a landing that ran beside this one is refused where it could have tried again.
            fs::write(user.git_folder.join(COMPLETED), id).ok();
            plan.branch.iter().try_for_each(|branch| branch.replace_index(user, id))?;
        }
        checkpoint();
        branch_move::unlock_index(user, id)?;
        if !is_complete {
            stuck = swap.take_back(&plan.moves).with_context(|| {
                format!(
                    "An apply could not be taken back yet. The files that it moved are in {}",
                    swap.folder.display()
                )
            })?;
        }
        fs::remove_file(&plan_file)?;
    }
    checkpoint();
    if stuck.is_empty() {
        disk::remove_folder(&swap.folder)?;
    }
    fs::remove_file(user.git_folder.join(POINTER))?;
    if !stuck.is_empty() {
        bail!(
            "An apply was cut short and has been taken back, except in files that were edited meanwhile: {}. \
             Compare them with their earlier versions in {}, then delete {}",
            text::choices(stuck.iter().map(|path| path.to_string_lossy())),
            swap.folder.join(swap::OLD).display(),
            swap.folder.display()
        );
    }
    Ok(())
}
