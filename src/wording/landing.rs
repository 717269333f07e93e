//! What came of an apply, an undo, a resolve or a discard, and what stands in the way of one.

use super::{Reader, text};
use crate::model::{Agent, Doubt, LandAction, Landing, Obstacle, Pair, Remains, Unfinished};
use std::path::{Path, PathBuf};

/// A name on one line, whatever is in it.
pub(super) fn name(path: &Path) -> String {
    text::plain_line(&path.to_string_lossy())
}

pub(super) fn list(paths: &[PathBuf]) -> String {
    text::file_list(&paths.iter().map(|path| name(path)).collect::<Vec<_>>(), Path::new(""))
}

pub(super) fn count(files: usize) -> String {
    format!("{files} file{}", if files == 1 { "" } else { "s" })
}

/// Where the files go that git ignores, when their worktree is removed.
pub(super) fn kept(agent: &Agent) -> String {
    agent.kept_path().display().to_string()
}

/// How the reader asks for an action.
pub(super) fn step(action: LandAction, agent: &Agent, reader: Reader) -> String {
    let (verb, key) = match action {
        LandAction::Apply => ("apply", 'a'),
        LandAction::Undo => ("apply --undo", 'u'),
        LandAction::Resolve => ("resolve", 'r'),
        LandAction::Discard => ("discard", 'x'),
    };
    match reader {
        Reader::Model if action != LandAction::Undo => format!("agent_changes \"{verb}\""),
        Reader::Pi => format!("`{key}` in /subagents"),
        _ => format!("`offshoot {verb} {}`", agent.short_id()),
    }
}

pub(super) fn diff_step(agent: &Agent, reader: Reader) -> String {
    match reader {
        Reader::Model => "agent_changes \"diff\"".into(),
        Reader::Pi => "`v` in /subagents".into(),
        Reader::Shell => format!("`offshoot diff {}`", agent.short_id()),
    }
}

pub fn describe(landing: &Landing, agent: &Agent, reader: Reader) -> String {
    let (who, step) = (&agent.name, |action| step(action, agent, reader));
    let by_user = if reader == Reader::Model { "The user's " } else { "" };
    match landing {
        Landing::Applied { files, remains } if files.is_empty() => {
            format!("Your files already have the changes of {who}.{}", rest(remains.as_ref(), agent))
        }
        Landing::Applied { files, remains } => format!(
            "Applied the changes of {who}, uncommitted, to {}: {}.{} {by_user}{} takes them back.",
            count(files.len()),
            list(files),
            rest(remains.as_ref(), agent),
            step(LandAction::Undo)
        ),
        Landing::Undone { files, superseded, branch_error } => {
            let error = branch_error.as_ref().map(|error| format!(" Its branch could not be made again: {error}."));
            let again = match superseded {
                None => format!("{} brings them back.", step(LandAction::Apply)),
                Some(Pair { base, tip }) => {
                    format!("It has worked on since, so only `git diff {base:.12} {tip:.12}` still shows them.")
                }
            };
            format!("Took the changes of {who} out of {}.{} {again}", count(files.len()), error.unwrap_or_default())
        }
        Landing::Discarded { is_recoverable: false, remains: None } => {
            format!("Removed the worktree and branch of {who}. Any ignored files of its own go to {}.", kept(agent))
        }
        Landing::Discarded { is_recoverable: false, remains } => rest(remains.as_ref(), agent).trim_start().to_owned(),
        Landing::Discarded { is_recoverable: true, remains } => {
            let apply =
                self::step(LandAction::Apply, agent, if reader == Reader::Model { Reader::Shell } else { reader });
            let rest = rest(remains.as_ref(), agent);
            format!(
                "Discarded the changes of {who}.{rest} {by_user}{apply} can still bring them in, until the agent \
                 makes others or expires."
            )
        }
        Landing::Resolving(obstacle) => format!("{who} is settling this in its worktree: {}", fact(obstacle)),
        Landing::Blocked(blocker) => format!("Nothing was applied. {}", obstacle(blocker, agent, reader)),
        Landing::UndoBlocked(blocker) => {
            let reason = match blocker {
                Obstacle::Conflicts(files) => format!("The same lines have been edited since, in {}.", list(files)),
                other => fact(other),
            };
            format!("Nothing was taken back. {reason} {} shows what was applied.", diff_step(agent, reader))
        }
        Landing::Doubtful(reason) => format!("Nothing was applied. {}", doubt(*reason, agent, reader)),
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
        Landing::AlreadyApplied => format!(
            "The changes of {who} have been applied already. If your files have lost them since, {} lets them be \
             applied again.",
            step(LandAction::Undo)
        ),
        Landing::NothingToUndo => format!("No changes of {who} are applied, so there is nothing to take back."),
    }
}

