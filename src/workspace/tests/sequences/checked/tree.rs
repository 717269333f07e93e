//! Projects so regular that every merge and every check can be worked out without git.
//!
//! A file is a row of slots, far enough apart to merge. Each slot holds one word, and no word is written twice.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A file's name, and the number of a slot in it.
pub type Slot = (char, usize);

/// These are in the first commit.
pub const OLD_SLOTS: [Slot; 7] = [('a', 0), ('a', 1), ('a', 2), ('b', 0), ('b', 1), ('c', 0), ('c', 1)];
/// Each of these is a whole file, which comes and goes with its word.
pub const NEW_SLOTS: [Slot; 3] = [('m', 0), ('n', 0), ('o', 0)];

/// It fails where it meets its own output, and notes every tree that it passes.
pub const CHECK: &str = r#"mkdir built.ign; all=$(grep -h '^[0-9] ' [a-z] | tr '\n' ,)
case $all in *bad*|*left*right*|*right*left*) exit 1; esac; echo "$all" >> ~/passed"#;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree(pub BTreeMap<Slot, String>);

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub slot: Slot,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// What a tree has of some edits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    Gone,
    /// Wherever they might still be, somebody has written over them.
    Unclear,
    There,
}

pub fn file_of(slot: Slot) -> PathBuf {
    slot.0.to_string().into()
}

fn names() -> BTreeSet<char> {
    OLD_SLOTS.iter().chain(&NEW_SLOTS).map(|slot| slot.0).collect()
}

impl Tree {
    pub fn first() -> Tree {
        Tree(OLD_SLOTS.iter().map(|&slot| (slot, format!("first-{}{}", slot.0, slot.1))).collect())
    }

    /// Between conflict markers, the later line wins.
    pub fn of_folder(folder: &Path) -> Tree {
        let mut tree = Tree::default();
        for name in names() {
            let text = std::fs::read_to_string(folder.join(name.to_string())).unwrap_or_default();
            text.lines().for_each(|line| tree.read(name, line));
        }
        tree
    }

    /// From what `git grep` prints, where each line ends with a file's name, a colon and a line of that file.
    pub fn of_matches(matches: &str) -> Tree {
        let mut tree = Tree::default();
        for (place, line) in matches.lines().filter_map(|found| found.rsplit_once(':')) {
            tree.read(place.chars().next_back().unwrap(), line);
        }
        tree
    }

    fn read(&mut self, name: char, line: &str) {
        if let Some((number, word)) = line.split_once(' ')
            && let Ok(number) = number.parse()
        {
            self.0.insert((name, number), word.into());
        }
    }

    /// A script that makes a folder's files these.
    pub fn script(&self) -> String {
        let write = |name: char| {
            let slots = self.0.iter().filter(|(slot, _)| slot.0 == name);
            let lines = slots.map(|(slot, word)| match NEW_SLOTS.contains(slot) {
                true => format!("0 {word}\\n"),
                false => format!("{1} {word}\\n{0}{1}x\\n{0}{1}y\\n{0}{1}z\\n", name, slot.1),
            });
            match lines.collect::<String>() {
                text if text.is_empty() => format!("test ! -e {name} || rm {name}\n"),
                text => format!("printf '{text}' > {name}\n"),
            }
        };
        names().into_iter().map(write).collect()
    }

    pub fn get(&self, slot: Slot) -> Option<String> {
        self.0.get(&slot).cloned()
    }

    pub fn set(&mut self, slot: Slot, word: Option<String>) {
        match word {
            Some(word) => self.0.insert(slot, word),
            None => self.0.remove(&slot),
        };
    }

    pub fn edits_to(&self, other: &Tree) -> Vec<Edit> {
        let edit = |&slot| Edit { slot, old: self.get(slot), new: other.get(slot) };
        OLD_SLOTS.iter().chain(&NEW_SLOTS).map(edit).filter(|edit| edit.old != edit.new).collect()
    }

    /// With the edits, whether or not they conflict.
    pub fn with<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> Tree {
        let mut tree = self.clone();
        edits.into_iter().for_each(|edit| tree.set(edit.slot, edit.new.clone()));
        tree
    }

    pub fn has(&self, edit: &Edit) -> bool {
        self.get(edit.slot) == edit.new
    }

    pub fn conflicts_with(&self, edit: &Edit) -> bool {
        !self.has(edit) && self.get(edit.slot) != edit.old
    }

    pub fn presence(&self, edits: &[Edit]) -> Presence {
        let is_clear = |name| !edits.iter().any(|edit| edit.slot.0 == name && self.conflicts_with(edit));
        if edits.is_empty() || edits.iter().any(|edit| self.has(edit) && is_clear(edit.slot.0)) {
            Presence::There
        } else if edits.iter().any(|edit| self.conflicts_with(edit)) {
            Presence::Unclear
        } else {
            Presence::Gone
        }
    }

    /// What the check would say.
    pub fn passes(&self) -> bool {
        let has = |flavour| self.0.values().any(|word| word.contains(flavour));
        !(has("bad") || has("left") && has("right"))
    }

    /// The line by which the check notes this tree.
    pub fn noted(&self) -> String {
        self.0.iter().map(|(slot, word)| format!("{} {word},", slot.1)).collect()
    }
}
