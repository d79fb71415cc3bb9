//! Which of each grammar's nodes an outline shows, and which it keeps out of.

use super::role::Role;
use crate::Node;

/// Lists of kinds of node, with spaces between. A kind may be in several.
pub(crate) struct Kinds {
    /// Declarations, which get a line each.
    pub(super) shown: &'static str,
    /// Declarations that are also found among statements. In a broken file, a stray one is not shown.
    pub(super) variables: &'static str,
    /// Their `body` or `value` is code, which is left out. Like leaves, they are not entered.
    pub(super) functions: &'static str,
    /// They are code as a whole.
    pub(super) code: &'static str,
    /// Nothing in them gets a line of its own.
    pub(super) leaves: &'static str,
    /// They hold members from their first bracket or `;` on, and are no node's `body`.
    pub(super) lists: &'static str,
    /// Their role depends on more than their kind, and `ask` settles it.
    pub(super) asked: &'static str,
    pub(super) ask: fn(Node<'_>, Role) -> Role,
    /// Whether a line at the margin opens a function's body, given the line above it and itself.
    pub(super) opens_body: Option<fn(&str, &str) -> bool>,
}

const NONE: Kinds = Kinds {
    shown: "",
    variables: "",
    functions: "",
    code: "",
    leaves: "",
    lists: "",
    asked: "",
    ask: |_, role| role,
    opens_body: None,
};

pub(crate) const RUST: Kinds = Kinds {
    shown: "use_declaration extern_crate_declaration mod_item foreign_mod_item function_item \
        function_signature_item struct_item union_item field_declaration enum_item enum_variant \
        trait_item impl_item type_item associated_type const_item static_item macro_definition",
    variables: "macro_invocation",
    functions: "function_item closure_expression",
    code: "block",
    leaves: "attribute_item const_item static_item use_declaration macro_definition \
        macro_invocation expression_statement let_declaration",
    lists: "macro_definition",
    asked: "attribute_item macro_invocation",
    ask: |node, role| match node.kind() {
        "attribute_item" => role.shown_if(node.text().starts_with("#[derive")),
        _ => Role { is_value: true, ..role },
    },
    ..NONE
};

pub(crate) const PYTHON: Kinds = Kinds {
    shown: "import_statement import_from_statement future_import_statement class_definition \
        function_definition decorator type_alias_statement",
    variables: "expression_statement",
    functions: "function_definition lambda",
    leaves: "expression_statement decorator import_from_statement for_statement while_statement \
        with_statement match_statement",
    asked: "expression_statement if_statement",
    ask: |node, role| match node.kind() {
        "if_statement" => role.entered_if(!field(node, "condition").starts_with("__name__")),
        _ => role.shown_if(first(node).is_some_and(|assignment| {
            assignment.kind() == "assignment" && !field(assignment, "left").contains(['.', '['])
        })),
    },
    ..NONE
};

/// TypeScript's too.
pub(crate) const JAVASCRIPT: Kinds = Kinds {
    shown: "import_statement import_alias export_statement function_declaration \
        generator_function_declaration function_signature class_declaration \
        abstract_class_declaration decorator method_definition method_signature \
        abstract_method_signature call_signature construct_signature index_signature \
        field_definition public_field_definition property_signature interface_declaration \
        type_alias_declaration enum_declaration enum_assignment internal_module module \
        ambient_declaration",
    variables: "lexical_declaration variable_declaration",
    functions: "function_declaration generator_function_declaration function_expression \
        generator_function arrow_function method_definition class_static_block",
    leaves: "import_statement decorator formal_parameters type_parameters array template_string \
        for_statement for_in_statement while_statement do_statement switch_statement \
        return_statement",
    asked: "expression_statement lexical_declaration function_expression arrow_function pair \
        shorthand_property_identifier property_identifier",
    ask: javascript,
    ..NONE
};

fn javascript(node: Node<'_>, role: Role) -> Role {
    let is_function = |node: Node<'_>| node.field("body").is_some();
    match node.kind() {
        "expression_statement" => role.shown_if(first(node).is_some_and(|inner| {
            let (target, callee) = (field(inner, "left"), callee(inner));
            ["require", "describe", "suite", "it", "test"].contains(&callee)
                || inner.kind() == "assignment_expression"
                    && (is_export(target)
                        || target.contains(".prototype")
                        || inner.field("right").is_some_and(is_function))
        })),
        "lexical_declaration" => role.shown_if(!matches!(
            kind_above(node, 2),
            "if_statement" | "else_clause" | "try_statement" | "catch_clause" | "finally_clause"
        )),
        "function_expression" | "arrow_function" => role.entered_if(is_wrapper(node)),
        "property_identifier" => role.shown_if(kind_above(node, 1) == "enum_body"),
        _ => role.shown_if(
            node.field("value").is_some_and(is_function)
                || above(node, 2).is_some_and(|owner| {
                    owner.kind() == "export_statement" || is_export(field(owner, "left"))
                }),
        ),
    }
}

fn is_export(target: &str) -> bool {
    target.starts_with("module.exports") || target.split('.').next() == Some("exports")
}

/// Whether a function holds a module or a group of tests, and so declarations.
fn is_wrapper(function: Node<'_>) -> bool {
    let is_statement = |call: Node<'_>| {
        let mut owners = (1..4).filter_map(|levels| above(call, levels)).map(Node::kind);
        let is_operator =
            |kind: &&str| ["parenthesized_expression", "unary_expression"].contains(kind);
        owners.find(|kind| !is_operator(kind)) == Some("expression_statement")
    };
    let call = (1..4).filter_map(|levels| above(function, levels));
    let call = call.take_while(|owner| !owner.kind().ends_with("statement"));
    call.into_iter().find(|owner| owner.kind() == "call_expression").is_some_and(|call| {
        let is_called_at_once =
            field(call, "function").starts_with('(') || call.field("function") == Some(function);
        (is_called_at_once || ["define", "describe", "suite"].contains(&callee(call)))
            && is_statement(call)
    })
}

