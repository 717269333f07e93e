//! Which Pi an agent gets when a shell asks, since a shell has no Pi of its own to name.

use crate::home::{Home, embedded};
use crate::model::Installation;
use crate::protocol::Env;
use anyhow::{Context, Result, anyhow};
use std::path::{Path, PathBuf};

const OVERRIDE: &str = "PI_SUBAGENT_PI_BIN";

pub struct FoundPi {
    pub program: PathBuf,
    /// Set when `program` is Node.
    pub script: Option<PathBuf>,
}

/// The Pi that a shell with these variables would run.
pub fn find_pi(env: &Env) -> Result<FoundPi> {
    let name = Path::new(env.get(OVERRIDE).map(str::trim).filter(|name| !name.is_empty()).unwrap_or("pi"));
    let on_path =
        |program: &Path| which::which_in(program, env.get("PATH"), std::env::current_dir().unwrap_or_default());
    if name.extension().is_some_and(|extension| ["js", "cjs", "mjs"].iter().any(|script| extension == *script)) {
        let node = on_path("node".as_ref()).with_context(|| format!("There is no `node` on PATH to run {OVERRIDE}"))?;
        return Ok(FoundPi { program: node, script: Some(std::path::absolute(name)?) });
    }
    let program = on_path(name).map_err(|_| {
        anyhow!(
            "{} was not found. Install Pi with `npm install -g @earendil-works/pi-coding-agent`, or name it in \
             {OVERRIDE}.",
            name.display()
        )
    })?;
    Ok(FoundPi { program, script: None })
}

/// Brings a stored installation up to date, since Pi or Offshoot may have been upgraded after the agent's last run.
pub fn renew(stored: &mut Installation, home: &Home, env: &Env) -> Result<()> {
    let is_gone = |path: &PathBuf| path.is_absolute() && !path.exists();
    if is_gone(&stored.program) || stored.script.iter().any(is_gone) {
        let found = find_pi(env)?;
        stored.program = found.program;
        stored.script = found.script;
    }
    // A whole package is upgraded where it lies. What an earlier binary has unpacked would lack today's guards.
    let is_package = stored.extension_folder.join("index.ts").exists();
    if !is_package {
        stored.extension_folder = dunce::canonicalize(embedded::unpack(home)?)?;
    }
    Ok(())
}
