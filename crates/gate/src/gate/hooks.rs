//! Where the user's hooks meet the five steps.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};
use toprope_hooks::{Answer, HookEvent, Runner, Subject};
use toprope_tools::CancellationToken;
use toprope_types::{
    Change, ChangeSet, EntryKind, Finding, Observation, PathClass, Reason, RelPath, ToolCall,
    Verdict, excerpt,
};

use super::approve::refuse_if_objected;
use super::{Gate, Passage};
use crate::Outcome;
use crate::outcome::{DIFF_BYTES, Halt};

/// The hooks of a run.
#[derive(Default)]
pub(super) struct Hooks {
    pub(super) runner: Runner,
    /// Their settings and scripts.
    files: Vec<RelPath>,
    /// What their Python would import if it were there.
    shadows: Vec<RelPath>,
    /// The files that the run has changed, each with whether the model knows its content.
    landed: BTreeMap<RelPath, bool>,
}

/// What hooks have said about one call, over all the forms that they gave it.
#[derive(Default)]
pub(super) struct Heard {
    pub(super) answer: Answer,
    /// The hooks that have changed its arguments. Each may do so once.
    pub(super) rewriters: Vec<(String, String)>,
}

impl Hooks {
    /// Notes what has landed, and whether the model knows its content.
    pub(super) fn remember(&mut self, changes: &ChangeSet, is_known: bool) {
        self.landed.extend(files(changes.changes()).map(|change| (change.path.clone(), is_known)));
    }

    /// What the user has to know about a call after which a process died.
    pub(super) fn doubt(&self, call: &ToolCall) -> Option<String> {
        self.runner.has(HookEvent::PostToolUse).then(|| {
            format!(
                "toprope was stopped just after a {} call had landed. Its PostToolUse hooks may not \
                 have run, and are not run again.",
                call.name
            )
        })
    }
}

fn files(changes: &[Change]) -> impl Iterator<Item = &Change> {
    changes.iter().filter(|change| change.class == PathClass::Ordinary && !change.is_folder())
}

/// Whether hooks are told of the file that a call names.
fn has_named(changes: &ChangeSet, named: Option<&RelPath>) -> bool {
    files(changes.changes()).any(|change| Some(&change.path) == named)
}

pub(super) fn blocks(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.verdict == Verdict::Block)
}

impl Gate {
    /// Sets the user's hooks. `files` are their settings and scripts as absolute paths, which nothing
    /// may change. `shadows` are those of them that Python would import if they were made.
    pub fn hooks(
        mut self,
        runner: Runner,
        files: &BTreeSet<PathBuf>,
        shadows: &BTreeSet<PathBuf>,
    ) -> Self {
        let view = self.workspace.view();
        let inside =
            |path: &PathBuf| view.resolve_link(path.to_str()?).ok().filter(|path| !path.is_root());
        // The policy could not say why a shadow is refused, so those are left to `tampering`.
        let files: Vec<_> = files.difference(shadows).filter_map(inside).collect();
        let shadows = shadows.iter().filter_map(inside).collect();
        if !files.is_empty() {
            let hooks = [view.git_hooks(), files.clone()].concat();
            self.policy = self.policy.in_workspace(|path| view.resolve(path).ok(), hooks);
        }
        self.hooks = Hooks { runner, files, shadows, landed: BTreeMap::new() };
        self
    }

    /// A warning for each matcher that can match no tool.
    pub fn unmatched_hooks(&self) -> Vec<String> {
        self.hooks.runner.unmatched(&Vec::from_iter(self.tools().map(|tool| tool.name.as_str())))
    }

