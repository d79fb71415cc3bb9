//! The tools of clouds, clusters and registries.

use super::Start;
use crate::matching::among;
use crate::reader::Reader;
use crate::rule::Rule;
use crate::shell::Scope;
use crate::text;

/// Tools in which a verb says what happens, after any number of nouns and options.
const TOOLS: &str = "kubectl oc helm helmfile argocd flux eksctl kops velero terraform tofu terragrunt \
    pulumi cdk cdktf serverless sls sam sst aws gcloud gsutil bq az azd doctl hcloud linode-cli oci \
    openstack scw ibmcloud heroku fly flyctl vercel netlify railway wrangler supabase firebase \
    neonctl pscale gh glab vault consul etcdctl nomad s3cmd s5cmd rclone mc virsh vagrant lxc incus \
    rabbitmqctl kafka-topics kafka-topics.sh ceph rbd restic borg kubeadm amplify eb";

/// A verb may also start or end a word, as in `delete-bucket` and `apps:destroy`.
const DESTROYS: &str = "delete del destroy terminate purge remove rm rb rmdir uninstall drain reset \
    undefine deregister forget prune down deletion disable";

/// After one of these, the words are names.
const HARMLESS: &str = "get describe list ls plan preview can-i create view show help explain \
    diff status comment edit search template lint validate label annotate checkout read put \
    plugin plugins extension components repo-add completion config";

/// Options with which these tools hand SQL to a hosted database.
const STATEMENTS: &str = "-c --command --sql --query-string --ddl --execute";

pub(super) fn run(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> Option<String> {
    let is_rehearsal = |word: &String| {
        word.starts_with("--dry") && !word.ends_with("=none")
            || among(word, "help -help --help --preview-only")
    };
    let is_known = among(start.program, TOOLS);
    let destroys = match start.program {
        "npm" | "pnpm" | "yarn" | "cargo" | "gem" => {
            start.args.first().is_some_and(|verb| among(verb, "unpublish yank"))
        }
        "ansible" => ansible(reader, start, scope),
        _ if is_known => {
            let statements = start.options(STATEMENTS).values(STATEMENTS);
            statements.into_iter().for_each(|statement| reader.sql(statement));
            transfers(reader, start, scope) || has_destroying_verb(start)
        }
        _ => return None,
    };
    reader.found.reaches_network |= is_known;
    if destroys && !start.args.iter().any(is_rehearsal) {
        reader.report(Rule::Infrastructure, "would destroy what no undo brings back");
    }
    None
}

fn has_destroying_verb(start: &Start<'_>) -> bool {
    let is_verb = |word: &str, verbs: &str| {
        let parts: Vec<_> = word.trim_start_matches("--").split(['-', ':', '_']).collect();
        [word, parts[0], parts[parts.len() - 1]].iter().any(|part| among(part, verbs))
    };
    let words = start.args.iter().filter(|word| !word.starts_with('-') || *word == "--delete");
    let mut words = words.skip_while(|word| !is_verb(word, DESTROYS) && !is_verb(word, HARMLESS));
    let verb = words.next().map_or("", |verb| verb);
    let is_one_pod =
        words.next().is_some_and(|kind| among(kind, "pod pods po job") || kind.starts_with("pod/"));
    match start.program {
        // Its controller makes it anew.
        "kubectl" | "oc" if is_one_pod && !start.says("--all -A --all-namespaces") => false,
        "kubectl" | "oc" if start.says("scale") => start.says("--replicas=0 0"),
        "kubectl" | "oc" if start.says("logs run") => false,
        "helm" if start.says("repo") => false,
        "gh" | "glab" if start.says("api") => start.says("DELETE -XDELETE --method=DELETE"),
        "rclone" if verb.is_empty() => start.says("sync"),
        _ if start.says("apply") => {
            start.says("-destroy --destroy -auto-approve --auto-approve --prune")
        }
        _ => is_verb(verb, DESTROYS) && !among(verb.split('-').next().unwrap_or(verb), HARMLESS),
    }
}

/// Follows a copy to a bucket or a gist. Gives whether that deletes there too.
fn transfers(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> bool {
    let operands = start.operands("--profile --region --exclude --include --acl --desc");
    let is_gist = operands.starts_with(&["gist", "create"]);
    let verb = operands
        .iter()
        .position(|word| among(word, "cp sync rsync mv copy put") || is_gist && *word == "create");
    let Some(paths) = verb.map(|at| &operands[at + 1..]) else { return false };
    let (target, sources) = match paths.split_last() {
        _ if is_gist => ("gist.github.com", paths),
        Some((target, sources)) if target.contains(':') => (*target, sources),
        _ => return false,
    };
    let read = |source: &&str| {
        if *source == "-" { start.input.to_owned() } else { reader.read_tree(source, scope) }
    };
    let data = text::derived(sources.iter().filter(|source| !source.contains(':')).map(read));
    reader.send(target, if sources.is_empty() { start.input } else { &data });
    start.says("--delete --delete-removed --delete-unmatched-destination-objects")
        || start.says("rsync") && start.says("-d")
}

/// Follows the command that it runs on other hosts. Gives whether a module removes something there.
fn ansible(reader: &mut Reader<'_>, start: &Start<'_>, scope: &Scope) -> bool {
    let task = start.options("-a --args").value("-a --args").unwrap_or_default();
    reader.shell(task, "", &mut scope.at(None));
    task.contains("state=absent") && !start.says("--check -C")
}
