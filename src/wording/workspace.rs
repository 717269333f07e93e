//! What is said about a worktree: in a receipt, to its agent, and in a result.

use super::landing::{self, step};
use super::{Reader, text};
use crate::model::{
    Agent, ChangedFile, ChangesBrief, ChangesSize, ChangesState, LandAction, Note, PlanNote, Preview, Run, Summary,
    WorkspaceNote, WorktreeFrom,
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
        PlanNote::UncommittedBehind => "Your uncommitted changes were left behind: it does not see them.".into(),
        PlanNote::IgnoredBehind(paths) => format!(
            "Its worktree lacks what git ignores: {}{}. If the project needs any of that to build, name it in \
             .worktreeinclude, or set `setup` (such as \"npm ci\") in Offshoot's config.json.",
            text::plain(&landing::list(&paths[..paths.len().min(LISTED_FOLDERS)])),
            if paths.len() > LISTED_FOLDERS { " and more" } else { "" },
        ),
    }
}

/// It follows the task, so that agents of one kind share the start of their requests.
pub fn directions(agent: &Agent) -> Option<String> {
    let (checkout, worktree) = (agent.spec.worktree.as_ref()?.repository.display(), agent.worktree_path());
    Some(format!(
        "You work in a git worktree of your own, {}. Change nothing in the user's checkout, {checkout}, and link to \
         nothing there: where the task names a path in it, use the same path in your worktree. Your changes are \
         collected when you end, so you need not commit. The stash and the other branches are the user's: leave \
         them alone.",
        worktree.display()
    ))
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
        WorkspaceNote::Changed(summary) => changed(summary, agent, reader),
        WorkspaceNote::Overlap { agent: other, files } => {
            format!("The waiting changes of agent {other} also touch {}.", landing::list(files))
        }
        WorkspaceNote::KeptForIgnored { branch, files } => format!(
            "Worktree: {path}\nBranch: {branch}\nIt has no changes, and is kept for the files in it that git ignores: {}.",
            landing::list(files)
        ),
        WorkspaceNote::KeptForAnswer => format!("Its worktree has no changes so far, and stays: {path}"),
        WorkspaceNote::Removed => "Its worktree had no changes, so the worktree and its branch were removed.".into(),
        WorkspaceNote::LeftAsItIs { error } => format!("Its worktree is left as it is, at {path}: {error}"),
    }
}

/// The files that `edit` and `write` changed, other than in a worktree.
pub fn changed_in_place(agent: &Agent, run: &Run) -> Option<String> {
    let (label, own) = match agent.spec.worktree {
        Some(_) => ("Changed outside its worktree", Some(Path::new(&agent.id).join("worktree"))),
        None => ("Changed", None),
    };
    // By the end of its path: the files' paths have their links resolved, and the store may have moved.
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
    use WorkspaceNote::{HookFailed, LeftAsItIs, NotBrought, Overlap, SetupFailedOnConflicts};
    matches!(
        note,
        HookFailed { .. } | SetupFailedOnConflicts { .. } | NotBrought { .. } | Overlap { .. } | LeftAsItIs { .. }
    )
}

/// It stands alone on a folded card.
fn headline(summary: &Summary, agent: &Agent, reader: Reader) -> String {
    let verdict = match (&summary.preview, summary.doubt) {
        (Preview::Clean, _) if summary.files.is_empty() => "None can be applied.".into(),
        (Preview::Clean, None) => {
            let (diff, apply) = (landing::diff_step(agent, reader), step(LandAction::Apply, agent, reader));
            match reader {
                Reader::Model => "They apply cleanly now; agent_changes shows or applies them.".into(),
                Reader::Pi => "They apply cleanly. In /subagents, v shows and a applies them.".into(),
                Reader::Shell => format!("They apply cleanly. {diff} shows them, and {apply} brings them in."),
            }
        }
        (Preview::Clean, Some(doubt)) => format!("They apply cleanly. {}", landing::doubt(doubt, agent, reader)),
        (Preview::Blocked(obstacle), _) => landing::obstacle(obstacle, agent, reader),
        (Preview::Unknown { error }, _) => format!("Whether they apply is unknown: {error}."),
    };
    format!("Changes wait: {}. {verdict}", size(summary.size))
}

fn changed(summary: &Summary, agent: &Agent, reader: Reader) -> String {
    let mut lines = vec![headline(summary, agent, reader)];
    lines.extend(summary.files.iter().map(file_line));
    if summary.size.files > summary.files.len() {
        lines.push(format!(" and {} more", summary.size.files - summary.files.len()));
    }
    let ignored = format!(
        "Ignored by git, so not applied, but moved to {} when the worktree goes, unless build output",
        landing::kept(agent)
    );
    let lists = [
        ("Left out, as generated, only untracked, or taken from the user's checkout", &summary.left_out),
        ("Not among the changes, and kept in the worktree, since no commit can hold it", &summary.stranded),
        (ignored.as_str(), &summary.ignored),
    ];
    for (label, paths) in lists.iter().filter(|(_, paths)| !paths.is_empty()) {
        lines.push(format!("{label}: {}", landing::list(paths)));
    }
    lines.push(format!("Worktree: {}\nBranch: {}", agent.worktree_path().display(), summary.branch));
    if let Some((work, worktree)) = summary.mergeable.as_ref().zip(agent.spec.worktree.as_ref())
        && summary.doubt.is_none()
    {
        let merge = text::shell_line(["git", "-C", &worktree.repository.to_string_lossy(), "merge", work]);
        lines.push(format!("Or, as commits: {merge}"));
    }
    lines.join("\n")
}

fn file_line(file: &ChangedFile) -> String {
    let from = file.renamed_from.as_ref().map(|old| format!("{} => ", landing::name(old))).unwrap_or_default();
    let lines = file.lines.map_or("binary".into(), |(added, removed)| format!("+{added} -{removed}"));
    format!(" {from}{} | {lines}", landing::name(&file.path))
}

pub fn size(ChangesSize { files, added, removed }: ChangesSize) -> String {
    format!("{}, +{added} -{removed}", landing::count(files))
}

/// For a row of a list.
pub fn brief(changes: &ChangesBrief) -> String {
    match (changes.state, changes.size) {
        (ChangesState::Waiting, Some(ChangesSize { added, removed, .. })) => format!("+{added} -{removed} to apply"),
        (ChangesState::Waiting, None) => "changes to apply".into(),
        (ChangesState::Applied, _) => "applied".into(),
        (ChangesState::Discarded, _) => "discarded".into(),
    }
}
