//! Making other people's text safe and short enough to show.

use std::borrow::Cow;
use std::fmt::Display;

/// Escapes whatever could move a cursor, start a line, reorder text or hide in it.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// Control characters, and the invisible and direction-changing ones.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}'
            | '\u{fe00}'..='\u{fe0d}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// Those, and all else that an approver could take for a space or for nothing.
pub fn is_invisible(c: char) -> bool {
    is_unprintable(c) || c.is_whitespace() && c != ' ' || matches!(c, '\u{fe0e}' | '\u{fe0f}')
}

/// At most `limit` characters, the last of them `…` if any were cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().take(limit.saturating_sub(1)).chain(['…']).collect())
}

/// As `clip`, for a limit in bytes.
pub fn clip_bytes(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()));
    format!("{}…", text.get(..end).unwrap_or_default())
}

/// Text from a policy or a caller, ready to stand inside a one-line message.
pub fn quoted(text: &str) -> String {
    format!("`{}`", printable(&clip(text, 80)))
}

/// Joins items with commas.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// "1 rule", "2 rules".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = clip(typed, 80).to_lowercase();
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::osa_distance(&typed, &candidate);
        let overlaps = typed.len().min(candidate.len()) >= 4
            && (typed.starts_with(&candidate) || candidate.starts_with(&typed));
        (overlaps || edits <= (typed.len() / 3).clamp(1, 4)).then_some(edits)
    };
    let scored = candidates.into_iter().filter_map(|c| Some((distance(c)?, c)));
    scored.min().map(|(_, candidate)| candidate)
}

/// "did you mean ...?", or else the whole choice.
pub fn suggestion(typed: &str, candidates: &[&str]) -> String {
    let longer: Vec<&str> = candidates
        .iter()
        .copied()
        .filter(|candidate| typed.len() >= 4 && candidate.starts_with(typed))
        .collect();
    match closest(typed, candidates.iter().copied()) {
        Some(_) if let [one, other] = longer.as_slice() => {
            format!("did you mean `{one}` or `{other}`?")
        }
        Some(candidate) => format!("did you mean `{candidate}`?"),
        None => format!("use one of {}", listed(candidates)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_terminal_and_bidi_controls_only() {
        assert_eq!(printable("é\n\x1b[2J\u{202e}\\"), r"é\n\u{1b}[2J\u{202e}\");
    }

    #[test]
    fn clips_by_characters() {
        assert_eq!(clip("ééé", 3), "ééé");
        assert_eq!(clip("éééé", 3), "éé…");
        assert_eq!(clip_bytes("ééééé", 10), "ééééé");
        assert_eq!(clip_bytes("ééééé", 8), "éé…");
    }
}
