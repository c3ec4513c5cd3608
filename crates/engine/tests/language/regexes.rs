use super::*;

#[test]
fn patterns_match_as_in_python() {
    for (pattern, matching, other) in [
        (r"a\Z", "a", "a\n"),
        (r"a\\Z", r"a\Z", "a"),
        (r"(?m)^b$", "a\nb\nc", "a\nbb"),
        (r"^(a$|b)$", "a\n", "a\n\n"),
        (r"(?s)rm(\s|$).*", "rm", "rmx"),
        (r"(^|/)p(/|$)x?", "p\n", "p\nq"),
        (r"^$", "\n", "\n\n"),
        (r"[$]\$", "$$", ""),
        (r"a\sb", "a\u{1c}b", "a\u{1b}b"),
        (r"^[^\S]$", "\u{1f}", "a"),
        (r"^a{,2}$", "aa", "aaa"),
        (r"^[]-a]$", "^", "-"),
        (r"[a\-\-z]", "-", "b"),
        ("(?x) a [ #] b # not [ a class", "a#b", "ab"),
        (r"(?i)(?s)a.b", "A\nB", "ab"),
        (r"(?P<n>a)+?b", "aab", "b"),
        (r"\bé\b", "x é x", "xéx"),
    ] {
        let stack = clean(&[&[on_x(json!({"regex": pattern}))]]);
        assert!(fires(&stack, matching.into()) && !fires(&stack, other.into()), "{pattern}");
    }
}

#[test]
fn what_would_be_read_differently_is_refused_with_a_rewrite() {
    for (pattern, rewrite) in [
        (r"(?<=a)b", "`all:"),
        (r"(a)\1", "spell out"),
        (r"(?P<a>x)(?P=a)", "spell out"),
        (r"a++", "(?:a+)+"),
        (r"a{2}{3}", "(?:a+)+"),
        (r"\<b\>", "`<`"),
        (r"\b{start}a", r"\b\{"),
        (r"[a&&b]", r"`\&`"),
        (r"[+--]", r"`\-`"),
        (r"[a~~b]", r"`\~`"),
        (r"[[:alpha:]]", "[a-zA-Z]"),
        (r"a{1, 3}", "{1,3}"),
        (r"a(?i)b", "(?i:...)"),
        (r"(?U)a+", "remove the flag"),
        (r"a$\s", r"\n?\Z"),
        (r"*.exe", "use `glob`"),
        ("\u{8}drop\u{8}", "single quotes"),
        (r"\w{2000}", "lower the counts"),
        (r"((((a{100}){100}){100}){100}){4294967295}", "lower the counts"),
    ] {
        assert_only(&findings(on_x(json!({"regex": pattern}))), "invalid_regex", rewrite);
    }
    assert_only(
        &findings(on_x(json!({"regex": format!("{}a{}", "(".repeat(999), ")".repeat(999))}))),
        "invalid_regex",
        "nested",
    );
}

#[test]
fn ordinary_patterns_need_no_on_error() {
    let words: Vec<String> =
        (0..200).map(|n| format!("{}cmd{n}", ["alpha", "bravo", "kilo", "sigma"][n % 4])).collect();
    for pattern in [
        format!(r"(?i)\b({})\b", words[..100].join("|")),
        r"(?is)select.{0,200}from.{0,100}users".to_owned(),
        r"[A-Za-z0-9+/]{256,}".to_owned(),
        r"[\w.+-]{1,64}@[\w-]{1,63}\.\w+".to_owned(),
        r"^.{0,2000}$".to_owned(),
    ] {
        assert_eq!(findings(on_x(json!({"regex": pattern}))), []);
    }
}

#[test]
fn the_largest_padding_hides_nothing() {
    let stack = clean(&[&[on_x(json!({"regex": r"(?i)\bdrop\s+table\b"}))]]);
    assert!(fires(&stack, format!("{} DROP TABLE t", "é drop ".repeat(131_000)).into()));
}
