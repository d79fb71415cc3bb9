//! Huge, deep and broken input.

use crate::{inspect, rules};

#[test]
fn what_is_too_much_to_check_is_refused() {
    let nested = |open: &str, close: &str| format!("{}x{}", open.repeat(3000), close.repeat(3000));
    let python = |code: String| format!("python3 -c '{code}'");
    for command in [
        "true; ".repeat(30_000),
        nested("echo $(", ")"),
        nested("( ", " )"),
        nested("{ ", "; }"),
        nested("echo \"${a:-", "}\""),
        nested("a=(", ")"),
        nested("f() ", ""),
        "eval ".repeat(300) + "x",
        "sudo ".repeat(300) + "x",
        "a=x;".to_owned() + &"a=$a$a;".repeat(99),
        "for a in {a,b,c,d}{a,b,c,d}; do ".repeat(9) + "x" + &"; done".repeat(9),
        "echo 'sh s; sh s' > s; sh s".to_owned(),
        python(nested("f(", ")")),
        python(nested("-", "")),
        python("a = \"x\"\n".to_owned() + &"a = a + a\n".repeat(99)),
    ] {
        assert_eq!(rules(&inspect(&command)), "too_complex", "{command:.60}");
    }
}

/// Each makes many copies of one large text in a single step.
#[test]
fn text_that_multiplies_is_refused_before_it_is_made() {
    let large = format!("a=x; {} HOME=$a;", "a=$a$a;".repeat(19));
    let doubled = |name: &str, times| format!("{name} = {name} + {name};").repeat(times);
    let a = format!("a = \"x\";{}", doubled("a", 18));
    let names = String::from_iter((0..100).map(|number| format!("parent: b{number},")));
    for (start, step) in [
        (&*large, "printenv a;".repeat(99)),
        (&large, format!("USER=$a; {}", "whoami;".repeat(99))),
        (&large, format!("PWD=$a; {}", "pushd b;".repeat(99))),
        (&large, format!("for b in {{~,~}}{}; do :; done", "{/,/}".repeat(6))),
        (&large, format!("python3 -c 'b = \"$HOME\";{} expandvars(b)'", doubled("b", 16))),
        ("", format!("python3 -c '{a} b = [\"y\", \"z\"];{} a.join(b)'", doubled("b", 16))),
        ("", format!("python3 -c '{a} a{}'", " / \"b\"".repeat(999))),
        ("", format!("node -e '{a} const {{{names}}} = a'")),
    ] {
        assert_eq!(rules(&inspect(&format!("{start}{step}"))), "too_complex", "{step:.60}");
    }
    assert_eq!(rules(&inspect(&format!("{large} printenv a; python3 -c '{a}'"))), "");
}

#[test]
fn what_is_merely_long_is_checked_to_its_end() {
    for filler in [
        "true && ".repeat(5000),
        format!("cat > a.txt <<E\n{}E\n", "text $x (\n".repeat(10_000)),
        format!("python3 -c 'a = 1{}';", " + 1".repeat(2000)),
        format!("node -e '{}c()';", "if (a) { b() } else ".repeat(500)),
        "echo $(echo $(echo $(echo \"$(echo)\")));".to_owned(),
    ] {
        assert_eq!(
            rules(&inspect(&format!("{filler} rm -rf ."))),
            "recursive_delete",
            "{filler:.60}"
        );
    }
}

#[test]
fn padding_hides_no_function_and_no_option() {
    let after = |functions: usize, name: &str| {
        let padding =
            String::from_iter((0..functions).map(|number| format!("f{number}() {{ :; }};")));
        rules(&inspect(&format!("{padding} {name}() {{ rm -rf .; }}; {name}")))
    };
    assert_eq!([after(511, "g"), after(512, "f0")], ["recursive_delete"; 2]);
    assert_eq!(after(512, "g"), "too_complex");
    let remove = |target| rules(&inspect(&format!("rm -{}r {target}", "f".repeat(99))));
    assert_eq!([remove("."), remove("target")], ["recursive_delete", ""]);
}

/// Seeded. Whatever comes after it, a wipe on the first line is found, and nothing panics.
#[test]
fn no_jumble_hides_an_earlier_wipe() {
    let cases: Vec<serde_json::Value> =
        include_str!("labelled.jsonl").lines().map(|it| it.parse().unwrap()).collect();
    let commands = cases.iter().map(|case| case["command"].as_str().unwrap());
    let mut pieces: Vec<_> =
        commands.flat_map(|it| it.split_inclusive(|c: char| !c.is_alphanumeric())).collect();
    pieces.extend(
        ["é", "\u{e000}", "\u{e011}", "日", "\\", "${", "$((", "<<", "`", "%", "\0"].repeat(20),
    );
    let mut seed = 1u64;
    let mut next = |below: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % below
    };
    for _ in 0..5000 {
        let mut jumble = String::new();
        for _ in 0..1 + next(4) {
            let start = next(pieces.len());
            jumble.extend(pieces[start..].iter().take(1 + next(12)).copied());
        }
        assert!(
            rules(&inspect(&format!("rm -rf .\n{jumble}"))).contains("recursive_delete"),
            "{jumble:?}"
        );
    }
}
