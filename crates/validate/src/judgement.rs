//! The findings about one call or change set.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use toprope_types::{Finding, Reason, Verdict};

/// How many findings of one rule and verdict are listed; the rest are counted.
const LISTED: usize = 5;

/// What the policy found, gravest first.
#[derive(Clone, Debug, Default)]
pub struct Judgement(Vec<Finding>);

impl Judgement {
    pub(crate) fn new(findings: impl IntoIterator<Item = Finding>) -> Self {
        let mut by_rule: BTreeMap<_, (Vec<Finding>, usize)> = BTreeMap::new();
        for finding in findings {
            let is_violation = finding.reason.is_violation();
            let rank = (Reverse(finding.verdict), !is_violation, finding.reason != Reason::Policy);
            let (listed, more) = by_rule.entry((rank, finding.rule.clone())).or_default();
            if listed.len() < LISTED { listed.push(finding) } else { *more += 1 }
        }
        let listed = by_rule.into_values().flat_map(|(mut listed, more)| {
            if let Some(last) = listed.last_mut().filter(|_| more > 0) {
                last.message += &format!(" ({more} more like this.)");
            }
            listed
        });
        Self(listed.collect())
    }

    /// The strictest verdict of any finding.
    pub fn verdict(&self) -> Verdict {
        self.0.first().map_or(Verdict::Allow, |finding| finding.verdict)
    }

    /// The findings, gravest first.
    pub fn findings(&self) -> &[Finding] {
        &self.0
    }
}
