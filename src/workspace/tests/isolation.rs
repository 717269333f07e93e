//! Nothing reaches the user's repository except a landing.

use super::*;
use WorktreeFrom::{Head, Working};

const UNCOMMITTED: &str = "echo stashed >> a; git stash -q; echo staged >> a; git add a; echo edited >> a";

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_run_leaves_the_user_alone_wherever_their_git_folder_is() {
    let layouts = [
        r#"git config core.worktree "$PWD"; git config extensions.worktreeConfig true"#,
        r#"git config extensions.worktreeConfig true; git config --worktree core.worktree "$PWD""#,
        // The checkout is a submodule.
        r#"cd; mv "$USERS" inner; git init -q; git submodule -q add ./inner "$USERS"; cd "$USERS"
        git config extensions.worktreeConfig true"#,
        r#"cd; git clone -q --bare "$USERS" bare; rm -rf "$USERS"; git -C bare worktree add -q "$USERS" main"#,
        "mv .git ../elsewhere; ln -s ../elsewhere .git",
    ];
    for layout in layouts {
        let project = Project::new("echo 1 > a");
        project.user(&format!("{layout}\ncd \"$USERS\"; {UNCOMMITTED}"));
        let before = project.state();
        let (mut agent, _) = project.plan(Head);
        // Worktrees stay in a home that is a repository, but the plan knows only the home of this process.
        agent.spec.worktree.as_mut().unwrap().place = Some(project.path.with_extension("offshoot"));
        store::save(&agent).unwrap();
        project.run(&agent, "echo 2 > a; git reset -q --hard; git clean -fdx; echo own > b");
        project.state().assert_is(&before);
        assert_eq!(applied(&agent), paths(["b"]), "{layout}");
        undone(&agent);
        project.state().assert_is(&before);
    }
}

#[test]
fn no_git_command_of_an_agent_reaches_the_users_stash_refs_or_settings() {
    let project = Project::new("echo 1 > a");
    project.user(&format!("git branch other; git tag v1; {UNCOMMITTED}"));
    let before = project.state();
    let script = "git stash -q; fails git stash pop; git stash clear; test $(cat a) = 1
        echo own > b; git add b; git commit -qm own; git branch -f main; git branch -qD other; git tag -f v1; git notes add -m n
        git config user.name Agent; git remote add fork .; git sparse-checkout set in; git config rerere.enabled true
        echo c >> $(git rev-parse --git-path info/exclude); git worktree add -q --detach ../second
        git reflog expire --expire=now --all; git gc -q --prune=now";
    let (agent, _) = project.finish(Head, script);
    project.state().assert_is(&before);
    assert_eq!(applied(&agent), paths(["b"]));
    project.user("git fsck --no-dangling");
}

#[test]
fn a_set_up_installs_its_hooks_for_the_worktree_alone() {
    for folder in [".git/hooks", "$PWD/.git/own-hooks", "$HOME/all-hooks"] {
        let project = Project::new("echo 1 > a");
        project.user(&format!(
            r#"hooks="{folder}"; mkdir "$hooks"; test "$hooks" = .git/hooks || git config core.hooksPath "$hooks"
            printf '#!/bin/sh\necho user >> ~/ran' > "$hooks/pre-commit"; chmod +x "$hooks/pre-commit""#
        ));
        let (before, (agent, _)) = (project.state(), project.plan(Head));
        open(&agent).unwrap();
        project.in_worktree(
            &agent,
            r#"git commit -qm before --allow-empty; git reset -q HEAD~
            printf '#!/bin/sh\ncat "%s/a" && echo own >> ~/ran' "$PWD" > "$(git rev-parse --git-path hooks)/pre-commit""#,
        );
        ready(&agent, true).unwrap();
        project.run(&agent, "echo 2 > a; git commit -qam own; git config core.hooksPath \"$PWD/.husky\"");
        project.state().assert_is(&before);
        applied(&agent);
        assert_eq!(project.user("git commit -qam landed; cat ~/ran"), "user\nown\nuser\n", "{folder}");
    }
}

