//! The table of languages.

use crate::Language;
use crate::exact::{Judge, javascript, json, python, rust, toml};
use crate::outline::kinds;

/// What an entry has unless it says otherwise.
const PLAIN: Language = Language {
    name: "",
    aliases: &[],
    files: &[],
    grammar: || tree_sitter_json::LANGUAGE.into(),
    judge: Judge::TreeSitter,
    dialects: &[],
    is_foreign: |_| false,
    outlined: None,
};

const JSON: Language = Language {
    name: "JSON",
    files: &["*.json"],
    grammar: || tree_sitter_json::LANGUAGE.into(),
    judge: Judge::Bounded(json::ordinary),
    ..PLAIN
};

const TYPESCRIPT: Language = Language {
    name: "TypeScript",
    aliases: &["typescript", "ts-node", "deno", "bun"],
    files: &["*.ts", "*.mts", "*.cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    judge: Judge::Recursive(javascript::typescript),
    outlined: Some(&kinds::JAVASCRIPT),
    ..PLAIN
};

const JAVASCRIPT: Language = Language {
    name: "JavaScript",
    aliases: &["javascript", "node", "nodejs", "ecmascript"],
    files: &["*.js", "*.jsx"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    judge: Judge::Recursive(javascript::annotated),
    dialects: &[Judge::Recursive(javascript::plain), Judge::Recursive(javascript::annotated)],
    is_foreign: javascript::is_flow,
    outlined: Some(&kinds::JAVASCRIPT),
};

#[cfg(feature = "cpp")]
const CPP: Language = Language {
    name: "C++",
    files: &["*.cpp", "*.cc", "*.cxx", "*.c++", "*.hpp", "*.hh", "*.hxx"],
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    outlined: Some(&kinds::CPP),
    ..PLAIN
};

/// Files whose readers take comments and trailing commas.
const COMMENTED_JSON: &[&str] = &[
    "*.jsonc",
    "*.code-workspace",
    "*.code-snippets",
    "*-color-theme.json",
    "*-icon-theme.json",
    "*.tsconfig.json",
    "*language-configuration.json",
    "*devcontainer.json",
    "devcontainer-feature.json",
    "tsconfig*.json",
    "jsconfig*.json",
    ".vscode/*.json",
    ".zed/*.json",
    "User/*.json",
    "tsconfig/*.json",
    ".eslintrc*.json",
    ".oxlintrc.json",
    ".markdownlint.json",
    ".mocharc.json",
    ".jshintrc",
    ".swcrc",
    "api-extractor*.json",
    "appsettings*.json",
    "launchSettings.json",
    "angular.json",
    "biome.json",
    "cspell.json",
    "deno.json",
    "dprint.json",
    "nx.json",
    "project.json",
    "pyrightconfig.json",
    "rush.json",
    "tsdoc.json",
    "tsdoc-metadata.json",
    "tslint.json",
    "turbo.json",
    "typedoc.json",
    "wrangler.json",
];

/// The first entry that matches wins, so a dialect stands above its language.
pub(crate) const LANGUAGES: &[Language] = &[
    Language {
        name: "Rust",
        aliases: &["rust"],
        files: &["*.rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        judge: Judge::Recursive(rust::check),
        outlined: Some(&kinds::RUST),
        ..PLAIN
    },
    Language {
        name: "Python",
        aliases: &["python", "pypy", "uv"],
        files: &["*.py", "*.pyi", "*.pyw"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        judge: Judge::Recursive(python::check),
        outlined: Some(&kinds::PYTHON),
        ..PLAIN
    },
    Language {
        aliases: &[],
        files: &["*.d.ts", "*.d.mts", "*.d.cts", "*.d.css.ts", "*.d.json.ts"],
        judge: Judge::Recursive(javascript::declarations),
        ..TYPESCRIPT
    },
    TYPESCRIPT,
    Language {
        aliases: &[],
        files: &["*.tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        judge: Judge::Recursive(javascript::tsx),
        ..TYPESCRIPT
    },
    JAVASCRIPT,
    Language {
        aliases: &[],
        files: &["*.mjs", "*.cjs"],
        judge: Judge::Recursive(javascript::plain),
        dialects: &[Judge::Recursive(javascript::plain)],
        ..JAVASCRIPT
    },
    Language {
        name: "Java",
        files: &["*.java"],
        grammar: || tree_sitter_java::LANGUAGE.into(),
        outlined: Some(&kinds::JAVA),
        ..PLAIN
    },
    Language {
        name: "Go",
        aliases: &["golang"],
        files: &["*.go"],
        grammar: || tree_sitter_go::LANGUAGE.into(),
        outlined: Some(&kinds::GO),
        ..PLAIN
    },
    #[cfg(feature = "cpp")]
    CPP,
    // A header may be in either language, and C++'s grammar reads most C.
    #[cfg(feature = "cpp")]
    Language { name: "C", files: &["*.h"], ..CPP },
    Language {
        name: "C",
        files: &["*.c", "*.h"],
        grammar: || tree_sitter_c::LANGUAGE.into(),
        outlined: Some(&kinds::C),
        ..PLAIN
    },
    #[cfg(feature = "c-sharp")]
    Language {
        name: "C#",
        aliases: &["c#", "csharp", "c-sharp"],
        files: &["*.cs"],
        grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
        outlined: Some(&kinds::C_SHARP),
        ..PLAIN
    },
    #[cfg(feature = "ruby")]
    Language {
        name: "Ruby",
        aliases: &["ruby", "jruby"],
        files: &["*.rb", "*.rake", "*.gemspec", "Gemfile", "Rakefile"],
        grammar: || tree_sitter_ruby::LANGUAGE.into(),
        outlined: Some(&kinds::RUBY),
        ..PLAIN
    },
    Language {
        name: "Shell",
        aliases: &["shell", "shellscript", "dash", "ash", "ksh", "zsh"],
        files: &["*.sh", "*.bash", ".bashrc", ".bash_profile"],
        grammar: || tree_sitter_bash::LANGUAGE.into(),
        outlined: Some(&kinds::SHELL),
        ..PLAIN
    },
    Language {
        name: "YAML",
        files: &["*.yaml", "*.yml"],
        grammar: || tree_sitter_yaml::LANGUAGE.into(),
        ..PLAIN
    },
    Language {
        files: &["package.json", "package-lock.json", "composer.json"],
        judge: Judge::Bounded(json::strict),
        ..JSON
    },
    Language { files: COMMENTED_JSON, judge: Judge::Bounded(json::commented), ..JSON },
    Language {
        files: &["*.json5", ".babelrc", ".babelrc.json", "babel.config.json", "renovate.json"],
        judge: Judge::Bounded(json::json5),
        ..JSON
    },
    Language { files: &["*.jsonl", "*.ndjson"], judge: Judge::Bounded(json::lines), ..JSON },
    Language {
        dialects: &[
            Judge::Bounded(json::strict),
            Judge::Bounded(json::single),
            Judge::Bounded(json::ordinary),
            Judge::Bounded(json::commented),
        ],
        ..JSON
    },
    Language {
        name: "TOML",
        files: &["*.toml", "Pipfile"],
        grammar: || tree_sitter_toml_ng::LANGUAGE.into(),
        judge: Judge::Bounded(toml::check),
        ..PLAIN
    },
];
