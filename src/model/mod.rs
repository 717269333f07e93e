//! Plain data, as it is stored. Released records must stay readable: a new field needs a default, and any other
//! change a new `FORMAT`, with a migration in `store/formats.rs` and a fixture.

mod activity;
mod agent;
mod cause;
mod changes;
mod check;
mod commands;
mod confinement;
mod git_ids;
mod group;
mod ids;
mod join;
mod landing;
mod limits;
mod note;
mod obstacle;
mod parent;
mod remark;
mod repair;
mod route;
mod run;
mod spec;
mod standing;
mod usage;
mod worktree;

pub use activity::*;
pub use agent::*;
pub use cause::*;
pub use changes::*;
pub use check::*;
pub use commands::*;
pub use confinement::*;
pub use git_ids::*;
pub use group::*;
pub use ids::*;
pub use join::*;
pub use landing::*;
pub use limits::*;
pub use note::*;
pub use obstacle::*;
pub use parent::*;
pub use remark::*;
pub use repair::*;
pub use route::*;
pub use run::*;
pub use spec::*;
pub use standing::*;
pub use usage::*;
pub use worktree::*;

pub const FORMAT: u32 = 4;

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

pub fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// The parent's id as a file name. Pi's own ids pass unchanged.
pub fn parent_key(parent: &str) -> String {
    parent.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_")
}
