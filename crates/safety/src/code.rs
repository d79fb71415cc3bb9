//! Follows source code in order. All languages share one walk, since their trees differ mostly in
//! the names of their nodes.

mod actions;
mod calls;
mod dialect;
mod flow;
mod names;
mod value;

use std::collections::HashMap;

use toprope_syntax::Node;

pub(crate) use self::dialect::Dialect;
use self::value::Value;
use crate::reader::Reader;
use crate::shell::Scope;
use crate::text::{self, UNKNOWN, among};

/// The largest source that is followed.
const MAX_BYTES: usize = 1 << 20;

/// Brackets that nest deeper are refused before a parser spends seconds on them.
const MAX_BRACKETS: usize = 1000;

/// A function is followed again, with the arguments of a call, at most so often in one source.
const MAX_REVISITS: usize = 100;

struct Code<'r, 'a, 't> {
    reader: &'r mut Reader<'a>,
    dialect: Dialect,
    scope: Scope,
    /// The variables of the module, and of each function around the node.
    frames: Vec<HashMap<&'t str, Value>>,
    functions: HashMap<&'t str, Node<'t>>,
    revisits: usize,
    /// The nodes around the one that is followed.
    around: Vec<Node<'t>>,
    /// The source's own path, and its input.
    file: &'r str,
    input: &'r str,
    /// Whether it opens a database in memory, to which its statements then go.
    has_memory_database: bool,
}

impl Reader<'_> {
    /// Follows inline code, and gives its output.
    pub(crate) fn code(
        &mut self,
        dialect: Dialect,
        source: &str,
        input: &str,
        scope: &Scope,
    ) -> String {
        self.follow_code(dialect, source, UNKNOWN, input, scope)
    }

    /// The same for the text of the file at `path`.
    pub(crate) fn code_file(
        &mut self,
        dialect: Dialect,
        path: &str,
        source: &str,
        scope: &Scope,
    ) -> String {
        let file = if path.starts_with("/dev/") { UNKNOWN.to_owned() } else { scope.whole(path) };
        self.follow_code(dialect, source, &file, UNKNOWN, scope)
    }

    fn follow_code(
        &mut self,
        dialect: Dialect,
        source: &str,
        file: &str,
        input: &str,
        scope: &Scope,
    ) -> String {
        self.check_origin(source);
        if source.len() > MAX_BYTES || brackets(source) > MAX_BRACKETS {
            return self.give_up();
        }
        let source = dialect.readable(&text::literal(source));
        self.inside(source.len(), |reader| {
            let Ok(tree) = dialect.language.parse(&source) else { return reader.give_up() };
            let mut code = Code {
                reader,
                dialect,
                scope: scope.clone(),
                frames: vec![HashMap::new()],
                functions: HashMap::new(),
                revisits: 0,
                around: Vec::new(),
                file,
                input,
                has_memory_database: source.contains(":memory:"),
            };
            code.value(tree.root());
            text::derived([input])
        })
    }
}

/// How deep brackets nest, in code or not.
fn brackets(source: &str) -> usize {
    let depths = source.bytes().scan(0usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([{".contains(&byte)))
            .saturating_sub(usize::from(b")]}".contains(&byte)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// What a kind of node is, in any grammar.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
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

fn shape(kind: &str) -> Shape {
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

impl<'t> Code<'_, '_, 't> {
    /// Follows a node, and gives what it comes to.
    fn value(&mut self, node: Node<'t>) -> Value {
        if !self.reader.enter(0) {
            return Value::unknown();
        }
        self.around.push(node);
        let value = match shape(node.kind()) {
            Shape::Name => self.look_up(node.text()),
            Shape::Text => self.text(node),
            Shape::Member => self.member(node),
            Shape::Index => self.index(node),
            Shape::Call => self.call(node),
            Shape::Binary => self.binary(node),
            Shape::List => {
                Value::list(self.values(node.children()).into_iter().flat_map(|it| it.items))
            }
            Shape::Binding => self.binding(node),
            Shape::Import => self.import(node),
            Shape::Function => self.define(node),
            Shape::Comprehension => self.comprehension(node),
            Shape::Condition => self.condition(node),
            Shape::Loop => {
                self.check_loop(node);
                self.binding(node)
            }
            Shape::Other => self.parts(node.children()),
        };
        self.around.pop();
        self.reader.leave();
        if self.reader.spend(value.size()) { value } else { Value::unknown() }
    }

    fn values(&mut self, nodes: Vec<Node<'t>>) -> Vec<Value> {
        let code = nodes.into_iter().filter(|node| !node.kind().ends_with("comment"));
        code.map(|node| self.value(node)).collect()
    }

    /// Brackets, `await` and their like leave a value as it is.
    fn parts(&mut self, nodes: Vec<Node<'t>>) -> Value {
        match <[_; 1]>::try_from(self.values(nodes)) {
            Ok([only]) => only,
            Err(all) => Value::derived(&all),
        }
    }

    fn comprehension(&mut self, node: Node<'t>) -> Value {
        let mut nodes = node.children();
        let item = (!nodes.is_empty()).then(|| nodes.remove(0));
        self.values(nodes);
        self.parts(Vec::from_iter(item))
    }

    /// After a test of its name, a variable that ran over a listing stands for some files and not all.
    fn condition(&mut self, node: Node<'t>) -> Value {
        const TESTS: &str = "endswith startswith endsWith startsWith end_with start_with suffix match \
            fnmatch search includes test in ends_with HasSuffix extname splitext";
        let test = node.field("condition").unwrap_or(node).text();
        let mut words = test.split(|c: char| !c.is_alphanumeric() && c != '_');
        if (test.contains("==") || words.any(|word| among(word, TESTS)))
            && !test.contains(" not in ")
        {
            let values = self.frames.last_mut().into_iter().flat_map(HashMap::values_mut);
            let listings =
                values.flat_map(|value| &mut value.items).filter(|item| item.ends_with('*'));
            listings.for_each(|listing| *listing += UNKNOWN);
        }
        self.parts(node.children())
    }

    fn is_at(&mut self, node: Node<'_>) {
        self.reader.on_line(node.line());
        self.reader.now_at(node.text());
    }
}
