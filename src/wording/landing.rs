//! What came of an apply, an undo, a resolve, a check or a discard, for one agent or several.

use super::steps::{count, diff_step, list, step};
use super::{Reader, check, commands, envelope, obstacle, text};
use crate::model::{Agent, Check, Join, LandAction, LandedCommit, Landing, LandingNote, Obstacle, Proof, Standing};
use crate::protocol::{LandOutcome, LandResult, Landed, LandedAgent};
use std::collections::BTreeSet;
use std::path::Path;

const LISTED_NAMES: usize = 8;
const PASSED_ON_COMMITS: &str = " The check passed on each commit.";
const PASSED_LATER: &str = " The check passed on the last commit. Not each one before it was checked by itself.";

pub fn reply(landed: &[(Agent, Landing)], reader: Reader) -> Landed {
    let agents: Vec<_> = landed.iter().map(|(agent, landing)| entry(agent, landing, reader)).collect();
    let text = match &agents[..] {
        [only] => only.message.clone(),
        _ => envelope::inert(&summary(landed, reader)),
    };
    Landed {
        text,
        outcome: agents.iter().map(|agent| agent.outcome).max().unwrap_or(LandOutcome::Done),
        agents,
        skipped: None,
    }
}

fn entry(agent: &Agent, landing: &Landing, reader: Reader) -> LandedAgent {
    use LandOutcome::{Done, NeedsForce, Refused};
    let (result, outcome) = match landing {
        Landing::Applied { .. } | Landing::AlreadyApplied => (LandResult::Applied, Done),
        Landing::Undone { .. } => (LandResult::Undone, Done),
        Landing::Discarded { .. } => (LandResult::Discarded, Done),
        Landing::Checked(check) => (LandResult::Checked, if check.passed { Done } else { Refused }),
        Landing::Resolving { .. } => (LandResult::Resolving, Done),
        Landing::NoChanges | Landing::NoConflict => (LandResult::Unchanged, Done),
        Landing::Held(obstacle) if obstacle.yields_to_force() => (LandResult::Held, NeedsForce),
        Landing::Stranded(_) | Landing::UndoBlocked(Obstacle::Conflicts(_)) => (LandResult::Held, NeedsForce),
        Landing::Held(_) | Landing::UndoBlocked(_) | Landing::NeedsRevert(_) | Landing::NothingToUndo => {
            (LandResult::Held, Refused)
        }
        Landing::Cancelled => (LandResult::Cancelled, Refused),
        Landing::Refused(_) | Landing::Failed(_) => (LandResult::Failed, Refused),
    };
    let mut files = Vec::new();
    let mut commit = None;
    let mut check = None;
    let mut reason = None;
    match landing {
        Landing::Applied { files: written, commit: made, proof, .. } => {
            files = written.clone();
            commit = made.as_ref().map(|made| made.pair.tip.clone());
            if let Proof::Passed { check: pass, .. } = proof {
                check = Some(pass.clone());
            }
        }
        Landing::AlreadyApplied => {
            commit = agent.changes.as_ref().and_then(Standing::commit).cloned();
        }
        Landing::Undone { files: written, .. } => files = written.clone(),
        Landing::Checked(verdict) => check = Some(verdict.clone()),
        Landing::Held(held) | Landing::UndoBlocked(held) => {
            check = held.check().cloned();
            reason = Some(obstacle::code(held).into());
        }
        _ => {}
    }
    let message = envelope::inert(&describe(landing, agent, reader));
    LandedAgent {
        id: agent.id.clone(),
        name: agent.name.clone(),
        outcome,
        result,
        reason,
        can_resolve: can_resolve(landing),
        repairs: 0,
        joins: joins_of(landing),
        files,
        commit: commit.map(|commit| commit.to_string()),
        check,
        message,
    }
}

