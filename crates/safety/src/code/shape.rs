//! The kinds of node that the grammars have in common, under their many names.

/// What a kind of node is, in any grammar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Name,
    Text,
    Member,
    Index,
    Call,
    Binary,
    List,
    Binding,
    Import,
    Function,
    Comprehension,
    Condition,
    Loop,
    Other,
}

pub(super) fn shape(kind: &str) -> Shape {
    match kind {
        "identifier"
        | "constant"
        | "global_variable"
        | "instance_variable"
        | "type_identifier"
        | "shorthand_property_identifier"
        | "namespace_identifier" => Shape::Name,
        "string"
        | "template_string"
        | "string_literal"
        | "interpreted_string_literal"
        | "subshell"
        | "raw_string_literal"
        | "concatenated_string"
        | "bare_string"
        | "text_block" => Shape::Text,
        "attribute"
        | "member_expression"
        | "selector_expression"
        | "field_expression"
        | "field_access"
        | "member_access_expression"
        | "scoped_identifier"
        | "scope_resolution"
        | "qualified_identifier"
        | "scoped_type_identifier" => Shape::Member,
        "subscript" | "subscript_expression" | "element_reference" | "index_expression" => {
            Shape::Index
        }
        "call"
        | "call_expression"
        | "method_invocation"
        | "invocation_expression"
        | "new_expression"
        | "object_creation_expression"
        | "macro_invocation" => Shape::Call,
        "binary_operator" | "binary_expression" | "binary" => Shape::Binary,
        "list" | "tuple" | "set" | "array" | "array_expression" | "string_array"
        | "expression_list" | "array_initializer" | "literal_value" => Shape::List,
        "assignment"
        | "assignment_expression"
        | "augmented_assignment"
        | "variable_declarator"
        | "augmented_assignment_expression"
        | "operator_assignment"
        | "short_var_declaration"
        | "assignment_statement"
        | "let_declaration"
        | "init_declarator"
        | "const_spec"
        | "var_spec"
        | "const_item"
        | "named_expression"
        | "as_pattern"
        | "for_in_clause"
        | "for_in_statement"
        | "for"
        | "enhanced_for_statement"
        | "for_expression"
        | "range_clause" => Shape::Binding,
        "import_statement" | "import_from_statement" => Shape::Import,
        "function_definition"
        | "function_declaration"
        | "function_item"
        | "method_definition"
        | "method_declaration"
        | "method"
        | "singleton_method"
        | "arrow_function"
        | "lambda"
        | "function_expression"
        | "func_literal"
        | "closure_expression"
        | "lambda_expression" => Shape::Function,
        "list_comprehension" | "set_comprehension" | "generator_expression" => Shape::Comprehension,
        "if_statement" | "if_expression" | "if_clause" | "if" | "if_modifier"
        | "unless_modifier" => Shape::Condition,
        "while_statement" | "while_expression" | "while" | "loop_expression" | "for_statement"
        | "do_statement" => Shape::Loop,
        _ => Shape::Other,
    }
}
