//! Apply, edit, commit, undo and the user's own git commands work in any order.

use super::commits::{committed, hook, to};
use super::gate::{CALL, RENAME, proof, with_check};
use super::*;
use crate::change::due::{Dueness, dueness, dueness_for};
use crate::model::{ApplyOptions, Attempt, Confidence, LandAction, Note, Place, Proof, Refusal, Target};
use WorktreeFrom::{Head, Working};

fn with_paths(target: Target, agent: &Agent, pathspecs: &[&str]) -> Landing {
    let paths = pathspecs.iter().map(|path| path.to_string()).collect();
    land_all(&[agent], &ApplyOptions { target, paths, ..ApplyOptions::default() }).0.remove(0)
}

fn branch(name: &str) -> Target {
    Target::Branch(name.into())
}

fn is_due(agent: &Agent) -> bool {
    dueness(&shown(agent), LandAction::Apply, false) == Dueness::Due
}

const INSERT: &str = "seq 10 > a; printf 'one\\ntwo\\nthree\\n' >> a; seq 11 20 >> a; echo new > b";
const ADDED_LINES: &str = "grep '^+[^+]' | tr -d '\\n'";

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_commit_holds_an_applied_change_as_it_now_stands_and_none_of_the_users_other_work() {
    let cases = [
        ("sed -i.old /^two/d a", "+one+three+new"),
        ("sed -i.old s/^two/TWO/ a", "+one+TWO+three+new"),
        ("rm b", "+one+two+three"),
        ("echo more >> b; git add b", "+one+two+three+new+more"),
        ("git checkout -q -p -- a </dev/null", "+one+two+three+new"),
    ];
    for (edit, expected) in cases {
        let project = Project::new("seq 20 > a; echo '*.old' > .gitignore");
        let (agent, _) = project.finish(Head, INSERT);
        project.user("sed -i.old s/^2$/before/ a");
        applied(&agent);
        project.user(&format!("{edit}; sed -i.old s/^18$/after/ a; echo mine > other"));
        let before = project.files();
        committed(Target::Commit, &[&agent]);
        assert_eq!(project.user(&format!("git show | {ADDED_LINES}")), expected, "{edit}");
        assert_eq!(project.user(&format!("git diff HEAD | {ADDED_LINES}")), "+before+after");
        assert_eq!(project.files(), before);

        // The user's edits of the change wait with it.
        undone(&agent);
        assert_eq!(project.user(&format!("git diff HEAD | {ADDED_LINES}")), "+before+after");
        applied(&agent);
        assert_eq!(project.user("cat a").as_bytes(), before[Path::new("a")].1);
    }
}

#[test]
fn what_cannot_be_told_apart_is_refused_and_then_committed_by_hand() {
    for edit in ["sed -i.old -e s/^three/3/ -e s/^11$/eleven/ a", "mv b c"] {
        let project = Project::new("seq 20 > a; echo '*.old' > .gitignore");
        let (agent, _) = project.finish(Head, INSERT);
        applied(&agent);
        project.user(edit);
        let before = project.state();
        let landings = to(Target::Commit, &[&agent]);
        assert!(matches!(landings[0], Landing::Held(Obstacle::Entangled(_))), "{edit}: {landings:?}");
        project.state().assert_is(&before);
        project.user("git add -A; git commit -qm 'by hand'");
        assert_eq!(to(Target::Commit, &[&agent]), [Landing::AlreadyApplied]);
    }
}

#[test]
fn a_formatting_hook_is_no_conflict_and_another_agents_change_stays_out_of_the_commit() {
    let project = Project::new("seq 20 > a");
    let (agent, _) = project.finish(Head, INSERT);
    applied(&agent);
    let (later, _) = project.finish(Working, "seq 5 >> b");
    applied(&later);
    hook(&project, "pre-commit", "tr o O < a > ~/a; cat ~/a > a; git add a");
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user(&format!("git show | {ADDED_LINES}")), "+One+twO+three+new");
    assert_eq!(project.user("git status --porcelain"), " M b\n");
    committed(Target::Commit, &[&later]);
    assert_eq!(project.user("git status --porcelain"), "");
}

