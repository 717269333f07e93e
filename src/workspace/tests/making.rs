use super::*;
use WorktreeFrom::{Head, Working};

#[test]
fn a_working_start_has_the_users_files_and_leaves_their_index_and_stash_alone() {
    let project = Project::new("echo 1 > staged; echo 1 > edited; echo 1 > deleted; echo '*.log' > .gitignore");
    project.user("echo s > edited; git stash -q; echo 2 > staged; git add staged; echo 3 > staged; echo 2 > edited");
    project.user("rm deleted; mkdir new; echo n > new/é; echo i > a.log; echo p > planned; git add -N planned");
    let state = || (project.files(), project.user("cksum .git/index; git stash list; git rev-parse HEAD"));
    let before = state();
    let agent = project.start(Working);
    let mut expected = project.files();
    expected.remove(Path::new("a.log"));
    assert_eq!(files_in(&agent.worktree_path()), expected);
    assert_eq!(project.in_worktree(&agent, "git status --porcelain"), "");

    let summary = project.run(&agent, "echo more >> new/é");
    assert_eq!((changed(&summary), summary.mergeable), (paths(["new/é"]), None));
    assert!(patch(&agent).starts_with("diff --git a/new/é b/new/é\n") && !patch(&agent).contains("edited"));
    assert_eq!(state(), before);
    applied(&agent);
    assert_eq!((project.user("cat new/é"), state().1), ("n\nmore\n".into(), before.1));
}

#[test]
fn included_files_are_copies_with_their_times_and_no_link_leads_back() {
    let project = Project::new("printf 'deps/\\n.env*\\nbuild\\nout/\\n' > .gitignore");
    project.user(
        r#"mkdir -p deps/a deps/.bin deps/cache build out; echo tool > deps/a/tool; chmod 755 deps/a/tool
        echo c > deps/cache/x; echo key > .env; chmod 600 .env; echo b > build/keep.json; echo b > build/big; echo o > out/o
        echo outer > ../secrets; ln -s ../secrets .env.linked; ln -s ../a/tool deps/.bin/near; ln -s "$PWD/deps/a" deps/far
        ln -s "../../my project/deps/a" deps/round; ln -s /bin/sh deps/.bin/sh; mkdir ../lib; ln -s ../../lib deps/lib
        mkfifo deps/pipe; touch -t 200101010000 deps/a/tool deps/a; echo no > untracked
        printf '\357\273\277deps/\r\n!deps/cache/\r\n# a comment\r\n.env*\r\nkeep.json\r\nuntracked\r\n' > .worktreeinclude"#,
    );
    let (agent, notes) = project.plan(Head);
    assert_eq!(notes[1..], [PlanNote::UncommittedBehind, PlanNote::IgnoredBehind(paths(["build", "out"]))]);
    let notes = project.open(&agent);
    assert!(matches!(&notes[..], [WorkspaceNote::NotBrought { path, .. }] if path == "deps/lib"), "{notes:?}");
    let (copies, before) = (files_in(&agent.worktree_path()), project.files());
    for path in paths([".env", "deps/a/tool", "deps/.bin/near", "build/keep.json"]) {
        assert_eq!(copies[&path], before[&path]);
    }
    for path in paths(["deps/cache", "build/big", "out", "untracked"]) {
        assert!(!copies.contains_key(&path), "{path:?}");
    }
    for path in ["deps/a/tool", "deps/a"] {
        let time = |folder: &Path| folder.join(path).metadata().unwrap().modified().unwrap();
        assert_eq!(time(&agent.worktree_path()), time(&project.path));
    }
    assert_eq!(close(&agent, RunEnd::Finished).unwrap(), Some(WorkspaceNote::Removed));

    project.open(&agent);
    project.in_worktree(
        &agent,
        "deps/.bin/sh -c :; for f in .env .env.linked deps/far/tool deps/round/tool; do echo x >> $f; done",
    );
    assert_eq!(project.in_worktree(&agent, "cat deps/.bin/near .env.linked"), "tool\nx\nx\nouter\nx\n");
    assert_eq!((project.files(), project.user("cat ../secrets")), (before, "outer\n".into()));
}

