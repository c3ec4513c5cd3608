//! `detectors.jsonl` is model-labelled. Its numbers and tokens are made up.

use kuberein_engine::detect::{BuiltinDetector, texts};

use super::*;

#[test]
fn the_manual_gives_each_detectors_precision_and_recall() {
    let samples: Vec<Value> = include_str!("detectors.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let row = |detector: BuiltinDetector| {
        let own = || samples.iter().filter(|sample| sample["detector"] == detector.as_str());
        let is_found =
            |sample: &&Value| !detector.find(&texts(Some(&json!({"x": sample["x"]})))).is_empty();
        let labelled = |holds: bool| own().filter(move |sample| sample["holds"] == holds);
        let (positives, negatives) = (labelled(true).count(), labelled(false).count());
        let (caught, found) =
            (labelled(true).filter(is_found).count(), own().filter(is_found).count());
        own()
            .filter(|sample| sample["holds"] != is_found(sample))
            .for_each(|wrong| println!("{wrong}"));
        let percent = |of: usize| (100.0 * caught as f64 / of as f64).round();
        format!(
            "| `{}` | {positives} | {negatives} | {}% | {}% |\n",
            detector.as_str(),
            percent(found),
            percent(positives)
        )
    };
    let table = BuiltinDetector::ALL.iter().copied().map(row).collect::<String>();
    assert!(
        include_str!("../../../../docs/reference/checks.md").contains(&table),
        "docs/reference/checks.md should have:\n{table}"
    );
}

/// Short texts are searched in another way.
#[test]
fn a_credential_is_found_the_same_in_a_short_text_and_a_long_one() {
    let found = |text: String| {
        let found = BuiltinDetector::Credentials.find(&texts(Some(&text.into())));
        Vec::from_iter(found.into_iter().map(|it| (it.category, it.bytes.len())))
    };
    let samples = include_str!("detectors.jsonl").lines().map(serde_json::from_str::<Value>);
    let samples = samples.filter_map(|it| Some(it.unwrap()["x"].as_str()?.to_owned()));
    let more = ["PASSWORD=hunter2", "BEARER Ab1Ab1Ab1Ab1Ab1Ab1", r"a\nsk_live_Ab1Ab1Ab1Ab1Ab1Ab1"];
    assert_eq!(more.map(|it| found(it.to_owned()).len()), [1; 3]);
    for text in samples.chain(more.map(str::to_owned)) {
        assert_eq!(found(text.clone()), found("\n".repeat(200) + &text), "{text}");
    }
}

#[test]
fn secrets_are_masked_on_each_line_of_a_long_text() {
    let lines = "password=S\nthe token is not here\r\n\nmysql -pS; a --token S\né Bearer S";
    let [text, masked] =
        ["Zq7Zq7Zq7Zq7Zq7Zq7", "[REDACTED]"].map(|it| [lines; 3].join("\n").replace('S', it));
    assert_eq!(detect::Masking::Whole.text(&text), masked);
}

/// Digits are first counted in blocks, which a number may straddle.
#[test]
fn a_number_is_found_wherever_it_stands() {
    for (detector, number) in [
        (BuiltinDetector::PaymentCard, "4222222222222"),
        (BuiltinDetector::PaymentCard, "4111–1111–1111–1111–110"),
        (BuiltinDetector::PaymentCard, "3056–930902–5904"),
        (BuiltinDetector::Tfn, "123–456–782"),
        (BuiltinDetector::Abn, "51–824–753–556"),
        (BuiltinDetector::Medicare, "2123–45670–1"),
    ] {
        for start in 0..70 {
            let text = json!(format!("{}{number}", " ".repeat(start)));
            let found = detector.find(&texts(Some(&text)));
            let found = found.first().map(|it| it.bytes.clone());
            assert_eq!(found, Some(start..start + number.len()), "{text}");
        }
    }
}

#[test]
fn a_token_is_masked_after_an_escape_or_a_colour_code() {
    let token = format!("npm_{}", "Ab1".repeat(12));
    for before in ["a%20", "a%3D", r"\u0022", "\x1b[01;31m\x1b[K", r"\e[1m", r"\u001b[32m", r"\n"] {
        let text = format!("{before}{token}");
        assert_eq!(detect::Masking::Whole.text(&text), format!("{before}[REDACTED]"));
    }
    let in_a_word = format!("a20{token}");
    assert_eq!(detect::Masking::Whole.text(&in_a_word), in_a_word);
}

