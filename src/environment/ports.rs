//! Ten ports for each worktree. A file for each ten, in a folder that the whole machine shares, names the worktree
//! that has them. They are free again as soon as that worktree is gone, so a crash leaves nothing to clean up.

use crate::os::{files, platform};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::path::{Path, PathBuf};
use tokio::net::TcpSocket;

pub const VARIABLE: &str = "OFFSHOOT_PORT";
const COUNT: u16 = 10;
/// Above the usual ports of servers, and below those that systems hand out by themselves.
const RANGE: Range<u16> = 12_000..32_760;
/// Others can write in the folder, so a file that starts otherwise is never overwritten.
const HEAD: &str = "offshoot worktree\n";

/// The first of the worktree's ports. It keeps them while it lives, unless the machine has forgotten that.
pub fn claim(worktree: &Path, state: &Path) -> Result<u16> {
    claim_in(&registry()?, worktree, state)
}

fn registry() -> Result<PathBuf> {
    // Not TMPDIR, which differs from shell to shell.
    let folder = platform::socket_places().pop().unwrap_or_default().join("offshoot-ports");
    if fs::create_dir(&folder).is_ok() {
        #[cfg(unix)]
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o1777))?;
    }
    let is_folder = folder.symlink_metadata().is_ok_and(|found| found.is_dir());
    ensure!(is_folder, "it has no ports, since {} cannot be made a folder", folder.display());
    Ok(folder)
}

pub(super) fn claim_in(registry: &Path, worktree: &Path, state: &Path) -> Result<u16> {
    let (own, memory) = (format!("{HEAD}{}", worktree.display()), state.join("port"));
    let last: Option<u16> = fs::read_to_string(&memory).ok().and_then(|port| port.parse().ok());
    let file_for = |port: u16| registry.join(port.to_string());
    // After a restart has emptied the folder, its own servers may be what listens there.
    if let Some(port) = last.filter(|&port| take(&file_for(port), &own, || true).is_some()) {
        return Ok(port);
    }
    let is_unused = |first: u16| (first..first + COUNT).all(|port| !is_listened_on(port));
    let port = RANGE.step_by(COUNT.into()).find(|&port| take(&file_for(port), &own, || is_unused(port)).is_some());
    let port = port.context("it has no ports, since other worktrees have them all")?;
    files::write_unsynced(&memory, port.to_string().as_bytes())?;
    Ok(port)
}

/// macOS and Windows let a socket bind to one address beside a server on all of them, or the other way round. So each
/// is tried. Nothing listens meanwhile, which could make a firewall ask the user.
fn is_listened_on(port: u16) -> bool {
    let addresses: [IpAddr; 4] = [
        Ipv4Addr::LOCALHOST.into(),
        Ipv4Addr::UNSPECIFIED.into(),
        Ipv6Addr::LOCALHOST.into(),
        Ipv6Addr::UNSPECIFIED.into(),
    ];
    let bind = |address: IpAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
        socket?.bind((address, port).into())
    };
    addresses.into_iter().any(|address| bind(address).is_err_and(|error| error.kind() == std::io::ErrorKind::AddrInUse))
}

/// `None` if the ports are another's. So are those whose file belongs to another user, or is being written.
fn take(path: &Path, own: &str, is_unused: impl Fn() -> bool) -> Option<()> {
    let open = || File::options().read(true).write(true).open(path).ok();
    let mut file = match path.symlink_metadata() {
        Ok(found) if found.is_file() && fs::read_to_string(path).is_ok_and(|text| text == own) => return Some(()),
        Ok(found) => found.is_file().then(open)??,
        Err(_) => platform::private_file().read(true).write(true).create_new(true).open(path).ok()?,
    };
    file.try_lock().ok()?;
    let mut text = String::new();
    file.read_to_string(&mut text).ok()?;
    let is_gone = |holder: &str| Path::new(holder).try_exists().is_ok_and(|exists| !exists);
    ((text.is_empty() || text.strip_prefix(HEAD).is_some_and(is_gone)) && is_unused()).then_some(())?;
    file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(own.as_bytes())).ok()
}

#[test]
fn a_server_on_any_address_takes_its_port() {
    for address in ["127.0.0.1:0", "0.0.0.0:0", "[::1]:0", "[::]:0"] {
        match std::net::TcpListener::bind(address) {
            Ok(server) => assert!(is_listened_on(server.local_addr().unwrap().port()), "{address}"),
            Err(error) => assert!(address.starts_with('['), "only IPv6 may be missing: {error}"),
        }
    }
}
