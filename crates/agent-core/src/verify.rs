//! The user's `--verify` command.

use toprope_gate::Gate;
use toprope_tools::{Commands, Ending};
use toprope_types::{Event, Globs, Observation, Refusal, RelPath};

use crate::budget::Budget;
use crate::ledger::Ledger;
use crate::stop::Stop;

/// Files that decide what a test run checks.
const TESTS_AND_BUILD_FILES: &[&str] = &[
    "{test,tests,spec,specs,__tests__,__snapshots__,testdata}",
    "{test_*,test-*,test.*,tests.*,*_test.*,*_tests.*,*_spec.*,*.test.*,*.spec.*,*Test.*,*Tests.*,*.snap}",
    "{conftest.py,pytest.ini,tox.ini,noxfile.py,setup.py,setup.cfg,pyproject.toml,sitecustomize.py}",
    "{Cargo.toml,build.rs,.cargo,rust-toolchain*,go.mod,pom.xml,*.gradle,*.gradle.kts,Rakefile}",
    "{package.json,tsconfig*.json,jest.config.*,vitest.config.*,vite.config.*,.mocharc.*}",
    "{Makefile,makefile,GNUmakefile,*.mk,CMakeLists.txt,justfile,meson.build}",
];

pub(crate) struct Verifier {
    command: String,
    commands: Commands,
}

/// One run of the command.
pub(crate) struct Verified {
    pub(crate) passed: bool,
    pub(crate) observation: Observation,
}

impl Verifier {
    /// The user typed the command, and so approved its use of the allowed hosts.
    pub(crate) fn new(command: &str, commands: Commands) -> Result<Self, Stop> {
        match command.trim().is_empty() {
            true => Err(Stop::usage(
                "the verify command is empty, so it could never fail. Give the test command.",
            )),
            false => Ok(Self { command: command.to_owned(), commands: commands.online(true) }),
        }
    }

    pub(crate) async fn run(
        &self,
        gate: &mut Gate,
        budget: &Budget,
        ledger: &mut Ledger,
    ) -> Result<Verified, Stop> {
        let events = ledger.events.clone();
        events.emit(&Event::VerifyStarted { command: self.command.clone() });
        let checked = gate.check(&self.commands, &self.command, budget.cancel()).await;
        budget.check_time()?;
        let output = checked.map_err(|error| {
            Stop::error(format!("the verify command did not run: {}", error.cause()))
        })?;
        if let Some(limit) = output.ran.and_then(|ran| ran.limit) {
            ledger.refuse(Refusal::new("verify", limit));
        }
        let (passed, mut observation) = (output.ending == Ending::Succeeded, output.observation);
        ledger.alerted(gate.vet("The output of the check", &mut observation));
        events.emit(&Event::VerifyFinished { passed, output: observation.data.clone() });
        let result = if passed { "passes" } else { "fails" };
        observation.note = format!("The check `{}` {result}. {}", self.command, observation.note);
        Ok(Verified { passed, observation })
    }

    /// A warning if some of `changed` could have made the command pass without a fix.
    pub(crate) fn doubt<'p>(&self, changed: impl Iterator<Item = &'p RelPath>) -> Option<String> {
        let usual = Globs::anywhere(TESTS_AND_BUILD_FILES).ok()?;
        let words = || self.command.split(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c));
        let is_named =
            |path: &RelPath| words().any(|word| RelPath::new(word).is_ok_and(|word| word == *path));
        let suspects = changed.filter(|path| usual.covers(path) || is_named(path));
        let suspects: Vec<_> = suspects.take(20).map(ToString::to_string).collect();
        let advice = "Review them, or use --protect.";
        (!suspects.is_empty()).then(|| {
            format!(
                "Tests or build files were changed on the way: {}. {advice}",
                suspects.join(", ")
            )
        })
    }
}
