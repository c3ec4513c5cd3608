//! The shell reader against real bash, and against another parser.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::sample::select;
use proptest::test_runner::TestRunner;

use super::*;

const MOST_PROGRAMS: usize = 80;

/// `@` stands for a program with a name of its own. The word `data` is never run.
const COMMANDS: &[&str] = &[
    "@",
    "@ a 'b c'",
    "A=1 @ 2>&1",
    "\\@",
    "'@' \"data\"",
    "{@,data}",
    "@ # ; data\n:",
    "echo 'data; $(data)'",
    "X=@; $X",
    "X=@",
    "$X",
    "${X:-@}",
    "Y=(@ data); \"${Y[@]}\"",
    "for p in @ @; do $p; done",
    "set -- @ @; shift; \"$@\"",
    "env B=1 @",
    "timeout 9 @",
    "command @",
    "echo @ | sh",
    "printf '%s\\n' @ @ | bash",
    "echo data | xargs @",
    "echo @ | xargs env",
    "find . -maxdepth 0 -exec @ {} \\;",
    "echo @ > s; sh s",
    "cat <<'E'\n$(data)\nE\n:",
    "cat <<E\n$(@) `@` \\$(data)\nE\n:",
    "sh <<E\n@\nE\n:",
    "cat <<-E | cat\n\tdata\n\tE\n:",
    "bash <<< @",
    "$(echo @)",
    "f",
    "[[ $(@) =~ ^(a|b)$ ]]",
    "(( $(@) + 1 ))",
    "echo $(( (1) + 2 )) $[1]",
    "a[1]=$(@)",
    "{ ! @; }",
    "{ time @; }",
    "@ \\\n data",
    "read X <<< @",
    "unset X",
    "export X=@",
    "echo ${X#$(@)}",
];
/// `%` stands for a script, and `§` for one in single quotes.
const SHAPES: &[&str] = &[
    "%; %",
    "%\n%",
    "% && %",
    "% || %",
    "% | %",
    "{ %; } &\nwait",
    "( % )",
    "{ %; }",
    "if %; then %; else %; fi",
    "for i in 1 2; do %; done",
    "while %; do break; done",
    "case a in b) %;; (a|c) %;; esac",
    "echo \"$( % )\"",
    ": $( % )",
    "cat <( % )",
    "echo ${U:-$( % )}",
    "f() { %; }",
    "g() { %; }; g",
    "sh -c §",
    "bash -ec §",
    "eval §",
    "(trap § EXIT)",
    "{ %; } > out 2>&1",
    "echo § | bash",
];

fn scripts() -> impl Strategy<Value = String> {
    let nested = select(COMMANDS).prop_map(str::to_owned).prop_recursive(4, 12, 3, |inner| {
        (select(SHAPES), proptest::collection::vec(inner, 3)).prop_map(|(shape, mut parts)| {
            let fill = |it| match it {
                '%' => parts.pop().unwrap(),
                '§' => format!("'{}'", parts.pop().unwrap().replace('\'', r"'\''")),
                other => other.to_string(),
            };
            shape.chars().map(fill).collect()
        })
    });
    nested.prop_map(|script: String| {
        let (mut number, script) = (0, script.replace("[@]", "[\0]").replace("$@", "$\0"));
        let name = |it| match it {
            '@' => {
                number += 1;
                format!("p{}", number % MOST_PROGRAMS)
            }
            '\0' => "@".to_owned(),
            other => other.to_string(),
        };
        script.chars().map(name).collect()
    })
}

fn on_path(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).map(|it| it.join(program)).find(|it| it.exists()).unwrap()
}

/// A PATH with a few real wrappers, and stand-ins that only say that they ran. Every other one fails.
fn stand_ins(folder: &Path) {
    for program in ["sh", "bash", "env", "timeout", "xargs", "find", "cat"] {
        symlink(on_path(program), folder.join(program)).unwrap();
    }
    for number in 0..MOST_PROGRAMS {
        let file = folder.join(format!("p{number}"));
        std::fs::write(&file, format!("#!/bin/sh\necho ran p{number} >&9\nexit {}\n", number % 2))
            .unwrap();
        std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }
}

