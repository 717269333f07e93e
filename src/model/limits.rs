//! Bounds on a run, and on how many run at once.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LimitOverrides {
    pub wall_clock_seconds: Option<f64>,
    pub inactivity_seconds: Option<f64>,
    pub cost_usd: Option<f64>,
    #[serde(default)]
    pub turns: Option<u32>,
}

/// A run's limits; 0 turns one off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunLimits {
    pub wall_clock_seconds: f64,
    pub inactivity_seconds: f64,
    pub startup_seconds: f64,
    pub cost_usd: f64,
    /// Responses of the model.
    #[serde(default)]
    pub turns: u32,
    /// How often a failed check goes back to the agent. With 0 it is only reported.
    #[serde(default)]
    pub check_attempts: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub agents: usize,
    pub forks: usize,
}
