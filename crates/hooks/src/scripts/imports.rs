//! The files that a Python or JavaScript script loads from its own surroundings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Modules that Python's library imports on the way to others. It looks for each beside the script
/// first, so a new `re.py` there would run in any script that imports `json`.
const INDIRECT: &str = "argparse array ast asyncio base64 binascii bisect bz2 calendar collections \
    concurrent configparser contextlib contextvars copy copyreg csv dataclasses datetime decimal \
    difflib dis email enum fcntl fnmatch fractions functools getopt gettext glob grp gzip hashlib heapq \
    hmac http importlib inspect ipaddress json keyword linecache locale logging lzma math mimetypes \
    msvcrt nt ntpath numbers opcode operator org pathlib pickle pkgutil platform pprint queue quopri \
    random re reprlib runpy select selectors shlex shutil signal socket sre_compile sre_constants \
    sre_parse ssl string struct subprocess sysconfig tempfile textwrap threading token tokenize \
    traceback types typing unicodedata urllib uuid warnings weakref winreg zipfile zlib";

/// The text between each pair of quotes.
pub(super) fn strings(code: &str) -> impl Iterator<Item = &str> {
    code.lines().flat_map(|line| line.split(['"', '\'', '`']).skip(1).step_by(2))
}

/// Without comments, and with each import on one line.
fn unfolded(code: &str) -> String {
    let (mut text, mut is_open) = (String::new(), false);
    for line in code.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
        is_open |= line.contains("import (") || line.contains("import(");
        is_open &= !line.contains(')');
        text += &line.trim_end_matches('\\').replace("import(", "import (");
        text.push(if is_open || line.ends_with('\\') { ' ' } else { '\n' });
    }
    text
}

/// What Python `code` in `folder` may add to its path: the folders above it, and whatever one of
/// its strings names from there.
pub(super) fn added_folders(code: &str, folder: &Path, root: &Path) -> Vec<PathBuf> {
    if !["sys.path", "addsitedir", "from sys import"].iter().any(|sign| code.contains(sign)) {
        return Vec::new();
    }
    let joined = code.lines().map(|line| strings(line).collect::<Vec<_>>().join("/"));
    let names: BTreeSet<_> = strings(code).map(str::to_owned).chain(joined).collect();
    let starts = folder.ancestors().take_while(|above| above.starts_with(root));
    let starts: BTreeSet<_> = starts.chain([folder, root]).collect();
    let named = |start: &&Path| {
        Vec::from_iter(names.iter().map(|name| start.join(name.trim_start_matches('/'))))
    };
    starts.iter().flat_map(named).chain(starts.iter().map(Into::into)).collect()
}

/// Where the imports of Python `code` in `folder` may be found, if it starts with `tops` on its path
/// and later has `added`.
pub(super) fn python(
    code: &str,
    folder: &Path,
    tops: &[PathBuf],
    added: &[PathBuf],
) -> Vec<PathBuf> {
    let loads =
        code.lines().filter(|line| line.contains("import_module") || line.contains("__import__"));
    let mut modules: Vec<_> = loads.flat_map(strings).map(str::to_owned).collect();
    for statement in unfolded(code).split(['\n', ';', ':']).map(str::trim) {
        let Some((before, names)) = statement.split_once("import ") else { continue };
        let names = names
            .split(',')
            .filter_map(|name| name.trim_matches([' ', '(', ')']).split(' ').next());
        match before.strip_prefix("from ").map(str::trim) {
            None if before.is_empty() => modules.extend(names.map(str::to_owned)),
            None => {}
            Some(package) => {
                let dot = if package.ends_with('.') { "" } else { "." };
                modules.extend(names.map(|name| format!("{package}{dot}{name}")));
            }
        }
    }
    let indirect = INDIRECT.split(' ').map(|module| (module, &[][..]));
    let mut paths = Vec::new();
    for (module, added) in modules.iter().map(|module| (&**module, added)).chain(indirect) {
        let names = module.trim_start_matches('.');
        let starts: Vec<_> = match module.len() - names.len() {
            0 => tops.iter().chain(added).cloned().collect(),
            dots => folder.ancestors().nth(dots - 1).map(Path::to_owned).into_iter().collect(),
        };
        let is_name =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        for mut place in starts {
            for name in names.split('.').take_while(is_name) {
                place.push(name);
                paths.extend(["py", "pyc"].map(|end| place.with_extension(end)));
                paths.push(place.join("__init__.py"));
            }
        }
    }
    paths
}

/// Each file that `code` may mean where it imports or requires `./…` or `../…`.
pub(super) fn relative(code: &str, folder: &Path) -> Vec<PathBuf> {
    let (mut paths, mut is_open) = (Vec::new(), false);
    for line in code.lines() {
        let loads = is_open || ["import", "require", "from"].iter().any(|word| line.contains(word));
        is_open = loads && line.trim_end().ends_with('(');
        let is_near = |name: &&str| {
            matches!(name.split('/').next(), Some("." | "..")) || line.contains("require_relative")
        };
        for name in strings(line).filter(|_| loads).filter(is_near) {
            // TypeScript is imported by the name that it is compiled to.
            let compiled =
                [".js", ".mjs", ".cjs", ".jsx"].iter().find_map(|end| name.strip_suffix(end));
            paths.push(folder.join(name));
            for end in ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rb"] {
                paths.push(folder.join(format!("{}.{end}", compiled.unwrap_or(name))));
                paths.extend(
                    compiled.is_none().then(|| folder.join(name).join(format!("index.{end}"))),
                );
            }
        }
    }
    paths
}
