//! Breaks the source in a check's worktree, and leaves its tests and tools whole. A check that still passes does not
//! read that source.

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

const SOURCE: &str = "py pyx js jsx mjs cjs ts tsx mts cts vue svelte rs go c cc cpp cxx h hpp java kt scala swift cs rb \
    php lua pl ex exs erl hs ml zig dart r jl sh";
/// As words in a path. If one of these broke, the check would fail wherever it takes the source from.
const TESTS_AND_TOOLS: &str = "test tests spec specs conftest e2e fixtures testdata mocks config conf setup noxfile \
    tasks manage build gulpfile scripts tools bench benches examples docs";
/// No language reads this.
const NONSENSE: &str = ")]} spoiled by offshoot init \"\n";

fn is_source(path: &Path) -> bool {
    path.extension().and_then(|end| end.to_str()).is_some_and(|end| SOURCE.split(' ').any(|known| known == end))
}

fn is_test_or_tool(path: &Path) -> bool {
    let text = path.to_string_lossy().to_lowercase();
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
        || text.split(|c: char| !c.is_alphanumeric()).any(|word| TESTS_AND_TOOLS.split(' ').any(|known| known == word))
}

/// `files` are those in git, relative to `folder`. Returns how many it has spoiled.
pub fn spoil(folder: &Path, files: &[PathBuf]) -> Result<usize> {
    // A write through a link could reach the checkout.
    let is_plain = |path: &Path| folder.join(path).symlink_metadata().is_ok_and(|found| found.is_file());
    let source: Vec<_> =
        files.iter().filter(|path| is_source(path) && !is_test_or_tool(path) && is_plain(path)).collect();
    for file in source.iter().map(|path| folder.join(path)) {
        std::fs::write(&file, NONSENSE).with_context(|| format!("Cannot write {}", file.display()))?;
    }
    Ok(source.len())
}

#[test]
fn only_the_source_is_spoiled() {
    let source = ["src/shop/__init__.py", "cart.js", "src/contest.rs", "cmd/main.go"];
    let others =
        ["tests/helper.py", "test_cart.py", "cart.test.ts", "vite.config.js", "setup.py", ".ci/run.sh", "Makefile"];
    for path in source.iter().chain(&others) {
        assert_eq!(is_source(path.as_ref()) && !is_test_or_tool(path.as_ref()), source.contains(path), "{path}");
    }
}
