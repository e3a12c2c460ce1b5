//! `--stream`: one line of JSON out for each line in, in order, as soon as it can be.

use std::io::Write;

use super::{Courier, Decided, DryRunOptions, Gate, Observer, Released};
use crate::decision::{Decision, Request};
use crate::json::{Arena, Hash, Value};
use crate::store::{Chunk, Feed, Home, StateDir, Turn, in_order};
use crate::{Error, Result};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Yes = 0,
    No = 1,
    /// The job could not be done.
    Error = 2,
}

type Output<'a> = &'a mut (dyn Write + Send);

/// Where answers go, and the worst so far.
struct Sink<'a> {
    output: Output<'a>,
    worst: Option<Answer>,
}

/// The answers to some lines, not yet sent.
#[derive(Default)]
struct Answers {
    text: String,
    worst: Option<Answer>,
}

/// What each rule has said, as JSON, since it will say the same to many lines.
#[derive(Default)]
struct Rulings {
    texts: foldhash::HashMap<(Hash, usize), String>,
    bytes: usize,
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

pub fn eval_stream(
    input: &mut dyn Feed,
    place: Option<(&StateDir, &Home)>,
    options: DryRunOptions<'_>,
    output: Output<'_>,
) -> Result<Answer> {
    Observer::new(place).look(|_| Ok(()))?;
    let new_worker = || {
        let (mut observer, mut arena, mut answers) = (Observer::new(place), Arena::new(), Answers::default());
        let mut rulings = Rulings::default();
        move |chunk: &Chunk, turn: &Turn<'_, Sink<'_>>| {
            let looked = observer.look(|sight| {
                for (number, line) in chunk.lines() {
                    arena.reset();
                    let answered = line.and_then(|line| {
                        let run = sight.dry_run(&Request::parse(line, &arena)?, options, &arena)?;
                        let particulars = run.particulars(&arena)?;
                        rulings.write(&run.decision, &arena, &mut answers.text);
                        particulars.write_more(&mut answers.text);
                        answers.add_text(run.decision.is_approved().into(), "");
                        Ok(())
                    });
                    answered.unwrap_or_else(|error| answers.fail(number, &error));
                }
                Ok(())
            });
            if let Err(error) = looked {
                chunk.lines().for_each(|(number, _)| answers.fail(number, &error));
            }
            turn.take(|sink| answers.send(sink))
        }
    };
    in_order(input, Sink { output, worst: None }, 0, new_worker)?.finish()
}

/// Lines that arrive together share a transaction. None is answered before that has been committed.
pub fn decide_stream(
    input: &mut dyn Feed,
    gate: &Gate,
    courier: &Courier,
    release: bool,
    output: Output<'_>,
) -> Result<Answer> {
    gate.transact(|_, _| Ok(()))?;
    let new_worker = || {
        let (mut arena, mut answers) = (Arena::new(), Answers::default());
        move |chunk: &Chunk, turn: &Turn<'_, Sink<'_>>| {
            arena.reset();
            let prepared: Vec<_> =
                chunk.lines().map(|(_, line)| gate.prepare(Request::parse(line?, &arena)?, &arena)).collect();
            let mut numbers = chunk.lines().map(|(number, _)| number);
            // A release must follow its decision closely, so it can't wait behind a group's endpoints.
            turn.take(|sink| {
                for group in prepared.chunks(if release { 1 } else { prepared.len() }) {
                    let decided = gate
                        .decide_all(group)
                        .unwrap_or_else(|error| group.iter().map(|_| Err(error.clone())).collect());
                    for (decided, number) in decided.iter().zip(&mut numbers) {
                        match decided {
                            Ok(decided) if release => answers.release(decided, gate),
                            Ok(decided) => answers.add_text(decided.approved.into(), &decided.record),
                            Err(error) => answers.fail(number, error),
                        }
                    }
                    answers.send(sink)?;
                    decided.iter().flatten().for_each(|decided| courier.announce(decided));
                }
                Ok(())
            })
        }
    };
    in_order(input, Sink { output, worst: None }, 1, new_worker)?.finish()
}

impl Rulings {
    /// A ruling lists every rule before its own, so all of a long policy's would not fit in memory.
    const MAX_BYTES: usize = 8 << 20;

    fn write(&mut self, decision: &Decision<'_>, arena: &Arena, out: &mut String) {
        let (key, start) = (decision.ruled_by(), out.len());
        if let Some(text) = key.and_then(|key| self.texts.get(&key)) {
            return out.push_str(text);
        }
        decision.ruling(arena).write_in_order(out);
        if let Some(key) = key.filter(|_| self.bytes < Self::MAX_BYTES) {
            self.bytes += out.len() - start;
            self.texts.insert(key, out[start..].into());
        }
    }
}

impl Answers {
    fn add_text(&mut self, answer: Answer, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
        self.worst = self.worst.max(Some(answer));
    }

    fn fail(&mut self, number: u64, error: &Error) {
        // The reader saw one line, and calls it the first.
        let message = error.in_full();
        let message = Value::String(message.strip_prefix("line 1, ").unwrap_or(&message));
        Value::Object(&[("line", Value::Number(number as f64)), ("error", message)]).write_in_order(&mut self.text);
        self.add_text(Answer::Error, "");
    }

    fn release(&mut self, decided: &Decided, gate: &Gate) {
        let (answer, line) = Released::beside(decided, decided.approved.then(|| gate.release(&decided.id)).as_ref());
        self.add_text(answer, &line);
    }

    fn send(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        sink.worst = sink.worst.max(self.worst);
        let sent = sink.output.write_all(self.text.as_bytes()).and_then(|()| sink.output.flush());
        self.text.clear();
        sent.map_err(|error| {
            Error::unusable(format!("the answers can't be written, so the stream has stopped: {error}"))
        })
    }
}

impl Sink<'_> {
    fn finish(self) -> Result<Answer> {
        self.worst
            .ok_or_else(|| Error::input("the input holds no request").with_help("give one JSON request on each line"))
    }
}
