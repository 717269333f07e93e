//! The checkouts whose agents have been removed. Offshoot's git store outlasts those, and `offshoot clean --all` has
//! to find it.

use super::Home;
use crate::model::derived_id;
use crate::os::files;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

fn folder(home: &Home) -> PathBuf {
    home.root().join("repositories")
}

fn file(home: &Home, checkout: &Path) -> PathBuf {
    folder(home).join(derived_id(&[&checkout.to_string_lossy()]))
}

pub fn remember(home: &Home, checkout: &Path) -> Result<()> {
    let file = file(home, checkout);
    if file.exists() {
        return Ok(());
    }
    files::create_folder(&folder(home))?;
    files::write_unsynced(&file, checkout.to_string_lossy().as_bytes())
}

pub fn forget(home: &Home, checkout: &Path) -> Result<()> {
    Ok(files::absent_is_fine(fs::remove_file(file(home, checkout))).map(drop)?)
}

pub fn all(home: &Home) -> Result<Vec<PathBuf>> {
    let read = || -> std::io::Result<Vec<PathBuf>> {
        fs::read_dir(folder(home))?.map(|entry| Ok(fs::read_to_string(entry?.path())?.into())).collect()
    };
    let all = files::absent_is_fine(read()).with_context(|| format!("Cannot read {}", folder(home).display()))?;
    Ok(all.unwrap_or_default())
}
