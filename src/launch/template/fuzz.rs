//! Real templates, damaged at random. Not part of the usual tests: `npm run fuzz`.

use super::Template;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::path::Path;
use std::time::{Duration, Instant};

const PIECES: &str = "\n§\n  §\n- §\n---\n§\t§: §#§ #§\"§'§[§]§{§}§(§)§,§|§>-§&a §*a §<<: §!!binary §? §\\§\0§語§İ§\u{85}§\u{a0}\
    §\u{2028}§\u{feff}§<example>§</example>§\nuser: x§-1§1e999§.nan§99999999999999999999§null§true§*§mcp__§Bash(§/\
    §\ndescription: §\ntools: §\npermission: §\npermissions: §\nhooks: §\nlimits: §\nlauncher: §\ncheck: §\nmodel: \
    §\ninherit: §\nextensions: §\nskills: §\ntimeoutMs: §\nmaxTurns: §\ncostUsd: §\nisolation: §\ndisallowedTools: ";
/// What `read_text` lets through.
const MAX_BYTES: usize = 256 * 1024;

fn corpus() -> Vec<String> {
    let files = ["tests/fixtures/templates", "src/launch/built_in"].into_iter().flat_map(std::fs::read_dir).flatten();
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

#[test]
#[ignore = "runs for minutes"]
fn fuzz_front_matter() {
    let piece = prop_oneof![9 => select(Vec::from_iter(PIECES.split('§'))).prop_map(str::to_owned), 1 => ".{0,4}"];
    let repeats = prop_oneof![2000 => Just(1), 100 => 2..200usize, 1 => Just(MAX_BYTES)];
    let edits = prop::collection::vec((any::<Index>(), prop_oneof![Just(0), 0..20usize], piece, repeats), 1..10);
    crate::wording::text::fuzz((select(corpus()), edits), |(mut text, edits)| {
        for (at, removed, piece, repeats) in edits {
            let start = text.floor_char_boundary(at.index(text.rfind("\n---").unwrap_or(text.len()) + 1));
            let room = MAX_BYTES.saturating_sub(text.len()) / piece.len().max(1);
            text.replace_range(start..text.floor_char_boundary(start + removed), &piece.repeat(repeats.min(room)));
        }
        let began = Instant::now();
        if let Ok(Some(template)) = Template::parse(Path::new("t.md"), &text) {
            assert!(!template.name.contains('\n') && !template.description.contains('\n'));
            let limits = template.limits;
            let mut amounts =
                [limits.wall_clock_seconds, limits.inactivity_seconds, limits.cost_usd].into_iter().flatten();
            assert!(amounts.all(|amount| amount.is_finite() && amount >= 0.0), "{limits:?}");
        }
        assert!(began.elapsed() < Duration::from_secs(20), "it hangs on {text:?}");
    });
}
