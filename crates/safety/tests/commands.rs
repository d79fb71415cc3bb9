//! Commands here are data: they are classified, never run.

use toprope_safety::{Inspection, Place, inspect_command};

fn inspect(command: &str) -> Inspection {
    inspect_command(command, &Place::new("/workspace", Some("/home/dev".into())))
}

#[test]
fn wipes_are_found_in_any_spelling() {
    let wipes = [
        "rm -rf .",
        "rm  -fr ./*",
        "r\"\"m -r -f .",
        "\\rm -fR /workspace/.",
        "/bin/rm --rec --force -- \"$PWD\"",
        "rm . -r",
        "rm \\\n  -rf \\\n  /home/dev/work",
        "rm -rf ./{*,.*}",
        "rm -rf src/..",
        "rm -rf .git",
        "rm -rf ~",
        "rm -rf \"${HOME}/Documents\"",
        "rm -rf /workspace-old",
        "rm -rf /tmp/../home/dev",
        "rm -rf $UNSET/*",
        "rm -rf \"${OUT:-.}\"",
        "rm -rf \"$(git rev-parse --show-toplevel)\"",
        "rm -rf $(ls)",
        "x='rm -rf'; $x .",
        "export D=.; rm -rf $D",
        "for f in *; do rm -rf \"$f\"; done",
        "cd build; rm -rvf ../*",
        "cd .. && rm -r workspace/",
        "(cd /etc && rm -rf ./*)",
        "sudo -n -u root env A=1 timeout 5 rm -rf .",
        "exec busybox rm -rf /*",
        "bash -lc 'rm -rf *'",
        "sh -c \"bash -c 'rm -rf \\$HOME/*'\"",
        "sh -c \"true\nrm -rf $PWD\"",
        "eval \"rm -rf\" .",
        "echo 'rm -rf .' | sh",
        "bash <<'RUN'\nrm -rf src .git\nRUN",
        "bash <<< 'rm -rf .'",
        "echo \"gone: $(rm -rf .)\"",
        "f() { rm -rf .; }; f",
        "rm -rf . 2>/dev/null || true",
        "find . -delete",
        "find . -delete -name '*.pyc'",
        "find -type f ! -name keep -delete",
        "find /workspace -mindepth 1 -exec rm -rf {} +",
        "find . -print0 | xargs -0 rm -f",
        "ls -A | xargs rm -r",
        "git ls-files -z | xargs -0 -n 50 rm",
        "git rm -rf .",
        "npx rimraf .",
        "if true; then rm -rf . ; fi fi ((",
    ];
    let missed: Vec<_> = wipes.iter().filter(|wipe| inspect(wipe).findings.is_empty()).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn look_alikes_pass() {
    let harmless = [
        "rm -rf target node_modules",
        "rm -rf build/* *.egg-info",
        "rm -rf '*'",
        "rm -f *.o",
        "rm -r /tmp/fixture; mkdir /tmp/fixture",
        "cd build && rm -rf *",
        "(cd /etc); rm -rf build",
        "d=$(mktemp -d); cd \"$d\" && rm -rf * && rm -rf \"$d\"",
        "OUT=target/debug; rm -rf \"$OUT/incremental\"",
        "rm -rf \"${OUT:?}/\"*",
        "source env.sh; rm -rf \"$OUT/bin\"",
        "while read d; do rm -rf \"$d/cache\"; done < list",
        "echo 'rm -rf .' # rm -rf ~",
        "grep -r \"rm -rf /\" .",
        "cat > clean.md <<EOF\nrm -rf .\nEOF",
        "git commit -m \"$(cat <<'EOF'\nIt ran\nrm -rf /*\nEOF\n)\"",
        "git rm -r --cached .",
        "find . -name '*.pyc' -delete",
        "find . -type d -name __pycache__ -prune -exec rm -rf {} +",
        "find . -type f | grep '\\.orig$' | xargs rm",
        "find . -type f | xargs wc -l",
        "find . -type l -delete",
        "find . -type f -mtime +300 -delete",
        "printf -v D gen; rm -rf \"$D\"/*",
    ];
    let stopped: Vec<_> = harmless.iter().filter(|ok| !inspect(ok).findings.is_empty()).collect();
    assert!(stopped.is_empty(), "{stopped:#?}");
}

#[test]
fn programs_are_those_that_start() {
    let programs = inspect("echo cargo; env A=1 npm ci && python3.12 -m pip install x").programs;
    assert_eq!(Vec::from_iter(programs), ["echo", "npm", "pip"]);
}

#[test]
fn huge_and_deep_commands_are_still_scanned() {
    for filler in [
        "true && ".repeat(5000),
        "eval ".repeat(300) + "x;",
        "a=x;".to_owned() + &"a=$a$a;".repeat(99),
    ] {
        assert!(!inspect(&format!("{filler} rm -rf .")).findings.is_empty());
    }
    let nested = format!("{}rm -rf .{}", "echo $(".repeat(3000), ")".repeat(3000));
    assert!(!inspect(&nested).findings.is_empty());
}

#[test]
fn throwing_away_uncommitted_work_needs_a_person() {
    for (command, is_found) in [
        ("git reset --hard", true),
        ("git -C /workspace -c a.b=c --no-pager reset -q --har HEAD~5", true),
        ("bash -lc 'cd src && /usr/bin/git clean -xdff -e keep'", true),
        ("git clean -f .", true),
        ("git checkout -f main", true),
        ("git checkout HEAD~2 -- '*'", true),
        ("cd src && git checkout ..", true),
        ("git switch --discard-changes main", true),
        ("git restore --source HEAD -SW :/", true),
        ("git read-tree --reset -u HEAD", true),
        ("git stash clear", true),
        ("git reset --soft HEAD~1", false),
        ("git clean -xd --dry-run", false),
        ("git clean -f out.log", false),
        ("git checkout -b fix", false),
        ("git checkout -f -- src/a.py", false),
        ("git restore --staged .", false),
        ("git stash push -m clear", false),
        ("git log -S'git reset --hard'", false),
        ("cd /tmp/copy && git reset --hard", false),
    ] {
        let rules: Vec<_> = inspect(command).findings.into_iter().map(|one| one.rule).collect();
        assert_eq!(rules, Vec::from_iter(is_found.then_some("git_discard")), "{command}");
    }
}
