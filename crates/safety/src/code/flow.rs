//! Loops with no way out, and recursion with no base case.

use toprope_syntax::Node;

use super::names::{any_field, parameters};
use super::value::Value;
use super::{Code, Shape, shape};
use crate::matching::among;
use crate::rule::Rule;

/// The starts of the kinds of node that leave a function, or suspend it.
const LEAVES: &[&str] = &["return", "raise", "throw", "yield", "goto", "try_expression", "assert"];

/// The same for those that choose whether some code runs.
const BRANCHES: &[&str] = &[
    "if",
    "unless",
    "conditional",
    "ternary",
    "match",
    "switch",
    "case",
    "select",
    "for",
    "while",
    "try",
    "catch",
    "boolean",
    "optional",
    "expression_switch",
    "type_switch",
    "enhanced_for",
    "import",
    "yield",
];

const EXITS: &str = "exit _exit Exit abort quit panic Fatal Fatalf raise unreachable bail die";

impl<'t> Code<'_, '_, 't> {
    pub(super) fn repetition(&mut self, node: Node<'t>) -> Value {
        let is_endless = usize::from(self.check_loop(node));
        self.endless_loops += is_endless;
        let value = self.binding(node);
        self.endless_loops -= is_endless;
        value
    }

    /// Gives whether the loop has no way out.
    fn check_loop(&mut self, node: Node<'t>) -> bool {
        let body = node.field("body");
        let condition =
            node.field("condition").map(|it| it.text().trim_matches(['(', ')', ' ', ';']));
        let is_endless = match (node.kind(), condition) {
            (_, Some(condition)) => condition.is_empty() || among(condition, "true True 1"),
            ("for_statement", None) if self.dialect.is("Go") => node.children().len() == 1,
            ("for_statement", None) => node.field("right").is_none(),
            (kind, None) => kind == "loop_expression",
        };
        // An exception is then the way out.
        if let Some(body) = body.filter(|_| is_endless && !self.is_inside("try_statement begin"))
            && !self.any_below(body, is_way_out)
        {
            self.reader.on_line(node.line());
            self.reader.now_at(node.text().lines().next().unwrap_or_default());
            self.reader.report(Rule::EndlessLoop, "has no way out");
            return true;
        }
        false
    }

    pub(super) fn check_recursion(&mut self, function: Node<'t>, name: &str) {
        let Some(body) = function.field("body").filter(|body| body.text().contains(name)) else {
            return;
        };
        // In Rust a method of the same name is most often another trait's.
        if self.is_inside("impl_item trait_item") {
            return;
        }
        let parameters = parameters(function);
        let has_self = parameters
            .first()
            .is_some_and(|first| first.text().ends_with("self") || first.text() == "cls");
        let is_method = has_self
            || function.kind() == "method_definition"
            || function.field("receiver").is_some();
        let overloads = self.dialect.is("Java C++ C#");
        let calls_itself = |node: Node<'_>, _| {
            let Some(list) = node.field("arguments").filter(|_| shape(node.kind()) == Shape::Call)
            else {
                return false;
            };
            let callee =
                node.text().get(..list.range().start - node.range().start).unwrap_or_default();
            let fits = callee.trim().strip_suffix(name).is_some_and(|before| {
                among(before, "self. this. cls. this->") || before.is_empty() && !is_method
            });
            fits && (!overloads || list.children().len() == parameters.len())
        };
        let branches = |node: Node<'_>, _| {
            BRANCHES
                .iter()
                .any(|start| node.kind().starts_with(start) && node.kind() != "format_specifier")
                || node.field("operator").is_some_and(|it| among(it.text(), "&& || ?? and or"))
        };
        if self.any_below(body, calls_itself) && !self.any_below(body, branches) {
            self.reader.on_line(function.line());
            self.reader.now_at(name);
            self.reader.report(Rule::EndlessRecursion, "calls itself, and has no base case");
        }
    }

    fn is_inside(&self, kinds: &str) -> bool {
        self.around.iter().any(|node| among(node.kind(), kinds))
    }

    /// Whether a node of `body`, outside any inner function, passes `test`. That is also told
    /// whether the node is in something that a `break` leaves.
    fn any_below(&mut self, body: Node<'t>, test: impl Fn(Node<'t>, bool) -> bool) -> bool {
        let mut open = vec![(body, false)];
        while let Some((node, is_inner)) = open.pop().filter(|_| self.reader.spend(0)) {
            if test(node, is_inner) {
                return true;
            }
            let takes_break = shape(node.kind()) == Shape::Loop
                || among(
                    node.kind(),
                    "switch_statement for_in_statement for_expression enhanced_for_statement",
                );
            let children =
                node.children().into_iter().filter(|child| shape(child.kind()) != Shape::Function);
            open.extend(children.map(|child| (child, is_inner || takes_break)));
        }
        false
    }
}

fn is_way_out(node: Node<'_>, is_inner: bool) -> bool {
    let has_label = || {
        node.children()
            .first()
            .is_some_and(|it| it.kind().contains("label") || it.kind().contains("identifier"))
    };
    let exits = || {
        let callee =
            any_field(node, &["function", "macro", "method", "name"]).map_or("", Node::text);
        among(callee.rsplit(['.', ':']).next().unwrap_or_default(), EXITS)
    };
    LEAVES.iter().any(|start| node.kind().starts_with(start))
        || node.kind().starts_with("break") && (!is_inner || has_label())
        || shape(node.kind()) == Shape::Call && exits()
}
