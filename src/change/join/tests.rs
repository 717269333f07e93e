//! Each case is a file as git marks it, written with `<`, `|`, `=` and `>` on lines of their own. With no `|`, the
//! base is empty.

use super::*;

fn joined(name: &str, short: &str) -> Option<Joined> {
    let mut ours = String::new();
    let mut theirs = String::new();
    let mut marked = String::new();
    let mut part = '>';
    for line in short.split_inclusive('\n') {
        let Some(sign) = "<|=>".chars().find(|sign| line.trim_end() == sign.to_string()) else {
            ours += if "<>".contains(part) { line } else { "" };
            theirs += if "=>".contains(part) { line } else { "" };
            marked += line;
            continue;
        };
        if sign == '=' && part == '<' {
            marked += &format!("{}\n", "|".repeat(MARKER_SIZE));
        }
        marked += &format!("{}\n", sign.to_string().repeat(MARKER_SIZE));
        part = sign;
    }
    join(Path::new(name), &Versions { ours: &ours, theirs: &theirs, marked: &marked })
}

#[track_caller]
fn gives(name: &str, marked: &str, expected: &str) {
    assert_eq!(joined(name, marked).map(|joined| joined.text).as_deref(), Some(expected));
}

/// Both insertions are kept as they are, ours first.
#[track_caller]
fn keeps_both(name: &str, above: &str, ours: &str, theirs: &str, below: &str) {
    gives(name, &format!("{above}<\n{ours}=\n{theirs}>\n{below}"), &[above, ours, theirs, below].concat());
}

/// Neither order of the sides is joined.
#[track_caller]
fn refuses(name: &str, above: &str, one: &str, other: &str, below: &str) {
    for (ours, theirs) in [(one, other), (other, one)] {
        let text = joined(name, &format!("{above}<\n{ours}=\n{theirs}>\n{below}")).map(|joined| joined.text);
        assert_eq!(text, None);
    }
}

#[test]
fn changelog_lines_are_joined_and_their_place_is_told() {
    let joined = joined("CHANGES.rst", "Next\n----\n\n<\n-   One\n    more.\n=\n-   Two.\n>\n-   Old.\n").unwrap();
    assert_eq!(joined.text, "Next\n----\n\n-   One\n    more.\n-   Two.\n-   Old.\n");
    assert_eq!(joined.places, [4..=6]);
    gives("NEWS", "New\n\n<\n- a\n\n=\n- b\n\n>\nOld\n", "New\n\n- a\n- b\n\nOld\n");
    keeps_both("a.md", "- x\r\n", "- a\r\n", "- b\r\n", "");
    gives("a.md", "<\n- a\n- same\n=\n- same\n- b\n>\n", "- a\n- same\n- b\n");
}

#[test]
fn prose_stays_under_its_own_heading() {
    let both_start_one = "<\n## Next\n\n- a\n\n=\n## Next\n\n- b\n\n>\n## 1.0\n";
    gives("CHANGELOG.md", both_start_one, "## Next\n\n- a\n- b\n\n## 1.0\n");
    gives("CHANGELOG.md", "## Next\n<\n## 1.1\n=\n- b\n>\n- old\n", "## Next\n- b\n## 1.1\n- old\n");
    let two_headings = "<\n### Added\n- a\n### Fixed\n- f\n=\n### Added\n- b\n>\n";
    gives("CHANGELOG.md", two_headings, "### Added\n- a\n- b\n### Fixed\n- f\n");
    keeps_both("api.rst", "", ".. auto:: A\n   :members:\n\n", ".. auto:: B\n   :members:\n\n", "");
    refuses("a.md", "1. x\n", "2. a\n", "2. b\n", "");
    refuses("a.md", "", "[x]: a\n", "[x]: b\n", "");
    refuses("a.md", "- old\n", "  goes on\n- a\n", "- b\n", "");
}

#[test]
fn an_entry_stays_in_its_list_when_the_other_side_starts_a_paragraph() {
    let marked = ":param x: x\n<\n:param a: a\n\n.. note::\n    New.\n=\n:param b: b\n>\n";
    gives("a.rst", marked, ":param x: x\n:param a: a\n:param b: b\n\n.. note::\n    New.\n");
    gives("a.md", "- x\n<\n\nText.\n=\n- b\n\nMore.\n>\n", "- x\n- b\n\nText.\n\nMore.\n");
    keeps_both("a.md", "- x\n", "- a\n\n  goes on\n", "- b\n", "");
}

