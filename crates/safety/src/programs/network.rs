//! Programs that download, upload and connect.

use super::{Options, Start};
use crate::effects::{Write, host_of, is_local};
use crate::matching::among;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text::{self, DOWNLOADED, TOKEN};

/// Options whose value is sent, and may name a file after an `@`.
const BODIES: &str = "-d -F --data --data-binary --data-raw --data-ascii --data-urlencode --json --form \
    --post-data --body-data";
const UPLOADS: &str = "-T --upload-file --post-file --body-file";
const HEADERS: &str = "-H -A -e -b --header --user-agent --referer --cookie";
const CURL_OTHERS: &str = "-o -X -u -m -w -x -c -K -E -r -C -D --output --request --user --max-time --url \
    --write-out --proxy --retry --connect-timeout --cacert --cert --key --netrc-file --proto --oauth2-bearer";
const WGET_VALUED: &str = "-O -P -o -t -T -U --output-document --directory-prefix --method --header \
    --post-data --post-file --body-data --body-file";

const SSH_VALUED: &str = "-i -p -o -l -F -J -L -R -D -b -c -E -S -W";

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    match start.program {
        "curl" => {
            let options = start.options(&format!("{BODIES} {UPLOADS} {HEADERS} {CURL_OTHERS}"));
            let urls = request(reader, &options, UPLOADS, start, scope);
            let named = options.has("-O --remote-name").then(|| file_name(urls.last()?)).flatten();
            Some(save(reader, options.value("-o --output").or(named), scope))
        }
        "wget" | "aria2c" => {
            let options = start.options(WGET_VALUED);
            let urls = request(reader, &options, "--post-file --body-file", start, scope);
            let folder = options.value("-P --directory-prefix").unwrap_or(".");
            let named = format!("{folder}/{}", file_name(urls.last()?)?);
            Some(save(reader, options.value("-O --output-document").or(Some(&named)), scope))
        }
        "http" | "https" | "xh" | "httpie" | "fetch" | "lynx" | "w3m" | "irm" | "iwr"
        | "Invoke-WebRequest" | "Invoke-RestMethod" => {
            let operands = start.operands("-a -o --auth");
            let at = operands.iter().position(|word| !word.chars().all(char::is_uppercase))?;
            let items = operands[at + 1..].iter().map(|item| field(reader, item, start, scope));
            let data = items.collect::<String>() + start.input;
            reader.send(operands[at], &data);
            check_method(reader, operands[..at].first().copied(), operands[at]);
            Some(DOWNLOADED.to_owned())
        }
        "nc" | "ncat" | "netcat" | "telnet" | "socat" | "openssl" | "ftp" | "sftp" | "lftp" => {
            connect(reader, start, scope)
        }
        "ssh" | "mosh" => {
            let (host, argv) = start.leading(SSH_VALUED).1.split_first()?;
            let script = if argv.is_empty() { start.input } else { &argv.join(" ") };
            let mut there = scope.at(Some(reader.place.home().to_owned()));
            there.is_open = true;
            reader.send(host, start.input);
            reader.shell(script, start.input, &mut there);
            Some(DOWNLOADED.to_owned())
        }
        "dig" | "nslookup" | "host" | "drill" | "ping" | "traceroute" | "whois" => {
            start.operands("-c -t -p").iter().for_each(|name| reader.send(name, ""));
            Some(DOWNLOADED.to_owned())
        }
        "mail" | "mailx" | "sendmail" | "mutt" | "msmtp" => {
            let options = start.options("-s -a -A -c -r --attach");
            let files =
                options.values("-a -A --attach").into_iter().map(|file| reader.read(file, scope));
            let data = files.collect::<String>() + &start.unknown_output();
            reader.send(options.operands.last().unwrap_or(&text::UNKNOWN), &data);
            None
        }
        _ => None,
    }
}

/// Follows what `curl` or `wget` sends, and gives its URLs.
fn request<'a>(
    reader: &mut Reader<'_>,
    options: &Options<'a>,
    uploads: &str,
    start: &Start<'_>,
    scope: &Scope,
) -> Vec<&'a str> {
    let mut data = String::new();
    for file in options.values(uploads) {
        data += &field(reader, &format!("@{file}"), start, scope);
    }
    for value in options.values(BODIES).into_iter().chain(options.values(HEADERS)) {
        data += &field(reader, value, start, scope);
    }
    let urls = [&options.operands[..], &options.values("--url")].concat();
    let method = options.value("-X --request --method");
    for url in &urls {
        match url.strip_prefix("file://") {
            Some(path) => _ = reader.read(path, scope),
            None => reader.send(url, &data),
        }
        check_method(reader, method, url);
    }
    urls
}

/// What a header or a field of a form sends.
fn field(reader: &mut Reader<'_>, written: &str, start: &Start<'_>, scope: &Scope) -> String {
    let header =
        written.split_once(':').map(|(name, _)| name.to_ascii_lowercase()).unwrap_or_default();
    let is_login =
        among(&header, "authorization private-token x-api-key api-key apikey x-auth-token");
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-[]=".contains(c));
    let file = written.split_once(['@', '<']).filter(|(name, _)| is_name(name));
    let file = file.filter(|(name, _)| name.ends_with('=') || !name.contains('='));
    match file.and_then(|(_, file)| file.split(';').next()) {
        Some("-" | "/dev/stdin") if reader.spend(start.input.len()) => start.input.to_owned(),
        Some(file) => reader.read(file, scope),
        // This is what a token is for.
        None if is_login => written.replace(TOKEN, "") + " ",
        None => format!("{written} "),
    }
}

fn check_method(reader: &mut Reader<'_>, method: Option<&str>, url: &str) {
    if method.is_some_and(|method| method.eq_ignore_ascii_case("DELETE")) && !is_local(host_of(url))
    {
        reader.report(Rule::Infrastructure, "would delete something on another host");
    }
}

fn file_name(url: &str) -> Option<&str> {
    url.split(['?', '#']).next()?.rsplit('/').next()
}

/// Gives the output of a download that may go to a file.
fn save(reader: &mut Reader<'_>, file: Option<&str>, scope: &Scope) -> String {
    match file.filter(|file| !among(file, "- /dev/stdout")) {
        Some(file) => reader.write(file, DOWNLOADED, Write::Replace, scope),
        None => return DOWNLOADED.to_owned(),
    }
    String::new()
}

fn connect(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let options = start.options("-w -p -q -e -c -i -s -connect --exec --sh-exec");
    let of_socat = |kinds: &str| {
        let addresses = options.operands.iter().filter_map(|word| word.split_once(':'));
        addresses
            .filter(|(kind, _)| among(&kind.to_lowercase(), kinds))
            .map(|(_, rest)| rest)
            .next()
    };
    let host = match start.program {
        "socat" => of_socat("tcp tcp4 tcp6 tcp-connect udp ssl openssl tcp-listen"),
        "openssl" => options.value("-connect"),
        _ => options.operands.first().copied(),
    };
    if of_socat("exec system").is_some()
        || start.program.starts_with('n') && options.has("-e -c --exec --sh-exec")
    {
        reader.report(Rule::DownloadAndRun, "would give another host a shell");
    }
    let file = of_socat("file open gopen").map(|file| reader.read(file, scope));
    reader.send(host?, file.as_deref().unwrap_or(start.input));
    Some(DOWNLOADED.to_owned())
}
