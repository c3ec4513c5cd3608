//! An HTTP server on loopback that stands in for an administrator's own service.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub struct Receiver {
    pub url: String,
    /// Each request's head and body.
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    fn bytes(&self) -> Vec<u8> {
        let Self { status, headers, body } = self;
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
            body.len()
        );
        [head.as_bytes(), body].concat()
    }
}

impl Receiver {
    /// A request to which `answer` says `None` is left hanging.
    pub fn start(answer: fn(&Value) -> Option<Value>) -> Self {
        Self::answering(move |_, body| answer(body).map(|it| Response::new(200, it.to_string())))
    }

    /// Likewise, but `answer` is given the request's head too, and chooses the whole response.
    pub fn answering(
        mut answer: impl FnMut(&str, &Value) -> Option<Response> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let receiver = Self {
            url: format!("http://{}/", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&receiver.requests);
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for stream in listener.incoming() {
                let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
                while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).unwrap() > 0 {}
                let length = head
                    .to_lowercase()
                    .lines()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let body = length.map_or(Value::Null, |length| {
                    serde_json::from_reader(stream.by_ref().take(length)).unwrap()
                });
                let response = answer(&head, &body);
                requests.lock().unwrap().push((head, body));
                match response {
                    // The client may have gone, as when a test restarts it.
                    Some(response) => drop(stream.get_mut().write_all(&response.bytes())),
                    None => hanging.push(stream),
                }
            }
        });
        receiver
    }

    pub fn requests(&self) -> Vec<(String, Value)> {
        self.requests.lock().unwrap().clone()
    }
}
