//! The back ends that a test can run in.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Project;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sandbox {
    /// No flag names one.
    Default,
    Namespace,
    Landlock,
    Container,
}

/// Makes a test for each back end of each function, which takes an empty [`Project`].
macro_rules! in_each_sandbox {
    ($($test:ident),* $(,)?) => {
        in_each_sandbox!(namespace, Namespace: $($test)*);
        in_each_sandbox!(landlock, Landlock: $($test)*);
        in_each_sandbox!(container, Container: $($test)*);
    };
    ($module:ident, $sandbox:ident: $($test:ident)*) => {
        mod $module {$(
            #[test]
            fn $test() {
                if let Some(project) = crate::support::Project::in_sandbox(crate::support::Sandbox::$sandbox) {
                    super::$test(project);
                }
            }
        )*}
    };
}

/// Whether these programs are installed. In CI they have to be.
#[expect(clippy::print_stderr, reason = "a test that is left out says so")]
pub(crate) fn has_programs(names: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap();
    let missing: Vec<_> = names
        .iter()
        .filter(|name| !std::env::split_paths(&path).any(|folder| folder.join(name).is_file()))
        .collect();
    assert!(
        missing.is_empty() || std::env::var_os("TOPROPE_TEST_ALL").is_none(),
        "install {missing:?}"
    );
    missing.iter().for_each(|name| eprintln!("left out for want of {name}"));
    missing.is_empty()
}

pub(crate) fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

impl Project {
    /// The container's image is an empty root, into which the host's programs are exposed. It lies in
    /// a store of the project's own.
    pub(crate) fn in_sandbox(sandbox: Sandbox) -> Option<Self> {
        if sandbox == Sandbox::Container && !has_programs(&["podman"]) {
            return None;
        }
        let mut project = Self::new(&[]);
        project.sandbox = sandbox;
        if sandbox == Sandbox::Container {
            let top = project.top.path().display();
            project.write(
                "../storage.conf",
                format!("[storage]\ndriver = 'vfs'\nrunroot = '{top}/run/store'\ngraphroot = '{top}/store'\nrootless_storage_path = '{top}/store'\n"),
            );
            project.write("../containers.conf", format!("[engine]\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\nlock_type = 'file'\ntmp_dir = '{top}/run/tmp'\n"));
            project.sh("mkdir -m 700 ../run ../image; cd ../image; mkdir usr; ln -s usr/{bin,lib,lib64,sbin} .
                        tar c --owner 0 --group 0 . | podman import -q - localhost/empty");
        }
        Some(project)
    }

    pub(crate) fn with(self, files: &[(&str, &str)]) -> Self {
        files.iter().for_each(|(name, text)| self.write(name, text));
        self
    }

    /// Turns off the rules that read a command's text, for the policy and the registry alike, so
    /// that a test meets the sandbox and the change set's rules alone.
    pub(crate) fn without_text_rules(self) -> Self {
        let rules = [
            "credential_access",
            "git_history",
            "outside_write",
            "recursive_delete",
            "system_damage",
        ];
        let config = rules.map(|rule| format!("rules.{rule} = 'allow'\n")).concat();
        self.with(&[("../home/.config/toprope/config.toml", &config)])
    }

    pub(super) fn engine_variables(&self) -> Vec<(&'static str, std::path::PathBuf)> {
        let names = [
            ("CONTAINERS_STORAGE_CONF", "storage.conf"),
            ("CONTAINERS_CONF", "containers.conf"),
            ("XDG_RUNTIME_DIR", "run"),
        ];
        let names = names.into_iter().filter(|_| self.sandbox == Sandbox::Container);
        names.map(|(variable, name)| (variable, self.top.path().join(name))).collect()
    }

    pub(crate) fn sandbox_flags(&self) -> Vec<&'static str> {
        match self.sandbox {
            Sandbox::Default => vec![],
            Sandbox::Namespace => vec!["--sandbox=namespace"],
            Sandbox::Landlock => vec!["--sandbox=landlock"],
            Sandbox::Container => {
                let alternatives =
                    Path::new("/etc/alternatives").exists().then_some("--expose=/etc/alternatives");
                ["--sandbox=container", "--image=localhost/empty", "--expose=/usr"]
                    .into_iter()
                    .chain(alternatives)
                    .collect()
            }
        }
    }

    /// `command`, in namespaces of its own in which `script` has run first.
    pub(crate) fn after(&self, script: &str, command: &Command) -> Command {
        let mut outer = self.program("unshare");
        outer
            .args(["-Urm", "sh", "-ec", &format!("{script}; exec \"$@\""), "-"])
            .arg(command.get_program())
            .args(command.get_args());
        outer
    }
}

/// Ends what Podman has left running, and opens the folders that a test has closed.
impl Drop for Project {
    fn drop(&mut self) {
        if self.sandbox == Sandbox::Container {
            _ = self
                .program("sh")
                .args(["-c", "podman rm --all --force --time 0; podman system migrate"])
                .output();
        }
        if fs::remove_dir_all(self.top.path()).is_err() {
            _ = Command::new("chmod")
                .args(["-R", "u+rwx"])
                .arg(self.top.path())
                .stderr(Stdio::null())
                .status();
        }
    }
}
