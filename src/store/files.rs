//! Reading and writing whole files.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, ErrorKind as Io, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::platform;
use crate::json::{self, Arena, Limit, Value};
use crate::policy::Policy;
use crate::{Error, Result};

/// `-` is standard input, or standard output.
pub fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_dash(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(failed(path))?))
}

/// The file's name for a message.
pub fn name(path: &Path) -> Cow<'_, str> {
    if is_dash(path) { "standard input".into() } else { path.to_string_lossy() }
}

pub fn read_text(path: &Path, limit: Limit) -> Result<String> {
    try_read_text(path, limit)?.map_err(|error| error.at(name(path)))
}

/// The outer error is a file that can't be read; the inner, one that is too large or isn't text.
pub fn try_read_text(path: &Path, limit: Limit) -> Result<Result<String>> {
    let mut bytes = Vec::with_capacity(8192);
    open(path)?.take(limit.bytes as u64 + 1).read_to_end(&mut bytes).map_err(failed(path))?;
    Ok(if bytes.len() > limit.bytes { Err(limit.exceeded()) } else { json::decode(&bytes).map(Cow::into_owned) })
}

pub fn read_json<'a>(path: &Path, limit: Limit, arena: &'a Arena) -> Result<Value<'a>> {
    let text = arena.alloc_str(&read_text(path, limit)?);
    json::parse(text.as_bytes(), limit, arena).map_err(|error| Error::from(error).at(name(path)))
}

pub fn read_policy(path: &Path) -> Result<Policy> {
    Policy::from_text(&read_text(path, Limit::POLICY)?).map_err(|error| error.at(name(path)))
}

/// The files named, and the policies in the folders named, in order of name.
pub fn policy_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_policy = |name: &str| {
        let other = name == "tests.json" || name.ends_with(".tests.json") || name.ends_with(".request.json");
        name.to_ascii_lowercase().ends_with(".json") && !other
    };
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let walk = walkdir::WalkDir::new(path).follow_links(true).into_iter();
        let start = found.len();
        for entry in walk.filter_entry(|entry| {
            entry.depth() == 0 || ![".git", ".countersign"].iter().any(|it| entry.file_name() == *it)
        }) {
            let entry = entry.map_err(|error| Error::unusable(error.to_string()))?;
            if entry.file_type().is_file() && is_policy(&entry.file_name().to_string_lossy()) {
                found.push(entry.into_path());
            }
        }
        found[start..].sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    }
    Ok(found)
}

/// As [`policy_files`], for a command to which finding nothing in one of the paths is no success.
pub fn some_policy_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for path in paths {
        let found = policy_files(std::slice::from_ref(path))?;
        if found.is_empty() {
            return Err(Error::input(format!("{}: there is no policy file in this folder", path.display()))
                .with_help("a policy is a `.json` file, such as `policies/customer-refund/1.0.0/policy.json`"));
        }
        all.extend(found);
    }
    Ok(all)
}

/// All or nothing, and never over an existing file or through a link.
pub fn write_new(path: &Path, text: &str) -> Result<()> {
    create(path, text, false)
}

/// As [`write_new`], and readable only by its owner from the start.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    create(path, text, true)
}

/// All or nothing.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let draft = draft(path, text, false)?;
        if let Ok(old) = fs::metadata(path) {
            if old.permissions().readonly() {
                return Err(Io::PermissionDenied.into());
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.persist(path)?;
        platform::sync_folder(folder_of(path))
    };
    write().map_err(failed(path))
}

/// Fails early where [`write_new`] would fail late, after a question or a long job.
pub fn check_vacant(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(_) => Err(failed(path)(Io::AlreadyExists.into())),
        Err(_) => fs::metadata(folder_of(path)).map(drop).map_err(failed(folder_of(path))),
    }
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(failed(path))
}

/// Names the file, the cause and the fix.
pub fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let (cause, help) = match error.kind() {
            Io::NotFound => ("no such file or folder".into(), "check the path"),
            Io::AlreadyExists => {
                ("it already exists, and is not overwritten".into(), "choose another name, or remove it first")
            }
            Io::IsADirectory => ("it is a folder".into(), "name a file"),
            Io::StorageFull | Io::QuotaExceeded | Io::FileTooLarge => {
                (error.to_string(), "free some space and run this again")
            }
            _ => (error.to_string(), "check its owner and permissions, and that the disk is writable"),
        };
        Error::unusable(cause).at(name(path)).with_help(help)
    }
}

fn create(path: &Path, text: &str, private: bool) -> Result<()> {
    let write = || {
        draft(path, text, private)?.persist_noclobber(path)?;
        platform::sync_folder(folder_of(path))
    };
    write().map_err(failed(path))
}

fn draft(path: &Path, text: &str, private: bool) -> io::Result<NamedTempFile> {
    let mut draft =
        tempfile::Builder::new().permissions(platform::permissions(private)).tempfile_in(folder_of(path))?;
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
