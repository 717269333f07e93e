use super::*;
use crate::home::config::Part;
use crate::launch::tools::{Supply, Tools, choose};
use crate::model::{ParentSetup, Permission};
use proptest::prelude::*;

fn parse(head: &str) -> Template {
    Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\nBody")).unwrap().unwrap()
}

fn chosen(head: &str, notes: &mut Vec<String>) -> Tools {
    chosen_for(&parse(head), head.contains("inherit: mcp"), notes)
}

fn chosen_for(template: &Template, has_mcp: bool, notes: &mut Vec<String>) -> Tools {
    let supply = Supply {
        parent_tools: &["read", "bash", "edit", "write"].map(String::from),
        parent: &ParentSetup::default(),
        has_own_extensions: false,
        inherits_extensions: false,
        has_mcp,
        only_narrow: false,
    };
    choose(&template.tools, &supply, notes)
}

fn tools(head: &str) -> Vec<String> {
    chosen(head, &mut Vec::new()).active.unwrap()
}

fn notes(head: &str) -> String {
    let mut notes = parse(head).notes;
    chosen(head, &mut notes);
    notes.join(" ")
}

#[test]
fn every_way_to_restrict_is_honoured() {
    for (head, expected) in [
        ("disallowed_tools: Bash, Write", "read edit"),
        ("disallowedTools:\n- Bash(rm *)\n- Edit", "read write"),
        ("Read-Only: yes", "read grep find ls"),
        ("permissionMode: plan", "read grep find ls"),
        ("permissionMode: dontAsk", "read grep find ls"),
        ("permissionMode: acceptEdits", "read bash edit write"),
        ("excludeTools: bash", "read edit write"),
        ("tools: \"\"", ""),
        (
            "permissions:\n  - action: edit\n    resource: \"*\"\n    effect: deny\n  - {action: shell, effect: deny}",
            "read",
        ),
        ("permissions:\n  deny: [\"Bash(rm *)\", Write]\n  allow: [Read]", "read edit"),
        ("permissions: [read, grep]", "read grep"),
        ("permission:\n  \"*\": deny\n  read: allow\n  bash:\n    \"git *\": allow", "read"),
        ("tools: read, bash\npermission:\n  \"*\": deny\n  read: ask", "read"),
        ("tools: { \"*\": false, ls: true }", "ls"),
        ("tools: { patch: false }", "read bash"),
        ("permission:\n  external_directory: deny", "read edit write"),
        ("hooks:\n  PreToolUse:\n    - matcher: \"Bash|Write\"\n      hooks: [{command: x}]", "read edit"),
        ("hooks:\n  PostToolUse:\n    - matcher: Bash", "read bash edit write"),
        ("tools: [search/codebase, execute/runInTerminal, edit/createFile]", "read grep find ls bash write"),
        ("tools: [read/readFile, read/problems, execute/getTerminalOutput, runTests, changes]", "read git_read"),
        ("tools: [github/*, mcp:docs, mcp__a-b__c]", ""),
        (
            "inherit: mcp\ntools: [github/*, mcp:docs, mcp__a-b__c]",
            "mcp__github__* mcp__docs__* mcp__a_b__c tool_search",
        ),
        ("inherit: mcp\ntools: [db/drop, db/read]\npermission: {db_drop: deny}", "mcp__db__read tool_search"),
        ("tools: \"*, ext:web/fetch\"", "read bash edit write"),
        ("readonly: true\ntools: read, grep, bash", "read grep"),
        ("tools:\n\twrite: false\n\tbash: no", "read edit"),
        ("tools: { read: true, grep: true, bash: false }", "grep read"),
        ("permission:\n  edit: deny\n  bash:\n    \"rm *\": deny", "read"),
        ("tools: Read Grep Bash(git add, git log)", "read grep"),
        ("tools: none", ""),
        ("tools: { edit: false }", "read bash"),
        ("tools: Read, Grep, Glob, git_read\ndisallowedTools: Read(./.env)", "find"),
        ("allowed-tools: Read, Grep", "read grep"),
        ("permission: deny", ""),
        ("permission: ask", "read bash edit write"),
        ("permission:\n  \"*\": deny\n  grep: allow", "grep"),
        ("tools: { \"*\": false }", ""),
        ("tools: WebFetch", ""),
        ("tools: \"*\"\ndisallowedTools: [write]", "read bash edit"),
        ("description: <example> never closed\ntools: ls # only this", "ls"),
        ("  name: indented\n  tools: ls", "ls"),
        ("disabled_tools:\n  - launch-process\n  - save-file", "read edit"),
        ("disabled_tools: str-replace-editor, remove-files", "read"),
        ("tools: [view, codebase-retrieval, save-file, web-fetch]", "read grep find ls write"),
        ("disallowedTools: [run_shell_command, write_file]", "read edit"),
        ("approvalMode: plan", "read grep find ls"),
        ("approvalMode: auto-edit", "read bash edit write"),
        ("kind: local\ntools: [read_many_files, search_file_content, glob, list_directory]", "read grep find ls"),
        ("tools: [ReadFileTool, replace, write_file, run_shell_command]", "read edit write bash"),
        ("tools: [read_file, run_shell_command(git status)]", "read"),
        ("inherit: mcp\ntools: [mcp_db_run_query, mcp_docs_*]", "mcp__db__run_query mcp__docs__* tool_search"),
    ] {
        assert_eq!(tools(head).join(" "), expected, "{head}");
    }
}

