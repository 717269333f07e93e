//! Takes an agent's last landing back, and keeps what the user has done since.

use super::candidate::{self, Candidate};
use super::destination::ensure_not_checked_out;
use super::queue::failure;
use super::staging::Direction;
use super::{commit, files, pushed};
use crate::change::facts::Sighting;
use crate::change::ledger::{Part, Paths};
use crate::model::{Agent, ByRepository, Commits, LandedCommit, Landing, Obstacle, OrObstacle, Pair, Refusal, Target};
use crate::os::job::Job;
use crate::workspace::git::{Git, TOP, checkout};
use crate::workspace::journal::branch_move::BranchMove;
use crate::workspace::sight::{self, Sight, top_pair};
use crate::workspace::{Workspace, branch, neighbours, piece, turn};
use anyhow::{Result, bail};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// For agents of one checkout, in one turn at its queue. The last that landed comes out first. Returns what came of
/// each, in their order. With `force`, a file in which the user has edited the same lines stays as it is.
pub fn undo(agents: &[Agent], force: bool, job: &Job) -> Vec<Landing> {
    undo_in_turn(agents, force, job).unwrap_or_else(|error| vec![failure(&error); agents.len()])
}

fn undo_in_turn(agents: &[Agent], force: bool, job: &Job) -> Result<Vec<Landing>> {
    let mut outcomes = vec![Landing::NothingToUndo; agents.len()];
    let mut landed = Vec::new();
    for (index, agent) in agents.iter().enumerate() {
        match Workspace::load(agent, job) {
            Ok(workspace) => landed.push((index, workspace)),
            Err(error) => outcomes[index] = failure(&error),
        }
    }
    let Some((_, any)) = landed.first() else { return Ok(outcomes) };
    let _turn = turn::take(any.user())?;
    let mut followers = Vec::from_iter(neighbours::all(any)?.into_iter().chain([any.clone()]).map(|one| one.agent));
    followers.retain(|agent| agent.on_top_of().is_some());
    let latest =
        |workspace: &Workspace| workspace.record.ledger.parts().next_back().map(|(_, part)| (part.at, part.position));
    landed.sort_by_key(|(_, workspace)| Reverse(latest(workspace)));
    for (index, workspace) in landed {
        outcomes[index] = undo_one(workspace, &followers, force).unwrap_or_else(|error| failure(&error));
    }
    Ok(outcomes)
}

fn undo_one(mut workspace: Workspace, followers: &[Agent], force: bool) -> Result<Landing> {
    let user = workspace.user().clone();
    user.job.go_on()?;
    let Some((index, part)) = workspace.record.ledger.parts().next_back() else { return Ok(Landing::NothingToUndo) };
    let part = part.clone();
    let sight = Sight::of(&user);
    let sighting = sight.sighting(&part)?;
    if !sighting.is_gone() {
        ensure_no_follower_has_landed(&workspace, &part, followers, &sight)?;
    }
    // The user may have dropped the commit themselves, and have kept its files or not.
    let commit = part.commit.clone().filter(|_| sighting.is_on_its_branch || sighting.is_in_head);
    let moved = match commit.as_ref().map(|commit| take_back(&user, commit)).transpose()? {
        Some(TakingBack::Refused(landing)) => return Ok(landing),
        Some(TakingBack::Possible(moved)) => Some(moved),
        None => None,
    };
    let written = written_to_files(&part, sighting, moved.as_ref());
    let backwards: ByRepository<_> = written.iter().map(|(path, pair)| (path.clone(), pair.backwards())).collect();
    let present = sight::files_with(&user, &backwards)?;
    let mut merged = candidate::merge(&user, &present, &backwards, Direction::Undo)?;
    let mut is_partial = false;
    if force && let Err(Obstacle::Conflicts(conflicts)) = merged {
        merged = merge_around(&workspace, &present, &backwards, conflicts)?;
        is_partial = true;
    }
    let taken_out = match merged {
        Ok(candidate) => candidate,
        Err(obstacle) => return Ok(Landing::UndoBlocked(obstacle)),
    };
    let files = taken_out.changed_files();
    let mut kept = Vec::new();
    if is_partial {
        kept.extend(&part.paths - &Paths::from_iter(files.clone()));
    }
    let is_current = workspace.record.ledger.is_of_current_set(index);
    sight::withdraw(&mut workspace, index);
    workspace.record.round += 1;
    let mut landing: [(Workspace, Candidate); 1] = [(workspace, taken_out)];
    if let Err(obstacle) = files::write(&mut landing, Direction::Undo, moved)? {
        return Ok(Landing::UndoBlocked(obstacle));
    }
    let [(mut workspace, _)] = landing;
    let superseded = top_pair(&part.brought).filter(|_| !is_current).cloned();
    let branch_error = show_branch_again(&mut workspace, is_current).err().map(|error| format!("{error:#}"));
    Ok(Landing::Undone { files, kept, commit, superseded, branch_error })
}