#[test]
fn a_secret_is_masked_where_a_command_takes_it_without_an_equals_sign() {
    let long = "\n".repeat(200);
    for command in [
        "curl -H 'Authorization: token S' a",
        "curl -s -u admin:S a",
        "curl a --user 'admin:S'",
        "docker login -u me --password S",
        "kubectl --token \"S\" get pods",
        "mysqldump -P3306 -uroot -pS db",
        "mariadb -pS db",
        "sshpass -p S ssh a",
        "curl -H 'Authorization: Basic S' a",
        "aws configure set aws_session_token S",
        "aws configure set aws_secret_access_key S",
        "alter user a password 'S'",
        "create user a identified by 'S'",
        "Create User a Identified By 'S'",
        "Alter Role a With Password 'S'",
        "a --accessToken S --apiKey S",
        "a --useToken --password S",
        "a --no-password \\\n --token S",
        "mysql -e \"alter user a identified by 'S'\" \\\n -uroot -pS",
        "curl a --proxy-password S -u admin:$PW",
        "curl \\\n  -s \\\r\n  -u admin:S \\\n  a",
        "mysql -u root \\\n  -pS shop",
        "a --password \\\n S",
        "docker login -u me -p S registry.example.com",
        "helm registry login a -p 'S'",
        "redis-cli -h $(sshpass -p S ssh a cat b) -a S flushall",
        "docker login -pS; <db.password type='a'>S</db.password>",
        "<server><password>S</password><apiKey>S</apiKey></server>",
        "token := \"S\"",
        "['password' => 'S']",
    ] {
        for (secret, after) in [("Zq7Zq7Zq7Zq7Zq7Zq7", ""), ("Zq7Zq7/Zq7Zq7/Zq7Zq7", &long)] {
            let [text, masked] = [secret, "[REDACTED]"].map(|it| command.replace('S', it) + after);
            assert_eq!(detect::Masking::Whole.text(&text), masked);
        }
    }
    for (before, secret) in [
        ("ENV AWS_SECRET_ACCESS_KEY ", "Zq7Zq7/Zq7Zq7/Zq7Zq7"),
        ("a --token ", "123456789:AAHZq7Zq7Xk2Lm9Pw4"),
        ("DB_PASSWORD_PROD=", "Zq7Zq7Zq7Zq7Zq7Zq7"),
        ("SECRET_KEY_BASE=", "Zq7Zq7Zq7Zq7Zq7Zq7"),
        ("MYSQL_PWD=", "hunter2"),
        ("aws configure set aws_session_token ", "Zq7Zq7Zq7.Zq7Zq7Zq7"),
        ("DB_PASS=", "hunter2"),
        ("a --Password ", "Hun/ter2:x9"),
        ("mysql -uroot -p", "supersecret"),
        ("mysql -uroot -p", "12345678"),
    ] {
        let text = format!("{before}{secret}");
        assert_eq!(detect::Masking::Whole.text(&text), format!("{before}[REDACTED]"));
    }
    for command in [
        "docker login --password-stdin registry",
        "psql --password --dbname orders",
        "psql --password orders_prod; dropdb --no-password shop2024",
        "rm -r -- --password /srv/shop1",
        "grep AWS_SECRET_ACCESS_KEY .env.production; echo aws_secret_access_key variable",
        "docker run --name mysql -p0.0.0.0:3306:3306 a; mvn -pl mysql -Pproduction",
        "read -p 'password ' a; rm -r b; echo 'done'",
        "docker run --name mysql -p3306:3306/tcp a; psql --password postgres://Host1/db",
        "find /var/lib/mysql -type f -print0",
        "mysql -p\"$PASSWORD\" orders; mkdir -pv folder",
        "kubectl create secret generic a --secret db-credentials",
        "docker run -u nobody:nogroup a",
        "cargo test login -p accounts; docker login a; mkdir -p folder1",
        "<token>IDENTIFIER</token><password>${env.PASSWORD}</password>",
        "users.map(password => password.length)",
    ] {
        assert_eq!(detect::Masking::Whole.text(command), command);
    }
}

const PIECES: &[&str] = &[
    "4111",
    "1111",
    " ",
    "-",
    "\u{a0}",
    "123",
    "456",
    "782",
    "51",
    "2123",
    "45670",
    "1",
    "tfn",
    "é",
    "🛑",
    "@",
    "a",
    ".",
    "com",
    "://",
    ":",
    "password",
    "=",
    "\"",
    "'",
    "Bearer ",
    "--password ",
    "%20",
    "\x1b[1m",
    "0123456789abcdef",
    "-----BEGIN PRIVATE KEY-----",
    "\n",
    "[REDACTED]",
];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_text_breaks_a_detector_or_its_masking(key in pieces(PIECES, 6), text in pieces(PIECES, 16)) {
        let params = json!({key: [text]});
        let texts = texts(Some(&params));
        let found: Vec<_> = BuiltinDetector::ALL.iter().flat_map(|detector| detector.find(&texts)).collect();
        for finding in &found {
            prop_assert!(texts[finding.text].text.get(finding.bytes.clone()).is_some_and(|value| !value.is_empty()));
        }
        let masked = detect::Masks::default().with(&found).apply(&params);
        prop_assert_eq!(masked == params, found.is_empty());
    }
}