#[test]
fn of_the_hooks_in_gits_settings_only_post_checkout_runs() {
    if !has_git(WITH_CONFIGURED_HOOKS) {
        return;
    }
    let mut project = Project::new("echo 1 > a");
    project.user(
        r#"for event in post-checkout reference-transaction post-index-change pre-commit post-commit pre-auto-gc; do
          git config hook.on-$event.event $event; git config hook.on-$event.command "echo $event >> ~/ran; :"
        done; : > ~/ran; echo user > u"#,
    );
    let (agent, _) = project.finish(Working, "echo 2 > a");
    project.user("echo user > a");
    resolve(&agent).unwrap();
    project.run(&agent, "echo both > a");
    applied(&agent);
    undone(&agent);
    discard(&agent, false).unwrap();
    forget(&agent).unwrap();
    assert_eq!(project.user("cat ~/ran"), "post-checkout\n");

    project.check = Some("echo check > written".into());
    project.finish(Head, "echo 3 > b");
    // The check's place is a new worktree too.
    assert_eq!(project.user("cat ~/ran"), "post-checkout\n".repeat(3));
}

#[test]
fn a_branch_that_the_user_has_checked_out_never_moves() {
    let ways = ["git checkout -q BRANCH", "git worktree add -q ~/try BRANCH"];
    for way in ways {
        let project = Project::new("echo 1 > a");
        let (agent, Summary { branch, .. }) = project.finish(Head, "echo 2 > a");
        project.user(&way.replace("BRANCH", &branch));
        let (before, tip) = (project.state(), project.user(&format!("git rev-parse {branch}")));
        assert_eq!(changed(&project.run(&agent, "echo more > b")), paths(["a", "b"]));
        discard(&agent, false).unwrap();
        project.state().assert_is(&before);
        assert_eq!(project.user(&format!("git rev-parse {branch}; git checkout -q main")), tip);
        assert!(matches!(apply(&agent), Landing::Applied { files, .. } if files == paths(["a", "b"])), "{way}");
    }
}

#[test]
fn the_users_commit_on_an_agents_branch_stays_there_and_displaces_no_later_work() {
    let project = Project::new("echo 1 > a");
    let (agent, Summary { branch, .. }) = project.finish(Head, "echo 2 > a");
    project
        .user(&format!("git checkout -q {branch}; echo user > u; git add u; git commit -qm u; git checkout -q main"));
    project.run(&agent, "echo later > b");
    let notes = vec![LandingNote::BranchStays(branch.clone())];
    assert_eq!(discard(&agent, false).unwrap(), Landing::Discarded { is_recoverable: true, notes });
    assert!(matches!(apply(&agent), Landing::Applied { files, .. } if files == paths(["a", "b"])));
    assert_eq!(project.user(&format!("git show {branch}:u")), "user\n");
}

#[test]
fn a_branch_that_the_user_deletes_and_prunes_breaks_no_worktree() {
    let project = Project::new("echo 1 > a");
    project.user("git checkout -qb gone; git commit -qm gone --allow-empty; git tag -am old old; git checkout -q main");
    let agent = project.start(Head);
    project.user("git branch -qD gone; git tag -d old; git reflog expire --expire=now --all; git gc -q --prune=now");
    project
        .in_worktree(&agent, "git checkout -qb side; git commit -qm side --allow-empty; git checkout -q -; echo 2 > a");
    assert!(matches!(close(&agent, RunEnd::Finished).unwrap(), Some(WorkspaceNote::Changed(_))));
    assert_eq!(changed(&project.run(&agent, "git log --all; git gc -q; echo b > b")), paths(["a", "b"]));
}

#[test]
fn an_agents_lfs_prune_deletes_none_of_the_users_large_files() {
    if !has_program("git-lfs") {
        return;
    }
    let project = Project::new("git lfs install; git lfs track '*.png'; echo first > a.png");
    project.user("echo stashed > a.png; git stash -q");
    let (agent, _) = project.finish(Head, "grep -q first a.png; git lfs prune; echo own > b.png");
    assert_eq!(project.user("git stash pop -q; cat a.png"), "stashed\n");
    discard(&agent, false).unwrap();
    assert_eq!(
        project.user(&format!("git merge -q {}; cat b.png", record(&agent).ledger.history()[0].heads[Path::new("")])),
        "own\n"
    );
}
