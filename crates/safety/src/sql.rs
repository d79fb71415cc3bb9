//! Statements that destroy data, in the dialects that people type.
//!
//! Only the tokens are read: a parser for one dialect would pass whatever it could not parse.

use std::collections::HashSet;

use crate::matching::among;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::text;

/// What holds data, or the right to it.
const DROPPED: &str =
    "TABLE TABLES DATABASE SCHEMA KEYSPACE TABLESPACE OWNED USER ROLE COLUMNFAMILY";

impl Reader<'_> {
    /// Statements that the subject runs.
    pub(crate) fn sql(&mut self, script: &str) {
        if self.spend(script.len()) {
            // Only MySQL escapes a quote with a backslash, and a text that ends in one is rare.
            let script = text::literal(script).replace("\\\\", "").replace("\\'", "''");
            harms(&script).into_iter().for_each(|(_, rule, effect)| self.report(rule, &effect));
        }
    }

    /// Statements that are each their own subject.
    pub(crate) fn sql_file(&mut self, script: &str) {
        let (mut line, mut counted) = (1, 0);
        for (start, rule, effect) in harms(script) {
            line += script[counted..start].matches('\n').count();
            (self.line, counted) = (line, start);
            self.now_at(script[start..].split(';').next().unwrap_or_default());
            self.report(rule, &effect);
        }
    }
}

/// Where each harmful statement starts, its rule and its effect.
fn harms(script: &str) -> Vec<(usize, Rule, String)> {
    let (mut found, mut transaction, mut created) = (Vec::new(), None, HashSet::new());
    for statement in tokens(script).split(|(_, token)| token == ";") {
        let words: Vec<_> = statement.iter().map(|(_, token)| token.as_str()).collect();
        match words[..] {
            ["BEGIN" | "START", ..] if words.len() < 6 => transaction = Some(found.len()),
            ["COMMIT" | "END", ..] => transaction = None,
            // What the script has made itself, it may drop.
            ["CREATE", "TABLE", name, "(" | "AS", ..]
            | ["CREATE", "TEMP" | "TEMPORARY", "TABLE", name, ..] => {
                _ = created.insert(name.to_owned());
            }
            ["DROP", "TABLE", name] if created.contains(name) => {}
            // Some databases commit a DROP at once.
            ["ROLLBACK"] => {
                let undone = found.split_off(transaction.take().unwrap_or(found.len()));
                found.extend(undone.into_iter().filter(|(_, rule, _)| *rule == Rule::SqlDrop));
            }
            _ => found.extend(check(&words).map(|(rule, effect)| (statement[0].0, rule, effect))),
        }
    }
    found
}

fn check(statement: &[&str]) -> Option<(Rule, String)> {
    let dropped =
        |what: &str| Some((Rule::SqlDrop, format!("would drop a {}", what.to_lowercase())));
    match statement {
        ["DROP", "OWNED", ..] => dropped("role's objects"),
        ["DROP", what, _, ..] if among(what, DROPPED) => dropped(what),
        ["ALTER", "TABLE", rest @ ..] => {
            let keeps_data =
                "CONSTRAINT INDEX KEY PRIMARY FOREIGN DEFAULT NOT CHECK IDENTITY EXPRESSION";
            rest.windows(2).find(|pair| pair[0] == "DROP" && !among(pair[1], keeps_data))?;
            dropped("column")
        }
        ["TRUNCATE", rest @ ..] => {
            let is_option = |token: &&&str| {
                among(token, "TABLE ONLY RESTART CONTINUE IDENTITY CASCADE RESTRICT *")
            };
            let names: Vec<_> = rest.iter().filter(|token| !is_option(token)).collect();
            let is_list = names.iter().skip(1).step_by(2).all(|token| among(token, ", ."));
            (rest.first() == Some(&"TABLE") || is_list && names.len() % 2 == 1)
                .then(|| (Rule::SqlDrop, "would empty a table".to_owned()))
        }
        ["DELETE", rest @ ..]
            if rest.iter().take(2).any(|token| *token == "FROM") && rest.len() > 1 =>
        {
            takes_all(rest)
                .then(|| (Rule::SqlAllRows, "would delete every row of a table".to_owned()))
        }
        ["UPDATE", rest @ ..] if rest.contains(&"SET") && rest.contains(&"=") => takes_all(rest)
            .then(|| (Rule::SqlAllRows, "would overwrite every row of a table".to_owned())),
        ["MATCH", "(", _, ")", .., "DELETE", _]
            if !statement.contains(&"WHERE") && statement.len() < 8 =>
        {
            Some((Rule::SqlAllRows, "would delete every node of a graph".to_owned()))
        }
        // These run a statement that starts later.
        ["EXPLAIN", ..] if !statement.contains(&"ANALYZE") => None,
        _ if let Some(pair) =
            statement.windows(2).find(|it| it[0] == "EXECUTE" && it[1].starts_with('\'')) =>
        {
            // The rest is appended as it runs.
            let built = pair[1].trim_matches('\'').to_owned() + text::UNKNOWN;
            harms(&built).pop().map(|(_, rule, effect)| (rule, effect))
        }
        ["EXPLAIN" | "WITH" | "IF" | "USE" | "DO", rest @ ..] => {
            let starts =
                rest.iter().enumerate().filter(|(_, it)| among(it, "DELETE UPDATE DROP TRUNCATE"));
            starts.take(16).find_map(|(at, _)| check(&rest[at..]))
        }
        _ => None,
    }
}

