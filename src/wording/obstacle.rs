//! Why changes do not land: in a few words for a row, in full with the next step, and as a task for their agent.

use super::steps::{diff_step, list, name, step};
use super::{Reader, check, text};
use crate::model::{Agent, ChangesState, Check, LandAction, Obstacle, SideWork, Unfinished};
use std::path::PathBuf;

/// For a row of a list.
pub fn brief(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Conflicts(_) | Obstacle::Staged(_) => "conflicts with your files".into(),
        Obstacle::ConflictsOnBranch { branch, .. } => format!("conflicts with the branch {}", text::plain_line(branch)),
        Obstacle::ConflictsWith { agents, .. } => format!("conflicts with {}", text::choices(agents)),
        Obstacle::InTheWay(_) | Obstacle::Unseen(_) => "your files are in the way".into(),
        Obstacle::SubmoduleGone(_) | Obstacle::SubmoduleInCommit(_) => "held by a submodule".into(),
        Obstacle::Unfinished(_) => "unfinished".into(),
        Obstacle::NothingLands { .. } => "work put aside".into(),
        Obstacle::OnItsBranch => "its branch was checked out".into(),
        Obstacle::FailsAlone(_) => "fails its check".into(),
        Obstacle::FailsTogether { agent: Some(agent), .. } => format!("fails with {agent}"),
        Obstacle::FailsTogether { .. } => "fails with your files".into(),
        Obstacle::NoSoundBase(_) => "your files fail the check".into(),
        Obstacle::NeedsUncommitted { .. } | Obstacle::Entangled(_) => "needs your uncommitted work".into(),
        Obstacle::FirstOnBranch { branch, .. } => format!("builds on the branch {}", text::plain_line(branch)),
        Obstacle::HookRefused { hook, .. } => format!("refused by {hook}"),
        Obstacle::NeedsFirst(first) => format!("after {first}"),
        Obstacle::Outdated(first) => format!("out of date with {first}"),
    }
}

/// Public, as `reason` in JSON output.
pub fn code(obstacle: &Obstacle) -> &'static str {
    match obstacle {
        Obstacle::Conflicts(_)
        | Obstacle::ConflictsOnBranch { .. }
        | Obstacle::ConflictsWith { .. }
        | Obstacle::Staged(_) => "conflict",
        Obstacle::InTheWay(_) | Obstacle::Unseen(_) => "inTheWay",
        Obstacle::FailsAlone(_) | Obstacle::NoSoundBase(_) => "checkFailed",
        Obstacle::FailsTogether { .. } => "failsTogether",
        Obstacle::NeedsUncommitted { .. } | Obstacle::Entangled(_) => "needsUncommitted",
        Obstacle::HookRefused { .. } => "hookRefused",
        Obstacle::NeedsFirst(_) | Obstacle::FirstOnBranch { .. } => "needsFirst",
        Obstacle::Outdated(_) => "outdated",
        _ => "other",
    }
}

/// Each with the command that gets it back.
pub fn side_work(work: &[SideWork]) -> String {
    let one = |SideWork { branch, commit }: &SideWork| match branch {
        Some(branch) => {
            format!("its branch {} (`{}`)", text::plain_line(branch), text::after_fetch(commit, "log -p"))
        }
        None => format!("a stash entry (`{}`)", text::after_fetch(commit, "stash apply")),
    };
    text::choices(work.iter().map(one))
}

