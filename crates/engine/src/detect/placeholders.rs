//! Telling a credential from what only stands in for one, such as `$TOKEN` or `ghp_xxxxxxxx`.

use super::mask::MARK;

/// A token that has its issuer's format, and that documentation shows in place of a real one.
pub fn is_an_example(token: &str) -> bool {
    let lower = token.to_ascii_lowercase();
    token.ends_with("EXAMPLE")
        || token.ends_with("000000000000")
        || ["xxxxxxxx", "-your-", "_your_", "placeholder"].iter().any(|it| lower.contains(it))
}

/// Whether there are only `x`s between a key's first line and its last.
pub fn is_only_filler(key: &str) -> bool {
    let body = key.split("-----").nth(2).unwrap_or_default().replace("\\n", "");
    body.contains(['x', 'X'])
        && !body.contains(|it: char| it.is_ascii_alphanumeric() && !"xX".contains(it))
}

pub fn could_be_secret(value: &str, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_password = name.contains("pass") || name.contains("pwd");
    let is_reference = value.starts_with(['/', '~']) && value.contains('.')
        || ["process.env", "os.environ", "arn:", "self."]
            .iter()
            .any(|start| value.starts_with(start));
    // A token or a key is long and random; `secret: db-credentials` is a name.
    value.len() >= 6
        && (is_password || looks_random(value))
        && !is_reference
        && !is_placeholder(value)
}

/// `before` is the flag or the words that it follows.
pub fn could_be_secret_argument(value: &str, before: &str) -> bool {
    // Some programs' `--password` takes no value, and an operand then follows.
    let is_no_operand = || {
        let is_in_a_name = |it: char| it.is_ascii_lowercase() || "._-".contains(it);
        let could_be_a_place = value.contains(['/', ':']) && !looks_generated(value);
        !value.starts_with('-') && !could_be_a_place && !value.chars().all(is_in_a_name)
    };
    match before.to_ascii_lowercase().as_str() {
        flag if ["--no-", "--ask-", "--disabled-"].iter().any(|it| flag.starts_with(it)) => false,
        flag if flag.starts_with("--") => is_no_operand() && could_be_secret(value, flag),
        tag if tag.starts_with('<') => could_be_secret(value, tag),
        name if name.starts_with("aws_") => {
            (looks_random(value) || !value.contains('.')) && could_be_secret(value, name)
        }
        client if client.starts_with("mysql") || client.starts_with("mariadb") => {
            !is_a_port_mapping(value) && could_be_secret(value, "password")
        }
        _ => could_be_secret(value, "password"),
    }
}

/// As in `docker run --name mysql -p3306:3306`.
fn is_a_port_mapping(value: &str) -> bool {
    let ports = value.trim_end_matches("/tcp");
    ports.contains(':') && ports.chars().all(|it| it.is_ascii_digit() || ".:".contains(it))
}

pub fn looks_random(value: &str) -> bool {
    value.len() >= 16 && value.contains(|c: char| c.is_ascii_digit()) && !value.contains(' ')
}

/// Tells a key that has a `/` or a `:` in it from most paths and addresses.
fn looks_generated(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_uppercase())
        && value.contains(|c: char| c.is_ascii_digit())
        && !value.starts_with(['/', '~', '.'])
        && !value.contains("://")
}

pub fn is_placeholder(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    });
    let is_word = ["password", "string", "required", "redacted", "changeme"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    is_variable
        || is_word
        || value == MARK
        || value.ends_with("EXAMPLEKEY")
        || value.starts_with("{{")
        || value.starts_with('<') && value.ends_with('>')
        || ["YOUR_", "your_", "your-"].iter().any(|start| value.starts_with(start))
        || value.chars().all(|c| "*xX.•".contains(c))
}