#[test]
fn imports_are_joined_in_order_and_once() {
    let marked = "import abc\n<\nimport os\nimport sys\n=\nimport json\nimport os\n>\n";
    gives("a.py", marked, "import abc\nimport json\nimport os\nimport sys\n");
    gives("a.go", "import (\n<\n\t\"os\"\n=\n\t\"fmt\"\n>\n)\n", "import (\n\t\"fmt\"\n\t\"os\"\n)\n");
    keeps_both("a.ts", "", "export { z } from './a';\n", "export * from './b';\n", "");
    keeps_both("a.rs", "", "pub mod a;\n", "mod b;\n", "");
    refuses("a.py", "", "from a import load\n", "from b import x, load\n", "");
    refuses("a.js", "", "import { load } from 'a';\n", "function load() {}\n", "");
}

#[test]
fn whole_functions_and_tests_are_joined() {
    keeps_both("a.py", "x = 1\n", "\n\n@mark\ndef a():\n    return 1\n", "\n\n@mark\ndef b():\n    return 1\n", "");
    keeps_both("a.js", "", "it('a', () => {\n  return f(')');\n});\n", "it('b', () => {\n  return f();\n});\n", "");
    keeps_both("a.go", "", "func (a *A) Get() {\n\treturn\n}\n", "func (b *B) Get() {\n\treturn\n}\n", "");
    keeps_both(
        "A.java",
        "class A {\n",
        "  int a() {\n    return 1;\n  }\n",
        "  int b() {\n    return 1;\n  }\n",
        "}\n",
    );
    keeps_both("a.rb", "class A\n", "  def a\n    return 1\n  end\n", "  def b\n    return 2\n  end\n", "end\n");
    let method = |name| format!("  [Fact]\n  void {name}()\n  {{\n    return;\n  }}\n");
    keeps_both("A.cs", "class A\n{\n", &method("a"), &method("b"), "}\n");
    // Git has moved both insertions down over the attribute that they share with the next test.
    keeps_both("a.rs", "#[test]\n", "fn a() {}\n\n#[test]\n", "fn b() {}\n\n#[test]\n", "fn old() {}\n");
    refuses("a.rs", "#[test]\n", "#[ignore]\n", "fn b() {}\n\n#[test]\n", "fn old() {}\n");
}

#[test]
fn one_name_is_never_defined_twice() {
    refuses("a.py", "class A:\n", "    def f(self):\n        a()\n", "    def f(self):\n        b()\n", "");
    refuses("a.js", "", "test('x', () => {\n  a();\n});\n", "test('x', () => {\n  b();\n});\n", "");
    refuses("a.json", "{\n", "  \"x\": 1,\n", "  \"x\": 2,\n", "  \"y\": 1\n}\n");
    refuses("a.proto", "message M {\n", "  int32 a = 4;\n", "  string b = 4;\n", "}\n");
    refuses("requirements.txt", "", "flask==2\n", "Flask>=3\n", "");
    refuses("a.toml", "needs = [\n", "  \"flask==2\",\n", "  \"Flask>=3\",\n", "]\n");
    refuses("a.c", "", "int f(void)\n{\n\ta();\n}\n", "int f(void)\n{\n\tb();\n}\n", "");
    let far_apart =
        "<\ndef f():\n    a()\n=\ndef g():\n    pass\n>\nx = 1\n<\ndef h():\n    pass\n=\ndef f():\n    b()\n>\n";
    assert!(joined("a.py", far_apart).is_none());
    assert!(joined("a.py", &far_apart.replacen("f()", "e()", 1)).is_some());
}

#[test]
fn nothing_is_joined_where_one_side_can_leave() {
    let leaving = [
        "    if cached:\n        return cached\n",
        "    if bad:\n        raise Error()\n",
        "    if (done) break;\n",
        "    let a = read()?;\n",
        "    sys.exit(1)\n",
        "    exec other\n",
        "    let a = match b { Some(a) => a, None => return };\n",
        "    a = find(lambda x: x) or sys.exit(1)\n",
        "    synchronized (lock) {\n        return;\n    }\n",
    ];
    for one in leaving {
        refuses("a", "def f():\n", one, "    name = clean(name)\n", "    rest()\n");
    }
}

