//! Who may decide, and what comes of it.

use kuberein_e2e::*;
use reqwest::Method;
use serde_json::{Value, json};

use crate::chromium::{ENTER, TAB};
use crate::site::{Site, asks_leads, assert_refused, user_name};

fn refund(order: u32) -> Value {
    let params = json!({"order": format!("A-{order}"), "amount": 480, "currency": "AUD", "customer": {"id": "20931", "tier": "gold"}});
    json!({
        "action": {"kind": "mcp_tool", "name": "payments.refund", "target": "mcp:payments", "params_redacted": params},
        "context": {"intent": "The parcel came damaged, and the customer has sent photos."},
    })
}

fn refunds(terms: Value) -> Value {
    asks_leads("SHOP-001", "payments.refund", "A refund above 100 needs a lead's approval.", terms)
}

#[test]
fn a_lead_signs_in_and_decides_and_the_waiting_agent_hears_of_it() {
    let brief = asks_leads(
        "SHOP-002",
        "orders.cancel",
        "Cancelling needs a lead.",
        json!({"timeout": "3s"}),
    );
    let site = Site::open(&[refunds(json!({})), brief]);
    let (browser, agent) = (&site.browser, &site.office.agents[1]);
    site.sign_in("lee", "/");
    browser.await_text("Nothing is waiting for you");
    browser.photograph("approvals-empty");

    // The list is not reloaded, and the mouse is not used.
    let page = site.request(&refund(1));
    browser.await_text("payments.refund");
    assert_eq!(browser.eval("document.title"), "(1) Approvals · Kuberein");
    let go_to = |selector: &str| {
        let is_there =
            || browser.eval(&format!("document.activeElement.matches({selector:?})")) == true;
        assert!(
            (0..20).any(|_| is_there() || {
                browser.press(TAB);
                false
            }),
            "{selector}"
        );
        browser.press(ENTER);
    };
    go_to(".requests a");
    let shown = browser.await_text("Who must agree");
    for words in [
        "shop/bot",
        "came damaged",
        "SHOP-001: A refund above 100",
        "expires in 14 min",
        "One of oidc:shop-leads",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    assert_eq!(
        browser.texts("tbody tr")[..3],
        ["amount\t480", "currency\tAUD", "customer.id\t\"20931\""]
    );
    browser.photograph("request");
    let poll = format!("/v1/approvals/{}?wait=25s", page.rsplit('/').next().unwrap());
    std::thread::scope(|threads| {
        let waiting = threads
            .spawn(|| eventually(|| agent.get(&poll).json["status"].clone(), |it| it != "pending"));
        go_to("#approve button");
        assert_eq!(waiting.join().unwrap(), "approved");
    });
    let decision =
        json!({"verdict": "approve", "by": user_name("lee"), "groups": ["oidc:shop-leads"]});
    assert_eq!(site.approval(&page)["spec"]["decisions"], json!({"platform": decision}));
    assert_eq!(agent.propose(&refund(1)).decision(), "ALLOW");
    browser.await_text("The agent has gone ahead");
    browser.photograph("request-approved");
    assert_refused(site.approving(&page, &[]), 409, "already used");

    site.visit(&site.request(&refund(2)));
    browser.click("option[value='5m']");
    browser.click("#approve button");
    browser.await_text("may repeat this action for 5 min");
    for _ in 0..2 {
        eventually(|| agent.propose(&refund(2)), |reply| reply.decision() == "ALLOW");
    }

    let page = site.request(&refund(3));
    site.visit(&page);
    assert_refused(site.approving(&page, &[("verdict", "deny")]), 400, "Give a reason");
    assert_refused(site.approving(&page, &[("window", "2h")]), 400, "do not allow that window");
    browser.fill("#deny textarea", "Wrong customer.");
    browser.click("#deny button");
    browser.await_text("The action does not go ahead");
    assert!(
        agent.await_hits(&refund(3), &["KR-APR-001", "SHOP-001"]).text.contains("Wrong customer.")
    );

    let page = site.request(&action("orders.cancel"));
    site.visit(&page);
    browser.await_text("It was not decided in time");
    assert_eq!(browser.texts("main form"), [""; 0]);
    browser.photograph("request-expired");
    assert_refused(site.approving(&page, &[]), 409, "already expired");

    site.request(&refund(4));
    site.request(&refund(5));
    site.visit("/");
    eventually(
        || browser.texts(".requests .badge"),
        |it| {
            it.len() == 6
                && it[2].ends_with("min left")
                && it[3..] == ["Expired", "Denied", "Approved"]
        },
    );
    browser.photograph("approvals");
    browser.click(".person button");
    browser.await_text("Signed out");
    browser.photograph("signed-out");
    assert_refused(
        site.call(Method::GET, "/live").header("cookie", browser.cookies()),
        403,
        "not signed in",
    );
}

#[test]
fn it_takes_two_people_of_the_right_group_and_neither_the_requester_nor_an_agent() {
    let site = Site::open(&[refunds(json!({"count": 2}))]);
    let Site { browser, office: Office { cluster, agents, .. }, .. } = &site;
    cluster.kubectl("create rolebinding attended -n shop --clusterrole kuberein-attended --serviceaccount shop:bot");
    let token = cluster.kubectl("create token bot -n shop --audience kuberein");
    let pat = run(&mut command("sha256sum"), &user_name("pat"))[..64].to_owned();
    let proposal = with(refund(1), json!({"principal": {"human_hash": pat}}));
    let attended = agents[0].with_token(Some(token.trim()));
    let page = format!("/approvals/shop/{}", attended.propose(&proposal).approval_id());
    assert_eq!(site.approval(&page)["spec"]["request"]["human_hash"], pat);

    let as_agent = |method| site.call(method, &page).bearer_auth(token.trim());
    let sent_on = as_agent(Method::GET).send().unwrap();
    assert!(sent_on.headers()["location"].to_str().unwrap().starts_with(&site.issuer));
    assert_refused(as_agent(Method::POST), 401, "not signed in");
    assert_refused(site.call(Method::GET, "/live").bearer_auth(token.trim()), 401, "not signed in");
    assert_refused(site.call(Method::GET, "/callback?state=a&code=b"), 400, "Not signed in");

    site.sign_in("eve", &page);
    assert!(!browser.await_text("You are oidc:eve@example.com, in oidc:cooks.").contains("refund"));
    browser.photograph("no-such-request");
    assert_refused(site.approving(&page, &[]), 404, "No such request");
    for (path, words) in [
        ("/", "Nothing is waiting"),
        ("/overview", "Not for you"),
        ("/rules?namespace=shop", "Not for you"),
    ] {
        site.visit(path);
        assert!(!browser.await_text(words).contains("shop"));
    }

    site.sign_in("pat", &page);
    browser.await_text("You are attending this agent");
    assert_eq!(browser.texts("main button"), ["Deny"]);
    assert_refused(site.approving(&page, &[]), 403, "You are attending this agent");

    site.sign_in("lee", &page);
    assert_refused(site.approving(&page, &[("form_token", "guess")]), 403, "Nothing was done");
    assert_refused(
        site.approving(&page, &[]).header("sec-fetch-site", "same-site"),
        403,
        "Nothing was done",
    );
    assert_refused(
        site.approving(&page, &[("uid", "earlier")]),
        409,
        "not the request that you were shown",
    );
    assert_eq!(site.approval(&page)["spec"]["decisions"], Value::Null);
    let answer = site.approving(&page, &[]).send().unwrap();
    assert_eq!(answer.status(), 303);
    assert!(
        answer.headers()["content-security-policy"]
            .to_str()
            .unwrap()
            .contains("frame-ancestors 'none'")
    );
    browser.await_text("You have approved. It now waits for somebody else");
    browser.photograph("request-half-approved");
    assert_refused(site.approving(&page, &[]), 403, "needs different people");
    assert_eq!(attended.propose(&proposal).decision(), "REQUIRE_APPROVAL");

    site.sign_in("kim", &page);
    browser.click("#approve button");
    browser.await_text("The agent may go ahead once");
    eventually(|| attended.propose(&proposal), |reply| reply.decision() == "ALLOW");

    let cookies = browser.cookies();
    let news =
        || site.call(Method::GET, "/live").header("cookie", &cookies).send().unwrap().status();
    assert_eq!(news(), 200);
    cluster.kubectl("delete secret kuberein-session-key -n kuberein-system");
    eventually(news, |status| *status == 401);
}
