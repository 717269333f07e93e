//! The packages that Pi's settings name, globally and for this folder.

use crate::home::{Home, expand, read_text};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};

pub struct Package {
    pub name: String,
    pub folder: PathBuf,
    /// The command that removes it.
    pub removal: String,
}

pub fn installed(home: &Home) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for (root, flag) in [(home.agent_dir.clone(), ""), (std::env::current_dir()?.join(".pi"), " -l")] {
        let file = root.join("settings.json");
        if !file.exists() {
            continue;
        }
        let settings: Value =
            serde_json::from_str(&read_text(&file)?).with_context(|| format!("Fix {}", file.display()))?;
        for entry in settings["packages"].as_array().into_iter().flatten() {
            let Some(source) = entry.as_str().or(entry["source"].as_str()) else { continue };
            let folder = folder_of(source, &root);
            let removable = if source.contains(':') { source.into() } else { folder.to_string_lossy() };
            let removal = format!("pi remove {}{flag}", crate::wording::text::shell_line([removable]));
            packages.push(Package { name: name_of(&folder), folder, removal });
        }
    }
    Ok(packages)
}

fn folder_of(source: &str, root: &Path) -> PathBuf {
    let unpinned = |spec: &str| {
        spec.rsplit_once('@')
            .filter(|(name, pin)| !name.is_empty() && !pin.contains('/'))
            .map_or(spec, |(name, _)| name)
            .to_owned()
    };
    if let Some(spec) = source.strip_prefix("npm:") {
        return root.join("npm/node_modules").join(unpinned(spec));
    }
    if !source.starts_with("git:") && !source.contains("://") {
        return expand(source, root);
    }
    let url = unpinned(source);
    let repository = url.trim_end_matches(".git").rsplit('/').next().unwrap_or_default();
    let clones = walkdir::WalkDir::new(root.join("git")).min_depth(3).max_depth(4).into_iter().flatten();
    let clone =
        clones.map(|entry| entry.into_path()).find(|path| path.ends_with(repository) && path.join(".git").exists());
    clone.unwrap_or_else(|| root.join("git").join(repository))
}

/// A package that is named but not there yet is called after its folder.
fn name_of(folder: &Path) -> String {
    let manifest: Value =
        serde_json::from_slice(&std::fs::read(folder.join("package.json")).unwrap_or_default()).unwrap_or_default();
    manifest["name"]
        .as_str()
        .map_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned(), Into::into)
}
