//! Listing one command, and following whatever it runs in turn.

use super::builtins::split_assignment;
use super::state::Shell;
use super::syntax::Language;
use crate::collector::Location;
use crate::limits::Result;
use crate::lists::{Command, Text};
use crate::path::has_wildcard;
use crate::programs::{self, Arguments, Interprets, Reader, Role, Row, Runs};
use crate::word::{SHOWN_UNKNOWN, Sources, UNKNOWN, Word, shown};

/// A command that has been listed.
pub struct Invocation<'a> {
    pub arguments: Arguments<'a>,
    pub input: &'a Word,
    /// Its position in the list.
    pub position: usize,
}

impl Invocation<'_> {
    /// Whether something is piped or redirected into it.
    pub fn is_fed(&self) -> bool {
        let Word { text, is_from_file, sources, .. } = self.input;
        (*is_from_file || text.contains(|it| it != UNKNOWN) || !sources.programs().is_empty())
            && !self.arguments.has(Role::IgnoresInput)
    }
}

impl Shell<'_> {
    /// Returns what it could print.
    pub(super) fn command(&mut self, words: &[Word], input: &Word) -> Result<Word> {
        let Some((first, words)) = words.split_first() else { return Ok(Word::new("")) };
        let in_powershell = self.language == Language::PowerShell;
        let ends_folder = |it| it == b'/' || it == b'\\' && self.location.is_windows;
        let folder_bytes = first.text.bytes().rposition(ends_folder).map_or(0, |it| it + 1);
        let (folder, name) = first.text.split_at_checked(folder_bytes).unwrap_or_default();
        let is_unknown =
            !first.is_certain && name.contains(UNKNOWN) || first.is_pattern && has_wildcard(name);
        if is_unknown || !first.is_certain && !first.text.contains(UNKNOWN) {
            let printed = self.list_unknown(words, input, &first.sources)?;
            // In `$SUDO rm`, the variable may be empty or a wrapper.
            let rest = words
                .get(words.iter().take_while(|it| it.is_wholly_unknown()).count()..)
                .unwrap_or_default();
            if first.is_wholly_unknown() && rest.first().is_some_and(|it| !it.text.starts_with('-'))
            {
                self.nested(|this| this.in_subshell(|this| this.command(rest, input)))?;
            }
            if is_unknown {
                return Ok(printed);
            }
        }
        let (row, other_name) = programs::find(name, in_powershell);
        let program = other_name.map_or_else(
            || if name.len() == first.text.len() { first.text.clone() } else { name.into() },
            Text::from,
        );
        let arguments = Arguments::parse(row, words);
        let invocation = self.list(program.clone(), arguments, words, input)?;
        self.runs_code_from(&invocation, &first.sources)?;
        if let Some(command) = self.found.lists.commands.get_mut(invocation.position) {
            let folder = Some(folder).filter(|it| !it.is_empty());
            let folder =
                folder.map(|it| shown(it.get(..(it.len() - 1).max(1)).unwrap_or(it)).into());
            // A PATH that the text has set could lead anywhere.
            command.folder =
                folder.or_else(|| self.variables.is_set("PATH").then(|| SHOWN_UNKNOWN.into()));
        }

        let files = self.found.lists.files.len();
        let mut printed = match self.builtin(&program, words, input)? {
            _ if folder.contains('/')
                && let Some(printed) = self.run_written_file(first, words, &invocation)? =>
            {
                printed
            }
            Some(printed) => printed,
            None if invocation.arguments.does_nothing() => Word::unknown(),
            None if row.same_shell => self.follow(&invocation, words)?,
            None => self.in_subshell(|this| this.follow(&invocation, words))?,
        };
        for file in self.found.lists.files.iter_mut().skip(files) {
            file.program.get_or_insert_with(|| program.clone());
        }
        // In `git $OPTIONS push`, the variable may be empty or hold flags.
        let unknown = invocation.arguments.unknown_before_subcommand();
        if !unknown.is_empty() {
            self.command_without(unknown, first, words, input)?;
        }
        for source in [input].into_iter().chain(words) {
            printed.sources.add_all(&source.sources, &mut self.found.budget)?;
        }
        printed.sources.add(&program, &mut self.found.budget)?;
        Ok(printed)
    }

    /// `left_out` is some of `words`, in their order.
    fn command_without(
        &mut self,
        left_out: &[&Word],
        program: &Word,
        words: &[Word],
        input: &Word,
    ) -> Result {
        let mut left_out = left_out.iter().peekable();
        let kept =
            words.iter().filter(|word| left_out.next_if(|it| std::ptr::eq(**it, *word)).is_none());
        let words: Vec<_> = [program].into_iter().chain(kept).cloned().collect();
        self.nested(|this| this.in_subshell(|this| this.command(&words, input))).map(drop)
    }

    /// Lists the client again for each command that it is fed, with that as its arguments.
    fn fed_commands(&mut self, invocation: &Invocation<'_>, by_line: bool) -> Result {
        let Invocation { arguments, input, position } = invocation;
        let program = self.found.lists.commands.get(*position).map(|it| it.program.clone());
        let is_known = invocation.is_fed() && !input.is_wholly_unknown();
        let Some(program) = program.filter(|_| is_known) else { return Ok(()) };
        self.found.budget.spend(input.text.len())?;
        for text in input.text.split(|it| by_line && it == '\n').filter(|it| !it.trim().is_empty())
        {
            let word = |text: &str| input.with_text(text.trim_matches(['"', '\'']));
            let words = if by_line {
                text.split_whitespace().map(word).collect()
            } else {
                vec![word(text)]
            };
            let mut parsed = Arguments::parse(arguments.row, &[]);
            parsed.operands.extend(&words);
            self.list(program.clone(), parsed, &words, input)?;
        }
        Ok(())
    }

    pub(super) fn unknown_command(&mut self, code_from: &Sources) -> Result<Word> {
        self.list_unknown(&[], &Word::unknown(), code_from)
    }

    fn list_unknown(&mut self, words: &[Word], input: &Word, code_from: &Sources) -> Result<Word> {
        let invocation =
            self.list(SHOWN_UNKNOWN.into(), Arguments::parse(Row::unknown(), words), words, input)?;
        self.runs_code_from(&invocation, code_from)?;
        let mut printed = Word::unknown_from(input.sources.clone());
        printed.sources.add(&SHOWN_UNKNOWN.into(), &mut self.found.budget)?;
        Ok(printed)
    }

    fn list<'a>(
        &mut self,
        program: Text,
        arguments: Arguments<'a>,
        words: &[Word],
        input: &'a Word,
    ) -> Result<Invocation<'a>> {
        self.found.budget.spend((words.len() + arguments.flags.len()) * size_of::<Word>())?;
        let args: Vec<_> = words.iter().map(Word::shown).collect();
        let is_find = arguments.row.reader == Some(Reader::Find);
        let operands = arguments.operands.iter().copied().chain(arguments.rest);
        let operands: Vec<_> = operands.map(Word::shown).collect();
        let line = |words: &[Text]| {
            let mut line = String::with_capacity(
                words.iter().map(|it| it.len() + 1).sum::<usize>() + program.len(),
            );
            line.push_str(&program);
            for word in words {
                line.push(' ');
                line.push_str(word);
            }
            line
        };
        let command = Command {
            line: line(&args),
            bare_line: line(&operands),
            flags: arguments.flag_names(),
            piped_from: input.sources.programs().to_vec(),
            code_from: Vec::new(),
            dry_run: !is_find && arguments.is_dry_run(),
            forks_endlessly: false,
            passed_on: if arguments.row.interprets.is_none() { arguments.rest.len() } else { 0 },
            subcommand: operands.first().cloned(),
            program,
            folder: None,
            operands,
            args,
        };
        let position = self.found.lists.commands.len();
        self.found.add_command(command)?;
        Ok(Invocation { arguments, input, position })
    }

    fn runs_code_from(&mut self, invocation: &Invocation<'_>, sources: &Sources) -> Result {
        self.found.budget.spend(size_of_val(sources.programs()))?;
        if let Some(command) = self.found.lists.commands.get_mut(invocation.position) {
            command.code_from.extend_from_slice(sources.programs());
        }
        Ok(())
    }

    /// For `./a.sh`, if this text has itself written that file.
    fn run_written_file(
        &mut self,
        file: &Word,
        words: &[Word],
        invocation: &Invocation<'_>,
    ) -> Result<Option<Word>> {
        let code = self.content(file)?;
        self.runs_code_from(invocation, &code.sources)?;
        let interpreter =
            code.text.strip_prefix("#!").map(|it| it.lines().next().unwrap_or_default());
        let is_shell = interpreter.is_none_or(|it| {
            it.split([' ', '/'])
                .any(|it| programs::find(it, false).0.interprets == Some(Interprets::Shell))
        });
        (is_shell && !code.is_wholly_unknown())
            .then(|| self.run_code(invocation, &code, Language::Bash, words))
            .transpose()
    }

    /// Lists what the command touches and runs. Returns what it could print.
    fn follow(&mut self, invocation: &Invocation<'_>, words: &[Word]) -> Result<Word> {
        let arguments = &invocation.arguments;
        let (row, reader) = (arguments.row, arguments.program().reader);
        if !row.remote {
            self.enter(arguments, Role::Chdir);
        }
        let printed = self.effects(invocation)?;
        match reader {
            Some(Reader::Find) => return self.nested(|this| this.find(words, invocation.input)),
            Some(Reader::Xargs | Reader::Parallel) => {
                return self.nested(|this| this.xargs(invocation));
            }
            Some(Reader::Git) => self.nested(|this| this.git(arguments, words))?,
            Some(Reader::Ssh) => self.ssh_settings(arguments)?,
            Some(Reader::Kubectl | Reader::Helm) => self.kubernetes(invocation)?,
            Some(it @ (Reader::Lines | Reader::Script)) => {
                self.fed_commands(invocation, it == Reader::Lines)?
            }
            None => {}
        }
        for code in arguments.select(Role::Code) {
            self.run_code(invocation, &code, Language::Bash, &[Word::unknown()])?;
        }
        if row.remote {
            self.location = Location::remote();
            self.enter(arguments, Role::Chdir);
        }
        let inner = match (row.runs, row.interprets) {
            (Some(runs), _) => self.run_rest(invocation, runs)?,
            (_, Some(language)) => Some(self.interpret(invocation, language)?),
            _ if !row.selector(Role::Launches).is_empty() => {
                self.run_rest(invocation, Runs::Command)?
            }
            _ => None,
        };
        Ok(inner.unwrap_or(printed))
    }

    fn run_rest(&mut self, invocation: &Invocation<'_>, runs: Runs) -> Result<Option<Word>> {
        let Invocation { arguments, input, .. } = invocation;
        let language = if runs == Runs::Powershell { Language::PowerShell } else { Language::Bash };
        if arguments.rest.is_empty() {
            // With no command, `ssh host` and `sudo -s` start a shell that reads their input.
            let starts_a_shell = invocation.is_fed()
                && (runs != Runs::Command
                    || arguments.has_flag(&["-s", "-i", "--shell", "--login"]))
                && runs != Runs::AfterDashes;
            return starts_a_shell.then(|| self.run_input(invocation, language, &[])).transpose();
        }
        if matches!(runs, Runs::Shell | Runs::Powershell) {
            let code = Word::join(arguments.rest, " ", &mut self.found.budget)?;
            return self.run_code(invocation, &code, language, &[]).map(Some);
        }
        let mut rest = arguments.rest;
        // As in `env - rm a`.
        if rest.first().is_some_and(|it| &*it.text == "-") {
            rest.split_off_first();
        }
        while let Some((name, value)) = rest
            .first()
            .and_then(split_assignment)
            .filter(|(name, _)| !name.contains(['/', '-', ' ']))
        {
            self.assign(name.into(), vec![value.uncertain()])?;
            rest.split_off_first();
        }
        let mut words = std::borrow::Cow::Borrowed(rest);
        if let Some(package) = arguments.row.packages.then(|| words.to_mut().first_mut()).flatten()
        {
            let name = package.text.rsplit('/').next().unwrap_or_default();
            *package = package.with_text(name.split(['@', '=']).next().unwrap_or_default());
        }
        self.nested(|this| this.command(&words, input)).map(Some)
    }

    fn interpret(&mut self, invocation: &Invocation<'_>, interprets: Interprets) -> Result<Word> {
        let arguments = &invocation.arguments;
        let language = match interprets {
            Interprets::Shell => Some(Language::Bash),
            Interprets::Powershell => Some(Language::PowerShell),
            Interprets::Other => None,
        };
        if let Some(module) = arguments.select(Role::Module).pop() {
            return self.nested(|this| {
                this.command(&[&[module], arguments.rest].concat(), invocation.input)
            });
        }
        let reads_input = |file: &Word| matches!(&*file.text, "-" | "/dev/stdin" | "/dev/fd/0");
        let is_shell = interprets == Interprets::Shell;
        let (code, words) = match (arguments.select(Role::Inline).pop(), arguments.rest) {
            (Some(code), _) if reads_input(&code) => (None, arguments.rest),
            (Some(code), rest) if interprets == Interprets::Powershell => {
                (Some(Word::join(&[&[code], rest].concat(), " ", &mut self.found.budget)?), &[][..])
            }
            (Some(code), rest) => (Some(code), rest),
            (None, [code, after @ ..]) if is_shell && arguments.has_flag(&["-c"]) => {
                // The first word after the code is `$0`.
                self.variables
                    .set_word("0".into(), after.first().cloned().unwrap_or_else(Word::unknown));
                (Some(code.clone()), after.get(1..).unwrap_or_default())
            }
            (None, rest) if is_shell && arguments.has_flag(&["-s"]) => (None, rest),
            (None, [file, after @ ..]) if !reads_input(file) => {
                (Some(self.read_file(file)?), after)
            }
            (None, _)
                if arguments.has_flag(&["--version", "-V", "-v"])
                    && invocation.input.sources.programs().is_empty()
                    && invocation.input.is_wholly_unknown() =>
            {
                return Ok(Word::unknown());
            }
            (None, rest) => (None, rest.get(1..).unwrap_or_default()),
        };
        // `bash -n` only checks the syntax.
        if is_shell && arguments.has_flag(&["-n"]) && !arguments.has_flag(&["+n", "+o"]) {
            return Ok(Word::unknown());
        }
        match (code, language) {
            (Some(code), Some(language)) => self.run_code(invocation, &code, language, words),
            (None, Some(language)) => self.run_input(invocation, language, words),
            (code, None) => self
                .runs_code_from(invocation, &code.as_ref().unwrap_or(invocation.input).sources)
                .map(|()| Word::unknown()),
        }
    }

    fn run_input(
        &mut self,
        invocation: &Invocation<'_>,
        language: Language,
        words: &[Word],
    ) -> Result<Word> {
        let (arguments, position) =
            (Arguments::parse(invocation.arguments.row, &[]), invocation.position);
        self.run_code(
            &Invocation { arguments, input: &Word::unknown(), position },
            invocation.input,
            language,
            words,
        )
    }

    /// Walks code that the command runs, with `words` as its arguments.
    pub(super) fn run_code(
        &mut self,
        invocation: &Invocation<'_>,
        code: &Word,
        language: Language,
        words: &[Word],
    ) -> Result<Word> {
        self.runs_code_from(invocation, &code.sources)?;
        // A pattern has become the names of files, which could say anything.
        let code = &if code.is_pattern { code.clone().uncertain() } else { code.clone() };
        let mut printed = Vec::new();
        if invocation.arguments.row.same_shell {
            if !words.is_empty() {
                self.set_arguments(&[Word::unknown()])?;
            }
            self.code(code, language, invocation.input, &mut printed)?;
            // What was not seen may have set any variable.
            self.variables.is_in_doubt |= !code.is_certain;
        } else {
            self.in_new_process(words, |this| {
                this.code(code, language, invocation.input, &mut printed)
            })?;
        }
        Word::join(&printed, "", &mut self.found.budget)
    }
}
