//! Turns a job into the helper's plan.

use std::ffi::OsString;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use toprope_sandbox::Staging;
use toprope_types::{Backend, Digest};

use crate::jail::Job;
use crate::lasting::{self, Lasting};
use crate::plan::{Fence, Isolation, Mount, Plan, Root};
use crate::variables::{self, Variables, variable};
use crate::{Network, input, network};

pub(super) fn plan(backend: Backend, job: &Job<'_>) -> io::Result<Plan> {
    let Job { host, site, command, .. } = job;
    let pulse = || site.pulse.clone().unwrap_or_default().into();
    let open = |network: &Network| match backend {
        Backend::Namespace => Ok(network.own_proxy()),
        _ => network.open_proxy(),
    };
    let proxy = command.network.as_ref().map(open).transpose()?;
    let (isolation, own) = match backend {
        Backend::Namespace => root(job).map(|(root, own)| (Isolation::Namespace(root), own))?,
        Backend::Landlock => fence(job, proxy)
            .map(|(fence, own)| (Isolation::InPlace { pulse: pulse(), fence: Some(fence) }, own))?,
        _ => {
            let mut own = variables::common(job, &site.home, &site.tmp);
            own.extend(host.environment.home().map(|home| variable("HOME", &home)));
            (Isolation::InPlace { pulse: pulse(), fence: None }, own)
        }
    };
    let workspace = site.folders.first().ok_or(io::ErrorKind::NotFound)?.path.clone();
    let tmp = if backend == Backend::Namespace { Path::new("/tmp") } else { &site.tmp };
    let is_offline = proxy.is_none() && backend != Backend::None;
    let offline = if is_offline { network::offline_variables() } else { Vec::new() };
    let mut variables =
        [offline, variables::for_toolchains(job), own, vec![variable("PWD", &workspace)]].concat();
    if let Some(proxy) = proxy {
        let home = if backend == Backend::Namespace { &host.home_inside(site) } else { &site.home };
        network::add_variables(job, proxy, home, &mut variables);
    }
    Ok(Plan {
        argv: command.argv(),
        variables,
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

fn root(job: &Job<'_>) -> io::Result<(Root, Variables)> {
    let Job { host, site, command, .. } = job;
    let (home, writable) = (host.home_inside(site), |path: &Path| Mount::Writable(path.into()));
    let mut mounts = vec![
        (PathBuf::from("/tmp"), writable(&site.tmp)),
        ("/var/tmp".into(), writable(&site.tmp)),
        (home.clone(), writable(&site.home)),
    ];
    let read_only = host.read_only(site);
    for (name, path) in Lasting::new(job, Backend::Namespace)?.folders {
        mounts.push((home.join(name), writable(&path)));
        if name == ".cargo" {
            mounts.extend(other_cargo_home(job, &path, &read_only));
        }
    }
    mounts.extend(read_only.into_iter().map(|path| (path, Mount::ReadOnly)));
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
        doors: command.network.as_ref().map(Network::doors),
    };
    let own = [lasting::java_variables(&home), variables::common(job, &home, Path::new("/tmp"))];
    Ok((root, own.concat()))
}

/// Puts `lasting` in the place that `CARGO_HOME` names too, with the toolchain that it would cover.
#[expect(clippy::disallowed_methods, reason = "processes: checks whether the host has a path")]
fn other_cargo_home(
    Job { host, site, .. }: &Job<'_>,
    lasting: &Path,
    read_only: &[PathBuf],
) -> Vec<(PathBuf, Mount)> {
    let is_read_only = |place: &Path| read_only.iter().any(|folder| place.starts_with(folder));
    let is_free = |place: &PathBuf| {
        *place != host.home_inside(site).join(".cargo")
            && host.is_safe_to_show(place, site)
            && !read_only.contains(place)
            && (place.is_dir() || !is_read_only(place))
    };
    let Some(place) = host.environment.path("CARGO_HOME").filter(is_free) else {
        return Vec::new();
    };
    let covered = host.cargo_toolchain().filter(|_| is_read_only(&place));
    let covered = Vec::from_iter(covered.map(|part| (part, Mount::ReadOnly)));
    [(place, Mount::Writable(lasting.into()))].into_iter().chain(covered).collect()
}

/// Landlock moves no folder, so the command's home and temporary folder are others than the user's,
/// and variables and symlinks lead from there to the toolchains.
fn fence(job: &Job<'_>, proxy: Option<SocketAddr>) -> io::Result<(Fence, Variables)> {
    let Job { host, site, command, .. } = job;
    let (readable, lasting) = (host.readable(site), Lasting::new(job, Backend::Landlock)?);
    let toolchains = host.home_toolchains().filter(|(_, path)| readable.contains(path));
    for (name, target) in toolchains.chain(lasting.folders.iter().cloned()) {
        _ = site.link(name.as_ref(), &target);
    }
    let mut own = variables::common(job, &site.home, &site.tmp);
    let is_used = |folder: &PathBuf| readable.iter().any(|path| path.starts_with(folder));
    for (name, folder) in [
        ("CARGO_HOME", host.cargo_home()),
        ("RUSTUP_HOME", host.in_home(".rustup")),
        ("GOMODCACHE", host.in_home("go/pkg/mod")),
    ] {
        own.extend(folder.filter(is_used).map(|folder| variable(name, &folder)));
    }
    own.extend(lasting.moved_in_place(host));
    // Java heeds neither HOME nor TMPDIR.
    let maven = host.in_home(".m2/repository").filter(is_used);
    let maven = maven.filter(|_| !lasting.is_in_use(".m2", &["repository"]));
    let maven = maven.map(|folder| ("maven.repo.local", folder));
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
                .chain(lasting.folders.into_iter().map(|(_, path)| path)),
        ),
        doors: command
            .network
            .iter()
            .flat_map(Network::open_forwarded)
            .chain(proxy.map(|proxy| (proxy, proxy.port())))
            .collect(),
    };
    Ok((fence, own))
}
