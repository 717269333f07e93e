//! Two insertions at one place, on their way through a landing.

use super::*;
use crate::model::{ApplyOptions, Join, JoinKind, Target};

const START: &str = "printf '# Changes\\n\\n- old\\n' > NEWS.md; printf 'import abc\\n' > a.py";

/// Each agent runs the script with its own `$N`: a, b and so on.
fn agents(project: &Project, count: usize, script: &str) -> Vec<Agent> {
    let finish = |name| project.finish(WorktreeFrom::Head, &format!("N={name}; {script}")).0;
    ('a'..).take(count).map(finish).collect()
}

fn land(agents: &[Agent], target: Target) -> Vec<Landing> {
    land_all(&Vec::from_iter(agents), &ApplyOptions { target, ..ApplyOptions::default() }).0
}

#[track_caller]
fn joins(landing: &Landing) -> Vec<Join> {
    let Landing::Applied { notes, .. } = landing else { panic!("{landing:?}") };
    let joins = |note: &LandingNote| if let LandingNote::Joined(joins) = note { joins.clone() } else { Vec::new() };
    notes.iter().flat_map(joins).collect()
}

fn checked(start: &str, check: &str) -> Project {
    Project { check: Some(check.into()), ..Project::new(start) }
}

#[test]
fn changelog_lines_land_with_no_check_and_come_out_in_any_order() {
    let project = Project::new(START);
    let all = agents(&project, 3, "sed -i \"3i - $N\" NEWS.md");
    let landed = land(&all, Target::Files);
    assert_eq!(project.user("cat NEWS.md"), "# Changes\n\n- a\n- b\n- c\n- old\n");
    let last = Join { path: "NEWS.md".into(), kind: JoinKind::Prose, places: vec![(3, 5)] };
    assert_eq!([joins(&landed[0]), joins(&landed[2])], [vec![], vec![last.clone()]]);
    assert_eq!(land::candidate::joins_of(&load(&all[2]).unwrap()).unwrap(), [last]);

    undone(&all[0]);
    assert_eq!(project.user("cat NEWS.md"), "# Changes\n\n- b\n- c\n- old\n");
    assert_eq!(land::candidate::joins_of(&load(&all[0]).unwrap()).unwrap().len(), 1);
    undone(&all[2]);
    undone(&all[1]);
    assert_eq!(project.user("git status --short"), "");
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_each_commit_has_only_its_own_line_also_after_an_apply_or_beside_the_users() {
    let added_lines = "git log -3 --reverse -p --format= -- NEWS.md | grep '^+- ' | tr -d '\\n'";
    let project = Project::new(START);
    let all = agents(&project, 3, "sed -i \"3i - $N\" NEWS.md");
    land(&all, Target::Files);
    land(&all, Target::Commit);
    assert_eq!([project.user(added_lines), project.user("git status --short")], ["+- a+- b+- c", ""]);

    let project = Project::new(START);
    let all = agents(&project, 3, "sed -i \"3i - $N\" NEWS.md");
    project.user("sed -i '3i - mine' NEWS.md");
    land(&all, Target::Commit);
    assert_eq!(project.user(added_lines), "+- a+- b+- c");
    assert_eq!(project.user("git diff | grep '^[+-]- '"), "+- mine\n");
}

#[test]
fn code_is_joined_only_under_a_check_that_passes() {
    let script = "echo \"import $N\" >> a.py";
    let project = Project::new(START);
    let landed = land(&agents(&project, 2, script), Target::Files);
    assert!(matches!(landed[1], Landing::Held(Obstacle::ConflictsWith { .. })), "{landed:?}");

    let project = checked(START, "test $(wc -l < a.py) -le 3");
    let all = agents(&project, 4, script);
    applied(&all[0]);
    assert!(matches!(force(&all[3]), Landing::Held(Obstacle::Conflicts(_))));
    assert_eq!(joins(&apply(&all[1]))[0].kind, JoinKind::Code);
    assert!(matches!(project.refused(&all[2]), Obstacle::FailsTogether { .. }));
    assert_eq!(project.user("cat a.py"), "import abc\nimport a\nimport b\n");
    let Landing::Resolving { conflicts, others, .. } = resolve(&all[2]).unwrap() else { panic!() };
    assert_eq!((conflicts, &others[0].name), (paths(["a.py"]), &all[1].name));
    assert!(others[0].patch.contains("+import b"));
}

#[test]
fn code_is_not_joined_to_files_that_the_check_could_not_judge() {
    let project = checked(START, "test ! -e broken");
    let all = agents(&project, 1, "echo \"import $N\" >> a.py");
    project.user("echo 'import mine' >> a.py; touch broken");
    assert_eq!(project.refused(&all[0]), Obstacle::Conflicts(paths(["a.py"])));
    assert!(matches!(resolve(&all[0]).unwrap(), Landing::Resolving { .. }));
}

#[test]
fn a_row_expects_no_join_of_code_that_no_check_will_see() {
    let project = checked(START, "true");
    let mut agent = agents(&project, 1, "echo \"import $N\" >> a.py").remove(0);
    project.user("echo 'import mine' >> a.py");
    assert_eq!(standing(&agent).blocker, None);
    agent.spec.skips_merged_check = true;
    assert_eq!(standing(&agent).blocker, Some(Obstacle::Conflicts(paths(["a.py"]))));
}

#[test]
fn the_users_merge_attributes_win() {
    let project = Project::new(&format!("{START}; echo 'NEWS.md merge=text' > .gitattributes"));
    let landed = land(&agents(&project, 2, "echo \"- $N\" >> NEWS.md"), Target::Files);
    assert!(matches!(landed[1], Landing::Held(Obstacle::ConflictsWith { .. })), "{landed:?}");
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_lock_file_is_made_anew_without_a_change_that_is_held() {
    let start = "echo '[dependencies]' > Cargo.toml; echo 0 > Cargo.lock";
    let script = "echo \"$N = true\" >> Cargo.toml; cksum < Cargo.toml > Cargo.lock; echo > $N";
    let check = "test ! -e a || test ! -e mine";
    let project = Project { setup: Some("cksum < Cargo.toml > Cargo.lock".into()), ..checked(start, check) };
    let all = agents(&project, 3, script);
    project.user("echo > mine");
    let landed = land(&all, Target::Files);
    assert!(matches!(landed[0], Landing::Held(Obstacle::FailsTogether { .. })), "{landed:?}");
    assert_eq!(project.user("cat Cargo.toml"), "[dependencies]\nb = true\nc = true\n");
    assert_eq!(project.user("cat Cargo.lock"), project.user("cksum < Cargo.toml"));
}

#[test]
fn a_lock_file_is_made_anew_for_each_commit_and_never_left_stale() {
    let start = "echo '[dependencies]' > Cargo.toml; echo 0 > Cargo.lock";
    let script = "echo \"$N = true\" >> Cargo.toml; cksum < Cargo.toml > Cargo.lock";
    let project = Project { setup: Some("cksum < Cargo.toml > Cargo.lock".into()), ..checked(start, "true") };
    let landed = land(&agents(&project, 3, script), Target::Commit);
    assert!(joins(&landed[2]).iter().any(|join| join.kind == JoinKind::LockFile));
    assert_eq!(project.user("cat Cargo.toml"), "[dependencies]\na = true\nb = true\nc = true\n");
    for commit in ["HEAD", "HEAD~1"] {
        let expected = project.user(&format!("git show {commit}:Cargo.toml | cksum"));
        assert_eq!(project.user(&format!("git show {commit}:Cargo.lock")), expected);
    }

    let project = Project { setup: Some("true".into()), ..checked(start, "true") };
    let all = agents(&project, 2, script);
    applied(&all[0]);
    assert_eq!(project.refused(&all[1]), Obstacle::Conflicts(paths(["Cargo.lock"])));
}

#[test]
fn a_join_is_still_told_when_a_hook_rewrites_the_commit() {
    let project = Project::new(START);
    project.user("mkdir -p .git/hooks; cd .git/hooks; printf '#!/bin/sh\\nsed -i s/raw/neat/ NEWS.md; git add -u' > pre-commit; chmod +x *");
    let landed = land(&agents(&project, 2, "echo \"- $N raw\" >> NEWS.md"), Target::Commit);
    assert_eq!(joins(&landed[1]).len(), 1);
    assert_eq!(project.user("git show HEAD:NEWS.md"), "# Changes\n\n- old\n- a neat\n- b neat\n");
}
