//! Finds or installs a program that serves the model, and runs it for as long as the demo does.

use std::fmt;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use toprope_net::{Client, Url};
use toprope_types::Environment;

use crate::run;

const MODEL: &str = "smollm3";
const CONTEXT: &str = "8192";
const START_TIME: Duration = Duration::from_secs(180);

/// Marks an installation as complete.
const INSTALLED: &str = ".installed";

/// A program that can serve the model.
#[derive(Clone, Debug)]
pub(super) enum Program {
    Ollama(PathBuf),
    LlamaServer(PathBuf),
    /// A Python that has `llama-cpp-python`.
    Python(PathBuf),
}

/// Where the program comes from.
#[derive(Debug)]
pub(super) enum Engine {
    Present(Program),
    /// To be installed by this conda-compatible package manager.
    Conda(PathBuf),
    /// To be installed by this Python's pip.
    Pip(PathBuf),
}

fn conda_program(cache: &Path) -> Program {
    Program::Ollama(cache.join("ollama/bin/ollama"))
}

fn pip_program(cache: &Path) -> Program {
    Program::Python(cache.join("venv/bin/python"))
}

impl Engine {
    pub(super) fn find(environment: &Environment, cache: &Path) -> Result<Self> {
        let on_path = |name: &str| {
            let folders = std::env::split_paths(environment.get("PATH").unwrap_or_default());
            folders.map(|folder| folder.join(name)).find(|program| program.is_file())
        };
        let is_installed = |folder: &str| cache.join(folder).join(INSTALLED).exists();
        let present = on_path("ollama")
            .map(Program::Ollama)
            .or_else(|| is_installed("ollama").then(|| conda_program(cache)))
            .or_else(|| on_path("llama-server").map(Program::LlamaServer))
            .or_else(|| is_installed("venv").then(|| pip_program(cache)));
        present
            .map(Self::Present)
            .or_else(|| {
                ["micromamba", "mamba", "conda"].into_iter().find_map(on_path).map(Self::Conda)
            })
            .or_else(|| on_path("python3").map(Self::Pip))
            .context(
                "there is no model, no engine, and neither conda nor Python to install one. \
                 Install ollama, or set a provider's key.",
            )
    }

    pub(super) fn install(self, cache: &Path) -> Result<Program> {
        let (folder, program) = match &self {
            Self::Present(program) => return Ok(program.clone()),
            Self::Conda(_) => (cache.join("ollama"), conda_program(cache)),
            Self::Pip(_) => (cache.join("venv"), pip_program(cache)),
        };
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        match self {
            Self::Conda(manager) => {
                let packages = ["--override-channels", "-c", "conda-forge", "ollama=*=cpu*"];
                run(Command::new(manager).args(["create", "-y", "-p"]).arg(&folder).args(packages))
            }
            Self::Pip(python) => run(Command::new(python).args(["-m", "venv"]).arg(&folder))
                .and_then(|()| {
                    run(Command::new(folder.join("bin/pip"))
                        .args(["install", "llama-cpp-python[server]"]))
                }),
            Self::Present(_) => Ok(()),
        }
        .context("cannot install an engine. Install ollama yourself, or set a provider's key")?;
        File::create(folder.join(INSTALLED))?;
        Ok(program)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Present(
                Program::Ollama(path) | Program::LlamaServer(path) | Program::Python(path),
            ) => write!(f, "{}", path.display()),
            Self::Conda(manager) => write!(
                f,
                "ollama, under 100 MB, to be installed from conda-forge by {}",
                manager.display()
            ),
            Self::Pip(_) => write!(
                f,
                "llama-cpp-python, about 100 MB, to be installed by pip, which compiles it for some minutes"
            ),
        }
    }
}

/// A running engine, which is stopped when this is dropped.
pub(super) struct Server {
    process: Child,
    base_url: String,
}

impl Server {
    pub(super) async fn start(program: &Program, weights: &Path, cache: &Path) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
        let log_path = cache.join("engine.log");
        let log = File::create(&log_path)?;
        let command = |path: &Path| -> Result<Command> {
            let mut command = Command::new(path);
            // A home of its own keeps the engine away from the user's models and keys.
            command.env("HOME", cache.join("home")).env("OLLAMA_MODELS", cache.join("home/models"));
            command
                .env("OLLAMA_HOST", format!("127.0.0.1:{port}"))
                .env("OLLAMA_CONTEXT_LENGTH", CONTEXT)
                .env("OLLAMA_NO_CLOUD", "1");
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
            Ok(command)
        };
        fs::create_dir_all(cache.join("home/models"))?;
        println!("Starting the engine; its log is {}.", log_path.display());
        let (address, threads) = (
            ["--host", "127.0.0.1", "--port", &port],
            std::thread::available_parallelism()?.to_string(),
        );
        let process = match program {
            Program::Ollama(path) => command(path)?.arg("serve").spawn(),
            Program::LlamaServer(path) => command(path)?
                .args(address)
                .args(["--jinja", "-np", "1", "-c", CONTEXT, "-t", &threads, "-m"])
                .arg(weights)
                .spawn(),
            Program::Python(path) => {
                let options = [
                    "--n_ctx",
                    CONTEXT,
                    "--n_threads",
                    &threads,
                    "--logits_all",
                    "false",
                    "--model",
                ];
                command(path)?
                    .args(["-m", "llama_cpp.server"])
                    .args(address)
                    .args(options)
                    .arg(weights)
                    .spawn()
            }
        };
        let mut server = Self {
            process: process.context("cannot start the engine")?,
            base_url: format!("http://127.0.0.1:{port}/v1"),
        };
        server.wait_until_ready().await.with_context(|| format!("see {}", log_path.display()))?;
        if let Program::Ollama(path) = program {
            let modelfile = cache.join("Modelfile");
            fs::write(
                &modelfile,
                format!("FROM ./{}\n{}", super::weights::FILE, include_str!("Modelfile")),
            )?;
            run(command(path)?.args(["create", MODEL, "-f"]).arg(modelfile))
                .with_context(|| format!("see {}", log_path.display()))?;
        }
        Ok(server)
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        let (url, started) = (Url::parse(&format!("{}/models", self.base_url))?, Instant::now());
        let client = Client::new(&url, Duration::from_secs(5))?;
        while !client.get(&url, &[]).await.is_ok_and(|response| response.status() == 200) {
            if let Some(status) = self.process.try_wait()? {
                bail!("the engine ended with {status}");
            }
            ensure!(
                started.elapsed() < START_TIME,
                "the engine did not start in {} s",
                START_TIME.as_secs()
            );
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }

    /// The flags that make toprope use this server.
    pub(super) fn flags(&self) -> Vec<&str> {
        let sampling = ["--temperature", "0", "--max-output-tokens", "512"];
        // An edit has to repeat the file's text, which llama-cpp-python penalizes by default.
        let no_penalty = ["--extra-body", r#"{"repeat_penalty": 1}"#];
        [&["--model", MODEL, "--base-url", &self.base_url], &sampling[..], &no_penalty].concat()
    }
}

/// SIGTERM first, so that the engine stops the processes that it started.
impl Drop for Server {
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(10);
        if matches!(self.process.try_wait(), Ok(None)) {
            _ = kill(Pid::from_raw(self.process.id() as i32), Signal::SIGTERM);
        }
        while matches!(self.process.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(50));
        }
        _ = self.process.kill();
    }
}
