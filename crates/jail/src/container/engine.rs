//! Podman's and Docker's command lines.
#![expect(clippy::disallowed_methods, reason = "processes: runs the container engine")]

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use tokio::process::{Child, Command};

use crate::host::{Host, SPARE_HOME};
use crate::jail::Job;
use crate::lasting::Lasting;
use crate::search_path::find_program;

const ANSWER_WAIT: Duration = Duration::from_secs(30);

const ISOLATION: &[&str] = &[
    "--network=none",
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--security-opt=label=disable",
    "--log-driver=none",
    "--sig-proxy=false",
    "--pull=never",
    "--entrypoint=sh",
];

/// Both engines copy these from the host unasked, and they may hold a password.
const PROXIES: &[&str] = &["http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"];

pub(crate) struct Engine<'h> {
    host: &'h Host,
    program: PathBuf,
}

impl<'h> Engine<'h> {
    pub(super) fn find(host: &'h Host, named: Option<&str>) -> Result<Self, String> {
        let names = named.map_or(vec!["podman", "docker"], |name| vec![name]);
        let program = names
            .iter()
            .find_map(|name| find_program(name, &host.environment))
            .ok_or_else(|| format!("there is no {} on PATH", names.join(" or ")))?;
        Ok(Self { host, program })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // Ctrl-C is for toprope, which then ends the command in good order.
        command.env_clear().envs(self.host.environment.iter()).current_dir("/").process_group(0);
        command
    }

    async fn ask(&self, arguments: &[&str]) -> io::Result<String> {
        let answer =
            self.command().args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        let answer = tokio::time::timeout(ANSWER_WAIT, answer).await??;
        match answer.status.success() {
            true => Ok(String::from_utf8_lossy(&answer.stdout).trim().to_owned()),
            false => Err(io::Error::other(
                String::from_utf8_lossy(&answer.stderr)
                    .trim()
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .to_owned(),
            )),
        }
    }

    /// The mounts, the limits and the image.
    pub(super) fn arguments(
        &self,
        Job { site, command, .. }: &Job<'_>,
        lasting: &Lasting,
        image: &str,
    ) -> io::Result<Vec<String>> {
        let home = Path::new(SPARE_HOME);
        let mut mounts = vec![
            (site.tmp.clone(), PathBuf::from("/tmp")),
            (site.tmp.clone(), "/var/tmp".into()),
            (site.home.clone(), home.into()),
        ];
        mounts.extend(lasting.folders.iter().map(|(name, path)| (path.clone(), home.join(name))));
        mounts.retain(|(_, place)| {
            !site.folders.iter().any(|folder| place.starts_with(&folder.path))
        });
        mounts
            .extend(site.folders.iter().map(|folder| (folder.layer.clone(), folder.path.clone())));
        let writable = mounts.iter().map(|(source, place)| mount(source, place, ""));
        let mut arguments = writable
            .chain(site.shown.iter().map(|path| mount(path, path, ",readonly")))
            .collect::<io::Result<Vec<_>>>()?;

        // A write beside a folder is to fail, and not to vanish in the private /tmp.
        let is_in_tmp = |parent: &&Path| {
            parent.ancestors().skip(1).any(|above| above == "/tmp" || above == "/var/tmp")
        };
        let parents: BTreeSet<_> = site
            .folders
            .iter()
            .filter_map(|folder| folder.path.parent())
            .filter(is_in_tmp)
            .collect();
        for parent in parents {
            arguments.push(format!("--mount=type=tmpfs,{},ro", field("target", parent)?));
        }

        // Where toprope can watch the processes it stops them first, and says why.
        let limits = command.limits;
        let memory = limits
            .memory
            .saturating_add(if cfg!(target_os = "linux") { 256 << 20 } else { 0 })
            .min(1 << 50);
        let tasks = limits.processes.saturating_mul(8).clamp(256, 1 << 20);
        arguments.extend([
            format!("--memory={memory}"),
            format!("--pids-limit={tasks}"),
            format!("--shm-size={}", memory.min(1 << 40)),
        ]);
        arguments.extend(["--".to_owned(), image.to_owned()]);
        Ok(arguments)
    }

    pub(super) async fn start(&self, name: &str, arguments: &[String]) -> io::Result<Child> {
        let mut command = self.command();
        command.args(["run", "--rm", "--interactive", "--name", name]).args(ISOLATION);
        command.args(PROXIES.iter().flat_map(|name| {
            [format!("--env={name}="), format!("--env={}=", name.to_uppercase())]
        }));
        // Files are to belong to the user. In a rootless engine the user is the container's root.
        let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let is_rootless = uid != 0
            && (self.ask(&["--version"]).await?.contains("podman")
                || self
                    .ask(&["info", "--format", "{{.SecurityOptions}}"])
                    .await?
                    .contains("rootless"));
        command.arg(if is_rootless {
            "--user=0:0".to_owned()
        } else {
            format!("--user={uid}:{gid}")
        });
        if uid == 0 {
            command.args(["--cap-add=CHOWN", "--cap-add=DAC_OVERRIDE", "--cap-add=FOWNER"]);
        }
        // Podman would raise these, and fail where it may not.
        for (name, resource, enough) in
            [("nofile", Resource::Nofile, 1 << 20), ("nproc", Resource::Nproc, 1 << 15)]
        {
            let most = getrlimit(resource)
                .maximum
                .filter(|_| cfg!(target_os = "linux"))
                .map(|most| most.min(enough));
            command.args(most.map(|most| format!("--ulimit={name}={most}:{most}")));
        }
        command
            .args(arguments)
            .args(["-s", name])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    }

    /// The id of the container's first process, unless the engine runs on another machine.
    pub(super) async fn process_of(&self, name: &str) -> Option<i32> {
        let id: i32 =
            self.ask(&["inspect", "--format", "{{.State.Pid}}", name]).await.ok()?.parse().ok()?;
        std::fs::read_to_string(format!("/proc/{id}/cmdline")).ok()?.contains(name).then_some(id)
    }

    pub(super) async fn remove(&self, name: &str) -> io::Result<()> {
        self.ask(&["kill", name]).await.map(drop)
    }
}

fn mount(source: &Path, place: &Path, more: &str) -> io::Result<String> {
    Ok(format!("--mount=type=bind,{},{}{more}", field("source", source)?, field("target", place)?))
}

/// The value of `--mount` is a line of CSV.
fn field(name: &str, path: &Path) -> io::Result<String> {
    match path.to_str() {
        Some(path) => Ok(format!("\"{name}={}\"", path.replace('"', "\"\""))),
        None => Err(io::Error::other(format!(
            "{} is not UTF-8, so it cannot be mounted",
            path.display()
        ))),
    }
}
