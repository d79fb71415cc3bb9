//! The table of languages.

use crate::Language;
use crate::exact;

const TYPESCRIPT: Language = Language {
    name: "TypeScript",
    aliases: &["typescript", "ts-node", "deno", "bun"],
    files: &["*.ts", "*.mts", "*.cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    exact: Some(exact::typescript),
    outlined: "import_statement export_statement lexical_declaration function_declaration \
        generator_function_declaration function_signature class_declaration \
        abstract_class_declaration method_definition method_signature abstract_method_signature \
        public_field_definition property_signature interface_declaration type_alias_declaration \
        enum_declaration",
};

/// The first entry that matches wins, so a dialect stands above its language.
pub(crate) const LANGUAGES: &[Language] = &[
    Language {
        name: "Rust",
        aliases: &["rust", "rust-script"],
        files: &["*.rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        exact: Some(exact::rust),
        outlined: "use_declaration mod_item function_item function_signature_item struct_item \
            field_declaration enum_item enum_variant trait_item impl_item type_item const_item \
            static_item macro_definition",
    },
    Language {
        name: "Python",
        aliases: &["python", "pypy", "ipython"],
        files: &["*.py", "*.pyi", "*.pyw"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        exact: Some(exact::python),
        outlined: "import_statement import_from_statement class_definition function_definition",
    },
    Language {
        aliases: &[],
        files: &["*.d.ts", "*.d.mts", "*.d.cts", "*.d.css.ts", "*.d.json.ts"],
        exact: Some(exact::declarations),
        ..TYPESCRIPT
    },
    TYPESCRIPT,
    Language {
        aliases: &[],
        files: &["*.tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        exact: Some(exact::tsx),
        ..TYPESCRIPT
    },
    Language {
        name: "JavaScript",
        aliases: &["javascript", "node", "nodejs", "ecmascript"],
        files: &["*.js", "*.mjs", "*.cjs", "*.jsx"],
        grammar: || tree_sitter_javascript::LANGUAGE.into(),
        exact: None,
        outlined: "import_statement export_statement lexical_declaration variable_declaration \
            function_declaration generator_function_declaration class_declaration \
            method_definition field_definition",
    },
    Language {
        name: "Java",
        aliases: &[],
        files: &["*.java"],
        grammar: || tree_sitter_java::LANGUAGE.into(),
        exact: None,
        outlined: "package_declaration import_declaration class_declaration record_declaration \
            interface_declaration annotation_type_declaration enum_declaration enum_constant \
            field_declaration constant_declaration constructor_declaration method_declaration",
    },
    Language {
        name: "Go",
        aliases: &["golang"],
        files: &["*.go"],
        grammar: || tree_sitter_go::LANGUAGE.into(),
        exact: None,
        outlined: "package_clause import_declaration import_spec type_declaration type_spec \
            type_alias field_declaration method_elem const_declaration const_spec var_declaration \
            var_spec function_declaration method_declaration",
    },
    Language {
        name: "C",
        aliases: &[],
        files: &["*.c", "*.h"],
        grammar: || tree_sitter_c::LANGUAGE.into(),
        exact: None,
        outlined: "preproc_include preproc_def preproc_function_def type_definition declaration \
            struct_specifier union_specifier enum_specifier enumerator field_declaration \
            function_definition",
    },
    #[cfg(feature = "cpp")]
    Language {
        name: "C++",
        aliases: &[],
        files: &["*.cpp", "*.cc", "*.cxx", "*.c++", "*.hpp", "*.hh", "*.hxx"],
        grammar: || tree_sitter_cpp::LANGUAGE.into(),
        exact: None,
        outlined: "preproc_include preproc_def preproc_function_def type_definition declaration \
            struct_specifier union_specifier enum_specifier enumerator field_declaration \
            function_definition namespace_definition class_specifier using_declaration \
            alias_declaration concept_definition",
    },
    #[cfg(feature = "c-sharp")]
    Language {
        name: "C#",
        aliases: &["c#", "csharp", "c-sharp"],
        files: &["*.cs"],
        grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
        exact: None,
        outlined: "using_directive namespace_declaration file_scoped_namespace_declaration \
            class_declaration struct_declaration record_declaration interface_declaration \
            enum_declaration enum_member_declaration delegate_declaration field_declaration \
            property_declaration constructor_declaration method_declaration",
    },
    #[cfg(feature = "ruby")]
    Language {
        name: "Ruby",
        aliases: &["ruby", "jruby"],
        files: &["*.rb", "*.rake", "*.gemspec", "Gemfile", "Rakefile"],
        grammar: || tree_sitter_ruby::LANGUAGE.into(),
        exact: None,
        outlined: "module class singleton_class method singleton_method",
    },
    Language {
        name: "Shell",
        aliases: &["shell", "shellscript", "dash", "ash", "ksh", "zsh"],
        files: &["*.sh", "*.bash", ".bashrc", ".bash_profile"],
        grammar: || tree_sitter_bash::LANGUAGE.into(),
        exact: None,
        outlined: "function_definition",
    },
    Language {
        name: "YAML",
        aliases: &[],
        files: &["*.yaml", "*.yml"],
        grammar: || tree_sitter_yaml::LANGUAGE.into(),
        exact: None,
        outlined: "",
    },
    Language {
        name: "JSON",
        aliases: &[],
        files: &["*.json", "*.jsonc", "*.json5", "*.jsonl"],
        grammar: || tree_sitter_json::LANGUAGE.into(),
        exact: None,
        outlined: "",
    },
    Language {
        name: "TOML",
        aliases: &[],
        files: &["*.toml"],
        grammar: || tree_sitter_toml_ng::LANGUAGE.into(),
        exact: None,
        outlined: "",
    },
];