/// The first name in what a call calls: `it` for `it.skip(…)`.
fn callee(call: Node<'_>) -> &str {
    field(call, "function").split('.').next().unwrap_or_default()
}

pub(crate) const JAVA: Kinds = Kinds {
    shown: "package_declaration import_declaration module_declaration requires_module_directive \
        exports_module_directive class_declaration record_declaration interface_declaration \
        annotation_type_declaration annotation_type_element_declaration enum_declaration \
        enum_constant field_declaration constant_declaration constructor_declaration \
        compact_constructor_declaration method_declaration",
    functions: "constructor_declaration compact_constructor_declaration method_declaration \
        lambda_expression",
    code: "block",
    leaves: "field_declaration constant_declaration modifiers",
    ..NONE
};

pub(crate) const GO: Kinds = Kinds {
    shown: "package_clause import_declaration import_spec type_declaration type_spec type_alias \
        field_declaration method_elem type_elem const_spec var_spec function_declaration \
        method_declaration",
    variables: "const_declaration var_declaration",
    functions: "function_declaration method_declaration func_literal",
    leaves: "expression_list parameter_list type_arguments type_parameter_list",
    lists: "import_spec_list type_declaration const_declaration var_spec_list \
        field_declaration_list interface_type",
    opens_body: Some(|_, line| {
        line.starts_with("func ")
            && line.ends_with(" {")
            && !line.ends_with("struct {")
            && !line.ends_with("interface {")
    }),
    ..NONE
};

pub(crate) const CPP: Kinds = Kinds {
    shown: "preproc_include preproc_def preproc_function_def type_definition struct_specifier \
        union_specifier enum_specifier class_specifier enumerator field_declaration \
        function_definition namespace_definition namespace_alias_definition using_declaration \
        alias_declaration concept_definition template_declaration friend_declaration \
        access_specifier",
    variables: "declaration",
    functions: "function_definition preproc_function_def lambda_expression",
    code: "compound_statement field_initializer_list try_statement requirement_seq",
    leaves: "initializer_list parameter_list template_parameter_list argument_list \
        expression_statement for_statement if_statement while_statement return_statement",
    asked: "struct_specifier function_definition compound_statement",
    ask: |node, role| match node.kind() {
        "struct_specifier" => role.shown_if(node.field("body").is_some()),
        "function_definition" if is_misread_class(node) => Role::default().shown_if(true),
        "compound_statement" if above(node, 1).is_some_and(is_misread_class) => Role::default(),
        _ => role,
    },
    ..NONE
};

