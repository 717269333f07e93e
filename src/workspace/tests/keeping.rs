//! What must outlast a worktree, and what must not count as its changes.

use super::*;
use crate::model::{KEPT, Unproven};
use WorktreeFrom::Head;
use std::time::Duration;
use worktree::teardown::{Teardown, before_removal};

/// File times are coarser than the clock, so a write just after a moment may seem to lie before it.
const LATER: &str = "touch -t 209901010000";

fn kept(agent: &Agent) -> Vec<PathBuf> {
    let files = files_in(&agent.folder.join(KEPT)).into_iter();
    files.filter(|(_, (mode, _))| mode & 0o170_000 == 0o100_000).map(|(path, _)| path).collect()
}

#[test]
fn caches_alone_keep_no_worktree() {
    let project = Project::new("printf '__pycache__/\\n.pytest_cache/\\n' > .gitignore");
    let (agent, _) = project.plan(Head);
    project.open(&agent);
    let script = format!("mkdir __pycache__ .pytest_cache; {LATER} __pycache__/a.pyc .pytest_cache/CACHEDIR.TAG");
    project.in_worktree(&agent, &script);
    assert_eq!(close(&agent, RunEnd::Finished).unwrap(), Some(WorkspaceNote::Removed));
}

#[test]
fn ignored_files_that_were_written_outlast_the_worktree_and_build_output_does_not() {
    let project = Project::new(
        "printf '.env*\\nout/\\nnode_modules/\\ntarget/\\n' > .gitignore; echo '.env*' > .worktreeinclude",
    );
    project.user("echo key > .env; echo same > .env.same");
    let script = format!(
        "mkdir out node_modules target; echo more >> .env; echo x > own
        {LATER} .env out/report target/CACHEDIR.TAG target/binary $(seq -f node_modules/%g 1001)
        touch -t 199901010000 out/unpacked"
    );
    let (agent, _) = project.finish(Head, &script);
    applied(&agent);
    trash::empty(&agent).unwrap();
    assert_eq!(kept(&agent), paths(["0/.env", "0/out/report", "0/out/unpacked"]));
    assert_eq!(
        project.shell(&agent.folder, "cat kept/0/.env; ls"),
        "key\nmore\nagent.json\ncopies\nkept\nworkspace.json\n"
    );

    // Nor does a second worktree's file replace the first one's.
    for _ in 0..2 {
        project.open(&agent);
        project.in_worktree(&agent, &format!("{LATER} .env"));
        discard(&agent, false).unwrap();
        trash::empty(&agent).unwrap();
    }
    assert_eq!(kept(&agent), paths(["0/.env", "0/out/report", "0/out/unpacked", "1/.env", "2/.env"]));
    forget(&agent).unwrap();
    assert_eq!(project.shell(&agent.folder, "ls"), "agent.json\nworkspace.json\n");
}

#[test]
fn any_number_of_ignored_results_is_kept() {
    let project = Project::new("echo results/ > .gitignore");
    let (agent, _) = project.finish(Head, &format!("echo x > own; mkdir results; {LATER} $(seq -f results/%g 1001)"));
    applied(&agent);
    trash::empty(&agent).unwrap();
    assert_eq!(kept(&agent).len(), 1001);
}

#[test]
fn an_edit_in_the_worktree_during_an_apply_is_kept_and_reported() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    let (agent, _) = project.finish(Head, "echo 2 > a");
    let file = agent.worktree_path().join("b");
    AT_CHECKPOINT.set(Some(Box::new(move || std::fs::write(&file, "late").unwrap())));
    applied(&agent);
    AT_CHECKPOINT.set(None);
    assert!(trash::empty(&agent).unwrap_err().to_string().contains("just as it was removed"));
    assert_eq!(project.shell(&agent.folder, "cat kept/0/b"), "late");
}

#[test]
fn commits_on_a_branch_that_the_agent_left_stay_and_can_be_landed_next() {
    let project = Project::new("echo 1 > a");
    let script = "echo 1 > first; git add .; git commit -qm first; git checkout -qb second HEAD~; echo 2 > second";
    let (agent, summary) = project.finish(Head, script);
    let Landing::Applied { files, notes, .. } = apply(&agent) else { panic!() };
    assert_eq!((files, notes.last()), (paths(["second"]), Some(&LandingNote::BranchStays(summary.branch))));
    assert_eq!(applied(&agent), paths(["first"]));
    assert_eq!(project.user("cat first second"), "1\n2\n");
}

#[test]
fn an_undo_after_further_work_says_where_the_changes_are() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a");
    applied(&agent);
    project.run(&agent, "echo x > b");
    let Landing::Undone { superseded: Some(pair), .. } = undo(&agent).unwrap() else { panic!() };
    let restore =
        format!("git gc -q --prune=now; cat a; {} | git apply; cat a", crate::wording::text::stored_diff(&pair));
    assert_eq!(project.user(&restore), "1\n2\n");
}

#[test]
fn changes_that_the_user_has_wiped_can_be_applied_again() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a; echo new > b");
    applied(&agent);
    project.user("git reset -q --hard");
    undone(&agent);
    assert_eq!(applied(&agent), paths(["a", "b"]));
}

