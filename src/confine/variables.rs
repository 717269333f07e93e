//! The environment of a confined command.

use super::own_folder::OwnFolder;
use super::policy::{Protected, resolved, users_temporary};
use super::{Scope, pnpm, signing};
use crate::protocol::{CONFINED_VARIABLE, Env, SCOPE_VARIABLE, SCRIPT_VARIABLE};
use std::collections::BTreeMap;
use std::ffi::OsString;

/// For a command that this process stands in for. Variables that are not text, which `env` lacks, are passed on too.
pub fn of_command(scope: &Scope, env: &Env, own: &OwnFolder) -> Vec<(OsString, OsString)> {
    let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
    variables.extend(signing::variables(scope, env).into_iter().map(|(name, value)| (name.into(), value.into())));
    for (name, value) in changes(scope, env, own) {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(&OsString::from(name)),
        };
    }
    variables.into_iter().collect()
}

/// How a confined command's environment differs. A variable without a value is removed.
///
/// A server that it starts is confined too, so it must not be the one that the user's own commands find. Nor may it
/// find the user's, which would write for it.
pub(super) fn changes(scope: &Scope, env: &Env, own: &OwnFolder) -> BTreeMap<&'static str, Option<String>> {
    let temporary = own.temporary().display().to_string();
    let gradle_options = env.get("GRADLE_OPTS").unwrap_or_default();
    let mut variables = BTreeMap::from([
        (SCOPE_VARIABLE, None),
        (SCRIPT_VARIABLE, None),
        (CONFINED_VARIABLE, Some("1".to_owned())),
        ("TMUX", None),
        ("TMUX_TMPDIR", Some(temporary.clone())),
        ("SCREENDIR", Some(format!("{temporary}/screen"))),
        ("ZELLIJ_SOCKET_DIR", Some(format!("{temporary}/zellij"))),
        ("SCCACHE_SERVER_UDS", Some(format!("{temporary}/sccache"))),
        ("GRADLE_OPTS", Some(format!("{gradle_options} -Dorg.gradle.daemon.registry.base={temporary}/gradle"))),
        ("MSBUILDDISABLENODEREUSE", Some("1".to_owned())),
        // Chromium does not start unless it can write there, and the usual place holds the user's profile.
        ("CHROME_CONFIG_HOME", Some(temporary.clone())),
    ]);
    if Protected::of(scope, env).overlaps(&resolved(users_temporary(env))) {
        variables.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name, Some(temporary.clone()))));
    }
    if let Some(store) = pnpm::store_to_name(&scope.worktree, env) {
        variables.extend(pnpm::STORE_VARIABLES.map(|name| (name, Some(store.display().to_string()))));
    }
    variables
}
