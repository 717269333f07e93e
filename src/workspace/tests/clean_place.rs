//! A verdict comes only from a check in a clean place, and nothing lands without one.

use super::commits::{committed, hook, to};
use super::gate::{CALL, CHECK, RENAME, land, proof, with_check};
use super::*;
use crate::model::{ApplyOptions, Caveat, Check, Confidence, Proof, Target};
use WorktreeFrom::{Head, Working};

fn project_with(files: &str, setup: Option<&str>, check: &str) -> Project {
    Project { setup: setup.map(String::from), check: Some(check.into()), ..Project::new(files) }
}

#[track_caller]
fn pass(landing: &Landing) -> &Check {
    if let Proof::Passed { check, .. } = proof(landing) { check } else { panic!("{landing:?}") }
}

#[test]
fn nothing_that_only_the_agents_worktree_has_makes_a_check_pass() {
    let files = "echo left > packages; echo v1 > schema; printf 'modules\\nbuilt\\nlocal.js\\n' > .gitignore";
    let setup = "mkdir modules; for name in $(cat packages); do echo whole > modules/$name; done; cp schema built";
    let cases = [
        (": > packages", "test -e modules/left", "modules"),
        ("echo v2 > schema", "grep v1 built", "built"),
        ("echo patched > modules/left; touch work", "grep patched modules/left", "modules"),
        ("touch local.js work", "test -e local.js", "local.js"),
    ];
    for (work, line, cause) in cases {
        let project = project_with(files, Some(setup), line);
        let (agent, _) = project.finish(Head, &format!("{work}; {line}"));
        assert!(matches!(standing(&agent).confidence, Confidence::Failed(_)), "{work}");
        let (Landing::Checked(check), _) = recheck(&agent) else { panic!() };
        assert!(check.passes_only_with.unwrap().contains(&cause.into()), "{work}");
        assert!(matches!(project.refused(&agent), Obstacle::FailsAlone(Check { passes_only_with: Some(_), .. })));
    }
}

#[test]
fn nothing_that_an_earlier_check_built_is_there() {
    let project = Project { check: Some(format!("mkdir dist; cp helpers/* dist; {CHECK}")), ..with_check() };
    let [first, renamer, caller] = ["echo > 1", RENAME, CALL].map(|work| project.finish(Head, work).0);
    project.user("echo > mine");
    [first, renamer].iter().for_each(|agent| drop(applied(agent)));
    assert!(matches!(project.refused(&caller), Obstacle::FailsTogether { .. }));
    let left = project.user("ls -d ../*.offshoot/* .git/offshoot/* | grep -v /trash-");
    assert_eq!(left.lines().count(), 2, "only one worktree is left, with its git folder: {left}");
}

#[test]
fn files_of_a_check_that_were_not_deleted_go_with_the_next_check_or_a_tidy() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(Head, "echo 2 > a");
    let count_left = || project.user("find .. -name built | wc -l").trim().parse::<usize>().unwrap();
    assert!(steps::crash_after_check(&agent, "touch built").passed);
    assert_eq!(count_left(), 1);
    assert_eq!(project.user("ls .git/offshoot").lines().count(), 1, "only the agent has a git folder");
    assert!(steps::check(&agent, "test ! -e built").passed);
    assert_eq!(count_left(), 0);

    steps::crash_after_check(&agent, "touch built again");
    assert_eq!(count_left(), 1);
    crate::workspace::check::place::tidy(crate::store::storage_of(&agent), 30.0, 0).unwrap();
    assert_eq!(count_left(), 0);
}

#[test]
fn the_changes_lie_staged_on_their_base() {
    let only_changed = "git diff --quiet; for file in $(git diff --cached --name-only); do grep ok $file; done";
    let project = project_with("echo untested > a", None, only_changed);
    let (bad, _) = project.finish(Head, "echo wrong > b; git add b; git commit -qm own");
    let (good, _) = project.finish(Head, "echo ok > c");
    project.user("echo untested > mine");
    assert!(matches!(project.refused(&bad), Obstacle::FailsAlone(_)));
    pass(&apply(&good));
}

