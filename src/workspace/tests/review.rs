//! Diffs as a person reads them, and landings that leave files out.

use super::*;
use crate::model::{Actor, ApplyOptions};
use crate::protocol::{DiffFile, LineKind};
use crate::workspace::capture::diff::Present;

fn present(agent: &Agent) -> Present {
    Present::of(agent, &Job::default()).unwrap().unwrap()
}

/// A line for each file, with its notes and changed lines.
fn outline(files: &[DiffFile]) -> Vec<String> {
    let describe = |file: &DiffFile| {
        let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines).filter_map(|line| match line.kind {
            LineKind::Added => Some(format!("+{}:{}", line.number, line.text)),
            LineKind::Removed => Some(format!("-{}:{}", line.number, line.text)),
            LineKind::Context => None,
        });
        let names = file.renamed_from.iter().chain([&file.path]).chain(&file.notes).cloned();
        names.chain(lines).collect::<Vec<_>>().join(" | ")
    };
    files.iter().map(describe).collect()
}

#[test]
fn every_kind_of_change_is_read_with_its_own_lines() {
    let project = Project::new(
        r"seq 30 > long; seq 100 120 > old; echo x > link; echo g > gone; echo r > run; echo '-- a/x' > tricky",
    );
    let script = r#"sed -i -e 2d -e 's/^28$/late/' long; mv old new; rm gone link; ln -s long link; chmod +x run
        printf '\0\1' > image; printf 'crlf\r\n\033[2Jend' > "$(printf 'odd\n"name')"
        printf '++ b/x\ndiff --git a/x b/x\n@@ -1 +1 @@\n' > tricky"#;
    let (agent, _) = project.finish(WorktreeFrom::Head, script);
    let (files, is_cut) = present(&agent).files(u64::MAX).unwrap();
    let expected = [
        "gone | deleted | -1:g",
        "image | new | binary",
        "link | now link | no final newline | -1:x | +1:long",
        "long | -2:2 | -28:28 | +27:late",
        "old | new",
        "odd\n\"name | new | no final newline | +1:crlf | +2:␛[2Jend",
        "run | now executable",
        "tricky | -1:-- a/x | +1:++ b/x | +2:diff --git a/x b/x | +3:@@ -1 +1 @@",
    ];
    assert_eq!((outline(&files), is_cut), (expected.map(String::from).to_vec(), false));
    assert_eq!((files[3].added, files[3].removed), (1, 2));

    let (some, is_cut) = present(&agent).files(1400).unwrap();
    assert!(is_cut && some.len() == files.len() && some[7].hunks.is_empty() && some[7].added == 3);
}

#[test]
fn since_feedback_is_what_the_agent_changed_after_the_users_message() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    let (mut agent, _) = project.finish(WorktreeFrom::Head, "echo 2 > a; echo 2 > b");
    let mut resume = |by, script| {
        agent.runs.push(Run { by, ..agent.run().clone() });
        project.run(&agent, script);
        let mut present = present(&agent);
        (present.narrow_to_feedback().then(|| outline(&present.files(u64::MAX).unwrap().0)), agent.clone())
    };
    assert_eq!(resume(Actor::Model, "echo 3 > a").0, None);
    assert_eq!(resume(Actor::User, "true").0.unwrap(), [""; 0]);
    assert_eq!(resume(Actor::Terminal, "echo 1 > b").0.unwrap(), ["b | -1:2 | +1:1"]);
    let (since, agent) = resume(Actor::Model, "echo 4 > a");
    assert_eq!(since.unwrap(), ["a | -1:3 | +1:4", "b | -1:2 | +1:1"]);

    // The user's own files, which a resolve brings in, are none of the agent's answer.
    project.user("echo mine > a; echo mine > c");
    resolve(&agent).unwrap();
    let (since, agent) = resume(Actor::User, "echo both > a");
    assert!(matches!(&since.unwrap()[..], [only] if only.starts_with("a | ")));
    applied(&agent);
    assert_eq!(resume(Actor::User, "echo later > b").0, None);
}

#[test]
fn each_agent_of_a_landing_has_its_own_files_left_out_and_the_rest_is_checked() {
    let mut project = Project::new("echo 1 > README");
    project.check = Some("test ! -e needs || test -e needed".into());
    let finish = |script| project.finish(WorktreeFrom::Head, script).0;
    let (one, two) = (finish("echo stray > README; touch one '[o]ne'"), finish("echo 2 > README"));
    let (broken, nothing) = (finish("touch needs needed"), finish("touch only"));
    let left_out = [(&one, vec!["README", "[o]ne"]), (&broken, vec!["needed"]), (&nothing, vec!["only"])];
    for (agent, files) in left_out {
        std::fs::write(agent.folder.join("review.json"), serde_json::json!({ "leftOut": files }).to_string()).unwrap();
    }
    assert_eq!(standing(&one).check(), None, "the pass was for other files");
    let options = ApplyOptions::default();
    let (landings, _) = land_all(&[&one, &two, &broken, &nothing], &options);
    assert!(matches!(&landings[2], Landing::Held(obstacle) if obstacle.check().is_some()), "{landings:?}");
    assert_eq!(landings[3], Landing::Refused(crate::model::Refusal::AllLeftOut));
    assert_eq!(project.user("ls; cat README"), "README\none\n2\n");
    assert_eq!(standing(&one).left_out, paths(["README", "[o]ne"]));
}

#[test]
fn a_row_says_that_changes_conflict_before_and_after_their_rival_has_landed() {
    let project = Project::new("echo 1 > a");
    let finish = |script| project.finish(WorktreeFrom::Head, script).0;
    let mut agents = ["echo 2 > a; echo 2 > new", "echo 3 > a", "echo 3 > new", "touch apart"].map(finish);
    let first = agents[0].clone();
    let mut rows = || {
        outlook::refresh(&mut agents, outlook::Depth::Conflicts, &Job::default()).unwrap();
        agents.each_ref().map(|agent| crate::wording::workspace::brief(agent.changes.as_ref().unwrap()))
    };
    assert_eq!(rows()[1], format!("+1 -1 conflicts with {}", first.name));
    applied(&first);
    assert_eq!(
        rows(),
        ["applied", "+1 -1 conflicts with your files", "+1 -0 conflicts with your files", "+0 -0 to apply"]
    );
}

#[test]
fn all_lines_of_a_file_cannot_be_left_out() {
    let project = Project::new("echo 1 > a");
    let (agent, _) = project.finish(WorktreeFrom::Head, "seq 2 > new");
    let line = present(&agent).files(u64::MAX).unwrap().0[0].hunks[0].lines.remove(0);
    let choice =
        crate::protocol::LineChoice { path: "new".into(), line, is_whole_hunk: true, is_since_feedback: false };
    let refusal = hunks::leave_out(&present(&agent), &choice).unwrap_err().to_string();
    assert!(refusal.contains("all of this file"), "{refusal}");
    assert_eq!(project.in_worktree(&agent, "cat new"), "1\n2\n");
}
