use super::*;
use crate::model::Unfinished;
use WorktreeFrom::{Head, Working};

/// `lib` is checked out, with `lib/deep` in it, and `absent` is not.
fn with_submodules() -> Project {
    Project::new(
        r#"for name in deep lib; do git init -q ~/$name; (cd ~/$name; seq 9 > f; git add f; git commit -qm one); done
        (cd ~/lib; git submodule -q add ~/deep; git commit -qm two)
        git submodule -q add ~/lib; git submodule -q add ~/deep absent; git submodule -q update --init --recursive
        git commit -qm submodules; git submodule -q deinit absent; git config submodule.lib.ignore all; echo 1 > a"#,
    )
}

#[test]
fn edits_and_commits_in_submodules_land_as_files_with_no_remote() {
    let project = with_submodules();
    project.user("rm -rf ~/lib ~/deep; (echo user; cat lib/f) > f; mv f lib/f; echo u > lib/deep/untracked");
    let before = project.files();
    let agent = project.start(Working);
    assert_eq!(files_in(&agent.worktree_path()), before);
    assert_eq!(
        project.in_worktree(&agent, "git submodule -q update lib; git status --porcelain --ignore-submodules=none"),
        ""
    );
    assert_eq!(close(&agent, RunEnd::Finished).unwrap(), Some(WorkspaceNote::Removed));

    let summary =
        project.run(&agent, "echo agent >> lib/f; cd lib/deep; echo n > new; git add new; git commit -qm own");
    assert_eq!((changed(&summary), summary.stranded), (paths(["lib/deep/new", "lib/f"]), vec![]));
    assert!(patch(&agent).contains("+++ b/lib/deep/new\n") && !patch(&agent).contains("+user"));
    discard(&agent, false).unwrap();
    trash::empty(&agent).unwrap();
    project.user("git submodule -q foreach --recursive git gc -q --prune=now; mv lib/.git ~/away");
    assert_eq!(project.refused(&agent), Obstacle::SubmoduleGone("lib".into()));
    project.user("mv ~/away lib/.git");
    applied(&agent);
    assert_eq!(project.user("head -1 lib/f; tail -1 lib/f; cat lib/deep/new"), "user\nagent\nn\n");
    undone(&agent);
    assert_eq!(project.files(), before);
    assert_eq!(changed(&project.run(&agent, "test -f lib/deep/new")), paths(["lib/deep/new", "lib/f"]));
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_conflict_in_a_submodule_stops_the_whole_apply_and_can_be_settled() {
    let project = with_submodules();
    let (agent, _) = project.finish(Head, "echo 2 > a; echo agent >> lib/f");
    project.user("echo user >> lib/f");
    assert_eq!(project.refused(&agent), Obstacle::Conflicts(paths(["lib/f"])));
    resolve(&agent).unwrap();
    project.run(&agent, ":");
    assert_eq!(project.refused(&agent), Obstacle::Unfinished(Unfinished::Conflicts(paths(["lib/f"]))));
    assert_eq!(changed(&project.run(&agent, "echo both > lib/f")), paths(["a", "lib/f"]));
    applied(&agent);
    assert_eq!(project.user("cat a lib/f"), "2\nboth\n");
}

#[test]
fn git_merge_brings_in_a_commit_that_the_users_submodule_has() {
    let project = with_submodules();
    let (_, summary) = project.finish(Head, "echo agent >> lib/deep/f");
    let merge = format!("git merge -q {}; git submodule -q update --no-fetch --recursive lib", summary.branch);
    assert_eq!(project.user(&format!("{merge}; tail -1 lib/deep/f")), "agent\n");
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_work_that_no_commit_can_hold_keeps_the_worktree() {
    let cases = [
        ("absent", "echo work > absent/w"),
        ("absent", "git submodule -q update --init absent; echo work > absent/w"),
        ("own", "git init -q own; echo work > own/w"),
        ("own", "git submodule -q add ~/deep own; echo work > own/w"),
        ("lib", "rm -rf lib/.git; echo work > lib/w"),
        ("lib", "git rm -qf --cached lib; rm -rf lib; mkdir lib; echo work > lib/w"),
        ("lib", "git -C lib checkout -q HEAD~"),
        ("lib", "cd lib; echo work > w; git stash -qu"),
        ("lib", "cd lib; git checkout -qb side; echo work > w; git add w; git commit -qm w; git checkout -q -"),
    ];
    let project = with_submodules();
    for (number, (path, script)) in cases.into_iter().enumerate() {
        let (agent, summary) = project.finish(Head, &format!("echo x > new-{number}; {script}"));
        assert_eq!(summary.stranded, paths([path]), "{script}");
        assert_eq!(discard(&agent, false).unwrap(), Landing::Stranded(paths([path])));
        let (users, agents) = (files_in(&project.path.join("lib")), files_in(&agent.worktree_path()));
        let landing = apply(&agent);
        assert!(
            matches!(landing, Landing::Applied { ref notes, .. } if *notes == [LandingNote::Stranded(paths([path]))]),
            "{landing:?}"
        );
        assert_eq!((files_in(&project.path.join("lib")), files_in(&agent.worktree_path())), (users, agents));
        assert_eq!(discard(&agent, false).unwrap(), Landing::Stranded(paths([path])), "{script}");
        discard(&agent, true).unwrap();
        assert!(!agent.worktree_path().exists());
    }
    let agent = project.start(Head);
    project.in_worktree(&agent, "git submodule -q update --init --recursive");
    assert_eq!(close(&agent, RunEnd::Finished).unwrap(), Some(WorkspaceNote::Removed));
    assert_eq!(project.user("git -C lib rev-parse --show-toplevel"), format!("{}/lib\n", project.path.display()));
}
