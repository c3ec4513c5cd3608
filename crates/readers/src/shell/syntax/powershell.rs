//! PowerShell, read loosely: its commands and their words, wherever they are nested.

use super::cursor::Cursor;
use super::tree::*;
use super::words::is_in_name;

/// These begin a statement that runs nothing itself.
const KEYWORDS: [&str; 17] = [
    "if", "elseif", "else", "foreach", "for", "while", "do", "until", "switch", "try", "catch",
    "finally", "function", "filter", "param", "trap", "throw",
];

fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'|' | b'&' | b')' | b'}' | b'>' | b',')
}

impl Cursor<'_> {
    /// Reads up to and including `closing`.
    pub fn powershell(&mut self, closing: Option<u8>) -> Script {
        let (opened, mut script) = (self.at, Script::new());
        loop {
            self.skip_space();
            match self.rest() {
                [] => {
                    if closing.is_some() {
                        self.fail(opened, || "an open bracket".to_owned());
                    }
                    return script;
                }
                [byte, ..] if Some(*byte) == closing => {
                    self.at += 1;
                    return script;
                }
                [b'\n' | b';' | b'|' | b'&' | b')' | b'}', ..] => self.at += 1,
                _ => {
                    let is_call = self
                        .text
                        .get(..self.at)
                        .is_some_and(|it| it.trim_end_matches(' ').ends_with('&'));
                    script.push(self.powershell_pipeline(is_call));
                }
            }
        }
    }

    fn skip_space(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\r' | b',', ..] => self.at += 1,
                [b'`', b'\r', b'\n', ..] => self.at += 3,
                [b'`', b'\n', ..] => self.at += 2,
                [b'#', ..] => drop(self.take_while(|it| it != b'\n')),
                [b'<', b'#', ..] => drop(self.take_up_to("#>")),
                _ => return,
            }
        }
    }

    /// Also passes over `end`.
    fn take_up_to(&mut self, end: &str) -> String {
        let length = memchr::memmem::find(self.rest(), end.as_bytes());
        if length.is_none() {
            self.fail(self.at, || "an open quote".to_owned());
        }
        let text = self.take(length.unwrap_or(self.rest().len())).to_owned();
        self.eat(end);
        text
    }

    fn powershell_pipeline(&mut self, is_call: bool) -> Chain {
        let mut stages = vec![self.powershell_stage(is_call)];
        while !self.rest().starts_with(b"||") && self.eat("|") {
            self.take_while(|it| it.is_ascii_whitespace());
            let is_call = self.eat("&");
            stages.push(self.powershell_stage(is_call));
        }
        Chain { pipelines: vec![Pipeline { follows_failure: false, stages }], is_background: false }
    }

    /// After `&`, even a string or a variable names a program.
    fn powershell_stage(&mut self, is_call: bool) -> Stage {
        self.skip_space();
        let (start, mut redirects, mut words) = (self.at, Vec::new(), Vec::new());
        if self.eat("$") {
            let name = self.variable_name();
            self.skip_space();
            if self.eat("=") {
                let script = self.nested(|this| vec![this.powershell_pipeline(false)]);
                let value = RawWord::Parts(vec![Part::Substitution { script, is_quoted: true }]);
                let assignments = vec![Assignment { name: name.into(), is_partial: false, value }];
                return Stage { kind: Kind::Simple { assignments, words }, redirects };
            }
            self.go_back_to(start);
        }
        let is_call = self.eat(". ") || is_call;
        self.eat("return ");
        let first = self.rest().iter().take_while(|it| it.is_ascii_alphabetic() || **it == b'-');
        let first = first.map(|it| char::from(it.to_ascii_lowercase())).collect::<String>();
        let is_value = matches!(
            self.peek(),
            Some(b'$' | b'\'' | b'"' | b'(' | b'{' | b'[' | b'@' | b'0'..=b'9' | b'-' | b'!')
        );
        loop {
            self.skip_space();
            match self.rest() {
                [b'>', ..] | [b'1'..=b'6' | b'*', b'>', ..] => {
                    redirects.extend(self.powershell_redirect())
                }
                [byte, ..] if !ends_word(*byte) => words.push(self.powershell_word()),
                _ => break,
            }
        }
        let calls_a_method =
            self.since(start).split('(').next().is_some_and(|it| it.contains("::"));
        let kind = match () {
            () if is_value && calls_a_method => {
                Kind::Group(vec![Kind::Expression(words).into_chain(), Kind::Unknown.into_chain()])
            }
            () if is_value && !is_call || KEYWORDS.contains(&first.as_str()) => {
                Kind::Expression(words)
            }
            () => Kind::Simple { assignments: Vec::new(), words },
        };
        Stage { kind, redirects }
    }

    fn powershell_redirect(&mut self) -> Option<Redirect> {
        let descriptor = self.take_while(|it| it != b'>').parse().ok();
        let appends = self.take_while(|it| it == b'>').len() > 1;
        if self.eat("&") {
            self.take(1);
            return None;
        }
        self.skip_space();
        let is_discarded = ["$null", "nul", "NUL"].into_iter().any(|it| self.eat(it));
        (!is_discarded).then(|| Redirect {
            descriptor,
            kind: RedirectKind::Write { file: self.powershell_word(), appends },
        })
    }

    fn powershell_word(&mut self) -> RawWord {
        let mut parts = Vec::new();
        loop {
            self.count_word();
            let bare = self.take_while(|it| {
                !ends_word(it)
                    && !matches!(it, b'\'' | b'"' | b'`' | b'$' | b'(' | b'{' | b'@' | b'%')
            });
            parts.extend((!bare.is_empty()).then(|| Part::Bare(bare.into())));
            let part = match self.rest() {
                [b'@', quote @ (b'\'' | b'"'), b'\r' | b'\n', ..] => {
                    self.at += 2;
                    let text = self.take_up_to(&format!("\n{}@", char::from(*quote)));
                    let is_plain = *quote == b'\'' || !text.contains("$(");
                    if is_plain {
                        Part::Quoted(text.into())
                    } else {
                        Part::Substitution {
                            script: vec![Kind::Unknown.into_chain()],
                            is_quoted: true,
                        }
                    }
                }
                [b'\'', ..] => {
                    self.at += 1;
                    Part::Quoted(self.take_up_to("'").into())
                }
                [b'"', ..] => {
                    self.powershell_string(&mut parts);
                    continue;
                }
                [b'{', ..] => Part::Substitution {
                    script: vec![Kind::Branches(vec![self.block(b'}')]).into_chain()],
                    is_quoted: true,
                },
                [b'(', ..] => Part::Substitution { script: self.block(b')'), is_quoted: true },
                // One of cmd's variables.
                [b'%', after @ ..]
                    if let Some(end) = after
                        .iter()
                        .position(|it| !is_in_name(*it))
                        .filter(|end| *end > 0 && after.get(*end) == Some(&b'%')) =>
                {
                    variable(&format!(
                        "env:{}",
                        self.take(end + 2).trim_matches('%').to_ascii_lowercase()
                    ))
                }
                [byte, ..] if !ends_word(*byte) => self.powershell_expansion(),
                _ => return RawWord::of(parts),
            };
            parts.push(part);
        }
    }

    fn block(&mut self, closing: u8) -> Script {
        self.at += 1;
        self.nested(|this| this.powershell(Some(closing)))
    }

    fn powershell_string(&mut self, parts: &mut Vec<Part>) {
        let opened = self.at;
        self.at += 1;
        loop {
            self.count_word();
            parts
                .push(Part::Quoted(self.take_while(|it| !matches!(it, b'"' | b'`' | b'$')).into()));
            match self.peek() {
                None => return self.fail(opened, || "an open quote".to_owned()),
                Some(b'"') => return self.at += 1,
                Some(_) => parts.push(self.powershell_expansion()),
            }
        }
    }

    fn powershell_expansion(&mut self) -> Part {
        match self.rest() {
            [b'$', b'(', ..] => {
                self.at += 1;
                Part::Substitution { script: self.block(b')'), is_quoted: true }
            }
            [b'$', first, ..] if is_in_name(*first) || *first == b'{' => {
                self.at += 1;
                variable(&self.variable_name())
            }
            _ => {
                self.eat("`");
                Part::Quoted(self.take(1).into())
            }
        }
    }

    fn variable_name(&mut self) -> String {
        let name = if self.eat("{") {
            self.take_up_to("}")
        } else {
            self.take_while(|it| is_in_name(it) || it == b':').to_owned()
        };
        name.to_ascii_lowercase()
    }
}

/// The folders that Windows keeps in variables have their usual values.
fn variable(name: &str) -> Part {
    let text = match name {
        "home" | "env:home" | "env:userprofile" => "~",
        "env:systemroot" | "env:windir" => "C:/Windows",
        "env:systemdrive" => "C:",
        "env:programfiles" => "C:/Program Files",
        "true" => "true",
        "false" => "false",
        name => {
            return Part::Variable {
                name: if name == "pwd" { "PWD" } else { name }.into(),
                is_quoted: true,
                fallback: None,
            };
        }
    };
    Part::Quoted(text.into())
}