#[test]
fn a_number_is_labelled_by_what_its_key_belongs_to() {
    let is_labelled = |params: Value| {
        let found = BuiltinDetector::PaymentCard.find(&texts(Some(&params)));
        assert_eq!(found.len(), 1, "{params}");
        found[0].is_labelled
    };
    let number = "4242424242424242";
    for params in [
        json!({"card": {"name": "A. Holder", "number": number}}),
        json!({"creditCards": [{"Number": 4_242_424_242_424_242_u64}]}),
        json!({"fields": [{"name": "card_number", "value": number}]}),
        json!({"card_number": {"value": number}}),
        json!({"card": {"name": "A. Holder", "value": number}}),
        json!({"element": "Card number", "ref": "e1", "text": number}),
        json!({"selector": "#card-number", "value": number}),
        json!({"name": "card_number", "label": "Your number", "value": number}),
        json!({"cc_nbr": number}),
        json!({"ccNum": number}),
        json!({"PAN": number}),
        json!({"body": format!("amount=1&cc={number}")}),
    ] {
        assert!(is_labelled(params.clone()), "{params}");
    }
    for params in [
        json!({"order": {"number": number}}),
        json!({"payment": {"order_id": number}}),
        json!({"span": number}),
        json!({"body": format!("Cc: bob\nOrder {number}")}),
        json!({"account": number}),
        json!({"log": format!("commit 1cc2 took {number}")}),
    ] {
        assert!(!is_labelled(params.clone()), "{params}");
    }
}

#[test]
fn approvers_see_a_password_only_where_it_is_what_the_action_runs_or_touches() {
    let shown = |command: Value| {
        let params = json!({"command": command});
        let facts = facts(json!({"kind": "shell", "target": "cwd:/w", "params_redacted": params}));
        facts.masked_for_approvers(&params).1["command"].take()
    };
    for command in [
        "PASSWORD= mkfs.ext4 /dev/sda",
        "PASSWORD= mkfs.ext4$none /dev/sda",
        "PASSWORD=mkfs.ext4; $PASSWORD /dev/sda",
        "env -u --password Wipe2",
        "env -u --token bin/Wipe2-all-disks",
        "PASSWORD= timeout 5 env -u --password Wipe2all",
        "rm -rf /tmp/password=a/../../etc",
        "rm -rf -- --password Accounts",
        "kubectl delete ns password: production",
        "curl password= evil.example",
        "PASSWORD= /proc/1/root//////////////////////sbin/reboot",
        "dropdb --password orders_2024",
        "sudo dropdb --password Orders$N",
        "redis-cli --user -a FLUSHALL",
        "git branch -D -- --password Release2",
        "env -u --password Wipe2all; if",
    ] {
        assert_eq!(shown(command.into()), command);
    }
    for command in [
        "mysql -p§ orders",
        "wget --password § https://example.com",
        "curl -u me:§ https://example.com",
        "sshpass -p § ssh db",
        "PGPASSWORD=§ psql",
        "PASSWORD=§; deploy --password \"$PASSWORD\"",
        "cat > db.ini <<END\npassword= §\nEND",
        "psql -c \"ALTER USER a PASSWORD '§'\"",
        "mysql -p§; PASSWORD= mkfs.ext4",
        "cat <<password=§\npassword=§\nPASSWORD= reboot",
        "PGPASSWORD=§ psql; if",
        "sudo docker login -u me -p §",
        "docker exec cache redis-cli -a § flushall",
        "az login -u me -p §",
        "helm registry login r.example -u me -p §",
        "curl --variable password=§ https://example.com",
        "PASSWORD=§; zip --password $PASSWORD a.zip a",
    ] {
        let [command, masked] = ["Hunter22", "[REDACTED]"].map(|it| command.replace('§', it));
        assert_eq!(shown(command.into()), masked);
    }
    assert_eq!(shown(json!(["wget", "--password", "Hunter22"]))[2], "[REDACTED]");
    assert_eq!(shown(json!(["env", "-u", "--password", "Wipe2all"]))[3], "Wipe2all");
    assert_eq!(shown("TOKEN= Zq7Zq7Zq7Zq7Zq7Zq7".into()), "TOKEN= [REDACTED]");

    let in_target = facts(json!({"kind": "shell", "target": "PASSWORD= reboot; mysql -pHunter22"}));
    let (target, _) = in_target.masked_for_approvers(&Value::Null);
    assert_eq!(target, "PASSWORD= reboot; mysql -p[REDACTED]");
    // serde_json gives this key a meaning of its own when it reads a value.
    let odd = json!({"$serde_json::private::RawValue": "{}", "command": "reboot"});
    assert_eq!(in_target.masked_for_approvers(&odd).1, odd);
}

#[test]
fn keys_of_openrouter_and_docker_hub_are_known_by_their_format() {
    for (prefix, category) in [("sk-or-v1-", "model_api_key"), ("dckr_pat_", "package_token")] {
        let key = json!(format!("{prefix}{}", "7f3a".repeat(8)));
        let found = BuiltinDetector::Credentials.find(&texts(Some(&key)));
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it.category)), [category]);
    }
}
