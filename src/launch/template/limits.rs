//! A template's limits, in each tool's spelling.

use super::front_matter::{FrontMatter, normal_key, word};
use super::keys;
use crate::model::LimitOverrides;
use anyhow::{Result, bail, ensure};
use serde_json::Value;

pub fn read(head: &FrontMatter) -> Result<LimitOverrides> {
    let turns = tightest(head, &[("turns", 1.0), ("maxTurns", 1.0), ("steps", 1.0), ("maxSteps", 1.0)])?;
    Ok(LimitOverrides {
        wall_clock_seconds: tightest(head, &[("wallClockSeconds", 1.0), ("timeoutMs", 1e3), ("maxRuntimeMs", 1e3)])?,
        inactivity_seconds: limit(head, "inactivitySeconds")?,
        cost_usd: tightest(head, &[("costUsd", 1.0), ("maxBudgetUsd", 1.0)])?,
        turns: turns.map(|turns| turns.ceil() as u32),
    })
}

/// The keys under `limits:` that are no limit.
pub fn unknown_keys(head: &FrontMatter) -> Vec<String> {
    let Some(Value::Object(limits)) = head.value("limits") else { return Vec::new() };
    limits.into_iter().map(|(key, _)| key).filter(|key| !keys::is_known(&normal_key(key))).collect()
}

/// Each spelling comes with how many of its units make one of ours.
fn tightest(head: &FrontMatter, spellings: &[(&str, f64)]) -> Result<Option<f64>> {
    let mut values = Vec::new();
    for (name, units) in spellings {
        values.extend(limit(head, name)?.map(|value| value / units));
    }
    let real = values.iter().copied().filter(|&value| value > 0.0).reduce(f64::min);
    Ok(real.or(values.first().copied()))
}

/// A limit stands under `limits:`, or by itself.
pub fn limit(head: &FrontMatter, name: &str) -> Result<Option<f64>> {
    let key = normal_key(name);
    let nested = match head.value("limits") {
        Some(Value::Object(limits)) => {
            limits.into_iter().find(|(inner, _)| normal_key(inner) == key).map(|pair| pair.1)
        }
        Some(_) => bail!("limits is not a map; put each limit on an indented line of its own"),
        None => None,
    };
    let Some(value) = nested.or(head.value(&format!("limits.{key}"))).or(head.value(&key)) else { return Ok(None) };
    let number = word(&value).parse().unwrap_or(f64::NAN);
    // Some files use `steps` for an outline of the work.
    if name == "steps" && !number.is_finite() {
        return Ok(None);
    }
    ensure!(number.is_finite() && number >= 0.0, "{name} is {value}; use a number, or 0 for no limit");
    Ok(Some(number))
}