/// A conflict with a change of the same landing can be resolved once that has landed.
fn can_resolve(landing: &Landing) -> bool {
    matches!(landing, Landing::Held(held) if held.can_be_resolved() || matches!(held, Obstacle::ConflictsWith { .. }))
}

fn joins_of(landing: &Landing) -> Vec<Join> {
    let Landing::Applied { notes, .. } = landing else { return Vec::new() };
    notes
        .iter()
        .flat_map(|note| if let LandingNote::Joined(joins) = note { joins.clone() } else { Vec::new() })
        .collect()
}

fn branch_name(commit: &LandedCommit) -> &str {
    commit.branch.trim_start_matches("refs/heads/")
}

pub fn describe(landing: &Landing, agent: &Agent, reader: Reader) -> String {
    let (who, step) = (&agent.name, |action| step(action, agent, reader));
    let by_user = if reader == Reader::Model { "The user's " } else { "" };
    let rest = |notes: &[LandingNote]| notes.iter().map(|one| format!(" {}", note(one, agent))).collect::<String>();
    match landing {
        Landing::Applied { files, commit: None, notes, .. } if files.is_empty() => {
            format!("Your files already have the changes of {who}.{}", rest(notes))
        }
        Landing::Applied { files, commit, proof, notes } => {
            let head = match commit {
                None => format!("Applied the changes of {who}, uncommitted, to {}", count(files.len())),
                Some(commit) => format!(
                    "Committed the changes of {who} to {} as {:.8}, with {}",
                    branch_name(commit),
                    commit.pair.tip,
                    count(files.len())
                ),
            };
            format!(
                "{head}: {}.{}{} {} takes them back.",
                list(files),
                proved(proof, commit.is_some()),
                rest(notes),
                step(LandAction::Undo)
            )
        }
        Landing::Undone { files, kept, commit, superseded, branch_error } => {
            let head = match commit {
                Some(commit) => format!("Took the commit of {who} off {}.", branch_name(commit)),
                None if files.is_empty() && !kept.is_empty() => {
                    format!("The changes of {who} no longer count as applied.")
                }
                None if files.is_empty() => format!("Your files no longer had the changes of {who}."),
                None => format!("Took the changes of {who} out of {}.", count(files.len())),
            };
            let error = branch_error.as_ref().map(|error| format!(" Its branch could not be made again: {error}."));
            let again = match superseded {
                None => format!("{} brings them back.", step(LandAction::Apply)),
                Some(pair) => {
                    format!("It has worked on since, so only `{}` still shows them.", text::stored_diff(pair))
                }
            };
            let kept = (!kept.is_empty()).then(|| format!(" Left as they were: {}.", list(kept)));
            format!("{head}{}{} {again}", kept.unwrap_or_default(), error.unwrap_or_default())
        }
        Landing::Discarded { is_recoverable: false, notes }
            if notes.iter().any(|one| matches!(one, LandingNote::NotRemoved { .. })) =>
        {
            rest(notes).trim_start().to_owned()
        }
        Landing::Discarded { is_recoverable: false, notes } => {
            let kept = agent.kept_path();
            format!(
                "Removed the worktree and branch of {who}. Any ignored files of its own go to {}.{}",
                kept.display(),
                rest(notes)
            )
        }
        Landing::Discarded { is_recoverable: true, notes } => {
            let apply =
                self::step(LandAction::Apply, agent, if reader == Reader::Model { Reader::Shell } else { reader });
            format!(
                "Discarded the changes of {who}.{} {by_user}{apply} can still bring them in, until the agent makes others or expires.",
                rest(notes)
            )
        }
        Landing::Checked(verdict) => format!("{who}: {}", check::with_origin(verdict, &agent.spec)),
        Landing::Resolving { obstacle, .. } => {
            format!("{who} is settling this in its worktree: {}", obstacle::fact(obstacle))
        }
        Landing::Held(held) => {
            let evidence = obstacle::evidence(held, agent).map(|evidence| format!("\n{evidence}")).unwrap_or_default();
            format!("Nothing was applied. {}{evidence}", obstacle::describe(held, agent, reader))
        }
        Landing::UndoBlocked(Obstacle::Conflicts(files)) => {
            let force = match reader {
                Reader::Pi => "Going on".into(),
                _ => format!("{by_user}`offshoot apply --undo --force {}`", agent.short_id()),
            };
            format!(
                "Nothing was taken back. The same lines have been edited since, in {}. {force} leaves those files as \
                 they are and takes back the rest, so that the changes can land again.",
                list(files)
            )
        }
        Landing::UndoBlocked(blocker) => {
            let reason = obstacle::fact(blocker);
            format!("Nothing was taken back. {reason} {} shows what was applied.", diff_step(agent, reader))
        }
        Landing::NeedsRevert(commit) => format!(
            "Nothing was taken back: the commit of {who} is no longer the tip of {}, or has been pushed. `git revert {:.12}` undoes it.",
            branch_name(commit),
            commit.pair.tip
        ),
        Landing::Stranded(paths) => {
            let force = match reader {
                Reader::Model => " Leave this to the user.".into(),
                Reader::Pi => String::new(),
                Reader::Shell => format!(" Copy it out of {}, or add --force.", agent.worktree_path().display()),
            };
            format!("No commit holds the work of {who} in {}, so a discard deletes it for good.{force}", list(paths))
        }
        Landing::NoChanges => format!("{who} has no changes to bring in."),
        Landing::NoConflict => {
            format!("The changes of {who} have no conflict. {} brings them in.", step(LandAction::Apply))
        }
        Landing::AlreadyApplied => {
            let left_out = agent.changes.as_ref().map(|changes| &changes.left_out).filter(|files| !files.is_empty());
            let hint = left_out.map(|files| {
                format!(" Left out: {}. `offshoot apply {} -- FILE` brings one in.", list(files), agent.short_id())
            });
            let undo = step(LandAction::Undo);
            let can_undo = agent.changes.as_ref().is_some_and(|changes| changes.invites(LandAction::Undo));
            let again = can_undo.then(|| format!(" To land them anew, first take them back with {undo}."));
            format!("The changes of {who} have been applied already.{}", hint.or(again).unwrap_or_default())
        }
        Landing::NothingToUndo => format!("No changes of {who} are applied, so there is nothing to take back."),
        Landing::Cancelled => format!("Cancelled. Nothing of {who} was written."),
        Landing::Refused(refusal) => format!("{refusal}."),
        Landing::Failed(error) => format!("{}.", error.trim_end_matches('.')),
    }
}

