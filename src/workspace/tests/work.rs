//! Work that existed is never "no changes", and "applied" means that all of it landed.

use super::*;
use crate::model::{Preview, Unfinished};
use WorktreeFrom::Head;

#[test]
fn no_check_destroys_or_adds_to_the_agents_work() {
    let checks = [
        "git clean -ffdx",
        "git stash -qu; git reset -q --hard main",
        "git checkout -q main -- .",
        "echo check > own; git add -A; git commit -qm check; git checkout -q --detach main",
        "rm -rf ./* .git",
        "echo out >> .gitignore; echo check > out",
    ];
    let mut project = Project::new("echo 1 > a; echo 1 > gone; echo '*.log' > .gitignore");
    for line in checks {
        project.check = Some(line.into());
        let (agent, _) = project.plan(Head);
        project.open(&agent);
        project.in_worktree(&agent, "echo 2 > a; rm gone; mkdir new; echo n > new/n; chmod 600 new/n");
        let wanted = files_in(&agent.worktree_path());
        assert_eq!(changed(&project.run(&agent, ":")), paths(["a", "gone", "new/n"]), "{line}");
        assert_same_files(&files_in(&agent.worktree_path()), &wanted);
    }
}

#[test]
fn an_ignored_file_that_the_agent_wrote_outlasts_a_check_that_cleans() {
    let project = Project::new("echo out/ > .gitignore");
    let agent = project.start(Head);
    project.in_worktree(&agent, "git status; mkdir out; echo report > out/report");
    (0..2).for_each(|_| drop(check(&agent, "git clean -fdx")));
    let note = close(&agent, RunEnd::Finished).unwrap();
    assert!(matches!(&note, Some(WorkspaceNote::KeptForIgnored { files, .. }) if *files == paths(["out"])), "{note:?}");
    assert_eq!(project.in_worktree(&agent, "cat out/report"), "report\n");
}

#[test]
fn nothing_lands_that_a_check_wrote_before_a_crash() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    let agent = project.start(Head);
    project.in_worktree(&agent, "echo agent > a");
    crash_in_check(&agent, "echo half > a; rm b; echo check > coverage; git add -A");
    assert!(!patch(&agent).contains("coverage"));
    assert_eq!(applied(&agent), paths(["a"]));
    assert_eq!(project.user("cat *"), "agent\n1\n");
}

#[test]
fn changes_outlast_a_question_while_the_user_tries_them() {
    for way in ["--detach", "-b try"] {
        let project = Project::new("echo 1 > a");
        let (agent, summary) = project.finish(Head, "echo 2 > a");
        project.user(&format!("git checkout -q {way} {}", summary.branch));
        assert_eq!(changed(&project.run(&agent, ":")), paths(["a"]));
        assert_eq!(changed(&project.run(&agent, "echo b > b")), paths(["a", "b"]));
        if way == "--detach" {
            assert_eq!(project.refused(&agent), Obstacle::OnItsBranch);
        }
        project.user("git checkout -q main");
        assert_eq!(applied(&agent), paths(["a", "b"]));
    }
}

#[test]
fn work_that_was_put_aside_is_named_and_kept() {
    let commit = "git add -A; git commit -qm aside";
    let cases = [
        "git stash -qu".to_owned(),
        format!("git checkout -qb side; {commit}; git checkout -q -"),
        format!("git checkout -q main; {commit}; git checkout -q -"),
        format!("{commit}; git tag aside; git reset -q --hard HEAD~"),
    ];
    let project = Project::new("echo 1 > a");
    for script in cases {
        let (agent, summary) = project.finish(Head, &format!("echo work > a; {script}"));
        assert!(matches!(project.refused(&agent), Obstacle::NothingLands { side_work, .. } if side_work.len() == 1));
        let notes = vec![LandingNote::SideWork(summary.side_work.clone())];
        assert_eq!(discard(&agent, false).unwrap(), Landing::Discarded { is_recoverable: false, notes });
        let commit = &summary.side_work[0].commit;
        let fetch = crate::wording::text::after_fetch(commit, "cat-file -e");
        let show = format!("git gc -q --prune=now; {fetch}; git show {commit}:a");
        assert_eq!(project.user(&show), "work\n", "{script}");
    }
}

