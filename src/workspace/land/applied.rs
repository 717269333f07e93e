//! Changes that are in the user's files, as they now stand there: with the user's edits of them, and without the
//! user's other work or other agents' changes.

use crate::change::ledger::Part;
use crate::change::untangle::{self, Edit};
use crate::model::{CommitId, Obstacle, OrObstacle, Pair};
use crate::workspace::git::trees::{self, Delta, Entry};
use crate::workspace::git::{self, Git, TOP, merge};
use crate::workspace::sight::{self, top_pair};
use crate::workspace::{Workspace, disk, neighbours, piece};
use anyhow::{Context, Result};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub struct AsItStands {
    pub pair: Pair,
    /// Whether that is more or less than one landing brought in.
    pub is_revised: bool,
}

/// How the part changed the user's files.
fn written(part: &Part) -> Result<&Pair> {
    let committed = part.commit.as_ref().map(|commit| &commit.pair);
    top_pair(&part.files).or(committed).or(top_pair(&part.brought)).context("The ledger lacks what was applied")
}

/// For one or more `parts`, oldest first. Files that the commit `base` has as the user does are left out.
pub fn as_it_stands(workspace: &Workspace, parts: &[&Part], base: &CommitId) -> Result<OrObstacle<AsItStands>> {
    let user = workspace.user();
    let first = written(parts[0])?;
    let mut pair = first.clone();
    for (earlier, later) in parts.iter().zip(&parts[1..]) {
        let later = written(later)?;
        pair = match with_edits(workspace, &pair, earlier, &later.base)? {
            Ok(edited) => edited,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let merged = merge::without_drivers(user, later, &pair.tip)?;
        if !merged.conflicts.is_empty() {
            return Ok(Err(entangled(&merged.conflicts)));
        }
        pair.tip = trees::commit(user, &merged.tree, &[&pair.base], "Applied changes")?;
    }
    let now = sight::files_with(user, &[(TOP.into(), pair.clone())].into())?.remove(Path::new(TOP)).unwrap_or_default();
    let mut uncommitted: HashSet<_> = trees::deltas(user, base, &now)?.into_iter().map(|delta| delta.path).collect();
    // A file that has been moved is committed only when that is true of its new name.
    let moves = trees::changed_files(user, Path::new(TOP), &Pair { base: pair.tip.clone(), tip: now.clone() })?;
    let open_moves = Vec::from_iter(moves.into_iter().filter(|file| uncommitted.contains(&file.path)));
    uncommitted.extend(open_moves.into_iter().filter_map(|file| file.renamed_from));
    let mut committed = trees::deltas(user, &pair.base, &pair.tip)?;
    committed.retain(|delta| !uncommitted.contains(&delta.path));
    pair.tip = piece::edited(user, &pair.tip, &Vec::from_iter(committed.iter().map(Delta::backwards)), &pair.base)?;
    let edited = with_edits(workspace, &pair, parts[parts.len() - 1], &now)?;
    Ok(edited.map(|pair| AsItStands { is_revised: pair != *first, pair }))
}

fn entangled(files: &[PathBuf]) -> Obstacle {
    Obstacle::Entangled(files.iter().map(|file| disk::label(Path::new(TOP), file)).collect())
}

/// `pair`, with the edits that the user has made to it in the files `now`, since `part` landed.
fn with_edits(workspace: &Workspace, pair: &Pair, part: &Part, now: &CommitId) -> Result<OrObstacle<Pair>> {
    let user = workspace.user();
    let own = trees::deltas(user, &pair.base, &pair.tip)?;
    let own: HashMap<_, _> = own.into_iter().map(|delta| (delta.path.clone(), delta)).collect();
    let edits_in = |now: &CommitId| -> Result<Vec<Delta>> {
        Ok(trees::deltas(user, &pair.tip, now)?.into_iter().filter(|delta| own.contains_key(&delta.path)).collect())
    };
    let edited = Vec::from_iter(edits_in(now)?.into_iter().map(|delta| delta.path));
    if edited.is_empty() {
        return Ok(Ok(pair.clone()));
    }
    let now = match without_later_changes(workspace, part, now, &edited)? {
        Ok(now) => now,
        Err(obstacle) => return Ok(Err(obstacle)),
    };
    let moves = trees::changed_files(user, Path::new(TOP), &Pair { base: pair.tip.clone(), tip: now.clone() })?;
    let moved: HashSet<_> = moves.into_iter().filter_map(|file| file.renamed_from).collect();
    let mut entries = Vec::new();
    let mut unclear = Vec::new();
    for edit in edits_in(&now)? {
        match file_as_it_stands(user, &own[&edit.path], edit.new)? {
            Stands::As(entry) if !moved.contains(&edit.path) => entries.push((edit.path, entry)),
            _ => unclear.push(edit.path),
        }
    }
    if !unclear.is_empty() {
        return Ok(Err(entangled(&unclear)));
    }
    entries.retain(|(path, entry)| *entry != own[path].new);
    let entries = Vec::from_iter(entries.iter().map(|(path, entry)| (path.as_path(), entry.as_ref())));
    Ok(Ok(Pair { base: pair.base.clone(), tip: piece::edited(user, &pair.tip, &entries, &pair.base)? }))
}

/// Takes what other agents' changes have done to the `edited` files out of `now`, or it would pass for the user's.
fn without_later_changes(
    workspace: &Workspace,
    part: &Part,
    now: &CommitId,
    edited: &[PathBuf],
) -> Result<OrObstacle<CommitId>> {
    let user = workspace.user();
    let others = neighbours::all(workspace)?;
    let all = others.iter().flat_map(|other| other.record.ledger.parts()).map(|(_, other)| other);
    let is_later = |other: &&Part| (other.at, other.position) > (part.at, part.position) && !other.files.is_empty();
    let mut later =
        Vec::from_iter(all.filter(is_later).filter(|other| edited.iter().any(|path| other.paths.contains(path))));
    later.sort_by_key(|other| (other.at, other.position));
    let mut now = now.clone();
    for other in later.into_iter().rev() {
        let merged = merge::without_drivers(user, &written(other)?.backwards(), &now)?;
        let conflicts = Vec::from_iter(merged.conflicts.iter().filter(|path| edited.contains(path)).cloned());
        if !conflicts.is_empty() {
            return Ok(Err(entangled(&conflicts)));
        }
        now = trees::commit(user, &merged.tree, &[&now], "The user's files, without a later change")?;
    }
    Ok(Ok(now))
}

enum Stands {
    /// None for a file that is deleted.
    As(Option<Entry>),
    Unclear,
}

/// `now` is the file that the user has in place of the one that `change` wrote.
fn file_as_it_stands(git: &Git, change: &Delta, now: Option<Entry>) -> Result<Stands> {
    // A new file is the change's as a whole.
    if change.old.is_none() || change.old == now {
        return Ok(Stands::As(now));
    }
    let is_file = |entry: &&Entry| entry.mode != trees::LINK && entry.mode != trees::SUBMODULE;
    let versions = [&change.old, &change.new, &now].map(|entry| entry.as_ref().filter(is_file));
    let [Some(before), Some(applied), Some(now)] = versions else { return Ok(Stands::Unclear) };
    let applied_text = git.bytes(&["cat-file", "blob", &applied.id])?;
    let present_text = git.bytes(&["cat-file", "blob", &now.id])?;
    if applied_text.contains(&0) || present_text.contains(&0) {
        return Ok(Stands::Unclear);
    }
    let written = edits_between(git, before, applied)?;
    let edits = edits_between(git, applied, now)?;
    let Some(text) = untangle::with_own_edits(&applied_text, &present_text, &written, &edits) else {
        return Ok(Stands::Unclear);
    };
    let id = git::line(&git.feed(&["hash-object", "-w", "--no-filters", "--stdin"], &text)?);
    let mode = if applied.mode == before.mode { &applied.mode } else { &now.mode };
    Ok(Stands::As(Some(Entry { mode: mode.clone(), id })))
}

fn edits_between(git: &Git, old: &Entry, new: &Entry) -> Result<Vec<Edit>> {
    let options = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "-U0", "--inter-hunk-context=0"];
    let patch = git.call(&options).args([&old.id, &new.id]).text()?;
    let edit = |line: &str| {
        let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
        Some(Edit { old: lines_of(old)?, new: lines_of(new)? })
    };
    Ok(patch.lines().filter_map(edit).collect())
}

/// Git counts from 1, and gives an empty range the number of the line before it.
fn lines_of(range: &str) -> Option<Range<usize>> {
    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
    let count: usize = count.parse().ok()?;
    let start = first.parse::<usize>().ok()?.checked_sub(usize::from(count > 0))?;
    Some(start..start + count)
}
