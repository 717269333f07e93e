//! The part of the extension that children need, so that the binary alone can start agents.

use super::Home;
use crate::model::derived_id;
use crate::os::files;
use anyhow::Result;
use std::path::PathBuf;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// The folder is named after its content, so an upgrade changes nothing under a running child.
pub fn unpack(home: &Home) -> Result<PathBuf> {
    let parts: Vec<_> = FILES.iter().flat_map(|(name, text)| [*name, *text]).collect();
    let folder = home.root().join("extension").join(&derived_id(&parts)[..12]);
    for (name, text) in FILES {
        let file = folder.join(name);
        if !std::fs::read(&file).is_ok_and(|found| found == text.as_bytes()) {
            files::create_folder(file.parent().unwrap_or(&folder))?;
            files::write_unsynced(&file, text.as_bytes())?;
        }
    }
    Ok(folder)
}
