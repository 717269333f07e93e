//! A provider may replace the refresh token as it renews a login. A Pi that is ended before it has stored the new
//! one logs the user out, so none is ended while Pi's lock on its credentials is held.

use super::Launch;
use crate::home::Home;
use crate::os::clock::within;
use std::path::PathBuf;
use std::time::Duration;

/// Pi gives a refresh 15 s.
pub const LONGEST_REFRESH: Duration = Duration::from_secs(20);
const LOOK_AGAIN: Duration = Duration::from_millis(25);

pub struct Login {
    credentials: Option<PathBuf>,
}

impl Login {
    pub fn of(launch: &Launch) -> Login {
        let home = Home::locate(launch.env.get("PI_CODING_AGENT_DIR")).ok();
        Login { credentials: home.map(|home| home.agent_dir.join("auth.json")) }
    }

    /// The lock does not tell who holds it, so this is also true while another Pi refreshes.
    pub fn may_be_refreshing(&self) -> bool {
        let Some(file) = &self.credentials else { return false };
        // Pi locks the target of a link.
        let file = file.canonicalize().unwrap_or_else(|_| file.clone());
        let touched = file.with_added_extension("lock").metadata().and_then(|lock| lock.modified());
        // An older lock was left by a Pi that was killed.
        touched.is_ok_and(|at| at.elapsed().unwrap_or_default() < LONGEST_REFRESH)
    }

    pub async fn stored(&self) {
        let released = async {
            while self.may_be_refreshing() {
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        };
        within(LONGEST_REFRESH, released).await;
    }
}
