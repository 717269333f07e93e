//! Keeps the generated files in step with the Rust types. `UPDATE_GENERATED=1 cargo test` rewrites them.

use super::*;
use crate::model::{Cost, ForkKind};
use ts_rs::TS;

fn assert_current(file: &str, expected: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == expected, "{file} is stale: run UPDATE_GENERATED=1 cargo test");
}

#[test]
fn the_typescript_types_are_current() {
    let config = ts_rs::Config::new().with_large_int("number");
    macro_rules! declarations {
        ($($name:ty)*) => { [$(format!("export {}\n", <$name>::decl(&config))),*].join("\n") };
    }
    let types = declarations!(
        Request Means Caller SpawnOptions Frame Reply AgentView Offer ResultCard Question Answer Loaded Activity
        Viewer PaneRequest Endpoint Installation Fork ForkKind Status Trust Actor Usage Cost
    );
    let head = "// Generated from src/protocol/mod.rs by `UPDATE_GENERATED=1 cargo test`. Internal.";
    let version = format!("export const PROTOCOL_VERSION = {VERSION};");
    let advice = format!("export const RESUME_ADVICE = {RESUME_ADVICE:?};");
    assert_current("extension/protocol.ts", &format!("{head}\n\n{version}\n{advice}\n\n{types}"));
}

#[test]
fn the_configuration_schema_is_current() {
    let schema = schemars::schema_for!(crate::home::config::Config);
    assert_current("config.schema.json", &(serde_json::to_string_pretty(&schema).unwrap() + "\n"));
}
