//! Two replicas of the console, with the chart's own flags and rights, and the provider that they trust.

use kuberein_e2e::*;
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use crate::chromium::Browser;

/// Each person's groups, as the provider has them. In Kubernetes' terms each name gains `oidc:`.
const PEOPLE: [(&str, &[&str]); 5] = [
    ("lee", &["shop-leads", "staff"]),
    ("kim", &["shop-leads"]),
    ("pat", &["shop-leads"]),
    ("eve", &["cooks"]),
    ("ops", &["platform"]),
];

pub struct Site {
    pub browser: Browser,
    /// That of each replica. The first is the console's `url`.
    pub urls: [String; 2],
    pub issuer: String,
    _replicas: [Daemon; 2],
    _provider: Daemon,
    pub office: Office,
}

pub fn user_name(person: &str) -> String {
    format!("oidc:{person}@example.com")
}

/// A rule that asks the shop's leads about the actions with this name.
pub fn asks_leads(rule_id: &str, action: &str, message: &str, terms: Value) -> Value {
    let rule = asks(rule_id, action, with(json!({"approvers": ["oidc:shop-leads"]}), terms));
    with(rule, json!({"name": message.trim_end_matches('.'), "message": message}))
}

impl Site {
    pub fn open(rules: &[Value]) -> Self {
        let [provider_port, ports @ ..] = [(); 3].map(|()| free_port());
        let mut provider = command("python");
        provider.args([
            "-B",
            "-m",
            "oidc_provider_mock",
            "--require-nonce=true",
            &format!("--port={provider_port}"),
        ]);
        for (person, groups) in PEOPLE {
            let claims =
                json!({"sub": person, "email": format!("{person}@example.com"), "groups": groups});
            provider.arg(format!("--user-claims={claims}"));
        }
        let provider = Daemon::start(&mut provider);
        // Another host than the console's, so that the way back is a visit from another site.
        let issuer = format!("http://localhost:{provider_port}");
        let urls = ports.map(|port| format!("http://127.0.0.1:{port}"));

        let office = Office::open(rules, &[]);
        let Office { cluster, replicas, .. } = &office;
        // The console must get by on what the chart gives it.
        cluster.kubectl("delete rolebinding all -n shop");
        let oidc = json!({"issuerUrl": issuer, "clientId": "kuberein", "secretName": "oidc", "usernamePrefix": "oidc:", "groupsPrefix": "oidc:"});
        let console = json!({"enabled": true, "url": urls[0], "oidc": oidc, "overviewGroups": ["oidc:platform"]});
        let values = [
            "--set-json",
            &format!("console={console}"),
            "--set",
            "agents.serviceAccounts={shop/bot}",
        ];
        cluster.register(&replicas[0], &values);
        let rendered = chart(&[&["-s", "templates/console.yaml"], &values[..]].concat());
        let flags = cluster.kubectl_with(
            "create --dry-run=client -o jsonpath={.spec.template.spec.containers[0].args} -f -",
            &rendered,
        );
        let secret = cluster.path("client-secret");
        std::fs::write(&secret, "s3cret\n").unwrap();
        let replicas = ports.map(|port| {
            let own = |flag: String| {
                flag.replace("0.0.0.0:8080", &port.to_string())
                    .replace("0.0.0.0:8081", "0")
                    .replace("/client/client-secret", secret.to_str().unwrap())
            };
            let mut console = cluster.aim(kuberein());
            console.args(serde_json::from_str::<Vec<String>>(&flags).unwrap().into_iter().map(own));
            Daemon::start(
                console.arg("--as=system:serviceaccount:kuberein-system:kuberein-console"),
            )
        });
        let browser = Browser::start();
        for replica in &replicas {
            let ready = format!("http://{}/readyz", replica.address("probes"));
            eventually(|| http_client(None).get(&ready).send().unwrap().status(), |it| *it == 200);
        }
        await_port(provider_port);
        Self { browser, urls, issuer, _replicas: replicas, _provider: provider, office }
    }

    /// Follows a link as somebody who is not signed in yet. It begins at one replica, and ends at the other.
    pub fn sign_in(&self, person: &str, path: &str) {
        self.browser.open("about:blank");
        self.browser.forget_cookies();
        self.browser.open(&format!("{}{path}", self.urls[1]));
        self.browser.click(&format!("button[value={person}]"));
        self.browser.await_text(&user_name(person));
    }

    pub fn visit(&self, path: &str) {
        self.browser.open(&format!("{}{path}", self.urls[0]));
    }

    /// Has the agent ask, and returns the path of the request's page.
    pub fn request(&self, proposal: &Value) -> String {
        let reply = self.office.agents[0].propose(proposal);
        assert_eq!(reply.json["approval"]["status"], "pending", "{}", reply.text);
        format!("/approvals/shop/{}", reply.approval_id())
    }

    pub fn approval(&self, page: &str) -> Value {
        self.office.cluster.get(&format!("kapp {} -n shop", page.rsplit('/').next().unwrap()))
    }

    /// The form that approves, as the browser's person would send it, whether or not they are shown one.
    pub fn approving(&self, page: &str, changes: &[(&str, &str)]) -> RequestBuilder {
        let (token, approval) = (
            self.browser.eval("document.querySelector('[name=form_token]').value"),
            self.approval(page),
        );
        let mut fields = std::collections::BTreeMap::from([
            ("form_token", text(&token)),
            ("uid", text(&approval["metadata"]["uid"])),
            ("verdict", "approve"),
        ]);
        fields.extend(changes.iter().copied());
        let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
        (self.call(reqwest::Method::POST, page))
            .header("content-type", "application/x-www-form-urlencoded")
            .header("cookie", self.browser.cookies())
            .body(fields.join("&"))
    }

    /// To the second replica, with no session. No redirect is followed.
    pub fn call(&self, method: reqwest::Method, path: &str) -> RequestBuilder {
        let client =
            client_builder(None).redirect(reqwest::redirect::Policy::none()).build().unwrap();
        client.request(method, format!("{}{path}", self.urls[1]))
    }
}

#[track_caller]
pub fn assert_refused(request: RequestBuilder, status: u16, words: &str) {
    let response: Response = request.send().unwrap();
    let (actual, page) = (response.status(), response.text().unwrap());
    assert!(actual == status && page.contains(words), "{actual}: {page}");
}
