//! The demo, and what describes the commands.

use crate::common::*;
use crate::machine::*;

/// The help of a command, then of each command below it.
fn help_pages(machine: &Machine, command: &str) -> String {
    let help = machine.run(&format!("{command} --help")).exits(0).out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let below: String = names.map(|name| help_pages(machine, &format!("{command} {name}"))).collect();
    let own = if command.is_empty() { &help } else { help.split("\nOptions of every command:").next().unwrap() };
    let own: String = own.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    format!("\n## countersign{command}\n\n```console\n{own}```\n{below}")
}

#[test]
fn the_command_reference_is_the_help() {
    let page = std::fs::read_to_string(repo("docs/commands.md")).unwrap().replace("\r\n", "\n");
    let introduction = page.split("\n## countersign\n").next().unwrap();
    assert_snapshot("docs/commands.md", &format!("{introduction}{}", help_pages(&Machine::new(), "")));
}

#[test]
fn the_demo_tells_the_whole_story_and_touches_nothing_else() {
    let machine = Machine::new();
    let story = machine.run("demo story").exits(0).out;
    let steps = [
        "ungated-approve",
        "may not approve it",
        "REJECTED",
        "APPROVED",
        "already been used",
        "is governed by",
        "modified",
        "4 of 4 records",
    ];
    steps
        .iter()
        .fold(0, |from, step| from + story[from..].find(step).unwrap_or_else(|| panic!("no `{step}` in its place")));
    assert!(!machine.home.exists() && !machine.dir.join(".countersign").exists());
    machine.run("demo story").exits(2).says("not empty");
}

#[test]
fn completions_and_manual_pages_know_each_commands_flags() {
    let machine = Machine::new();
    machine.run("completions bash").exits(0).says("--assume-signed").says("--may-sign");
    machine.run("man pages").exits(0);
    assert_says(machine.read("pages/countersign-propose-key.1"), r"may\-sign");
}
