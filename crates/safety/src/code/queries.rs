//! Calls that are not known, and may hand a statement to a database.

use super::Code;
use super::calls::Call;
use crate::rule::Rule;
use crate::text::among;

/// Parts of the names of methods that run SQL.
const RUN: &str = "exec query sql run raw prepare update statement batch";

/// Parts of the names of functions that only look at text. Short ones count at the start alone.
const LOOK: &str = "print log put echo write assert expect test check is parse format len repr lint \
    valid scan token split error warn case describe it detect classif analy";

impl Code<'_, '_, '_> {
    pub(super) fn check_sql(&mut self, call: &Call<'_>) {
        if !self.has_memory_database && self.may_run_sql(call) {
            let texts = call
                .arguments
                .iter()
                .chain(call.keyword("sql query text"))
                .flat_map(|it| &it.items);
            texts.filter(|text| text.contains(' ')).for_each(|text| self.reader.sql(text));
        }
        // MongoDB's shell
        let is_unfiltered = call.arguments.is_empty() && call.keywords.is_empty();
        if call.callee.starts_with("db.")
            && among(call.method(), "drop deleteMany remove")
            && is_unfiltered
        {
            self.reader.report(Rule::SqlDrop, "would drop or empty a collection");
        }
    }

    /// Any function may, but only the methods that are named so.
    fn may_run_sql(&self, call: &Call<'_>) -> bool {
        let name = call.method().to_ascii_lowercase();
        let looks = |part: &str| name.starts_with(part) || part.len() > 3 && name.contains(part);
        let is_constructor =
            call.method().starts_with(char::is_uppercase) && !self.dialect.is("Go C#");
        let runs = !call.callee.contains('.')
            || name == "do"
            || RUN.split(' ').any(|part| name.contains(part));
        runs && !is_constructor && !LOOK.split_whitespace().any(looks)
    }
}