/// Takes back what it can without the files that conflict.
fn merge_around(
    workspace: &Workspace,
    present: &Commits,
    backwards: &ByRepository<Pair>,
    conflicts: Vec<PathBuf>,
) -> Result<OrObstacle<Candidate>> {
    let user = workspace.user();
    let merge_without = |files: Vec<PathBuf>| {
        let staying = with_other_names(workspace, files);
        let rest = piece::only(user, backwards, |path| !staying.contains(path))?;
        candidate::merge(user, present, &rest, Direction::Undo)
    };
    if let Ok(candidate) = merge_without(conflicts)? {
        return Ok(Ok(candidate));
    }
    // If the user has renamed a file, its conflict has a name that the change lacks. All that they have touched then stays.
    let landed = backwards.iter().map(|(path, pair)| (path.clone(), pair.base.clone())).collect();
    merge_without(checkout::differences(user, &landed, present)?)
}

/// Adds the other name of each file that the agent has renamed, since half of a rename would be undone as a deletion.
fn with_other_names(workspace: &Workspace, files: Vec<PathBuf>) -> Paths {
    let mut names = Paths::from_iter(files);
    for file in workspace.record.ledger.history().iter().flat_map(|set| &set.files) {
        let Some(old_name) = &file.renamed_from else { continue };
        if names.contains(old_name) || names.contains(&file.path) {
            names.extend([old_name.clone(), file.path.clone()]);
        }
    }
    names
}

/// The files only have a commit while its branch is checked out, or after a reset that has kept them.
fn written_to_files(part: &Part, sighting: Sighting, moved: Option<&BranchMove>) -> ByRepository<Pair> {
    let is_in_files = match moved {
        Some(moved) => moved.index.is_some(),
        None => sighting.is_in_files && !matches!(part.target, Target::Branch(_)),
    };
    match &part.commit {
        _ if !is_in_files => ByRepository::new(),
        Some(commit) if part.files.is_empty() => [(TOP.into(), commit.pair.clone())].into(),
        _ => part.files.clone(),
    }
}

fn show_branch_again(workspace: &mut Workspace, is_current: bool) -> Result<()> {
    let waiting = workspace.record.ledger.waiting().filter(|_| is_current);
    let Some(head) = waiting.and_then(|set| set.heads.get(Path::new(TOP))).cloned() else { return Ok(()) };
    branch::publish(workspace, &head)?;
    workspace.save()
}

fn ensure_no_follower_has_landed(workspace: &Workspace, part: &Part, followers: &[Agent], sight: &Sight) -> Result<()> {
    let is_on_branch = |part: &Part| matches!(part.target, Target::Branch(_));
    let follows = |agent: &&Agent| agent.on_top_of().is_some_and(|first| first.id == workspace.agent.id);
    for follower in followers.iter().filter(follows) {
        for (_, later) in Workspace::read(follower, &workspace.user().job)?.record.ledger.parts() {
            if later.at >= part.at && is_on_branch(later) == is_on_branch(part) && !sight.sighting(later)?.is_gone() {
                bail!(Refusal::FollowerLanded(follower.name.clone()));
            }
        }
    }
    Ok(())
}

enum TakingBack {
    Possible(BranchMove),
    Refused(Landing),
}

/// A commit can go while it is the tip of its branch, and no remote has it.
fn take_back(user: &Git, landed: &LandedCommit) -> Result<TakingBack> {
    let LandedCommit { branch, pair, made_branch } = landed;
    let current = checkout::ref_of_head(user)?;
    let is_tip = user.commit_of(branch)?.as_ref() == Some(&pair.tip) && (branch != "HEAD" || current == "HEAD");
    if !is_tip || pushed::is_pushed(user, landed)? {
        return Ok(TakingBack::Refused(Landing::NeedsRevert(landed.clone())));
    }
    commit::ensure_no_open_operation(user)?;
    let mut moved = BranchMove {
        branch: branch.clone(),
        from: Some(pair.tip.clone()),
        to: Some(pair.base.clone()),
        is_undo: true,
        index: None,
    };
    if *branch == current {
        match commit::index_change(user, &pair.backwards())? {
            Ok(index) => moved.index = Some(index),
            Err(obstacle) => return Ok(TakingBack::Refused(Landing::UndoBlocked(obstacle))),
        }
    } else {
        ensure_not_checked_out(user, branch)?;
        moved.to.take_if(|_| *made_branch);
    }
    Ok(TakingBack::Possible(moved))
}
