//! All that reaches the terminal passes through here, where hidden characters are made visible.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::Context;
use comfy_table::{ContentArrangement, Table, presets};
use countersign::text::visible;
use serde::Serialize;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

static PIPE_CLOSED: AtomicBool = AtomicBool::new(false);

/// Text for a person, built up and then shown at once.
#[derive(Default)]
pub struct Page(String);

/// Standard output, noting when its reader has gone.
pub struct Stdout;

impl Page {
    pub fn line(&mut self, text: impl Display) {
        self.styled(PLAIN, text);
    }

    pub fn styled(&mut self, style: Style, text: impl Display) {
        _ = writeln!(self.0, "{style}{}{style:#}", visible(&text.to_string()));
    }

    pub fn labelled(&mut self, style: Style, label: impl Display, text: impl Display) {
        _ = write!(self.0, "{style}{}{style:#} ", visible(&label.to_string()));
        self.line(text);
    }

    /// One blank line, unless there is one already or nothing comes before it.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Lines that a renderer has styled, from text that was made visible first.
    pub fn rendered(&mut self, text: &str) {
        self.0.extend([text, "\n"]);
    }

    /// Names and values, indented and lined up.
    pub fn fields(&mut self, fields: impl IntoIterator<Item = (impl Display, impl Display)>) {
        let fields: Vec<(String, String)> =
            fields.into_iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let width = fields.iter().map(|(name, _)| name.chars().count()).filter(|width| *width < 32).max().unwrap_or(0);
        fields.iter().for_each(|(name, value)| self.labelled(DIM, format!("  {name:width$}  "), value));
    }

    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let mut table = Table::new();
        let is_terminal = io::stdout().is_terminal();
        table.load_style(if is_terminal { presets::UTF8_FULL_CONDENSED } else { presets::NOTHING }).set_header(header);
        if is_terminal {
            table.set_content_arrangement(ContentArrangement::Dynamic);
        }
        table.add_rows(rows.into_iter().map(|row| row.map(|cell| visible(&cell).into_owned())));
        self.rendered(&table.trim_fmt());
    }

    pub fn next(&mut self, command: impl Display) {
        self.gap();
        self.labelled(DIM, "Next:", format!("countersign {command}"));
    }

    pub fn print(&self) -> anyhow::Result<()> {
        print_text(&self.coloured_if(AutoStream::choice(&io::stdout())))
    }

    pub fn eprint(&self) {
        // There is nowhere left to report a failure.
        _ = io::stderr().write_all(self.coloured_if(AutoStream::choice(&io::stderr())).as_bytes());
    }

    fn coloured_if(&self, choice: ColorChoice) -> String {
        if choice == ColorChoice::Never { anstream::adapter::strip_str(&self.0).to_string() } else { self.0.clone() }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        let written = match stdout.is_terminal() {
            true => stdout.write_all(defuse(&String::from_utf8_lossy(bytes)).as_bytes()),
            false => stdout.write_all(bytes),
        };
        written
            .and_then(|()| stdout.flush())
            .inspect_err(|error| PIPE_CLOSED.store(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// JSON leaves some characters bare that a terminal would act on. Their escapes mean the same in it.
fn defuse(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            ..='~' => safe.push(c),
            _ => safe.push_str(&visible(c.encode_utf8(&mut [0; 4]))),
        }
    }
    safe
}

pub fn is_pipe_closed() -> bool {
    PIPE_CLOSED.load(Ordering::Relaxed)
}

/// A reader that has gone changes no answer.
pub fn print_text(text: &str) -> anyhow::Result<()> {
    Stdout
        .write_all(text.as_bytes())
        .or_else(|error| if is_pipe_closed() { Ok(()) } else { Err(error) })
        .context("the result can't be written")
}

/// Indented on a terminal, and otherwise one line.
pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut text = serde_json::to_string(value)?;
    if io::stdout().is_terminal() {
        text = serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(&text)?)?;
    }
    print_text(&(text + "\n"))
}

pub fn warn(text: impl Display) {
    let mut page = Page::default();
    page.labelled(CAUTION, "warning:", text);
    page.eprint();
}

/// A path as it must be typed in a shell.
pub fn typed(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
}
