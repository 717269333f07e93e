//! Nothing private can be pushed, and Offshoot's store stands apart from the user's repository.

use super::*;
use crate::model::{ApplyOptions, Target};
use WorktreeFrom::{Head, Working};

const SECRET: &str = "hunter2";

fn with_remote(script: &str) -> Project {
    let project = Project::new(script);
    project.user("git init -q --bare ~/remote; git remote add origin ~/remote");
    project
}

/// How many objects of a repository hold the secret, whether or not a ref leads to them.
fn secrets_in(project: &Project, git_folder: &str) -> usize {
    let objects = project.user(&format!("git --git-dir={git_folder} cat-file --batch-all-objects --batch"));
    objects.matches(SECRET).count()
}

#[track_caller]
fn assert_nothing_leaks(project: &Project) {
    project.user("git push -q --mirror origin; git fsck --no-dangling");
    assert_eq!(secrets_in(project, "$HOME/remote"), 0);
    assert_eq!(project.user("git for-each-ref refs/offshoot"), "");
}

/// Makes all that is in the store two days old.
fn let_time_pass(project: &Project) {
    let files = walkdir::WalkDir::new(project.path.join(".git/offshoot-store")).into_iter().map(Result::unwrap);
    let then = std::time::SystemTime::now() - std::time::Duration::from_hours(48);
    files.for_each(|file| std::fs::File::open(file.path()).unwrap().set_modified(then).unwrap());
}

#[test]
fn uncommitted_files_reach_neither_a_remote_nor_the_users_objects() {
    let project = with_remote("seq 20 > a");
    project.user(&format!("echo {SECRET} > notes; echo {SECRET} >> a"));
    let (worker, summary) =
        project.finish(Working, "sed -i.old s/^1$/agent/ a; rm a.old; git commit -qam own; echo b > b");
    let (plain, _) = project.finish(Head, "echo c > c");
    let (needy, without_branch) = project.finish(Working, "echo more >> notes");
    assert_nothing_leaks(&project);
    let shown = project.user(&format!("git log --format=%s main..{0}; git diff --name-only main {0}", summary.branch));
    assert_eq!(shown, format!("Work of agent {}\na\nb\n", worker.name));
    assert_eq!(without_branch.branch, "");

    applied(&plain);
    applied(&needy);
    let (landings, _) = land_all(&[&worker], &ApplyOptions { target: Target::Commit, ..ApplyOptions::default() });
    assert!(matches!(landings[..], [Landing::Applied { commit: Some(_), .. }]), "{landings:?}");
    assert_nothing_leaks(&project);
    assert_eq!(project.user("git rev-list --all --count; git branch"), "2\n* main\n");
    assert_eq!(secrets_in(&project, ".git"), 0);
}