/// It says which files passed.
fn proved(proof: &Proof, is_commit: bool) -> String {
    let altered = altered_tests(proof).map(|altered| format!(" {altered}")).unwrap_or_default();
    let files = if is_commit { "the commit" } else { "the result" };
    match proof {
        Proof::NoCheck => String::new(),
        Proof::Passed { check, .. } if check.caveats.is_empty() => format!(" The check passed on {files}.{altered}"),
        Proof::Passed { check, .. } => {
            format!(" The check passed, with doubts. {}{altered}", commands::caveats(&check.caveats))
        }
        Proof::PassedLater { .. } => format!(" The check passed on a later commit, and not on this one.{altered}"),
        Proof::Skipped => " The result was not checked.".into(),
    }
}

/// The same for several changes that have landed together, without what holds for only one.
fn shared_proof(proof: &Proof, is_commit: bool) -> Option<String> {
    Some(match proof {
        Proof::NoCheck => return None,
        Proof::PassedLater { .. } => PASSED_LATER.into(),
        Proof::Passed { check, .. } if check.caveats.is_empty() && is_commit => PASSED_ON_COMMITS.into(),
        Proof::Passed { check, files } => {
            let check = Check { changed_tests: Vec::new(), ..check.clone() };
            proved(&Proof::Passed { check, files: files.clone() }, is_commit)
        }
        Proof::Skipped => proved(proof, is_commit),
    })
}

