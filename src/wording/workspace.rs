//! What is said about a worktree: in a receipt, to its agent, and in a result.

use super::steps::{self, step};
use super::{Reader, check, obstacle, text};
use crate::model::{
    Agent, ChangedFile, ChangesSize, Confidence, Forecast, LandAction, MESSAGE_HEADING, Note, Obstacle, Place,
    PlanNote, Preview, Run, Standing, Summary, Unproven, WorkspaceNote, WorktreeFrom,
};
use std::path::Path;

const LISTED_FOLDERS: usize = 4;

pub fn plan_note(note: &PlanNote) -> String {
    match note {
        PlanNote::Branch { branch, from: WorktreeFrom::Head } => {
            format!("It works on the branch {branch}, made from HEAD.")
        }
        PlanNote::Branch { branch, from: WorktreeFrom::Working } => {
            format!("It works on the branch {branch}, with a copy of your files as they are when it starts.")
        }
        PlanNote::OnTopOf(first) => format!("Its worktree starts with the changes of {first}."),
        PlanNote::UncommittedBehind => "Your uncommitted changes were left behind: it does not see them.".into(),
        PlanNote::IgnoredBehind(paths) => format!(
            "Its worktree lacks what git ignores: {}{}. If the project needs any of that to build, `offshoot init` \
             (in Pi, /offshoot init) sets it up.",
            text::plain(&steps::list(&paths[..paths.len().min(LISTED_FOLDERS)])),
            if paths.len() > LISTED_FOLDERS { " and more" } else { "" },
        ),
    }
}

/// The first sentence of an agent's directions.
pub fn opening(worktree: &Path) -> String {
    format!("You work in a git worktree of your own, {}.", worktree.display())
}

/// It follows the task, so that agents of one kind share the start of their requests.
pub fn directions(agent: &Agent, first: Option<&Agent>) -> Option<String> {
    let (plan, worktree) = (agent.spec.worktree.as_ref()?, agent.worktree_path());
    let mut text = format!(
        "{} Change nothing in the user's checkout, {}, and link to nothing there: where the task names a path in it, \
         use the same path in your worktree.",
        opening(&worktree),
        plan.repository.display()
    );
    if !agent.spec.is_read_only() {
        text += " Your changes are collected when you end, so you need not commit. Others run beside you, so a server \
                 of yours takes one of the ten ports from $OFFSHOOT_PORT up.";
        if let Some(check) = &agent.spec.check {
            let check = serde_json::json!(check);
            text += &format!(" When you end, this check runs on your work: {check}. Run your tests the same way.");
        }
    }
    if agent.spec.fork.is_some() {
        text += &format!(
            " Whatever is said above, your working folder is now {}, which has a copy of the user's files.",
            agent.working_folder().display()
        );
    }
    if let Some(first) = first {
        text += &format!(
            " Your worktree starts with the changes of the agent {}. They are exactly its last commit, HEAD.",
            first.name
        );
        // A reviewer needs to know what was wanted. One that writes might take it for its own task.
        if agent.spec.is_read_only() {
            text += &format!(" That agent's task was: {}", serde_json::json!(first.task()));
        }
    }
    if agent.spec.schema.is_none() && !agent.spec.is_read_only() {
        text += &format!(
            " If you change files, end your report with the line \"{MESSAGE_HEADING}\", and below it a short subject, an \
             empty line and a brief body for all of your changes, in the style of these subjects: {}",
            serde_json::json!(plan.recent_subjects)
        );
    }
    Some(text)
}

pub fn note(note: &WorkspaceNote, agent: &Agent, reader: Reader) -> String {
    let path = agent.worktree_path();
    let path = path.display();
    match note {
        WorkspaceNote::HookFailed { output } => format!("The post-checkout hook failed in its worktree: {output}"),
        WorkspaceNote::SetupFailedOnConflicts { command } => {
            format!("The set-up `{command}` failed while its worktree had conflicts, so it worked without.")
        }
        WorkspaceNote::NotBrought { path, error } => format!("Its worktree lacks {}: {error}.", path.display()),
        WorkspaceNote::TeardownFailed(failure) => check::teardown_failure(failure, &agent.spec),
        WorkspaceNote::Changed(summary) => changed(summary, agent, reader),
        WorkspaceNote::NotChecked { error } => format!("The check could not be run: {error}."),
        WorkspaceNote::Overlap { agent: other, files, conflicts } => {
            let verb = if *conflicts { "conflict with these in" } else { "also touch" };
            format!("The waiting changes of agent {other} {verb} {}.", steps::list(files))
        }
        WorkspaceNote::Withdrawn(pair) => {
            format!(
                "Its worktree no longer has the changes that were waiting. `{}` shows them.",
                text::stored_diff(pair)
            )
        }
        WorkspaceNote::KeptForIgnored { branch, files } => format!(
            "Worktree: {path}\nBranch: {branch}\nIt has no changes, and is kept for the files in it that git ignores: {}.",
            steps::list(files)
        ),
        WorkspaceNote::KeptForAnswer => format!("Its worktree has no changes so far, and stays: {path}"),
        WorkspaceNote::Removed => "Its worktree had no changes, so the worktree and its branch were removed.".into(),
        WorkspaceNote::LeftAsItIs { error } => format!("Its worktree is left as it is, at {path}: {error}"),
    }
}