#[test]
fn a_file_that_was_left_out_stays_out_until_it_is_named() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a; echo n > NOTES.md");
    with_paths(Target::Files, &agent, &[":!NOTES.md"]);
    assert!(!is_due(&agent) && apply(&agent) == Landing::AlreadyApplied);
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git ls-files; ls"), "a\na\n");
    assert_eq!(standing(&agent).left_out, paths(["NOTES.md"]));
    with_paths(Target::Commit, &agent, &["NOTES.md"]);
    assert_eq!(project.user("git status --porcelain; git ls-files"), "NOTES.md\na\n");
}

#[test]
fn what_has_not_landed_still_waits() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo x > x; echo y > y; echo z > z");
    let first = with_paths(Target::Commit, &agent, &["x"]);
    assert!(matches!(first, Landing::Applied { notes, .. } if notes == [LandingNote::StillWaiting(paths(["y", "z"]))]));
    assert!(standing(&agent).place == Place::PartlyLanded && is_due(&agent));
    with_paths(Target::Files, &agent, &["y"]);
    assert_eq!(project.user("git status --porcelain"), "?? y\n");
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git status --porcelain; git ls-files"), "a\nx\ny\n");

    // Its next run has all three, and only the third is still its work.
    project.user("echo edited > x");
    assert_eq!(changed(&project.run(&agent, "cat x y z > all")), paths(["all", "z"]));
    assert_eq!(applied(&agent), paths(["all", "z"]));
    assert_eq!(project.user("cat x all"), "edited\nx\ny\nz\n");
}

#[test]
fn some_files_of_an_applied_change_can_be_committed_and_the_rest_later() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo x > x; echo y > y");
    applied(&agent);
    with_paths(Target::Commit, &agent, &["x"]);
    assert_eq!(project.user("git status --porcelain"), "?? y\n");
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git status --porcelain; git log --format= --name-only"), "y\nx\na\n");
    (0..2).for_each(|_| undone(&agent));
    assert_eq!((project.user("ls"), standing(&agent).place), ("a\n".into(), Place::Waiting));
}

#[test]
fn a_change_on_a_branch_can_still_come_into_the_files_or_a_commit() {
    for target in [Target::Files, Target::Commit] {
        let project = Project::new("echo 1 > a");
        let (agent, _) = project.finish(Head, "echo 2 > a");
        committed(branch("topic"), &[&agent]);
        assert!(matches!(standing(&agent).place, Place::Branch { .. }) && !is_due(&agent));
        assert!(matches!(to(target.clone(), &[&agent])[0], Landing::Applied { .. }));
        assert_eq!(project.user("cat a"), "2\n");
        assert_eq!(to(target.clone(), &[&agent]), [Landing::AlreadyApplied]);
        if target == Target::Commit {
            assert_eq!(to(branch("other"), &[&agent]), [Landing::Refused(Refusal::NothingForBranch)]);
        }
    }
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_change_that_the_user_has_removed_with_git_can_land_again_or_be_undone() {
    let cases = [
        (Target::Commit, "git reset -q --hard HEAD~"),
        (Target::Commit, "git revert --no-edit HEAD"),
        (branch("topic"), "git branch -qD topic"),
        (Target::Files, "git checkout -q a"),
    ];
    for (target, removal) in cases {
        let project = Project::new("echo 1 > a");
        let (agent, _) = project.finish(Head, "echo 2 > a");
        to(target.clone(), &[&agent]);
        project.user(&format!("{removal}; git reflog expire --expire=now --all; git gc -q --prune=now"));
        // "All" does not bring back what the user may have meant to drop.
        assert!(standing(&agent).place == Place::TakenOut && !is_due(&agent), "{removal}");
        assert!(matches!(to(target.clone(), &[&agent])[0], Landing::Applied { .. }), "{removal}");
        project.user(removal);
        undone(&agent);
        assert_eq!((project.user("cat a"), standing(&agent).place), ("1\n".into(), Place::Waiting));
    }
}

#[test]
fn a_commit_is_followed_through_an_amend_a_soft_reset_and_another_branch() {
    let mut project = Project::new("echo 1 > a; git add a; git commit -qm zero; git branch other; echo 1 > b");
    project.check = Some("true".into());
    let (agent, _) = project.finish(Head, "echo 2 > a");
    committed(Target::Commit, &[&agent]);
    project.user("git checkout -q other");
    assert!(matches!(standing(&agent).place, Place::Commit(_)) && standing(&agent).check().is_some());
    project.user("git checkout -q main; echo 2 > b; git commit -qa --amend --no-edit");
    assert_eq!((standing(&agent).confidence, apply(&agent)), (Confidence::Outdated, Landing::AlreadyApplied));
    project.user("git reset -q HEAD~");
    assert_eq!(standing(&agent).place, Place::Files);
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git status --porcelain"), " M b\n");
}

#[test]
fn after_a_branch_an_agent_has_its_own_work_and_its_next_joins_that() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo one > own");
    committed(branch("topic"), &[&agent]);
    assert_eq!(changed(&project.run(&agent, "test -e own; echo two >> own")), paths(["own"]));
    assert!(!is_due(&agent) && dueness_for(&branch("topic"), &shown(&agent), LandAction::Apply, false) == Dueness::Due);
    committed(branch("topic"), &[&agent]);
    assert_eq!(project.user("git rev-list --count main..topic; git show topic:own"), "2\none\ntwo\n");
    undone(&agent);
    applied(&agent);
    assert_eq!(project.user("git rev-list --count main..topic; cat own"), "1\none\ntwo\n");
}

