//! Files land, and come back, byte for byte and with their modes, in all kinds of ordinary repositories.

use super::*;
use WorktreeFrom::{Head, Working};
use std::sync::atomic::{AtomicBool, Ordering};

/// The user's files become those of the worktree, and an undo makes them what they were.
#[track_caller]
fn assert_round_trip(project: &Project, agent: &Agent) {
    let (before, wanted) = (project.state(), files_in(&agent.worktree_path()));
    applied(agent);
    assert_same_files(&project.files(), &wanted);
    undone(agent);
    project.state().assert_is(&before);
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_no_file_becomes_a_pointer() {
    if !has_program("git-lfs") {
        return;
    }
    for install in ["git lfs install", "git lfs install --skip-smudge"] {
        let project = Project::new(&format!(r"{install}; printf 'user\0' > user.png"));
        let script = r"git lfs track '*.png'; printf 'agent\0' > new.png; git add --renormalize .";
        let (agent, summary) = project.finish(Head, script);
        assert_eq!(changed(&summary), paths([".gitattributes", "new.png", "user.png"]));
        assert_round_trip(&project, &agent);

        // Nor in a worktree that is made again, or under the name that the user has given it since.
        project.run(&agent, "grep -q agent new.png");
        applied(&agent);
        project.user("git add -A; git commit -qm pictures");
        let (agent, _) = project.finish(Head, r"printf 'edited\0' > user.png");
        project.run(&agent, "rm user.png; git checkout -q .");
        project.user("mv user.png moved.png");
        applied(&agent);
        assert_eq!(project.user("cat moved.png new.png"), "edited\0agent\0", "{install}");
    }
}

#[test]
fn an_undo_brings_back_modes_and_line_endings() {
    let project = Project::new(
        r"echo '* text=auto' > .gitattributes; printf 'a\r\nb\r\n' | tee edited deleted moved; printf 'a\r\nb\n' > mixed
        chmod 600 edited deleted moved; chmod 444 mixed",
    );
    let (agent, _) = project.finish(Head, "echo c | tee -a edited mixed; rm deleted; mv moved there; chmod +x edited");
    let before = project.files();
    applied(&agent);
    assert_eq!(project.user("ls -l edited there | cut -c1-10; cat edited"), "-rwx------\n-rw-------\na\r\nb\r\nc\r\n");
    undone(&agent);
    assert_same_files(&project.files(), &before);
}

#[test]
fn an_undo_leaves_a_file_private_that_the_user_has_made_so_since() {
    let project = Project::new("echo 1 > a; echo 1 > b");
    let (agent, _) = project.finish(Head, "echo 2 | tee a b; chmod 600 b");
    let before = project.files();
    applied(&agent);
    project.user("chmod 600 a");
    undone(&agent);
    let after = project.files();
    assert_eq!((after[Path::new("a")].0 & 0o777, &after[Path::new("b")]), (0o600, &before[Path::new("b")]));
}

#[test]
fn a_later_run_can_change_what_git_does_not_see() {
    let project = Project::new("echo '* text=auto' > .gitattributes");
    let (agent, _) = project.finish(Head, "echo key > key");
    project.run(&agent, "chmod 600 key");
    assert_round_trip(&project, &agent);
}

#[test]
fn files_in_another_encoding_or_with_keywords_land_as_they_are() {
    let project = Project::new(
        r"printf 'wide* working-tree-encoding=UTF-16LE\nid* ident\n' > .gitattributes
        printf 'a\0\n\0' > wide; echo '$Id$' > id",
    );
    project.user("rm id; git checkout -q id");
    let (agent, _) = project.finish(Head, r"printf 'b\0\n\0' | tee -a wide wide2; echo '$Id$' | tee -a id id2");
    assert_round_trip(&project, &agent);
}

const ENCRYPTED: &str = "git-crypt init 2>&1; echo 'secret* filter=git-crypt diff=git-crypt' > .gitattributes
    echo hush-1 > secret; echo 1 > a";

#[track_caller]
fn assert_no_secret_is_stored(project: &Project) {
    assert_eq!(project.user("git cat-file --batch --batch-all-objects | grep -ac hush || :"), "0\n");
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_git_crypt_works_and_no_secret_is_stored_in_the_clear() {
    if !has_program("git-crypt") {
        return;
    }
    let project = Project::new(ENCRYPTED);
    project.user("echo hush-2 > secret-untracked; git config merge.renormalize true");
    let (agent, _) = project.finish(Working, "grep -q hush-1 secret; echo hush-3 | tee -a secret secret-new");
    assert_round_trip(&project, &agent);
    project.user("echo hush-4 > secret");
    resolve(&agent).unwrap();
    project.run(&agent, "echo hush-5 > secret");
    assert_round_trip(&project, &agent);
    assert_no_secret_is_stored(&project);
}

#[test]
fn work_that_has_a_secret_in_the_clear_stays_in_its_worktree() {
    if !has_program("git-crypt") {
        return;
    }
    let project = Project::new(ENCRYPTED);
    let expose = "rm .gitattributes; echo hush-2 >> secret";
    let cases = [
        expose.to_owned(),
        format!("{expose}; git commit -qam clear; git checkout -q HEAD~ -- .; echo b > b"),
        format!("{expose}; git stash -q"),
    ];
    for script in cases {
        let agent = project.start(Head);
        project.in_worktree(&agent, &script);
        let closed = close(&agent, RunEnd::Finished);
        assert!(
            closed.is_err_and(|error| error.to_string().contains("secret would be stored in the clear")),
            "{script}"
        );
    }
    project.user("git-crypt lock");
    let agent = project.start(Head);
    project.in_worktree(&agent, "echo hush-2 > secret-new");
    assert!(close(&agent, RunEnd::Finished).is_err());
    assert_no_secret_is_stored(&project);
}

#[test]
#[ignore = "`npm run test:slow` runs it"]
fn slow_a_conflict_over_a_large_file_leaves_the_agent_its_own_and_no_mix_of_pointers() {
    if !has_program("git-lfs") {
        return;
    }
    for driver in ["lfs", "union"] {
        let track = format!("git lfs install; git lfs track '*.png'; echo '*.png merge={driver}' >> .gitattributes");
        let project = Project::new(&format!("{track}; echo first > a.png"));
        let (agent, _) = project.finish(Head, "echo agent > a.png");
        project.user("echo user > a.png");
        assert_eq!(project.refused(&agent), Obstacle::Conflicts(paths(["a.png"])));
        resolve(&agent).unwrap();
        assert_eq!(project.in_worktree(&agent, "cat a.png"), "agent\n");
    }
}

#[test]
fn a_log_that_a_server_keeps_rewriting_stops_nothing() {
    let project = Project::new("echo 1 > a");
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // Git reads a small file, and maps a large one into memory.
            for size in [100, 20_000, 300_000].into_iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
                std::fs::write(project.path.join("server.log"), vec![b'a' + (size % 7) as u8; size]).unwrap();
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        let working = scope.spawn(|| {
            for number in 0..3 {
                let (agent, _) = project.finish(Working, &format!("echo {number} >> a"));
                assert_eq!(applied(&agent), paths(["a"]));
            }
        });
        let ended = working.join();
        is_done.store(true, Ordering::Relaxed);
        ended.unwrap();
    });
}