/// The files that `edit` and `write` changed, other than in a worktree.
pub fn changed_in_place(agent: &Agent, run: &Run) -> Option<String> {
    let label = if agent.spec.worktree.is_some() { "Changed outside its worktree" } else { "Changed" };
    // By the last two names of its path: the files' paths have their links resolved, and the worktree may have moved.
    let worktree = agent.spec.worktree.as_ref().map(|_| agent.worktree_path());
    let own = worktree.as_ref().and_then(|path| path.strip_prefix(path.parent()?.parent()?).ok());
    let is_own = |file: &Path| own.as_ref().is_some_and(|own| file.ancestors().any(|folder| folder.ends_with(own)));
    let files: Vec<_> = run.changed_files.iter().filter(|file| !is_own(file)).collect();
    (!files.is_empty()).then(|| format!("{label}: {}", text::file_list(&files, &agent.spec.cwd)))
}

pub fn card_line(agent: &Agent, run: &Run) -> Option<String> {
    run.notes.iter().find_map(|note| match note {
        Note::Workspace(WorkspaceNote::Changed(summary)) => Some(text::plain(&headline(summary, agent, Reader::Pi))),
        _ => None,
    })
}

pub fn is_warning(note: &WorkspaceNote) -> bool {
    use WorkspaceNote::{Changed, KeptForAnswer, KeptForIgnored, Removed};
    !matches!(note, Changed(_) | KeptForIgnored { .. } | KeptForAnswer | Removed)
}

/// It stands alone on a folded card.
fn headline(summary: &Summary, agent: &Agent, reader: Reader) -> String {
    let follow_up_on = agent.changes.as_ref().and_then(|changes| changes.follow_up_on.as_ref());
    if let Some(branch) = follow_up_on.filter(|_| summary.unproven != Some(Unproven::CheckFailed)) {
        return format!("Changes wait: {}. {}", size(summary.size), follow_up(branch, agent, reader));
    }
    let verdict = match (&summary.preview, summary.unproven) {
        (Preview::Clean, _) if summary.files.is_empty() => "None can be applied.".into(),
        (Preview::Clean, None) => {
            let (diff, apply) = (steps::diff_step(agent, reader), step(LandAction::Apply, agent, reader));
            match reader {
                Reader::Model => "They apply cleanly now; agent_changes shows or applies them.".into(),
                Reader::Pi => "They apply cleanly. In /subagents, g shows them and then commits them.".into(),
                Reader::Shell => format!("They apply cleanly. {diff} shows them, and {apply} brings them in."),
            }
        }
        (Preview::Clean, Some(Unproven::NotChecked)) => {
            "They apply cleanly. The check has not run on them, so an apply runs it first.".into()
        }
        (Preview::Clean, Some(Unproven::CheckFailed)) => {
            format!(
                "They apply cleanly. {}",
                obstacle::describe(&Obstacle::FailsAlone(Default::default()), agent, reader)
            )
        }
        (Preview::Blocked(obstacle), _) => obstacle::describe(obstacle, agent, reader),
        (Preview::Unknown { error }, _) => format!("Whether they apply is unknown: {error}."),
    };
    format!("Changes wait: {}. {verdict}", size(summary.size))
}

fn follow_up(branch: &str, agent: &Agent, reader: Reader) -> String {
    let branch = text::plain_line(branch);
    let fact = format!("They build on its commit on the branch {branch}");
    match reader {
        Reader::Model => format!("{fact}, and belong there."),
        Reader::Pi => format!("{fact}. In /subagents, g shows them and then adds them."),
        Reader::Shell => {
            let command = text::shell_line(["offshoot", "apply", "--branch", &branch, agent.short_id()]);
            format!("{fact}. `{command}` adds them.")
        }
    }
}

