//! Kills, and the user's edits, at every point of an apply.

use super::*;
use journal::recover;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

fn waiting_changes() -> (Project, Agent, Files) {
    let project = Project::new("echo 1 > a; echo 1 > mode; echo 1 > file; mkdir folder; echo 1 > folder/f");
    let script =
        "echo 2 > a; chmod +x mode; rm -r file folder; echo 2 > folder; mkdir -p file/in; ln -s ../../a file/in/link";
    let (agent, _) = project.finish(WorktreeFrom::Head, script);
    let wanted = files_in(&agent.worktree_path());
    discard(&agent, false).unwrap();
    (project, agent, wanted)
}

/// Runs `work`, and `act` at its checkpoint number `at`. Returns nothing if it was killed.
pub fn interrupted<T>(at: usize, mut act: impl FnMut() + 'static, work: impl FnOnce() -> T) -> Option<T> {
    let mut count = 0;
    AT_CHECKPOINT.set(Some(Box::new(move || {
        count += 1;
        if count == at {
            act();
        }
    })));
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    AT_CHECKPOINT.set(None);
    outcome
}

/// Nothing of the journal is cleaned up by unwinding, so this leaves what a kill would.
pub fn kill() {
    resume_unwind(Box::new(()))
}

fn is_applied(agent: &Agent) -> bool {
    record(agent).ledger.has_landed()
}

#[test]
fn a_kill_at_any_point_of_an_apply_and_of_its_recovery_leaves_all_or_nothing() {
    let (project, agent, wanted) = waiting_changes();
    let (before, mut torn) = (project.files(), 0);
    for at in 1.. {
        assert!(interrupted(at, kill, || apply(&agent)).is_none());
        torn += usize::from(!project.path.join("folder").exists());
        for again in 1.. {
            if let Some(recovered) = interrupted(again, kill, || recover(&project.path)) {
                recovered.unwrap();
                break;
            }
        }
        if is_applied(&agent) {
            break;
        }
        assert_eq!(project.files(), before, "killed at {at}");
    }
    assert!(torn > 2);
    assert_eq!(project.files(), wanted);

    assert!(interrupted(8, kill, || undo(&agent)).is_none());
    assert_ne!(project.files(), wanted);
    // Whatever takes the next turn at the user's files finds them whole.
    assert_eq!(files_in(&project.start(WorktreeFrom::Working).worktree_path()), wanted);
    undone(&agent);
    assert_eq!(project.files(), before);
}

#[test]
fn an_edit_at_any_point_of_an_apply_is_never_lost() {
    let (project, agent, _) = waiting_changes();
    let before = project.files();
    let mut refusals = 0;
    for at in 1.. {
        let file = project.path.join("a");
        let save = move || std::fs::write(&file, "user\n").unwrap();
        let outcome = interrupted(at, save, || apply(&agent)).unwrap();
        assert_eq!(project.user("cat a"), "user\n", "at {at}");
        if is_applied(&agent) {
            break;
        }
        if let Landing::Failed(error) = outcome {
            // It was saved in the instant in which its place was empty, so the earlier version cannot go back.
            assert!(error.contains("edited meanwhile: a."), "{error}");
            assert_eq!(project.user("cat .offshoot-*/old/a; rm -r .offshoot-*"), "1\n");
        }
        project.user("echo 1 > a");
        assert_eq!(project.files(), before, "at {at}");
        refusals += 1;
    }
    assert!(refusals > 4);
}

#[test]
fn a_write_through_an_open_file_and_an_edit_after_a_kill_are_kept() {
    let (project, agent, _) = waiting_changes();
    let mut open_file = std::fs::File::options().append(true).open(project.path.join("a")).unwrap();
    let append = move || std::io::Write::write_all(&mut open_file, b"late\n").unwrap();
    let landing = interrupted(12, append, || apply(&agent)).unwrap();
    assert_eq!(
        (landing, project.user("cat a")),
        (Landing::Held(Obstacle::Conflicts(paths(["a"]))), "1\nlate\n".into())
    );

    project.user("echo 1 > a");
    assert!(interrupted(12, kill, || apply(&agent)).is_none());
    project.user("echo user >> a");
    assert!(recover(&project.path).unwrap_err().to_string().contains("edited meanwhile: a."));
    recover(&project.path).unwrap();
    assert_eq!(project.user("cat a; git status --porcelain"), "2\nuser\n M a\n");
}

#[test]
fn files_go_back_if_the_apply_cannot_be_stored() {
    let (project, agent, _) = waiting_changes();
    let (before, folder) = (project.files(), agent.folder.clone());
    let lose_store = move || std::fs::rename(&folder, folder.with_extension("away")).unwrap();
    assert!(matches!(interrupted(3, lose_store, || apply(&agent)), Some(Landing::Failed(_))));
    assert_eq!(project.files(), before);
}