#[test]
fn a_set_up_never_meets_its_own_output() {
    let setup = "ln -s \"$USERS/data\" data; mkdir build; touch build/made";
    let project = project_with("echo 1 > a; echo /data/ > .gitignore; mkdir data", Some(setup), "test -e build/made");
    let (first, _) = project.finish(Head, "echo 2 > a");
    disk::remove_folder(&first.worktree_path()).unwrap();
    assert_eq!(changed(&project.run(&first, "test -e build/made")), paths(["a"]));
    let second = project.plan_on_top_of(&first);
    assert_eq!(changed(&project.run(&second, "touch b")), paths(["b"]));
    let (landings, ran) = land(&[&first]);
    assert!(pass(&landings[0]).is_plain_pass() && ran.is_empty(), "{ran:?}");
    project.user("touch mine");
    pass(&apply(&second));
    assert_eq!(project.user("ls . data"), ".:\na\nb\ndata\nmine\n\ndata:\n");
}

#[test]
fn a_pass_is_reused_for_its_own_copies_and_commands_only() {
    let files = "echo .env > .gitignore; echo .env > .worktreeinclude; echo good > .env";
    let project = project_with(files, None, "grep good .env");
    let (mut agent, _) = project.finish(Head, "touch a");
    let checks_of_a_landing = |agent: &Agent| {
        let (landings, ran) = land(&[agent]);
        pass(&landings[0]);
        undone(agent);
        ran.len()
    };
    assert_eq!(checks_of_a_landing(&agent), 0);
    project.user("echo also good > .env");
    assert_eq!([(); 2].map(|()| checks_of_a_landing(&agent)), [1, 0]);
    agent.spec.setup = Some("true".into());
    assert_eq!(checks_of_a_landing(&agent), 2);
    project.user("echo bad > .env");
    assert!(project.refused(&agent).check().is_some());
}

#[test]
fn no_pass_is_shown_once_a_copy_has_changed() {
    let files = "printf '.env\\nnode_modules\\ndata\\n' | tee .gitignore > .worktreeinclude
        mkdir node_modules data; touch .env data/a node_modules/.package-lock.json";
    let project = project_with(files, None, "true");
    let (agent, _) = project.finish(Head, "touch a");
    let is_passed = || matches!(standing(&agent).confidence, Confidence::Passed(_));
    project.user("mkdir node_modules/.vite data/__pycache__; touch node_modules/.vite/a data/__pycache__/a");
    for edit in ["echo bad > .env", "touch data/b", "touch -t 200001010000 node_modules/.package-lock.json"] {
        assert!(is_passed(), "before {edit}");
        project.user(edit);
        assert_eq!(standing(&agent).confidence, Confidence::Unchecked, "{edit}");
        recheck(&agent);
    }
    pass(&apply(&agent));
    assert!(is_passed());
    project.user("rm .env");
    assert_eq!(standing(&agent).confidence, Confidence::Outdated);
}

#[test]
fn rewrites_of_own_files_and_of_a_lock_file_become_the_next_change_set() {
    let files = "mkdir in; echo a=1 > in/Cargo.toml; echo a=1 > Cargo.lock; echo loose > own; echo loose > other";
    let format = "for file in own other; do tr a-z A-Z < $file > made; cp made $file; done";
    let project = project_with(files, Some("cp in/Cargo.toml Cargo.lock"), format);
    let (agent, summary) = project.finish(Head, "echo a=2 > in/Cargo.toml; echo more >> own");
    assert_eq!(changed(&summary), paths(["Cargo.lock", "in/Cargo.toml", "own"]));
    assert!(matches!(standing(&agent).confidence, Confidence::Passed(_)));

    // An edit by hand is first checked by the landing.
    project.in_worktree(&agent, "echo a=3 > in/Cargo.toml");
    committed(Target::Commit, &[&agent]);
    assert_eq!(project.user("git status --porcelain; cat Cargo.lock own other"), "a=3\nLOOSE\nMORE\nloose\n");
    assert!(patch(&agent).contains("+++ b/Cargo.lock\n@@ -1 +1 @@\n-a=1\n+a=3") && standing(&agent).check().is_some());
}

