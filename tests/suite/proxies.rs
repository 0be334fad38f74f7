//! Reaching a remote server through a SOCKS proxy.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use serde_json::json;

use crate::support::Sandbox;

/// Takes any client without a password, and connects each to the same loopback port.
fn relay(mut client: TcpStream, port: u16) -> io::Result<()> {
    let read = |client: &mut TcpStream, length: usize| {
        let mut bytes = vec![0; length];
        client.read_exact(&mut bytes).map(|()| bytes)
    };

    let greeting = read(&mut client, 2)?;
    read(&mut client, greeting[1].into())?;
    client.write_all(&[5, 0])?;

    // The request ends with a name, whose length comes first, and a port.
    let request = read(&mut client, 5)?;
    read(&mut client, usize::from(request[4]) + 2)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;

    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || io::copy(&mut from, &mut to));
    io::copy(&mut client, &mut server)?;
    server.shutdown(Shutdown::Both)
}

#[test]
fn all_proxy_may_be_a_socks_proxy() {
    let mut sandbox = Sandbox::new();
    let remote = sandbox.remote("");
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.set_env(
        "ALL_PROXY",
        format!("socks5h://{}", proxy.local_addr().unwrap()),
    );

    let port = remote.port;
    thread::spawn(move || {
        for client in proxy.incoming().flatten() {
            thread::spawn(move || relay(client, port));
        }
    });

    let transport = json!({ "type": "streamable-http", "url": "http://behind.invalid/mcp" });
    sandbox.own_servers(json!({ "far": { "transport": transport } }));
    assert_eq!(sandbox.check("far")["status"], "connected");
}
