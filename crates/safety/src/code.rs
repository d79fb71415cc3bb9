//! Follows source code in order. All languages share one walk, since their trees differ mostly in
//! the names of their nodes.

mod actions;
mod calls;
mod dialect;
mod flow;
mod formulas;
mod library;
mod names;
mod queries;
mod shape;
mod value;

use std::collections::HashMap;

use toprope_syntax::Node;

pub(crate) use self::dialect::Dialect;
use self::queries::Databases;
use self::shape::{Shape, shape};
use self::value::Value;
use crate::matching::among;
use crate::reader::Reader;
use crate::shell::Scope;
use crate::text::{self, UNKNOWN};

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
    /// How many loops with no way out are around the node.
    endless_loops: usize,
    /// The nodes around the one that is followed.
    around: Vec<Node<'t>>,
    /// The source's own path, and its input.
    file: &'r str,
    input: &'r str,
    databases: Databases,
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
                endless_loops: 0,
                around: Vec::new(),
                file,
                input,
                databases: Databases::named_in(&source),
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
            Shape::Loop => self.repetition(node),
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

    /// A chain of `else if` nests, so it is followed in a loop.
    fn condition(&mut self, node: Node<'t>) -> Value {
        let mut next = Some(node);
        while let Some(node) = next {
            self.narrow_listings(node);
            let other = node.field("alternative");
            let inner = other
                .and_then(|other| other.children().pop().filter(|_| other.kind() == "else_clause"));
            next = inner.or(other).filter(|next| next.kind() == node.kind());
            self.values(
                node.children()
                    .into_iter()
                    .filter(|part| next.is_none() || Some(*part) != other)
                    .collect(),
            );
        }
        Value::unknown()
    }

    /// After a test of its name, a variable that ran over a listing stands for some files and not all.
    fn narrow_listings(&mut self, node: Node<'t>) {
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
    }

    /// Makes `node` the subject of the findings that follow.
    fn now_at(&mut self, node: Node<'_>) {
        self.reader.on_line(node.line());
        self.reader.now_at(node.text());
    }
}
