//! A call: its callee and its arguments.

use toprope_syntax::Node;

use super::library::{self, Known};
use super::names::any_field;
use super::value::Value;
use super::{Code, Shape, shape};
use crate::matching::among;

/// Methods that give each item, or a promise's value, to a function.
const ITERATORS: &str = "forEach map each then for_each each_child";

/// A call with its parts followed.
pub(super) struct Call<'t> {
    /// With dots, and with imports resolved.
    pub(super) callee: String,
    /// What it is a method of.
    pub(super) receiver: Value,
    /// Whether it is written with one.
    pub(super) has_receiver: bool,
    pub(super) arguments: Vec<Value>,
    /// Keyword arguments, and the fields of an object among them.
    pub(super) keywords: Vec<(&'t str, Value)>,
}

impl Call<'_> {
    pub(super) fn method(&self) -> &str {
        self.callee.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn keyword(&self, names: &str) -> Option<&Value> {
        self.keywords.iter().find(|(name, _)| among(name, names)).map(|(_, value)| value)
    }

    /// The first argument, or with none the receiver.
    pub(super) fn subject(&self) -> &Value {
        self.arguments
            .first()
            .or(self.keyword("path file args cmd command url"))
            .unwrap_or(&self.receiver)
    }

    pub(super) fn second(&self) -> Option<String> {
        self.arguments.get(1).map(Value::text)
    }

    /// The text of each argument, with lists spread out.
    pub(super) fn items(&self) -> Vec<String> {
        self.arguments.iter().flat_map(|argument| argument.items.clone()).collect()
    }

    pub(super) fn derived(&self) -> Value {
        let keywords = self.keywords.iter().map(|(_, value)| value);
        Value::derived(self.arguments.iter().chain(keywords).chain([&self.receiver]))
    }
}

impl<'t> Code<'_, '_, 't> {
    pub(super) fn call(&mut self, node: Node<'t>) -> Value {
        let mut call = self.callee(node);
        let list = node
            .field("arguments")
            .or(node.children().pop().filter(|it| it.kind() == "token_tree"));
        let arguments = match list {
            Some(tagged) if shape(tagged.kind()) == Shape::Text => vec![tagged],
            list => list.map(Node::children).unwrap_or_default(),
        };
        for argument in arguments.into_iter().chain(node.field("block")) {
            self.argument(argument, &mut call);
        }
        self.values(
            node.children().into_iter().filter(|part| part.kind() == "class_body").collect(),
        );
        self.now_at(node);
        let value =
            match (self.functions.get(&*call.callee), library::look_up(&call.callee, self.dialect))
            {
                (Some(function), _) => self.revisit(*function, &call),
                (None, Some(Known::Action(action))) => self.act(action, &call),
                (None, Some(Known::Formula(formula))) => self.compute(formula, &call),
                (None, None) => {
                    self.check_sql(&call, node.text());
                    call.derived()
                }
            };
        if value.name.is_empty() { Value { name: call.callee, ..value } } else { value }
    }

    fn callee(&mut self, node: Node<'t>) -> Call<'t> {
        let function =
            any_field(node, &["function", "constructor", "type", "macro", "method", "name"]);
        let (receiver, function) = match function.map(|function| (function.children(), function)) {
            Some((parts, function))
                if shape(function.kind()) == Shape::Member && parts.len() > 1 =>
            {
                (parts.first().copied(), parts.last().copied())
            }
            _ => (any_field(node, &["receiver", "object"]), function),
        };
        let receiver = receiver.map(|receiver| self.value(receiver));
        let callee = match (&receiver, function) {
            (Some(receiver), method) => receiver.name_of(method.map_or("call", Node::text)),
            (None, Some(name))
                if self.functions.contains_key(name.text()) || name.kind() == "import" =>
            {
                name.text().to_owned()
            }
            (None, function) => self.parts(Vec::from_iter(function)).name,
        };
        let (arguments, keywords) = Default::default();
        Call {
            callee,
            has_receiver: receiver.is_some(),
            receiver: receiver.unwrap_or_else(Value::unknown),
            arguments,
            keywords,
        }
    }

    fn argument(&mut self, node: Node<'t>, call: &mut Call<'t>) {
        match node.kind() {
            "comment" => {}
            "dictionary" if node.children().is_empty() => {}
            "object" | "hash" => node.children().into_iter().for_each(|field| {
                let key = field.field("key").unwrap_or(field).text().trim_matches(['"', '\'']);
                call.keywords.push((key, self.value(field.field("value").unwrap_or(field))));
            }),
            "keyword_argument" | "pair" => {
                let name = any_field(node, &["name", "key"]).map_or("", Node::text);
                call.keywords.push((name, self.parts(Vec::from_iter(node.field("value")))));
            }
            kind if shape(kind) == Shape::Function || among(kind, "block do_block") => {
                let is_item = among(call.method(), ITERATORS);
                let given =
                    if is_item { Value::list(call.receiver.items.clone()) } else { call.derived() };
                self.follow(node, &[given], &[]);
            }
            _ => call.arguments.push(self.value(node)),
        }
    }
}
