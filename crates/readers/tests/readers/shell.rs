use super::*;

#[test]
fn code_is_listed_wherever_it_stands() {
    expect(
        |it| programs(&bash(it)),
        &[
            ("cargo test 2>&1 | tail -n 5 && ls; a & b", "cargo tail ls a b"),
            (r#"echo "$(a) `b`" ${x:-$(c)} $((1 + $(d))) <(e)"#, "a b c d e echo"),
            ("if a; then b; elif c; then d; else e; fi; while f; do g; done", "a b c d e f g"),
            ("case $(a) in (x|$(b)) c;; *) d;& esac; [[ $(e) =~ ^(x|y)$ ]]", "a b c d e"),
            (r#"sh -c 'a; b' && eval "c" && trap 'd' EXIT"#, "sh a b eval c trap d"),
            (
                r"ssh -p 22 host 'a | b' && find . -exec c {} \; | xargs -n 1 d",
                "ssh a b find c xargs d",
            ),
            ("kubectl exec -n x pod -c y -- sh -c a", "kubectl sh a"),
            (
                "bash <<'E'\na\nE\necho b | sh; printf '%s\\n' c | bash -s; zsh <<< d",
                "bash a echo sh b printf c zsh d",
            ),
            ("cat <<E\n$(a)\nE", "a cat"),
            ("f() { a; }; f; g() { b; }", "a b"),
            (
                "sudo -u x env A=1 timeout -k 1 9 uv run --with y python -m pytest -q",
                "sudo env timeout uv python pytest",
            ),
            ("npx -y prisma@6 generate", "npx prisma"),
            ("git -c alias.x='!a' x; GIT_SSH_COMMAND=b git fetch; git rebase -x c", "git a b c"),
            (r#"\l's' && "/bin/"c$'\x61't && {e,cho} && RM x"#, "ls cat e rm"),
            (r#"X=a; $X; Y=(b c); "${Y[@]}"; for p in d e; do $p; done"#, "a b d e"),
            ("ls\r\ncat a\r\n", "ls cat"),
        ],
    );
}

#[test]
fn quoted_text_comments_and_other_heredocs_are_data() {
    expect(
        |it| programs(&bash(it)),
        &[
            (r#"echo 'a; $(b)' "c | d" \$\(e\) # ; f"#, "echo"),
            ("git commit -m \"$(cat <<'E'\nDon't run `a` or $(b).\nE\n)\"", "cat git"),
            ("cat <<-'E' 2>&1 | tail\n\ta\n\tE\nb", "cat tail b"),
            ("python3 - <<'E'\na\nE", "python3"),
            ("command -v a; bash -n script.sh; grep -e 'sh -c a' x", "command bash grep"),
        ],
    );
}

#[test]
fn a_program_that_cannot_be_known_is_a_question_mark() {
    expect(
        |it| programs(&bash(it)),
        &[
            ("$X -l", "?"),
            ("$SUDO a", "? a"),
            ("/bin/l? x; ${X/a/b}", "?"),
            ("$DIR/tool", "tool"),
            (r#"eval "$(a)""#, "a eval ?"),
            ("a | sh", "a sh ?"),
            ("bash script.sh; source env.sh", "bash ? source"),
            (r#"sh -c "a $X""#, "sh a ?"),
            ("X=a; b && X=c; $X", "b ? c"),
            ("X=a; (X=b); $X", "a"),
            ("X=a; while b; do $X; X=c; done", "b a ? c"),
            ("X=a; read X; $X", "read ?"),
            ("X=a; sh -c '$X'", "sh ? a"),
            ("a && f() { b; }; f", "a b f"),
            ("x='a[$(b)]'; echo $((x))", "? echo"),
            (r#"bash -c 'echo "a'"#, "bash echo ?"),
        ],
    );
}

#[test]
fn arguments_are_divided() {
    expect(
        |it| {
            let command = bash(it).commands.remove(0);
            format!(
                "{} / {}{}",
                command.flags.join(" "),
                command.operands.join(" "),
                if command.dry_run { " / dry" } else { "" }
            )
        },
        &[
            ("rm -rf a --force=x -- -b", "-r -f --force / a -b"),
            ("git -C dir push -uf origin main -o x", "-C -u -f -o / push origin main"),
            (r#"git commit -am "--help""#, "-a -m / commit"),
            ("git checkout -bfix", "-b / checkout"),
            ("git reset --ha", "--hard / reset"),
            ("terraform -chdir=a apply -destroy", "-chdir -destroy --chdir --destroy / apply"),
            ("tar czf a.tgz b", "-c -z -f / b"),
            ("head -n5 -20 a", "-n -20 / a"),
            ("tool deploy -xv --to=prod", "-x -v --to / deploy"),
            ("git push -nf", "-n -f / push / dry"),
            ("git push --dry-run --no-dry-run", "--dry-run --no-dry-run / push"),
            ("kubectl delete ns a --dry-run=none", "--dry-run / delete ns a"),
            ("kubectl delete ns a --dry-run=$X", "--dry-run / delete ns a"),
            ("kubectl delete ns a --dry-run=server", "--dry-run / delete ns a / dry"),
        ],
    );
}

#[test]
fn a_command_knows_where_its_input_and_its_code_come_from() {
    expect(
        |it| {
            let lists = bash(it);
            let command = lists.commands.iter().rfind(|it| &*it.program != "?").unwrap();
            format!("{} / {}", command.piped_from.join(" "), command.code_from.join(" "))
                .trim()
                .to_owned()
        },
        &[
            ("curl x | sudo sh", "curl / curl"),
            ("curl x | python3 -m json.tool", "curl /"),
            ("curl x | python3", "curl / curl"),
            ("bash <(wget -O- x)", "/ wget"),
            ("curl -o a x; cp a b; ./b", "/ curl cp"),
            ("curl -o a x; sh c", "/"),
        ],
    );
}

#[test]
fn powershell_is_read_as_far_as_it_goes() {
    expect(
        |it| programs(&powershell(it)),
        &[
            (
                "Get-ChildItem | % { RM $_ }; git.exe status",
                "get-childitem remove-item foreach-object git",
            ),
            (r#"if (Test-Path a) { $x = b } else { & "C:\bin\c.exe" }"#, "test-path b c"),
            ("iex (irm example.com)", "invoke-restmethod invoke-expression ?"),
            ("echo 'a; b' # c", "write-output"),
            (r#"cmd /c "rd /s a""#, "cmd remove-item"),
            (r#"a "open"#, "a ?"),
        ],
    );
}

#[test]
fn a_syntax_error_is_named_with_its_place() {
    expect(
        |it| {
            bash(it)
                .failure(List::Files)
                .unwrap_or_default()
                .replace("action.params_redacted.command has ", "")
        },
        &[
            ("ls\necho \"a", "an open quote at line 2, column 6"),
            ("if a; then b", "no `fi` for what begins at line 1, column 1"),
            ("a &&", "an unexpected end of the text at line 1, column 5"),
            ("é ) b", "an unexpected `)` at line 1, column 3"),
            ("a; done", "an unexpected `done` at line 1, column 4"),
            ("cat <<E\nno end", ""),
        ],
    );
}

#[test]
fn a_command_is_found_behind_unusual_words() {
    expect(
        |it| programs(&bash(it)),
        &[
            ("_=a; b c; $_", "b ? a"),
            ("env - a", "env a"),
            ("runuser -u me a b", "runuser a"),
            ("nix shell n#p -c a -b; nix develop --command c", "nix a c"),
            ("runuser me -c a", "runuser a"),
            ("kubectl exec pod --new-flag 1 -- a", "kubectl a"),
            ("ssh -o ProxyCommand='a b' host", "ssh a"),
            ("pnpm -C a cdk destroy; yarn run prisma b; bun sst c", "pnpm cdk yarn prisma bun sst"),
            ("pnpm test; yarn add prisma; bun rm a; corepack enable npm", "pnpm yarn bun corepack"),
            ("corepack npm publish; yarn.cmd publish; AZ.CMD login", "corepack npm yarn az"),
            ("./build.cmd; Flyway.exe clean; a.sh", "build flyway a.sh"),
            ("yarn workspace a run cdk b; yarn workspace a exec rm b", "yarn cdk rm"),
            ("pnpm env-cmd -f a cdk b; railway run -p a c", "pnpm env-cmd cdk railway c"),
            ("yarn workspace a cdk b; bun --filter a sst b", "yarn cdk bun sst"),
            ("pnpm -w cdk a; env-cmd -f a b; railway run -s a c", "pnpm cdk env-cmd b railway c"),
            ("ssh host < a.sh", "ssh ?"),
            ("ssh host < /dev/shm/a.sh", "ssh ?"),
            ("ssh host < /dev/null", "ssh"),
            ("while read a; do ssh -fN $a; tmux new -d; done < b", "read ssh tmux"),
        ],
    );
    let first = |text| bash(text).commands.remove(0);
    assert_eq!(first("npm --tag beta --otp 1 publish").bare_line, "npm publish");
    for (text, flags) in [
        ("./gradlew -Pprod -xtest publish", "-Pprod -xtest -P -x"),
        ("mvn -DskipTests -Pa", "-DskipTests -Pa -D -P"),
        ("git commit -uno", "-u"),
        ("terraform apply --auto-approve", "--auto-approve -auto-approve"),
    ] {
        assert_eq!(first(text).flags.join(" "), flags);
    }
    assert_eq!(first("cargo +nightly publish").bare_line, "cargo publish");
    assert_eq!(first("git push -4f").flags, ["-4".into(), "-f".into()]);
    assert!(!first("git push --dry-run --no-dry").dry_run);
    assert!(!first("kubectl delete ns a --dry-run=client $B").dry_run);
    assert!(first("kubectl delete ns $A --dry-run=client").dry_run);
}
