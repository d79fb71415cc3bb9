//! The tool `run_code`. A snippet becomes a shell command that holds it, so it is inspected,
//! approved and staged like any other.

use schemars::JsonSchema;
use serde::Deserialize;
use toprope_jail::Command;
use toprope_sandbox::View;
use toprope_syntax::{Language, fenced_blocks};
use toprope_types::{Capability, Digest, Level, Reason, excerpt};

use crate::{Commands, Context, Error, Intent, Output, Tool};

/// Each language, with the line that runs the snippet. `HERE` starts its here-document, and `$d` is a
/// temporary folder.
const RUNNERS: &[(&str, &str)] = &[
    ("Python", "python3 - HERE"),
    ("JavaScript", "node --input-type=KIND HERE"),
    (
        "TypeScript",
        "if command -v tsx >/dev/null; then tsx; \
         elif node -e 'process.exit(+!process.features.typescript)'; then node --input-type=KIND-typescript; \
         else echo 'No tsx or recent Node.js is installed, so types cannot be used.' >&2; \
         node --input-type=KIND; fi HERE",
    ),
    ("Ruby", "ruby HERE"),
    ("Shell", r#"cat > "$d/main.sh" HERE && bash "$d/main.sh""#),
    ("Go", r#"cat > "$d/main.go" HERE && go run "$d/main.go""#),
    ("Java", r#"cat > "$d/Main.java" HERE && java "$d/Main.java""#),
    (
        "Rust",
        r#"cat > "$d/main.rs" HERE && rustc --edition 2021 "$d/main.rs" -o "$d/main" && "$d/main""#,
    ),
    ("C", r#"cat > "$d/main.c" HERE && cc "$d/main.c" -o "$d/main" -lm && "$d/main""#),
    ("C++", r#"cat > "$d/main.cpp" HERE && c++ "$d/main.cpp" -o "$d/main" && "$d/main""#),
];

/// Checks a snippet, and runs it.
#[derive(Clone, Debug)]
pub struct RunCode(Commands);

impl RunCode {
    /// One whose interpreters are started by `commands`.
    pub fn new(commands: Commands) -> Self {
        Self(commands)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    /// Such as python or javascript
    language: String,
    code: String,
    #[serde(default)]
    allow_broken_syntax: bool,
}

impl Args {
    /// The snippet's language, its line from [`RUNNERS`], and its code without a fence around it.
    fn snippet(&self) -> Result<(Language, &'static str, String), Error> {
        let known = Language::named(self.language.trim()).and_then(|language| {
            RUNNERS
                .iter()
                .find(|(name, _)| *name == language.name())
                .map(|(_, line)| (language, *line))
        });
        let Some((language, line)) = known else {
            let names: Vec<_> = RUNNERS.iter().map(|(name, _)| name.to_lowercase()).collect();
            let given = excerpt(&self.language, 40);
            let message =
                format!("{given:?} cannot be run. `language` is one of: {}.", names.join(", "));
            return Err(Error::refused(Reason::InvalidArguments, "schema", message));
        };
        match fenced_blocks(&self.code).as_mut_slice() {
            [only] if self.code.trim_start().starts_with("```") => {
                Ok((language, line, std::mem::take(&mut only.code)))
            }
            _ => Ok((language, line, self.code.clone())),
        }
    }

    fn command(&self) -> Result<String, Error> {
        let (_, line, code) = self.snippet()?;
        let is_import = |line: &str| line.starts_with("import ") || line.starts_with("export ");
        let is_module =
            code.lines().any(is_import) || code.contains("await ") && !code.contains("require(");
        // No text can hold its own hash.
        let end = format!("END_{:.12}", Digest::of(code.as_bytes()));
        let line = line
            .replace("HERE", &format!("<<'{end}'"))
            .replace("KIND", if is_module { "module" } else { "commonjs" });
        let folder = if line.contains("$d") { "d=$(mktemp -d) && " } else { "" };
        Ok(format!("{folder}{line}\n{}\n{end}", code.replace("\r\n", "\n").trim_end()))
    }
}

impl Tool for RunCode {
    type Args = Args;

    fn name(&self) -> &str {
        "run_code"
    }

    fn description(&self) -> &str {
        "Run a snippet in the workspace root."
    }

    fn level(&self) -> Level {
        self.0.level()
    }

    fn capabilities(&self) -> &[Capability] {
        self.0.capabilities()
    }

    fn intent(&self, args: &Args, _: &View) -> Result<Intent, Error> {
        let (language, _, code) = args.snippet()?;
        if language.is_exact()
            && let Ok(Some(error)) = language.check(&code)
        {
            let message = format!("The code is not valid {language}: {error}. Correct it.");
            return Err(Error::refused(Reason::SyntaxError, "syntax", message));
        }
        Ok(Intent::command(&args.command()?).allow_broken_syntax(args.allow_broken_syntax))
    }

    async fn run(&self, args: Args, context: Context<'_>) -> Result<Output, Error> {
        self.0.execute(Command::shell(&args.command()?), None, context).await
    }
}
