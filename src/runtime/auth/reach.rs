//! How far inwards a server's metadata may point: no further than the server itself lies.

use std::net::IpAddr;

use rmcp::transport::auth::OAuthAddressPolicy;
use tokio::net::lookup_host;
use url::{Host, Url};

/// Where the server that the user named is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NetworkReach {
    Public,

    /// A company's network, or a VPN.
    Private,

    Loopback,
}

impl NetworkReach {
    pub async fn of(url: &Url) -> Self {
        Self::of_addresses(&addresses_of(url).await)
    }

    /// One public address makes it public, or anyone could add a private one to their own name.
    fn of_addresses(addresses: &[IpAddr]) -> Self {
        let is_private = |address: &IpAddr| Self::Private.allows(*address);

        if addresses.is_empty() || addresses.iter().any(|it| Self::Public.allows(*it)) {
            Self::Public
        } else if addresses.iter().all(IpAddr::is_loopback) {
            Self::Loopback
        } else if addresses.iter().all(is_private) {
            Self::Private
        } else {
            Self::Public
        }
    }

    pub async fn covers(self, url: &Url) -> bool {
        let addresses = addresses_of(url).await;
        addresses.into_iter().all(|address| self.allows(address))
    }

    /// rmcp knows the reserved ranges, and tells its policies apart by a server's URL.
    fn allows(self, address: IpAddr) -> bool {
        let Ok(anywhere) = Url::parse("https://example.com") else {
            return false;
        };
        let policy = OAuthAddressPolicy::new(&anywhere);

        match self {
            Self::Public => policy.allows_resolved_ip(address),
            Self::Private => policy
                .allowing_private_addresses()
                .allows_resolved_ip(address),
            Self::Loopback => address.is_loopback() || Self::Private.allows(address),
        }
    }
}

/// Behind a proxy a name may not resolve here, and then it is not dialled from here either.
async fn addresses_of(url: &Url) -> Vec<IpAddr> {
    match url.host() {
        Some(Host::Ipv4(address)) => vec![address.into()],
        Some(Host::Ipv6(address)) => vec![address.into()],
        Some(Host::Domain(name)) => {
            let found = lookup_host((name, 0)).await.into_iter().flatten();
            found.map(|socket| socket.ip()).collect()
        }
        None => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::NetworkReach::{self, Loopback, Private, Public};

    #[test]
    fn a_server_is_private_only_if_all_its_addresses_are() {
        let cases = [
            ("10.0.0.9 fd00::1", Private),
            ("100.101.102.103", Private),
            ("127.0.0.1 ::1", Loopback),
            ("10.0.0.9 93.184.216.34", Public),
            ("169.254.0.1", Public),
            ("", Public),
        ];

        for (written, reach) in cases {
            let addresses =
                Vec::from_iter(written.split_whitespace().map(|it| it.parse().unwrap()));
            assert_eq!(NetworkReach::of_addresses(&addresses), reach, "{written}");
        }
    }

    #[test]
    fn metadata_points_no_further_in_than_its_server() {
        let cases = [
            ("93.184.216.34", [true, true, true]),
            ("192.168.1.1", [false, true, true]),
            ("127.0.0.1", [false, false, true]),
            ("169.254.0.1", [false, false, false]),
        ];

        for (address, expected) in cases {
            let allowed = [Public, Private, Loopback].map(|it| it.allows(address.parse().unwrap()));
            assert_eq!(allowed, expected, "{address}");
        }
    }
}
