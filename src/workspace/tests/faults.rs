use super::*;
use crate::model::{Preview, Unfinished};
use WorktreeFrom::{Head, Working};

#[test]
fn a_link_or_copy_of_the_users_files_is_never_committed() {
    let project =
        Project::new("printf 'node_modules/\\ncache/\\n' > .gitignore; mkdir vendor; echo v > vendor/v; echo c > conf");
    project.user("mkdir node_modules ../store; echo m > node_modules/m; echo key > .env; echo .env >> .gitignore");
    let links = r#"ln -s "$USERS/node_modules" .; git add -A; git commit -qm link; ln -s "$USERS/../store" cache
        rm -r vendor conf; ln -s "$USERS/vendor" "$USERS/conf" .; cp "$USERS/.env" .; echo x > own; ln -s own near"#;
    let before = project.files();
    let (agent, mut summary) = project.finish(Head, links);
    summary.left_out.sort();
    assert_eq!(summary.left_out, paths([".env", "cache", "conf", "node_modules", "vendor"]));
    assert_eq!(changed(&summary), paths(["near", "own"]));
    assert_eq!(changed(&project.run(&agent, ":")), paths(["near", "own"]));

    project.user(&format!("git merge -q {}", summary.mergeable.unwrap()));
    discard(&agent, false).unwrap();
    trash::empty(&agent).unwrap();
    project.user("rm own near");
    assert_eq!(project.files(), before);
}

#[test]
fn no_merge_is_advised_that_would_overwrite_an_ignored_file() {
    let project = Project::new("echo .env > .gitignore");
    project.user("echo key > .env");
    let (_, summary) = project.finish(Head, "echo other > .env; git add -f .env");
    assert_eq!((summary.preview, summary.mergeable), (Preview::Blocked(Obstacle::InTheWay(paths([".env"]))), None));
}

#[test]
fn an_operation_that_is_left_open_is_neither_committed_nor_applied() {
    let operation = |name: &str| Unfinished::Operation(name.into());
    let cases = [
        ("git merge other", operation("merge")),
        ("git rebase other", operation("rebase")),
        ("git cherry-pick other", operation("cherry-pick")),
        ("git revert other", operation("revert")),
        ("git format-patch -1 --stdout other | git am -3", operation("am")),
        ("git diff main other | git apply -3", Unfinished::Conflicts(paths(["a"]))),
    ];
    let project = Project::new("echo 1 > a");
    project.user("git checkout -qb other; echo other > a; git commit -qam other; git checkout -q main");
    for (script, unfinished) in cases {
        let (agent, summary) = project.finish(Head, &format!("echo agent > a; git commit -qam own; ! {script}"));
        assert_eq!(summary.mergeable, None);
        assert_eq!(project.refused(&agent), Obstacle::Unfinished(unfinished), "{script}");
        assert_eq!(project.user(&format!("git show {}:a", summary.branch)), "agent\n");
        if script == "git merge other" {
            project.run(&agent, "git commit -qam 'with markers'");
            assert_eq!(project.refused(&agent), Obstacle::Unfinished(Unfinished::Conflicts(paths(["a"]))));
            assert_eq!(project.run(&agent, "echo both > a").preview, Preview::Clean);
        }
    }
}

#[test]
fn a_sparse_checkout_works_inside_and_outside_its_cone() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let project = Project::new("mkdir in out; echo 1 > in/a; echo 1 > out/b; echo 1 > out/c");
        project.user(&format!("git sparse-checkout set --cone {index} in; echo user > in/u"));
        let (agent, summary) =
            project.finish(Working, "test ! -e out; echo 2 > in/a; mkdir out; echo n > out/n; echo 2 > out/b");
        assert_eq!(changed(&summary), paths(["in/a", "out/b", "out/n"]));
        applied(&agent);
        assert_eq!(project.user("git status --porcelain"), " M in/a\n M out/b\n?? in/u\n?? out/n\n");
    }
}

#[test]
fn a_branch_named_offshoot_is_no_obstacle_even_if_it_comes_later() {
    let project = Project::new("echo 1 > a");
    let (earlier, _) = project.plan(Head);
    project.user("git branch offshoot");
    for agent in [earlier, project.plan(Head).0] {
        assert!(project.run(&agent, "echo $$ > b").branch.starts_with("offshoot-a-"));
        discard(&agent, false).unwrap();
    }
    assert_eq!(project.user("git branch"), "* main\n  offshoot\n");
}

#[test]
fn a_hook_that_fails_is_a_note_and_one_that_hangs_holds_up_nobody_else() {
    let project = Project::new("echo 1 > a");
    project.user(
        r#"mkdir .git/hooks; cd .git/hooks; mkfifo ~/entered ~/release
        for hook in reference-transaction post-index-change pre-commit; do printf '#!/bin/sh\nexit 1' > $hook; done
        printf '#!/bin/sh\nif mkdir ~/first 2>&-; then echo > ~/entered; cat ~/release; exit; fi; cat a; echo $3; exit 7' > post-checkout
        chmod +x *"#,
    );
    let ((hanging, _), (other, _)) = (project.plan(Head), project.plan(Head));
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(project.open(&hanging), []));
        project.user("cat ~/entered");
        let notes = project.open(&other);
        project.run(&other, "echo 2 > a");
        applied(&other);
        project.user("echo > ~/release");
        assert_eq!(notes, [WorkspaceNote::HookFailed { output: "1\n1 (exit status: 7)".into() }]);
    });
}

