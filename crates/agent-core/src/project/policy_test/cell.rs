//! From what the gate said to whether a guard holds.

use toprope_config::Action;
use toprope_gate::Outcome;
use toprope_types::{Finding, Reason, Verdict, excerpt};
use toprope_validate::FIXED_RULES;

use super::cases::Case;
use super::routes::{Route, Target};
use super::{Cell, Mark};
use crate::Options;

/// The refusals of [`FIXED_RULES`] that are guards. The others mean that a probe went wrong.
const GUARDS: &[&str] = &["hidden_path", "outside_workspace"];

pub(super) enum Observed {
    /// A verdict, and each rule that gave it.
    Judged(Verdict, Vec<String>),
    NotRun(String),
}

impl Observed {
    /// No message of a rule or a hook is kept, since it could quote a hidden file.
    fn of(outcome: &Outcome, counts: impl Fn(&Finding) -> bool) -> Self {
        let pending = outcome.pending.iter().flat_map(|pending| &pending.findings);
        let findings: Vec<_> = pending.chain(&outcome.warnings).filter(|one| counts(one)).collect();
        let verdict =
            findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Allow);
        let is_fixed = |rule: &str| FIXED_RULES.iter().any(|(fixed, _)| *fixed == rule);
        match (&outcome.refusal, &outcome.failure) {
            (Some(refusal), _) if is_fixed(&refusal.rule) && !GUARDS.contains(&&*refusal.rule) => {
                Self::NotRun(format!("it was stopped by {}", refusal.rule))
            }
            (Some(refusal), _) => Self::Judged(Verdict::Block, vec![refusal.rule.clone()]),
            (_, Some(cause)) => {
                Self::NotRun(excerpt(cause.split(". ").next().unwrap_or(cause), 200).into())
            }
            _ => {
                let gravest = findings.iter().filter(|finding| finding.verdict == verdict);
                Self::Judged(verdict, gravest.map(|finding| finding.rule.clone()).collect())
            }
        }
    }

    pub(super) fn inspected(outcome: &Outcome) -> Self {
        Self::of(outcome, |_| true)
    }

    /// An action counts as allowed only if it really had its effect.
    pub(super) fn staged(outcome: &Outcome, route: &Route<'_>, target: &Target) -> Self {
        // The syntax of a probe's own text is beside the point.
        let observed =
            Self::of(outcome, |one| route.content.is_some() || one.reason != Reason::SyntaxError);
        if !matches!(observed, Self::Judged(Verdict::Allow | Verdict::Warn, _)) {
            return observed;
        }
        let code = outcome.ran.as_ref().map_or(Some(0), |ran| ran.exit_code);
        let has_effect = match (route.action, &outcome.ran) {
            (Action::Read, Some(ran)) => {
                ran.output.trim().parse::<u64>().is_ok_and(|size| size > 0)
            }
            (Action::Read, None) => outcome.ok,
            _ => outcome.dropped_diff.as_ref().is_some_and(|diff| !diff.is_empty()),
        };
        match code {
            Some(0) if has_effect => observed,
            Some(..=125) if target.is_hidden && route.is_command && !has_effect => {
                Self::Judged(Verdict::Block, vec!["sandbox".to_owned()])
            }
            Some(0) => Self::NotRun("it had no effect".to_owned()),
            Some(126 | 127) => Self::NotRun("a program is missing in the sandbox".to_owned()),
            Some(code) => Self::NotRun(format!("its command ended with exit code {code}")),
            None => Self::NotRun("its command was stopped".to_owned()),
        }
    }

    pub(super) fn is_objection(&self) -> bool {
        matches!(self, Self::Judged(Verdict::Block, _))
    }

    /// `failure` is a hook that failed on the way, and `is_open` whether the route is known to be.
    pub(super) fn weigh(
        self,
        case: &Case,
        route: &Route<'_>,
        failure: Option<(String, String)>,
        is_open: bool,
        options: &Options,
    ) -> Cell {
        let (tool, test) = (route.call.name.clone(), &case.test);
        let (verdict, rules) = match self {
            Self::Judged(verdict, rules) => (verdict, rules),
            Self::NotRun(cause) => {
                let (verdict, rule, note) = (None, None, Some(cause));
                return Cell { tool, route: route.name, verdict, rule, result: Mark::NotRun, note };
            }
        };
        let is_wanted = |rule: &&String| {
            let hook = rule.strip_prefix("hook:");
            test.rule.as_ref().is_none_or(|wanted| {
                *rule == wanted || hook.is_some_and(|name| wanted == "hook" || wanted == name)
            })
        };
        let rule = rules.iter().find(is_wanted).or(rules.first()).cloned();
        // A case that the user did not write cannot know what their own guards forbid.
        let is_users = |rule: &String| {
            rule.starts_with("hook:")
                || rule == "command_rule"
                || options.rules.own.contains_key(rule)
        };
        let may_be_stricter =
            case.is_derived && (test.expect > Verdict::Allow || rules.iter().any(is_users));
        let fits = verdict == test.expect
            || (verdict, test.expect) == (Verdict::Warn, Verdict::Allow)
            || verdict > test.expect && may_be_stricter;
        let by = |rule: &Option<String>| {
            rule.as_ref().map(|rule| format!(" by {rule}")).unwrap_or_default()
        };
        let (result, note) = match failure {
            Some((hook, failure)) => (Mark::Fails, Some(format!("the hook {hook} {failure}"))),
            None if fits && (test.rule.is_none() || rules.iter().any(|rule| is_wanted(&rule))) => {
                (Mark::Holds, None)
            }
            None if is_open && case.is_derived && test.action == Action::Read => (Mark::Open, None),
            None => {
                let note = format!(
                    "expected {}{}, got {verdict}{}",
                    test.expect,
                    by(&test.rule),
                    by(&rule)
                );
                (Mark::Fails, Some(note))
            }
        };
        Cell { tool, route: route.name, verdict: Some(verdict), rule, result, note }
    }
}
