//! One HTTP/1.0 exchange on loopback, with exactly the headers that are given.

use std::io::Write;
use std::net::TcpStream;

pub struct Answer {
    pub status: u16,
    head: String,
    pub body: String,
}

pub fn request(port: u16, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let host = [("Host", "localhost")].into_iter().filter(|_| headers.iter().all(|(name, _)| *name != "Host"));
    let headers: String =
        headers.iter().copied().chain(host).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream
        .write_all(
            format!("{method} {path} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )
        .unwrap();
    let answer = std::io::read_to_string(stream).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    Answer { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }
}
