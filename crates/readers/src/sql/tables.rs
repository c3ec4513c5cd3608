//! Reading the name of a table.

use super::lexer::Kind;
use super::reader::{Draft, Level, Reader};
use crate::limits::Result;
use crate::lists::{Statement, Text};

impl Reader<'_, '_> {
    /// What follows FROM, JOIN or a comma between them. Whatever is unfamiliar there is the table `?`.
    pub fn table_source(&mut self, draft: &mut Draft) -> Result {
        draft.may_change_others |= draft.verb() == "update" && !draft.has_set;
        self.skip(&["lateral", "only"]);
        if self.is_mark(0, b'(') {
            let holds_a_query =
                matches!(self.word(1), "select" | "with" | "values" | "table" | "from");
            return self.brackets(draft, Level { is_in_from: !holds_a_query, ..Level::default() });
        }
        let start = self.at;
        let parts = self.name();
        match parts.as_slice() {
            [.., function] if self.is_mark(0, b'(') => {
                if parts.len() > 1 || !reads_only_its_arguments(function) {
                    draft.add_unknown_table();
                }
                draft.statement.functions.push(function.clone());
                return Ok(());
            }
            [] => draft.add_unknown_table(),
            [only] if &**only == "dual" || self.at == start + 1 && self.is_common_table(start) => {}
            _ => add_table(draft, &parts),
        }
        let alias = usize::from(self.word(0) == "as");
        let alias = alias
            + usize::from(self.tokens.is_name(self.at + alias) && !self.may_follow_a_table(alias));
        if !self.may_follow_a_table(alias) && !self.begins_statement_at(self.at + alias, draft) {
            draft.add_unknown_table();
        }
        Ok(())
    }

    /// A table that the statement changes. A WITH can't hide it.
    pub fn target(&mut self, draft: &mut Draft) {
        self.skip(&["only"]);
        // Where `#t` is a comment and no name follows it, the statement fails. Elsewhere `#t` is temporary.
        if self.tokens.is_before_hash(self.at.wrapping_sub(1))
            && (self.kind() == Kind::End || matches!(self.word(0), "select" | "create"))
        {
            return draft.targets.push((crate::word::SHOWN_UNKNOWN.into(), true));
        }
        let parts = self.name();
        let Some((name, schemas)) = parts.split_last() else {
            draft.targets.push((crate::word::SHOWN_UNKNOWN.into(), false));
            return draft.add_unknown_table();
        };
        let is_temporary = match schemas {
            _ if name.starts_with(['#', '@'])
                && self.tokens.kind(self.at - 1) != Kind::Backticked =>
            {
                true
            }
            [] => self.temporary_tables.as_ref().is_some_and(|it| it.contains(name)),
            [schema] => &**schema == "pg_temp",
            _ => false,
        };
        draft.targets.push((name.clone(), is_temporary));
        add_table(draft, &parts);
    }

    pub fn targets(&mut self, draft: &mut Draft) {
        self.target(draft);
        while self.eat_mark(b',')
            || self.is_mark(1, b',') && self.eat_mark(b'*') && self.eat_mark(b',')
        {
            self.target(draft);
        }
    }

    /// For the statement that runs from `start` to here.
    pub fn changes_only_temporary_tables(&self, draft: &Draft, start: usize) -> bool {
        // In `DELETE #t FROM orders #t`, the name is only an alias.
        let Statement { tables, schemas, .. } = &draft.statement;
        let may_be_alias = |name: &str| {
            // So it is in `DELETE a FROM shop.a`.
            let has_namesake =
                !name.starts_with('#') && schemas.iter().any(|it| &**it != "pg_temp");
            matches!(draft.verb(), "delete" | "update")
                && (has_namesake || tables.iter().any(|it| &**it != name))
                && (start + 1..self.at)
                    .any(|at| self.tokens.text(at) == name && self.defines_a_name(at))
        };
        !draft.targets.is_empty()
            && !draft.may_change_others
            && draft.targets.iter().all(|(name, is_temporary)| *is_temporary && !may_be_alias(name))
    }

