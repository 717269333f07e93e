//! Finds the parts of a project: one for each language in each folder that belongs to the product.

use super::part::{Language, Part};
use super::project::Folder;
use super::toolchains::{TOOLCHAINS, Toolchain};
use super::words::is_among;
use std::path::{Path, PathBuf};

/// The folders of the parts of one product. Beside a project that has tests of its own, only these count.
const PRODUCT_FOLDERS: &str = "frontend front-end backend back-end client server web webapp app apps api ui services";
const DEEPEST_PART: usize = 2;
/// A repository with more is a collection of projects, and has no one check.
const MOST_PARTS: usize = 12;

pub struct Found {
    pub toolchain: &'static Toolchain,
    pub folder: PathBuf,
    pub part: Part,
}

impl Found {
    pub fn language(&self) -> Language {
        self.toolchain.language
    }
}

/// The parts of the project in this folder, and of those in its subfolders.
pub fn parts_from(folder: Folder) -> Vec<Found> {
    let mut found = found_in(folder);
    let has_own_tests = found.iter().any(|one| !one.part.tests.is_empty());
    let own_count = found.len();
    for below in folder.folders_below().filter(|below| may_hold_part(folder, below.path)) {
        if has_own_tests && !is_product_folder(folder, below.path) {
            continue;
        }
        for candidate in found_in(below) {
            let covers = |other: &Found| {
                let is_same_project = [other.language(), Language::Native].contains(&candidate.language());
                is_same_project && other.part.covers_below && below.path.starts_with(&other.folder)
            };
            if candidate.part.has_check() && !found.iter().any(covers) {
                found.push(candidate);
            }
        }
    }
    if found.len() > MOST_PARTS {
        found.truncate(own_count);
    }
    found
}

/// The nearest part of this language, in the folder or above it.
pub fn owner_of(folder: Folder, language: Language) -> Option<Found> {
    let in_folder = |folder| found_in(folder).into_iter().rfind(|found| found.language() == language);
    folder.and_above().find_map(in_folder)
}

/// A part for each language in this very folder.
fn found_in(folder: Folder) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for toolchain in TOOLCHAINS {
        let is_outranked = |other: &Found| {
            !other.part.tests.is_empty() && [other.language(), Language::Native].contains(&toolchain.language)
        };
        if !found.iter().any(is_outranked) {
            let place = |part| Found { toolchain, folder: folder.path.to_owned(), part };
            found.extend(toolchain.part(folder, &[]).map(place));
        }
    }
    found
}

fn may_hold_part(folder: Folder, below: &Path) -> bool {
    folder.names_down_to(below).len() <= DEEPEST_PART && !folder.keeps_aside(below)
}

fn is_product_folder(folder: Folder, below: &Path) -> bool {
    folder.names_down_to(below).first().is_some_and(|name| is_among(PRODUCT_FOLDERS, name))
}
