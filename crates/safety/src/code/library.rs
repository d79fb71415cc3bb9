//! The functions of standard and common libraries that are known, in all languages at once.
//!
//! A name in these tables matches the end of a callee; with a `^`, only the whole of it.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Dialect;

#[derive(Clone, Copy, Debug)]
pub(super) enum Known {
    Action(Action),
    Formula(Formula),
}

/// What a function does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    DeleteTree,
    DeleteFile,
    Open,
    Read,
    /// The file is the receiver, and no argument.
    ReadOwn,
    Write,
    WriteOwn,
    /// What this program does with the first two arguments.
    Like(&'static str),
    ChangeFolder,
    Spawn,
    /// The command starts at the second argument.
    SpawnNamed,
    /// Starts one of Rust's `Command`s.
    Launch,
    /// Calls its first argument on its second.
    Apply,
    Kill,
    Fork,
    Evaluate,
    Send,
    DropDatabase,
    DestroyResource,
}

/// What a function with no effect gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Formula {
    Import,
    Member,
    /// The function that it is given.
    Itself,
    /// Its arguments, or its receiver, as good as unchanged.
    Argument,
    Receiver,
    /// The receiver's items and then the arguments.
    Extend,
    WithHome,
    Join,
    Parent,
    /// A folder's bare names, or its whole paths.
    Names,
    Entries,
    Glob,
    DeepGlob,
    Walk,
    Home,
    Here,
    Temporary,
    /// A variable of the host, or with no name all of them.
    Variable,
    Format,
    FromBase64,
    Decode,
}

const ACTIONS: &[(Action, &str)] = &[
    (
        Action::DeleteTree,
        "rmtree rm_rf rm_r remove_tree remove_entry remove_entry_secure remove_dir \
         remove_dir_all remove_all RemoveAll rmSync fs.rm promises.rm ^rm rmdirSync fs.rmdir \
         rimraf rimrafSync rimraf.sync removeSync fs.remove Deno.remove emptyDir emptyDirSync \
         deleteDirectory cleanDirectory deleteRecursively forceDelete Directory.Delete",
    ),
    (
        Action::DeleteFile,
        "os.remove ^remove unlink unlinkSync remove_file os.Remove File.delete File.Delete \
         Files.delete Files.deleteIfExists FileUtils.rm rm_f",
    ),
    (Action::Open, "^open io.open codecs.open File.open Path.open ^fopen os.Open fs.openSync"),
    (
        Action::Read,
        "readFile readFileSync createReadStream readTextFile ReadFile File.read IO.read \
         File.readlines read_to_string fs.read readAllBytes readString readAllLines \
         ReadAllText ^file_get_contents",
    ),
    (Action::ReadOwn, "read_text read_bytes"),
    (
        Action::Write,
        "writeFile writeFileSync appendFile appendFileSync createWriteStream truncateSync \
         os.truncate writeTextFile WriteFile os.Create File.write IO.write File.create \
         fs.write Files.write Files.writeString WriteAllText ^FileWriter ^FileOutputStream \
         ^file_put_contents",
    ),
    (Action::WriteOwn, "write_text write_bytes"),
    (
        Action::Like("cp"),
        "shutil.copy shutil.copy2 copyfile copytree copyFile copyFileSync cpSync FileUtils.cp",
    ),
    (Action::Like("mv"), "shutil.move os.rename os.replace renameSync FileUtils.mv"),
    (Action::ChangeFolder, "chdir Chdir set_current_dir"),
    (
        Action::Spawn,
        "^system os.system std.system Kernel.system popen Popen subprocess.run \
         subprocess.call check_call check_output getoutput getstatusoutput \
         create_subprocess_shell create_subprocess_exec pty.spawn ^exec execSync execFile \
         execFileSync spawnSync child_process.exec child_process.spawn ^spawn ^execa ^$ bun.$ zx.$ \
         shelljs.exec exec.Command getRuntime.exec ^ProcessBuilder Process.Start os.execute \
         ^shell_exec ^passthru capture2 capture3",
    ),
    (Action::SpawnNamed, "os.execv os.execvp os.execl os.execlp exec.CommandContext"),
    (Action::Apply, "^map ^array_map ^call_user_func"),
    (Action::Kill, "os.kill process.kill syscall.Kill ^kill"),
    (Action::Fork, "os.fork ^fork Process.fork"),
    (Action::Launch, "status output spawn"),
    (
        Action::Evaluate,
        "^eval builtins.eval builtins.exec __builtins__.eval __builtins__.exec window.eval \
         global.eval globalThis.eval ^Function runInThisContext runInNewContext runInContext \
         vm.Script ^execfile instance_eval class_eval module_eval Kernel.eval binding.eval \
         ^loadstring engine.eval getEngineByName.eval",
    ),
    (
        Action::Send,
        "urlopen urlretrieve request.Request urllib2.Request requests.get httpx.get \
         session.get Session.get axios.get http.get https.get http.Get http.Post HTTP.get \
         HTTP.post_form post put patch request ^fetch ^axios send sendall sendto sendBeacon \
         sendmail gethostbyname dns.lookup dns.resolve request.write request.end \
         connect.write connect.end URI.open",
    ),
    (
        Action::DropDatabase,
        "dropDatabase drop_database drop_collection dropCollection flushall flushdb flushAll \
         flushDb",
    ),
    (
        Action::DestroyResource,
        "delete_bucket terminate_instances delete_db_instance delete_db_cluster delete_stack \
         delete_namespace",
    ),
];

