//! The findings about one call or change set.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use toprope_types::{Capability, Finding, Reason, Verdict};

/// How many findings of one rule and verdict are listed; the rest are counted.
const LISTED: usize = 5;

/// What the policy found, gravest first.
#[derive(Clone, Debug, Default)]
pub struct Judgement {
    findings: Vec<Finding>,
    capabilities: BTreeSet<Capability>,
}

impl Judgement {
    pub(crate) fn new(findings: impl IntoIterator<Item = Finding>) -> Self {
        let mut by_rule: BTreeMap<_, (Vec<Finding>, usize)> = BTreeMap::new();
        for finding in findings {
            let (listed, more) = by_rule.entry((rank(&finding), finding.rule.clone())).or_default();
            if listed.len() < LISTED { listed.push(finding) } else { *more += 1 }
        }
        let listed = by_rule.into_values().flat_map(|(mut listed, more)| {
            if let Some(last) = listed.last_mut().filter(|_| more > 0) {
                last.message += &format!(" ({more} more like this.)");
            }
            listed
        });
        Self { findings: listed.collect(), capabilities: BTreeSet::new() }
    }

    pub(crate) fn needing(self, capabilities: impl Iterator<Item = Capability>) -> Self {
        Self { capabilities: capabilities.collect(), ..self }
    }

    /// Both as one.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.findings.extend(other.findings);
        self.findings.sort_by_key(rank);
        self.capabilities.extend(other.capabilities);
        self
    }

    /// What a command's text shows that it needs, besides a process.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.capabilities.iter().copied()
    }

    /// The strictest verdict of any finding.
    pub fn verdict(&self) -> Verdict {
        self.findings.first().map_or(Verdict::Allow, |finding| finding.verdict)
    }

    /// The findings, gravest first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

fn rank(finding: &Finding) -> impl Ord + use<> {
    (Reverse(finding.verdict), !finding.reason.is_violation(), finding.reason != Reason::Policy)
}
