//! Tells what a command was denied. The kernel does not say, so this reads the command's complaints. It only explains,
//! and decides nothing.

use super::own_folder::OwnFolder;
use super::policy::{Protected, resolved};
use super::{Policy, Scope};
use crate::model::Denial;
use crate::os::files;
use crate::protocol::Env;
use anyhow::Result;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

const COMPLAINTS: [&str; 5] = ["permission denied", "operation not permitted", "eacces", "eperm", "accessdenied"];
const FOLDER_CALLS: [&str; 4] = ["mkdir", "create dir", "makedirs", "exist_ok"];
/// Cargo and others name the path some lines above the cause.
const LINES_ABOVE: usize = 4;
const MOST: usize = 5;
/// In the home, these hold the folders of many programs.
const SHARED_FOLDERS: [&str; 7] =
    [".config", ".local", ".local/share", ".local/state", ".local/bin", "Library", "Library/Application Support"];

fn is_complaint(line: &str) -> bool {
    let line = line.to_lowercase();
    COMPLAINTS.iter().any(|words| line.contains(words))
}

pub fn has_complaint(output: &str) -> bool {
    output.lines().any(is_complaint)
}

/// Python names the call only in the traceback above its complaint.
fn makes_folder(line: &str, above: &[&str]) -> bool {
    let traceback = if line.contains("[Errno") { above } else { &[] };
    traceback.iter().chain([&line]).any(|line| FOLDER_CALLS.iter().any(|call| line.contains(call)))
}

/// The paths in a line of a message, with those in quotes first.
fn paths_in(line: &str, folder: &Path) -> Vec<PathBuf> {
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    let bare = line.split(": ").map(|part| {
        let start = if part.starts_with('/') { 0 } else { part.find(" /").map_or(0, |space| space + 1) };
        // Without quotes, only the disk can tell a space in a name from one after it.
        let first_word = part[start..].split(' ').next().filter(|word| Path::new(word).exists());
        first_word.unwrap_or(&part[start..])
    });
    let is_path = |word: &&str| word.starts_with('/') || word.starts_with("../");
    let words = quoted.chain(bare).map(|word| word.trim_end_matches([':', ',', '.', ')'])).filter(is_path);
    words.map(|word| resolved(&folder.join(word))).collect()
}

/// Whether the user's own commands could write there. A program that names itself in its complaint does not count.
#[cfg(unix)]
fn could_be_written(path: &Path) -> bool {
    use rustix::fs::{Access, access};
    let is_program = path.is_file() && access(path, Access::EXEC_OK).is_ok();
    let nearest = path.ancestors().find(|above| above.exists()).filter(|nearest| nearest.parent().is_some());
    !is_program && nearest.is_some_and(|nearest| access(nearest, Access::WRITE_OK).is_ok())
}

#[cfg(not(unix))]
fn could_be_written(_path: &Path) -> bool {
    false
}

/// The least that the user can allow for a write to `path` to work. `None` where that would be too much.
fn remedy(path: &Path, is_folder: bool, protected: &Protected) -> Option<PathBuf> {
    // An install writes all over an environment.
    if let Some(prefix) = protected.environments.iter().find(|prefix| path.starts_with(prefix)) {
        return protected.is_alone(prefix).then(|| prefix.clone());
    }
    let is_shared = |folder: &Path| {
        let in_home = protected.home.as_ref().and_then(|home| folder.strip_prefix(home).ok());
        protected.lies_in(folder)
            || folder.components().count() < 3
            || in_home.is_some_and(|in_home| SHARED_FOLDERS.iter().any(|shared| in_home == Path::new(shared)))
    };
    // A path that is granted and missing is made a folder, so a file that is missing cannot be named.
    let itself = (is_folder || path.exists()).then_some(path);
    let folder = if is_folder { Some(path) } else { path.parent() };
    let fit = [folder, itself].into_iter().flatten().find(|one| !is_shared(one) && !protected.holds(one));
    fit.map(Path::to_owned)
}

pub fn of_write(scope: &Scope, env: &Env, path: &Path) -> Denial {
    let path = resolved(path);
    Denial::Write { remedy: remedy(&path, false, &Protected::of(scope, env)), path }
}

/// What the output of a command that ran in `folder` shows it to have been denied.
pub fn in_output(scope: &Scope, env: &Env, folder: &Path, output: &str) -> Result<Vec<Denial>> {
    if !has_complaint(output) {
        return Ok(Vec::new());
    }
    let policy = Policy::of(scope, env)?;
    let protected = Protected::of(scope, env);
    let lines: Vec<_> = output.lines().collect();
    let mut denials = Vec::new();
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| is_complaint(line)) {
        let write_in = |line: &&str| {
            let path =
                paths_in(line, folder).into_iter().find(|path| !policy.allows(path) && could_be_written(path))?;
            let is_folder = path.is_dir() || makes_folder(line, &lines[at.saturating_sub(LINES_ABOVE)..at]);
            Some(Denial::Write { remedy: remedy(&path, is_folder, &protected), path })
        };
        let above = if paths_in(line, folder).is_empty() { at.saturating_sub(LINES_ABOVE) } else { at };
        let is_signal = ["kill:", "kill EPERM", "killing pid"].iter().any(|words| line.contains(words));
        let denial = if is_signal { Some(Denial::Signal) } else { lines[above..=at].iter().rev().find_map(write_in) };
        add(&mut denials, denial);
        if denials.len() == MOST {
            break;
        }
    }
    Ok(denials)
}

/// Whether the other denial says nothing more. Of two complaints about one path, only one may show its remedy.
fn covers(one: &Denial, other: &Denial) -> bool {
    match (one, other) {
        (Denial::Write { path, .. }, Denial::Write { path: other_path, remedy: None }) => path == other_path,
        _ => one == other || one.remedy().is_some() && one.remedy() == other.remedy(),
    }
}

/// Keeps the list short: `rm -r` complains of every file in a folder.
pub fn add(denials: &mut Vec<Denial>, more: impl IntoIterator<Item = Denial>) {
    for denial in more {
        denials.retain(|known| !covers(&denial, known) || covers(known, &denial));
        if denials.len() < MOST && !denials.iter().any(|known| covers(known, &denial)) {
            denials.push(denial);
        }
    }
}

/// Stores them for the run's result.
pub fn record(scope: &Scope, denials: &[Denial]) -> Result<()> {
    let mut file = fs::File::options().append(true).create(true).open(OwnFolder::of(scope)?.denials())?;
    for denial in denials {
        file.write_all((serde_json::to_string(denial)? + "\n").as_bytes())?;
    }
    Ok(())
}

/// Those that have been recorded since the last call.
pub fn take_recorded(scope: &Scope) -> Result<Vec<Denial>> {
    let mut denials = Vec::new();
    for file in OwnFolder::places(scope).map(|own| own.denials()) {
        let Some(lines) = files::absent_is_fine(fs::read_to_string(&file))? else { continue };
        fs::remove_file(file)?;
        add(&mut denials, lines.lines().flat_map(serde_json::from_str));
    }
    Ok(denials)
}
