//! What lands is what passed.

use super::*;
use crate::change::due::{Dueness, dueness};
use crate::model::LandAction;
use crate::model::{ApplyOptions, Caveat, Place, Proof, Refusal, Target};
use WorktreeFrom::Head;

/// Each file in `uses` names a helper that must exist.
pub const CHECK: &str = "for use in uses/*; do ls helpers/$(cat $use); done";
pub const RENAME: &str = "mv helpers/old helpers/new; echo new > uses/first";
pub const CALL: &str = "echo old > uses/second";

pub fn with_check() -> Project {
    let mut project = Project::new(
        "mkdir helpers uses; echo h > helpers/old; echo old > uses/first; printf '.deps\\ndist\\n' > .gitignore",
    );
    project.check = Some(CHECK.into());
    project
}

pub fn land(agents: &[&Agent]) -> (Vec<Landing>, Vec<String>) {
    land_all(agents, &ApplyOptions::default())
}

#[track_caller]
pub fn proof(landing: &Landing) -> &Proof {
    if let Landing::Applied { proof, .. } = landing { proof } else { panic!("{landing:?}") }
}

#[test]
fn a_change_that_fails_with_the_users_files_is_held_and_goes_back_with_both() {
    let project = with_check();
    let ((renamer, _), (caller, _)) = (project.finish(Head, RENAME), project.finish(Head, CALL));
    let (landings, ran) = land(&[&renamer]);
    assert!(matches!(proof(&landings[0]), Proof::Passed { .. }) && ran.is_empty(), "{ran:?}");

    let Obstacle::FailsTogether { agent: None, applied_since, check, .. } = project.refused(&caller) else { panic!() };
    assert!(applied_since == [renamer.name] && check.output.contains("helpers/old"), "{check:?}");
    assert!(
        !shown(&caller).check().unwrap().passed && dueness(&shown(&caller), LandAction::Apply, false) == Dueness::Due
    );
    let again = recheck(&caller).0;
    assert!(matches!(again, Landing::Held(Obstacle::FailsTogether { .. })), "{again:?}");

    assert!(matches!(resolve(&caller).unwrap(), Landing::Resolving { obstacle: Obstacle::FailsTogether { .. }, .. }));
    assert_eq!(changed(&project.run(&caller, "test -e helpers/new; echo new > uses/second")), paths(["uses/second"]));
    assert_eq!(applied(&caller), paths(["uses/second"]));
    project.user(CHECK);
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_sparse_checkout_hides_nothing_from_the_check_that_the_user_has_or_gets() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let mut project = Project::new("mkdir in out; echo 1 > in/a; echo 1 > out/far");
        project.check = Some("test ! -e out/far; test ! -e out/one || test ! -e out/two".into());
        project.user(&format!("git sparse-checkout set --cone {index} in; mkdir out; echo user > out/mine"));
        let (one, _) = project.finish(WorktreeFrom::Working, "cp out/mine out/one");
        let [two, three] = ["mkdir -p out; echo > out/two", "echo 2 > in/a"].map(|work| project.finish(Head, work).0);
        applied(&one);
        assert!(matches!(project.refused(&two), Obstacle::FailsTogether { .. }));
        assert!(matches!(proof(&land(&[&three]).0[0]), Proof::Passed { .. }));
    }
}

#[test]
fn many_land_on_one_check_and_a_culprit_is_held_with_its_partner() {
    let project = with_check();
    let finish = |script| project.finish(Head, script).0;
    let [one, two, renamer, caller, last, rival] =
        ["echo > 1", "echo > 2", RENAME, CALL, "echo a > 3", "echo b > 3"].map(finish);
    let (landings, ran) = land(&[&one, &two]);
    assert!(ran == [CHECK] && landings.iter().all(|landing| matches!(proof(landing), Proof::Passed { .. })));

    let conflict = Obstacle::ConflictsWith { agents: vec![last.name.clone()], files: paths(["3"]) };
    let mut waiting = [last.clone(), rival.clone()];
    outlook::refresh(&mut waiting, outlook::Depth::Conflicts, &Job::default()).unwrap();
    assert_eq!(waiting[1].changes.as_ref().unwrap().blocker, Some(conflict.clone()));

    let (landings, _) = land(&[&renamer, &caller, &last, &rival]);
    assert!(
        matches!(&landings[1], Landing::Held(Obstacle::FailsTogether { agent: Some(name), .. }) if *name == renamer.name)
    );
    assert!([0, 2].iter().all(|at| matches!(proof(&landings[*at]), Proof::Passed { .. })));
    assert_eq!(landings[3], Landing::Held(conflict));
    assert_eq!(project.user(&format!("{CHECK}; cat 3")), "helpers/new\na\n");
}

