//! The Pi packages that a `settings.json` names, and where Pi keeps them.

use super::{expand, read_text};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};

pub struct Package {
    /// As the settings have it.
    pub source: String,
    pub folder: PathBuf,
    /// Null for a package that has none, or that Pi has not fetched yet.
    manifest: Value,
}

impl Package {
    pub fn name(&self) -> String {
        let of_folder = || self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.manifest["name"].as_str().map_or_else(of_folder, Into::into)
    }

    /// The folders of templates that it declares, in either of the ways that pi-subagents reads.
    pub fn template_folders(&self) -> Vec<PathBuf> {
        let declared = ["/pi/subagents/agents", "/pi-subagents/agents"].map(|key| self.manifest.pointer(key));
        let lists = declared.into_iter().flatten().map(|value| match value {
            Value::Array(items) => &items[..],
            one => std::slice::from_ref(one),
        });
        lists.flatten().filter_map(Value::as_str).map(|path| self.folder.join(path).components().collect()).collect()
    }
}

/// `root` is Pi's agent folder, or a project's `.pi`.
pub fn named_in(root: &Path) -> Result<Vec<Package>> {
    let file = root.join("settings.json");
    if !file.exists() {
        return Ok(Vec::new());
    }
    let settings: Value =
        serde_json::from_str(&read_text(&file)?).with_context(|| format!("Fix {}", file.display()))?;
    let entries = settings["packages"].as_array().into_iter().flatten();
    let sources = entries.filter_map(|entry| entry.as_str().or(entry["source"].as_str()));
    Ok(sources.map(|source| locate(source, root)).collect())
}

fn locate(source: &str, root: &Path) -> Package {
    let folder = folder_of(source, root);
    // Pi itself reports a package that it cannot read.
    let manifest = serde_json::from_str(&read_text(&folder.join("package.json")).unwrap_or_default());
    Package { source: source.to_owned(), folder, manifest: manifest.unwrap_or_default() }
}

fn unpinned(spec: &str) -> &str {
    let pinned = spec.rsplit_once('@').filter(|(name, pin)| !name.is_empty() && !pin.contains('/'));
    pinned.map_or(spec, |(name, _)| name)
}

fn folder_of(source: &str, root: &Path) -> PathBuf {
    if let Some(spec) = source.strip_prefix("npm:") {
        return root.join("npm/node_modules").join(unpinned(spec));
    }
    if !source.starts_with("git:") && !source.contains("://") {
        return expand(source, root);
    }
    let mut segments = unpinned(source).trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
    let repository = segments.next().unwrap_or_default();
    let ending = Path::new(segments.next().unwrap_or_default()).join(repository);
    let folders = walkdir::WalkDir::new(root.join("git")).min_depth(3).max_depth(4).into_iter().flatten();
    let clone =
        folders.map(|entry| entry.into_path()).find(|path| path.ends_with(&ending) && path.join(".git").exists());
    clone.unwrap_or_else(|| root.join("git").join(repository))
}