#[test]
fn nothing_is_joined_where_the_order_could_matter() {
    let pairs = [
        ("app.use(auth);\n", "app.use(files);\n"),
        ("validate()\n", "fill_in_defaults()\n"),
        ("name = clean(name)\n", "name = resolve(name)\n"),
        ("name = clean(name)\n", "log(name)\n"),
        ("items.sort()\n", "first = items[0]\n"),
        ("a = queue.pop()\n", "b = queue.pop()\n"),
        ("count += 1\ncount += 1\n", "count += 1\n"),
        ("self.load()\n", "self.x = self.y\n"),
        ("...defaults,\n", "a: 1,\n"),
        ("import './a.css';\n", "import './b.css';\n"),
        ("if a:\n    n = 1\n", "if b:\n    n = 2\n"),
        ("if a:\n    n = 1\n", "if n:\n    m = 2\n"),
        ("if a:\n    n = 1\n    save()\n", "load()\n"),
        ("if (a) {\n  n = queue.pop();\n}\n", "m = queue.pop();\n"),
        ("RUN make a\n", "RUN make b\n"),
        ("- run: a\n", "- run: b\n"),
        ("(A, _) => 1,\n", "(_, B) => 2,\n"),
    ];
    for (one, other) in pairs {
        refuses("a", "", one, other, "");
    }
    refuses("a.py", "if a:\n    x = 1\n", "elif b:\n    y = 1\n", "elif c:\n    z = 1\n", "");
    refuses("a.py", "if a:\n    x = 1\n", "if b:\n    y = 1\n", "z = 1\n", "else:\n    pass\n");
    refuses("a.js", "query\n", "  .limit(3)\n", "  .sort()\n", "");
    refuses("a.py", "script = \"\"\"\n", "a = 1\n", "b = 1\n", "\"\"\"\n");
    refuses("a.py", "def f(\n", "    a,\n", "    b,\n", "):\n");
    refuses(".gitignore", "", "!keep.log\n", "*.log\n", "");
}

#[test]
fn fields_parameters_and_their_documentation_are_joined() {
    keeps_both("a.py", "def f(\n", "    a: int = 0,\n", "    b: bool = False,\n", "):\n");
    keeps_both("a.py", "def f(self):\n", "    self.a = a or []\n", "    self.b = list(b)\n", "");
    keeps_both("a.js", "", "if (a) {\n  n = 1;\n} else {\n  n = 2;\n}\n", "if (b) {\n  start();\n}\n", "");
    keeps_both("a.go", "type T struct {\n", "\tName string\n", "\tHost string\n", "}\n");
    let above = "def f():\n    \"\"\"Does it.\n\n";
    keeps_both("a.py", above, "    :param a: may\n        raise (it's so).\n", "    :param b: b.\n", "    \"\"\"\n");
}

#[test]
fn statements_stay_in_their_function_when_the_other_side_starts_a_new_one() {
    let above = "class A:\n    def start(self):\n";
    let marked =
        format!("{above}<\n        self.a = 0\n\n    def new(self):\n        return 1\n=\n        self.b = 0\n>\n");
    gives(
        "a.py",
        &marked,
        &format!("{above}        self.a = 0\n        self.b = 0\n\n    def new(self):\n        return 1\n"),
    );
    gives("a.toml", "[x]\n<\na = true\n[new]\nc = 1\n=\nb = true\n>\n", "[x]\na = true\nb = true\n[new]\nc = 1\n");
}

#[test]
fn entries_get_the_commas_that_they_need() {
    let appended = "{\n<\n  \"x\": 0,\n  \"a\": 1\n|\n  \"x\": 0\n=\n  \"x\": 0,\n  \"b\": 1\n>\n}\n";
    gives("a.json", appended, "{\n  \"x\": 0,\n  \"a\": 1,\n  \"b\": 1\n}\n");
    let around = "{\n<\n  \"x\": 0,\n  \"z\": 1\n|\n  \"x\": 0\n=\n  \"a\": 1,\n  \"x\": 0\n>\n}\n";
    gives("a.json", around, "{\n  \"a\": 1,\n  \"x\": 0,\n  \"z\": 1\n}\n");
    let objects = "[\n  {\n    \"n\": 0\n<\n  },\n  {\n    \"n\": 1\n=\n  },\n  {\n    \"n\": 2\n>\n  }\n]\n";
    gives("a.json", objects, "[\n  {\n    \"n\": 0\n  },\n  {\n    \"n\": 1\n  },\n  {\n    \"n\": 2\n  }\n]\n");
    keeps_both("a.py", "__all__ = [\n", "    \"a\",\n", "    \"b\",\n", "]\n");
    keeps_both("go.mod", "require (\n", "\ta.org/a v1.2.0\n", "\ta.org/b v1.2.0\n", ")\n");
    keeps_both("a.yml", "needs:\n", "  - a\n", "  - b\n", "");
}

#[test]
fn one_real_conflict_keeps_the_whole_file_from_being_joined() {
    assert!(joined("a.md", "<\n- a\n=\n- b\n>\nx\n<\none\n|\nold\n=\nother\n>\n").is_none());
    assert!(joined("a.md", "no conflict\n").is_none());
}

#[test]
fn only_documents_are_prose() {
    for name in ["docs/a.md", "CHANGES.rst", "CHANGELOG", "NEWS.txt"] {
        assert!(is_prose(Path::new(name)), "{name}");
    }
    for name in ["CMakeLists.txt", "requirements.txt", "changes.py", "a.mdx", "Makefile"] {
        assert!(!is_prose(Path::new(name)), "{name}");
    }
}
