//! A three-way merge in memory.
//!
//! Git's own merge comes first, without the user's merge drivers: one can drop a side and still report success. A
//! driver only has a say where that merge conflicts.

use super::trees::{self, Delta, Entry};
use super::{Git, fields, line, path_list};
use crate::model::{CommitId, Pair, TreeId};
use crate::os::files;
use crate::workspace::disk;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

/// The first with `merge-tree --write-tree`.
const OLDEST_GIT: (u32, u32) = (2, 38);

#[derive(Default)]
pub struct Merged {
    /// With markers in the files that conflict.
    pub tree: TreeId,
    pub conflicts: Vec<PathBuf>,
    /// Where both sides have a version of such a file, after renames: the version of the changes.
    pub contested: HashMap<PathBuf, Entry>,
    /// The files whose lines had to be merged.
    pub combined: Vec<PathBuf>,
}

/// Brings the difference that `pair` stands for into the files of the commit `onto`.
pub fn merge(git: &Git, pair: &Pair, onto: &CommitId) -> Result<Merged> {
    let mut merged = without_drivers(git, pair, onto)?;
    if merged.combined.is_empty() {
        return Ok(merged);
    }
    let attributes = git.feed(&["check-attr", "-z", "--stdin", "merge", "filter"], &path_list(&merged.combined))?;
    let conflicting: BTreeSet<_> = merged.conflicts.iter().cloned().collect();
    let mut driven = BTreeSet::new();
    let mut pointers = BTreeSet::new();
    for found in fields(&attributes).collect::<Vec<_>>().chunks_exact(6) {
        let path = disk::path_of(found[0]);
        let has_conflict = conflicting.contains(&path);
        let (driver, is_pointer) = (found[2], found[5] == b"lfs");
        pointers.extend((is_pointer && has_conflict).then(|| path.clone()));
        match driver {
            b"unspecified" | b"set" | b"text" => {}
            b"union" if is_pointer => {}
            b"unset" | b"binary" if !has_conflict => merged.conflicts.push(path),
            _ if has_conflict => drop(driven.insert(path)),
            _ => {}
        }
    }
    // Markers would make nonsense of a pointer of Git LFS, so it conflicts as a binary file does.
    if !pointers.is_empty() {
        let mut marked = trees::deltas(git, onto, &merged.tree)?;
        marked.retain(|delta| pointers.contains(&delta.path));
        let entries: Vec<_> = marked.iter().map(|delta| (delta.path.as_path(), delta.old.as_ref())).collect();
        merged.tree = trees::edit(git, &merged.tree, &entries)?;
    }
    if driven.is_empty() {
        return Ok(merged);
    }
    let by_drivers = run(git, None, pair, onto)?;
    let changes_from = |side: &str| -> Result<HashMap<PathBuf, Delta>> {
        let changed = trees::deltas(git, side, &by_drivers.tree)?.into_iter().filter(Delta::changes_content);
        Ok(changed.map(|delta| (delta.path.clone(), delta)).collect())
    };
    let (from_ours, from_theirs) = (changes_from(onto)?, changes_from(&pair.tip)?);
    // A result that is just one of the two sides has dropped the other.
    let unsettled: BTreeSet<_> = by_drivers.conflicts.iter().collect();
    driven.retain(|path| !unsettled.contains(path) && from_ours.contains_key(path) && from_theirs.contains_key(path));
    let entries: Vec<_> = driven.iter().map(|path| (path.as_path(), from_ours[path].new.as_ref())).collect();
    merged.tree = trees::edit(git, &merged.tree, &entries)?;
    merged.conflicts.retain(|path| !driven.contains(path));
    Ok(merged)
}

/// For taking changes back, which no driver knows how to do.
pub fn without_drivers(git: &Git, pair: &Pair, onto: &CommitId) -> Result<Merged> {
    if pair.base == *onto {
        return Ok(Merged { tree: trees::tree_of(&pair.tip), ..Merged::default() });
    }
    in_plain_folder(git, pair, onto, "!conflict-marker-size", "")
}

/// The tree of that merge, in which each conflict also shows the base, and no lines are moved out of it for being the
/// same on both sides.
pub fn with_bases(git: &Git, pair: &Pair, onto: &CommitId, marker_size: usize) -> Result<TreeId> {
    let attribute = format!("conflict-marker-size={marker_size}");
    Ok(in_plain_folder(git, pair, onto, &attribute, "[merge]\n\tconflictStyle = diff3\n")?.tree)
}

/// Only a git folder's own attributes overrule all others, so the merge gets a git folder with nothing else in it.
fn in_plain_folder(git: &Git, pair: &Pair, onto: &CommitId, attribute: &str, settings: &str) -> Result<Merged> {
    let plain = files::private_temp_folder()?;
    let write = |name: &str, text: &str| fs::write(plain.path().join(name), text);
    fs::create_dir(plain.path().join("refs"))?;
    fs::create_dir(plain.path().join("info"))?;
    write("HEAD", "ref: refs/heads/none\n")?;
    write("info/attributes", &format!("* !merge {attribute}\n"))?;
    write("config", &(config_for(onto, &git.common_folder().join("config").to_string_lossy()) + settings))?;
    run(git, Some(plain.path().to_owned()), &with_shared_files_in_base(git, pair, onto)?, onto)
}

