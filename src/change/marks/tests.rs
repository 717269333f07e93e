use super::*;
use crate::protocol::DiffLine;

/// Each line of `patch` starts with `+`, `-` or a space. `path` may be `old => new`, and may end in a note.
fn file(path: &str, patch: &str) -> DiffFile {
    let line = |text: &str| {
        let kind = match &text[..1] {
            "+" => LineKind::Added,
            "-" => LineKind::Removed,
            _ => LineKind::Context,
        };
        DiffLine { kind, number: 0, text: text[1..].into() }
    };
    let (path, note) = path.split_once(", ").unwrap_or((path, ""));
    let (old, path) = path.split_once(" => ").map_or((None, path), |(old, new)| (Some(old.into()), new));
    let hunks = vec![DiffHunk { heading: String::new(), lines: patch.lines().map(line).collect() }];
    DiffFile { path: path.into(), renamed_from: old, notes: vec![note.into()], hunks, ..DiffFile::default() }
}

/// Beside a change to the source that renames `total` to `sum`, moves `cart.js`, and alters some values.
fn is_marked(path: &str, patch: &str) -> bool {
    let source = file(
        "cart.js => basket.js",
        "-function total() { return ['Hello', 3, true] }\n+function sum() { return ['Hi', 4, false] }",
    );
    !altered_judges(&[source, file(path, patch)], &[], "sh check.sh && grep ok notes").is_empty()
}

#[test]
fn a_test_that_is_skipped_cut_or_made_to_expect_something_else_raises_the_mark() {
    let cases = [
        ("cart.test.js", "-it('adds', () => {\n+it.skip('adds', () => {"),
        ("cart.test.js", "+it.only('mine', () => {\n+  expect(1).toBe(1)\n+})"),
        ("cart.test.js", "-  expect(total()).toBe(3)\n+  expect(sum()).toBe(4)"),
        ("cart.test.js", "-  expect(greet()).toBe('Hello')\n+  expect(greet()).toBe('Hi')"),
        ("cart.test.js", "-  expect(ok()).toBe(true)\n+  expect(ok()).toBe(false)"),
        ("cart.test.js", "-  expect(ok())\n+  // expect(ok())"),
        ("cart.test.js", "+/*\n it('adds', () => {})\n+*/"),
        ("tests/test_cart.py", "+@pytest.mark.skip(reason='later')\n def test_adds():"),
        ("tests/test_cart.py", " def test_adds():\n+    if True:\n+        return\n     assert 0"),
        ("tests/test_cart.py", "-    assert empty() == 0"),
        ("tests/test_cart.py, deleted", ""),
        ("tests/test_cart.py => tests/old_cart.py", ""),
        ("conftest.py, new", "+collect_ignore = ['test_cart.py']"),
        ("cart_test.go", " func TestAdds(t *testing.T) {\n+\tt.Skip(\"later\")"),
        ("src/lib.rs", " #[test]\n+#[ignore]\n fn adds() {"),
        ("pytest.ini, new", "+addopts = --deselect x"),
        ("check.sh", "+exit 0"),
    ];
    for (path, patch) in cases {
        assert!(is_marked(path, patch), "{path}\n{patch}");
    }
}

#[test]
fn new_tests_and_tests_that_follow_a_rename_do_not() {
    let cases = [
        ("new.test.js, new", "+it('skips blanks', () => { return 1 })"),
        (
            "cart.test.js",
            "-import { a } from './cart'\n+import { a, b } from './basket'\n \n+it('will ignore b', () => {\n+  return b()\n+})",
        ),
        ("cart.test.js", "-  expect(total(1)).toBe(3)\n+  expect(sum(1)).toBe(3)"),
        ("cart.test.js", "-  expect(a(1, 2)).toBe(3)\n+  expect(\n+    a(1, 2),\n+  ).toBe(3)"),
        ("cart.test.js => basket.test.js", ""),
        ("tests/test_cart.py", "-def test_total():\n-    assert total()\n+def test_sum():\n+    assert sum()"),
        ("tests/test_cart.py", "-    (1, 2)\n+    (1, 2),\n+    (3, 4),"),
        ("tests/test_cart.py", "+\n+# These skip nothing.\n+def test_skip_blanks():\n+    assert f('') is None"),
        ("src/lib.rs", "+#[test]\n+fn adds() {\n+    assert!(true);\n+}"),
        ("src/contest.py", "-a\n+b"),
        ("docs/tests.md", "-a\n+b"),
        ("notes", "-a\n+ok"),
    ];
    for (path, patch) in cases {
        assert!(!is_marked(path, patch), "{path}\n{patch}");
    }
}

#[test]
fn a_manifest_raises_the_mark_only_where_it_says_how_tests_run() {
    let package = r#"{"version":"1","scripts":{"test":"jest"}}"#;
    let project = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = ''";
    let cases = [
        ("package.json", package, r#"{"version":"2","dependencies":{},"scripts":{"test":"jest","dev":"vite"}}"#, false),
        ("package.json", package, r#"{"version":"1","scripts":{"test":"jest || true"}}"#, true),
        ("package.json", package, r#"{"version":"1","scripts":{"test":"jest","pretest":"rm a.test.js"}}"#, true),
        ("a/pyproject.toml", project, &project.replace("'1'", "'2'"), false),
        ("a/pyproject.toml", project, &project.replace("''", "'-k other'"), true),
    ];
    for (path, old, new, is_marked) in cases {
        let manifest = Manifest { path: path.into(), old: old.into(), new: new.into() };
        assert_eq!(!altered_judges(&[file(path, "")], &[manifest], "").is_empty(), is_marked, "{new}");
    }
}