#[test]
fn what_a_set_up_makes_is_no_change_and_what_the_agent_writes_keeps_the_worktree() {
    let project = Project::new("echo deps/ > .gitignore; echo 1 > lock");
    let (agent, _) = project.plan(Head);
    let set_up = || {
        assert!(open(&agent).unwrap().is_new);
        project.in_worktree(&agent, "mkdir -p deps; echo d > deps/d; echo 2 > lock");
    };
    // One that failed is tried again.
    set_up();
    assert_eq!(close(&agent, RunEnd::Finished).unwrap(), None);
    set_up();
    ready(&agent, true).unwrap();
    assert_eq!(close(&agent, RunEnd::Asked).unwrap(), Some(WorkspaceNote::KeptForAnswer));
    assert!(!open(&agent).unwrap().is_new);
    assert_eq!(close(&agent, RunEnd::Finished).unwrap(), Some(WorkspaceNote::Removed));

    set_up();
    ready(&agent, true).unwrap();
    project.in_worktree(&agent, "touch -t 209901010000 deps/report");
    let note = close(&agent, RunEnd::Finished).unwrap();
    assert!(matches!(note, Some(WorkspaceNote::KeptForIgnored { files, .. }) if files == paths(["deps"])));
    assert_eq!(changed(&project.run(&agent, "echo x > own")), paths(["own"]));
}

#[test]
fn a_checkout_that_was_cut_short_deletes_nothing() {
    let project = Project::new("echo 1 > a; echo 2 > b; echo 'b filter=broken' > .gitattributes");
    project.user("git config filter.broken.smudge false; git config filter.broken.clean cat; git config filter.broken.required true");
    let (agent, _) = project.plan(Head);
    assert!(open(&agent).is_err());
    assert_eq!(apply(&agent), Landing::NoChanges);
    project.user("git config filter.broken.smudge cat");
    assert_eq!(changed(&project.run(&agent, "cat a b > c")), paths(["c"]));
}

#[test]
fn a_worktree_that_format_1_stored_lands_with_or_without_its_folder() {
    for has_folder in [true, false] {
        let project = Project::new("echo 1 > a");
        let (mut agent, _) = project.plan(Head);
        // Folders had no names of their own then.
        agent.spec.worktree.as_mut().unwrap().place = None;
        agent.spec.worktree.as_mut().unwrap().folder = None;
        let plan = agent.spec.worktree.as_ref().unwrap();
        let (branch, folder) = (&plan.branch, agent.worktree_path().display().to_string());
        project.user(&format!("git worktree add -q -b {branch} '{folder}'"));
        std::fs::write(agent.folder.join(crate::store::WORKTREE_BASE), &*plan.head).unwrap();
        project.in_worktree(&agent, "echo 2 > a; git commit -qam work");
        if !has_folder {
            disk::remove_folder(&agent.worktree_path()).unwrap();
        }
        assert!(patch(&agent).contains("-1\n+2\n"));
        assert_eq!(applied(&agent), paths(["a"]));
        assert_eq!(project.user("cat a; git branch; git worktree list | wc -l | tr -d ' '"), "2\n* main\n1\n");
    }
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_virtualenv_becomes_the_worktrees_own_however_git_sees_it() {
    for hiding in ["echo .venv > .gitignore", "echo '*' > .venv/.gitignore", "rm -f .venv/.gitignore"] {
        let project = Project::new("echo 1 > a");
        project.user(&format!("python3 -m venv --without-pip .venv; {hiding}"));
        for from in [Head, Working] {
            let (mut agent, _) = project.plan(from);
            agent.spec.copy = vec!["/.venv".into()];
            let script = "set +e; . .venv/bin/activate; python -c 'import sys; print(sys.prefix)' > a";
            assert_eq!(changed(&project.run(&agent, script)), paths(["a"]), "{hiding}");
            assert_eq!(
                project.in_worktree(&agent, "cat a").trim(),
                agent.worktree_path().join(".venv").to_str().unwrap()
            );
        }
    }
}

#[test]
fn worktrees_lie_beside_the_checkout_and_the_last_leaves_nothing_there() {
    let project = Project::new("echo 1 > a");
    let place = project.path.with_file_name("my project.offshoot");
    let agents = ["echo 2 > a", "echo 3 > b"].map(|work| project.finish(Head, work).0);
    for agent in &agents {
        assert_eq!(agent.worktree_path(), place.join(&agent.name));
        discard(agent, false).unwrap();
    }
    // Each empties its own trash alone, since that may hold files to keep for it.
    trash::empty(&agents[0]).unwrap();
    assert!(place.exists());
    trash::empty(&agents[1]).unwrap();
    assert!(!place.exists());
}

#[test]
fn a_dependency_beside_the_checkout_is_beside_the_worktree_too() {
    let project = Project::new("mkdir ../shared; echo lib > ../shared/a; echo 'replace a => ../shared' > go.mod");
    let (agent, _) = project.finish(Head, "cp ../shared/a b");
    discard(&agent, false).unwrap();
    trash::empty(&agent).unwrap();
    assert!(!project.path.with_file_name("my project.offshoot").exists());
    assert_eq!(project.user("ls ../shared"), "a\n");
}