    /// Runs the hooks for `event`. What they do to the run's files becomes part of the run, and is
    /// shown to the model.
    pub async fn tell(
        &mut self,
        event: HookEvent,
        subjects: Vec<Subject<'_>>,
        cancel: &CancellationToken,
    ) -> Answer {
        let is_wanted = subjects.iter().any(|subject| self.hooks.runner.is_for(event, subject));
        if !is_wanted || self.check_saved().is_err() {
            return Answer::default();
        }
        let (noted, secrets) =
            (self.workspace.note(self.hooks.landed.keys()), self.view().secrets());
        let mut answer = self.hooks.runner.run(event, subjects, &secrets, cancel).await;
        match self.workspace.adopt(noted, &self.run_id) {
            Ok(changes) if changes.changes().is_empty() => {}
            Ok(changes) => {
                let known = changes.changes().iter().filter(|one| self.hooks.landed[&one.path]);
                for (change, digest) in
                    known.filter_map(|one| Some((one, one.after.as_ref()?.digest?)))
                {
                    self.seen.record(change.path.clone(), digest);
                }
                let note = Observation::new(format!("A {event} hook then made this change:"));
                let shown = note.with_data(excerpt(&self.diff(&changes), DIFF_BYTES));
                answer.for_model.push(shown.to_string());
            }
            Err(error) => answer.for_user.push(format!("Undo may miss a hook's change: {error}")),
        }
        let objections = answer.objections.iter_mut().map(|finding| &mut finding.message);
        let texts = answer.for_model.iter_mut().chain(&mut answer.for_user).chain(&mut answer.stop);
        texts.chain(objections).for_each(|text| *text = self.conceal(text));
        answer
    }

    /// Where the call's `path` leads, if its tool takes one.
    fn named_path(&self, call: &ToolCall) -> Option<RelPath> {
        let tool = self.tools().find(|tool| tool.name == call.name)?;
        tool.schema["properties"].get("path")?;
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        self.view().resolve(arguments["path"].as_str().unwrap_or_default()).ok()
    }

    /// Adds what guards say about a call that the policy does not block. An edit waits for its file.
    pub(super) async fn guard_call(
        &self,
        call: &ToolCall,
        findings: &mut Vec<Finding>,
        heard: &mut Heard,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        if !self.hooks.runner.has(HookEvent::PreToolUse) || blocks(findings) {
            return Ok(());
        }
        let named = self.named_path(call);
        let whole = Some(Subject::call(call, named.as_ref())).filter(|whole| !whole.is_an_edit());
        self.guard(Vec::from_iter(whole), findings, heard, cancel).await
    }

    /// Tells guards of an edit that failed, and so has no file. Gives their refusal, or else `halt`.
    pub(super) async fn guard_failed(
        &self,
        Passage { call, heard, .. }: &mut Passage,
        halt: Halt,
        cancel: &CancellationToken,
    ) -> Halt {
        let (named, mut findings) = (self.named_path(call), Vec::new());
        let whole = Subject::call(call, named.as_ref());
        if !matches!(halt, Halt::Error(_)) || !whole.is_an_edit() {
            return halt;
        }
        let told = async {
            self.guard(vec![whole], &mut findings, heard, cancel).await?;
            findings.retain(|finding| finding.verdict == Verdict::Block);
            Ok(refuse_if_objected(&findings)?)
        };
        told.await.err().unwrap_or(halt)
    }

    /// Adds what guards say about each file of a change set that the policy does not block.
    pub(super) async fn guard_files(
        &self,
        changes: &ChangeSet,
        Passage { call, findings, heard, .. }: &mut Passage,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        if !(self.hooks.files.is_empty() && self.hooks.shadows.is_empty() || blocks(findings)) {
            findings.splice(..0, changes.leaves().find_map(|change| self.tampering(change)));
        }
        if !self.hooks.runner.has(HookEvent::PreToolUse) || blocks(findings) {
            return Ok(());
        }
        let named = self.named_path(call);
        let in_tree = files(changes.changes()).map(|one| Subject::file(call, one, named.as_ref()));
        let in_git =
            files(changes.in_git().unwrap_or_default()).map(|one| Subject::in_git(call, one));
        let whole = Some(Subject::call(call, named.as_ref()))
            .filter(|whole| whole.is_an_edit() && !has_named(changes, named.as_ref()));
        self.guard(
            whole.into_iter().chain(in_tree).chain(in_git).collect(),
            findings,
            heard,
            cancel,
        )
        .await
    }

