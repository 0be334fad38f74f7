//! One HTTP/1.0 exchange on loopback, with exactly the headers that are given.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use super::{Process, Sandbox};

/// A running `serve --http`.
pub struct HttpGateway {
    pub port: u16,
    pub token_file: String,
    _process: Process,
}

impl Sandbox {
    pub fn http_gateway(&self) -> HttpGateway {
        let mut process = self.spawn(&["serve", "--http", "127.0.0.1:0"]);
        let mut said = BufReader::new(process.0.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);

        let address = said.find(|line| line.starts_with("Serving")).unwrap();
        let (_, port) = address.trim_end_matches("/mcp").rsplit_once(':').unwrap();
        let token_file = said
            .next()
            .unwrap()
            .split_once(" is in ")
            .unwrap()
            .1
            .to_owned();

        HttpGateway {
            port: port.parse().unwrap(),
            token_file,
            _process: process,
        }
    }
}

pub struct Answer {
    pub status: u16,
    head: String,
    pub body: String,
}

pub fn request(
    port: u16,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Answer {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let host = [("Host", "localhost")]
        .into_iter()
        .filter(|_| headers.iter().all(|(name, _)| *name != "Host"));
    let headers: String = headers
        .iter()
        .copied()
        .chain(host)
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect();
    stream
        .write_all(
            format!(
                "{method} {path} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}",
                body.len()
            )
            .as_bytes(),
        )
        .unwrap();
    let answer = std::io::read_to_string(stream).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    Answer {
        status: head[9..12].parse().unwrap(),
        head: head.to_owned(),
        body: body.to_owned(),
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
            .unwrap_or_default()
    }
}