#[test]
fn factorys_category_of_reading_tools_is_known() {
    assert_eq!(tools("tools: read-only"), ["read", "grep", "find", "ls"]);
}

#[test]
fn a_restriction_in_unknown_words_leaves_an_agent_that_can_only_read() {
    for (head, named) in [
        ("disallowedTools: [run_terminal_cmd]", "run_terminal_cmd"),
        ("inherit: mcp\ndisallowedTools: bsh, write", "bsh"),
        ("permission: {sh: ask}", "sh"),
        ("hooks:\n  PreToolUse:\n  - matcher: RunCmd", "RunCmd"),
        ("blocked_tools:\n  - bash", "blocked_tools"),
        ("toolConfig:\n  tools: [ls]", "toolConfig"),
        ("sandbox: true", "sandbox"),
        ("access: read-only", "access"),
        ("canWrite: false", "canWrite"),
        ("allowed_commands: []", "allowed_commands"),
        ("capabilities:\n  search: true\n  shell: false", "capabilities.shell"),
        ("capabilities: {search: true, shell: false}", "capabilities.shell"),
        ("limits:\n  max_dollars: 1", "max_dollars"),
        ("read_onyl: true", "read_onyl"),
    ] {
        assert_eq!(tools(head).join(" "), "read grep find ls", "{head}");
        let said = format!("{} {}", notes(head), parse(head).warnings.join(" "));
        assert!(said.contains("It can only read") && said.contains(named), "{head}: {said}");
    }
    for head in [
        "disallowedTools: WebFetch, Task, TodoWrite, NotebookEdit, AskUserQuestion, mcp__slack",
        "tools: { webfetch: false, github_*: false }",
        "tools: read, bash, edit, write\ndisallowedTools: jira",
        "blocked_tools: []\nsandbox: false\ncan_write: true\nrestrictions:",
        "max_tokens: 4000\nallow_delegation: false\nmaxSubagentDepth: 1\nuser-invocable: false",
        "metadata:\n  author: me\n  summary: Knows its limits, tools: all\nrole: Writes, max: effort",
    ] {
        assert_eq!(tools(head).join(" "), "read bash edit write", "{head}");
    }
}

fn codex(text: &str) -> Result<Option<Template>> {
    Template::parse(Path::new("scout.toml"), text)
}

