//! Prepares the files of an apply beside the user's, and checks that each one to be replaced is what git saw.

use super::disk;
use super::git::{self, Git};
use super::journal::{NEW, OLD, Step};
use super::trees::{self, Delta, EXECUTABLE, Entry};
use crate::model::{ByRepository, Obstacle};
use crate::os::files;
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Line endings are compared in memory.
const LARGEST_TEXT: u64 = 256 * 1024 * 1024;

/// What lies where `deltas` add files, and is not deleted by them.
pub fn in_the_way(root: &Path, deltas: &[Delta]) -> Result<Vec<PathBuf>> {
    let deleted: HashSet<_> = deltas.iter().filter(|delta| delta.new.is_none()).map(|delta| &*delta.path).collect();
    // Where the disk ignores case, a file that is renamed to another spelling seems to be there already.
    let folded: HashSet<_> = deleted.iter().map(|path| path.to_string_lossy().to_lowercase()).collect();
    let goes = |path: &Path| {
        deleted.contains(path) || folded.contains(&path.to_string_lossy().to_lowercase()) && !is_listed(root, path)
    };
    let mut found = Vec::new();
    for Delta { path, .. } in deltas.iter().filter(|delta| delta.old.is_none()) {
        if let Some(parent) = disk::blocked_parent(root, path)? {
            if !goes(parent) {
                found.push(parent.to_owned());
            }
        } else if disk::look(&root.join(path))?.is_some() {
            for entry in walkdir::WalkDir::new(root.join(path)).follow_root_links(false) {
                let entry = entry?;
                let inner = entry.path().strip_prefix(root)?;
                if !entry.file_type().is_dir() && !goes(inner) {
                    found.push(inner.to_owned());
                    break;
                }
            }
        }
    }
    found.dedup();
    Ok(found)
}

/// Whether every name in `path` is spelled as on the disk.
fn is_listed(root: &Path, path: &Path) -> bool {
    path.ancestors().all(|step| {
        let Some((folder, name)) = step.parent().zip(step.file_name()) else { return true };
        fs::read_dir(root.join(folder)).is_ok_and(|entries| entries.flatten().any(|entry| entry.file_name() == name))
    })
}

/// Fills `folder` with each file as it is now, under `OLD`, and as it shall be, under `NEW`.
pub fn stage(user: &Git, folder: &Path, deltas: &ByRepository<Vec<Delta>>) -> Result<Result<Vec<Step>, Obstacle>> {
    let (mut steps, mut unseen) = (Vec::new(), Vec::new());
    for (repository, deltas) in deltas {
        let git = user.at(repository);
        let (old, new) = (folder.join(OLD).join(repository), folder.join(NEW).join(repository));
        check_out(&git, &old, deltas.iter().filter_map(|delta| Some((&*delta.path, delta.old.as_ref()?))))?;
        check_out(&git, &new, deltas.iter().filter_map(|delta| Some((&*delta.path, delta.new.as_ref()?))))?;
        for delta in deltas {
            let path = &delta.path;
            let copies = Copies { user: git.folder.join(path), old: old.join(path), new: new.join(path) };
            let mut takes = delta.old.is_some();
            if takes && disk::look(&copies.user)?.is_none() && delta.new.is_some() && is_left_out(&git, path)? {
                takes = false;
            }
            if takes && (disk::blocked_parent(&git.folder, path)?.is_some() || !copies.adapt(&git, delta)?) {
                unseen.push(disk::label(repository, path));
            }
            steps.push(Step { path: repository.join(path).into(), takes, puts: delta.new.is_some() });
        }
    }
    Ok(if unseen.is_empty() { Ok(steps) } else { Err(Obstacle::Unseen(unseen)) })
}

/// Whether a sparse checkout leaves the file off the disk.
fn is_left_out(git: &Git, path: &Path) -> Result<bool> {
    Ok(git.run(git.command(&["--literal-pathspecs", "ls-files", "-t", "--"]).arg(path))?.starts_with(b"S "))
}

/// Writes entries below `folder` as git would check them out, with filters and line endings.
fn check_out<'a>(git: &Git, folder: &Path, entries: impl Iterator<Item = (&'a Path, &'a Entry)>) -> Result<()> {
    let entries: Vec<_> = entries.map(|(path, entry)| (path, Some(entry))).collect();
    if entries.is_empty() {
        return Ok(());
    }
    let scratch = files::private_temp_folder()?;
    let git = git.with_index(scratch.path().join("index"));
    trees::set_entries(&git, &entries, 0)?;
    let mut prefix = std::ffi::OsString::from("--prefix=");
    prefix.push(folder.join(""));
    git.run(git.command(&["-c", "core.sparseCheckout=false", "checkout-index", "--all"]).arg(prefix))?;
    for (path, _) in entries {
        ensure!(disk::look(&folder.join(path))?.is_some(), "git refuses to write {}", path.display());
    }
    Ok(())
}

/// One file in the user's checkout, and its two staged versions.
struct Copies {
    user: PathBuf,
    old: PathBuf,
    new: PathBuf,
}

impl Copies {
    /// Gives the staged versions the line endings and permissions of the user's file. False if that file has
    /// content that git did not see, which no undo could bring back.
    fn adapt(&self, git: &Git, delta: &Delta) -> Result<bool> {
        let (Some(found), Some(old)) = (disk::look(&self.user)?, &delta.old) else { return Ok(false) };
        let stays_a_file = found.is_file() && delta.new.is_some() && !self.new.is_symlink();
        if !disk::is_same(&self.user, &self.old)? {
            if !found.is_file() || self.old.is_symlink() || found.len() > LARGEST_TEXT {
                return Ok(false);
            }
            let read = |file: &Path| fs::read(file).with_context(|| format!("Cannot read {}", file.display()));
            let (actual, expected) = (read(&self.user)?, read(&self.old)?);
            if is_text(&actual) && with_ending(&actual, b"\n") == with_ending(&expected, b"\n") {
                if stays_a_file {
                    self.keep_line_endings(&actual, &expected, &read(&self.new)?)?;
                }
            } else if git::line(&git.feed(&["hash-object", "--no-filters", "--stdin"], &actual)?) != old.id {
                // It is not the stored bytes either, as a file is that its filter has not run on.
                return Ok(false);
            }
            fs::write(&self.old, actual)?;
        }
        if let Some(new) = delta.new.as_ref().filter(|_| stays_a_file) {
            let mode_changes = new.mode != old.mode;
            let permissions =
                if mode_changes { disk::with_executable(&found, new.mode == EXECUTABLE) } else { found.permissions() };
            // A disk without modes gives every file the same.
            if self.new.metadata()?.permissions() != permissions {
                fs::set_permissions(&self.new, permissions)?;
            }
        }
        Ok(true)
    }

    fn keep_line_endings(&self, actual: &[u8], expected: &[u8], new: &[u8]) -> Result<()> {
        // Unless the change itself is one of line endings.
        if is_text(new) && is_mostly_crlf(new) == is_mostly_crlf(expected) {
            fs::write(&self.new, with_ending(new, if is_mostly_crlf(actual) { b"\r\n" } else { b"\n" }))?;
        }
        Ok(())
    }
}

fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn is_mostly_crlf(text: &[u8]) -> bool {
    let ended = lines(text).filter(|line| line.ends_with(b"\n")).count();
    2 * lines(text).filter(|line| line.ends_with(b"\r\n")).count() > ended
}

fn with_ending(text: &[u8], ending: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for line in lines(text) {
        match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
            Some(content) => result.extend([content, ending].concat()),
            None => result.extend(line),
        }
    }
    result
}