#[test]
fn a_git_that_dies_over_a_busy_file_stops_nothing() {
    for fatal_reading in [1, 2] {
        let project = Project::new("echo '*.log filter=crash' > .gitattributes");
        // As when a file that git has mapped into memory shrinks. Its time keeps it newer than any index.
        project.user(&format!(
            "echo 'test . -ef \"$USERS\" && echo >> ~/readings && test $(wc -l < ~/readings) = {fatal_reading}' > ~/is-fatal
            git config filter.crash.clean 'sh ~/is-fatal && kill -BUS $PPID; cat'; echo line > server.log"
        ));
        let log = std::fs::File::open(project.path.join("server.log")).unwrap();
        log.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(600)).unwrap();
        assert_eq!(project.in_worktree(&project.start(Working), "test -s ~/readings; cat server.log"), "line\n");
    }
}

#[test]
fn shallow_partial_and_sha256_repositories_work() {
    let clone = |how| format!(r#"cd; mv "$USERS" origin; git clone -q {how} "file://$PWD/origin" "$USERS""#);
    let kinds = [
        clone("--depth=1"),
        format!("git config uploadpack.allowFilter true; {}", clone("--filter=blob:none")),
        "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm first".into(),
    ];
    for kind in kinds {
        let project = Project::new("echo old > a; git add a; git commit -qm old; seq 9 > a");
        project.user(&kind);
        let (agent, _) = project.finish(Head, "git log -p; echo agent >> a; git commit -qam own");
        project.user("(echo user; seq 9) > a");
        applied(&agent);
        assert_eq!(project.user("grep '[a-z]' a; git fsck --no-dangling"), "user\nagent\n");
        undone(&agent);
    }
}

#[test]
fn attributes_that_a_resolve_brings_in_do_not_settle_a_conflict() {
    if !has_program("git-lfs") {
        return;
    }
    let project = Project::new(r"git lfs install; printf '1\0' > p.png");
    let (agent, _) = project.finish(Head, r"printf 'agent\0' > p.png");
    project.user(r"git lfs track '*.png'; printf 'user\0' > p.png");
    resolve(&agent).unwrap();
    assert_eq!(project.refused(&agent), Obstacle::Unfinished(crate::model::Unfinished::Conflicts(paths(["p.png"]))));
    project.open(&agent);
    close(&agent, RunEnd::CutShort).unwrap();
    assert!(matches!(project.refused(&agent), Obstacle::Unfinished(_)));
}
