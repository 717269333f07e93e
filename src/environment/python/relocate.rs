//! Makes a copied virtualenv the worktree's own. A plain copy imports the checkout, and its `pip` installs there.

use super::{is_virtualenv, site};
use crate::environment::Mapping;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// A larger file is a compiled program, which holds no path of the project.
const LARGEST_SCRIPT: u64 = 1 << 20;
/// Older kernels cut a longer first line off.
const LONGEST_SHEBANG: usize = 127;

/// `copied` is a path in the worktree: a virtualenv, a folder of scripts such as `node_modules/.bin`, or a file.
pub fn relocate(mapping: &Mapping, copied: &Path) -> Result<()> {
    let files = if is_virtualenv(copied) {
        hide_from_git(copied)?;
        files_with_paths(copied)
    } else if copied.is_dir() {
        site::entries(copied)
    } else {
        vec![copied.to_owned()]
    };
    files.iter().try_for_each(|file| rewrite(mapping, file))
}

fn hide_from_git(folder: &Path) -> Result<()> {
    let file = folder.join(".gitignore");
    if file.exists() {
        return Ok(());
    }
    fs::write(&file, "*\n").with_context(|| format!("Cannot write {}", file.display()))
}

fn files_with_paths(virtualenv: &Path) -> Vec<PathBuf> {
    let scripts = ["bin", "Scripts"].iter().flat_map(|folder| site::entries(&virtualenv.join(folder)));
    let pointers = site::package_folders(virtualenv).into_iter().flat_map(|folder| site::pointers(&folder));
    pointers.chain(scripts).chain([virtualenv.join("pyvenv.cfg")]).collect()
}

/// The content of a file that names the folder. A link leads to a file that is not the worktree's to change.
pub fn read_if_named(mapping: &Mapping, file: &Path) -> Option<Vec<u8>> {
    file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_SCRIPT)?;
    fs::read(file).ok().filter(|text| mapping.is_in(text))
}

/// The first file that would still have Python import the checkout, or install into it.
pub fn leading_back(mapping: &Mapping, virtualenv: &Path) -> Option<PathBuf> {
    // Those only record where it came from.
    let is_followed = |file: &&PathBuf| !["pyvenv.cfg", "direct_url.json"].contains(&site::name(file));
    let is_linked = mapping.inside(virtualenv).is_some();
    let files = files_with_paths(virtualenv);
    let file = files.iter().filter(is_followed).find(|file| read_if_named(mapping, file).is_some());
    if is_linked { Some(virtualenv.to_owned()) } else { file.cloned() }
}

pub fn rewrite(mapping: &Mapping, file: &Path) -> Result<()> {
    // A path of another length would break a compiled program. It then shows as a caveat.
    let Some(old) = read_if_named(mapping, file).filter(|text| !text.contains(&0)) else { return Ok(()) };
    let new = if site::name(file).starts_with("activate") { activation(mapping, &old) } else { script(mapping, &old) };
    // A new file, since the old one may be read-only, or a hard link into an installer's cache.
    let replace = || -> std::io::Result<()> {
        let draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        fs::write(&draft, new)?;
        fs::set_permissions(&draft, file.metadata()?.permissions())?;
        Ok(draft.persist(file).map(drop)?)
    };
    replace().with_context(|| format!("Cannot rewrite {}", file.display()))
}

/// Where the old path needed no quotes, the new one may.
fn activation(mapping: &Mapping, text: &[u8]) -> Vec<u8> {
    let bare = mapping.to.to_string_lossy();
    let quoted = shlex::try_quote(&bare).ok().filter(|_| cfg!(unix)).unwrap_or(bare.clone());
    let is_in_quotes = |before: &[u8]| matches!(before.last(), Some(b'"' | b'\''));
    mapping.replace_with(text, |before| if is_in_quotes(before) { &bare } else { &quoted }.as_bytes().to_vec())
}

/// A first line cannot name a Python whose path is long or has a space, so a shell starts that one.
fn script(mapping: &Mapping, old: &[u8]) -> Vec<u8> {
    let new = mapping.replace(old);
    let (line, rest) = new.split_at(new.iter().position(|byte| *byte == b'\n').unwrap_or(new.len()));
    let (line, folder) = (String::from_utf8_lossy(line), mapping.to.to_string_lossy());
    let program = line.strip_prefix("#!").and_then(|line| line.trim().strip_prefix(&*folder));
    let Some(program) = program.filter(|_| line.len() > LONGEST_SHEBANG || folder.contains(' ')) else { return new };
    // To Python, the second and third lines are a string.
    let head = format!("#!/bin/sh\n'''exec' \"{folder}\"{program} \"$0\" \"$@\"\n' '''");
    [head.as_bytes(), rest].concat()
}
