//! The files that a Python or JavaScript script loads from its own surroundings.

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

/// Where the imports of Python `code` in `folder` may be found, if `top` is first on its path.
pub(super) fn python(code: &str, folder: &Path, top: &Path) -> Vec<PathBuf> {
    let mut modules: Vec<_> = INDIRECT.split(' ').map(str::to_owned).collect();
    for statement in code.split(['\n', ';', ':']) {
        let statement = statement.split('#').next().unwrap_or_default().trim();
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
    let mut paths = Vec::new();
    for module in &modules {
        let names = module.trim_start_matches('.');
        let start = match module.len() - names.len() {
            0 => Some(top),
            dots => folder.ancestors().nth(dots - 1),
        };
        let Some(mut place) = start.map(Path::to_owned) else { continue };
        let is_name =
            |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        for name in names.split('.').take_while(is_name) {
            place.push(name);
            paths.extend(["py", "pyc"].map(|end| place.with_extension(end)));
            paths.push(place.join("__init__.py"));
        }
    }
    paths
}

/// What the lines of `code` that import or require name as `./…` or `../…`.
pub(super) fn relative(code: &str, folder: &Path) -> Vec<PathBuf> {
    let loads = |line: &&str| ["import", "require", "from "].iter().any(|word| line.contains(word));
    let strings =
        code.lines().filter(loads).flat_map(|line| line.split(['"', '\'', '`']).skip(1).step_by(2));
    let named = strings.filter(|name| name.starts_with("./") || name.starts_with("../"));
    let endings = [".js", ".mjs", ".cjs", ".ts", ".rb", "/index.js"];
    let spellings = |name: &str| match Path::new(name).extension() {
        Some(_) => vec![folder.join(name)],
        None => endings.map(|end| folder.join(format!("{name}{end}"))).into(),
    };
    named.flat_map(spellings).collect()
}
