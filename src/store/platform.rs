//! Unix only: all that Countersign asks of the operating system beyond the portable standard library.

#[cfg(not(unix))]
compile_error!("Countersign needs a Unix system; `src/store/platform.rs` is the one file to port");

use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::Path;

/// The file that is a process's terminal, whatever its standard input is.
pub const TERMINAL: &str = "/dev/tty";

/// For a new file, before the umask.
pub fn permissions(private: bool) -> Permissions {
    Permissions::from_mode(if private { 0o600 } else { 0o666 })
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn is_open_to_others(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.mode() & 0o077 != 0
}

/// Makes the names in a folder durable.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Holds off every other caller until the result is dropped or the process ends.
pub fn lock_folder(path: &Path) -> io::Result<File> {
    let folder = File::open(path)?;
    folder.lock()?;
    Ok(folder)
}

/// Differs once a path names another file.
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// Differs once a file has been written or replaced. No program can set the change time back.
pub fn stamp(metadata: &Metadata) -> String {
    format!("{:?} {} {}.{}", identity(metadata), metadata.size(), metadata.ctime(), metadata.ctime_nsec())
}

pub fn connect_to_agent(socket: &Path) -> io::Result<impl Read + Write + use<>> {
    UnixStream::connect(socket)
}
