//! Follows a script in order and lists the programs that it starts.

use std::rc::Rc;

use toprope_syntax::{Node, Tree};

use crate::Place;
use crate::invocation::Invocation;
use crate::word::{Scope, UNKNOWN, as_script, resolve};

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];

/// Nodes and inner scripts nested deeper than this are scanned word by word.
const MAX_DEPTH: usize = 100;

/// Inner scripts after this many are scanned word by word.
const MAX_SCRIPTS: usize = 200;

pub(crate) fn invocations(script: &str, place: &Place) -> Vec<Rc<Invocation>> {
    let mut reader =
        Reader { place, found: Vec::new(), piped: None, input: None, depth: 0, scripts: 0 };
    reader.script(script, &mut Scope::new(&place.root, place.home.as_deref()));
    reader.found
}

struct Reader<'p> {
    place: &'p Place,
    found: Vec<Rc<Invocation>>,
    /// The command before the pipe that the next command reads.
    piped: Option<Rc<Invocation>>,
    /// The here-document that the next command reads.
    input: Option<String>,
    depth: usize,
    scripts: usize,
}

impl Reader<'_> {
    fn script(&mut self, text: &str, scope: &mut Scope) {
        self.scripts += 1;
        let tree = Tree::shell(text).ok().filter(|_| self.scripts <= MAX_SCRIPTS);
        if tree.as_ref().is_none_or(Tree::has_errors) {
            self.scan_words(text, scope);
        }
        if let Some(tree) = tree {
            self.node(tree.root(), scope);
        }
    }

    /// For text that the parser cannot read: every run of words may be a command.
    fn scan_words(&mut self, text: &str, scope: &Scope) {
        const KEYWORDS: &[&str] = &["if", "then", "else", "elif", "while", "until", "do", "!", "{"];
        let home = scope.get("HOME");
        for piece in text.split([';', '&', '|', '\n', '(', ')', '`']) {
            let piece = piece.replace(['"', '\'', '\\'], "").replace("$HOME", "~");
            let words = piece.split_whitespace().skip_while(|word| KEYWORDS.contains(word));
            let words: Vec<_> = words.map(|word| word.replacen('~', &home, 1)).collect();
            self.found.extend(Invocation::unwrap(&words, scope.cwd.clone(), None, 1).map(Rc::new));
        }
    }

    fn node(&mut self, node: Node<'_>, scope: &mut Scope) {
        if self.depth == MAX_DEPTH {
            return self.scan_words(node.text(), scope);
        }
        self.depth += 1;
        match node.kind() {
            "command" => self.command(node, scope),
            "pipeline" => self.pipeline(node, scope),
            "redirected_statement" => {
                self.input = here_text(node, scope, self.place);
                self.children(node, scope);
                self.input = None;
            }
            "subshell" | "command_substitution" | "process_substitution" => {
                self.children(node, &mut scope.clone());
            }
            "variable_assignment" => {
                self.children(node, scope);
                self.assign(node.field("name"), node.field("value"), scope);
            }
            "for_statement" => {
                self.assign(node.field("variable"), node.field("value").or(Some(node)), scope);
                self.children(node, scope);
            }
            "unset_command" => node.children().iter().for_each(|name| scope.set(name.text(), "")),
            _ => self.children(node, scope),
        }
        self.depth -= 1;
    }

    fn children(&mut self, node: Node<'_>, scope: &mut Scope) {
        node.children().into_iter().for_each(|child| self.node(child, scope));
    }

    fn assign(&self, name: Option<Node<'_>>, value: Option<Node<'_>>, scope: &mut Scope) {
        let value = value.map(|value| scope.expand(value, &self.place.root)).unwrap_or_default();
        scope.set(name.map_or("", Node::text), &value);
    }

    fn pipeline(&mut self, node: Node<'_>, scope: &Scope) {
        for stage in node.children() {
            self.node(stage, &mut scope.clone());
            self.piped = self.found.last().cloned();
        }
        self.piped = None;
    }

    fn command(&mut self, node: Node<'_>, scope: &mut Scope) {
        let (piped, input) = (self.piped.take(), self.input.take());
        let input = here_text(node, scope, self.place).or(input);
        let mut words = Vec::new();
        let mut inner = scope.clone();
        for child in node.children() {
            self.node(child, &mut inner);
            match child.kind() {
                "command_name" => {
                    words.extend(
                        child.children().iter().flat_map(|n| scope.fields(*n, &self.place.root)),
                    );
                }
                kind if kind == "variable_assignment" || kind.ends_with("redirect") => {}
                _ => words.extend(scope.fields(child, &self.place.root)),
            }
        }
        let printed = piped.as_ref().filter(|before| matches!(before.tool(), "echo" | "printf"));
        let printed = printed.map(|before| before.operands().collect::<Vec<_>>().join(" "));
        let Some(run) = Invocation::unwrap(&words, scope.cwd.clone(), piped, node.line()) else {
            return;
        };
        match run.program.as_str() {
            "cd" | "pushd" => {
                let target = run.operands().next().map_or_else(|| scope.get("HOME"), str::to_owned);
                let is_known = !run.args.iter().any(|arg| arg == "-");
                scope.cwd = resolve(&target, scope.cwd.as_deref()).filter(|_| is_known);
            }
            "popd" => scope.cwd = None,
            "source" | "." => scope.has_sourced = true,
            "read" | "mapfile" | "readarray" | "getopts" => {
                run.operands().for_each(|name| scope.set(name, UNKNOWN))
            }
            "printf" if run.has_short('v') => {
                run.operands().take(1).for_each(|name| scope.set(name, UNKNOWN))
            }
            "eval" => self.script(&as_script(&run.args.join(" ")), scope),
            shell if SHELLS.contains(&shell) => {
                let inline =
                    run.args.iter().skip_while(|arg| !(arg.starts_with('-') && arg.contains('c')));
                let inline = inline.map(String::as_str).find(|arg| !arg.starts_with('-'));
                if let Some(script) = inline.or(input.as_deref()).or(printed.as_deref()) {
                    inner.cwd.clone_from(&run.cwd);
                    self.script(&as_script(script), &mut inner);
                }
            }
            _ => {}
        }
        self.found.push(Rc::new(run));
    }
}

/// The here-document or here-string among a node's redirections.
fn here_text(node: Node<'_>, scope: &Scope, place: &Place) -> Option<String> {
    node.children().into_iter().find_map(|redirect| match redirect.kind() {
        "herestring_redirect" => Some(scope.expand(*redirect.children().first()?, &place.root)),
        "heredoc_redirect" => {
            let body = redirect.children().into_iter().find(|part| part.kind() == "heredoc_body");
            Some(body?.text().to_owned())
        }
        _ => None,
    })
}
