//! The Python tools that only pre-commit installs. Each is run by itself, since other hooks rewrite files.

use super::part::quoted;
use super::project::Project;
use serde_json::Value;
use std::path::Path;

/// Goes before this package's program, to run it at the version and with the plugins that its hook has.
pub fn prefix_for(project: &Project, package: &str) -> Option<String> {
    let text = project.at(Path::new("")).text(".pre-commit-config.yaml");
    let settings: Value = serde_saphyr::from_str(&text).ok()?;
    let source = settings["repos"].as_array()?.iter().find(|source| package_of(source) == Some(package))?;
    let tool = version_of(source, &text).map_or(package.into(), |version| format!("{package}=={version}"));
    let plugins = source["hooks"][0]["additional_dependencies"].as_array().into_iter().flatten();
    let plugins: String = plugins.filter_map(Value::as_str).map(|name| format!(" --with {}", quoted(name))).collect();
    Some(format!("uv run --no-project --with {tool}{plugins}"))
}

fn package_of(source: &Value) -> Option<&str> {
    let name = source["repo"].as_str()?.rsplit('/').next()?;
    Some(name.trim_end_matches(".git").trim_end_matches("-pre-commit").trim_start_matches("mirrors-"))
}

/// A revision that is frozen to a commit has its version in a comment.
fn version_of<'a>(source: &Value, text: &'a str) -> Option<&'a str> {
    let (address, revision) = (source["repo"].as_str()?, source["rev"].as_str()?);
    let line = text.lines().skip_while(|line| !line.contains(address)).find(|line| line.contains(revision))?;
    let mut words = line.split([' ', '"', '\'']).map(|word| word.trim_start_matches('v'));
    words.find(|word| word.split('.').all(|number| number.parse::<u32>().is_ok()))
}
