//! Backslash escapes, as in `$'...'`, `printf` and `echo -e`.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    /// An octal number has up to three digits.
    Printf,
    /// An octal number may have a zero before its three digits.
    Echo,
}

pub fn unescape(text: &str, style: Escapes) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let mut chars = after.chars();
        let letter = chars.next();
        rest = chars.as_str();
        let (digits, most, radix) = match letter {
            Some('x') => (rest, 2, 16),
            Some('u') => (rest, 4, 16),
            Some('U') => (rest, 8, 16),
            Some('0') if style == Escapes::Echo => (after, 4, 8),
            _ => (after, 3, 8),
        };
        let length = digits.chars().take(most).take_while(|it| it.is_digit(radix)).count();
        let (number, beyond) = digits.split_at(length);
        match (u32::from_str_radix(number, radix), letter) {
            (Ok(code), _) => {
                plain.extend(char::from_u32(if radix == 8 { code % 256 } else { code }));
                rest = beyond;
            }
            (_, Some('a')) => plain.push('\x07'),
            (_, Some('b')) => plain.push('\x08'),
            (_, Some('e' | 'E')) => plain.push('\x1b'),
            (_, Some('f')) => plain.push('\x0c'),
            (_, Some('n')) => plain.push('\n'),
            (_, Some('r')) => plain.push('\r'),
            (_, Some('t')) => plain.push('\t'),
            (_, Some('v')) => plain.push('\x0b'),
            (_, Some('\\')) => plain.push('\\'),
            (_, Some(quote @ ('\'' | '"' | '?'))) if style == Escapes::Printf => plain.push(quote),
            (_, other) => plain.extend(['\\'].into_iter().chain(other)),
        }
    }
    plain + rest
}
