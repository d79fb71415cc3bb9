//! Which files lead, and why.

use toprope_context::Signal;

use crate::{Dice, Repo};

/// Has the words of most tasks here, and is never what they mean.
const DECOY: &str = "# The total of an order is wrong when rounding fails with an error.\nprint(total, order, rounding, error)\n";

#[track_caller]
fn assert_leads(repo: &Repo, task: &str, best: &str, signal: Signal) {
    let files = repo.search(task).files;
    assert_eq!(files[0].path.to_string(), best, "{task}: {files:#?}");
    assert!(files[0].why.iter().any(|reason| reason.signal == signal), "{task}: {:#?}", files[0]);
    for file in files {
        assert!(
            (file.why.iter().map(|reason| reason.score).sum::<f32>() - file.score).abs() < 1e-4
        );
    }
}

#[test]
fn words_in_a_path_count() {
    let same = "let same = 1;";
    let repo = Repo::new(&[
        ("src/login.ts", same),
        ("cache/m.ts", same),
        ("misc/m.ts", same),
        ("src/PriceList.ts", same),
    ]);
    assert_leads(&repo, "fix login bug", "src/login.ts", Signal::Name);
    assert_leads(&repo, "the same in the cache(", "cache/m.ts", Signal::Folder);
    assert_leads(&repo, "sort the price list", "src/PriceList.ts", Signal::Title);
    assert!(repo.found("nothing relevant").is_empty());
}

#[test]
fn a_quoted_file_beats_one_with_all_the_words() {
    let files = [
        "shop/a/util.py",
        "shop/b/util.py",
        "shop/b/index.js",
        "web/my page.tsx",
        "web/[id].tsx",
        "Makefile",
        "tests/test_x.py",
    ];
    let repo = Repo::new(&files.map(|name| (name, "x = 1")));
    repo.write("shop/decoy.py", DECOY.repeat(20));
    for (quote, best, signal) in [
        ("shop/b/util.py", "shop/b/util.py", Signal::Path),
        ("`a/util.py`.", "shop/a/util.py", Signal::Path),
        (r"C:\src\app\shop\b\util.py", "shop/b/util.py", Signal::Path),
        ("https://example.org/app/blob/main/shop/a/util.py#L1", "shop/a/util.py", Signal::Path),
        ("index.js", "shop/b/index.js", Signal::Path),
        ("\"web/my page.tsx\"", "web/my page.tsx", Signal::Path),
        ("web/[id].tsx", "web/[id].tsx", Signal::Path),
        ("请修改shop/a/util.py中的错误", "shop/a/util.py", Signal::Path),
        ("tests/test_x.py::test_y", "tests/test_x.py", Signal::Path),
        ("the makefile", "Makefile", Signal::Path),
        ("tests/test_x.py", "tests/test_x.py", Signal::Path),
        ("shop.b.util.helper()", "shop/b/util.py", Signal::Module),
    ] {
        assert_leads(&repo, &format!("The total is wrong in {quote}"), best, signal);
    }
}

#[test]
fn the_innermost_frame_of_the_project_leads() {
    for (suffix, trace) in [
        (
            "py",
            "Traceback:\n  File \"/srv/app/outer.py\", line 1, in f\n  File \"/srv/app/inner.py\", line 1, in g\n  File \"/usr/lib/json/decoder.py\", line 3, in h",
        ),
        (
            "js",
            "    at h (/srv/node_modules/pg/app/outer.js:3:1)\n    at g (/srv/app/inner.js:1:5)\n    at f (/srv/app/outer.js:1:5)",
        ),
        ("java", "\tat app.Inner.g(inner.java:1)\n\tat app.Outer.f(outer.java:1)"),
        ("go", "app.g()\n\t/srv/app/inner.go:1 +0x1d\napp.f()\n\t/srv/app/outer.go:1 +0x2"),
        ("rb", "app/inner.rb:1:in `g'\n\tfrom app/outer.rb:1:in `f'"),
    ] {
        let [inner, outer] = ["inner", "outer"].map(|name| format!("app/{name}.{suffix}"));
        let repo = Repo::new(&[(&inner, "x = 1"), (&outer, "x = 1"), ("app/decoy.py", DECOY)]);
        assert_leads(&repo, &format!("The total is wrong\n{trace}"), &inner, Signal::Frame);
    }
}

#[test]
fn the_file_that_defines_a_name_beats_those_that_use_it() {
    for (suffix, definition) in [
        ("py", "def compute_tax(order):\n    pass"),
        ("rs", "pub fn compute_tax() {}"),
        ("go", "func (o *Order) ComputeTax() int {\n}"),
        ("ts", "export const computeTax = (order) => {\n};"),
        ("java", "class A {\n  int computeTax(Order order) {\n  }\n}"),
        ("c", "static int\ncompute_tax(struct order *order)\n{\n}"),
        ("kt", "fun computeTax() = 1"),
    ] {
        let [definer, user] = ["z", "a"].map(|name| format!("{name}.{suffix}"));
        let repo =
            Repo::new(&[(&definer, definition), (&user, &"  y = compute_tax(x);\n".repeat(99))]);
        assert_leads(&repo, "compute_tax is wrong", &definer, Signal::Symbol);
        assert_eq!(repo.found("taxes are computed wrongly").len(), 2);
    }
}

#[test]
fn a_quoted_message_finds_its_file() {
    let repo = Repo::new(&[
        ("a.py", "# the open slot is no longer an order\n"),
        ("b.py", "fail('the order is no longer open')\n"),
    ]);
    assert_leads(&repo, "It says: the order is no longer open", "b.py", Signal::Phrase);
}