fn rest(remains: Option<&Remains>, agent: &Agent) -> String {
    match remains {
        None => String::new(),
        Some(Remains::Stranded(paths)) => {
            format!(" Its worktree stays, at {}, for the work in {}.", agent.worktree_path().display(), list(paths))
        }
        Some(Remains::Branch(branch)) => {
            format!(" Its branch {branch} stays: it has commits that were not among them.")
        }
        Some(Remains::Failed { error }) => format!(" Its worktree or branch could not be removed: {error}."),
    }
}

pub(super) fn doubt(doubt: Doubt, agent: &Agent, reader: Reader) -> String {
    let fact = match doubt {
        Doubt::CheckFailed => "They failed their check.",
        Doubt::NotChecked => "The check has not run on them as they are now.",
    };
    match reader {
        Reader::Model => {
            format!("{fact} Use send_message to have the agent finish; only the user can apply them as they are.")
        }
        Reader::Pi => fact.into(),
        Reader::Shell => format!("{fact} `offshoot apply --force {}` applies them all the same.", agent.short_id()),
    }
}

fn fact(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Conflicts(files) => format!("The changes conflict with yours in {}.", list(files)),
        Obstacle::InTheWay(files) => format!("Untracked or ignored files of yours are in the way: {}.", list(files)),
        Obstacle::Unseen(files) => format!(
            "Git does not see all that is in {}: it was just edited, or a filter or an index flag hides some of it.",
            list(files)
        ),
        Obstacle::SubmoduleGone(path) => format!("The submodule {} is not checked out.", name(path)),
        Obstacle::Unfinished(Unfinished::Operation(command)) => format!("The agent left a `git {command}` unfinished."),
        Obstacle::Unfinished(Unfinished::Conflicts(files)) => {
            format!("The agent left conflicts unsettled in {}.", list(files))
        }
    }
}

pub(super) fn obstacle(obstacle: &Obstacle, agent: &Agent, reader: Reader) -> String {
    let resolve = step(LandAction::Resolve, agent, reader);
    let next = match obstacle {
        Obstacle::Conflicts(_) | Obstacle::Unfinished(_) => format!("{resolve} has the agent settle that."),
        Obstacle::InTheWay(_) => format!("Move them, or let the agent make way with {resolve}."),
        Obstacle::Unseen(_) => format!("Try again, or make the change by hand from {}.", diff_step(agent, reader)),
        Obstacle::SubmoduleGone(_) => "Check it out again, then try again.".into(),
    };
    format!("{} {next}", fact(obstacle))
}

/// What a resolve tells the agent.
pub fn task(obstacle: &Obstacle) -> String {
    let all = |files: &[PathBuf]| text::choices(files.iter().map(|file| name(file)));
    match obstacle {
        Obstacle::Conflicts(files) => format!(
            "Settle the conflicts in {}. The user's files have changed since you began, and are now merged into your \
             worktree. Between conflict markers, the user's lines come first and yours second. Keep what both sides \
             meant, and remove every marker. A file with no markers is your version of a binary one, or one side has \
             deleted or moved it: \
             `git show HEAD:<path>` gives the user's. No git command is needed to finish.",
            all(files)
        ),
        Obstacle::InTheWay(files) => format!(
            "Make way for these untracked or ignored files of the user's, which your changes would overwrite: {}. \
             Rename or remove your files at those paths.",
            all(files)
        ),
        Obstacle::Unfinished(Unfinished::Operation(command)) => {
            format!("Finish or abort the `git {command}` that you left open in your worktree.")
        }
        Obstacle::Unfinished(Unfinished::Conflicts(files)) => {
            format!("Settle the conflicts that are left in {}. Remove every marker, then `git add` them.", all(files))
        }
        Obstacle::Unseen(_) | Obstacle::SubmoduleGone(_) => fact(obstacle),
    }
}

pub fn no_worktree(agent: &Agent) -> String {
    format!("{} has no worktree: whatever it changed is in your files already.", agent.name)
}