#[test]
fn a_worktree_whose_stored_state_is_lost_is_not_made_again() {
    let project = Project::new("echo 1 > a");
    let agent = project.start(Head);
    project.in_worktree(&agent, "echo work > b");
    std::fs::remove_file(agent.folder.join("workspace.json")).unwrap();
    assert_eq!(changed(&project.run(&agent, ":")), paths(["b"]));
}

#[test]
fn what_a_check_writes_is_no_change_but_for_edits_to_the_agents_own_files() {
    let mut project = Project::new("for file in own stamp built; do echo 1 > $file; done");
    project.check =
        Some("for file in own stamp coverage; do echo check >> $file; done; rm -f built; test -e fix".into());
    let (agent, summary) = project.finish(Head, "echo agent >> own");
    assert_eq!((changed(&summary), summary.unproven), (paths(["own"]), Some(Unproven::CheckFailed)));
    assert!(matches!(project.refused(&agent), Obstacle::FailsAlone(_)));

    project.run(&agent, "echo agent >> stamp; : > fix");
    assert_eq!(applied(&agent), paths(["fix", "own", "stamp"]));
    assert_eq!(project.user("cat built; uniq own"), "1\n1\nagent\ncheck\n");
}

#[test]
fn what_a_hook_or_a_second_set_up_leaves_is_no_change() {
    let project = Project::new("echo 1 > a; echo 1 > lock");
    project.user("mkdir .git/hooks; cd .git/hooks; printf '#!/bin/sh\\necho $$ > hooked' > post-checkout; chmod +x *");
    let (agent, summary) = project.finish(Head, "test -e hooked; echo 2 > a");
    assert_eq!((changed(&summary), summary.mergeable), (paths(["a"]), None));

    disk::remove_folder(&agent.worktree_path()).unwrap();
    assert!(open(&agent).unwrap().is_new);
    project.in_worktree(&agent, "echo 2 > lock; echo new > made");
    ready(&agent, true).unwrap();
    assert_eq!(applied(&agent), paths(["a"]));
}

impl Project {
    /// Its teardown notes the name of its folder.
    fn plan_with_teardown(&self, rest: &str) -> Agent {
        let (mut agent, _) = self.plan(WorktreeFrom::Head);
        agent.spec.teardown = Some(format!("basename \"$PWD\" >> \"$OFFSHOOT_ROOT/../torn\"; {rest}"));
        agent
    }

    fn torn_down(&self) -> Vec<String> {
        self.user("touch ../torn; cat ../torn; rm ../torn").lines().map(String::from).collect()
    }
}

#[test]
fn a_teardown_runs_once_on_each_path_and_its_failure_loses_nothing() {
    let project = Project::new("echo 1 > a");
    let paths: [fn(&Project, &Agent); 4] = [
        |_, agent| drop((open(agent).unwrap(), close(agent, RunEnd::CutShort).unwrap())),
        |project, agent| drop((project.open(agent), close(agent, RunEnd::Finished).unwrap())),
        |project, agent| drop((project.run(agent, "echo 2 > a"), discard(agent, false).unwrap())),
        // A crash comes between the teardown and the removal.
        |project, agent| {
            project.run(agent, "echo 2 > a");
            before_removal(&load(agent).unwrap().worktree, Teardown::of(&agent.spec).as_ref()).unwrap();
            discard(agent, false).unwrap();
        },
    ];
    for path in paths {
        let agent = project.plan_with_teardown(":");
        path(&project, &agent);
        assert_eq!((project.torn_down(), agent.worktree_path().exists()), (vec![agent.name.clone()], false));
    }

    let unused = project.plan_with_teardown(":");
    prestart::open(&mut load(&unused).unwrap()).unwrap().unwrap();
    prestart::withdraw(&load(&unused).unwrap()).unwrap();
    assert!(project.torn_down().is_empty());

    let agent = project.plan_with_teardown("rm a; echo why > log; exit 3");
    project.run(&agent, "echo 3 > a");
    let Landing::Applied { notes, .. } = apply(&agent) else { panic!() };
    assert!(matches!(&notes[..], [LandingNote::TeardownFailed(failure)] if failure.exit_code == Some(3)), "{notes:?}");
    trash::empty(&agent).unwrap();
    assert_eq!((project.user("cat a"), project.torn_down().len()), ("3\n".into(), 1));
    assert_eq!(project.shell(&agent.kept_path(), "cat */log"), "why\n");
}

#[test]
fn a_teardown_that_hangs_is_ended() {
    let project = Project::new("echo 1 > a");
    let agent = project.plan_with_teardown("exec sleep 600");
    project.open(&agent);
    let outcome = Teardown::of(&agent.spec).unwrap().run(&load(&agent).unwrap().worktree, Duration::from_secs(1));
    assert!(!outcome.passed && outcome.output.contains("time limit"), "{outcome:?}");
}

#[test]
fn each_place_of_a_check_is_torn_down_once_also_after_a_crash() {
    let project = Project::new("echo 1 > a");
    let agent = project.plan_with_teardown(":");
    project.open(&agent);
    crash_in_check(&agent, "false");
    assert_eq!(project.torn_down().len(), 0);
    let tidy = || crate::workspace::check::place::tidy(store::storage_of(&agent), 1.0, 0).unwrap();
    (0..2).for_each(|_| tidy());
    assert_eq!(project.torn_down().len(), 1);
    check(&agent, "true");
    tidy();
    assert_eq!(project.torn_down().len(), 1);
}
