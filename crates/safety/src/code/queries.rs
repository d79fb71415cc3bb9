//! Calls that are not in the library's tables, and may open a database or empty one.

use super::Code;
use super::calls::Call;
use crate::matching::among;
use crate::place::Zone;
use crate::rule::Rule;
use crate::text;

/// Functions whose first argument says which database is opened.
const OPEN: &str = "connect create_engine create_async_engine Database DatabaseSync getConnection";

/// Methods of ORMs and document stores that drop tables, and those that empty one unless given a filter.
const DROP: &str =
    "drop_all dropTable dropTableIfExists dropAllSchemas drop_table drop_tables dropSchema";
const EMPTY: &str = "deleteMany delete_many delete_all destroy_all";

/// What kinds of database the source opens. Which statement goes to which is not followed.
#[derive(Debug)]
pub(super) struct Databases {
    throwaway: bool,
    lasting: bool,
}

impl Databases {
    pub(super) fn named_in(source: &str) -> Self {
        Self { throwaway: source.contains(":memory:"), lasting: false }
    }
}

/// Parts of the names of methods that run SQL.
const RUN: &str = "exec query sql run raw prepare update statement batch";

/// Parts of the names of functions that only look at text. Short ones count at the start alone.
const LOOK: &str = "print log put echo write assert expect test check is parse format len repr lint \
    valid scan token split error warn case describe it detect classif analy str lower upper trim";

impl Code<'_, '_, '_> {
    /// `written` is the text of the call.
    pub(super) fn check_sql(&mut self, call: &Call<'_>, written: &str) {
        if among(call.method(), OPEN) {
            return self.open_database(call, written);
        } else if self.databases.throwaway && !self.databases.lasting {
            return;
        } else if self.may_run_sql(call) {
            let texts = call
                .arguments
                .iter()
                .chain(call.keyword("sql query text"))
                .flat_map(|it| &it.items);
            texts.filter(|text| text.contains(' ')).for_each(|text| self.reader.sql(text));
        }
        let (callee, method) = (&call.callee, call.method());
        let is_mongo = callee.starts_with("db.") && among(method, "drop remove");
        let is_unfiltered =
            call.arguments.is_empty() && call.keywords.is_empty() && !callee.contains("where");
        if among(method, DROP) || method == "sync" && written.contains("force: true") {
            self.reader.report(Rule::SqlDrop, "would drop tables");
        } else if is_unfiltered
            && (is_mongo || among(method, EMPTY) || callee.ends_with("objects.all.delete"))
        {
            self.reader.report(Rule::SqlAllRows, "would delete every row of a table");
        }
    }

    fn open_database(&mut self, call: &Call<'_>, written: &str) {
        let address = call.arguments.first().map(|first| first.text()).unwrap_or_default();
        let file = address
            .strip_prefix("sqlite://")
            .map_or(&*address, |rest| rest.get(1..).unwrap_or_default());
        let is_throwaway = match self.scope.resolve(file) {
            _ if file.contains(":memory:") => true,
            Some(path) => self.reader.place.zone(&path) == Zone::Throwaway,
            None if text::is_known(file) => {
                address.starts_with("sqlite") || call.callee.starts_with("duckdb")
            }
            None => written.contains("tmp") || written.contains("temp"),
        };
        self.databases.throwaway |= is_throwaway;
        self.databases.lasting |= !is_throwaway;
    }

    /// Any function may, but only the methods that are named so.
    fn may_run_sql(&self, call: &Call<'_>) -> bool {
        let name = call.method().to_ascii_lowercase();
        let looks = |part: &str| name.starts_with(part) || part.len() > 3 && name.contains(part);
        let is_constructor =
            call.method().starts_with(char::is_uppercase) && !self.dialect.is("Go C#");
        let runs =
            !call.has_receiver || name == "do" || RUN.split(' ').any(|part| name.contains(part));
        runs && !is_constructor && !LOOK.split_whitespace().any(looks)
    }
}
