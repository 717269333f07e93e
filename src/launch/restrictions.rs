//! What another extension can ask to have taken away from an agent. Each is honoured, or the agent is refused.

use super::template::{Loading, Template};
use crate::home::config::Config;
use crate::model::Spec;
use crate::protocol::Restrictions;
use anyhow::{Result, ensure};

pub fn narrow(template: &mut Template, restrictions: &Restrictions, config: &Config) {
    if restrictions.is_isolated {
        template.loading = Loading::isolated();
    }
    if let Some(asked) = restrictions.turns {
        let allowed = config.run_limits(template.limits).turns;
        template.limits.turns = Some(if allowed == 0 { asked.get() } else { allowed.min(asked.get()) });
    }
}

/// Refuses an agent for which the user's own settings have overruled a restriction.
pub fn verify(restrictions: &Restrictions, spec: &Spec, has_worktree: bool) -> Result<()> {
    let has_extensions = spec.extensions.iter().any(|extension| !extension.starts_with("builtin:"));
    ensure!(
        !(restrictions.is_isolated && has_extensions),
        "The agent cannot be isolated: defaults.inherit gives it your extensions. Name a template of your own."
    );
    ensure!(
        !restrictions.needs_worktree || has_worktree || spec.is_read_only(),
        "The agent's template allows no worktree, so it would edit your files. Name another template."
    );
    Ok(())
}
