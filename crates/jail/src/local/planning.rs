//! Turns a job into the helper's plan.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use toprope_sandbox::Staging;
use toprope_types::{Backend, Digest};

use crate::host::{self, Variables, variable};
use crate::input;
use crate::jail::Job;
use crate::plan::{Fence, Isolation, Mount, Plan, Root};

pub(super) fn plan(backend: Backend, job: &Job<'_>) -> io::Result<Plan> {
    let Job { host, site, command, .. } = job;
    let pulse = || site.pulse.clone().unwrap_or_default().into();
    let (isolation, own) = match backend {
        Backend::Namespace => root(job).map(|(root, own)| (Isolation::Namespace(root), own))?,
        Backend::Landlock => fence(job)
            .map(|(fence, own)| (Isolation::InPlace { pulse: pulse(), fence: Some(fence) }, own))?,
        _ => {
            let mut own = host.variables(command, &site.home, &site.tmp);
            own.extend(host.environment.home().map(|home| variable("HOME", &home)));
            (Isolation::InPlace { pulse: pulse(), fence: None }, own)
        }
    };
    let workspace = site.folders.first().ok_or(io::ErrorKind::NotFound)?.path.clone();
    let tmp = if backend == Backend::Namespace { Path::new("/tmp") } else { &site.tmp };
    let offline = if backend == Backend::None { Vec::new() } else { host::offline_variables() };
    Ok(Plan {
        argv: command.argv(),
        variables: [offline, own, host.toolchain_variables(), vec![variable("PWD", &workspace)]]
            .concat(),
        workspace: workspace.into(),
        input: input::start(job)?.map(|name| tmp.join(name).into()),
        isolation,
    })
}

fn short_hash(path: &Path) -> String {
    format!("{:.12}", Digest::of(path.as_os_str().as_encoded_bytes()))
}

fn strings(paths: impl IntoIterator<Item = PathBuf>) -> Vec<OsString> {
    paths.into_iter().map(Into::into).collect()
}

fn root(Job { host, site, command, .. }: &Job<'_>) -> io::Result<(Root, Variables)> {
    let (home, writable) = (host.home_inside(site), |path: &Path| Mount::Writable(path.into()));
    let mut mounts = vec![
        (PathBuf::from("/tmp"), writable(&site.tmp)),
        ("/var/tmp".into(), writable(&site.tmp)),
        (home.clone(), writable(&site.home)),
    ];
    mounts.extend(
        host::lasting_folders(site, "host")?
            .iter()
            .map(|(name, path)| (home.join(name), writable(path))),
    );
    mounts.extend(host.read_only(site).into_iter().map(|path| (path, Mount::ReadOnly)));
    let (layers, real_home) = (site.caches.join("layers"), host.environment.home());
    let mut home_layer = None;
    for (cache, real) in host.caches(site) {
        let in_home =
            real_home.as_ref().and_then(|home| Some((home, real.strip_prefix(home).ok()?)));
        let upper = in_home.map_or_else(
            || layers.join(short_hash(real)),
            |(_, name)| layers.join("home").join(name),
        );
        home_layer =
            in_home.map(|(home, _)| (home.into(), layers.join("home").into())).or(home_layer);
        mounts.push((
            cache.clone(),
            Mount::Cache { upper: upper.into(), in_home: in_home.map(|(_, name)| name.into()) },
        ));
    }
    // Nothing may cover a part of a staged folder, or writes there would pass the stage by.
    mounts.retain(|(path, _)| !site.folders.iter().any(|folder| path.starts_with(&folder.path)));
    for folder in &site.folders {
        // A write beside the folder is to fail, and not to vanish in the private home or /tmp.
        let parent = folder.path.parent().unwrap_or(&folder.path);
        let holder = mounts
            .iter()
            .filter(|(path, _)| parent.starts_with(path))
            .max_by_key(|(path, _)| path.as_os_str().len());
        if holder.is_some_and(|(path, mount)| path != parent && matches!(mount, Mount::Writable(_)))
        {
            mounts.push((parent.to_owned(), Mount::Empty));
        }
        let layer = folder.layer.clone().into();
        mounts.push((
            folder.path.clone(),
            if site.staging == Staging::Overlay {
                Mount::Overlay(layer)
            } else {
                Mount::Writable(layer)
            },
        ));
    }
    let root = Root {
        work: site.work.clone().into(),
        mounts: mounts.into_iter().map(|(path, mount)| (path.into(), mount)).collect(),
        masked: strings(site.masked.iter().chain([&site.state]).cloned().chain(host.secrets(site))),
        // The watchdog is to come first, since it says why.
        shared_memory: command.limits.memory.saturating_mul(2),
        home_layer,
    };
    Ok((root, host.variables(command, &home, Path::new("/tmp"))))
}

/// Landlock moves no folder, so the command's home and temporary folder are others than the user's,
/// and variables and symlinks lead from there to the toolchains.
fn fence(Job { host, site, command, .. }: &Job<'_>) -> io::Result<(Fence, Variables)> {
    let (readable, lasting) = (host.readable(site), host::lasting_folders(site, "host")?);
    let toolchains = host.home_toolchains().filter(|(_, path)| readable.contains(path));
    for (name, target) in toolchains.chain(lasting.iter().cloned()) {
        _ = site.link(name.as_ref(), &target);
    }
    let mut own = host.variables(command, &site.home, &site.tmp);
    let is_used = |folder: &PathBuf| readable.iter().any(|path| path.starts_with(folder));
    for (name, folder) in [
        ("CARGO_HOME", host.cargo_home()),
        ("RUSTUP_HOME", host.in_home(".rustup")),
        ("GOMODCACHE", host.in_home("go/pkg/mod")),
    ] {
        own.extend(folder.filter(is_used).map(|folder| variable(name, &folder)));
    }
    // Java heeds neither HOME nor TMPDIR.
    let maven =
        host.in_home(".m2/repository").filter(is_used).map(|folder| ("maven.repo.local", folder));
    let properties = [("user.home", site.home.clone()), ("java.io.tmpdir", site.tmp.clone())]
        .into_iter()
        .chain(maven);
    let properties: String =
        properties.map(|(name, path)| format!(" \"-D{name}={}\"", path.display())).collect();
    own.push(("JAVA_TOOL_OPTIONS".to_owned(), format!("-XX:-UsePerfData{properties}")));

    let staged = site.folders.iter().map(|folder| folder.path.clone());
    let fence = Fence {
        denied: strings(
            host.secrets(site)
                .into_iter()
                .chain(host.environment.home())
                .chain([site.state.clone()]),
        ),
        readable: strings(readable),
        writable: strings(
            staged
                .chain([site.tmp.clone(), site.home.clone()])
                .chain(lasting.into_iter().map(|(_, path)| path)),
        ),
    };
    Ok((fence, own))
}