/// Without a command's output.
pub fn fact(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Conflicts(files) => format!("The changes conflict with yours in {}.", list(files)),
        Obstacle::ConflictsOnBranch { branch, files } => {
            format!("The changes conflict with the branch {} in {}.", text::plain_line(branch), list(files))
        }
        Obstacle::ConflictsWith { agents, files } => {
            format!("The changes conflict with those of {} in {}.", text::choices(agents), list(files))
        }
        Obstacle::InTheWay(files) => format!(
            "Files of yours are in the way, which git does not track or the disk cannot tell from its own: {}.",
            list(files)
        ),
        Obstacle::Unseen(files) => format!(
            "Git does not see all that is in {}: it was just edited, or a filter or an index flag hides some of it.",
            list(files)
        ),
        Obstacle::SubmoduleGone(path) => format!("The submodule {} is not checked out.", name(path)),
        Obstacle::Unfinished(Unfinished::Operation(command)) => format!("The agent left a `git {command}` unfinished."),
        Obstacle::Unfinished(Unfinished::Conflicts(files)) => {
            format!("The agent left conflicts unsettled in {}.", list(files))
        }
        Obstacle::NothingLands { stranded, side_work: aside } => {
            let places =
                [(!stranded.is_empty()).then(|| list(stranded)), (!aside.is_empty()).then(|| side_work(aside))];
            format!("All of its work is where it cannot land as files: {}.", text::choices(places.iter().flatten()))
        }
        Obstacle::OnItsBranch => "You have its own commits checked out.".into(),
        Obstacle::FailsAlone(Check { passes_only_with: Some(_), .. }) => {
            "They pass their check only in the agent's own worktree.".into()
        }
        Obstacle::FailsAlone(_) => "They failed their check.".into(),
        Obstacle::FailsTogether { agent, applied_since, is_unchecked_alone, .. } => {
            let others = match agent {
                Some(agent) => format!("the changes of {agent}"),
                None if applied_since.is_empty() => "your files".into(),
                None => format!("your files, which have the changes of {} by now", text::choices(applied_since)),
            };
            format!("They {}fail together with {others}.", if *is_unchecked_alone { "" } else { "pass alone, but " })
        }
        Obstacle::NoSoundBase(_) => {
            "The check cannot judge them: it also fails without them, on your files and on earlier ones.".into()
        }
        Obstacle::Entangled(files) => format!("They cannot be told from your other work in {}.", list(files)),
        Obstacle::FirstOnBranch { first, branch } => {
            format!(
                "They are built on the changes of {first}, which are only on the branch {}.",
                text::plain_line(branch)
            )
        }
        Obstacle::NeedsUncommitted { files, check: None } => {
            format!("They build on your uncommitted work in {}.", list(files))
        }
        Obstacle::NeedsUncommitted { files, .. } => {
            format!("As a commit they fail, without your uncommitted work in {}.", list(files))
        }
        Obstacle::Staged(files) => format!("They conflict with what you have staged in {}.", list(files)),
        Obstacle::SubmoduleInCommit(path) => {
            format!("They are partly in the submodule {}, which one commit cannot hold.", name(path))
        }
        Obstacle::HookRefused { hook, .. } => format!("Your {hook} hook refused the commit."),
        Obstacle::NeedsFirst(first) => format!("They are built on the changes of {first}, which have to land first."),
        Obstacle::Outdated(first) => {
            format!("They are built on changes of {first} that have since been changed or discarded.")
        }
    }
}

/// What the check or hook said.
pub fn evidence(obstacle: &Obstacle, agent: &Agent) -> Option<String> {
    // A command that has passed on these changes is not at fault, so its origin is no help.
    let suspect = obstacle.check().filter(|_| !matches!(obstacle, Obstacle::FailsTogether { .. }));
    suspect.map(|failure| check::with_origin(failure, &agent.spec)).or_else(|| bare_evidence(obstacle))
}

fn bare_evidence(obstacle: &Obstacle) -> Option<String> {
    match obstacle {
        Obstacle::HookRefused { output, .. } => Some(format!("From its output:\n{output}")),
        _ => obstacle.check().map(check::describe),
    }
}

pub fn next_step(obstacle: &Obstacle, agent: &Agent, reader: Reader) -> String {
    let resolve = step(LandAction::Resolve, agent, reader);
    let is_applied = agent.changes.as_ref().is_some_and(|changes| changes.state() == ChangesState::Applied);
    match obstacle {
        // The agent no longer has changes that have landed, so it cannot settle anything in them.
        _ if is_applied && (obstacle.can_be_resolved() || matches!(obstacle, Obstacle::ConflictsWith { .. })) => {
            format!(
                "Put that right yourself and try again, or take them back with {}.",
                step(LandAction::Undo, agent, reader)
            )
        }
        Obstacle::Entangled(_) => "`git add -p` and `git commit` let you pick the lines yourself.".into(),
        Obstacle::FirstOnBranch { first, branch } => {
            format!("Commit them on {} too, or land both here: those of {first} first.", text::plain_line(branch))
        }
        Obstacle::NoSoundBase(_) => match reader {
            Reader::Model => "Make the user's files pass first; only the user can apply them unchecked.".into(),
            Reader::Pi => "Make your files pass first, or apply them unchecked with `F` in /subagents.".into(),
            Reader::Shell => {
                format!("Make your files pass first, or use `offshoot apply --force {}`.", agent.short_id())
            }
        },
        Obstacle::Conflicts(_)
        | Obstacle::ConflictsOnBranch { .. }
        | Obstacle::ConflictsWith { .. }
        | Obstacle::Unfinished(_) => {
            format!("{resolve} has the agent settle that.{}", also_landing(agent, reader))
        }
        Obstacle::FailsTogether { .. } | Obstacle::HookRefused { .. } => {
            format!("{resolve} has the agent fix that.{}", also_landing(agent, reader))
        }
        Obstacle::Outdated(_) => format!("{resolve} brings them up to date."),
        Obstacle::InTheWay(_) => format!("Move them, or let the agent make way with {resolve}."),
        Obstacle::Unseen(_) => format!("Try again, or make the change by hand from {}.", diff_step(agent, reader)),
        Obstacle::SubmoduleGone(_) => "Check it out again, then try again.".into(),
        Obstacle::NothingLands { .. } => {
            "Have the agent bring it into its files, or take it from there yourself.".into()
        }
        Obstacle::OnItsBranch => "Switch back to your own branch first.".into(),
        Obstacle::NeedsUncommitted { .. } | Obstacle::Staged(_) if is_applied => "Commit that first.".into(),
        Obstacle::SubmoduleInCommit(_) if is_applied => "Commit them with git.".into(),
        Obstacle::NeedsUncommitted { .. } | Obstacle::Staged(_) => {
            "Commit that first, or apply them without a commit.".into()
        }
        Obstacle::SubmoduleInCommit(_) => "Apply them without a commit.".into(),
        Obstacle::NeedsFirst(first) => format!("Land those of {first}, or both together."),
        Obstacle::FailsAlone(_) => match reader {
            Reader::Model => {
                "Use send_message to have the agent finish; only the user can apply them as they are.".into()
            }
            Reader::Pi => "In /subagents, `L` shows why, and `m` has the agent go on.".into(),
            Reader::Shell => {
                let id = agent.short_id();
                format!("`offshoot log {id}` shows why, and `offshoot apply --force {id}` applies them all the same.")
            }
        },
    }
}

