//! Why a request about changes was not tried, with the next step.

use super::text;
use crate::model::Refusal;
use std::fmt;

impl std::error::Error for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&describe(self))
    }
}

fn describe(refusal: &Refusal) -> String {
    match refusal {
        Refusal::OperationOpen(command) => format!("You have a `git {command}` open. Finish or abort it first"),
        Refusal::IndexHasConflicts => "Settle the conflicts in git's index first".into(),
        Refusal::IndexLocked(lock) => format!("Another git command is running. If none is, delete {}", lock.display()),
        Refusal::BadBranchName(name) => {
            format!("\"{}\" cannot be the name of a branch. Pick another", text::plain_line(name))
        }
        Refusal::BranchTaken(name) => {
            format!("The branch {} exists already, and no landing made it. Pick another name", text::plain_line(name))
        }
        Refusal::BranchCheckedOut { folder } => {
            format!("That branch is checked out in {}. Switch that to another first", text::plain_line(folder))
        }
        Refusal::NothingForBranch => {
            "Your present branch has these changes already. `git branch NAME` makes a branch with them".into()
        }
        Refusal::NoPathMatches(paths) => {
            format!(
                "None of the files that it has changed is among these paths: {}",
                text::plain_line(&paths.join(" "))
            )
        }
        Refusal::AllLeftOut => {
            "Every file that it has changed is left out. Put one back, or discard the changes".into()
        }
        Refusal::NoCheck(name) => format!("{name} has no check. `offshoot init` sets one up"),
        Refusal::WorktreeInUse(programs) => {
            format!("Its worktree is in use by {programs}. End that, or leave that folder, then try again")
        }
        Refusal::Unreadable(error) => {
            format!("It cannot be read, and only `offshoot discard --force` deletes it all the same: {error}")
        }
        Refusal::FollowerLanded(name) => {
            format!("Nothing was taken back: the changes of {name} are built on these. Take those back first")
        }
        Refusal::RivalLanded { name, id } => format!(
            "Nothing was applied: {name} has landed, and is an attempt at the same task. `offshoot apply --undo {id}` \
             takes it back"
        ),
    }
}
