//! Walking a script. Each part gets what it could read on its input, and adds what it could print to `output`.

use std::rc::Rc;

use super::state::Shell;
use super::syntax::{Assignment, Chain, Kind, Pipeline, RawWord, Script, Stage};
use super::variables::Value;
use crate::limits::Result;
use crate::lists::Text;
use crate::word::{Sources, Word};

/// After this many turns in all, a loop's variable is unknown and its body is walked once.
const MAX_TURNS: usize = 64;
/// Programs run the values of these.
const COMMAND_VARIABLES: [&str; 13] = [
    "BROWSER",
    "EDITOR",
    "GIT_ASKPASS",
    "GIT_EDITOR",
    "GIT_EXTERNAL_DIFF",
    "GIT_PAGER",
    "GIT_SEQUENCE_EDITOR",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "KUBE_EDITOR",
    "PAGER",
    "PROMPT_COMMAND",
    "VISUAL",
];

impl Shell<'_> {
    pub(super) fn script(
        &mut self,
        script: &Script,
        input: &Word,
        output: &mut Vec<Word>,
    ) -> Result {
        // An earlier command may have read any part of the input.
        let (mut input, left_over) = (input, &input.clone().uncertain());
        for chain in script {
            if chain.is_background {
                self.forked(|this| this.in_subshell(|this| this.chain(chain, input, output)))?;
            } else {
                self.chain(chain, input, output)?;
            }
            input = left_over;
        }
        Ok(())
    }

    fn forked(&mut self, walk: impl FnOnce(&mut Self) -> Result) -> Result {
        self.forks += 1;
        let result = walk(self);
        self.forks -= 1;
        result
    }

    fn chain(&mut self, chain: &Chain, input: &Word, output: &mut Vec<Word>) -> Result {
        let Some((first, rest)) = chain.pipelines.split_first() else { return Ok(()) };
        let mut start = self.before();
        self.pipeline(first, input, output)?;
        if rest.is_empty() {
            return Ok(());
        }
        // After `cd a || exit`, the folder is `a`.
        let only_leaves = |it: &Pipeline| matches!(it.stages.as_slice(), [Stage { kind: Kind::Simple { words, .. }, .. }] if matches!(words.first(), Some(RawWord::Plain(name)) if ["exit", "return"].contains(&&**name)));
        self.maybe(output, |this, output| {
            for pipeline in rest {
                if pipeline.follows_failure && !only_leaves(pipeline) {
                    this.doubt_since(&start);
                    start = this.before();
                }
                this.pipeline(pipeline, &input.clone().uncertain(), output)?;
            }
            Ok(())
        })
        .map(drop)
    }

    /// For what may not run, or not to its end. Returns whether something that was known is now in doubt.
    pub(super) fn maybe(
        &mut self,
        output: &mut Vec<Word>,
        walk: impl FnOnce(&mut Self, &mut Vec<Word>) -> Result,
    ) -> Result<bool> {
        let (before, printed) = (self.before(), output.len());
        walk(self, output)?;
        output.iter_mut().skip(printed).for_each(|it| it.is_certain = false);
        Ok(self.doubt_since(&before))
    }

    fn pipeline(&mut self, pipeline: &Pipeline, input: &Word, output: &mut Vec<Word>) -> Result {
        let (last, earlier) = match pipeline.stages.as_slice() {
            [] => return Ok(()),
            [only] => return self.stage(only, input, output),
            [earlier @ .., last] => (last, earlier),
        };
        self.forked(|this| {
            let mut input = input.clone();
            for stage in earlier {
                let mut printed = Vec::new();
                this.in_subshell(|this| this.stage(stage, &input, &mut printed))?;
                let upstream = std::mem::replace(
                    &mut input,
                    Word::join(&printed, "", &mut this.found.budget)?,
                );
                input.sources.add_all(&upstream.sources, &mut this.found.budget)?;
            }
            // zsh runs the last stage in the shell itself.
            let before = this.before();
            this.stage(last, &input, output)?;
            this.doubt_since(&before);
            Ok(())
        })
    }

    pub(super) fn stage(&mut self, stage: &Stage, input: &Word, output: &mut Vec<Word>) -> Result {
        self.found.budget.spend_on_word(0)?;
        if stage.redirects.is_empty() {
            return self.kind(&stage.kind, input, output);
        }
        let (streams, mut printed) = (self.open(&stage.redirects, input)?, Vec::new());
        self.kind(&stage.kind, &streams.input, &mut printed)?;
        self.close(streams, printed, output)
    }

    fn kind(&mut self, kind: &Kind, input: &Word, output: &mut Vec<Word>) -> Result {
        match kind {
            Kind::Simple { assignments, words } => self.simple(assignments, words, input, output),
            Kind::Subshell(script) => {
                self.nested(|this| this.in_subshell(|this| this.script(script, input, output)))
            }
            Kind::Group(script) => self.nested(|this| this.script(script, input, output)),
            Kind::Branches(branches) => self.nested(|this| {
                let input = &input.clone().uncertain();
                branches.iter().try_for_each(|it| {
                    this.maybe(output, |this, output| this.script(it, input, output)).map(drop)
                })
            }),
            Kind::Loop { body, is_endless } => {
                let listed = self.found.lists.commands.len();
                self.repeat(body, input, output)?;
                let commands = self.found.lists.commands.get_mut(listed..).unwrap_or_default();
                let pauses = commands.iter().any(|it| {
                    ["wait", "sleep", "break", "exit", "return", "read"].contains(&&*it.program)
                });
                if *is_endless && !pauses && body.iter().any(|it| it.is_background) {
                    commands.iter_mut().for_each(|it| it.forks_endlessly = true);
                }
                Ok(())
            }
            Kind::For { name, words, body } => self.for_loop(name, words, body, input, output),
            Kind::Function { name, body } => {
                self.variables.set(name.clone(), Value::Function(Rc::clone(body)));
                self.uncalled
                    .insert(Rc::as_ptr(body), (self.found.budget.spent(), Rc::clone(body)));
                Ok(())
            }
            Kind::Expression(words) => {
                let values =
                    words.iter().map(|it| self.expand_whole(it)).collect::<Result<Vec<_>>>()?;
                self.check_for_subscripts(&values)?;
                // In PowerShell, a value on its own is printed.
                output.extend(
                    values.into_iter().filter(|_| self.language == super::Language::PowerShell),
                );
                Ok(())
            }
            Kind::Unknown => self.unknown_command(&Sources::default()).map(|it| output.push(it)),
        }
    }

    /// A later turn sees what an earlier one has set, so the body is walked again if that is news.
    fn repeat(&mut self, body: &Script, input: &Word, output: &mut Vec<Word>) -> Result {
        let (input, folders) = (&input.clone().uncertain(), self.location.folders.len());
        let turn = |this: &mut Self, output: &mut Vec<Word>| {
            this.nested(|this| this.script(body, input, output))
        };
        if self.maybe(output, turn)? {
            if self.location.folders.len() > folders {
                self.location.folders =
                    self.location.folders.iter().cloned().chain([Word::unknown()]).collect();
            }
            self.maybe(output, turn)?;
        }
        Ok(())
    }

    fn for_loop(
        &mut self,
        name: &Text,
        words: &[RawWord],
        body: &Script,
        input: &Word,
        output: &mut Vec<Word>,
    ) -> Result {
        let mut values = self.expand_all(words)?;
        // Following each value must not use up the budget for a long body.
        let follows_each = self.turns + values.len() <= MAX_TURNS && self.found.budget.has_plenty();
        if !follows_each || values.is_empty() {
            values =
                vec![Word::unknown_from(Word::join(&values, "", &mut self.found.budget)?.sources)];
        }
        self.turns += values.len();
        let walk = |this: &mut Self, output: &mut Vec<Word>| {
            for value in values {
                let is_one_turn = value.is_certain && !value.is_pattern;
                let is_last = !this.found.budget.has_plenty();
                this.variables
                    .set_word(name.clone(), if is_last { value.uncertain() } else { value });
                if is_one_turn && !is_last {
                    this.maybe(output, |this, output| {
                        this.nested(|this| this.script(body, &input.clone().uncertain(), output))
                    })?;
                } else {
                    this.repeat(body, input, output)?;
                }
                if is_last {
                    break;
                }
            }
            Ok(())
        };
        self.maybe(output, walk).map(drop)
    }

    fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[RawWord],
        input: &Word,
        output: &mut Vec<Word>,
    ) -> Result {
        let declares =
            matches!(words.first(), Some(RawWord::Plain(name)) if super::builtins::declares(name));
        // The value in `export A=$B` is not split.
        let words = if declares {
            words.iter().map(|it| self.expand_whole(it)).collect()
        } else {
            self.expand_all(words)
        }?;
        for Assignment { name, is_partial, value } in assignments {
            let mut values = self.expand_assigned(value)?;
            if *is_partial {
                values = vec![Word::unknown_from(
                    Word::join(&values, "", &mut self.found.budget)?.sources,
                )];
            }
            self.assign(name.clone(), values)?;
        }
        let Some((program, arguments)) = words.split_first() else { return Ok(()) };
        let function = self.variables.function(&program.text).filter(|_| program.is_certain);
        if let Some((body, _)) = &function {
            self.call(&program.text, body, arguments, input, output)?;
        }
        if function.is_none_or(|(_, is_certain)| !is_certain) {
            output.push(self.command(&words, input)?);
        }
        // These were set for this command only.
        assignments.iter().for_each(|it| self.variables.doubt(&it.name));
        Ok(())
    }

    pub(super) fn assign(&mut self, name: Text, values: Vec<Word>) -> Result {
        self.check_for_subscripts(&values)?;
        if let Some(command) = values.first().filter(|_| COMMAND_VARIABLES.contains(&&*name)) {
            self.run_later(command)?;
        }
        values.iter().take(1).try_for_each(|value| self.contact_by_variable(&name, value))?;
        self.variables.set(name, Value::Words(values.into()));
        Ok(())
    }

    /// For code that runs at some other time, such as a trap's.
    pub(super) fn run_later(&mut self, code: &Word) -> Result {
        let unknown = Word::unknown();
        self.in_new_process(std::slice::from_ref(&unknown), |this| {
            this.code(code, super::Language::Bash, &unknown, &mut Vec::new())
        })
        .map(drop)
    }

    /// Arithmetic on the text `a[$(b)]` runs `b`, even if that text was in single quotes.
    pub(super) fn check_for_subscripts(&mut self, values: &[Word]) -> Result {
        let hides_code = |word: &Word| {
            word.text.split('[').skip(1).any(|it| it.contains("$(") || it.contains('`'))
        };
        if values.iter().any(hides_code) {
            self.unknown_command(&Sources::default())?;
        }
        Ok(())
    }

    /// A call from inside the function itself is not followed, so it could run anything.
    fn call(
        &mut self,
        name: &Text,
        body: &Rc<Stage>,
        arguments: &[Word],
        input: &Word,
        output: &mut Vec<Word>,
    ) -> Result {
        if let Some((_, forks)) = self.calls.iter().find(|(it, _)| it == name) {
            let forks_endlessly = self.forks > *forks;
            output.push(self.unknown_command(&input.sources)?);
            if let Some(command) = self.found.lists.commands.last_mut() {
                command.forks_endlessly = forks_endlessly;
            }
            return Ok(());
        }
        self.uncalled.remove(&Rc::as_ptr(body));
        let outer = self.variables.words("@").unwrap_or_else(|| vec![Word::unknown()]);
        self.calls.push((name.clone(), self.forks));
        self.maybe(output, |this, output| {
            this.set_arguments(arguments)?;
            this.stage(body, input, output)
        })?;
        self.calls.pop();
        self.set_arguments(&outer)
    }
}