#[test]
fn what_the_best_file_imports_follows_it() {
    for (importer, statement, imported, namesake) in [
        (
            "shop/a.py",
            "from shop.lib import (\n    money,\n)",
            "shop/lib/money.py",
            "other/money.py",
        ),
        ("shop/x/a.py", "from ..money import cents", "shop/money.py", "shop/x/money.py"),
        ("shop/a.py", "import json, money", "shop/money.py", "other/deep/json.py"),
        (
            "src/a.ts",
            "import {\n  cents,\n} from './lib/money.js';",
            "src/lib/money.ts",
            "lib/money.ts",
        ),
        ("a.py", "from .money import cents  # don't remove", "money.py", "other/money.py"),
        ("a.ts", "export type { Cents } from './money'", "money.d.ts", "lib/money.ts"),
        ("bin/a.sh", ". ./lib/money.sh", "lib/money.sh", "money.sh"),
        ("src/a.js", "const m = require('../money');", "money/index.js", "src/money.js"),
        (
            "src/a.tsx",
            "import m from '@/lib/money'\nimport r from 'react'",
            "src/lib/money.ts",
            "src/x/react.ts",
        ),
        ("src/a.rs", "use crate::{lib::money::Cents};", "src/lib/money.rs", "src/other/money.rs"),
        ("src/main.rs", "mod money;", "src/money/mod.rs", "tools/x/money.rs"),
        (
            "cmd/a.go",
            "import (\n\t\"fmt\"\n\t\"example.org/shop/money\"\n)",
            "money/cents.go",
            "fmt/print.go",
        ),
        (
            "src/shop/A.java",
            "import shop.util.Money;",
            "src/shop/util/Money.java",
            "src/bank/Money.java",
        ),
        ("src/a.c", "#include \"shop/money.h\"", "include/shop/money.h", "src/money.h"),
        ("lib/a.rb", "require_relative 'shop/money'", "lib/shop/money.rb", "money.rb"),
        ("src/A.php", "use App\\Util\\Money;", "src/Util/Money.php", "src/Bank/Money.php"),
    ] {
        let repo = Repo::new(&[
            (importer, &format!("{statement}\nwalrus(1)\n")),
            (imported, "x"),
            (namesake, "x"),
        ]);
        assert_eq!(repo.found("walrus"), [importer, imported], "{statement}");
        assert_eq!(repo.set(1000).fill(&repo.search("walrus")).pieces.len(), 2, "{statement}");
    }
}

#[test]
fn tests_and_docs_are_lower_unless_the_task_is_about_them() {
    let files = ["src/a.py", "tests/b.py", "docs/c.md", "vendor/d.py", "examples/e.py"];
    let repo = Repo::new(&files.map(|name| (name, DECOY)));
    for (task, best) in [
        ("The rounding is wrong", "src/a.py"),
        ("Rounding fails when I run the tests", "src/a.py"),
        ("Add a test for rounding", "tests/b.py"),
        ("Explain rounding in the docs", "docs/c.md"),
    ] {
        assert_leads(&repo, task, best, Signal::Content);
    }
}

#[test]
fn a_matching_test_speaks_for_its_subject() {
    let repo = Repo::new(&[
        ("a.py", "total"),
        ("z.py", "total"),
        ("tests/test_z.py", "def test_walrus_total(): ..."),
    ]);
    assert_eq!(
        repo.found("walrus total").iter().find(|name| !name.starts_with("tests")).unwrap(),
        "z.py"
    );
}

#[test]
fn a_failing_test_brings_what_it_tests() {
    for test in ["use my_cart::Line;\nfn charged() { check(1) }", "fn charged() { total(1) }"] {
        let repo = Repo::new(&[
            ("Cargo.toml", "[package]\nname = \"my-cart\""),
            ("src/lib.rs", "pub fn total() {}"),
            ("tests/it.rs", test),
        ]);
        let delivery = repo
            .set(1000)
            .fill(&repo.search("Fix the failing test\n'charged' panicked at tests/it.rs:2:5"));
        assert_eq!(
            Vec::from_iter(delivery.pieces.iter().map(|piece| piece.path.to_string())),
            ["tests/it.rs", "src/lib.rs"]
        );
    }
}

#[test]
fn no_text_upsets_it() {
    const BITS: &str = "walrus|_|-|.|/|\\|..|::|:1|\n|\n|\n  |\n\t|\r| | |\"|`|(|)|{|}|<|> |;|=|#|@|é|请求|İ|\u{a0}|File \"|\
        \", line 99999999999999999999|\nimport |\nfrom .|\nuse |def |\nenum |\nvar (|typedef |pub|class |<!--|a.py|node_modules/|\u{1b}|://";
    let bits: Vec<_> = BITS.split('|').collect();
    let (repo, mut dice) = (Repo::new(&[]), Dice(3));
    let mut noise =
        |length: usize| (0..length).map(|_| bits[dice.below(bits.len())]).collect::<String>();
    ["a.py", "b.js", "c.rs", "d.go", "e.md", "f.c"]
        .iter()
        .for_each(|name| repo.write(name, noise(2000)));
    let (mut index, mut matched) = (repo.index(), 0);
    for length in (0..100).chain([40_000]) {
        let ranking = index.search(&noise(length), 5, &Default::default());
        assert!(ranking.files.iter().all(|file| file.score.is_finite() && file.score >= 0.0));
        matched += repo.set(400).fill(&ranking).pieces.len().min(1);
    }
    assert!(matched > 60, "{matched}");
}
