//! What names stand for: variables, imports, parameters and functions.

use toprope_syntax::Node;

use super::calls::Call;
use super::value::{Value, add};
use super::{Code, MAX_REVISITS, Shape, shape};
use crate::text::UNKNOWN;

/// The first of these fields that the node has.
pub(super) fn any_field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.field(name))
}

/// The name that a parameter or a declarator gives, without its type or its default.
pub(super) fn declared(node: Node<'_>) -> Node<'_> {
    let inner =
        |node: &Node<'_>| !matches!(shape(node.kind()), Shape::Name | Shape::Member | Shape::Index);
    let steps = std::iter::successors(Some(node), |node| {
        Some(*node).filter(inner).and_then(|node| {
            any_field(node, &["name", "pattern", "declarator", "left"])
                .or(node.children().first().copied())
        })
    });
    steps.take(8).last().unwrap_or(node)
}

pub(super) fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    let holder = function.field("declarator").unwrap_or(function);
    match any_field(holder, &["parameters", "parameter"]) {
        Some(one) if shape(one.kind()) == Shape::Name => vec![one],
        list => list.map(Node::children).unwrap_or_default(),
    }
}

/// The name of a module, as the table of calls has it.
pub(super) fn module(written: &str) -> Value {
    let name = written.trim_matches(['"', '\'']).trim_start_matches("node:");
    Value::named(name.replace("fs-extra", "fs").replace('/', "."))
}

impl<'t> Code<'_, '_, 't> {
    pub(super) fn variable(&self, name: &str) -> Option<Value> {
        let mut frames = self.frames.iter().rev().filter(|_| name.len() < 100);
        frames.find_map(|frame| frame.get(name)).cloned()
    }

    pub(super) fn look_up(&self, name: &str) -> Value {
        self.variable(name).unwrap_or_else(|| match name {
            "__file__" | "__filename" | "__FILE__" => self.file.into(),
            "__dirname" | "__dir__" => format!("{}/..", self.file).into(),
            "$0" | "$1" | "$_" if self.dialect.is_borrowed => self.input.trim_end().into(),
            "ARGV" => self.arguments(0),
            "$HOME" => self.host_variable("HOME"),
            _ => Value::named(name.to_owned()),
        })
    }

    fn set(&mut self, name: &'t str, value: Value) {
        // A field outlives the method that sets it.
        let is_field = name.starts_with("self.") || name.starts_with("this.");
        let frame = if is_field { self.frames.first_mut() } else { self.frames.last_mut() };
        frame.map(|frame| frame.insert(name, value));
    }

    /// An assignment, or a loop or a `with` that gives a name its value.
    pub(super) fn binding(&mut self, node: Node<'t>) -> Value {
        let children = node.children();
        let target = any_field(node, &["left", "name", "pattern", "declarator", "alias"]);
        let source = any_field(node, &["right", "value"])
            .or(children.first().copied().filter(|_| node.kind() == "as_pattern"));
        let Some((target, source)) = target.zip(source) else { return self.parts(children) };
        let mut value = self.value(source);
        if node.field("operator").is_some_and(|operator| operator.text() == "+=") {
            value = add(self.value(target), value);
        }
        if shape(source.kind()) == Shape::Function {
            self.functions.insert(target.text(), source);
        }
        self.bind(target, &value);
        self.values(
            children.into_iter().filter(|child| *child != target && *child != source).collect(),
        );
        value
    }

    fn bind(&mut self, target: Node<'t>, value: &Value) {
        let parts = target.children();
        match target.kind() {
            "object_pattern" => parts.into_iter().for_each(|part| {
                let key = part.field("key").unwrap_or(part);
                let member = self.member_of(value, key.text());
                if self.reader.spend(member.size()) {
                    self.set(part.field("value").unwrap_or(part).text(), member);
                }
            }),
            "pattern_list" | "tuple_pattern" | "array_pattern" | "expression_list" => {
                for (at, part) in parts.iter().enumerate() {
                    let item = match value.items.get(at) {
                        Some(item) if parts.len() == value.items.len() && at > 0 => item.into(),
                        // A result comes first in Go, and its error second.
                        Some(item) if self.dialect.is("Go") || parts.len() == value.items.len() => {
                            Value { name: value.name.clone(), ..item.into() }
                        }
                        _ => Value::derived([value]),
                    };
                    self.set(declared(*part).text(), item);
                }
            }
            _ => self.set(declared(target).text(), value.clone()),
        }
    }

    /// Python's and JavaScript's.
    pub(super) fn import(&mut self, node: Node<'t>) -> Value {
        let from = any_field(node, &["module_name", "source"]);
        let source = from.map(|from| module(from.text()));
        let mut open: Vec<_> =
            node.children().into_iter().filter(|part| Some(*part) != from).collect();
        while let Some(part) = open.pop() {
            let name = part.field("name").unwrap_or(part).text();
            let value = match (part.kind(), &source) {
                ("dotted_name" | "aliased_import", None) => module(name),
                ("dotted_name" | "aliased_import" | "import_specifier", Some(source)) => {
                    self.member_of(source, name)
                }
                ("identifier", Some(source)) => source.clone(),
                _ => {
                    open.extend(part.children());
                    continue;
                }
            };
            self.set(part.field("alias").map_or(name, Node::text), value);
        }
        Value::unknown()
    }

    /// A function is followed where it stands, since anything may call it.
    pub(super) fn define(&mut self, function: Node<'t>) -> Value {
        if let Some(name) =
            any_field(function, &["name", "declarator"]).map(|name| declared(name).text())
        {
            // It hides a builtin of that name, unless it is a method.
            if parameters(function).first().is_none_or(|first| first.text() != "self") {
                self.functions.insert(name, function);
            }
            self.check_recursion(function, name);
        }
        self.follow(function, &[], &[])
    }

    /// Follows a function again for a call that tells something of its parameters.
    pub(super) fn revisit(&mut self, function: Node<'t>, call: &Call<'t>) -> Value {
        if self.revisits < MAX_REVISITS && self.frames.len() < 4 {
            let defaults: Vec<_> = parameters(function)
                .into_iter()
                .skip(call.arguments.len())
                .filter_map(|parameter| {
                    let default = any_field(parameter, &["value", "right"])?;
                    Some((declared(parameter).text(), self.value(default)))
                })
                .collect();
            let named = [defaults, call.keywords.clone()].concat();
            let mut given = call.arguments.iter().chain(named.iter().map(|(_, value)| value));
            if given.any(|value| value.text() != UNKNOWN) {
                self.revisits += 1;
                self.follow(function, &call.arguments, &named);
            }
        }
        call.derived()
    }

    /// Of the `named` arguments the last counts.
    pub(super) fn follow(
        &mut self,
        function: Node<'t>,
        arguments: &[Value],
        named: &[(&'t str, Value)],
    ) -> Value {
        let given = |(at, parameter): (usize, Node<'t>)| {
            let name = declared(parameter).text();
            let by_name = named.iter().rfind(|(key, _)| *key == name).map(|(_, value)| value);
            (name, arguments.get(at).or(by_name).cloned().unwrap_or_else(Value::unknown))
        };
        self.frames.push(parameters(function).into_iter().enumerate().map(given).collect());
        self.values(function.field("body").map_or_else(|| function.children(), |body| vec![body]));
        self.frames.pop();
        Value::unknown()
    }
}