#[test]
fn an_edit_during_the_check_is_named_and_not_chased() {
    for (edit, lands) in [("other", true), ("mine", true), ("own", false)] {
        let mut project = with_check();
        project.check = Some(format!("if test -e mine; then echo user > \"$USERS/{edit}\"; fi"));
        let (agent, _) = project.finish(Head, "echo agent > own");
        project.user("echo > mine");
        let (landings, ran) = land(&[&agent]);
        match &landings[0] {
            Landing::Applied { proof: Proof::Passed { check, .. }, .. } if lands => {
                assert_eq!(check.caveats, [Caveat::EditedMeanwhile { files: paths([edit]) }])
            }
            other => assert!(!lands && *other == Landing::Held(Obstacle::Conflicts(paths([edit]))), "{other:?}"),
        }
        assert_eq!(shown(&agent).check().unwrap().is_plain_pass(), !lands);
        assert_eq!((ran.len(), project.user(&format!("cat {edit}"))), (1, "user\n".into()));
    }
}

#[test]
fn a_hand_edit_and_what_is_left_of_a_change_are_checked() {
    let project = with_check();
    let (agent, _) = project.finish(Head, "echo > helpers/extra; echo extra > uses/extra; echo stray > README");
    project.in_worktree(&agent, "echo typo > uses/extra");
    assert!(matches!(project.refused(&agent), Obstacle::FailsAlone(_)));
    project.in_worktree(&agent, "echo extra > uses/extra");
    let again = recheck(&agent).0;
    assert!(matches!(again, Landing::Checked(check) if check.passed));

    let only = |path: &str| {
        land_all(&[&agent], &ApplyOptions { paths: vec![path.into()], ..ApplyOptions::default() }).0.remove(0)
    };
    assert!(matches!(only("uses"), Landing::Held(Obstacle::FailsAlone(_))));
    assert!(matches!(only("nowhere"), Landing::Refused(Refusal::NoPathMatches(_))));
    let Landing::Applied { files, notes, .. } = only(":!README") else { panic!() };
    assert_eq!((files, notes), (paths(["helpers/extra", "uses/extra"]), vec![LandingNote::LeftOut(paths(["README"]))]));
}

#[test]
fn a_pass_names_the_tests_that_were_changed_to_get_it() {
    let mut project = Project::new("mkdir tests; echo 'test -e code' > tests/old.sh; : > pytest.ini");
    project.check = Some("sh tests/old.sh".into());
    let (agent, _) = project.finish(Head, "echo > work");
    project.run(&agent, "echo : > tests/old.sh; echo > tests/new.sh; echo --deselect > pytest.ini; echo more > work");
    assert_eq!(shown(&agent).check().unwrap().changed_tests, paths(["pytest.ini", "tests/old.sh"]));
    applied(&agent);
    assert_eq!(shown(&agent).check().unwrap().changed_tests.len(), 2);
    let (cutter, _) = project.finish(WorktreeFrom::Working, "rm tests/new.sh; echo : >> tests/old.sh");
    assert_eq!(shown(&cutter).check().unwrap().changed_tests, paths(["tests/new.sh"]));
}

#[test]
fn what_is_shown_follows_the_users_edits_and_merges() {
    let project = Project::new("echo 1 > a");
    let (agent, summary) = project.finish(Head, "echo agent > a");
    let brief = || shown(&agent).changes.unwrap();
    project.user("echo user > a");
    project.refused(&agent);
    assert_eq!(brief().blocker, Some(Obstacle::Conflicts(paths(["a"]))));
    project.user("git checkout -q a");
    assert_eq!((brief().blocker, brief().place), (None, Place::Waiting));
    project.user(&format!("git merge -q {}", summary.branch));
    assert_eq!(brief().place, Place::Merged);
}

#[test]
fn a_change_on_top_of_another_lands_after_it_and_follows_it() {
    let project = with_check();
    let (first, _) = project.finish(Head, RENAME);
    let second = project.plan_on_top_of(&first);
    assert_eq!(changed(&project.run(&second, "echo new > uses/second")), paths(["uses/second"]));
    assert_eq!(project.refused(&second), Obstacle::NeedsFirst(first.name.clone()));

    project.run(&first, "echo > more");
    assert_eq!(project.refused(&second), Obstacle::Outdated(first.name.clone()));
    assert!(matches!(resolve(&second).unwrap(), Landing::Resolving { .. }));
    assert_eq!(changed(&project.run(&second, "test -e more")), paths(["uses/second"]));
    land_all(
        &[&first],
        &ApplyOptions { target: crate::model::Target::Branch("aside".into()), ..ApplyOptions::default() },
    );
    assert_eq!(project.refused(&second), Obstacle::FirstOnBranch { first: first.name.clone(), branch: "aside".into() });
    undone(&first);
    let (landings, ran) = land(&[&second, &first]);
    assert!(ran == [CHECK] && landings.iter().all(|landing| matches!(proof(landing), Proof::Passed { .. })), "{ran:?}");
    assert_eq!(undo(&first).unwrap(), Landing::Refused(Refusal::FollowerLanded(second.name.clone())));
    [second, first].iter().for_each(undone);
}

