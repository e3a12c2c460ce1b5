//! Runs each peer library at its best: the policy compiled once, buffers reused, a fast allocator.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Write};
use std::process::ExitCode;

use ed25519_dalek::{Signer, SigningKey};
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;

#[global_allocator]
static MIMALLOC: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: countersign-peers jsonlogic POLICY REQUESTS
       countersign-peers rego POLICY QUERY REQUESTS
       countersign-peers ed25519 CHECKS SIGNINGS";
const BUFFER_BYTES: usize = 64 * 1024;
/// About the length of an approval's signed text.
const MESSAGE_BYTES: usize = 380;

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let count = |word: &str| word.parse::<usize>().map_err(io::Error::other);
    let done = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["jsonlogic", policy, requests] => jsonlogic(policy, requests),
        ["rego", policy, query, requests] => rego(policy, query, requests),
        ["ed25519", checks, signings] => count(checks).and_then(|checks| ed25519(checks, count(signings)?)),
        _ => Err(io::Error::other(USAGE)),
    };
    if let Err(error) = done {
        eprintln!("{error}");
        return ExitCode::from(2);
    }
    ExitCode::SUCCESS
}

/// One arena serves every request, and results are borrowed from it.
fn jsonlogic(policy: &str, requests: &str) -> io::Result<()> {
    let (engine, source) = (datalogic_rs::Engine::new(), fs::read_to_string(policy)?);
    let rules = engine.compile(source.as_str()).expect("the policy compiles");
    let mut arena = engine.session();
    answer_lines(requests, |request, answers| {
        let rule = arena.eval_borrowed(&rules, request).expect("the request evaluates");
        answers.extend_from_slice(rule.as_str().expect("the answer is a rule's id").as_bytes());
        arena.reset();
    })
}

/// The virtual machine, which is faster than regorus's interpreter.
fn rego(policy: &str, query: &str, requests: &str) -> io::Result<()> {
    let (mut engine, mut machine) = (regorus::Engine::new(), RegoVM::new());
    engine.add_policy(policy.to_owned(), fs::read_to_string(policy)?).expect("the policy parses");
    let rules = engine.compile_with_entrypoint(&query.into()).expect("the query names a rule");
    machine.load_program(Compiler::compile_from_policy(&rules, &[query]).expect("the policy compiles"));
    answer_lines(requests, |request, answers| {
        machine.set_input(regorus::Value::from_json_str(request).expect("the request is JSON"));
        let rule = machine.execute().expect("the request evaluates");
        serde_json::to_writer(answers, &rule).expect("the answer is JSON");
    })
}

/// Signatures and nothing else: no parsing, hashing of records or storage. Prints how many checks passed.
fn ed25519(checks: usize, signings: usize) -> io::Result<()> {
    let secret = SigningKey::from_bytes(b"a key that signs nothing of note");
    let (message, public) = (vec![b'm'; MESSAGE_BYTES], secret.verifying_key());
    let signature = (0..signings).fold(secret.sign(&message), |_, _| black_box(secret.sign(black_box(&message))));
    let passed = (0..checks).filter(|_| public.verify_strict(black_box(&message), &signature).is_ok()).count();
    writeln!(io::stdout(), "{passed}")
}

fn answer_lines(path: &str, mut answer: impl FnMut(&str, &mut Vec<u8>)) -> io::Result<()> {
    let mut requests = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    let (mut request, mut answers, mut stdout) = (String::new(), Vec::new(), io::stdout().lock());
    while requests.read_line(&mut request)? != 0 {
        answer(request.trim_ascii_end(), &mut answers);
        answers.push(b'\n');
        request.clear();
        if answers.len() >= BUFFER_BYTES {
            stdout.write_all(&answers)?;
            answers.clear();
        }
    }
    stdout.write_all(&answers)
}
