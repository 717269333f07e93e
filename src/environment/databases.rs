//! Finds the settings that lead a worktree to the user's own database. Only their names leave this file, since their
//! values hold passwords.

use super::state_folder;
use crate::protocol::Env;
use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

const SCHEMES: &str = "postgres postgresql mysql mysql2 mariadb mongodb redis rediss sqlserver mssql oracle \
    cockroachdb clickhouse libsql prisma jdbc ecto";
/// These name a database without a URL.
const NAMES: &str = "DB_DATABASE DB_NAME DATABASE_NAME PGDATABASE POSTGRES_DB MYSQL_DATABASE";
/// A file with such an ending only shows what to write.
const SAMPLES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

/// In a worktree's state folder: the `.env` files that were copied into it, each followed by a NUL.
const COPIED: &str = "env-files";

type Settings = BTreeMap<String, String>;

/// Whether this is `.env` or one such as `.env.local`, by its name.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == ".env" || name.starts_with(".env.") && !SAMPLES.iter().any(|ending| name.ends_with(ending))
}

/// The names of the settings that lead to a database, among the variables and in these files of the checkout.
pub fn databases(checkout: &Path, files: &[PathBuf], env: &Env) -> Vec<String> {
    in_both(checkout, checkout, files, env)
}

/// Notes a file for `shared_databases`, which then need not search the worktree.
pub fn note_copy(worktree: &Path, file: &Path) -> Result<()> {
    let list = state_folder(worktree)?.join(COPIED);
    let entry = format!("{}\0", file.to_string_lossy());
    let append = || File::options().create(true).append(true).open(&list)?.write_all(entry.as_bytes());
    append().with_context(|| format!("Cannot write {}", list.display()))
}

/// The names of those that a worktree still has as the user does. A set-up may have given it others. `cwd` is where
/// its agent works.
pub fn shared_databases(checkout: &Path, worktree: &Path, cwd: &Path, env: &Env) -> Vec<String> {
    let copied = state_folder(worktree).ok().and_then(|state| std::fs::read_to_string(state.join(COPIED)).ok());
    let mut files: Vec<_> = copied.unwrap_or_default().split_terminator('\0').map(PathBuf::from).collect();
    // Some projects commit this file.
    files.extend([worktree, cwd].iter().filter_map(|folder| Some(folder.strip_prefix(worktree).ok()?.join(".env"))));
    in_both(checkout, worktree, &files, env)
}

fn in_both(checkout: &Path, worktree: &Path, files: &[PathBuf], env: &Env) -> Vec<String> {
    let variables: Settings = env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let mut names: BTreeSet<_> = leading_out(&variables, checkout).cloned().collect();
    for file in files {
        let users = read(&checkout.join(file));
        let own = read(&worktree.join(file));
        names.extend(leading_out(&users, checkout).filter(|name| own.get(*name) == users.get(*name)).cloned());
    }
    names.into_iter().collect()
}

/// A database that is a file in the checkout is not among them: the worktree has its own.
fn leading_out<'a>(settings: &'a Settings, checkout: &'a Path) -> impl Iterator<Item = &'a String> {
    let uses_a_file = settings.get("DB_CONNECTION").is_some_and(|kind| kind == "sqlite");
    let leads_out = move |(name, value): &(&String, &String)| {
        let scheme = value.split_once(':').and_then(|(scheme, _)| scheme.split('+').next()).unwrap_or_default();
        let file =
            value.strip_prefix("sqlite:///").or(value.strip_prefix("file:").filter(|_| name.contains("DATABASE")));
        let is_named = !uses_a_file && !value.is_empty() && NAMES.split(' ').any(|known| known == *name);
        match file.map(Path::new) {
            Some(file) => file.has_root() && !file.starts_with(checkout),
            None => is_named || value.contains("://") && SCHEMES.split_whitespace().any(|known| known == scheme),
        }
    };
    settings.iter().filter(leads_out).map(|(name, _)| name)
}

/// Of two lines for one name, the later wins. A file that cannot be read leads nowhere.
fn read(file: &Path) -> Settings {
    let setting = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let is_name = name.trim().chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        is_name.then(|| (name.trim().to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()))
    };
    crate::home::read_text(file).unwrap_or_default().lines().filter_map(setting).collect()
}

#[cfg(all(test, unix))]
#[test]
fn a_database_is_shared_until_the_worktree_has_its_own() {
    let [checkout, worktree] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let users = "export DATABASE_URL=\"postgresql+psycopg://me:secret@db/shop\"\nREDIS_URL=redis://cache\nDB_NAME=shop\n\
                 # OLD=mysql://db\nAPI=https://example.org\nLOCAL=sqlite:///dev.db\nFAR=sqlite:////data/shop.db\n";
    std::fs::write(checkout.path().join(".env"), users).unwrap();
    std::fs::write(worktree.path().join(".env"), format!("{users}DATABASE_URL=postgres:///own\n")).unwrap();
    let files = [".env".into()];
    let mut env = Env::default();
    assert_eq!(databases(checkout.path(), &files, &env), ["DATABASE_URL", "DB_NAME", "FAR", "REDIS_URL"]);
    env.set("MONGO", "mongodb+srv://cluster");
    assert_eq!(
        shared_databases(checkout.path(), worktree.path(), worktree.path(), &env),
        ["DB_NAME", "FAR", "MONGO", "REDIS_URL"]
    );
}