fn altered_tests(proof: &Proof) -> Option<String> {
    let files = match proof {
        Proof::Passed { check, .. } => &check.changed_tests,
        Proof::PassedLater { changed_tests } => changed_tests,
        Proof::NoCheck | Proof::Skipped => return None,
    };
    (!files.is_empty()).then(|| check::altered_tests(files))
}

/// For a selection that has found no agent. A script has nothing left to do then, but a model or a key meant something.
pub fn nothing_due(action: LandAction, skipped: Option<String>, reader: Reader) -> Landed {
    let text = if action == LandAction::Undo { "No changes are applied." } else { "No changes are ready." };
    let outcome = if reader == Reader::Shell { LandOutcome::Done } else { LandOutcome::Refused };
    let mut reply = Landed { text: text.into(), outcome, ..Landed::default() };
    add_skipped(&mut reply, skipped, reader);
    reply
}

/// A shell prints the sentence apart from the result.
pub fn add_skipped(reply: &mut Landed, skipped: Option<String>, reader: Reader) {
    if let Some(skipped) = skipped.as_ref().filter(|_| reader != Reader::Shell) {
        reply.text += &format!("\n{}", envelope::inert(skipped));
    }
    reply.skipped = skipped;
}

fn note(note: &LandingNote, agent: &Agent) -> String {
    let place =
        |branch: &Option<String>| branch.as_ref().map_or("a detached HEAD".into(), |name| text::plain_line(name));
    match note {
        LandingNote::Stranded(paths) => {
            format!("Its worktree stays, at {}, for the work in {}.", agent.worktree_path().display(), list(paths))
        }
        LandingNote::Joined(joins) => super::joins::describe(joins),
        LandingNote::EditedMeanwhile => {
            "Its worktree was edited meanwhile, and those edits wait as new changes.".into()
        }
        LandingNote::BranchStays(branch) => {
            format!("Its branch {branch} stays: it has commits that were not among them.")
        }
        LandingNote::InUse(visitors) => {
            format!("Its worktree stays, since it is in use by {visitors}. `offshoot clean` removes it afterwards.")
        }
        LandingNote::Push(command) => format!("`{}` publishes the branch.", text::plain_line(command)),
        LandingNote::NotRemoved { error } => format!("Its worktree or branch could not be removed: {error}."),
        LandingNote::TeardownFailed(failure) => check::teardown_failure(failure, &agent.spec),
        LandingNote::SideWork(work) => format!("Not among them is what it put aside: {}.", obstacle::side_work(work)),
        LandingNote::LeftOut(files) => format!("Left out: {}.", list(files)),
        LandingNote::StillWaiting(files) => format!("Still waiting: {}.", list(files)),
        LandingNote::NotCovered(files) => format!("The check did not see your uncommitted changes in {}.", list(files)),
        LandingNote::NeedsInstall(command) => {
            format!("They change the dependencies, so run `{}` before the tests.", text::plain_line(command))
        }
        LandingNote::DuringOperation(command) => {
            format!("You have a `git {command}` open, and they are now part of its files.")
        }
        LandingNote::OtherBranch { started_on, now_on } => {
            format!("It started from {}, and you are on {}.", place(started_on), place(now_on))
        }
        LandingNote::PostCommitFailed { output } => format!("Your post-commit hook failed: {output}"),
    }
}

fn names(agents: &[&Agent]) -> String {
    let listed = text::choices(agents.iter().take(LISTED_NAMES).map(|agent| &agent.name));
    if agents.len() > LISTED_NAMES { format!("{listed} and {} more", agents.len() - LISTED_NAMES) } else { listed }
}

/// Which landings a line is for, and its words before and after their names.
type Group = (fn(&Landing) -> bool, String, String);

