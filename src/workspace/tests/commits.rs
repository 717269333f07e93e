//! Commits and new branches as targets.

use super::*;
use crate::model::{ApplyOptions, Refusal, Target};
use WorktreeFrom::{Head, Working};

pub fn to(target: Target, agents: &[&Agent]) -> Vec<Landing> {
    land_all(agents, &ApplyOptions { target, ..ApplyOptions::default() }).0
}

#[track_caller]
pub fn committed(target: Target, agents: &[&Agent]) {
    let landings = to(target, agents);
    assert!(landings.iter().all(|landing| matches!(landing, Landing::Applied { commit: Some(_), .. })), "{landings:?}");
}

pub fn hook(project: &Project, name: &str, script: &str) {
    project.user(&format!(
        "mkdir -p .git/hooks; cd .git/hooks; cat > {name} <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x {name}"
    ));
}

pub fn state(project: &Project) -> (Files, String) {
    (
        project.files(),
        project.user("git ls-files --stage; git log --format=%H; git for-each-ref refs/heads/main refs/heads/topic"),
    )
}

#[test]
fn each_agent_gets_a_commit_and_the_users_work_stays_as_it_was_also_in_the_same_file() {
    let project = Project::new("seq 30 > a");
    project.user("sed -i.old s/^10$/staged/ a; git add a; sed -i.old s/^20$/unstaged/ a");
    let ((one, _), (two, _)) = (project.finish(Working, "echo one >> a"), project.finish(Head, "echo two > b"));
    let lines = |diff: &str| project.user(&format!("git {diff} | grep '^+[^+]'"));
    let before = state(&project);

    committed(Target::Commit, &[&one, &two]);
    let log = format!("T do {}\n\nb\nT do {}\n\na\n", two.name, one.name);
    assert_eq!(project.user("git log -2 --name-only --format='%an %s'"), log);
    assert_eq!(["show HEAD~", "diff --cached", "diff"].map(lines), ["+one\n", "+staged\n", "+unstaged\n"]);
    assert_eq!(project.user("git status --porcelain; git branch"), "MM a\n?? a.old\n* main\n");

    assert!(matches!(undo(&one).unwrap(), Landing::NeedsRevert(_)));
    project.user("git update-ref refs/remotes/origin/main HEAD");
    assert!(matches!(undo(&two).unwrap(), Landing::NeedsRevert(_)));
    project.user("git update-ref -d refs/remotes/origin/main");
    undone(&two);
    undone(&one);
    assert_eq!(state(&project), before);
}

#[test]
fn a_new_branch_touches_neither_files_nor_index_and_an_undo_takes_it_away() {
    let project = Project::new("echo 1 > a");
    let ((one, _), (two, _)) = (project.finish(Head, "echo one > a"), project.finish(Head, "echo two > b"));
    project.user("echo user > a; git add a");
    let (before, index) = (state(&project), project.user("cksum .git/index"));
    for (name, complaint) in [("main", "exists already"), ("a b", "cannot be the name")] {
        assert!(
            matches!(&to(Target::Branch(name.into()), &[&one])[0], Landing::Refused(refusal) if refusal.to_string().contains(complaint))
        );
    }
    committed(Target::Branch("topic".into()), &[&one, &two]);
    assert_eq!(project.user("git show topic:a topic:b; git rev-list --count main..topic"), "one\ntwo\n2\n");
    assert_eq!((project.files(), project.user("cksum .git/index")), (before.0.clone(), index));
    undone(&two);
    undone(&one);
    assert_eq!(state(&project), before);
}

#[test]
fn hooks_and_signing_are_the_users_and_a_refusal_changes_nothing() {
    let project = Project::new("echo 1 > a");
    let ((good, _), (bad, _)) = (project.finish(Head, "echo x > good"), project.finish(Head, "echo x > bad"));
    hook(
        &project,
        "pre-commit",
        "if git diff --cached --name-only | grep bad; then echo > a; echo is refused; exit 1; fi",
    );
    hook(&project, "commit-msg", "printf '\\nTicket: 7\\n' >> \"$1\"");
    hook(&project, "post-commit", "echo ran >> ~/after");
    project.user("ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true");
    let before = state(&project);
    let refusal = to(Target::Commit, &[&bad]).remove(0);
    assert!(
        matches!(&refusal, Landing::Held(Obstacle::HookRefused { output, .. }) if output.contains("is refused")),
        "{refusal:?}"
    );
    assert_eq!(state(&project), before);

    let options =
        ApplyOptions { target: Target::Commit, message: Some("Subject\n\n$(body)".into()), ..ApplyOptions::default() };
    let (landings, _) = land_all(&[&bad, &good], &options);
    assert!(matches!(landings[..], [Landing::Held(_), Landing::Applied { .. }]), "{landings:?}");
    assert_eq!(project.user("git log -1 --format=%B; cat ~/after"), "Subject\n\n$(body)\n\nTicket: 7\n\nran\n");
    assert!(project.user("git cat-file commit HEAD").contains("BEGIN SSH SIGNATURE"));
}

#[test]
fn what_a_hook_has_changed_is_checked_before_it_is_committed() {
    let mut project = Project::new("echo 1 > a");
    project.check = Some("! grep broken a".into());
    let (agent, _) = project.finish(Head, "echo agent > a");
    hook(&project, "pre-commit", "cat ~/formatted > a; git add a");
    project.user("echo broken > ~/formatted");
    assert!(matches!(to(Target::Commit, &[&agent])[0], Landing::Held(Obstacle::FailsTogether { .. })));
    project.user("echo tidy > ~/formatted");
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git show HEAD:a; cat a; git status --porcelain"), "tidy\ntidy\n");
}

#[test]
fn a_commit_that_needs_uncommitted_work_or_meets_an_open_merge_is_refused() {
    let mut project = Project::new("echo 1 > a");
    project.check = Some("test ! -e caller || test -e helper".into());
    project.user("echo user > helper");
    let ((caller, _), (editor, _)) =
        (project.finish(Working, "echo > caller"), project.finish(Working, "echo more >> helper"));
    let before = state(&project);
    for landing in to(Target::Commit, &[&caller, &editor]) {
        assert!(
            matches!(&landing, Landing::Held(Obstacle::NeedsUncommitted { files, .. }) if *files == paths(["helper"])),
            "{landing:?}"
        );
    }
    assert_eq!(state(&project), before);

    project.user("git checkout -qb side; git add helper; git commit -qm helper; git checkout -q main; git merge -q --no-ff --no-commit side");
    assert!(
        matches!(&to(Target::Commit, &[&caller])[0], Landing::Refused(Refusal::OperationOpen(command)) if command == "merge")
    );
    project.user("git commit -qm merge");
    committed(Target::Commit, &[&caller, &editor]);
}

#[test]
fn changes_that_were_applied_can_still_be_committed() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a; echo new > b");
    let before = state(&project);
    applied(&agent);
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git status --porcelain; git show HEAD:a HEAD:b"), "2\nnew\n");
    undone(&agent);
    assert_eq!(state(&project), before);
}

#[test]
fn a_kill_at_any_point_leaves_branch_index_and_files_in_step() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a; echo new > b");
    let before = state(&project);
    for at in 1.. {
        assert!(swaps::interrupted(at, swaps::kill, || to(Target::Commit, &[&agent])).is_none());
        journal::recover(&project.path).unwrap();
        if record(&agent).ledger.has_landed() {
            break;
        }
        assert_eq!(state(&project), before, "killed at {at}");
    }
    assert_eq!(project.user("git status --porcelain; git show HEAD:a HEAD:b"), "2\nnew\n");
}