/// If both sides have added the same file, and git takes it for a rename on one of them, it drops what the other has
/// under the old name, and reports no conflict. A file that is in the base is no rename.
fn with_shared_files_in_base(git: &Git, pair: &Pair, onto: &CommitId) -> Result<Pair> {
    let mut added = trees::deltas(git, &pair.base, &pair.tip)?;
    added.retain(|delta| delta.old.is_none());
    if !added.is_empty() {
        let differing: BTreeSet<_> = trees::deltas(git, onto, &pair.tip)?.into_iter().map(|delta| delta.path).collect();
        added.retain(|delta| !differing.contains(&delta.path));
    }
    if added.is_empty() {
        return Ok(pair.clone());
    }
    let tree = trees::edit(git, &pair.base, &added.iter().map(Delta::forwards).collect::<Vec<_>>())?;
    Ok(Pair { base: trees::commit(git, &tree, &[], "The base of a merge")?, tip: pair.tip.clone() })
}

/// The start of the configuration of a git folder that follows the one in `included`. `id` is any of its objects'.
pub fn config_for(id: &str, included: &str) -> String {
    let format = if id.len() == 64 { "1\n[extensions]\n\tobjectFormat = sha256" } else { "0" };
    format!("[core]\n\trepositoryFormatVersion = {format}\n[include]\n\tpath = {}\n", quoted(included))
}

/// A value for a configuration file.
pub fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

fn run(git: &Git, plain_folder: Option<PathBuf>, pair: &Pair, onto: &CommitId) -> Result<Merged> {
    let common = git.common_folder();
    let merging = plain_folder.map_or(git.clone(), |folder| Git::new(&git.folder, folder, &git.job));
    let merge_tree = |sides: &[&str]| {
        // Git could otherwise move the user's untracked files along with a folder that the agent renamed.
        let settings = ["-c", "merge.directoryRenames=conflict", "-c", "merge.default=text"];
        // That would run filters, which may need keys that a plain folder lacks.
        let call = merging.call(&settings).args(["-c", "merge.renormalize=false"]);
        let call = call.args(["merge-tree", "--write-tree", "-z", "--messages"]);
        let call = call.env("GIT_OBJECT_DIRECTORY", common.join("objects"));
        let call = git.object_variables()?.into_iter().fold(call, |call, (name, value)| call.env(name, value));
        call.env("GIT_SHALLOW_FILE", common.join("shallow")).args(sides).answer()
    };
    let (is_clean, output) = merge_tree(&["--merge-base", &pair.base, onto, &pair.tip]).or_else(|_| {
        check_version(&git.text(&["version"])?)?;
        // Before 2.40 git cannot be told the base. It finds it, if that is the one parent of both sides.
        let side =
            |commit: &CommitId| trees::commit(git, &trees::tree_of(commit), &[&pair.base], "One side of a merge");
        merge_tree(&[&side(onto)?, &side(&pair.tip)?])
    })?;
    let merged = parse(&output, onto.len(), is_clean).filter(|merged| is_clean == merged.conflicts.is_empty());
    merged.with_context(|| format!("git could not merge in {}", git.folder.display()))
}

fn parse(output: &[u8], id_length: usize, is_clean: bool) -> Option<Merged> {
    let mut fields = fields(output);
    // What a driver prints comes before the tree's id.
    let id_at_end = |field: &[u8]| {
        let end = field.get(field.len().checked_sub(id_length)?..)?;
        end.iter().all(u8::is_ascii_hexdigit).then(|| line(end))
    };
    let tree = TreeId::new(fields.find_map(id_at_end)?);
    let (mut conflicts, mut ours, mut contested) = (BTreeSet::new(), BTreeSet::new(), HashMap::new());
    for version in fields.by_ref().take_while(|version| !version.is_empty()) {
        let (facts, name) = version.split_at(version.iter().position(|&byte| byte == b'\t')?);
        let path = disk::path_of(&name[1..]);
        match line(facts).split(' ').collect::<Vec<_>>()[..] {
            [_, _, "2"] => drop(ours.insert(path.clone())),
            [mode, id, "3"] if ours.contains(&path) => {
                contested.insert(path.clone(), Entry { mode: mode.into(), id: id.into() });
            }
            _ => {}
        }
        conflicts.insert(path);
    }
    // Git also has messages for conflicts that it went on to settle.
    let (is_in_messages, mut combined) = (conflicts.is_empty() && !is_clean, Vec::new());
    while let Some(count) = fields.next().and_then(|count| line(count).parse().ok()) {
        let paths: Vec<_> = fields.by_ref().take(count).map(disk::path_of).collect();
        match fields.next().zip(fields.next())?.0 {
            b"Auto-merging" => combined.extend(paths),
            // Some conflicts, such as a folder that was renamed two ways, are only in the messages.
            kind if is_in_messages && kind.starts_with(b"CONFLICT") => conflicts.extend(paths),
            _ => {}
        }
    }
    Some(Merged { tree, conflicts: conflicts.into_iter().collect(), contested, combined })
}

/// Where a folder has taken a file's place, a merge moves the file to `<name>~<commit>`.
pub fn original_name(file: &std::path::Path) -> PathBuf {
    let is_commit = |id: &str| id.len() >= 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    match file.to_str().and_then(|path| path.rsplit_once('~')) {
        Some((name, id)) if is_commit(id) => name.into(),
        _ => file.to_owned(),
    }
}

fn check_version(version: &str) -> Result<()> {
    let mut numbers = version.trim_start_matches("git version ").split('.').map(|number| number.parse().ok());
    let is_old = numbers.next().flatten().zip(numbers.next().flatten()).is_some_and(|found| found < OLDEST_GIT);
    let (major, minor) = OLDEST_GIT;
    ensure!(!is_old, "Landing changes needs git {major}.{minor} or later, and this is {version}. Update git");
    Ok(())
}

#[test]
fn an_old_git_is_named() {
    assert!(check_version("git version 2.34.1").unwrap_err().to_string().contains("needs git 2.38"));
    for version in ["git version 2.39.5 (Apple Git-154)", "git version 3.0.0.windows.1"] {
        check_version(version).unwrap();
    }
}
