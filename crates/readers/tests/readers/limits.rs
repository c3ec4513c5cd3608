use super::*;

fn failure(lists: &Lists) -> String {
    lists.failure(List::Statements).unwrap_or_default().rsplit(": ").next().unwrap().to_owned()
}

#[test]
fn deep_nesting_is_refused() {
    let nestings = [
        "$(", "( ", "{ ", "${a:-", "\"$(", "<(", "if ", "f() ", "a=(", "sudo ", "eval ", "coproc ",
    ];
    for text in nestings.map(|it| it.repeat(60) + "a") {
        assert_eq!(failure(&bash(&text)), "it nests more than 40 deep", "{text:.20}");
    }
    assert_eq!(failure(&powershell(&"(".repeat(500))), "it nests more than 40 deep");
    assert_eq!(failure(&sql(&"SELECT (".repeat(500))), "it nests more than 40 deep");
}

#[test]
fn what_multiplies_its_text_is_refused() {
    let doubling = format!("a=aaaaaaaa; {}", "a=$a$a; ".repeat(40));
    let calls: String = (1..30).map(|it| format!("f{it}() {{ f{0}; f{0}; }}; ", it + 1)).collect();
    let aliases: String =
        (1..30).map(|it| format!("a{it}: &a{it} [*a{0}, *a{0}]\n", it - 1)).collect();
    let manifest = format!("kubectl apply -f - <<E\na0: &a0 [x]\n{aliases}E");
    for text in [doubling, calls + "f1", manifest] {
        assert_eq!(
            failure(&bash(&text)),
            "it has too many words, once they are expanded",
            "{text:.40}"
        );
    }
    let tables: String = (0..2000).map(|it| format!("t{it},")).collect();
    let repeated = format!("drop table {tables}a; {}", "delete where;".repeat(2000));
    assert_eq!(failure(&sql(&repeated)), "it has too many words, once they are expanded");
    assert_eq!(files(&bash(&format!("cd {}; rm b", "a/".repeat(600)))), "delete ?; delete ?/b");
    assert_eq!(
        failure(&bash(&"make everything --quietly\n".repeat(10_001))),
        "it has more than 10000 commands"
    );
}

#[test]
fn large_real_input_is_read() {
    let script =
        "cd /srv/app && grep -rn timeout config/settings.yaml | sort >> report.txt\n".repeat(2000);
    let heredoc = format!("cat > a.py <<'E'\n{}E\n", "print('(' * 3)\n".repeat(60_000));
    let loops =
        "for a in {1..50}; do for b in {1..500}; do echo $a $b >> out; done; done".to_owned();
    for text in [script, heredoc, loops] {
        assert_eq!(failure(&bash(&text)), "", "{text:.40}");
    }
    let rows = format!("INSERT INTO a VALUES {}(1, 'b')", "(1, 'b'), ".repeat(50_000));
    let dump = "INSERT INTO a VALUES (1);\n".repeat(20_000);
    let chain = format!("DELETE FROM a WHERE {}b = 1", "b = 1 OR ".repeat(50_000));
    assert_eq!(
        [rows, dump, chain].map(|it| statements(&sql(&it))),
        ["insert a", "insert a", "delete a"]
    );
}

const SQL_PIECES: &[&str] = &[
    "select ", "from ", "delete ", "update ", "set ", "where ", "with ", "as ", "alter ", "table ",
    "drop ", "explain ", "exec ", "a ", "1", "(", ")", ",", ";", ".", "'", "\"", "`", "[", "]",
    "\\", "$$", "/*", "*/", "/*!", "--", "#", "\n", "é", "q'", "or ", "=",
];

proptest! {
    #![proptest_config(seeded(3000))]

    /// Whatever comes before it, one dialect or another runs the last statement, or else none can read the text.
    #[test]
    fn any_sql_is_read_or_refused(text in pieces(SQL_PIECES, 14)) {
        let lists = sql(&format!("{text}\n;\nDROP TABLE last"));
        let is_found = lists.statements.iter().any(|it| it.tables.iter().any(|it| &**it == "last"));
        prop_assert!(is_found || lists.failure(List::Statements).is_some() || text.contains("/*"), "{}", statements(&lists));
    }
}
