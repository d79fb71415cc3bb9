//! Judging a call before it starts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use toprope_safety::{Inspection, Touch, find_keys, is_named_like_key};
use toprope_types::{Capability, Finding, PathClass, Reason, RelPath, Secrets, Verdict};

use super::Policy;
use crate::{Judgement, Reach, allowlist, paths};

impl Policy {
    /// Judges the start of these words with no shell, by the rules for programs.
    pub fn check_direct(&self, argv: &[String]) -> Judgement {
        self.judgement(allowlist::check(&self.commands, argv))
    }

    /// Judges a call before it starts: the command that it runs, and the paths that it means to
    /// write itself.
    pub fn inspect<'p>(
        &self,
        command: Option<&str>,
        writes: impl IntoIterator<Item = (&'p RelPath, PathClass)>,
    ) -> Judgement {
        let of_path = |(path, class)| {
            self.paths.check(path, class, false).or_else(|| paths::off_limits(path, class))
        };
        let of_paths = self.judgement(writes.into_iter().filter_map(of_path));
        match command {
            Some(text) => self.judge_command(&self.inspector.command(text)).and(of_paths),
            None => of_paths,
        }
    }

    /// The absolute paths of the workspace that a command names, with the most that it does to each.
    pub fn touched(&self, command: &str) -> BTreeMap<PathBuf, Touch> {
        self.inspector.text_of(command).touched.clone()
    }

    fn judge_command(&self, inspection: &Inspection) -> Judgement {
        let mut findings = inspection.findings.clone();
        let unreadable = findings.iter_mut().filter(|finding| finding.rule == "unreadable_command");
        unreadable
            .filter(|_| self.is_unisolated)
            .for_each(|finding| finding.verdict = Verdict::Ask);
        let reads_keys = findings.iter().any(|finding| finding.rule == "credential_access");
        findings.extend(self.own.iter().filter_map(|rule| rule.check_command(&inspection.starts)));

        let reaches =
            [(inspection.reaches_network, Reach::Network), (reads_keys, Reach::Credentials)];
        let reaches =
            reaches.into_iter().filter(|(does, _)| *does).map(|(_, reach)| self.check_reach(reach));
        let network =
            (inspection.reaches_network && self.is_unisolated).then_some(Capability::NetEgress);
        let needs = inspection.capabilities.iter().copied().chain(network);
        reaches.fold(self.judgement(findings).needing(needs), Judgement::and)
    }

    /// Judges what a tool is about to send to another host.
    pub fn inspect_request(&self, text: &str) -> Judgement {
        let key = find_keys(text).next().map(|key| {
            let message = format!("This request holds {}. Keep keys out of requests.", key.kind);
            Finding::new("secret", Verdict::Ask, Reason::Policy, message)
        });
        self.judgement(key).and(self.check_reach(Reach::Network))
    }

    /// The same for a URL or a query in each of its `forms`, percent-encoded or not. It may hold none of
    /// the user's own `secrets`.
    pub fn inspect_web_request(&self, forms: &[&str], secrets: &Secrets) -> Judgement {
        let written = forms.join("\n");
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let text = [decode(&written), decode(&written.replace('+', " ")), written].join("\n");
        if secrets.redact(&text) == text {
            return self.inspect_request(&text);
        }
        let message = "This request holds a value of a hidden file, or one of the user's keys. Leave \
            that out.";
        let finding = Finding::new("secret", Verdict::Block, Reason::Policy, message);
        self.judgement([finding]).and(self.check_reach(Reach::Network))
    }

    /// Judges a command's request for these variables of the host.
    pub fn check_variables(&self, names: &[String]) -> Judgement {
        match names.iter().any(|name| is_named_like_key(name)) {
            true => self.check_reach(Reach::Credentials),
            false => Judgement::default(),
        }
    }

    /// Judges whether the task gives a reason to reach for this.
    pub fn check_reach(&self, reach: Reach) -> Judgement {
        self.judgement(self.task.as_ref().and_then(|task| task.check_reach(reach)))
    }
}
