//! Applies and undos in a sequence, and what each may change.

use super::*;
use crate::model::{ApplyOptions, Refusal};

pub struct Landed {
    work: Work,
    /// The user's files around it.
    before: Files,
    after: Files,
    /// New attributes change how git reads the user's uncommitted files, so the undo may be refused.
    changes_attributes: bool,
    /// The agent has worked again since.
    pub is_superseded: bool,
}

impl Sequence {
    pub fn apply(&mut self, who: usize, target: Target) -> Landing {
        let agent = self.workers[who].agent.clone();
        let message = (target != Target::Files).then(|| "Land it".into());
        let options = ApplyOptions { target: target.clone(), message, ..ApplyOptions::default() };
        let landing = land_all(&[&agent], &options).0.remove(0);
        println!("apply {} to {target:?}: {landing:?}", agent.name);
        let Landing::Applied { files, commit, .. } = &landing else {
            match &landing {
                Landing::Held(Obstacle::Unfinished(_)) => assert!(self.workers[who].is_unsettled),
                Landing::Held(Obstacle::Conflicts(_)) if target == Target::Files && self.dice.one_in(2) => {
                    self.assert_untouched();
                    self.resolve(who);
                }
                Landing::Held(_) => {}
                Landing::Refused(Refusal::OperationOpen(_) | Refusal::IndexHasConflicts) if target != Target::Files => {
                }
                _ => panic!("The work is gone"),
            }
            self.assert_untouched();
            return landing;
        };
        let worker = &mut self.workers[who];
        assert!(!worker.is_unsettled);
        let (work, before) = (worker.work.take().unwrap(), self.state.clone());
        self.accept_state();
        let (mut expected, after) = (before.clone(), &self.state);
        if !matches!(target, Target::Branch(_)) {
            self.assert_merged(&work, &before.files, &after.files, files);
            expected.files = after.files.clone();
        }
        if target == Target::Files {
            let left_out = if self.is_sparse { self.lines_in("HEAD") } else { Lines::new() };
            assert_eq!(&(&work.own - &left_out) - &lines(&after.files), Lines::new(), "These did not land");
            // Somebody else may have moved them over another file, which git does not see as a rename.
            let mut edited = after.files.clone();
            edited.retain(|path, _| work.edited.contains(path) || files.contains(path));
            let left: Vec<_> = (&work.deleted & &lines(&edited)).into_iter().collect();
            assert!(self.keeps_deleted_lines || left.is_empty(), "These were not deleted: {left:?}");
        } else {
            let tip = commit.as_ref().map_or("HEAD", |commit| &commit.pair.tip);
            assert_eq!(&work.own - &self.lines_in(tip), Lines::new(), "These were not committed");
        }
        if let Some(commit) = commit {
            let (old, new) = (&*commit.pair.base, &*commit.pair.tip);
            if target == Target::Commit {
                let is_moved = |line: &&mut String| line.starts_with('*') || *line == old;
                expected.refs.iter_mut().filter(is_moved).for_each(|line| *line = line.replace(old, new));
                take_index_and_head(&mut expected, after);
            } else {
                expected.refs.push(format!(" {} {new}", commit.branch));
                expected.refs.sort_by_key(|line| after.refs.iter().position(|known| known == line));
            }
        }
        after.assert_is(&expected);
        let changes_attributes = files.contains(&".gitattributes".into());
        let (before, after) = (before.files, after.files.clone());
        let landed = Landed { work, before, after, changes_attributes, is_superseded: false };
        (self.workers[who].landed, self.workers[who].is_waiting) = (Some(landed), false);
        landing
    }

    fn assert_merged(&self, work: &Work, before: &Files, after: &Files, named: &[PathBuf]) {
        let (before, after) = (only_files(before.clone()), only_files(after.clone()));
        let removed = &work.seen - &(&lines(&work.files) - &work.given_twice);
        // Where git leaves pointers, the agent can delete a file without having seen its lines.
        let has_pointers = self.project.path.with_file_name(".gitconfig");
        let has_pointers = std::fs::read_to_string(has_pointers).unwrap().contains("--skip");
        let mut users = before.clone();
        users.retain(|path, _| !has_pointers || !named.contains(path));
        // So it can in a sparse checkout, by making a file in the place of a folder that is left out.
        users.retain(|path, _| !(self.is_sparse && work.files.contains_key(path.parent().unwrap())));
        assert_eq!(&(&lines(&users) - &removed) - &lines(&after), Lines::new(), "The user has lost these");
        assert!(!lines(&after).contains("by-check"));
        for (path, file) in work.own_files().into_iter().filter(|(path, _)| !before.contains_key(path)) {
            let (own, found) = ([(path.clone(), file)].into(), after.get_key_value(&path));
            let found = found.map(|(path, file)| (path.clone(), file.clone())).into_iter().collect();
            // The user may have edited it under an earlier name.
            if lines(&found) == lines(&own) && lines(&own).is_subset(&work.own) {
                assert_same_files(&found, &own);
            }
        }
    }