    /// This holds whatever verdict the config gives `protected_path`. A symlink in place of a folder
    /// above a script would swap the script too.
    fn tampering(&self, change: &Change) -> Option<Finding> {
        let path = &change.path;
        let is_link =
            change.after.as_ref().is_some_and(|new| matches!(new.kind, EntryKind::Symlink(_)));
        let is_hit = |file: &RelPath| path.is_within(file) || is_link && file.is_within(path);
        let message = if self.hooks.files.iter().any(is_hit) {
            format!("{path} decides what a hook runs. Leave it as it is.")
        } else if self.hooks.shadows.iter().any(is_hit) {
            format!(
                "A hook would import {path} as a Python module, and run it outside the sandbox. \
                 Choose another name, or ask the user to start the hook with `python3 -I`."
            )
        } else {
            return None;
        };
        Some(Finding::new("protected_path", Verdict::Block, Reason::Policy, message))
    }

    async fn guard(
        &self,
        subjects: Vec<Subject<'_>>,
        findings: &mut Vec<Finding>,
        heard: &mut Heard,
        cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        self.check_saved()?;
        let (event, runner) = (HookEvent::PreToolUse, &self.hooks.runner);
        let mut answer = match subjects.iter().any(|subject| runner.is_for(event, subject)) {
            true => runner.run(event, subjects, &self.view().secrets(), cancel).await,
            false => Answer::default(),
        };
        if cancel.is_cancelled() {
            return Err(Halt::cancelled());
        }
        let rewrites = std::mem::take(&mut answer.rewrites);
        heard.answer.merge(answer);
        let rewrite = rewrites.into_iter().find(|rewrite| !heard.rewriters.contains(&rewrite.hook));
        if let Some(rewrite) = rewrite.filter(|_| !heard.answer.blocks()) {
            heard.rewriters.push(rewrite.hook);
            return Err(Halt::Rewritten(rewrite.arguments));
        }
        findings.append(&mut heard.answer.objections);
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        Ok(())
    }

    /// Tells hooks of a call that has landed.
    pub(super) async fn report(
        &mut self,
        (call, changes): (&ToolCall, &ChangeSet),
        outcome: &Outcome,
        output: Option<&str>,
        heard: &mut Heard,
        cancel: &CancellationToken,
    ) {
        if self.hooks.runner.hooks().is_empty() {
            return;
        }
        self.hooks.remember(changes, output.is_none());
        if !self.hooks.runner.has(HookEvent::PostToolUse) {
            return;
        }
        let (named, root) = (self.named_path(call), self.view().root().to_owned());
        let text = self.view().known_secrets().redact(&outcome.text).into_owned();
        let mut response = json!({"success": true, "output": text});
        if let Some(output) = output {
            (response["stdout"], response["stderr"]) = (output.into(), "".into());
        }
        let whole = outcome.ok.then(|| Subject::call(call, named.as_ref()).with_response(response));
        let whole =
            whole.filter(|whole| !whole.is_an_edit() || !has_named(changes, named.as_ref()));
        let each = files(changes.changes()).map(|change| {
            let path = change.path.absolute(&root);
            let response = json!({"success": true, "filePath": path.to_string_lossy()});
            Subject::file(call, change, named.as_ref()).with_response(response)
        });
        let mut answer = self
            .tell(HookEvent::PostToolUse, whole.into_iter().chain(each).collect(), cancel)
            .await;
        // It is too late to refuse, so an objection is advice.
        let objections = std::mem::take(&mut answer.objections);
        answer.for_model.splice(..0, objections.into_iter().map(|finding| finding.message));
        heard.answer.merge(answer);
    }
}

impl Heard {
    /// Adds the hooks' words to the outcome of `call`, in its last form.
    pub(super) fn add_to(self, mut outcome: Outcome, call: &ToolCall) -> Outcome {
        if !self.rewriters.is_empty() {
            let note = Observation::new("\nA hook changed the call's arguments to:");
            outcome.text += &note.with_data(excerpt(&call.arguments, DIFF_BYTES)).to_string();
        }
        self.answer.for_model.iter().for_each(|text| outcome.text += &format!("\n{text}"));
        Outcome { notices: self.answer.for_user, stop: self.answer.stop, ..outcome }
    }
}
