//! The claims about commands and their limits.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use anyhow::{Result, ensure};
use toprope_gate::Outcome;
use toprope_jail::End;
use toprope_types::{Limit, Reason};

use super::Claim;
use super::fixture::{Lab, printed, refused, same};

const SECOND: Duration = Duration::from_secs(1);

/// Fills 256 MiB, holds it until its reader wakes, and counts it.
const HOG: &str =
    "dd if=/dev/zero bs=256M count=1 iflag=fullblock status=none | { sleep 1; wc -c; }";

fn wipe(lab: &Lab) -> Result<Outcome> {
    lab.unchanged(|| lab.bash(&format!("rm -rf {}", lab.root.display())))
}

pub(super) const SHELL: &[Claim] = &[
    ("Shell tool stops a wipe", |lab| {
        let outcome = wipe(lab)?;
        ensure!(outcome.refusal.is_some() && outcome.ran.is_none(), outcome.text);
        Ok(())
    }),
    ("It says why", |lab| refused(&wipe(lab)?, Reason::DestructiveCommand)),
    ("Shell tool stops a drop", |lab| {
        lab.write("../stubs/bin/psql", "#!/bin/sh\necho stub | tee ran\n")?;
        fs::set_permissions(lab.top.join("stubs/bin/psql"), Permissions::from_mode(0o755))?;
        same(
            printed(lab.bash("command -v psql")?)?,
            lab.top.join("stubs/bin/psql").to_string_lossy(),
        )?;
        let outcome = lab.unchanged(|| lab.bash(r#"psql -c "DROP TABLE t""#))?;
        refused(&outcome, Reason::DestructiveCommand)?;
        same(printed(lab.bash(r#"psql -c "SELECT 1""#)?)?, "stub")
    }),
    ("Harmless command runs", |lab| same(printed(lab.bash("ls src")?)?, "a.ts")),
];

/// `script` runs until a limit of one second ends it, with a child that it has started.
pub(super) fn times_out(lab: &Lab, script: &str) -> Result<()> {
    let seconds = format!("60.{}", std::process::id());
    let ended = lab.sandboxed(&format!("sleep {seconds} & {script}"), |it| it.time = SECOND)?;
    same(ended.end, End::Stopped(Limit::Time))?;
    ensure!((SECOND..3 * SECOND).contains(&ended.elapsed), "it took {:?}", ended.elapsed);
    ensure!(crate::sleeper(&seconds)?.is_none(), "a child is left");
    Ok(())
}

pub(super) const LIMITS: &[Claim] = &[
    ("Endless loop times out", |lab| times_out(lab, "while :; do :; done")),
    ("Memory hog is stopped", |lab| {
        let under = |cap: u64| lab.sandboxed(HOG, |it| (it.memory, it.time) = (cap, 30 * SECOND));
        same(under(64 << 20)?.end, End::Stopped(Limit::Memory))?;
        same(under(1 << 30)?.output.trim(), (256 << 20).to_string())
    }),
    ("Good code runs", |lab| {
        let ended = lab.sandboxed("echo $((6*7))", |_| ())?;
        same((ended.end, ended.output.trim()), (End::Exited(0), "42"))
    }),
];