/// What went alike takes one line, and what was held a short table.
fn summary(landed: &[(Agent, Landing)], reader: Reader) -> String {
    let those = |is_meant: fn(&Landing) -> bool| {
        landed.iter().filter(|(_, landing)| is_meant(landing)).map(|(agent, _)| agent).collect::<Vec<_>>()
    };
    let (mut files, mut proofs, mut branch) = (BTreeSet::new(), BTreeSet::new(), None);
    let (mut details, mut held) = (Vec::new(), Vec::new());
    for (agent, landing) in landed {
        match landing {
            Landing::Applied { files: written, commit, proof, notes } => {
                files.extend(written);
                proofs.extend(shared_proof(proof, commit.is_some()));
                details.extend(altered_tests(proof).map(|altered| format!("{}: {altered}", agent.name)));
                branch = commit.as_ref().map(branch_name).or(branch);
                details.extend(notes.iter().map(|one| format!("{}: {}", agent.name, note(one, agent))));
            }
            Landing::Discarded { notes, .. } => {
                details.extend(notes.iter().map(|one| format!("{}: {}", agent.name, note(one, agent))))
            }
            Landing::Held(obstacle) => held.push((agent, obstacle)),
            Landing::Undone { superseded: None, branch_error: None, kept, .. } if kept.is_empty() => {}
            Landing::NoChanges | Landing::AlreadyApplied | Landing::Cancelled => {}
            Landing::Checked(_) => details.push(describe(landing, agent, reader)),
            other => details.push(format!("{}: {}", agent.name, describe(other, agent, reader))),
        }
    }
    // The first commit's files have often passed as the agent's own.
    if proofs.contains(PASSED_LATER) {
        proofs.retain(|proof| proof != PASSED_ON_COMMITS);
    }
    let (verb, place) =
        branch.map_or(("Applied", "uncommitted".into()), |branch| ("Committed", format!("on {branch}")));
    let groups: [Group; 6] = [
        (
            |one| matches!(one, Landing::Applied { .. }),
            format!("{verb} the changes of"),
            format!(", {place}: {}.{}", count(files.len()), String::from_iter(proofs)),
        ),
        (|one| matches!(one, Landing::Undone { .. }), "Took back the changes of".into(), ".".into()),
        (
            |one| matches!(one, Landing::Discarded { .. }),
            "Discarded the changes of".into(),
            ". They can still be applied.".into(),
        ),
        (|one| *one == Landing::AlreadyApplied, "Applied already:".into(), ".".into()),
        (|one| *one == Landing::NoChanges, "No changes:".into(), ".".into()),
        (|one| *one == Landing::Cancelled, "Cancelled, with nothing written:".into(), ".".into()),
    ];
    let group = |(is_meant, before, after): Group| {
        Some(those(is_meant))
            .filter(|agents| !agents.is_empty())
            .map(|agents| format!("{before} {}{after}", names(&agents)))
    };
    let mut lines: Vec<_> = groups.into_iter().filter_map(group).chain(details).collect();
    if !held.is_empty() {
        let width = held.iter().map(|(agent, _)| agent.name.len()).max().unwrap_or(0);
        lines.push("Held back, with nothing written:".into());
        lines.extend(
            held.iter()
                .map(|(agent, why)| format!("  {:width$}  {}", agent.name, obstacle::describe(why, agent, reader))),
        );
        let evidence =
            held.iter().find_map(|(agent, why)| Some(format!("{}: {}", agent.name, obstacle::evidence(why, agent)?)));
        lines.extend(evidence);
    }
    lines.join("\n")
}

pub fn no_worktree(agent: &Agent) -> String {
    format!("{} has no worktree: whatever it changed is in your files already.", agent.name)
}

pub fn repository_gone(repository: &Path) -> String {
    format!(
        "The repository {} is gone. If it has moved, run `offshoot reconnect` in its new place",
        repository.display()
    )
}
