//! Names on a disk that ignores case, as a Mac's does. Git does not see a name change its case there, and two names
//! that differ only in case, called twins here, are one file.

use super::trees::{Delta, SUBMODULE};
use super::{Git, fields, line};
use crate::workspace::disk;
use anyhow::Result;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// For the top of a checkout.
pub fn ignores_case(folder: &Path) -> bool {
    let (usual, other) = (folder.join(".git"), folder.join(".GIT"));
    other.exists() && same_file::is_same_file(usual, other).unwrap_or(false)
}

pub fn folded(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

/// How the names in git's index stand to those on the disk.
#[derive(Default)]
pub struct Spellings {
    /// The name on the disk, by the name in the index, where they differ.
    pub renamed: BTreeMap<PathBuf, PathBuf>,
    pub twins: Vec<Vec<PathBuf>>,
}

impl Spellings {
    pub fn of(git: &Git) -> Result<Spellings> {
        if !ignores_case(&git.folder) {
            return Ok(Spellings::default());
        }
        let listing = git.bytes(&["ls-files", "-z", "--stage", "--sparse"])?;
        let is_file = |entry: &&[u8]| !entry.starts_with(SUBMODULE.as_bytes()) && !entry.ends_with(b"/");
        let mut files: Vec<_> = fields(&listing).filter(is_file).filter_map(path_in).collect();
        // A file with a conflict is there several times.
        files.dedup();
        let mut disk = Listings { root: &git.folder, tracked: HashSet::new(), folders: HashMap::new() };
        disk.tracked.extend(files.iter().flat_map(|file| file.ancestors()));
        let twins = groups_of_twins(&files);
        let is_twin: HashSet<_> = twins.iter().flatten().collect();
        let mut renamed = BTreeMap::new();
        for file in files.iter().filter(|file| !is_twin.contains(file)) {
            renamed.extend(disk.spelling_of(file).filter(|found| found != file).map(|found| (file.clone(), found)));
        }
        Ok(Spellings { renamed, twins })
    }
}

/// The names in folders of the disk. Each folder is read once.
struct Listings<'a> {
    root: &'a Path,
    /// The files in the index, and their folders.
    tracked: HashSet<&'a Path>,
    folders: HashMap<PathBuf, HashMap<String, OsString>>,
}

impl Listings<'_> {
    /// None if the file is not there.
    fn spelling_of(&mut self, file: &Path) -> Option<PathBuf> {
        let mut known = PathBuf::new();
        let mut found = PathBuf::new();
        for name in file {
            let listed = self.names_in(&known).get(&folded(Path::new(name)))?.clone();
            // If git has a folder in two spellings, the disk shows one of them for both.
            let is_other_spelling = self.tracked.contains(known.join(&listed).as_path());
            found.push(if is_other_spelling { name } else { &listed });
            known.push(name);
        }
        Some(found)
    }

    fn names_in(&mut self, folder: &Path) -> &HashMap<String, OsString> {
        let root = self.root;
        self.folders.entry(folder.to_owned()).or_insert_with(|| {
            let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
            entries.map(|entry| entry.file_name()).map(|name| (folded(Path::new(&name)), name)).collect()
        })
    }
}

fn groups_of_twins(files: &[PathBuf]) -> Vec<Vec<PathBuf>> {
    let mut by_folded = HashMap::<String, Vec<PathBuf>>::new();
    for file in files {
        by_folded.entry(folded(file)).or_default().push(file.clone());
    }
    let mut groups: Vec<_> = by_folded.into_values().filter(|group| group.len() > 1).collect();
    groups.sort();
    groups
}

/// Twins in a tree, each with the id of its content.
pub type Twins = BTreeMap<PathBuf, String>;

/// The groups of twins in `tree` that have one of these paths. None on a disk that tells case apart.
pub fn twins_among<'a>(git: &Git, tree: &str, paths: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<Twins>> {
    let mut groups: BTreeMap<_, _> = paths.map(|path| (folded(path), Twins::new())).collect();
    if groups.is_empty() || !ignores_case(&git.folder) {
        return Ok(Vec::new());
    }
    for entry in fields(&git.bytes(&["ls-tree", "-r", "-z", "--full-tree", tree])?) {
        let (Some(path), Some(id)) = (path_in(entry), entry.split(|byte| b" \t".contains(byte)).nth(2)) else {
            continue;
        };
        if let Some(group) = groups.get_mut(&folded(&path)) {
            group.insert(path, line(id));
        }
    }
    Ok(groups.into_values().filter(|group| group.len() > 1).collect())
}

/// The files that `deltas` add to `tree` beside a twin, with those twins. The disk could hold only one of each.
pub fn new_twins(git: &Git, tree: &str, deltas: &[Delta]) -> Result<Vec<PathBuf>> {
    let added = deltas.iter().filter(|delta| delta.old.is_none()).map(|delta| &delta.path);
    Ok(twins_among(git, tree, added)?.into_iter().flat_map(Twins::into_keys).collect())
}

/// For a line of `ls-files --stage` or `ls-tree`.
fn path_in(entry: &[u8]) -> Option<PathBuf> {
    entry.splitn(2, |&byte| byte == b'\t').nth(1).map(disk::path_of)
}
