//! What a folder that is not trusted may still say: whatever tightens.

pub(crate) mod record;

use toprope_types::{Backend, Level, Limits};

use crate::layer::{Keys, Layer, is_on, typed};
use crate::{CommandLimitSettings, OnIncident, Settings, catalog, rules};

/// Takes out of `layer` whatever could loosen `base`, and gives its names.
///
/// `allow_write` and `[shell.rules]` stay, for the caller to apply on top of those of `base`.
pub(crate) fn keep_what_tightens(layer: &mut Layer, base: &Layer) -> Vec<String> {
    let (before, mut skipped): (Settings, _) = (typed(&base.keys), Vec::new());
    layer.keys.retain(|key, value| {
        let mut with = base.clone();
        with.apply(Layer {
            keys: Keys::from_iter([(key.clone(), value.clone())]),
            ..Layer::default()
        });
        let after: Settings = typed(&with.keys);
        let stays = after == before || tightens(key, is_on(value), &before, &after);
        skipped.extend((!stays).then(|| key.clone()));
        stays
    });
    skipped.extend(rules::keep_what_tightens(&mut layer.policy_rules, &base.policy_rules));
    skipped.extend(catalog::take_all(&mut layer.catalog));
    let general = typed::<CommandLimitSettings>(&layer.keys).over(before.limits().command);
    for (program, keys) in &mut layer.limits {
        let before = base
            .limits
            .get(program)
            .map(typed::<CommandLimitSettings>)
            .unwrap_or_default()
            .over(general);
        keys.retain(|key, value| {
            let after =
                typed::<CommandLimitSettings>(&Keys::from_iter([(key.clone(), value.clone())]))
                    .over(before);
            skipped.extend(
                (after.min(before) != after).then(|| format!("shell.limits.{program}.{key}")),
            );
            after.min(before) == after
        });
    }
    skipped
}

/// Whether setting `key` makes `after` stricter than `before`. A key that is not named here does only
/// if it lowers a limit.
fn tightens(key: &str, is_on: bool, before: &Settings, after: &Settings) -> bool {
    fn within<T: PartialEq>(part: &[T], whole: &[T]) -> bool {
        part.iter().all(|one| whole.contains(one))
    }
    match key {
        "protect" | "allow_write" => true,
        "read_only" | "no_net" | "plan" | "disable_mcp" | "disable_subagents" => is_on,
        "approve_tools" => within(&after.approval.approve_tools, &before.approval.approve_tools),
        "allow_host" => within(&after.reach.allow_host, &before.reach.allow_host),
        "on_incident" => after.result.on_incident == Some(OnIncident::Revert),
        "auto" | "shell" | "allow_unsandboxed_shell" => !is_on,
        "approve_caps" => {
            before.approval.auto
                || within(&after.approval.approve_caps, &before.approval.approve_caps)
        }
        "allow_command" => within(&after.commands.allow_command, &before.commands.allow_command),
        "add_dir" => within(&after.reach.add_dir, &before.reach.add_dir),
        "expose" => within(&after.reach.expose, &before.reach.expose),
        "level" => after.reach.level <= before.reach.level.or(Some(Level::Execute)),
        "sandbox" => {
            after.sandbox.sandbox == Some(Backend::Namespace)
                && before.sandbox.sandbox != Some(Backend::Container)
        }
        _ => {
            is_lower(&after.limits(), &before.limits())
                && (after.run_limits != before.run_limits
                    || after.command_limits != before.command_limits
                    || key == "context_tokens")
        }
    }
}

fn is_lower(new: &Limits, old: &Limits) -> bool {
    let counts = |limits: &Limits| {
        [
            limits.steps,
            limits.tool_calls,
            limits.requests,
            limits.tokens,
            limits.context_budget(Some(u64::MAX)),
        ]
    };
    counts(new).iter().zip(counts(old)).all(|(new, old)| *new <= old)
        && new.time <= old.time
        && old.cost.is_none_or(|old| new.cost.is_some_and(|new| new <= old))
        && new.command.min(old.command) == new.command
}
