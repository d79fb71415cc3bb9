//! The table of languages.

use std::fmt;
use std::path::Path;

use crate::exact::{self, ExactParser};
use crate::{SyntaxError, TooComplex, Tree};

/// A language that can be parsed.
#[derive(Clone, Copy)]
pub struct Language {
    name: &'static str,
    suffixes: &'static [&'static str],
    pub(crate) grammar: fn() -> tree_sitter::Language,
    exact: ExactParser,
    /// Kinds of node that an outline shows.
    pub(crate) outlined: &'static [&'static str],
}

const TYPESCRIPT: Language = Language {
    name: "TypeScript",
    suffixes: &[".ts", ".mts", ".cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    exact: exact::typescript,
    outlined: &[
        "import_statement",
        "export_statement",
        "lexical_declaration",
        "function_declaration",
        "generator_function_declaration",
        "function_signature",
        "class_declaration",
        "abstract_class_declaration",
        "method_definition",
        "method_signature",
        "abstract_method_signature",
        "public_field_definition",
        "property_signature",
        "interface_declaration",
        "type_alias_declaration",
        "enum_declaration",
    ],
};

/// The first entry with a matching suffix wins.
const LANGUAGES: &[Language] = &[
    Language {
        name: "Rust",
        suffixes: &[".rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        exact: exact::rust,
        outlined: &[
            "use_declaration",
            "mod_item",
            "function_item",
            "function_signature_item",
            "struct_item",
            "field_declaration",
            "enum_item",
            "enum_variant",
            "trait_item",
            "impl_item",
            "type_item",
            "const_item",
            "static_item",
            "macro_definition",
        ],
    },
    Language {
        name: "Python",
        suffixes: &[".py", ".pyi", ".pyw"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        exact: exact::python,
        outlined: &[
            "import_statement",
            "import_from_statement",
            "class_definition",
            "function_definition",
        ],
    },
    Language {
        suffixes: &[".d.ts", ".d.mts", ".d.cts", ".d.css.ts", ".d.json.ts"],
        exact: exact::declarations,
        ..TYPESCRIPT
    },
    TYPESCRIPT,
    Language {
        suffixes: &[".tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        exact: exact::tsx,
        ..TYPESCRIPT
    },
];

impl Language {
    /// The language of a file, by its name.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        LANGUAGES.iter().find(|known| known.suffixes.iter().any(|end| name.ends_with(end))).copied()
    }

    /// The first error that the exact parser finds; `None` if the source is valid.
    pub fn check(self, source: &str) -> Result<Option<SyntaxError>, TooComplex> {
        exact::run(self.exact, source, Tree::parse(&(self.grammar)(), source)?.nesting())
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