#[test]
fn a_copy_of_an_ignored_file_that_the_agent_commits_stays_off_the_branch() {
    let project = with_remote("echo .env > .gitignore; echo .env > .worktreeinclude");
    project.user(&format!("echo {SECRET} > .env"));
    for more in [":", "git rm -q .env; git commit -qm oops", "echo edit >> .env"] {
        let script = format!("echo a > a; git add -f a .env; git commit -qm own; {more}");
        assert_eq!(project.finish(Head, &script).1.mergeable, None);
        assert_nothing_leaks(&project);
    }
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_copy_or_its_backup_reaches_no_commit_whatever_the_agent_does_to_it() {
    let scripts = [
        "echo dist > .gitignore",
        "echo dist > .gitignore; echo PORT=1 >> .env; git add -A; git commit -qm own",
        "echo PORT=1 >> .env; git add -f .env",
        "git add -f .env; git commit -qm own; fails git push -q origin HEAD:refs/heads/x",
        "sed -i.bak s/KEY/NAME/ .env",
        "mv .env saved; git add -A; git commit -qm own",
    ];
    for script in scripts {
        let project = with_remote("printf '.env\\n*.key\\n' > .gitignore; cp .gitignore .worktreeinclude");
        project.user(&format!("echo KEY={SECRET} > .env; echo {SECRET} > 'a [b]*.key'"));
        let (agent, _) = project.finish(Head, &format!("echo a > a; {script}"));
        assert_nothing_leaks(&project);
        super::commits::committed(Target::Commit, &[&agent]);
        assert!(!agent.worktree_path().exists() && !standing(&agent).is_waiting(), "{script}");
        assert_nothing_leaks(&project);
    }
}

#[test]
fn an_agent_can_push_only_if_its_commits_hold_nothing_of_the_users() {
    let project = with_remote("echo 1 > a; echo node_modules | tee .gitignore > .worktreeinclude");
    project.user("git config remote.origin.pushurl ~/remote; mkdir node_modules; touch node_modules/a");
    project.finish(Working, "echo 2 > a; git commit -qam own; git push -q origin HEAD");
    project.user(&format!("echo {SECRET} > notes"));
    let (agent, _) = project.finish(Working, "echo 3 > a; git fetch -q; git pull -q --no-rebase origin HEAD || :");
    for push in ["origin HEAD", "--no-verify --recurse-submodules=no ~/remote HEAD:refs/heads/x", "--all origin"] {
        let said = project.in_worktree(&agent, &format!("! git push {push} 2>&1"));
        assert!(said.contains("Nothing can be pushed from this worktree"), "{said}");
    }
    assert_eq!(secrets_in(&project, "$HOME/remote"), 0);
}

#[test]
fn looking_at_changes_stores_nothing() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a");
    let before = project.user("find .git -type f | sort");
    project.user("echo large > data");
    let workspace = load(&agent).unwrap();
    let preview = land::candidate::preview(&workspace);
    assert_eq!(preview, crate::model::Preview::Clean);
    assert_eq!(project.user("find .git -type f | sort"), before);
}

#[test]
fn changes_outlast_whatever_the_user_prunes_and_the_store_drops_only_the_rest() {
    let project = Project::new("echo 1 > a");
    project
        .user("git checkout -qb side; echo side > s; git add s; git commit -qm side; git checkout -q main; git gc -q");
    project.user(&format!("echo {SECRET} > notes"));
    let (expired, _) = project.finish(Working, "echo x > x");
    discard(&expired, false).unwrap();
    project.user("rm notes");
    let agent = project.start(Head);
    project.in_worktree(&agent, "echo 2 > a; git commit -qam own; git merge -q --no-edit side");
    let prune =
        "git branch | grep -v main | xargs git branch -qD; git reflog expire --expire=now --all; git gc -q --prune=now";
    project.user(&format!("git commit -q --amend -m other; {prune}"));
    project.run(&agent, "git log -p; echo b > b");
    project.user(prune);

    let_time_pass(&project);
    assert_eq!(secrets_in(&project, ".git/offshoot-store"), 1);
    forget(&expired).unwrap();
    assert_eq!(secrets_in(&project, ".git/offshoot-store"), 0);
    project.in_worktree(&agent, "git log -p");
    assert_eq!(applied(&agent), paths(["a", "b", "s"]));
    undone(&agent);
}

#[test]
fn what_an_earlier_release_kept_among_the_users_refs_moves_into_the_store() {
    let project = with_remote("echo 1 > a");
    let (plain, summary) = project.finish(Head, "echo b > b");
    project.user(&format!("echo {SECRET} > notes"));
    let (worker, _) = project.finish(Working, "echo 2 > a");
    project.user(&format!(
        "git fetch -q .git/offshoot-store 'refs/offshoot/*:refs/offshoot/*'
        git branch -f {} refs/offshoot/{}/tip
        git for-each-ref --format='delete %(refname)' 'refs/offshoot/*/tip' | git update-ref --stdin
        rm -rf .git/offshoot-store
        for file in .git/offshoot/*/objects/info/alternates; do echo ../../../objects > $file; done",
        record(&worker).branch,
        worker.id
    ));
    load(&plain).unwrap();
    assert_nothing_leaks(&project);
    assert_eq!(project.user("git branch"), format!("* main\n  {}\n", summary.branch));
    project.user("git reflog expire --expire=now --all; git gc -q --prune=now");
    project.run(&worker, "git log -p; echo c > c");
    assert_eq!(applied(&worker), paths(["a", "c"]));
    assert_eq!(applied(&plain), paths(["b"]));
}
