//! A template's limits, in each tool's spelling.

use super::front_matter::{FrontMatter, UnknownKey, normal_key, word};
use super::keys;
use crate::model::LimitOverrides;
use anyhow::{Result, bail, ensure};
use serde_json::Value;

pub fn read(head: &FrontMatter) -> Result<LimitOverrides> {
    let turns = tightest(head, &["turns", "maxTurns", "steps", "maxSteps", "maxIterations"].map(|name| (name, 1.0)))?;
    let times = [
        ("wallClockSeconds", 1.0),
        ("timeoutSeconds", 1.0),
        ("timeoutMs", 0.001),
        ("maxRuntimeMs", 0.001),
        ("timeoutMins", 60.0),
        ("maxTimeMinutes", 60.0),
    ];
    Ok(LimitOverrides {
        wall_clock_seconds: tightest(head, &times)?,
        inactivity_seconds: limit(head, "inactivitySeconds")?,
        cost_usd: tightest(head, &[("costUsd", 1.0), ("maxBudgetUsd", 1.0)])?,
        turns: turns.map(|turns| turns.ceil() as u32),
    })
}

/// Those under `limits:`, and under Qwen Code's `runConfig:`.
fn nested(head: &FrontMatter) -> Result<Vec<(String, Value)>> {
    let mut entries = Vec::new();
    for key in ["limits", "runConfig"] {
        match head.value(key) {
            Some(Value::Object(limits)) => entries.extend(limits),
            Some(_) => bail!("{key} is not a map; put each limit on an indented line of its own"),
            None => {}
        }
    }
    Ok(entries)
}

/// The nested keys that are no limit of ours.
pub fn unknown_keys(head: &FrontMatter) -> Result<Vec<UnknownKey>> {
    let unknown = nested(head)?.into_iter().filter(|(name, _)| !keys::is_known(&normal_key(name)));
    Ok(unknown.map(|(name, value)| UnknownKey { name, value: value.to_string() }).collect())
}

/// Each spelling comes with how many of our units make one of its own.
fn tightest(head: &FrontMatter, spellings: &[(&str, f64)]) -> Result<Option<f64>> {
    let mut values = Vec::new();
    for (name, units) in spellings {
        values.extend(limit(head, name)?.map(|value| (value * units).min(f64::MAX)));
    }
    let real = values.iter().copied().filter(|&value| value > 0.0).reduce(f64::min);
    Ok(real.or(values.first().copied()))
}

/// A limit stands under `limits:`, or by itself.
pub fn limit(head: &FrontMatter, name: &str) -> Result<Option<f64>> {
    let key = normal_key(name);
    let nested = nested(head)?.into_iter().find(|(inner, _)| normal_key(inner) == key).map(|pair| pair.1);
    let Some(value) = nested.or(head.value(&format!("limits.{key}"))).or(head.value(&key)) else { return Ok(None) };
    let number = word(&value).parse().unwrap_or(f64::NAN);
    // Some files use `steps` for an outline of the work.
    if name == "steps" && !number.is_finite() {
        return Ok(None);
    }
    ensure!(number.is_finite() && number >= 0.0, "{name} is {value}; use a number, or 0 for no limit");
    Ok(Some(number))
}
