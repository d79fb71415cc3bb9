//! The rule `command_rule`: which programs may be started directly, and how.

use toprope_types::{CommandRule, CommandRules, Finding, Reason, Verdict, excerpt};

pub(crate) fn check(rules: &CommandRules, argv: &[String]) -> Option<Finding> {
    let (program, args) = argv.split_first().map_or(("", argv), |(program, args)| (program, args));
    let message = if rules.allowed.contains(program) {
        let mut own = rules.rules.iter().filter(|(name, _)| name == program);
        own.find_map(|(_, rule)| objection(program, args, rule))?
    } else {
        let allowed: Vec<_> = rules.allowed.iter().map(String::as_str).collect();
        let program = excerpt(program, 80);
        format!(
            "{program:?} is not an allowed program. The first word must be exactly one of: {}.",
            allowed.join(", ")
        )
    };
    Some(Finding::new("command_rule", Verdict::Block, Reason::Policy, message))
}

fn objection(program: &str, args: &[String], rule: &CommandRule) -> Option<String> {
    let starts_with = |subcommand: &String| {
        let words: Vec<_> = subcommand.split_whitespace().collect();
        !words.is_empty() && args.get(..words.len()).is_some_and(|start| start == words)
    };
    let joined = args.join(" ");
    if let Some(subcommands) = rule.subcommands.as_ref().filter(|all| !all.iter().any(starts_with))
    {
        Some(format!("{program} must be followed directly by one of: {}.", subcommands.join(", ")))
    } else if let Some(most) = rule.max_args.filter(|most| args.len() > *most) {
        Some(format!("{program} may have at most {most} arguments, and this has {}.", args.len()))
    } else {
        let denied = rule.deny_substrings.iter().find(|text| joined.contains(*text))?;
        Some(format!("The arguments of {program} may not contain {denied:?}."))
    }
}
