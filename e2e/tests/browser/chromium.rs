//! Chromium, driven through WebDriver.

use std::os::unix::fs::MetadataExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kuberein_e2e::*;
use reqwest::Method;
use serde_json::{Value, json};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
const WIDTHS: [(&str, u32); 2] = [("phone", 360), ("desktop", 1100)];

pub struct Browser {
    session: String,
    _driver: Daemon,
}

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Daemon::start(command("chromedriver").arg(format!("--port={port}")));
        await_port(port);
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--hide-scrollbars",
            // The provider's pages name a stylesheet on the internet.
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        ];
        // Chromium refuses to start its sandbox as root.
        flags.extend(
            (std::fs::metadata("/proc/self").unwrap().uid() == 0).then_some("--no-sandbox"),
        );
        let wanted =
            json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let mut browser =
            Self { session: format!("http://127.0.0.1:{port}/session"), _driver: driver };
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("{}/{}", browser.session, text(&session["sessionId"]));
        browser
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// The value of a JavaScript expression. Null while a page is being replaced.
    pub fn eval(&self, expression: &str) -> Value {
        let script = json!({"script": format!("return {expression}"), "args": []});
        self.send(Method::POST, "/execute/sync", script).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        text(&self.eval("document.body.innerText")).to_owned()
    }

    /// Returns all of the page's text once it has these words.
    #[track_caller]
    pub fn await_text(&self, words: &str) -> String {
        eventually(|| self.text(), |text| text.contains(words))
    }

    /// The text of each element that a CSS selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = self
            .eval(&format!("[...document.querySelectorAll({selector:?})].map(it => it.innerText)"));
        serde_json::from_value(all).unwrap_or_default()
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.act_on(selector, "value", json!({"text": text}));
    }

    pub fn press(&self, key: &str) {
        let actions = ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        self.post(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}),
        );
    }

    /// As a `Cookie` header has them.
    pub fn cookies(&self) -> String {
        let all = self.send(Method::GET, "/cookie", Value::Null).unwrap();
        let pair = |it: &Value| format!("{}={}", text(&it["name"]), text(&it["value"]));
        all.as_array().unwrap().iter().map(pair).collect::<Vec<_>>().join("; ")
    }

    pub fn forget_cookies(&self) {
        self.devtools("Network.clearBrowserCookies", json!({}));
    }

    /// Saves the page at each width. It must fit each, and break no rule of its own content policy.
    #[track_caller]
    pub fn photograph(&self, name: &str) {
        let folder = profile_folder().with_file_name("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        for (device, width) in WIDTHS {
            let resize = |height: Value| {
                let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
                self.devtools("Emulation.setDeviceMetricsOverride", metrics);
            };
            resize(400.into());
            resize(self.eval("Math.min(document.documentElement.scrollHeight, 4000)"));
            assert_eq!(
                self.eval("document.documentElement.scrollWidth"),
                width,
                "{name} on a {device}"
            );
            let image = self.devtools("Page.captureScreenshot", json!({}));
            let image = BASE64_STANDARD.decode(text(&image["data"])).unwrap();
            std::fs::write(folder.join(format!("{name}-{device}.png")), image).unwrap();
        }
        assert_eq!(self.eval("[...document.images].every(it => it.naturalWidth)"), true);
        let log = self.post("/se/log", json!({"type": "browser"})).to_string();
        assert!(!log.contains("Content Security Policy") && !log.contains("Uncaught"), "{log}");
    }

    /// A part of the page can be swapped between finding it and using it.
    #[track_caller]
    fn act_on(&self, selector: &str, verb: &str, body: Value) {
        let act = || {
            let found = self.send(
                Method::POST,
                "/element",
                json!({"using": "css selector", "value": selector}),
            )?;
            let id = text(found.as_object().unwrap().values().next().unwrap());
            self.send(Method::POST, &format!("/element/{id}/{verb}"), body.clone())
        };
        eventually(act, Result::is_ok).unwrap();
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": params}))
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.send(Method::POST, path, body).unwrap()
    }

    fn send(&self, method: Method, path: &str, body: Value) -> Result<Value, String> {
        let client = client_builder(None).timeout(None).build().unwrap();
        let request = client.request(method, format!("{}{path}", self.session));
        let request = if body.is_null() { request } else { request.json(&body) };
        let response = request.send().map_err(|error| error.to_string())?;
        let (status, mut answer) = (response.status(), response.json::<Value>().unwrap());
        if status.is_success() {
            Ok(answer["value"].take())
        } else {
            Err(answer["value"]["message"].to_string())
        }
    }
}

impl Drop for Browser {
    /// Killing the driver alone would leave Chromium running.
    fn drop(&mut self) {
        let _ = self.send(Method::DELETE, "", Value::Null);
    }
}
