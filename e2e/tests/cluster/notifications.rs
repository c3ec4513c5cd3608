//! Notifications to an endpoint that fails, or asks for patience.

use std::sync::mpsc;
use std::time::{Duration, UNIX_EPOCH};

use kuberein_e2e::*;
use serde_json::json;

/// Opens a request for each action. `refusal` is given each post's action, and may turn the post
/// down. Returns every post as "ACTION STATUS", up to the one that is wanted `last`.
fn posts(
    actions: &[&str],
    last: &str,
    mut refusal: impl FnMut(&str) -> Option<Response> + Send + 'static,
) -> Vec<String> {
    let (log, logged) = mpsc::channel();
    let endpoint = Receiver::answering(move |_, post| {
        let name = text(&post["action"]["name"]);
        let response = refusal(name).unwrap_or(Response::new(200, ""));
        log.send(format!("{name} {}", response.status)).ok().map(|()| response)
    });
    let url = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&url, &endpoint.url).unwrap();
    let rule = asks("TOP-001", "ask.*", json!({"approvers": ["lee"]}));
    let office = Office::open(&[rule], &["--notify-url-file", url.path().to_str().unwrap()]);
    for name in actions {
        assert_eq!(office.agents[0].propose(&action(name)).status, 202);
    }
    let mut posts = Vec::new();
    let look = || {
        posts.extend(logged.try_iter());
        posts.clone()
    };
    eventually(look, |posts| posts.iter().any(|post| post == last))
}

#[test]
fn nothing_is_posted_until_retry_after_has_passed() {
    // A rate limiter that closes for a while at the first post of each action.
    let (mut seen, mut opens) = (Vec::new(), Duration::ZERO);
    let limiter = move |name: &str| {
        let now = UNIX_EPOCH.elapsed().unwrap();
        if now >= opens && !seen.contains(&name.to_owned()) {
            seen.push(name.to_owned());
            opens = Duration::from_secs(now.as_secs() + 4);
        }
        let date = format!("--date=@{}", opens.as_secs());
        let date =
            run(command("date").env("LC_ALL", "C").args(["-u", &date, "+%a, %d %b %Y %T GMT"]), "");
        let header = if name == "ask.date" { date.trim() } else { "4" };
        (now < opens).then(|| Response::new(429, "").with_header("retry-after", header))
    };
    assert_eq!(
        posts(&["ask.seconds", "ask.date"], "ask.date 200", limiter),
        ["ask.seconds 429", "ask.seconds 200", "ask.date 429", "ask.date 200"]
    );
}

#[test]
fn a_failing_post_is_kept_and_holds_up_no_later_one_for_long() {
    let mut failures = 0;
    let refusal = move |name: &str| {
        failures += usize::from(name == "ask.flaky");
        match name {
            "ask.refused" => Some(Response::new(400, "")),
            "ask.flaky" if failures <= 4 => Some(Response::new(503, "")),
            _ => None,
        }
    };
    let mut posts = posts(&["ask.refused", "ask.flaky", "ask.later"], "ask.flaky 200", refusal);
    posts.retain(|post| post != "ask.flaky 503");
    assert_eq!(posts, ["ask.refused 400", "ask.later 200", "ask.flaky 200"]);
}

#[test]
fn each_format_links_to_the_requests_page_in_the_console() {
    let cluster = Cluster::start();
    cluster.guard();
    let _operator = cluster.operator();
    cluster
        .apply(&[cluster_policy("top", &[asks("TOP-001", "ask", json!({"approvers": ["lee"]}))])]);
    cluster.await_reason("kcpol top", "Active");
    for (format, pointer, link) in
        [("json", "/url", "PAGE"), ("slack", "/blocks/6/text/text", "<PAGE|Open the request>")]
    {
        let (endpoint, file) = (Receiver::start(|_| Some(json!({}))), cluster.path("url"));
        std::fs::write(&file, &endpoint.url).unwrap();
        let flags = ["--notify-format", format, "--console-url", "https://approvals.example.com/"];
        let webhook =
            cluster.webhook(&[&flags[..], &["--notify-url-file", file.to_str().unwrap()]].concat());
        webhook.await_ready();
        let reply = cluster.agent(&webhook, "shop", format).propose(&action("ask"));
        let page = format!("https://approvals.example.com/approvals/shop/{}", reply.approval_id());
        let (_, post) = eventually(|| endpoint.requests(), |it| !it.is_empty()).remove(0);
        assert_eq!(post.pointer(pointer), Some(&json!(link.replace("PAGE", &page))), "{post}");
    }
}