#[test]
fn a_codex_agent_is_read() {
    let text = r#"
        name = "pr_scout"
        description = "Maps \"the\" code: C# #1, \u00e9"
        nickname_candidates = ["Atlas"]
        model = "gpt-5.4"
        model_reasoning_effort = "high"
        developer_instructions = """
Look first.
---
name: other"""
    "#;
    let template = codex(text).unwrap().unwrap();
    assert_eq!((&*template.name, &*template.description), ("pr_scout", "Maps \"the\" code: C# #1, é"));
    assert_eq!((template.model.as_deref(), template.thinking.as_deref()), (Some("gpt-5.4"), Some("high")));
    assert_eq!(template.body, "Look first.\n---\nname: other");
    assert_eq!((template.tools, template.notes, template.warnings), Default::default());
    assert_eq!(codex("developer_instructions = 'x'").unwrap().unwrap().name, "scout");
    assert_eq!(codex("[project]\nname = 'not-an-agent'").unwrap(), None);
}

#[test]
fn what_restricts_a_codex_agent_is_honoured() {
    let read = |keys: &str| codex(&format!("developer_instructions = 'x'\n{keys}")).map(Option::unwrap);
    for (keys, active, asked) in [
        ("sandbox_mode = 'read-only'", "read grep find ls git_read", ""),
        (
            "sandbox_mode = 'workspace-write'\n[sandbox_workspace_write]\nnetwork_access = false",
            "read bash edit write",
            "bash powershell",
        ),
        ("sandbox_mode = 'danger-full-access'\napproval_policy = 'never'", "read bash edit write", ""),
        ("approval_policy = 'untrusted'", "read bash edit write", "bash edit powershell write"),
        ("[features]\nshell_tool = false\nundo = false", "read edit write", ""),
        ("web_search = 'disabled'\n[tools]\nview_image = true", "read bash edit write", ""),
        ("[shell_environment_policy]\ninherit = 'none'", "read grep find ls", ""),
        ("default_permissions = 'locked'", "read grep find ls", ""),
    ] {
        let tools = chosen_for(&read(keys).unwrap(), false, &mut Vec::new());
        assert_eq!([tools.active.unwrap().join(" "), tools.call_rules.asked.join(" ")], [active, asked], "{keys}");
    }
    let narrowed = read("[[skills.config]]\npath = 'a'\nenabled = false\n[mcp_servers.db]\nenabled = false").unwrap();
    assert_eq!(narrowed.loading.inherit, [(Part::Skills, false)].into());
    assert_eq!(chosen_for(&narrowed, true, &mut Vec::new()).denied, ["mcp__db__*"]);
    for (keys, why) in [("sandbox_mode = true", "sandbox_mode is true"), ("\nmodel = gpt", "line 3 is not TOML")] {
        assert!(read(keys).unwrap_err().to_string().starts_with(why), "{keys}");
    }
}

