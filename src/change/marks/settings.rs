//! The files that say how tests are run.

use super::Manifest;
use serde_json::Value;
use std::path::Path;

/// The starts of the names of files in which any edit can alter the check.
const SETTINGS: [&str; 18] = [
    "pytest.ini",
    "tox.ini",
    "noxfile",
    "setup.cfg",
    ".coveragerc",
    "jest.",
    "vitest.",
    "vite.config",
    ".mocharc",
    "karma.",
    "playwright.",
    "cypress.",
    "tsconfig",
    "nextest.toml",
    "makefile",
    "justfile",
    "phpunit.",
    ".rspec",
];

/// Manifests mostly change for a dependency or a version. Only these parts of them are about the check.
const TEST_PARTS: [(&str, &str); 4] = [
    ("package.json", "/scripts /jest /mocha /ava /c8 /nyc /vitest /eslintConfig"),
    ("composer.json", "/scripts"),
    ("pyproject.toml", "/tool/pytest /tool/coverage /tool/tox /tool/mypy /tool/pyright /tool/ruff /tool/poe"),
    (
        "Cargo.toml",
        "/test /lib /lints /package/autotests /workspace/default-members /workspace/exclude /workspace/lints",
    ),
];

const SCRIPT_ENDINGS: [&str; 9] = [".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".ps1"];

pub fn is_settings(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    SETTINGS.iter().any(|start| name.starts_with(start))
}

pub fn is_manifest(path: &Path) -> bool {
    TEST_PARTS.iter().any(|(name, _)| path.ends_with(name))
}

/// Whether the check's command runs this file as a script.
pub fn is_run_by(check: &str, path: &Path) -> bool {
    let is_script = |word: &&str| word.starts_with("./") || SCRIPT_ENDINGS.iter().any(|end| word.ends_with(end));
    let words = check.split(|letter: char| letter.is_whitespace() || ";&|<>()'\"".contains(letter));
    let mut scripts = words.filter(is_script).map(|word| word.trim_start_matches("./"));
    scripts.any(|script| !script.is_empty() && path.ends_with(script))
}

/// A manifest that cannot be read counts as altered.
pub fn alters_tests(manifest: &Manifest) -> bool {
    let parse = |text: &str| -> Option<Value> {
        let text = text.trim_start_matches('\u{feff}');
        let is_toml = manifest.path.extension().is_some_and(|end| end == "toml");
        if is_toml { toml::from_str(text).ok() } else { serde_json::from_str(text).ok() }
    };
    let Some((old, mut new)) = parse(&manifest.old).zip(parse(&manifest.new)) else { return true };
    forget_new_scripts(&old, &mut new);
    let parts = TEST_PARTS.iter().filter(|(name, _)| manifest.path.ends_with(name));
    parts.flat_map(|(_, parts)| parts.split(' ')).any(|part| old.pointer(part) != new.pointer(part))
}

/// A new script does not run in the check, unless it runs before or after one that was there.
fn forget_new_scripts(old: &Value, new: &mut Value) {
    let Some(scripts) = new.get_mut("scripts").and_then(Value::as_object_mut) else { return };
    let was_there = |name: &str| old.get("scripts").is_some_and(|scripts| scripts.get(name).is_some());
    let is_hook = |name: &str| name.strip_prefix("pre").or(name.strip_prefix("post")).is_some_and(was_there);
    scripts.retain(|name, _| was_there(name) || is_hook(name));
}