#[test]
fn a_change_follows_its_first_onto_a_branch_and_outlives_its_removal() {
    let project = Project::new("echo 1 > a");
    let (first, _) = project.finish(Head, "echo first > own");
    let second = project.plan_on_top_of(&first);
    project.run(&second, "cp own copy");
    committed(branch("one"), &[&first]);
    for name in ["two", "one"] {
        committed(branch(name), &[&second]);
        assert_eq!(project.user(&format!("git log --format= --name-only main..{name}")), "copy\nown\n");
        undone(&second);
    }
    applied(&first);
    forget(&first).unwrap();
    disk::remove_folder(&first.folder).unwrap();
    assert_eq!(standing(&second).blocker, None);
    assert_eq!(applied(&second), paths(["copy"]));
}

#[test]
fn a_pass_is_shown_only_for_the_files_and_the_commands_that_it_ran_on() {
    let mut project = Project::new("echo 1 > a");
    project.check = Some("test ! -e bad".into());
    let (failed, _) = project.finish(Head, "touch bad");
    discard(&failed, false).unwrap();
    project.open(&failed);
    assert!(check(&failed, "test ! -e bad").passed);
    close(&failed, RunEnd::Finished).unwrap();
    assert!(matches!(standing(&failed).confidence, Confidence::Failed(_)));
    assert!(matches!(project.refused(&failed), Obstacle::FailsAlone(_)));

    let (mut edited, _) = project.finish(Head, "echo 2 > a");
    assert!(matches!(standing(&edited).confidence, Confidence::Passed(_)));
    project.in_worktree(&edited, "touch bad");
    assert_eq!(standing(&edited).confidence, Confidence::Unchecked);
    project.in_worktree(&edited, "rm bad");
    edited.spec.check = None;
    project.user("touch bad");
    assert_eq!(proof(&apply(&edited)), &Proof::NoCheck);
    assert_eq!(standing(&edited).check(), None);
}

#[test]
fn a_failure_ends_with_a_fix_by_hand_or_with_a_corrected_command() {
    let mut project = Project::new("echo 1 > a");
    project.check = Some("test ! -e bad".into());
    let (mut agent, _) = project.finish(Head, "touch bad good");
    agent.run_mut().check = standing(&agent).check().cloned();
    project.in_worktree(&agent, "rm bad");
    assert!(shown(&agent).has_failed(), "nothing has passed yet");
    recheck(&agent);
    assert!(!shown(&agent).has_failed() && is_due(&agent));

    project.check = Some("tset -e a".into());
    let (mut agent, _) = project.finish(Head, "touch other");
    assert!(!is_due(&agent));
    agent.spec.check = Some("test -e a".into());
    assert!(is_due(&agent) && matches!(proof(&apply(&agent)), Proof::Passed { .. }));
}