#[test]
fn a_worktree_outlasts_its_git_file_and_is_kept_without_its_git_folder() {
    let project = Project::new("echo 1 > a");
    let (agent, summary) = project.finish(Head, "echo work > b; rm .git");
    assert_eq!(changed(&summary), paths(["b"]));
    project.user("rm -r .git/offshoot");
    for error in [close(&agent, RunEnd::Finished).err(), open(&agent).err(), discard(&agent, false).err()] {
        assert!(format!("{:#}", error.unwrap()).contains("is gone. Copy out what you need"));
    }
    assert_eq!(project.in_worktree(&agent, "cat b"), "work\n");
    discard(&agent, true).unwrap();
    assert_eq!(project.user("git branch"), "* main\n");
}

#[test]
fn a_file_that_the_agent_only_takes_out_of_git_stays_on_the_users_disk() {
    let project = Project::new("mkdir data; echo 1 > data/kept; echo 1 > data/deleted");
    project.user("echo key > .env");
    let script = "printf '.env\\ndata/\\n' > .gitignore; git rm -rq --cached .env data; rm data/deleted";
    let (agent, summary) = project.finish(Working, script);
    assert_eq!(summary.left_out, paths([".env", "data/kept"]));
    assert_eq!(applied(&agent), paths([".gitignore", "data/deleted"]));
    assert_eq!(project.user("cat .env data/kept"), "key\n1\n");
}

#[test]
fn markers_that_git_left_never_land_and_those_that_the_agent_wrote_do() {
    let project = Project::new("echo 1 > a");
    project.user("git checkout -qb other; echo other > a; git commit -qam other; git checkout -q main");
    for end in ["git add -A", "git commit -qam all"] {
        let (agent, _) = project
            .finish(Head, &format!("echo agent > a; git commit -qam own; fails git merge --squash other; {end}"));
        assert_eq!(project.refused(&agent), Obstacle::Unfinished(Unfinished::Conflicts(paths(["a"]))), "{end}");
        assert_eq!(project.run(&agent, "echo both > a").preview, Preview::Clean);
    }
    assert_eq!(project.finish(Head, "echo '<<<<<<< example' > manual").1.preview, Preview::Clean);
}

#[test]
fn a_resolve_shows_the_agent_its_binary_file_and_a_conflict_outside_the_cone() {
    let project = Project::new("mkdir in out; printf '1\\0' > in/image; echo 1 > out/text");
    project.user("git sparse-checkout set --cone in");
    let write = |who: &str| format!("printf '{who}\\0' > in/image; mkdir -p out; echo {who} > out/text");
    let (agent, _) = project.finish(Head, &write("agent"));
    project.user(&write("user"));
    discard(&agent, false).unwrap();
    assert!(
        matches!(resolve(&agent).unwrap(), Landing::Resolving { conflicts, .. } if conflicts == paths(["in/image", "out/text"]))
    );
    assert_eq!(project.in_worktree(&agent, "cat in/image; git show HEAD:in/image"), "agent\0user\0");
    project.run(&agent, ":");
    assert_eq!(project.refused(&agent), Obstacle::Unfinished(Unfinished::Conflicts(paths(["out/text"]))));
    assert_eq!(changed(&project.run(&agent, "echo both > out/text")), paths(["in/image", "out/text"]));
}

#[test]
fn a_resolve_leaves_the_agent_its_binary_file_under_the_name_that_the_user_has_given_it() {
    let project = Project::new("(printf '\\0'; seq 99) > old");
    let (agent, _) = project.finish(Head, "echo agent >> old");
    project.user("mv old new; echo user >> new");
    resolve(&agent).unwrap();
    assert_eq!(project.in_worktree(&agent, "tail -n 1 new"), "agent\n");
}

#[test]
fn the_agent_can_name_its_binary_file_that_a_rename_of_the_user_has_covered() {
    let project = Project::new("seq 9 > text");
    let (agent, _) = project.finish(Head, "echo agent >> text; printf 'agent\\0' > image");
    project.user("mv text image");
    resolve(&agent).unwrap();
    assert_eq!(project.in_worktree(&agent, "git show HEAD^:image"), "agent\0");
}

#[test]
fn a_resolve_leaves_the_agent_its_binary_file_whose_mode_it_has_changed_too() {
    let project = Project::new("printf '1\\0' > program");
    let (agent, _) = project.finish(Head, "printf 'agent\\0' > program; chmod +x program");
    project.user("printf 'user\\0' > program");
    resolve(&agent).unwrap();
    assert_eq!(project.in_worktree(&agent, "test -x program; cat program"), "agent\0");

    // Nor does a new mode settle the conflict.
    project.open(&agent);
    project.in_worktree(&agent, "chmod -x program");
    close(&agent, RunEnd::CutShort).unwrap();
    assert_eq!(project.refused(&agent), Obstacle::Unfinished(Unfinished::Conflicts(paths(["program"]))));
}

#[test]
fn a_result_promises_no_apply_that_would_be_refused() {
    let project = Project::new("echo 1 > a");
    project.user("git update-index --assume-unchanged a; echo hidden >> a");
    let (agent, summary) = project.finish(Head, "echo 2 > a");
    assert_eq!((summary.preview, summary.mergeable), (Preview::Blocked(project.refused(&agent)), None));
}