/// Whether no condition of this statement, as opposed to one in brackets, leaves out a row.
fn takes_all(statement: &[&str]) -> bool {
    let mut depth = 0;
    let mut own = Vec::new();
    for (at, token) in statement.iter().enumerate() {
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        if depth < 0 {
            break;
        }
        own.extend((depth == 0).then_some((at, *token)));
    }
    let end = own.iter().find(|(_, token)| *token == "RETURNING").or(own.last());
    let end = end.map_or(0, |(at, token)| at + usize::from(*token != "RETURNING"));
    let Some((start, _)) = own.iter().find(|(at, token)| *token == "WHERE" && *at < end) else {
        // What is unknown after the table's name may be the condition.
        let may_follow = own.len() > 2 && own.last().is_some_and(|(_, last)| !text::is_known(last));
        let is_value = own.len() > 1 && among(own[own.len() - 2].1, "= . FROM");
        return (!may_follow || is_value) && !own.iter().any(|(_, it)| among(it, "LIMIT JOIN"));
    };
    let condition: Vec<_> =
        statement[start + 1..end].iter().filter(|it| !among(it, "( )")).copied().collect();
    let is_true = |test: &[&str]| match test {
        ["TRUE" | "1"] | ["ID", ">", "0"] | ["ID", "IS", "NOT", "NULL"] | [_, "LIKE", "'%'"] => {
            true
        }
        [left, "=", right] => left == right && text::is_known(left),
        _ => false,
    };
    condition.split(|it| *it == "OR").any(|all| all.split(|it| *it == "AND").all(is_true))
}

/// Words in upper case, quoted text and signs, each with its place. A client's own command, on its
/// line, is a `;`.
fn tokens(script: &str) -> Vec<(usize, String)> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || text::is_mark(c);
    let (mut tokens, mut rest, mut starts_line) = (Vec::new(), script, true);
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest[1..].find(end).map_or(rest.len(), |at| at + 1 + end.len());
        let (length, token) = match first {
            '-' if rest.starts_with("--") => (through("\n"), None),
            '/' if rest.starts_with("/*") => (through("*/"), None),
            '#' if starts_line => (through("\n"), None),
            '\\' | '.' if starts_line => (through("\n"), Some(";".to_owned())),
            '\'' | '"' | '`' | '[' => {
                let length = through(if first == '[' { "]" } else { &rest[..1] });
                (length, Some(rest[..length].to_owned()))
            }
            _ if is_word(first) => {
                let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                (length, Some(rest[..length].to_uppercase()))
            }
            _ => (first.len_utf8(), (!first.is_whitespace()).then(|| first.to_string())),
        };
        starts_line = rest[..length].ends_with('\n') || starts_line && token.is_none();
        tokens.extend(token.map(|token| (script.len() - rest.len(), token)));
        rest = &rest[length..];
    }
    tokens
}
