//! Codex's agents, which are TOML files. Their keys are translated into front matter, and read like any other.

use super::front_matter::{FrontMatter, flag, word};
use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value, json};

/// Any other TOML file among the templates is not meant as one.
const TELLING_KEYS: [&str; 4] = ["developer_instructions", "sandbox_mode", "description", "model"];

/// `None` if the text is not an agent.
pub fn read(text: &str, is_known: fn(&str) -> bool, notes: &mut Vec<String>) -> Result<Option<FrontMatter>> {
    let mut keys: Map<String, Value> = toml::from_str(text).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| text.floor_char_boundary(span.start))].split('\n').count();
        anyhow!("line {line} is not TOML ({}); fix it", error.message())
    })?;
    if !TELLING_KEYS.iter().any(|key| keys.contains_key(*key)) {
        return Ok(None);
    }
    let body = match keys.remove("developer_instructions") {
        Some(value) => value.as_str().context("developer_instructions is not text; put it in quotes")?.to_owned(),
        None => String::new(),
    };
    if body.trim().is_empty() {
        notes.push("It has no developer_instructions, so it gets no instructions of its own.".into());
    }
    translate_tools(&mut keys, notes)?;
    translate_skills(&mut keys, notes);
    if let Some(effort) = keys.remove("model_reasoning_effort") {
        keys.insert("effort".into(), if effort == "none" { "off".into() } else { effort });
    }
    FrontMatter::of_values(keys, body.trim(), is_known).map(Some)
}

fn translate_tools(keys: &mut Map<String, Value>, notes: &mut Vec<String>) -> Result<()> {
    let mut permission: Map<_, _> = narrowed_servers(keys).map(|name| (format!("mcp:{name}"), json!("deny"))).collect();
    let mut take_word = |key: &str| keys.remove(key).map(|value| word(&value).to_lowercase().replace('_', "-"));
    let (sandbox, approval, search) =
        (take_word("sandbox_mode"), take_word("approval_policy"), take_word("web_search"));
    match approval.as_deref() {
        None | Some("never" | "on-request" | "on-failure") => {}
        Some("untrusted") => permission.extend(["bash", "edit"].map(|tool| (tool.to_owned(), json!("ask")))),
        Some(other) => bail!("approval_policy is {other}; use untrusted, on-request or never"),
    }
    if search.as_deref() == Some("disabled") {
        permission.insert("websearch".into(), json!("deny"));
    }
    // In these tables `true` adds a feature of Codex's own, and takes nothing away.
    for table in ["tools", "features"] {
        let Some(Value::Object(switches)) = keys.get(table).cloned() else { continue };
        keys.remove(table);
        let off = switches.into_iter().filter(|(_, value)| flag(value) == Some(false)).map(|(name, _)| name);
        let tools = off.filter(|name| table == "tools" || name == "shell_tool");
        permission.extend(tools.map(|name| (name, json!("deny"))));
    }
    match sandbox.as_deref() {
        None | Some("danger-full-access") => {}
        Some("read-only") => {
            keys.insert("readonly".into(), json!(true));
            // In Codex it would run git in a shell that cannot write.
            keys.entry("tools").or_insert(json!(["read", "grep", "find", "ls", crate::model::GIT_TOOL]));
        }
        Some("workspace-write") => {
            permission.insert("external_directory".into(), json!("ask"));
            keys.remove("sandbox_workspace_write");
            notes.push(
                "There is no sandbox for workspace-write, so each shell command and each path outside its folder \
                 waits for the user's yes. Without sandbox_mode nothing waits."
                    .into(),
            );
        }
        Some(other) => bail!("sandbox_mode is {other}; use read-only, workspace-write or danger-full-access"),
    }
    if !permission.is_empty() && keys.insert("permission".into(), permission.into()).is_some() {
        bail!("permission is not a key of Codex's, and clashes with those that are; remove it");
    }
    Ok(())
}

/// The MCP servers that it turns off, or some of whose tools.
fn narrowed_servers(keys: &Map<String, Value>) -> impl Iterator<Item = &String> {
    let is_narrowed = |server: &Value| {
        server["enabled"] == false || ["enabled_tools", "disabled_tools"].iter().any(|key| server.get(key).is_some())
    };
    let servers = keys.get("mcp_servers").and_then(Value::as_object).into_iter().flatten();
    servers.filter(move |(_, server)| is_narrowed(server)).map(|(name, _)| name)
}

/// Codex turns single skills off. Here the agent then gets none.
fn translate_skills(keys: &mut Map<String, Value>, notes: &mut Vec<String>) {
    let Some(Value::Object(skills)) = keys.get("skills").cloned() else { return };
    keys.remove("skills");
    let entries = skills.get("config").and_then(Value::as_array);
    if entries.is_none_or(|entries| entries.iter().any(|entry| entry["enabled"] == false)) {
        keys.insert("skills".into(), json!(false));
        notes.push("It turns some skills off, so it gets none.".into());
    } else {
        notes.push("Its skills.config is not loaded. Name those skills as skills = [\"a\", \"b\"].".into());
    }
}
