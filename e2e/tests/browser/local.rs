//! The console on a person's own machine.

use kuberein_e2e::*;
use serde_json::json;

use crate::chromium::Browser;
use crate::site::assert_refused;

#[test]
fn it_acts_as_the_kubeconfigs_user_for_whoever_has_its_link() {
    let office = Office::open(&[asks("TOP-001", "run", json!({"approvers": ["leads"]}))], &[]);
    let start = |flags: &str| {
        let console =
            Daemon::start(office.cluster.aim(kuberein()).arg("console").args(flags.split(' ')));
        let link = || {
            console.log().lines().find(|it| it.starts_with("http://127.0.0.1:")).map(str::to_owned)
        };
        (eventually(link, Option::is_some).unwrap(), console)
    };
    let id = office.agents[0].propose(&action("run")).approval_id().to_owned();
    let browser = Browser::start();

    let (link, _console) = start("--as lee --as-group leads");
    browser.open(&link);
    browser.await_text("Start the console with -n");

    let (link, _console) = start(
        "-n shop --as system:serviceaccount:shop:bot --as-group leads --as-group system:authenticated",
    );
    browser.open(&format!("{link}approvals/shop/{id}"));
    browser.await_text("A ServiceAccount may not decide");

    let (link, console) = start("-n shop --as lee --as-group leads");
    let origin = format!("http://{}", console.address("people"));
    for path in
        ["/", "/overview", &format!("/approvals/shop/{id}"), &format!("/{}/", "0".repeat(32))]
    {
        assert_refused(
            http_client(None).get(format!("{origin}{path}")),
            401,
            "Open the whole link",
        );
    }
    browser.open(&link);
    browser.click(".requests a");
    browser.click("#approve button");
    browser.await_text("The agent may go ahead once");
    let decisions = office.cluster.get(&format!("kapp {id} -n shop"))["spec"]["decisions"].clone();
    assert_eq!(decisions, json!({"platform": {"verdict": "approve", "by": "lee"}}));
    assert_eq!(browser.cookies(), "");
    drop(console);
    browser.await_text("no longer up to date");

    let open_to_all =
        try_run(office.cluster.aim(kuberein()).args(["console", "--listen", "0.0.0.0:0"]), "");
    assert!(open_to_all.unwrap_err().contains("listens only on loopback"));
}