const FORMULAS: &[(Formula, &str)] = &[
    (Formula::Import, "^require ^__import__ import_module ^import"),
    (Formula::Member, "^getattr"),
    (Formula::Itself, "promisify"),
    (
        Formula::Argument,
        "^str ^String ^list ^sorted ^URI URI.parse ^URL abspath realpath normpath fspath \
         Path.new PathBuf.from String.from Command.new shlex.quote shlex.split dedent ^text \
         sqlalchemy.text vec Arrays.asList List.of",
    ),
    (
        Formula::Receiver,
        "absolute as_posix toString to_s to_string to_owned into toFile toPath unwrap expect \
         unwrap_or_default decode encode strip trim chomp split read readlines c_str",
    ),
    (Formula::Extend, "arg args"),
    (Formula::WithHome, "expanduser expandvars expand_path"),
    (
        Formula::Join,
        "^Path pathlib.Path ^PurePath ^File join joinpath Join resolve Paths.get Path.of \
         Path.Combine Pathname.new ^Pathname",
    ),
    (Formula::Parent, "dirname getParent filepath.Dir"),
    (Formula::Names, "listdir readdir readdirSync children Dir.entries"),
    (Formula::Entries, "scandir iterdir read_dir ReadDir listFiles"),
    (Formula::Glob, "glob iglob globSync Glob"),
    (Formula::DeepGlob, "rglob"),
    (Formula::Walk, "os.walk Files.walk"),
    (Formula::Home, "Path.home Dir.home homedir home_dir UserHomeDir"),
    (Formula::Here, "getcwd cwd Dir.pwd Getwd current_dir"),
    (Formula::Temporary, "mkdtemp mkdtempSync mktmpdir MkdirTemp TemporaryDirectory"),
    (
        Formula::Variable,
        "getenv Getenv environ.get ENV.fetch env.get env.var env.var_os getProperty \
         GetEnvironmentVariable os.Environ env.vars",
    ),
    (Formula::Format, "format Sprintf ^sprintf"),
    (
        Formula::FromBase64,
        "b64decode urlsafe_b64decode ^atob decode64 ^base64_decode ^decode_base64",
    ),
    (
        Formula::Decode,
        "fromhex unhexlify decompress b32decode b85decode codecs.decode fromCharCode",
    ),
];

static BY_NAME: LazyLock<HashMap<&str, Known>> = LazyLock::new(|| {
    let actions = ACTIONS.iter().map(|(action, names)| (Known::Action(*action), names));
    let formulas = FORMULAS.iter().map(|(formula, names)| (Known::Formula(*formula), names));
    let rows = actions.chain(formulas);
    rows.flat_map(|(known, names)| names.split_whitespace().map(move |name| (name, known)))
        .collect()
});

pub(super) fn look_up(callee: &str, dialect: Dialect) -> Option<Known> {
    if callee == "exec" && dialect.is("Python") {
        return Some(Known::Action(Action::Evaluate));
    }
    let last = |names: usize| {
        &callee[callee.rmatch_indices('.').nth(names - 1).map_or(0, |(at, _)| at + 1)..]
    };
    [&format!("^{callee}"), last(2), last(1)]
        .into_iter()
        .find_map(|name| BY_NAME.get(name))
        .copied()
}