#[test]
fn a_restriction_that_cannot_be_read_is_refused() {
    for head in [
        "permission:\n  edit: deny\n  bash:\n    *: deny",
        "disallowedTools:\n  bash: true",
        "disallowedTools: bash: true",
        "permissions:\n  bash: sometimes",
        "permissions:\n  - action: edit",
        "permissionMode: careful",
        "hooks:\n  PreToolUse:\n    - hooks: [{command: x}]",
        "hooks:\n  PreToolUse:\n    - matcher: \"[BE].+\"",
        "toolBudget: few",
        "disable: perhaps",
        "inherit: [tools]",
        "runner:\n  type: external-cli",
        "machine: sandbox-1",
        "kind: remote",
        "approvalMode: careful",
        "blocked_paths: [.env]",
        "constraints:\n  forbidden_paths:\n    - secrets/**",
        "description: x\n\u{1b}[32mreadonly: true\u{1b}[0m",
        "description: x\n\u{200b}readonly: true",
        "description: x\nreadonly：true",
        "readonly = true",
    ] {
        assert!(Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\n")).is_err(), "{head}");
    }
}

#[test]
fn what_is_narrowed_further_or_has_no_effect_is_noted() {
    for (head, expected) in [
        ("tools:", "Its `tools` has no value, which counts as absent. Write `tools: []` for none."),
        ("disallowedTools: Task, write", "Forbidding Task does nothing: the agent has no such tool."),
        ("disallowedTools: Bash(rm *)", "Left out bash: a rule for some of a tool's uses cannot be enforced."),
        ("permission:\n  bash:\n    \"*\": deny\n    \"rm *\": deny", ""),
        ("hooks:\n  PreToolUse:\n  - matcher: Bash", "Its hooks are not run. Left out bash: a hook guards it."),
        ("tools: read, github/search", "Left out github/search: the agent has no such tool."),
    ] {
        assert_eq!(notes(head), expected, "{head}");
    }
}

#[test]
fn calls_that_need_a_yes_are_known() {
    let rules = |head| chosen(head, &mut Vec::new()).call_rules;
    for (head, expected) in [
        ("permission: ask", "bash edit read write"),
        ("permission: {\"*\": ask, read: allow}", "bash edit write"),
        ("permission:\n  edit: ask", "edit write"),
        ("permission:\n  bash:\n    \"*\": allow\n    git push: ask", "bash powershell"),
        ("permission: {external_directory: ask}", "bash powershell"),
        ("permissionMode: manual", "bash edit powershell write"),
        ("approvalMode: default", "bash edit powershell write"),
        ("permission: allow", ""),
    ] {
        assert_eq!(rules(head).asked.join(" "), expected, "{head}");
    }
    let all = rules("permission: {doom_loop: deny}\ntoolBudget: {\"soft\":4,\"hard\":6}\ntoolTimeoutMs: 1500");
    assert_eq!((all.repeated, all.max_calls, all.command_seconds), (Permission::Deny, Some(6), Some(1.5)));
}

#[test]
fn every_way_to_turn_it_off_is_honoured() {
    for (head, expected) in [
        ("disable: yes", Availability::Off("disable: true")),
        ("Disabled: true", Availability::Off("disabled: true")),
        ("enabled: false", Availability::Off("enabled: false")),
        ("infer: false", Availability::NotForModels("infer: false")),
        ("infer: false\ndisable-model-invocation: false", Availability::Listed),
        ("disable_model_invocation: true", Availability::NotForModels("disable-model-invocation: true")),
        ("mode: primary", Availability::NotForModels("mode: primary")),
        ("hidden: true", Availability::Unlisted),
        ("mode: subagent\nenabled: true", Availability::Listed),
    ] {
        assert_eq!(parse(head).availability, expected, "{head}");
    }
}

#[test]
fn switches_say_what_is_inherited() {
    let inherited = |head| {
        let inherit = parse(head).loading.inherit;
        Part::ALL
            .map(|part| inherit.get(&part).map_or('?', |&on| if on { 'y' } else { 'n' }))
            .iter()
            .collect::<String>()
    };
    for (head, context_skills_extensions_mcp) in [
        ("inherit: true", "yyyy"),
        ("inherit: Context, mcp", "ynny"),
        ("inherit: true\nextensions: false", "yynn"),
        ("inherit: true\nisolated: true", "nnnn"),
        ("extensions: [\"*\", ./a.ts]\nskills: none", "?nyy"),
        ("extensions:\ninheritSkills: true\ninheritProjectContext: true", "yyn?"),
        ("extensions: []\nskills: a", "????"),
    ] {
        assert_eq!(inherited(head), context_skills_extensions_mcp, "{head}");
    }
    assert_eq!(parse("inherit: true\nomitClaudeMd: true").loading.context_files, Some(false));
}

#[test]
fn a_misspelt_key_is_named_with_the_right_one() {
    for (head, meant) in [("read_onyl: true", "readonly"), ("tool: ls", "tools"), ("limits:\n  costUSS: 1", "costUsd")]
    {
        assert!(parse(head).warnings[0].ends_with(&format!("Did you mean {meant}?")), "{head}");
    }
    let foreign = "color: red\nmemory: user\ntemperature: 0\ntarget: vscode\nasync: true\nmodels: [a]\nagents: []";
    assert_eq!(parse(foreign).warnings, [""; 0]);
}

#[test]
fn a_command_is_read_as_the_shell_would_get_it() {
    for (written, command) in [
        ("npm test", "npm test"),
        ("[ -f a ] && echo 'b #1: c'", "[ -f a ] && echo 'b #1: c'"),
        ("[ -f a ]", "[ -f a ]"),
        ("\"$HOME/t\" --all", "\"$HOME/t\" --all"),
        ("'make: all' # why", "make: all"),
        ("|\n  a\n  b", "a\nb"),
        ("false", ""),
        ("\"false\"", "false"),
    ] {
        assert_eq!(parse(&format!("check: {written}")).check.unwrap(), command);
    }
}

#[test]
fn lists_that_yaml_rejects_are_still_lists() {
    for head in ["extensions: [@a/b, c.ts]", "extensions:\n  - @a/b # why\n  - c.ts", "extensions: '@a/b', 'c.ts'"] {
        assert_eq!(parse(head).loading.extensions.unwrap(), ["@a/b", "c.ts"], "{head}");
    }
}

#[test]
fn prose_runs_on_but_not_into_an_unknown_key() {
    let template =
        parse("description: \"Quoted\" start, C# #1.\nuser: hi\nmore\ncolor: red\n  shade: dark\nhint: 'It''s'");
    assert_eq!((&*template.description, &*template.hint), ("\"Quoted\" start, C# #1. user: hi more", "It's"));
}

#[test]
fn limits_are_read_in_each_spelling_and_wrong_ones_are_refused() {
    let limits = parse("limits:\n  costUsd: 0.5\nwall_clock_seconds: 60\nlimits.inactivitySeconds: 0").limits;
    assert_eq!(
        (limits.cost_usd, limits.wall_clock_seconds, limits.inactivity_seconds),
        (Some(0.5), Some(60.0), Some(0.0))
    );
    for head in [
        "max_turns: 3",
        "maxTurns: 3",
        "limits:\n  turns: 3",
        "steps: 3",
        "runConfig: {max_turns: 3}",
        "turns: 0\nmaxSteps: 3",
    ] {
        assert_eq!(parse(head).limits.turns, Some(3), "{head}");
    }
    for head in ["timeoutMs: 90000", "timeout_mins: 1.5", "runConfig:\n  max_time_minutes: 1.5"] {
        assert_eq!(parse(head).limits.wall_clock_seconds, Some(90.0), "{head}");
    }
    for head in ["costUsd: lots", "thinking: lots", "readonly: maybe", "tools: a\ntools: b", "launcher: [\"a\", @b"] {
        assert!(Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\n")).is_err(), "{head}");
    }
}

/// Each of these once took minutes.
#[test]
fn the_longest_front_matter_is_read() {
    for filler in ["\n".repeat(250_000), "\nx: y".repeat(50_000), format!("\n{}: y", "x".repeat(250_000))] {
        assert_eq!(tools(&format!("description: d{filler}\ntools: ls")), ["ls"]);
    }
}

proptest! {
    #![proptest_config(text::seeded(400))]

    #[test]
    fn no_description_disturbs_its_neighbours(description in "[ -~é語]{0,60}(\n( [ -~]{0,20}|user: [ -~]{0,20}|)){0,3}") {
        let template = parse(&format!("name: n\ndescription: {description}\ntools: ls\nthinking: low"));
        prop_assert_eq!(template.tools, parse("tools: ls").tools);
        prop_assert_eq!((&*template.name, template.thinking.as_deref(), &*template.body), ("n", Some("low"), "Body"));
    }

    #[test]
    fn any_text_is_read_or_refused(head in "((tools|limits|launcher|name|x):|[-\\[\\]{}\"'#|>&*, \t\n語a1]){0,30}") {
        let outcome = Template::parse(Path::new("t.md"), &format!("---\n{head}\n---\nBody"));
        prop_assert!(!matches!(outcome, Ok(None)));
    }
}
