//! A call, and what the standard libraries do on it.

use std::collections::HashMap;
use std::sync::LazyLock;

use toprope_syntax::Node;

use super::names::any_field;
use super::value::Value;
use super::{Code, Shape, shape};
use crate::text::among;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    DeleteTree,
    DeleteFile,
    Open,
    Read,
    Write,
    WriteOwn,
    Copy,
    Move,
    ChangeFolder,
    Spawn,
    /// Rust's `Command` is built, and then launched.
    AddArguments,
    Launch,
    Evaluate,
    Send,
    DropDatabase,
    DestroyResource,
    Import,
    GetMember,
    /// The rest only yield a value.
    Same,
    Join,
    Parent,
    List,
    Walk,
    Home,
    Here,
    Temporary,
    Variable,
    Environment,
    Format,
    FromBase64,
    Decode,
}

/// A name matches the end of a callee; with a `^`, only the whole of it.
const ACTIONS: &[(Action, &str)] = &[
    (
        Action::DeleteTree,
        "rmtree rm_rf rm_r remove_tree remove_entry remove_entry_secure remove_dir \
        remove_dir_all remove_all RemoveAll rmSync fs.rm promises.rm rmdirSync fs.rmdir rimraf rimrafSync \
        rimraf.sync removeSync fs.remove Deno.remove emptyDir emptyDirSync deleteDirectory cleanDirectory \
        deleteRecursively forceDelete Directory.Delete",
    ),
    (
        Action::DeleteFile,
        "os.remove ^remove unlink unlinkSync remove_file os.Remove File.delete \
        File.Delete Files.delete Files.deleteIfExists FileUtils.rm rm_f",
    ),
    (Action::Open, "^open io.open codecs.open File.open Path.open ^fopen os.Open fs.openSync"),
    (
        Action::Read,
        "read_text read_bytes readFile readFileSync createReadStream readTextFile ReadFile \
        File.read IO.read File.readlines read_to_string fs.read readAllBytes readString readAllLines \
        ReadAllText ^file_get_contents",
    ),
    (
        Action::Write,
        "writeFile writeFileSync appendFile appendFileSync createWriteStream truncateSync \
        os.truncate writeTextFile WriteFile os.Create File.write IO.write File.create fs.write \
        Files.write Files.writeString WriteAllText ^FileWriter ^FileOutputStream ^file_put_contents",
    ),
    (Action::WriteOwn, "write_text write_bytes"),
    (
        Action::Copy,
        "shutil.copy shutil.copy2 copyfile copytree copyFile copyFileSync cpSync FileUtils.cp",
    ),
    (Action::Move, "shutil.move os.rename os.replace renameSync FileUtils.mv"),
    (Action::ChangeFolder, "chdir Chdir set_current_dir"),
    (
        Action::Spawn,
        "^system os.system std.system Kernel.system popen Popen subprocess.run subprocess.call \
        check_call check_output getoutput getstatusoutput create_subprocess_shell create_subprocess_exec \
        pty.spawn execSync execFile execFileSync spawnSync child_process.exec child_process.spawn ^spawn \
        ^execa shelljs.exec exec.Command getRuntime.exec ^ProcessBuilder Process.Start os.execute \
        ^shell_exec ^passthru capture2 capture3 os.execvp os.execv",
    ),
    (Action::AddArguments, "arg args"),
    (Action::Launch, "status output spawn"),
    (
        Action::Evaluate,
        "^eval builtins.eval builtins.exec __builtins__.eval __builtins__.exec window.eval \
        global.eval globalThis.eval ^Function runInThisContext runInNewContext runInContext vm.Script \
        ^execfile instance_eval class_eval module_eval Kernel.eval binding.eval ^loadstring \
        engine.eval getEngineByName.eval",
    ),
    (
        Action::Send,
        "urlopen urlretrieve request.Request urllib2.Request requests.get httpx.get session.get \
        Session.get axios.get http.get https.get http.Get http.Post HTTP.get HTTP.post_form post put patch \
        request ^fetch ^axios send sendall sendto sendBeacon sendmail gethostbyname dns.lookup \
        dns.resolve request.write request.end connect.write connect.end URI.open",
    ),
    (
        Action::DropDatabase,
        "dropDatabase drop_database drop_collection dropCollection flushall flushdb \
        flushAll flushDb",
    ),
    (
        Action::DestroyResource,
        "delete_bucket terminate_instances delete_db_instance delete_db_cluster \
        delete_stack delete_namespace",
    ),
    (Action::Import, "^require ^__import__ import_module ^import"),
    (Action::GetMember, "^getattr"),
    (
        Action::Same,
        "^str ^String ^list ^sorted ^URI URI.parse ^URL ^File expanduser expandvars abspath realpath normpath \
        absolute expand_path fspath as_posix toString to_s to_string to_owned into toFile toPath unwrap \
        expect unwrap_or_default decode encode strip trim chomp split read readlines Path.new PathBuf.from \
        String.from Command.new shlex.quote dedent ^text sqlalchemy.text c_str vec Arrays.asList List.of",
    ),
    (
        Action::Join,
        "^Path pathlib.Path ^PurePath join joinpath Join resolve Paths.get Path.of Path.Combine \
        Pathname.new ^Pathname",
    ),
    (Action::Parent, "dirname getParent filepath.Dir"),
    (
        Action::List,
        "listdir scandir iterdir readdir readdirSync read_dir ReadDir listFiles glob iglob \
        globSync Glob children Dir.entries",
    ),
    (Action::Walk, "os.walk rglob Files.walk"),
    (Action::Home, "Path.home Dir.home homedir home_dir UserHomeDir"),
    (Action::Here, "getcwd cwd Dir.pwd Getwd current_dir"),
    (Action::Temporary, "mkdtemp mkdtempSync mktmpdir MkdirTemp TemporaryDirectory"),
    (
        Action::Variable,
        "getenv Getenv environ.get ENV.fetch env.get env.var env.var_os getProperty \
        GetEnvironmentVariable",
    ),
    (Action::Environment, "os.Environ env.vars"),
    (Action::Format, "format Sprintf ^sprintf"),
    (
        Action::FromBase64,
        "b64decode urlsafe_b64decode ^atob decode64 ^base64_decode ^decode_base64",
    ),
    (Action::Decode, "fromhex unhexlify decompress b32decode b85decode codecs.decode fromCharCode"),
];