#[test]
fn a_tick_goes_when_the_files_that_passed_do() {
    let project = with_check();
    let [one, two, three] = ["echo > 1", "echo > 2", "echo > 3"].map(|work| project.finish(Head, work).0);
    let landings = to(Target::Commit, &[&one, &two, &three]);
    assert!(matches!(proof(&landings[1]), Proof::PassedLater { .. }));
    undone(&three);
    assert_eq!([&one, &two].map(|agent| standing(agent).check().is_some()), [true, false]);

    [&two, &one].into_iter().for_each(undone);
    to(Target::Files, &[&one, &two]);
    assert!(standing(&one).check().is_some());
    undone(&two);
    assert_eq!(standing(&one).confidence, Confidence::Outdated);
}

#[test]
fn a_commit_names_the_uncommitted_files_that_its_check_did_not_see() {
    let project = with_check();
    let [renamer, caller] = [RENAME, CALL].map(|work| project.finish(Head, work).0);
    applied(&renamer);
    let Landing::Applied { notes, .. } = to(Target::Commit, &[&caller]).remove(0) else { panic!() };
    assert_eq!(notes, [LandingNote::NotCovered(paths(["helpers/new", "helpers/old", "uses/first"]))]);
    assert_eq!(standing(&renamer).check(), None);
}

#[test]
fn race_of_several_shells_one_attempt_lands_and_every_undo_has_its_turn() {
    let project = Project::new("seq 100 > a");
    let attempt = |number| {
        let attempt = Attempt { group: "g".into(), group_id: "id".into(), number, of: 3 };
        let (planned, _) = project.plan(Head);
        let folder = planned.folder.with_file_name(attempt.agent_id().as_str());
        std::fs::rename(&planned.folder, &folder).unwrap();
        let agent = Agent { id: attempt.agent_id(), attempt: Some(attempt), folder, ..planned };
        store::save(&agent).unwrap();
        project.run(&agent, &format!("echo > {number}"));
        agent
    };
    let at_once = |agents: &[Agent], act: fn(&Agent) -> Landing| {
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(agents.iter().map(|agent| scope.spawn(move || act(agent))));
            Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
        })
    };
    let landings = at_once(&[1, 2, 3].map(attempt), force);
    let refused = landings.iter().filter(|landing| matches!(landing, Landing::Refused(Refusal::RivalLanded { .. })));
    assert_eq!(refused.count(), 2, "{landings:?}");

    let agents = [10, 30, 50, 70].map(|line| project.finish(Head, &format!("sed -i.old {line}d a; rm a.old")).0);
    agents.iter().for_each(|agent| drop(applied(agent)));
    let undos = at_once(&agents, |agent| undo(agent).unwrap());
    assert!(undos.iter().all(|landing| matches!(landing, Landing::Undone { .. })), "{undos:?}");
    project.user("git diff --exit-code");
}

#[test]
fn what_is_shown_names_no_worktree_that_is_gone_and_no_change_that_was_merged() {
    let project = Project::new("echo 1 > a");
    let (merged, summary) = project.finish(Head, "echo 2 > a");
    let (mut other, own) = project.finish(Head, "echo 3 > a");
    other.run_mut().notes.push(Note::Workspace(WorkspaceNote::Changed(Box::new(own))));
    let notes = || {
        let mut agent = shown(&other);
        summary::bring_up_to_date(&mut agent, &Job::default()).unwrap();
        let describe = |note| crate::wording::note::describe(note, &agent, crate::wording::Reader::Shell);
        agent.run().notes.iter().map(describe).collect::<String>()
    };
    assert!(notes().contains("Worktree: ") && notes().contains(&merged.name));
    applied(&other);
    undone(&other);
    project.user(&format!("git merge -q --squash {}; git commit -qm squashed", summary.branch));
    assert_eq!(standing(&merged).place, Place::Merged);
    assert!(!notes().contains("Worktree: ") && !notes().contains(&merged.name), "{}", notes());
}