/// The model's landings send changes back by themselves.
fn also_landing(agent: &Agent, reader: Reader) -> String {
    match reader {
        Reader::Model => String::new(),
        Reader::Pi => " `f` also lands them.".into(),
        Reader::Shell => format!(" `offshoot apply --resolve {}` also lands them.", agent.short_id()),
    }
}

pub fn describe(obstacle: &Obstacle, agent: &Agent, reader: Reader) -> String {
    format!("{} {}", fact(obstacle), next_step(obstacle, agent, reader))
}

/// What a resolve tells the agent. `conflicts` are those that it now finds in its worktree.
pub fn task(obstacle: &Obstacle, conflicts: &[PathBuf]) -> String {
    let all = |files: &[PathBuf]| text::choices(files.iter().map(|file| name(file)));
    let reason = match obstacle {
        Obstacle::InTheWay(files) => format!(
            "Make way for these files of the user's, which your changes would overwrite: {}. \
             Rename or remove your files at those paths.",
            all(files)
        ),
        Obstacle::Unfinished(Unfinished::Operation(command)) => {
            format!("Finish or abort the `git {command}` that you left open in your worktree.")
        }
        Obstacle::Unfinished(Unfinished::Conflicts(files)) => {
            format!("Settle the conflicts that are left in {}. Remove every marker, then `git add` them.", all(files))
        }
        Obstacle::FailsTogether { agent, applied_since, .. } => {
            let authors: Vec<_> = agent.iter().chain(applied_since).collect();
            let authors = if authors.is_empty() {
                String::new()
            } else {
                format!(", which have the changes of {}", text::choices(authors))
            };
            format!(
                "Your changes fail together with the user's present files{authors}. Those are now merged \
                 into your worktree. Make both work together, without undoing the other changes or weakening the check. \
                 Files that git ignores never land."
            )
        }
        Obstacle::HookRefused { hook, .. } => {
            format!("The user's {hook} hook refused a commit of your changes. Fix the cause.")
        }
        Obstacle::Outdated(first) => format!(
            "The changes of {first}, which you built on, have since been changed or discarded. Your worktree now has the \
             present state, with your own changes on top. Make sure that they still work."
        ),
        Obstacle::Conflicts(_) | Obstacle::ConflictsOnBranch { .. } if conflicts.is_empty() => {
            "The user's files are now merged into your worktree. Make sure that your changes still work.".into()
        }
        Obstacle::Conflicts(_) | Obstacle::ConflictsOnBranch { .. } => String::new(),
        other => fact(other),
    };
    let settle = (!conflicts.is_empty()).then(|| {
        format!(
            "Settle the conflicts in {}. The user's files have changed since you began, and are now merged into your \
             worktree. Between conflict markers, the user's lines come first and yours second. Keep what both sides \
             meant, and remove every marker. A file with no markers is your version of a binary one, or one side has \
             deleted or moved it: `git show HEAD:<path>` gives the user's, and `git show HEAD^:<path>` yours from \
             before. No git command is needed to finish.",
            all(conflicts)
        )
    });
    let parts = [Some(reason).filter(|reason| !reason.is_empty()), settle, bare_evidence(obstacle)];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