static BY_NAME: LazyLock<HashMap<&str, Action>> = LazyLock::new(|| {
    let names = |(action, names): &(Action, &'static str)| {
        names.split_whitespace().zip(std::iter::repeat(*action))
    };
    ACTIONS.iter().flat_map(names).collect()
});

/// Methods that give each item, or a promise's value, to a function.
const ITERATORS: &str = "forEach map each then for_each each_child";

/// A call with its parts followed.
pub(super) struct Call<'t> {
    /// With dots, and with imports resolved.
    pub(super) callee: String,
    /// What it is a method of.
    pub(super) receiver: Value,
    pub(super) arguments: Vec<Value>,
    /// Keyword arguments, and the fields of an object among them.
    pub(super) keywords: Vec<(&'t str, Value)>,
}

impl Call<'_> {
    pub(super) fn method(&self) -> &str {
        self.callee.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn keyword(&self, names: &str) -> Option<&Value> {
        self.keywords.iter().find(|(name, _)| among(name, names)).map(|(_, value)| value)
    }

    /// The first argument, or with none the receiver.
    pub(super) fn subject(&self) -> &Value {
        self.arguments
            .first()
            .or(self.keyword("path file args cmd command url"))
            .unwrap_or(&self.receiver)
    }

    pub(super) fn derived(&self) -> Value {
        let keywords = self.keywords.iter().map(|(_, value)| value);
        Value::derived(self.arguments.iter().chain(keywords).chain([&self.receiver]))
    }
}

impl<'t> Code<'_, '_, 't> {
    pub(super) fn call(&mut self, node: Node<'t>) -> Value {
        let mut call = self.callee(node);
        let list = node
            .field("arguments")
            .or(node.children().pop().filter(|it| it.kind() == "token_tree"));
        let arguments = match list {
            Some(tagged) if shape(tagged.kind()) == Shape::Text => vec![tagged],
            list => list.map(Node::children).unwrap_or_default(),
        };
        for argument in arguments.into_iter().chain(node.field("block")) {
            self.argument(argument, &mut call);
        }
        self.values(
            node.children().into_iter().filter(|part| part.kind() == "class_body").collect(),
        );
        self.is_at(node);
        let value = match (self.functions.get(&*call.callee), self.action(&call)) {
            (Some(function), _) => self.revisit(*function, &call.arguments),
            (None, Some(action)) => self.act(action, &call),
            (None, None) => {
                self.check_sql(&call);
                call.derived()
            }
        };
        if value.name.is_empty() { Value { name: call.callee, ..value } } else { value }
    }

    fn callee(&mut self, node: Node<'t>) -> Call<'t> {
        let function =
            any_field(node, &["function", "constructor", "type", "macro", "method", "name"]);
        let (receiver, function) = match function.map(|function| (function.children(), function)) {
            Some((parts, function))
                if shape(function.kind()) == Shape::Member && parts.len() > 1 =>
            {
                (parts.first().copied(), parts.last().copied())
            }
            _ => (any_field(node, &["receiver", "object"]), function),
        };
        let receiver = receiver.map(|receiver| self.value(receiver));
        let callee = match (&receiver, function) {
            (Some(receiver), method) => receiver.name_of(method.map_or("call", Node::text)),
            (None, Some(name))
                if self.functions.contains_key(name.text()) || name.kind() == "import" =>
            {
                name.text().to_owned()
            }
            (None, function) => self.parts(Vec::from_iter(function)).name,
        };
        let (arguments, keywords) = Default::default();
        Call { callee, receiver: receiver.unwrap_or_else(Value::unknown), arguments, keywords }
    }

    fn argument(&mut self, node: Node<'t>, call: &mut Call<'t>) {
        match node.kind() {
            "comment" => {}
            "object" | "hash" => node.children().into_iter().for_each(|field| {
                let key = field.field("key").unwrap_or(field).text().trim_matches(['"', '\'']);
                call.keywords.push((key, self.value(field.field("value").unwrap_or(field))));
            }),
            "keyword_argument" | "pair" => {
                let name = any_field(node, &["name", "key"]).map_or("", Node::text);
                call.keywords.push((name, self.parts(Vec::from_iter(node.field("value")))));
            }
            kind if shape(kind) == Shape::Function || among(kind, "block do_block") => {
                let is_item = among(call.method(), ITERATORS);
                let given =
                    if is_item { Value::list(call.receiver.items.clone()) } else { call.derived() };
                self.follow(node, &[given]);
            }
            _ => call.arguments.push(self.value(node)),
        }
    }

    fn action(&self, call: &Call<'_>) -> Option<Action> {
        match &*call.callee {
            "exec" if self.dialect.is("Python") => return Some(Action::Evaluate),
            "exec" => return Some(Action::Spawn),
            _ => {}
        }
        let last_two = call.callee.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at + 1);
        let names = [&format!("^{}", call.callee), &call.callee[last_two..], call.method()];
        names.into_iter().find_map(|name| BY_NAME.get(name)).copied()
    }
}