    /// With the filters run on them.
    fn lines_in(&self, commit: &str) -> Lines {
        self.project.user(&format!(
            "rm -rf ~/shown; mkdir ~/shown
            git -c filter.lfs.process='git-lfs filter-process' -c core.bigFileThreshold=1g archive {commit} > ~/tar
            tar -xf ~/tar -C ~/shown"
        ));
        lines(&files_in(&self.project.path.with_file_name("shown")))
    }

    pub fn undo(&mut self, who: usize) {
        let landing = undo(&self.workers[who].agent);
        println!("undo {}: {landing:?}", self.workers[who].agent.name);
        let landed = self.workers[who].landed.as_ref().unwrap();
        let is_untouched = landed.after == self.state.files;
        let (files, commit) = match landing {
            Ok(Landing::Undone { files, commit, branch_error: None, .. }) => (files, commit),
            Ok(Landing::UndoBlocked(_)) if !is_untouched || landed.changes_attributes => {
                return self.assert_untouched();
            }
            Ok(Landing::NeedsRevert(_) | Landing::UndoBlocked(Obstacle::Staged(_))) => return self.assert_untouched(),
            Ok(Landing::Refused(Refusal::OperationOpen(_) | Refusal::IndexHasConflicts)) => {
                return self.assert_untouched();
            }
            _ => panic!("It cannot be undone"),
        };
        let (landed, mut expected) = (self.workers[who].landed.take().unwrap(), self.state.clone());
        self.accept_state();
        let (had, has) = (lines(&expected.files), lines(&self.state.files));
        let brought = &lines(&landed.after) - &lines(&landed.before);
        assert_eq!(&(&had - &brought) - &has, Lines::new(), "The user has lost these");
        if commit.is_none() {
            // A copy that the user has made under another name is theirs.
            let mut written = self.state.files.clone();
            written.retain(|path, _| files.contains(path) || landed.before.get(path) != landed.after.get(path));
            assert_eq!(&brought & &lines(&written), Lines::new(), "These were not taken out");
            if is_untouched {
                assert_same_files(&only_files(self.state.files.clone()), &only_files(landed.before));
            }
        }
        if let Some(commit) = commit {
            let is_elsewhere = |line: &&String| line.contains(' ') && !line.contains(&format!("{} ", commit.branch));
            assert!(expected.refs.iter().filter(is_elsewhere).eq(self.state.refs.iter().filter(is_elsewhere)));
            expected.refs = self.state.refs.clone();
            take_index_and_head(&mut expected, &self.state);
        }
        expected.files = self.state.files.clone();
        self.state.assert_is(&expected);
        if !landed.is_superseded {
            (self.workers[who].work, self.workers[who].is_waiting) = (Some(landed.work), true);
        }
    }

    /// Whatever has happened, and whatever git has collected, the work lands on the files that it started from.
    pub fn land_at_last(&mut self, who: usize) {
        if self.workers[who].is_unsettled {
            self.run(who);
        }
        if self.workers[who].work.is_none() || matches!(self.apply(who, Target::Files), Landing::Applied { .. }) {
            return;
        }
        if self.workers[who].is_unsettled {
            self.run(who);
        }
        let base = record(&self.workers[who].agent).ledger.current_set().unwrap().pairs[Path::new("")].base.clone();
        self.user(&format!(
            "git rebase --quit || :; git gc -q --prune=now; rm -f .gitattributes
            rm -rf ./* \"$(git rev-parse --git-path index)\" \"$(git rev-parse --git-path info/sparse-checkout)\"
            git fetch -q \"$(git rev-parse --git-common-dir)/offshoot-store\" {base}
            git -c core.ignoreStat=false checkout -qf --detach {base}; git clean -qffdx"
        ));
        assert!(matches!(self.apply(who, Target::Files), Landing::Applied { .. }));
    }
}

fn take_index_and_head(expected: &mut UsersState, found: &UsersState) {
    let is_taken = |path: &PathBuf| path == "HEAD" || path.to_string_lossy().contains("index");
    expected.git_files.retain(|path, _| !is_taken(path));
    expected.git_files.extend(found.git_files.clone().into_iter().filter(|(path, _)| is_taken(path)));
}
