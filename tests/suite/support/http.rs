//! One HTTP/1.0 exchange on loopback, with exactly the headers that are given.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use super::{Process, Sandbox};

/// A running `serve --http`.
pub struct HttpGateway {
    pub port: u16,
    pub token_file: String,
    _process: Process,
}

/// An HTTP response.
pub struct Answer {
    pub status: u16,

    /// The status line and the headers.
    head: String,
    pub body: String,
}

/// A loopback port that refuses connections, and that nothing else can take meanwhile.
pub struct ClosedPort {
    pub port: u16,
    _listener: TcpListener,
    _client: TcpStream,
}

impl ClosedPort {
    /// The client's end of a connection holds a port without listening on it.
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        Self {
            port: client.local_addr().unwrap().port(),
            _listener: listener,
            _client: client,
        }
    }
}

impl Sandbox {
    pub fn http_gateway(&self) -> HttpGateway {
        let mut process = self.spawn(&["serve", "--http", "127.0.0.1:0"]);
        let stderr = BufReader::new(process.0.stderr.take().unwrap());
        let mut lines = stderr.lines().map(Result::unwrap);

        let url_line = lines.find(|line| line.starts_with("Serving")).unwrap();
        let (_, port) = url_line.trim_end_matches("/mcp").rsplit_once(':').unwrap();

        let token_line = lines.next().unwrap();
        let (_, token_file) = token_line.split_once(" is in ").unwrap();

        HttpGateway {
            port: port.parse().unwrap(),
            token_file: token_file.to_owned(),
            _process: process,
        }
    }
}

/// Adds only `Content-Length`, and `Host` if that is not given.
pub fn request(
    port: u16,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Answer {
    request_bytes(port, method, path, headers, body.as_bytes())
}

pub fn request_bytes(
    port: u16,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Answer {
    let mut message = format!("{method} {path} HTTP/1.0\r\n");
    for (name, value) in headers {
        message += &format!("{name}: {value}\r\n");
    }
    if !headers.iter().any(|(name, _)| *name == "Host") {
        message += "Host: localhost\r\n";
    }
    message += &format!("Content-Length: {}\r\n\r\n", body.len());

    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream
        .write_all(&[message.as_bytes(), body].concat())
        .unwrap();

    Answer::parse(&io::read_to_string(stream).unwrap())
}

impl Answer {
    fn parse(response: &str) -> Self {
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap();
        Self {
            status: status.parse().unwrap(),
            head: head.to_owned(),
            body: body.to_owned(),
        }
    }

    /// The value of a header that must be there.
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        let prefix = format!("{name}: ");
        let value = self
            .head
            .lines()
            .find_map(|line| line.strip_prefix(&prefix));
        value.unwrap_or_else(|| panic!("no {name} header in\n{}", self.head))
    }
}