#[test]
fn edits_that_git_was_told_to_overlook_are_work_too() {
    let project = Project::new("echo 1 > a; echo 1 > b; echo 1 > c");
    project.user("git config core.ignoreStat true");
    let hide = "git add c; git update-index --assume-unchanged a; git update-index --skip-worktree b";
    let (_, summary) = project.finish(
        Head,
        &format!(
            "echo 2 > c; git add c; git commit -qm c; echo 1 > c; {hide}
        for file in a b c; do echo work > $file; done"
        ),
    );
    assert_eq!(changed(&summary), paths(["a", "b", "c"]));
}

#[test]
fn edits_that_a_check_has_git_overlook_are_not_work() {
    let mut project = Project::new("echo 1 | tee a b c");
    project.check =
        Some("git update-index --assume-unchanged b; git update-index --skip-worktree c; echo 2 | tee b c".into());
    let (agent, summary) = project.finish(Head, "echo 2 > a");
    assert_eq!((changed(&summary), project.in_worktree(&agent, "cat b c")), (paths(["a"]), "1\n1\n".into()));
}

#[test]
fn work_on_a_branch_lands_as_it_is_there_and_not_as_the_worktree_shows_it() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a; git commit -qam own; git checkout -q --detach HEAD~");
    applied(&agent);
    assert_eq!(project.user("cat a"), "2\n");
}

#[test]
fn work_from_before_a_resolve_stays_work_when_the_agent_rewrites_its_history() {
    for rewrite in ["git reset -q HEAD~", "git commit -qam settled; git rebase -q -X theirs main"] {
        let project = Project::new("echo 1 > a");
        let (agent, _) = project.finish(Head, "echo agent > a; echo early > b");
        project.user("echo user > a");
        resolve(&agent).unwrap();
        let summary = project.run(&agent, &format!("echo both > a; {rewrite}"));
        assert_eq!(changed(&summary), paths(["a", "b"]), "{rewrite}");
    }
}

#[test]
fn an_amend_of_the_start_is_a_change_from_it() {
    let project = Project::new("echo 1 > a");
    project.user("echo d > debug; git add debug; git commit -qm debug; echo user >> a; echo u > untracked");
    for (from, file) in [(WorktreeFrom::Working, "untracked"), (Head, "debug")] {
        let (agent, _) =
            project.finish(from, &format!("git rm -q {file}; git commit -q --amend -m less --allow-empty"));
        assert_eq!(applied(&agent), paths([file]));
    }
}

#[test]
fn changes_that_cannot_be_read_are_an_error_and_land_later() {
    let project = Project::new("echo 1 > a; echo 'a filter=f' > .gitattributes");
    project.user("git config filter.f.smudge cat; git config filter.f.clean cat; git config filter.f.required true");
    let agent = project.start(Head);
    project.in_worktree(&agent, "echo work > a");
    project.user("git config filter.f.clean false");
    assert!(close(&agent, RunEnd::Finished).is_err() && discard(&agent, false).is_err());
    assert!(matches!(apply(&agent), Landing::Failed(error) if error.contains("filter")));
    project.user("git config filter.f.clean cat");
    assert_eq!(applied(&agent), paths(["a"]));
}

#[test]
fn a_new_file_under_the_old_name_of_one_that_both_have_moved_is_not_dropped() {
    let (moves, leaves_stub) = ("mv old new", "mv old new; echo stub > old");
    for (agents, users) in [(moves, leaves_stub), (leaves_stub, moves)] {
        let project = Project::new("seq 99 > old");
        let (agent, _) = project.finish(Head, agents);
        project.user(users);
        assert_eq!(project.refused(&agent), Obstacle::Conflicts(paths(["old"])), "{agents}");
    }
}

