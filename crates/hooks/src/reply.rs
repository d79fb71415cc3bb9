//! What one run of a hook said, by its exit code and its JSON.

use std::io;

use serde_json::{Deserializer, Map, Value};
use toprope_jail::{Captured, End};
use toprope_types::Verdict;

use crate::{Hook, HookEvent};

/// The keys that make an object a reply, and not text that happens to be JSON.
const KEYS: &[&str] = &[
    "hookSpecificOutput",
    "permissionDecision",
    "decision",
    "continue",
    "systemMessage",
    "additionalContext",
    "suppressOutput",
];

pub(crate) const CRASHED: &str = "crashed with exit code";
pub(crate) const TIMED_OUT: &str = "timed out after";

/// How many braces of an output are tried as the start of a reply.
const MAX_STARTS: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Reply {
    /// `ask` or `block`, with its reason.
    pub(crate) objection: Option<(Verdict, String)>,
    /// How it failed, if it did.
    pub(crate) failure: Option<String>,
    pub(crate) stderr: String,
    /// Its reason, if it ends the run.
    pub(crate) stop: Option<String>,
    pub(crate) for_model: Vec<String>,
    pub(crate) for_user: Vec<String>,
    pub(crate) updated_input: Option<Map<String, Value>>,
}

impl Reply {
    pub(crate) fn of(hook: &Hook, ran: io::Result<Captured>) -> Self {
        let Captured { end, out, err, is_cut, .. } = match ran {
            Ok(captured) => captured,
            Err(error) => {
                return Self {
                    failure: Some(format!("could not start ({error})")),
                    ..Self::default()
                };
            }
        };
        let mut reply = Self { stderr: err.trim().to_owned(), ..Self::default() };
        // What a listener prints, such as a webhook's answer, decides nothing.
        let has_a_say = hook.event != HookEvent::Alert;
        let (objects, rest) = objects(if has_a_say { &out } else { "" });
        objects.iter().for_each(|object| reply.read(object));
        let takes_text =
            matches!(hook.event, HookEvent::UserPromptSubmit | HookEvent::SessionStart);
        if takes_text && objects.is_empty() && end == End::Exited(0) && !out.trim().is_empty() {
            reply.for_model.push(out.trim().to_owned());
        }
        let is_garbled = ["permissionDecision", "\"decision\"", "'decision'", "\"continue\""]
            .iter()
            .any(|key| rest.contains(key) && rest.contains('{'));
        let failure = match end {
            End::Exited(2) if is_unusable(hook, &reply.stderr) => {
                Some("is missing or does not parse (exit code 2)".to_owned())
            }
            End::Exited(2) if has_a_say => {
                let said = reply.objection.take().map(|(_, reason)| reason);
                let reason = [Some(reply.stderr.clone()), said, Some(rest.trim().to_owned())];
                let reason = reason.into_iter().flatten().find(|reason| !reason.is_empty());
                reply.objection = Some((Verdict::Block, reason.unwrap_or_default()));
                None
            }
            End::Exited(0) if is_cut && has_a_say => Some("printed more than 1 MiB".to_owned()),
            End::Exited(0) if is_garbled => Some("printed a decision that is not JSON".to_owned()),
            End::Exited(0) => None,
            End::Exited(126) => Some("is not executable (exit code 126)".to_owned()),
            End::Exited(127) => {
                Some("is missing, or a program of it is (exit code 127)".to_owned())
            }
            End::Exited(code) => Some(format!("{CRASHED} {code}")),
            End::Signalled(signal) => Some(format!("was killed by signal {signal}")),
            End::Cancelled => Some("was cancelled".to_owned()),
            _ => Some(format!("{TIMED_OUT} {} s", hook.timeout.as_secs_f64())),
        };
        reply.failure = failure.or(reply.failure);
        reply
    }

    fn read(&mut self, top: &Value) {
        let text = |value: &Value| value.as_str().map(|text| text.trim().to_owned());
        if top["continue"] == false {
            self.stop = Some(text(&top["stopReason"]).unwrap_or_default());
        }
        self.for_user.extend(text(&top["systemMessage"]));
        for part in [top, &top["hookSpecificOutput"]] {
            self.for_model.extend(text(&part["additionalContext"]));
            let reason = text(&part["permissionDecisionReason"]).or_else(|| text(&part["reason"]));
            for decision in [&part["permissionDecision"], &part["decision"]] {
                self.decide(decision, reason.clone().unwrap_or_default());
            }
            match &part["updatedInput"] {
                Value::Null => {}
                Value::Object(input) => self.updated_input = Some(input.clone()),
                _ => self.failure = Some("gave an `updatedInput` that is no object".to_owned()),
            }
        }
    }

    /// The strictest decision holds.
    fn decide(&mut self, decision: &Value, reason: String) {
        let verdict = match decision.as_str().map(str::to_ascii_lowercase).as_deref() {
            None if decision.is_null() => return,
            Some("allow" | "approve" | "") => return,
            Some("deny" | "block") => Verdict::Block,
            Some("ask" | "defer") => Verdict::Ask,
            _ => {
                self.failure = Some("gave a decision other than allow, ask or deny".to_owned());
                return;
            }
        };
        if self.objection.as_ref().is_none_or(|(earlier, _)| *earlier < verdict) {
            self.objection = Some((verdict, reason));
        }
    }
}

/// `sh` and Python exit with 2, like an objection, when they cannot open or parse the hook's script.
fn is_unusable(hook: &Hook, stderr: &str) -> bool {
    let script = format!(r"(\S*/)?{}", fancy_regex::escape(&hook.name));
    let missing =
        format!(r"\S*(sh|python[\d.]*): (\d+: )?(cannot|[Cc]an't) open (file ')?(.*/)?{script}");
    let broken = format!(r"{script}: (line )?\d+: [Ss]yntax error");
    let complaint = fancy_regex::Regex::new(&format!("^({missing}|{broken})"));
    complaint.is_ok_and(|complaint| complaint.is_match(stderr).unwrap_or(false))
}

/// The replies in `output`, wherever they start, and the text that is not JSON.
fn objects(mut output: &str) -> (Vec<Value>, String) {
    let (mut objects, mut rest) = (Vec::new(), String::new());
    for _ in 0..MAX_STARTS {
        let Some(start) = output.find('{') else { break };
        let mut values = Deserializer::from_str(&output[start..]).into_iter::<Value>();
        let (text_end, end) = match values.next() {
            Some(Ok(object)) => {
                objects.extend(KEYS.iter().any(|key| object.get(key).is_some()).then_some(object));
                (start, start + values.byte_offset())
            }
            _ => (start + 1, start + 1),
        };
        rest += &output[..text_end];
        output = &output[end..];
    }
    (objects, rest + output)
}
