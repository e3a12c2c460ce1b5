//! Questions for the person at the terminal. With no terminal nothing is asked, and the error names the flag.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};

use countersign::store::TERMINAL;
use countersign::text::visible;
use countersign::{Error, Result};
use zeroize::Zeroizing;

const SHOW_CURSOR: &str = "\x1b[?25h";

/// Answers are read from the terminal itself, so a request may still come on standard input.
pub fn require_terminal(for_what: &str, instead: &str) -> Result<()> {
    if io::stderr().is_terminal() && (io::stdin().is_terminal() || File::open(TERMINAL).is_ok()) {
        return Ok(());
    }
    Err(Error::input(format!("there is no terminal on which to ask {for_what}")).with_help(format!("pass {instead}")))
}

/// Only a typed `y` or `yes`, with Enter, is a yes.
pub fn confirm(question: &str) -> Result<()> {
    require_terminal("whether to sign", "`--yes` if you have read what is shown above")?;
    let (mut terminal, mut answer) = (io::stderr(), String::new());
    // A line as the terminal itself edits it, so that Ctrl-D is a no.
    let input: Box<dyn Read> = if io::stdin().is_terminal() {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(TERMINAL).map_err(interrupted)?)
    };
    write!(terminal, "{} [y/N]: ", visible(question))
        .and_then(|()| BufReader::new(input).read_line(&mut answer))
        .map_err(interrupted)?;
    if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) { Ok(()) } else { Err(declined()) }
}

pub fn choose(question: &str, choices: &[String]) -> Result<usize> {
    let choices = choices.iter().map(|choice| visible(choice));
    dialoguer::Select::new()
        // The list hides the cursor, and Ctrl-C would leave it so.
        .with_prompt(format!("{SHOW_CURSOR}{question}"))
        .items(choices)
        .default(0)
        .max_length(15)
        .interact_opt()
        .map_err(interrupted)?
        .ok_or_else(declined)
}

pub fn passphrase(question: &str, twice: bool, instead: &str) -> Result<Zeroizing<String>> {
    require_terminal("for the passphrase", instead)?;
    let mut password = dialoguer::Password::new().with_prompt(visible(question));
    if twice {
        password = password.with_confirmation("The same again", "They differ; try again.");
    }
    password.interact().map(Zeroizing::new).map_err(interrupted)
}

fn declined() -> Error {
    Error::refused("nothing was signed")
}

fn interrupted(error: impl std::fmt::Display) -> Error {
    Error::unusable(format!("no answer could be read: {error}"))
}
