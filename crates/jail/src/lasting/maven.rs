//! Maven's settings for commands. The user's own hold passwords, so only their mirrors carry over.

use std::path::Path;

use roxmltree::{Document, Node};

use crate::host::Host;
use crate::user_files::{read_text, replace};

const START: &str = "<settings><!-- The user's mirrors, from toprope. -->\n<mirrors>\n";
const END: &str = "</mirrors>\n</settings>\n";

/// Brings `settings.xml` in `folder` up to date.
pub(super) fn furnish(host: &Host, folder: &Path) {
    let read = || settings(&read_text(&host.in_home(".m2/settings.xml")?)?);
    let path = folder.join("settings.xml");
    // A command that has put something in their way only loses them.
    match host.maven_settings.get_or_init(read) {
        Some(settings) => _ = replace(&path, settings),
        None if read_text(&path).is_some_and(|old| old.starts_with(START)) => {
            _ = std::fs::remove_file(path);
        }
        None => {}
    }
}

fn settings(users: &str) -> Option<String> {
    let document = Document::parse(users).ok()?;
    let mirrors = document.root_element().children().find(|node| node.has_tag_name("mirrors"))?;
    let mirror = |mirror: Node<'_, '_>| {
        let fields: String = mirror.children().filter(Node::is_element).map(field).collect();
        format!("<mirror>{fields}</mirror>\n")
    };
    let mirrors: String = mirrors.children().filter(Node::is_element).map(mirror).collect();
    (!mirrors.is_empty()).then(|| format!("{START}{mirrors}{END}"))
}

fn field(node: Node<'_, '_>) -> String {
    let text: String = node.children().filter(Node::is_text).filter_map(|it| it.text()).collect();
    let text = without_password(text.trim()).replace('&', "&amp;").replace('<', "&lt;");
    format!("<{0}>{text}</{0}>", node.tag_name().name())
}

fn without_password(text: &str) -> String {
    let cut = text.split_once("://").and_then(|(scheme, rest)| {
        let at = rest.split('/').next()?.rfind('@')?;
        Some(format!("{scheme}://{}", &rest[at + 1..]))
    });
    cut.unwrap_or_else(|| text.to_owned())
}
