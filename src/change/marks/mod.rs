//! Finds the files in which a change alters its own judge: existing tests, and the settings that say how they run. It
//! reads only the change's diff, so it does not matter when the agent made the edit.

mod lines;
mod settings;
#[cfg(test)]
mod tests;

pub use settings::is_manifest;

use crate::protocol::{DiffFile, DiffHunk, LineKind};
use lines::Renames;
use std::path::{Path, PathBuf};

const TEST_WORDS: [&str; 10] =
    ["test", "tests", "spec", "specs", "e2e", "testdata", "fixtures", "snapshots", "snap", "conftest"];

/// A manifest's text before and after the change.
pub struct Manifest {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
}

/// `manifests` has those of the `files` for which `is_manifest` holds. `check` is the command.
pub fn altered_judges(files: &[DiffFile], manifests: &[Manifest], check: &str) -> Vec<PathBuf> {
    let renames = Renames::in_source(files.iter().filter(|file| !is_test(Path::new(&file.path))));
    let alters = |file: &&DiffFile| {
        let path = Path::new(&file.path);
        let earlier_path = file.renamed_from.as_ref().map_or(path, Path::new);
        if let Some(manifest) = manifests.iter().find(|manifest| manifest.path == path) {
            return !is_new(file) && settings::alters_tests(manifest);
        }
        if settings::is_settings(earlier_path) {
            return true;
        }
        if settings::is_run_by(check, earlier_path) && !is_test(earlier_path) {
            return !is_new(file);
        }
        if is_test(earlier_path) {
            return alters_test_file(file, &renames);
        }
        file.hunks.iter().any(|hunk| is_in_inline_tests(hunk) && alters_lines(hunk, &renames))
    };
    files.iter().filter(alters).map(|file| PathBuf::from(&file.path)).collect()
}

/// Whether a change to this file could alter a judge. Most changes have no such file, and need no diff.
pub fn may_be_judge(path: &Path, check: &str) -> bool {
    let has_inline_tests = path.extension().is_some_and(|end| end == "rs");
    has_inline_tests
        || is_test(path)
        || is_manifest(path)
        || settings::is_settings(path)
        || settings::is_run_by(check, path)
}

fn is_test(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let whole = path.to_string_lossy().to_lowercase();
    let has_test_word = whole.split(|letter: char| !letter.is_alphanumeric()).any(|word| TEST_WORDS.contains(&word));
    let is_prose = path.extension().is_some_and(|end| end == "md" || end == "rst");
    !is_prose && (has_test_word || stem.ends_with("Test") || stem.ends_with("Tests"))
}

fn has_note(file: &DiffFile, start: &str) -> bool {
    file.notes.iter().any(|note| note.starts_with(start))
}

fn is_new(file: &DiffFile) -> bool {
    has_note(file, "new")
}

fn alters_test_file(file: &DiffFile, renames: &Renames) -> bool {
    if is_new(file) {
        let mut added = file.hunks.iter().flat_map(|hunk| &hunk.lines);
        return added.any(|line| lines::reaches_other_tests(&line.text));
    }
    // Under another name, the runner may no longer find it.
    let is_moved_away = file.renamed_from.as_ref().is_some_and(|old| !renames.explain_path(old, &file.path));
    is_moved_away
        || has_note(file, "deleted")
        || has_note(file, "binary")
        || file.hunks.iter().any(|hunk| alters_lines(hunk, renames))
}

/// Rust keeps tests in the source's own file. Git heads a hunk with the last item that begins above it.
fn is_in_inline_tests(hunk: &DiffHunk) -> bool {
    let is_test_attribute = |text: &str| text.trim() == "#[test]" || text.trim_start().starts_with("#[ignore");
    let mut changed = hunk.lines.iter().filter(|line| line.kind != LineKind::Context);
    hunk.heading.starts_with("mod test") || changed.any(|line| is_test_attribute(&line.text))
}

fn alters_lines(hunk: &DiffHunk, renames: &Renames) -> bool {
    hunk.lines.split(|line| line.kind == LineKind::Context).any(|edit| {
        let of_kind = |kind| Vec::from_iter(edit.iter().filter(|line| line.kind == kind).map(|line| &*line.text));
        lines::alters(&of_kind(LineKind::Removed), &of_kind(LineKind::Added), renames)
    })
}