fn changed(summary: &Summary, agent: &Agent, reader: Reader) -> String {
    let mut lines = vec![headline(summary, agent, reader)];
    lines.extend(summary.files.iter().map(file_line));
    if summary.size.files > summary.files.len() {
        lines.push(format!(" and {} more", summary.size.files - summary.files.len()));
    }
    let ignored = match reader {
        Reader::Model => "Ignored by git, so not applied".into(),
        _ => format!(
            "Ignored by git, so not applied, but moved to {} when the worktree goes, unless build output",
            agent.kept_path().display()
        ),
    };
    let lists = [
        ("Left out, as generated, only untracked, or taken from the user's checkout", &summary.left_out),
        ("Not among the changes, and kept in the worktree, since no commit can hold it", &summary.stranded),
        (ignored.as_str(), &summary.ignored),
    ];
    for (label, paths) in lists.iter().filter(|(_, paths)| !paths.is_empty()) {
        lines.push(format!("{label}: {}", steps::list(paths)));
    }
    if !summary.side_work.is_empty() {
        lines.push(format!(
            "Not among the changes, since it put this aside: {}",
            obstacle::side_work(&summary.side_work)
        ));
    }
    // The model reads and lands changes with its tool. It needs a path only for what that cannot reach.
    if reader == Reader::Model && summary.stranded.is_empty() && summary.ignored.is_empty() {
        return lines.join("\n");
    }
    if !summary.is_worktree_gone {
        lines.push(format!("Worktree: {}", agent.worktree_path().display()));
    }
    if !summary.branch.is_empty() {
        lines.push(format!("Branch: {}", summary.branch));
    }
    // A merge would skip the check of the merged result.
    if let Some((work, worktree)) = summary.mergeable.as_ref().zip(agent.spec.worktree.as_ref())
        && agent.spec.check.is_none()
    {
        let merge = text::shell_line(["git", "-C", &worktree.repository.to_string_lossy(), "merge", work]);
        lines.push(format!("Or, as commits: {merge}"));
    }
    lines.join("\n")
}

pub fn file_line(file: &ChangedFile) -> String {
    let from = file.renamed_from.as_ref().map(|old| format!("{} => ", steps::name(old))).unwrap_or_default();
    let lines = file.lines.map_or("binary".into(), |(added, removed)| format!("+{added} -{removed}"));
    format!(" {from}{} | {lines}", steps::name(&file.path))
}

pub fn size(ChangesSize { files, added, removed }: ChangesSize) -> String {
    format!("{}, +{added} -{removed}", steps::count(files))
}

/// For a row of a list.
pub fn brief(changes: &Standing) -> String {
    let size =
        changes.size.map_or("changes".into(), |ChangesSize { added, removed, .. }| format!("+{added} -{removed}"));
    let unchecked = if changes.confidence == Confidence::Unchecked { ", unchecked" } else { "" };
    // How a follow-up fits the user's files says nothing of its branch.
    if let Some(branch) = &changes.follow_up_on {
        return format!("{size} to add to {}{unchecked}", text::plain_line(branch));
    }
    match (&changes.place, &changes.blocker) {
        (Place::Waiting | Place::PartlyLanded, Some(held)) if !matches!(held, Obstacle::FailsAlone(_)) => {
            format!("{size} {}", obstacle::brief(held))
        }
        (Place::Waiting, _) => match &changes.forecast {
            Some(Forecast::PassTogether(count)) => format!("{size} to apply, {count} pass together"),
            Some(Forecast::Fails { with: Some(other) }) => format!("{size} would fail with {other}"),
            Some(Forecast::Fails { with: None }) => format!("{size} would fail when merged"),
            None => format!("{size} to apply{unchecked}"),
        },
        (Place::PartlyLanded, _) => "partly landed, the rest to apply".into(),
        (Place::TakenOut, _) => format!("{size} taken out, to apply"),
        (Place::Files, _) => format!("applied{unchecked}"),
        (Place::Commit(_), _) => format!("committed{unchecked}"),
        (Place::Branch { name, .. }, _) => format!("committed on {}{unchecked}", text::plain_line(name)),
        (Place::CommittedByUser, _) => "committed by you".into(),
        (Place::Merged, _) => "merged with git".into(),
        (Place::Discarded, _) => "discarded".into(),
    }
}
