//! What must outlast a worktree, and what must not count as its changes.

use super::*;
use crate::model::{Doubt, KEPT, Remains};
use WorktreeFrom::Head;

/// File times are coarser than the clock, so a write just after a moment may seem to lie before it.
const LATER: &str = "touch -t 209901010000";

fn kept(place: &Place) -> Vec<PathBuf> {
    let files = files_in(&place.folder.join(KEPT)).into_iter();
    files.filter(|(_, (mode, _))| mode & 0o170_000 == 0o100_000).map(|(path, _)| path).collect()
}

fn check(project: &Project, place: &Place, script: &str, has_passed: bool) {
    let watch = before_check(place).unwrap();
    project.agent(place, script);
    after_check(place, &watch, Some(has_passed)).unwrap();
}

#[test]
fn ignored_files_that_were_written_outlast_the_worktree_and_build_output_does_not() {
    let project =
        Project::new("printf '.env*\\nout/\\ndeps/\\ntarget/\\n' > .gitignore; echo '.env*' > .worktreeinclude");
    project.user("echo key > .env; echo same > .env.same");
    let script = format!(
        "mkdir out deps target; echo more >> .env; echo x > own
        {LATER} .env out/report target/CACHEDIR.TAG target/binary $(seq -f deps/%g 1001)
        touch -t 199901010000 out/unpacked"
    );
    let (place, _) = project.finish(Head, &script);
    applied(&place);
    empty_trash(&place).unwrap();
    assert_eq!(kept(&place), paths(["0/.env", "0/out/report", "0/out/unpacked"]));
    assert_eq!(project.shell(&place.folder, "cat kept/0/.env; ls"), "key\nmore\nkept\nworkspace.json\n");

    // Nor does a second worktree's file replace the first one's.
    for _ in 0..2 {
        project.open(&place);
        project.agent(&place, &format!("{LATER} .env"));
        discard(&place, false).unwrap();
        empty_trash(&place).unwrap();
    }
    assert_eq!(kept(&place), paths(["0/.env", "0/out/report", "0/out/unpacked", "1/.env", "2/.env"]));
    forget(&place).unwrap();
    assert_eq!(project.shell(&place.folder, "ls"), "workspace.json\n");
}

#[test]
fn an_edit_in_the_worktree_during_an_apply_is_kept_and_reported() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    let (place, _) = project.finish(Head, "echo 2 > a");
    let file = place.agent.folder.join("b");
    AT_CHECKPOINT.set(Some(Box::new(move || std::fs::write(&file, "late").unwrap())));
    applied(&place);
    AT_CHECKPOINT.set(None);
    assert!(empty_trash(&place).unwrap_err().to_string().contains("just as it was removed"));
    assert_eq!(project.shell(&place.folder, "cat kept/0/b"), "late");
}

#[test]
fn commits_on_a_branch_that_the_agent_left_stay_and_can_be_landed_next() {
    let project = Project::new("echo 1 > a");
    let script = "echo 1 > first; git add .; git commit -qm first; git checkout -qb second HEAD~; echo 2 > second";
    let (place, summary) = project.finish(Head, script);
    let remains = Some(Remains::Branch(summary.branch));
    assert_eq!(apply(&place, false).unwrap(), Landing::Applied { files: paths(["second"]), remains });
    assert_eq!(applied(&place), paths(["first"]));
    assert_eq!(project.user("cat first second"), "1\n2\n");
}

#[test]
fn an_undo_after_further_work_says_where_the_changes_are() {
    let project = Project::new("echo 1 > a");
    let (place, _) = project.finish(Head, "echo 2 > a");
    applied(&place);
    project.run(&place, "echo x > b");
    let Landing::Undone { superseded: Some(pair), .. } = undo(&place).unwrap() else { panic!() };
    let restore = format!("git gc -q --prune=now; cat a; git diff {} {} | git apply; cat a", pair.base, pair.tip);
    assert_eq!(project.user(&restore), "1\n2\n");
}

#[test]
fn changes_that_the_user_has_wiped_can_be_applied_again() {
    let project = Project::new("echo 1 > a");
    let (place, _) = project.finish(Head, "echo 2 > a; echo new > b");
    applied(&place);
    project.user("git reset -q --hard");
    undone(&place);
    assert_eq!(applied(&place), paths(["a", "b"]));
}

#[test]
fn a_worktree_whose_stored_state_is_lost_is_not_made_again() {
    let project = Project::new("echo 1 > a");
    let place = project.start(Head);
    project.agent(&place, "echo work > b; rm ../workspace.json");
    assert_eq!(changed(&project.run(&place, ":")), paths(["b"]));
}

#[test]
fn what_a_check_leaves_is_no_change_until_the_agent_writes_to_it() {
    let project = Project::new("for file in own stamp built; do echo 1 > $file; done");
    let place = Place { has_check: true, ..project.start(Head) };
    let script = "for file in own stamp coverage; do echo check >> $file; done; rm -f built";
    project.agent(&place, "echo agent >> own");
    check(&project, &place, script, false);
    let summary = project.run(&place, ":");
    assert_eq!((changed(&summary), summary.doubt), (paths(["own"]), Some(Doubt::CheckFailed)));
    assert_eq!(summary.left_out, paths(["stamp", "coverage", "built"]));
    assert_eq!(apply(&place, false).unwrap(), Landing::Doubtful(Doubt::CheckFailed));

    project.agent(&place, &format!("echo agent >> stamp; {LATER} stamp"));
    assert_eq!(apply(&place, false).unwrap(), Landing::Doubtful(Doubt::NotChecked));
    project.agent(&place, &format!("echo agent >> coverage; {LATER} coverage"));
    check(&project, &place, script, true);
    assert_eq!(applied(&place), paths(["coverage", "own", "stamp"]));
    assert_eq!(project.user("cat built own"), "1\n1\nagent\ncheck\ncheck\n");
}

#[test]
fn what_a_hook_or_a_second_set_up_leaves_is_no_change() {
    let project = Project::new("echo 1 > a; echo 1 > lock");
    project.user("mkdir .git/hooks; cd .git/hooks; printf '#!/bin/sh\\necho $$ > hooked' > post-checkout; chmod +x *");
    let (place, summary) = project.finish(Head, "test -e hooked; echo 2 > a");
    assert_eq!((changed(&summary), summary.mergeable), (paths(["a"]), None));

    disk::remove_folder(&place.agent.folder).unwrap();
    assert!(open(&place).unwrap().is_new);
    project.agent(&place, "echo 2 > lock; echo new > made");
    ready(&place, true).unwrap();
    assert_eq!(applied(&place), paths(["a"]));
}
