//! A patch in the form that begins `*** Begin Patch`, as one change for each file.

/// No patch that a model writes comes near it.
const MAX_FILES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Add,
    Update,
    Delete,
}

#[derive(Debug)]
pub struct Change<'a> {
    pub operation: Operation,
    pub path: &'a str,
    /// The lines that go, and those that come, each with its line break.
    pub removed: String,
    pub added: String,
}

/// A move is the deletion of one file and an update of another.
pub fn changes(patch: &str) -> Result<Vec<Change<'_>>, &'static str> {
    const HEADINGS: [(&str, Option<Operation>); 4] = [
        ("*** Add File:", Some(Operation::Add)),
        ("*** Update File:", Some(Operation::Update)),
        ("*** Delete File:", Some(Operation::Delete)),
        ("*** Move to:", None),
    ];
    let mut changes: Vec<Change<'_>> = Vec::new();
    for line in patch.lines() {
        let heading = HEADINGS
            .iter()
            .find_map(|(it, operation)| Some((line.trim().strip_prefix(it)?.trim(), *operation)));
        let current = changes.last_mut();
        let Some((path, operation)) = heading else {
            match (current, line.split_at_checked(1)) {
                (Some(change), Some(("+", text))) => change.added.extend([text, "\n"]),
                (Some(change), Some(("-", text))) => change.removed.extend([text, "\n"]),
                _ => {}
            }
            continue;
        };
        match current.filter(|it| it.operation == Operation::Update) {
            Some(_) if !line.starts_with('*') => {
                return Err(
                    "the patch has an indented heading, which could also be a line of context",
                );
            }
            Some(moved) if operation.is_none() => moved.operation = Operation::Delete,
            _ => {}
        }
        if changes.len() == MAX_FILES {
            return Err("a patch may name 1,000 files at most");
        }
        let operation = operation.unwrap_or(Operation::Update);
        changes.push(Change { operation, path, removed: String::new(), added: String::new() });
    }
    if changes.is_empty() { Err("the patch names no file") } else { Ok(changes) }
}