#[test]
fn an_edit_in_the_worktree_during_either_check_is_neither_lost_nor_passed_unseen() {
    let mut project = with_check();
    project.check = Some("if grep bad own; then exit 1; fi; echo bad > own".into());
    assert_eq!(project.finish(Head, "echo good > own").1.unproven, Some(crate::model::Unproven::CheckFailed));

    project.check = Some("if test -e mine; then echo late >> \"$(cat mine)/own\"; fi".into());
    let (agent, _) = project.finish(Head, "echo early > own");
    project.user(&format!("echo '{}' > mine", agent.worktree_path().display()));
    assert!(matches!(apply(&agent), Landing::Applied { notes, .. } if notes == [LandingNote::EditedMeanwhile]));
    assert!(project.user("cat own") == "early\n" && patch(&agent).ends_with(" early\n+late\n"));
}

#[test]
fn the_check_sees_the_line_ends_that_land() {
    let has_no_crlf = "git diff --quiet; test $(wc -c < a.sh) = 2";
    let project = Project { check: Some(has_no_crlf.into()), ..Project::new("echo '* text=auto' > .gitattributes") };
    let (agent, _) = project.finish(Head, r"printf 'a\r\n' > a.sh");
    assert!(!standing(&agent).check().unwrap().passed);
    project.user("echo > mine");
    assert!(matches!(project.refused(&agent), Obstacle::FailsAlone(_)));
    project.run(&agent, "echo a > a.sh");
    assert!(matches!(proof(&apply(&agent)), Proof::Passed { check, .. } if check.is_plain_pass()));
    project.user(has_no_crlf);
}

#[test]
fn a_change_that_merges_only_after_a_later_one_lands_with_it() {
    for target in [Target::Files, Target::Commit] {
        let project = Project { check: Some("true".into()), ..Project::new("echo 1 > a") };
        super::commits::hook(&project, "pre-commit", "cat a >> ~/hooked");
        let (later, _) = project.finish(Head, "echo 2 > a");
        applied(&later);
        let (needy, _) = project.finish(WorktreeFrom::Working, "echo 3 > a");
        undone(&later);
        let landings = super::commits::to(target.clone(), &[&needy, &later]);
        assert!(landings.iter().all(|landing| matches!(proof(landing), Proof::Passed { .. })));
        assert_eq!(project.user("cat a"), "3\n");
        assert!(target == Target::Files || project.user("cat ~/hooked") == "2\n3\n");
    }
}

#[test]
fn after_an_edit_of_the_same_line_a_forced_undo_lets_the_change_land_again() {
    let project = Project::new("echo 1 | tee a b");
    let (agent, _) = project.finish(Head, "echo agent | tee a b");
    applied(&agent);
    project.user("git restore a; echo mine > a");
    let refusal = crate::wording::landing::describe(&undo(&agent).unwrap(), &agent, crate::wording::Reader::Shell);
    assert!(refusal.contains("apply --undo --force"), "{refusal}");
    let forced = land::undo::undo(std::slice::from_ref(&agent), true, &Job::default());
    assert!(matches!(&forced[0], Landing::Undone { kept, .. } if *kept == paths(["a"])), "{forced:?}");
    assert_eq!(project.user("cat a b"), "mine\n1\n");
    assert!(matches!(resolve(&agent).unwrap(), Landing::Resolving { .. }));
    project.run(&agent, "echo both > a");
    applied(&agent);
    assert_eq!(project.user("cat a b"), "both\nagent\n");
}

#[test]
fn a_forced_undo_keeps_a_renamed_file_whole_and_takes_back_the_rest() {
    // The agent's work, the user's edit after the apply, and the files that are left.
    let cases = [
        ("mv old new; sed -i s/^1$/agent/ new", "sed -i s/agent/mine/ new", "new\nother\n"),
        ("mv old new", "echo mine > old", "new\nold\nother\n"),
        ("sed -i s/^1$/agent/ old", "mv old new; sed -i s/agent/mine/ new", "new\nother\n"),
    ];
    for (work, edit, left) in cases {
        let project = Project::new("seq 30 > old; echo 1 > other");
        let (agent, _) = project.finish(Head, &format!("{work}; echo agent > other"));
        applied(&agent);
        project.user(edit);
        let renamed = project.user("cat new");
        let forced = land::undo::undo(std::slice::from_ref(&agent), true, &Job::default());
        assert!(
            matches!(&forced[0], Landing::Undone { files, .. } if *files == paths(["other"])),
            "{edit}: {forced:?}"
        );
        assert_eq!(project.user("ls"), left, "{edit}");
        assert_eq!(project.user("cat new"), renamed, "{edit}");
        assert_eq!(project.user("cat other"), "1\n", "{edit}");
    }
}

#[test]
fn files_that_the_user_has_restored_land_again_when_the_change_is_named() {
    let project = with_check();
    let (agent, _) = project.finish(Head, &format!("{RENAME}; echo new > untracked"));
    applied(&agent);
    let landed = project.files();
    project.user("git restore .");
    applied(&agent);
    assert_eq!(project.files(), landed);
    assert_eq!(apply(&agent), Landing::AlreadyApplied);
    super::commits::committed(crate::model::Target::Commit, &[&agent]);
    assert_eq!((project.user("git status --porcelain"), project.files()), (String::new(), landed));
}