#[test]
fn a_new_mode_does_not_hide_that_a_merge_driver_has_dropped_an_edit() {
    let project = Project::new("echo 1 > script; echo '* merge=ours' > .gitattributes");
    let (agent, _) = project.finish(Head, "echo agent >> script; chmod +x script");
    project.user("git config merge.ours.driver true; echo user >> script");
    assert_eq!(project.refused(&agent), Obstacle::Conflicts(paths(["script"])));
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_no_merge_driver_drops_an_edit_or_stops_an_undo() {
    let loud = "echo Merging %P; git merge-file --union %A %O %B";
    let drivers = [
        ("ours", "git config merge.ours.driver true".to_owned(), false),
        ("theirs", "git config merge.theirs.driver 'cp %B %A'".into(), false),
        ("failing", "git config merge.failing.driver 'echo No; false'".into(), false),
        ("union", ":".into(), true),
        ("loud", format!("git config merge.loud.driver '{loud}'"), true),
    ];
    for (driver, settings, settles) in drivers {
        let project = Project::new(&format!("seq 9 > apart; echo 1 > same; echo '* merge={driver}' > .gitattributes"));
        project.user(&settings);
        let (agent, _) = project.finish(Head, "echo agent >> apart; echo agent >> same");
        project.user("(echo user; seq 9) > apart; echo user >> same");
        let before = project.files();
        if !settles {
            assert_eq!(project.refused(&agent), Obstacle::Conflicts(paths(["same"])), "{driver}");
            resolve(&agent).unwrap();
            project.run(&agent, "grep -v '^[<=>]' same > ~/both; cp ~/both same");
        }
        applied(&agent);
        assert_eq!(project.user("grep -h '[a-z]' apart same"), "user\nagent\nuser\nagent\n", "{driver}");
        project.user("echo later > later");
        undone(&agent);
        project.user("rm later");
        assert_same_files(&project.files(), &before);
    }
}

#[test]
fn a_conflict_that_a_failed_run_left_never_lands_whatever_it_looks_like() {
    let project = Project::new(
        r"printf '1\0' > binary; echo 1 > long; echo 1 > short; echo 1 > gone; ln -s 1 link
        printf 'long conflict-marker-size=32\nshort conflict-marker-size=3\n' > .gitattributes",
    );
    let write = |who: &str| format!(r"printf '{who}\0' > binary; echo {who} | tee long short gone; ln -sfn {who} link");
    let (agent, _) = project.finish(Head, &write("agent"));
    project.user(&format!("{}; rm gone", write("user")));
    resolve(&agent).unwrap();
    let unsettled = |files| Obstacle::Unfinished(Unfinished::Conflicts(files));
    for script in ["git add -A; git commit -qm wip", "rm -rf \"$PWD\""] {
        project.open(&agent);
        project.in_worktree(&agent, script);
        close(&agent, RunEnd::CutShort).unwrap();
        assert_eq!(project.refused(&agent), unsettled(paths(["binary", "gone", "link", "long", "short"])));
    }
    assert_eq!(project.run(&agent, ":").preview, Preview::Blocked(unsettled(paths(["long", "short"]))));
}

#[test]
fn under_reftable_an_open_cherry_pick_is_seen_on_both_sides() {
    if !has_git(WITH_REFTABLE) {
        return;
    }
    let project = Project::new("rm -rf .git; git init -q --ref-format=reftable; echo 1 > a");
    project.user("git checkout -qb other; echo other > a; git commit -qam other; git checkout -q main");
    let pick = "echo own > a; git commit -qam own; fails git cherry-pick other; echo both > a; git add a";
    let (agent, _) = project.finish(Head, pick);
    assert_eq!(project.refused(&agent), Obstacle::Unfinished(Unfinished::Operation("cherry-pick".into())));

    let (agent, _) = project.finish(Head, "echo b > b");
    project.user(pick);
    let expected = [LandingNote::DuringOperation("cherry-pick".into())];
    assert!(matches!(apply(&agent), Landing::Applied { notes, .. } if notes == expected));
}

#[test]
fn an_apply_says_when_it_goes_into_a_rebase_or_onto_another_branch() {
    let other =
        |name: Option<&str>| LandingNote::OtherBranch { started_on: Some("main".into()), now_on: name.map(Into::into) };
    let cases = [
        (
            "git commit -qm more --allow-empty; fails git rebase -q -x false HEAD~",
            LandingNote::DuringOperation("rebase".into()),
        ),
        ("git checkout -qb next", other(Some("next"))),
        ("git checkout -q --detach", other(None)),
    ];
    for (script, note) in cases {
        let project = Project::new("echo 1 > a");
        let (agent, _) = project.finish(Head, "echo b > b");
        project.user(script);
        let landing = apply(&agent);
        assert!(matches!(&landing, Landing::Applied { notes, .. } if *notes == [note]), "{landing:?}");
    }
}

#[test]
fn an_undo_takes_changes_out_of_files_that_git_overlooks() {
    let project = Project::new("echo 1 | tee edited deleted skipped");
    project.user("git update-index --assume-unchanged edited deleted; git update-index --skip-worktree skipped");
    let (before, (agent, _)) = (project.state(), project.finish(Head, "echo 2 | tee edited skipped; rm deleted"));
    assert_eq!(applied(&agent), paths(["deleted", "edited", "skipped"]));
    undone(&agent);
    project.state().assert_is(&before);
}

#[test]
fn work_outside_a_sparse_checkout_stays_in_sight_through_a_check_and_a_resolve() {
    let mut project = Project::new("echo 1 | tee file clash; mkdir in; echo 1 > in/a");
    project.user("git sparse-checkout set --cone --sparse-index in");
    project.check = Some("rm -r ./*".into());
    let (agent, _) = project.finish(Head, "rm file; mkdir file; echo agent | tee file/kept file/dropped clash");
    project.user("echo user > clash");
    resolve(&agent).unwrap();
    let summary = project.run(&agent, "cp file/kept clash; rm file/dropped");
    assert_eq!(changed(&summary), paths(["clash", "file", "file/kept"]));
}

#[test]
fn a_worktree_that_is_made_again_shows_work_outside_a_sparse_checkout_while_the_user_tries_it() {
    let project = Project::new("mkdir in; echo 1 > in/a");
    project.user("git sparse-checkout set --cone in");
    let (agent, _) = project.finish(Head, "mkdir out; echo agent > out/new");
    project.user(&format!("git checkout -q {}", record(&agent).branch));
    disk::remove_folder(&agent.worktree_path()).unwrap();
    project.open(&agent);
    assert_eq!(project.in_worktree(&agent, "cat out/new"), "agent\n");
}

#[test]
fn a_check_may_switch_to_a_commit_with_a_folder_in_the_place_of_a_file_outside_a_sparse_checkout() {
    let mut project = Project::new("echo 1 > file; mkdir in; echo 1 > in/a");
    project.user("git checkout -qb other; rm file; mkdir file; echo 1 > file/in; git add -A; git commit -qm other");
    project.user("git checkout -q main; git sparse-checkout set --cone in");
    project.check = Some("git reset -q --hard other".into());
    let (_, summary) = project.finish(Head, "echo agent >> in/a; git commit -qam agent");
    assert_eq!(changed(&summary), paths(["in/a"]));
}

#[test]
fn a_file_and_a_folder_can_change_places_beside_a_rename_and_in_a_sparse_index() {
    let project = Project::new("echo 1 > file; seq 9 > old; mkdir in out; echo 1 > in/a; echo 1 > out/b");
    project.user("git sparse-checkout set --cone --sparse-index in");
    let (agent, summary) = project.finish(Head, "echo file > out");
    assert_eq!(changed(&summary), paths(["out", "out/b"]));
    discard(&agent, false).unwrap();

    let (agent, _) = project.finish(Head, "echo agent >> old");
    project.user("git sparse-checkout disable; rm file; mkdir file; echo user > file/in; mv old new");
    assert_eq!(applied(&agent), paths(["new"]));
}
