//! Pi's names for the tools of other agents' templates.

use super::name_words::{has_any, words};
use crate::model::GIT_TOOL;

pub const BUILT_IN: [&str; 10] =
    ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls", "codemode", GIT_TOOL];
pub const SHELLS: [&str; 2] = ["bash", "powershell"];
pub const MCP_RESOURCE_TOOLS: [&str; 3] = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];

/// GitHub Copilot's sets, which it writes before a slash.
const COPILOT_SETS: [&str; 7] = ["read", "search", "edit", "execute", "runcommands", "web", "vscode"];

/// Words in the names of other programs' tools whose job is neither a shell's nor to change files.
const OTHER_JOBS: &str = "web webfetch websearch fetch browser url http image todo todos todowrite todoread task tasks \
    agent agents subagent subagents skill skills question ask memory plan notebook lsp codesearch mcp slash cron \
    message intercom worktree";

/// Whether a rule against this tool is kept simply because Pi has nothing like it.
pub fn is_for_other_job(written: &str) -> bool {
    let words = words(written);
    has_any(&words, OTHER_JOBS) && !has_any(&words, "shell bash terminal exec execute cmd process")
}

/// Augment's tool for deleting, which here is one use of the shell.
pub fn deletes_files(written: &str) -> bool {
    matches!(&*words(written).concat(), "removefiles" | "removefile" | "deletefile" | "deletefiles" | "delete")
}

pub fn is_mcp(name: &str) -> bool {
    name.starts_with("mcp__") || MCP_RESOURCE_TOOLS.contains(&name)
}

/// Whether `name` fits `pattern`, in which `*` is any characters, as in Pi's `--tools`.
pub fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let Some(mut name) = name.strip_prefix(start) else { return false };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    for piece in middle.split('*') {
        let Some((_, after)) = name.split_once(piece) else { return false };
        name = after;
    }
    name.ends_with(end)
}

/// The tools that do the same job and no more. A name that Pi cannot know stays as it is.
pub fn granted_by(written: &str) -> Vec<String> {
    if let Some((_, tool)) = written.strip_prefix("ext:").and_then(|selector| selector.rsplit_once('/')) {
        return vec![tool.to_owned()];
    }
    let lower = written.to_lowercase();
    let own_name = match lower.split_once('/') {
        Some((set, "*")) if COPILOT_SETS.contains(&set) => set,
        Some((set, tool)) if COPILOT_SETS.contains(&set) => tool,
        Some(_) => return vec![mcp_name(written.trim_start_matches("mcp:"))],
        None => &lower,
    };
    let tools: &[&str] = match own_name.replace(['_', '-'], "").trim_end_matches("tool") {
        "readfile" | "readmanyfiles" | "notebookread" | "view" => &["read"],
        "textsearch" | "grepsearch" | "searchfilecontent" | "searchtext" | "usages" | "grep" => &["grep"],
        "glob" | "filesearch" | "findfiles" => &["find"],
        "list" | "listdirectory" | "listdir" | "readfolder" | "ls" => &["ls"],
        "search" => &["grep", "find", "ls"],
        "codebase" | "codebaseretrieval" | "readonly" => &["read", "grep", "find", "ls"],
        "changes" => &[GIT_TOOL],
        "multiedit" | "strreplace" | "replace" | "editfile" | "edit" => &["edit"],
        "createfile" | "create" | "writefile" | "savefile" => &["write"],
        "editfiles" | "patch" | "applypatch" | "strreplaceeditor" => &["edit", "write"],
        "execute" | "shell" | "terminal" | "runcommands" | "runinterminal" | "terminalcommand" => &["bash"],
        "runshellcommand" | "launchprocess" | "execcommand" => &["bash"],
        _ if BUILT_IN.contains(&own_name) => &[own_name],
        _ => {
            let server = written.strip_prefix("mcp:").or(written.strip_prefix("mcp__")).map(str::to_owned);
            // Gemini CLI writes `mcp_server_tool`.
            let server = server.or_else(|| Some(written.strip_prefix("mcp_")?.replacen('_', "/", 1)));
            return vec![server.map_or(written.to_owned(), |server| mcp_name(&server))];
        }
    };
    tools.iter().map(|&tool| tool.to_owned()).collect()
}

/// Every tool that a rule against `written` may mean.
pub fn restricted_by(written: &str) -> Vec<String> {
    let mut tools = granted_by(written);
    match written.to_lowercase().as_str() {
        "webfetch" => tools.push("web_fetch".into()),
        "websearch" | "google_web_search" => tools.push("web_search".into()),
        _ if deletes_files(written) => tools.extend(SHELLS.map(str::to_owned)),
        _ if tools == ["bash"] => tools.push("powershell".into()),
        // OpenCode's `server_tool`.
        _ if tools == [written] && !is_mcp(written) && !BUILT_IN.contains(&written) && written.contains('_') => {
            tools.push(mcp_name(&written.replacen('_', "/", 1)));
        }
        _ => {}
    }
    tools
}

/// From `server`, `server/tool` or `server__tool`.
fn mcp_name(selector: &str) -> String {
    let name = selector.replacen('/', "__", 1).replace(|c: char| !c.is_ascii_alphanumeric() && c != '*', "_");
    if name.contains("__") || name.ends_with('*') { format!("mcp__{name}") } else { format!("mcp__{name}__*") }
}