#[test]
fn hooks_come_before_the_one_check_and_a_fixer_gets_a_second_try() {
    let project = project_with("echo .env > .gitignore; echo .env > .worktreeinclude", Some("touch made"), "true");
    project.user("echo key > .env");
    let (agent, _) = project.finish(Head, "echo loose > a; : > .gitignore");
    hook(&project, "pre-commit", "if grep loose a; then echo tidy > a; exit 1; fi; git add -A");
    let (landings, ran) = land_all(&[&agent], &ApplyOptions { target: Target::Commit, ..ApplyOptions::default() });
    assert!(pass(&landings[0]).is_plain_pass() && ran.iter().filter(|line| *line == "true").count() == 1, "{ran:?}");
    assert_eq!(project.user("git ls-files; git show HEAD:a; cat a"), ".gitignore\n.worktreeinclude\na\ntidy\ntidy\n");
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_while_the_users_files_fail_changes_are_judged_on_the_last_sound_ones() {
    for (breakage, is_one_by_one) in [("", false), ("", true), ("; git add .; git commit -qm broken", true)] {
        let project = with_check();
        let [renamer, caller] = [RENAME, CALL].map(|work| project.finish(Head, work).0);
        project.user(&format!("echo half > uses/mine{breakage}"));
        let landings = if is_one_by_one { vec![apply(&renamer), apply(&caller)] } else { land(&[&renamer, &caller]).0 };
        assert_eq!(pass(&landings[0]).caveats, [Caveat::OnSoundBase { files: paths(["uses/mine"]) }]);
        assert!(matches!(landings[1], Landing::Held(Obstacle::FailsTogether { .. })), "{landings:?}");
        project.user(&format!("rm uses/mine; {CHECK}"));
    }
}

#[test]
fn a_change_that_mends_the_users_files_lands_and_one_that_adds_a_fault_does_not() {
    let project = with_check();
    let (caller, _) = project.finish(Head, CALL);
    project.user("echo missing > uses/mine");
    let (mender, _) =
        project.finish(Working, "touch helpers/missing; mv helpers/old helpers/new; echo new > uses/first");
    let (landings, _) = land(&[&caller, &mender]);
    assert!(matches!(landings[0], Landing::Held(Obstacle::FailsTogether { .. })), "{landings:?}");
    assert!(pass(&landings[1]).is_plain_pass());
}

#[test]
fn a_set_up_or_check_that_fails_on_any_files_lets_nothing_through_but_force() {
    let online = "test ! -e ~/offline";
    for (setup, line) in [(Some(online), "true"), (None, online)] {
        let project = project_with("echo 1 > a", setup, line);
        let (agent, _) = project.finish(Head, "echo > 1");
        project.user("echo > mine; : > ~/offline");
        let Obstacle::NoSoundBase(failure) = project.refused(&agent) else { panic!() };
        assert_eq!(failure.output.contains("The set-up `test"), setup.is_some());
        assert_eq!(proof(&force(&agent)), &Proof::Skipped);
        assert_eq!(standing(&agent).confidence, Confidence::Unchecked);
    }
}

#[test]
fn a_failure_is_run_once_more_and_a_pass_after_it_is_flaky() {
    let project = project_with("echo 1 > a", None, "if test -e ~/unlucky; then rm ~/unlucky; exit 1; fi");
    let (agent, _) = project.finish(Head, "echo > 1");
    project.user("touch mine ~/unlucky");
    assert_eq!(pass(&apply(&agent)).caveats, [Caveat::Flaky]);
    assert!(matches!(standing(&agent).confidence, Confidence::Doubtful(_)));
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_changes_that_all_fail_with_the_users_files_cost_two_checks_each() {
    let project = with_check();
    let agents = [0, 1, 2, 3, 4, 5, 6, 7].map(|number| project.finish(Head, &format!("echo old > uses/{number}")).0);
    project.user(RENAME);
    let (landings, ran) = land(&agents.each_ref());
    assert!(landings.iter().all(|landing| matches!(landing, Landing::Held(Obstacle::FailsTogether { .. }))));
    assert!(ran.len() <= 2 * agents.len(), "{}", ran.len());
}

#[test]
fn a_test_that_was_skipped_before_the_first_check_is_named_wherever_the_pass_is() {
    let files = r#"printf 'it("adds", () => {\n})\n' > a.test.js; echo '{"scripts":{"test":"jest"}}' > package.json"#;
    let project = project_with(files, None, "true");
    let skip = r#"printf 'it.skip("adds", () => {\n})\n' > a.test.js"#;
    let excuse = r#"echo '{"scripts":{"test":"jest || true"}}' > package.json"#;
    let agents = ["echo 'it(\"new\")' > b.test.js", skip, excuse].map(|work| project.finish(Head, work).0);
    let marks = agents.each_ref().map(|agent| standing(agent).check().unwrap().changed_tests.clone());
    assert_eq!(marks, [paths([]), paths(["a.test.js"]), paths(["package.json"])]);
    let landed = Vec::from_iter(agents.iter().cloned().zip(to(Target::Commit, &agents.each_ref())));
    let text = crate::wording::landing::reply(&landed, crate::wording::Reader::Shell).text;
    assert!(text.contains("changed: a.test.js.") && text.contains("changed: package.json."), "{text}");
}