    fn defines_a_name(&self, at: usize) -> bool {
        let tokens = self.tokens;
        let stands_for_a_table =
            matches!(tokens.word(at - 1), "update" | "delete" | "from" | "join")
                || b",(".iter().any(|it| tokens.is_mark(at - 1, *it))
                || tokens.is_mark(at + 1, b'.');
        let names_a_query = tokens.is_mark(at + 1 + usize::from(tokens.word(at + 1) == "as"), b'(');
        !stands_for_a_table || names_a_query
    }

    /// The parts of `a.b.c`, in lower case. None if there is no name here, or if a part is not known.
    pub fn name(&mut self) -> Vec<Text> {
        let mut parts: Vec<Text> = Vec::new();
        while self.tokens.is_name(self.at) {
            let mut part = self.tokens.text(self.at).to_lowercase();
            let is_backticked = self.kind() == Kind::Backticked;
            self.at += 1;
            // BigQuery's projects have dashes, and `orders2x` is two tokens.
            while self.tokens.is_joined(self.at)
                && matches!(self.kind(), Kind::Word | Kind::Number | Kind::Mark(b'-'))
            {
                part.push_str(self.tokens.text(self.at));
                self.at += 1;
            }
            // BigQuery quotes the whole of a name.
            if is_backticked {
                parts.extend(part.split('.').map(Text::from));
            } else {
                parts.push(part.into());
            }
            if self.kind() == Kind::Parameter && self.tokens.is_joined(self.at) {
                break;
            }
            if !self.eat_mark(b'.') {
                return parts;
            }
            self.eat_mark(b'.');
        }
        Vec::new()
    }

    fn may_follow_a_table(&self, ahead: usize) -> bool {
        let at = self.at + ahead;
        matches!(self.tokens.kind(at), Kind::End | Kind::Mark(b',' | b';' | b'(' | b')' | b'*'))
            || matches!(
                self.tokens.word(at),
                "where"
                    | "group"
                    | "order"
                    | "having"
                    | "limit"
                    | "offset"
                    | "fetch"
                    | "window"
                    | "qualify"
                    | "union"
                    | "intersect"
                    | "except"
                    | "minus"
                    | "join"
                    | "inner"
                    | "left"
                    | "right"
                    | "full"
                    | "cross"
                    | "outer"
                    | "natural"
                    | "straight_join"
                    | "on"
                    | "using"
                    | "for"
                    | "with"
                    | "set"
                    | "returning"
                    | "into"
                    | "select"
                    | "tablesample"
                    | "sample"
                    | "use"
                    | "force"
                    | "ignore"
                    | "partition"
                    | "pivot"
                    | "unpivot"
                    | "lateral"
                    | "option"
                    | "final"
                    | "prewhere"
                    | "settings"
                    | "format"
                    | "when"
                    | "go"
                    | "lock"
                    | "connect"
                    | "start"
                    | "indexed"
                    | "not"
            )
    }

    fn begins_statement_at(&mut self, at: usize, draft: &Draft) -> bool {
        let here = std::mem::replace(&mut self.at, at);
        let begins = self.begins_statement(draft, false);
        self.at = here;
        begins
    }
}

pub fn add_table(draft: &mut Draft, parts: &[Text]) {
    if let Some((name, above)) = parts.split_last() {
        draft.statement.tables.push(name.clone());
        draft.statement.schemas.extend(above.iter().rev().cloned());
    }
}

/// Any other function in a FROM could read any table or file.
fn reads_only_its_arguments(function: &str) -> bool {
    matches!(
        function,
        "unnest"
            | "generate_series"
            | "generate_subscripts"
            | "string_split"
            | "explode"
            | "flatten"
            | "numbers"
            | "range"
            | "openjson"
            | "regexp_matches"
            | "regexp_split_to_table"
    ) || ["json_", "jsonb_"].iter().filter_map(|it| function.strip_prefix(it)).any(|rest| {
        matches!(
            rest,
            "each"
                | "each_text"
                | "tree"
                | "table"
                | "array_elements"
                | "array_elements_text"
                | "object_keys"
                | "to_record"
                | "to_recordset"
        )
    })
}
