//! How objects pass between the store and the user's repository, and when the store lets go of them.
//!
//! Pinned commits rest on the user's objects, and the user's `git gc` knows nothing of the pins. So the store has a
//! hard link to each of the user's object files, as a local clone has. A link takes no room while the user has the
//! file too. Once they do not, `tidy` keeps the objects that are needed, and drops the file.

use super::Store;
use crate::model::CommitId;
use crate::os::{files, job};
use crate::workspace::disk;
use crate::workspace::git::{self, Git};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Work that is under way has objects that nothing pins yet. Git renews the time of a file whenever it would write
/// one of its objects again.
const GRACE: Duration = Duration::from_hours(24);
/// Its time says when the store was last tidied.
const TIDIED: &str = "tidied";
const SHALLOW: &str = "shallow";

impl Store {
    /// Copies a commit into the user's repository, with all that it leads to.
    pub fn give(&self, commit: &CommitId) -> Result<()> {
        let known = self.user.commit_of("HEAD")?.map(|head| format!("^{head}\n"));
        let revisions = format!("{commit}\n{}", known.unwrap_or_default());
        self.user.copy_objects(&["--revs", "--missing=allow-promisor"], &revisions, &self.user.without_store())
    }

    /// Copies the content of files into the user's repository, for their index.
    pub fn give_blobs<'a>(&self, blobs: impl Iterator<Item = &'a str>) -> Result<()> {
        let ids: String = blobs.map(|id| format!("{id}\n")).collect();
        if ids.is_empty() {
            return Ok(());
        }
        self.user.copy_objects(&[], &ids, &self.user.without_store())
    }

    /// From now on, no object that the user has can be taken from the store.
    pub fn hold_users_objects(&self) -> Result<()> {
        let users = self.user.common_folder().join("objects");
        let own = self.objects()?;
        // A `git gc` beside this moves objects into a pack that the listing lacks.
        loop {
            let mut is_whole = true;
            for file in object_files(&users)?.iter().filter(|file| !own.join(file).exists()) {
                is_whole &= link(&users.join(file), &own.join(file))?;
            }
            if is_whole {
                return self.note_shallow_commits();
            }
            self.user.job.go_on()?;
        }
    }

    /// The user's git forgets where a shallow history ended once it has no use for those commits.
    fn note_shallow_commits(&self) -> Result<()> {
        let read = |folder: &Path| files::absent_is_fine(fs::read_to_string(folder.join(SHALLOW)));
        let Some(users) = read(&self.user.common_folder())? else {
            return Ok(files::absent_is_fine(fs::remove_file(self.folder.join(SHALLOW))).map(drop)?);
        };
        let known = read(&self.folder)?.unwrap_or_default();
        let all: BTreeSet<_> = known.lines().chain(users.lines()).collect();
        let text: String = all.into_iter().map(|commit| format!("{commit}\n")).collect();
        if text == known { Ok(()) } else { files::write(&self.folder.join(SHALLOW), text.as_bytes()) }
    }

    /// Drops the objects that neither a pin nor one of the commits `also` leads to. It does so once a day at most.
    pub fn tidy(&self, also: impl FnOnce() -> Result<Vec<CommitId>>) -> Result<()> {
        let tidied = self.folder.join(TIDIED);
        if !self.folder.join("HEAD").exists() || tidied.exists() && !is_old(&tidied) {
            return Ok(());
        }
        let Some(_turn) = job::try_lock(&self.folder.join("tidy.lock"), File::try_lock)? else { return Ok(()) };
        fs::write(&tidied, "")?;

        // What these refs lead to is in files that the user has, and those are held next.
        let users_refs = self.user.text(&["for-each-ref", "--format=^%(objectname)"])?;
        self.hold_users_objects()?;
        let (users, own) = (self.user.common_folder().join("objects"), self.objects()?);
        let mut spent = object_files(&own)?;
        // A pack and its index come and go together, and git renews only the pack's time.
        let is_spent = |file: &Path| {
            let main = if file.extension().is_some() { file.with_extension("pack") } else { file.to_owned() };
            !users.join(&main).exists() && is_old(&own.join(&main))
        };
        spent.retain(|file| is_spent(file));
        if spent.is_empty() {
            return Ok(());
        }
        let mut needed = also()?;
        for agent in self.agents()? {
            needed.extend(self.pins(&agent)?);
        }
        let pack = self.pack(&needed, &users_refs)?;
        spent.retain(|file| is_spent(file) && file.file_stem() != Some(pack.as_ref()));
        for file in spent.iter().rev() {
            files::absent_is_fine(fs::remove_file(own.join(file)))
                .with_context(|| format!("Cannot remove {}", own.join(file).display()))?;
        }
        Ok(())
    }

    /// Writes one pack of what `commits` lead to, less what the lines of `excluded` do. Returns its name.
    fn pack(&self, commits: &[CommitId], excluded: &str) -> Result<String> {
        let git = Git::new(&self.folder, self.folder.clone(), &self.user.job);
        let revisions: String = commits.iter().map(|commit| format!("{commit}\n")).chain([excluded.into()]).collect();
        let mut objects = git::temporary_file()?;
        let listing = git.call(&["rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin"]);
        listing.input(revisions.as_bytes())?.copy_to(&mut objects, u64::MAX)?;
        files::create_folder(&self.folder.join("objects/pack"))?;
        let packing = git.call(&["-c", "pack.packSizeLimit=0", "pack-objects", "--quiet", "objects/pack/pack"]);
        Ok(format!("pack-{}", packing.input_from(objects)?.text()?))
    }
}

fn is_old(file: &Path) -> bool {
    file.metadata().and_then(|found| found.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > GRACE))
}

/// The loose objects and packs below `objects`. Indexes come last, since git takes one for the sign of a whole pack.
fn object_files(objects: &Path) -> Result<Vec<PathBuf>> {
    let names_in = |folder: &Path| -> Result<Vec<String>> {
        let entries =
            files::absent_is_fine(fs::read_dir(folder)).with_context(|| format!("Cannot read {}", folder.display()))?;
        Ok(entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
    };
    let is_hex = |name: &String| name.bytes().all(|digit| digit.is_ascii_hexdigit());
    let mut found = Vec::new();
    for folder in names_in(objects)?.into_iter().filter(is_hex) {
        let loose = names_in(&objects.join(&folder))?.into_iter().filter(is_hex);
        found.extend(loose.map(|name| Path::new(&folder).join(name)));
    }
    let packs = names_in(&objects.join("pack"))?;
    for end in [".pack", ".promisor", ".rev", ".idx"] {
        let parts = packs.iter().filter(|name| name.ends_with(end) && !name.starts_with('.'));
        found.extend(parts.map(|name| Path::new("pack").join(name)));
    }
    Ok(found)
}

/// False if the file is gone. A disk without links gets a copy.
fn link(from: &Path, to: &Path) -> Result<bool> {
    files::create_folder(to.parent().unwrap_or(to))?;
    match fs::hard_link(from, to) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(true),
        Err(_) if disk::look(from)?.is_none() => Ok(false),
        Err(_) => {
            let source = File::open(from).with_context(|| format!("Cannot read {}", from.display()))?;
            files::write_from(to, source).map(|()| true)
        }
    }
}
