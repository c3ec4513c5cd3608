//! What an agent wrote is shown whole, and stays text.

use kuberein_e2e::*;
use serde_json::json;

use crate::site::{Site, asks_leads};

fn markup(field: &str) -> String {
    format!(
        "\"'></code></pre></title><img src=/x class=injected><script class=injected>document.title='{field}'</script>"
    )
}

#[test]
fn markup_in_every_field_stays_text_and_each_kind_of_action_is_readable() {
    let rules = [
        asks_leads("SHOP-001", "*injected*", "Somebody must look.", json!({})),
        asks_leads("SHOP-002", "bash", "Resetting the database needs a lead.", json!({})),
        asks_leads("SHOP-003", "k8s.update.*", "Changing a workload needs a lead.", json!({})),
    ];
    let site = Site::open(&rules);
    let Site { browser, office: Office { cluster, .. }, .. } = &site;
    let fields = ["name", "target", "method", "intent", "summary", "value", "command", "reason"];
    let [name, target, method, intent, summary, value, command, reason] = fields.map(markup);
    let params = json!({"<i class=injected>": value, "command": command, "to": "safe\u{202e}live\u{200b}", "long": "w".repeat(300)});
    let page = site.request(&json!({
        "action": {"kind": "http", "name": name, "target": target, "method": method, "params_redacted": params},
        "context": {"intent": intent, "summary": summary},
    }));
    let assert_inert = || assert_eq!(browser.texts(".injected, main script, main img"), [""; 0]);

    site.sign_in("lee", &page);
    browser.fill("#deny textarea", &reason);
    browser.click("#deny button");
    let shown = browser.await_text("The action does not go ahead");
    for field in fields {
        assert!(shown.to_lowercase().contains(&markup(field)), "{field}: {shown}");
    }
    assert!(shown.contains("<i class=injected>"));
    assert_eq!(browser.texts("mark"), ["U+202E", "U+200B"]);
    assert_inert();
    browser.photograph("request-markup");

    // This one reaches the list by an update, and not with the page.
    site.visit("/");
    site.request(&json!({"action": {"kind": "http", "name": markup("later"), "target": target}}));
    browser.await_text("title='later'");
    assert_inert();

    let script = "set -e\ncd /srv/shop\n\npsql \"$DATABASE_URL\" -c 'TRUNCATE orders_staging'\nfor file in seeds/*.sql; do\n\tpsql \"$DATABASE_URL\" -f \"$file\"\ndone";
    let params = json!({"command": script, "timeout": 120});
    site.visit(&site.request(&json!({"action": {"kind": "shell", "name": "bash", "target": "cwd:/srv/shop", "params_redacted": params}})));
    assert_eq!(browser.texts(".code span").join("\n"), script);
    browser.photograph("request-command");

    cluster.kubectl("create deployment web --image shop/web:1.4 --replicas 3 -n shop");
    cluster.kubectl("set env deployment/web -n shop DB_PASSWORD=hunter2hunter2");
    cluster.kubectl(
        "create rolebinding agent -n shop --clusterrole cluster-admin --serviceaccount shop:bot",
    );
    let patch = r#"{"spec":{"replicas":5,"template":{"spec":{"containers":[{"name":"web","image":"shop/web:<b>2</b>"}]}}}}"#;
    let update = |more| {
        cluster.try_kubectl(
            &format!(
                "patch deployment web -n shop -p {patch} --as system:serviceaccount:shop:bot{more}"
            ),
            "",
        )
    };
    eventually(
        || update(" --dry-run=server"),
        |it| it.as_ref().is_err_and(|it| it.contains("SHOP-003")),
    )
    .unwrap_err();
    site.visit(&format!("/approvals/shop/{}", approval_named_in(&update("").unwrap_err())));
    let lines =
        |class| browser.texts(class).iter().map(|it| it.trim().to_owned()).collect::<Vec<_>>();
    assert_eq!(lines(".removed"), ["replicas: 3", "image: shop/web:1.4"]);
    assert_eq!(lines(".added"), ["replicas: 5", "image: shop/web:<b>2</b>"]);
    assert!(!cluster.kubectl("get kapp -n shop -o json").contains("hunter2"));
    browser.photograph("request-update");
    browser.click("#approve button");
    eventually(|| update(""), Result::is_ok).unwrap();

    site.sign_in("ops", "/overview");
    eventually(
        || {
            site.visit("/overview");
            browser.text()
        },
        |it| it.contains("<img src=/x class=injected>"),
    );
    assert_inert();
    site.visit("/rules?namespace=shop&service_account=%22%3E%3Cimg+class%3Dinjected%3E");
    browser.await_text("is not a name that Kubernetes allows");
    assert_inert();
}