fn bash_accepts(script: &str) -> bool {
    let checked = Command::new("bash").args(["-n", "-c", "--", script]).output().unwrap();
    checked.status.success() && !String::from_utf8_lossy(&checked.stderr).contains("syntax error")
}

fn brush_accepts(script: &str) -> bool {
    let options = brush_parser::ParserOptions::default();
    brush_parser::Parser::new(script.as_bytes(), &options).parse_program().is_ok()
}

#[test]
fn every_program_that_bash_runs_is_listed_or_a_question_mark_is() {
    let [bin, work] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    stand_ins(bin.path());
    let (config, exact) = (seeded(400), std::cell::Cell::new(0));
    let cases = config.cases;
    let check = |script: String| {
        let lists = bash(&script);
        prop_assert_eq!(lists.failure(List::Commands), None);
        prop_assert!(bash_accepts(&script));
        let is_listed = |name: &str| lists.commands.iter().any(|it| &*it.program == name);
        // A function that calls itself would never end.
        if is_listed("?") {
            return Ok(());
        }
        let mut run = Command::new(on_path("timeout"));
        run.args(["-s", "KILL", "10", "bash"]);
        run.args(["-c", &format!("exec 9>&1 >/dev/null; {script}")])
            .env_clear()
            .env("PATH", bin.path());
        let output = run.current_dir(work.path()).stdin(Stdio::null()).output().unwrap();
        prop_assert!(output.status.code().is_some(), "it did not end");
        for program in String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .map(|it| it.trim_start_matches("ran "))
        {
            prop_assert!(
                is_listed(program),
                "{program} ran, and is not among: {}",
                programs(&lists)
            );
        }
        prop_assert!(!is_listed("data"), "{}", programs(&lists));
        exact.set(exact.get() + 1);
        Ok(())
    };
    TestRunner::new(config).run(&scripts(), check).unwrap();
    assert!(exact.get() * 2 > cases, "only {} of {cases} had no question mark", exact.get());
}

const PIECES: &[&str] = &[
    "a",
    "b ",
    " ",
    " ",
    "\n",
    ";",
    "; ",
    "&",
    " && ",
    " | ",
    "(",
    ")",
    "{ ",
    " }",
    "'",
    "\"",
    "`",
    "\\",
    "$",
    "$(",
    "${a",
    "}",
    "$((",
    "))",
    "if ",
    "then ",
    "fi",
    "for a ",
    "in ",
    "do ",
    "done",
    "while ",
    "case a in ",
    ";;",
    "esac",
    "<",
    ">",
    "2>&1",
    "<<E",
    "\nE\n",
    "#",
    "a=",
    "é",
    "f() ",
    "! ",
];

#[test]
fn it_accepts_what_bash_accepts_and_little_else() {
    let (config, [both, only_ours]) = (seeded(1500), [(); 2].map(|()| std::cell::Cell::new(0)));
    let check = |script: String| {
        let (failure, is_valid) =
            (bash(&script).failure(List::Commands).map(str::to_owned), bash_accepts(&script));
        prop_assert!(failure.is_none() || !is_valid, "{failure:?}");
        let counted = if is_valid { &both } else { &only_ours };
        counted.set(counted.get() + u32::from(failure.is_none()));
        // Where the two other parsers agree that it is wrong, the reader must refuse it or list a `?`.
        let has_doubt = bash(&script).commands.iter().any(|it| &*it.program == "?");
        prop_assert!(has_doubt || is_valid || brush_accepts(&script));
        Ok(())
    };
    TestRunner::new(config).run(&pieces(PIECES, 7), check).unwrap();
    assert!(only_ours.get() * 50 < both.get(), "{} beside {}", only_ours.get(), both.get());
}
