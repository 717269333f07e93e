//! Finds dependencies such as `../shared`, which lie beside the checkout and not beside a worktree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MANIFESTS: &str = "package.json pnpm-workspace.yaml tsconfig.json Cargo.toml pyproject.toml requirements.txt \
    requirements-dev.txt go.mod go.work composer.json Gemfile";
/// Folders whose own folders are usually a workspace's members.
const MEMBER_FOLDERS: [&str; 5] = ["packages", "apps", "crates", "libs", "services"];

/// As seen from the top of the checkout.
pub fn outside_dependencies(checkout: &Path, subfolder: &Path) -> Vec<PathBuf> {
    let here = checkout.join(subfolder);
    let members = MEMBER_FOLDERS.iter().map(|name| here.join(name)).chain([here.clone()]);
    let members = members.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let members = members.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    let mut found = BTreeSet::new();
    for folder in subfolder.ancestors().map(|above| checkout.join(above)).chain(members) {
        for text in MANIFESTS.split(' ').filter_map(|name| std::fs::read_to_string(folder.join(name)).ok()) {
            let words = text.split(|c: char| c.is_whitespace() || "\"':=,[]*".contains(c));
            let ends =
                words.filter(|word| word.starts_with("../")).flat_map(|word| dunce::canonicalize(folder.join(word)));
            found.extend(ends.filter(|end| !end.starts_with(checkout)).filter_map(|end| relative(checkout, &end)));
        }
    }
    found.into_iter().collect()
}

fn relative(base: &Path, path: &Path) -> Option<PathBuf> {
    let (steps, rest) =
        base.ancestors().enumerate().find_map(|(steps, up)| Some((steps, path.strip_prefix(up).ok()?)))?;
    Some(std::iter::repeat_n("..".as_ref(), steps).chain(rest).collect())
}
