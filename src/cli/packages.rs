//! The packages that Pi's settings name, globally and for this folder.

use crate::home::{Home, packages};
use anyhow::Result;
use std::path::PathBuf;

pub struct Package {
    pub name: String,
    pub folder: PathBuf,
    /// The command that removes it.
    pub removal: String,
}

pub fn installed(home: &Home) -> Result<Vec<Package>> {
    let mut found = Vec::new();
    for (root, flag) in [(home.agent_dir.clone(), ""), (std::env::current_dir()?.join(".pi"), " -l")] {
        for package in packages::named_in(&root)? {
            let is_path = !package.source.contains(':');
            let removable = if is_path { package.folder.to_string_lossy() } else { package.source.as_str().into() };
            let removal = format!("pi remove {}{flag}", crate::wording::text::shell_line([removable]));
            found.push(Package { name: package.name(), folder: package.folder, removal });
        }
    }
    Ok(found)
}