#[test]
fn a_resolve_that_is_cut_short_turns_nothing_of_the_users_into_the_agents_change() {
    let project = Project::new(
        "echo 1 > a; seq 100 > long; echo 'long filter=full' > .gitattributes; git config filter.full.clean cat
        git config filter.full.smudge 'test ! -e ~/full && cat'; git config filter.full.required true",
    );
    let (agent, _) = project.finish(Head, "echo agent > a");
    project.user("echo user > a; seq 200 > long; touch ~/full");
    assert!(resolve(&agent).is_err());
    // This is what a disk that fills up leaves.
    project.in_worktree(&agent, "seq 50 > long");
    assert!(!patch(&agent).contains("long") && matches!(apply(&agent), Landing::Failed(_)));
    project.user("rm ~/full");
    assert_eq!(changed(&project.run(&agent, "echo both > a")), paths(["a"]));
    applied(&agent);
    assert_eq!(project.user("cat a; tail -1 long"), "both\n200\n");
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_resolve_fits_a_change_to_the_branch_or_the_commit_that_held_it_back() {
    let settle = |project: &Project, agent: &Agent, script: &str| {
        let landing = resolve(agent).unwrap();
        let Landing::Resolving { others, .. } = landing else { panic!("{landing:?}") };
        project.run(agent, script);
        Vec::from_iter(others.into_iter().map(|other| other.name))
    };
    let project = with_check();
    let scripts = [RENAME, CALL, "echo one > helpers/own", "echo two > helpers/own"];
    let [renamer, caller, one, two] = scripts.map(|work| project.finish(Head, work).0);
    let before = project.files();
    to(branch("topic"), &[&renamer, &caller, &one, &two]);
    assert_eq!(
        settle(&project, &caller, "test -e helpers/new; for use in uses/*; do echo new > $use; done"),
        [renamer.name]
    );
    assert_eq!(settle(&project, &two, "grep one helpers/own; echo both > helpers/own"), [one.name]);
    committed(branch("topic"), &[&caller, &two]);
    assert_eq!(project.user("git rev-list --count main..topic; git show topic:helpers/own"), "4\nboth\n");
    assert_eq!(project.files(), before);

    // Only HEAD conflicts, since the user has taken their own commit's line out of their files again.
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo agent > a");
    project.user("echo user > a; git commit -qam user; echo 1 > a");
    assert_eq!(to(Target::Commit, &[&agent]), [Landing::Held(Obstacle::Conflicts(paths(["a"])))]);
    settle(&project, &agent, "grep user a; echo both > a");
    project.user("git checkout a");
    committed(Target::Commit, &[&agent]);
}

#[test]
fn a_branch_that_has_moved_on_asks_for_no_commit_of_the_users_and_keeps_what_it_has() {
    let project = Project::new("echo 1 > a");
    let (first, _) = project.finish(Head, "echo first > own");
    committed(branch("topic"), &[&first]);
    applied(&first);
    let (second, _) = project.finish(Working, "echo second > own");
    applied(&second);
    committed(branch("topic"), &[&second]);
    assert_eq!(to(branch("topic"), &[&first]), [Landing::AlreadyApplied]);

    project.user("echo mine > a");
    let (third, _) = project.finish(Working, "echo third > a");
    assert_eq!(
        to(branch("topic"), &[&third]),
        [Landing::Held(Obstacle::ConflictsOnBranch { branch: "topic".into(), files: paths(["a"]) })]
    );
    assert!(matches!(resolve(&third).unwrap(), Landing::Resolving { conflicts, .. } if conflicts == paths(["a"])));
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_resolve_settles_the_earlier_work_that_a_change_brings_from_its_branch() {
    for later in ["echo later > b", "echo later > b; echo later > c"] {
        let project = Project::new("echo 1 > a; echo 1 > c");
        let (agent, _) = project.finish(Head, "echo earlier > a; touch kept");
        committed(branch("topic"), &[&agent]);
        project.run(&agent, later);
        project.user("echo mine > a; echo mine > c");
        assert!(matches!(project.refused(&agent), Obstacle::Conflicts(_)));
        assert!(matches!(resolve(&agent).unwrap(), Landing::Resolving { .. }));
        project.run(&agent, "grep earlier a; grep mine a; echo both > a; echo mine > c");
        assert_eq!(applied(&agent), paths(["a", "b", "kept"]));
        assert_eq!(project.user("cat a"), "both\n");
    }
}

#[test]
fn the_rest_of_an_applied_change_follows_onto_its_branch_although_the_user_has_edited_what_is_there() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo agent > a; echo new > b");
    applied(&agent);
    with_paths(branch("topic"), &agent, &["a"]);
    project.user("echo mine > a");
    committed(branch("topic"), &[&agent]);
    assert_eq!(project.user("git show topic:a topic:b; cat a"), "agent\nnew\nmine\n");
}
