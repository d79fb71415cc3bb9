//! Database clients, and the commands of frameworks that reset a database.

use super::Start;
use crate::code::Dialect;
use crate::matching::among;
use crate::place::Zone;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text;

const SQL_CLIENTS: &str = "psql pgcli mysql mariadb mycli sqlite litecli duckdb sqlcmd isql sqlplus \
    clickhouse clickhouse-client cockroach cqlsh snowsql usql bq trino presto hive beeline \
    spark-sql influx turso cypher-shell db2 sqlite-utils impala-shell";

/// Options whose value is SQL, or a file of it.
const STATEMENTS: &str = "-c -e -q -Q --command --execute --query -cmd -execute";
const FILES: &str = "-f -i --file -init";

/// Programs, and the arguments with which they drop or empty a database.
const RESETS: &[(&str, &str)] = &[
    ("mysqladmin mariadb-admin", "drop"),
    ("pg_restore mongorestore", "--clean --drop"),
    (
        "rails rake",
        "db:drop db:drop:all db:reset db:purge db:truncate_all db:migrate:reset db:schema:load",
    ),
    ("manage.py django-admin django", "flush reset_db"),
    ("artisan", "migrate:fresh migrate:reset migrate:refresh db:wipe"),
    ("prisma", "reset --force-reset"),
    ("mix", "ecto.drop ecto.reset"),
    ("sequelize sequelize-cli typeorm", "db:drop db:migrate:undo:all schema:drop"),
    ("flyway liquibase", "clean dropAll drop-all"),
    ("dbmate sqlx diesel", "drop reset"),
    ("alembic", "base"),
];

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let name = start.family();
    let script = start.args.first().filter(|_| among(name, "python php ruby"));
    let tool = script.map_or(name, |script| script.rsplit('/').next().unwrap_or(script));
    let resets = RESETS.iter().any(|(tools, words)| among(tool, tools) && start.says(words));
    if among(name, "dropdb dropuser pg_dropcluster") || resets && !start.says("RAILS_ENV=test") {
        reader.report(Rule::SqlDrop, "would drop or empty a database");
    } else if among(name, "pg_dump pg_dumpall mysqldump mariadb-dump mongodump mongoexport") {
        return Some(text::PRIVATE.to_owned());
    } else if among(name, "redis-cli valkey-cli keydb-cli") {
        let words = start.args.iter().map(String::as_str).chain(start.input.split_whitespace());
        let words: Vec<_> = words.map(|word| text::literal(word).to_uppercase()).collect();
        let is_flush = |(at, word): (usize, &String)| {
            among(word, "FLUSHALL FLUSHDB")
                && !words[..at].iter().any(|it| among(it, "GET SET HELP COMMAND ECHO"))
        };
        if words.iter().enumerate().any(is_flush)
            || words.windows(2).any(|pair| pair == ["DEL", "*"])
        {
            reader.report(Rule::SqlDrop, "would empty a database");
        }
        return words.last().filter(|last| among(last, "* --SCAN")).map(|_| "*".to_owned());
    } else if among(name, "mongo mongosh") {
        let script = start.options("--eval").value("--eval").unwrap_or(start.input);
        reader.code(Dialect::named("javascript")?, script, "", scope);
    } else if among(name, SQL_CLIENTS) {
        // `bq` also manages its cloud.
        return Some(client(reader, start, scope)).filter(|_| name != "bq");
    }
    None
}

fn client(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> String {
    let takes_sql = match start.family() {
        "psql" | "pgcli" => "-c --command -f --file -U -h -d -p -v",
        "mysql" | "mariadb" | "mycli" => "-e --execute -u -h -D -P",
        "sqlite" | "duckdb" => "-cmd -init -c -separator",
        _ => &format!("{STATEMENTS} {FILES}"),
    };
    let options = start.options(takes_sql);
    let is_throwaway = |file: &&str| {
        file.contains(":memory:")
            || scope.resolve(file).is_some_and(|it| reader.place.zone(&it) == Zone::Throwaway)
    };
    if among(start.family(), "sqlite duckdb") && options.operands.first().is_none_or(is_throwaway) {
        return start.unknown_output();
    }
    options.operands.iter().take(1).for_each(|database| _ = reader.read(database, scope));
    let files = options
        .values(FILES)
        .into_iter()
        .filter_map(|file| reader.script_text(file, start.input, scope));
    let files: Vec<_> = files.collect();
    let given = options.values(STATEMENTS).into_iter().chain(options.operands).chain([start.input]);
    for script in given.chain(files.iter().map(String::as_str)) {
        reader.sql(script);
        let escapes = script.lines().filter_map(|line| {
            ["\\!", ".shell ", ".system "].iter().find_map(|it| line.strip_prefix(it))
        });
        escapes.for_each(|line| _ = reader.shell(line, "", &mut scope.clone()));
    }
    text::PRIVATE.to_owned()
}