pub(crate) const C: Kinds = Kinds {
    opens_body: Some(|above, line| {
        let header = match line.strip_suffix('{') {
            Some("") => above,
            Some(header) if header.starts_with(char::is_alphabetic) => header.trim_end(),
            _ => return false,
        };
        header.ends_with(')') && !header.contains("__attribute__") && !header.starts_with("typedef")
    }),
    ..CPP
};

/// With a macro before its name, a class reads as a function that has no parameters.
fn is_misread_class(function: Node<'_>) -> bool {
    let start =
        function.field("body").map_or(0, |body| body.range().start - function.range().start);
    let header = function.text().get(..start).unwrap_or_default();
    !header.contains('(')
        && header.split_whitespace().any(|word| matches!(word, "class" | "struct" | "namespace"))
}

#[cfg(feature = "c-sharp")]
pub(crate) const C_SHARP: Kinds = Kinds {
    shown: "using_directive namespace_declaration file_scoped_namespace_declaration \
        class_declaration struct_declaration record_declaration interface_declaration \
        enum_declaration enum_member_declaration delegate_declaration field_declaration \
        event_declaration event_field_declaration property_declaration indexer_declaration \
        constructor_declaration destructor_declaration method_declaration operator_declaration \
        conversion_operator_declaration local_function_statement",
    functions: "lambda_expression",
    code: "block arrow_expression_clause constructor_initializer",
    leaves: "field_declaration property_declaration parameter_list attribute_list",
    lists: "file_scoped_namespace_declaration",
    ..NONE
};

#[cfg(feature = "ruby")]
pub(crate) const RUBY: Kinds = Kinds {
    shown: "module class singleton_class method singleton_method alias",
    variables: "assignment call",
    functions: "method singleton_method block do_block",
    leaves: "argument_list hash array while until for case",
    asked: "assignment call identifier do_block",
    ask: ruby,
    ..NONE
};

#[cfg(feature = "ruby")]
fn ruby(node: Node<'_>, role: Role) -> Role {
    const ANYWHERE: &str = "require require_relative autoload gem describe namespace task";
    const GROUPS: &str = "describe context namespace included class_methods new define";
    let calls = |call, names: &str| names.split(' ').any(|name| name == field(call, "method"));
    match node.kind() {
        "assignment" => {
            let is_constant = node.field("left").is_some_and(|left| {
                matches!(left.kind(), "constant" | "scope_resolution" | "class_variable")
            });
            role.shown_if(is_constant).entered_if(is_constant)
        }
        "identifier" => role.shown_if(
            matches!(node.text(), "private" | "protected" | "public" | "module_function")
                && kind_above(node, 1) == "body_statement",
        ),
        "do_block" => role.entered_if(above(node, 1).is_some_and(|call| calls(call, GROUPS))),
        // In a class, a call such as `include` or `has_many` declares something.
        _ => role.shown_if(
            calls(node, ANYWHERE)
                || node.field("receiver").is_none() && kind_above(node, 1) == "body_statement",
        ),
    }
}

pub(crate) const SHELL: Kinds = Kinds {
    shown: "function_definition",
    variables: "declaration_command variable_assignment",
    functions: "function_definition",
    leaves: "command declaration_command variable_assignment for_statement c_style_for_statement \
        while_statement case_statement subshell heredoc_redirect",
    asked: "command variable_assignment",
    ask: |node, role| match node.kind() {
        "command" => role.shown_if(matches!(field(node, "name"), "source" | ".")),
        _ => role.shown_if(node.column() == 0),
    },
    ..NONE
};

/// The text of a field; empty if there is none.
fn field<'t>(node: Node<'t>, name: &str) -> &'t str {
    node.field(name).map_or("", Node::text)
}

fn first(node: Node<'_>) -> Option<Node<'_>> {
    Some(Node { node: node.node.named_child(0)?, ..node })
}

fn above(node: Node<'_>, levels: usize) -> Option<Node<'_>> {
    (0..levels).try_fold(node, |below, _| Some(Node { node: below.node.parent()?, ..node }))
}

fn kind_above(node: Node<'_>, levels: usize) -> &str {
    above(node, levels).map_or("", Node::kind)
}
