//! Which of a change's files the user's paths pick.

use crate::change::ledger::Paths;
use crate::model::{CommitId, Refusal};
use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git::{self, Git};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::path::Path;

pub struct Picked {
    /// The files that the paths allow. With no paths, that is all of them.
    pub allowed: Paths,
    /// Whether any path names files to take, and not only files to leave out.
    pub is_by_name: bool,
    /// The files that only a path such as `:!FILE` keeps out. They stay out of later landings too.
    pub excluded: Paths,
}

/// `any_id` is that of any object in the repository.
pub fn pick(user: &Git, files: &Paths, pathspecs: &[String], any_id: &CommitId) -> Result<Picked> {
    if pathspecs.is_empty() {
        return Ok(Picked { allowed: files.clone(), is_by_name: false, excluded: Paths::new() });
    }
    let scratch = files::private_temp_folder()?;
    let git = user.with_index(scratch.path().join("index"));
    fill_index(&git, files, any_id)?;
    let by_git = |pathspecs: &[&String]| -> Result<Paths> {
        Ok(git::fields(&git.call(&["ls-files", "-z", "--"]).args(pathspecs).bytes()?).map(disk::path_of).collect())
    };
    let (exclusions, names): (Vec<_>, Vec<_>) = pathspecs.iter().partition(|pathspec| is_exclusion(pathspec));
    let (mut named, patterns) = plainly_matched(files, &names);
    if names.is_empty() || !patterns.is_empty() {
        named.extend(by_git(&patterns)?);
    }
    let (plainly_excluded, patterns) = plainly_matched(files, &exclusions);
    let allowed = &(&named & &by_git(&patterns)?) - &plainly_excluded;
    let refusal = if names.is_empty() { Refusal::AllLeftOut } else { Refusal::NoPathMatches(pathspecs.to_vec()) };
    ensure!(!allowed.is_empty(), refusal);
    Ok(Picked { excluded: &named - &allowed, allowed, is_by_name: !names.is_empty() })
}

/// Git tries each pathspec on each file, which is slow for long lists. This finds the files that plain paths name, and
/// returns the pathspecs that only git can read.
fn plainly_matched<'a>(files: &Paths, pathspecs: &[&'a String]) -> (Paths, Vec<&'a String>) {
    let plain: HashSet<_> = pathspecs.iter().filter_map(|pathspec| plain_path(pathspec)).collect();
    let matched = files.iter().filter(|file| file.ancestors().any(|path| plain.contains(path)));
    (matched.cloned().collect(), pathspecs.iter().copied().filter(|pathspec| plain_path(pathspec).is_none()).collect())
}

fn plain_path(pathspec: &str) -> Option<&Path> {
    let path = [":!", ":^", ":(exclude)"].iter().find_map(|magic| pathspec.strip_prefix(magic)).unwrap_or(pathspec);
    let is_plain = !path.starts_with([':', '!', '^'])
        && !path.contains(['*', '?', '[', '\\'])
        && path.split('/').all(|name| !["", ".", ".."].contains(&name));
    is_plain.then(|| Path::new(path))
}

/// Git matches pathspecs against an index. This one has just the changed files, those in submodules too.
fn fill_index(git: &Git, files: &Paths, any_id: &CommitId) -> Result<()> {
    let folders: HashSet<_> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
    // In another stage, a file that has become a folder does not clash with what is in it.
    let entry = |path: &Path| format!("100644 {any_id} {}\t{}\0", 1 + u8::from(folders.contains(path)), path.display());
    let entries: String = files.iter().map(|file| entry(file)).collect();
    git.feed(&["update-index", "-z", "--index-info"], entries.as_bytes()).map(drop)
}

fn is_exclusion(pathspec: &str) -> bool {
    match pathspec.strip_prefix(':') {
        Some(long) if long.starts_with('(') => long[1..].split([',', ')']).any(|word| word == "exclude"),
        Some(short) => short.chars().take_while(|sign| "!^/".contains(*sign)).any(|sign| sign != '/'),
        None => false,
    }
}
