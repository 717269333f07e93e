//! An agent's runs in a sequence, and the steps that leave the user's files alone.

use super::*;
use crate::model::Unfinished;

/// Keeps both sides of each conflict.
const SETTLE: &str = r#"git ls-files -coz | xargs -0 grep -sIl '^[<>]\{7,\} ' | sort -u | while read -r f; do
      if is_file; then grep -v '^[<|=>]\{7\}' "$f" > ~/edited || :; cat ~/edited > "$f"; fi
    done
    find . -name '*~*' | while read -r f; do mv "$f" "settled-${f##*~}-$(echo "$f" | cksum | tr -d ' ')"; done"#;

impl Sequence {
    pub fn run(&mut self, who: usize) {
        let agent = self.workers[who].agent.clone();
        let mut work = self.open(who);
        if self.workers[who].is_unsettled {
            self.act(who, &mut work, SETTLE);
            close(&agent, RunEnd::Finished).unwrap();
            self.project.open(&agent);
        }
        let is_question = !work.own.is_empty() && self.dice.one_in(4);
        for _ in 0..if is_question { 0 } else { 1 + self.dice.below(2) } {
            let (edit, had) = (self.dice.edit(&agent.name), work.files.clone());
            self.act(who, &mut work, &edit);
            let gone = &lines(&had) - &lines(&work.files);
            work.deleted.extend(gone.into_iter().filter(|line| !line.starts_with("by-")));
            work.edited.extend(had.keys().filter(|path| had.get(*path) != work.files.get(*path)).cloned());
            if self.dice.one_in(2) {
                let command = self.dice.agents_command();
                self.act(who, &mut work, &format!("{{ {command}; }} || :"));
                // A merge may bring in lines and drop them at once, and a rewrite can make the user's edits the agent's.
                work.seen.extend(
                    self.users_lines
                        .iter()
                        .filter(|_| ["main", "HEAD~", "amend"].iter().any(|word| command.contains(word)))
                        .cloned(),
                );
            }
        }
        if work.own.is_empty() {
            let script = format!("f={}; insert 1 {}", agent.name, self.dice.word(&agent.name));
            self.act(who, &mut work, &script);
        }
        let worker = &mut self.workers[who];
        worker.landed.iter_mut().for_each(|landed| landed.is_superseded = true);
        (worker.work, worker.is_waiting, worker.is_unsettled) = (Some(work), true, false);
        self.end_run(who);
        self.assert_untouched();
    }

    fn open(&mut self, who: usize) -> Work {
        let worker = &self.workers[who];
        let (folder, had_worktree) = (worker.agent.worktree_path(), worker.agent.worktree_path().exists());
        if worker.is_waiting && had_worktree && self.dice.one_in(8) {
            println!("{}: its worktree is deleted", worker.agent.name);
            capture::update(&mut load(&worker.agent).unwrap()).unwrap();
            disk::remove_folder(&folder).unwrap();
        }
        assert_eq!(self.project.open(&worker.agent), []);
        let files = tracked(&folder);
        match worker.work.clone().filter(|_| worker.is_waiting) {
            Some(work) => {
                assert_has_own_files(&work, &files);
                Work { seen: &work.seen | &lines(&files), files, ..work }
            }
            None => {
                let (given, given_twice) = (lines(&files), lines_in_two_files(&files));
                Work { seen: given.clone(), given, given_twice, files, ..Work::default() }
            }
        }
    }

    fn act(&self, who: usize, work: &mut Work, script: &str) {
        let agent = &self.workers[who].agent;
        println!("{}: {}", agent.name, if script == SETTLE { "settles" } else { script });
        self.project.in_worktree(agent, &format!("{FUNCTIONS}\n{script}"));
        work.look(agent);
    }

    /// Perhaps with a check, and perhaps with a crash in it.
    fn end_run(&mut self, who: usize) {
        let (agent, work) = (&self.workers[who].agent, self.workers[who].work.as_ref().unwrap());
        let (line, how) = (self.dice.check(), self.dice.below(8));
        if how == 0 {
            println!("crash in the check: {line}");
            return crash_in_check(agent, line);
        } else if how < 3 {
            println!("check: {line}");
            check(agent, line);
        }
        let note = close(agent, RunEnd::Finished).unwrap();
        let Some(WorkspaceNote::Changed(summary)) = note else { panic!("{note:?}") };
        assert!(!matches!(summary.preview, crate::model::Preview::Unknown { .. }), "{summary:?}");
        assert_has_own_files(work, &tracked(&agent.worktree_path()));
        let has_stash = load(agent).unwrap().worktree.git().git_folder.join("refs/stash").exists();
        assert!(!has_stash || summary.side_work.iter().any(|work| work.branch.is_none()));
    }

    pub fn discard(&mut self, who: usize) {
        let worker = &mut self.workers[who];
        let landing = discard(&worker.agent, false).unwrap();
        println!("discard {}: {landing:?}", worker.agent.name);
        assert!(!worker.is_waiting || matches!(landing, Landing::Discarded { is_recoverable: true, .. }));
        worker.is_waiting = false;
        self.assert_untouched();
    }

    /// The run that follows fails half of the time.
    pub fn resolve(&mut self, who: usize) {
        let worker = &mut self.workers[who];
        let (agent, landing) = (worker.agent.clone(), resolve(&worker.agent).unwrap());
        println!("resolve {}: {landing:?}", agent.name);
        let Landing::Resolving { conflicts, obstacle, .. } = landing else { return self.assert_untouched() };
        worker.is_waiting = true;
        if matches!(obstacle, Obstacle::Conflicts(_)) {
            let work = worker.work.as_mut().unwrap();
            let mut earlier = work.own_files();
            let own = work.own.clone();
            work.look(&agent);
            // Where the user's rename has put one file of the agent's on another, a binary one is only in `HEAD^`.
            earlier.retain(|path, (_, bytes)| bytes.contains(&0) && conflicts.contains(path));
            earlier.retain(|path, _| work.own_files().contains_key(path));
            let own = &own - &lines(&earlier);
            assert_eq!(&own - &work.own, Lines::new(), "The resolve has lost these");
            work.seen.extend(lines(&self.state.files));
            work.deleted.clear();
            worker.is_unsettled |= !conflicts.is_empty();
        }
        if worker.is_unsettled && self.dice.one_in(2) {
            self.project.open(&agent);
            close(&agent, RunEnd::CutShort).unwrap();
            let landing = self.apply(who, Target::Files);
            assert!(matches!(landing, Landing::Held(Obstacle::Unfinished(Unfinished::Conflicts(_)))));
        } else {
            self.run(who);
        }
    }
}

impl Work {
    fn look(&mut self, agent: &Agent) {
        self.files = tracked(&agent.worktree_path());
        let has = lines(&self.files);
        let is_own = |line: &&String| line.contains(&agent.name) && !self.given.contains(*line);
        self.own = has.iter().filter(is_own).cloned().collect();
        self.deleted = &self.deleted - &has;
        self.seen.extend(has);
    }

    /// Those with a line of the agent's.
    pub fn own_files(&self) -> Files {
        let mut files = self.files.clone();
        files.retain(|path, file| !lines(&[(path.clone(), file.clone())].into()).is_disjoint(&self.own));
        files
    }
}

#[track_caller]
fn assert_has_own_files(work: &Work, files: &Files) {
    let (own, mut found) = (work.own_files(), files.clone());
    found.retain(|path, _| own.contains_key(path));
    assert_same_files(&found, &own);
    assert!(!lines(files).contains("by-check"));
}
