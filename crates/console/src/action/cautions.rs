//! What an approver must know of an action, and can't tell from its parameters.

use kuberein_decision::approval::DisplayedAction;
use kuberein_engine::detect::MARK;

/// An agent can put any of these on its own request, so each must only ever make people more careful.
pub fn cautions(action: &DisplayedAction, has_diff: bool) -> impl Iterator<Item = &'static str> {
    let (name, params) = (&action.name, action.params.as_deref().unwrap_or_default());
    let writes = name.starts_with("k8s.create.") || name.starts_with("k8s.update.");
    let all = [
        (
            params.contains(MARK) || action.target.contains(MARK),
            "[REDACTED] stands for a value that looks like a credential. It could be anything, so check how it is used.",
        ),
        (
            writes && name.ends_with(".secrets"),
            "A Secret's data is never shown, nor whether a key that changes is added or removed.",
        ),
        (
            name.starts_with("k8s.update.") && !has_diff,
            "The object as it is now can't be shown. In the new one, changedPaths names what differs.",
        ),
        (
            name.starts_with("k8s.connect.") && params.contains(r#""stdin":true"#),
            "Its standard input is open. The agent can send it anything, and nobody is asked again.",
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, caution)| caution)
}

/// For parameters that are shown as one text.
pub fn heading(action: &DisplayedAction) -> &'static str {
    match action.name.strip_prefix("k8s.").and_then(|it| it.split_once('.')) {
        Some((_, resource)) if resource.contains('/') => "Parameters",
        Some(("create", _)) => "The object that would be created",
        Some(("update", _)) => "The object as it would be",
        Some(("delete", _)) => "The object that would be deleted, with any deleteOptions",
        _ => "Parameters",
    }
}
