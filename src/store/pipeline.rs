//! Work on chunks side by side, with a last step that each takes in the order of the input.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::{Chunk, Feed};
use crate::{Error, Result};

/// More would only wait for their turn, each holding a chunk.
const MAX_WORKERS: usize = 4;

/// A chunk's place in the queue for what must be done in order.
pub struct Turn<'a, S> {
    ticket: u64,
    queue: &'a Queue<S>,
}

struct Queue<S> {
    desk: Mutex<Desk<S>>,
    called: Condvar,
}

struct Desk<S> {
    serving: u64,
    shared: S,
    failure: Option<Error>,
}

/// Runs a worker from `new_worker` on each chunk, and returns what they shared. The first error ends it all.
///
/// There is a worker for each core, and `spare` more for a job whose turns wait for the disk.
pub fn in_order<S: Send, W>(
    feed: &mut dyn Feed,
    shared: S,
    spare: usize,
    new_worker: impl Fn() -> W + Sync,
) -> Result<S>
where
    W: FnMut(&Chunk, &Turn<'_, S>) -> Result<()>,
{
    let queue = Queue { desk: Mutex::new(Desk { serving: 0, shared, failure: None }), called: Condvar::new() };
    // The feed, the next ticket, and whether to go on.
    let input = Mutex::new((feed, 0, true));
    let stopped = AtomicBool::new(false);
    let work = || {
        let (mut chunk, mut worker) = (Chunk::default(), new_worker());
        loop {
            let mut input = lock(&input);
            if !input.2 || stopped.load(Ordering::Relaxed) {
                return;
            }
            let (filled, turn) = (input.0.fill(&mut chunk), Turn { ticket: input.1, queue: &queue });
            (input.1, input.2) = (input.1 + 1, matches!(filled, Ok(true)));
            drop(input);
            let done = filled.and_then(|filled| if filled { worker(&chunk, &turn) } else { Ok(()) });
            stopped.fetch_or(done.is_err(), Ordering::Relaxed);
            turn.finish(done);
        }
    };
    thread::scope(|scope| {
        for _ in 1..MAX_WORKERS.min(thread::available_parallelism().map_or(1, usize::from) + spare) {
            // With no thread to be had, this one does it all.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let Desk { shared, failure, .. } = queue.desk.into_inner().unwrap_or_else(PoisonError::into_inner);
    failure.map_or(Ok(shared), Err)
}

impl<S> Turn<'_, S> {
    /// Waits until every earlier chunk is finished. If one of them failed, `step` is not run.
    pub fn take<T>(&self, step: impl FnOnce(&mut S) -> Result<T>) -> Result<T> {
        let mut desk = self.wait();
        desk.failure.clone().map_or_else(|| step(&mut desk.shared), Err)
    }

    fn finish(self, result: Result<()>) {
        let mut desk = self.wait();
        desk.failure = desk.failure.take().or(result.err());
        desk.serving += 1;
        self.queue.called.notify_all();
    }

    fn wait(&self) -> MutexGuard<'_, Desk<S>> {
        let waiting = self.queue.called.wait_while(lock(&self.queue.desk), |desk| desk.serving != self.ticket);
        waiting.unwrap_or_else(PoisonError::into_inner)
    }
}

/// A panic aborts the program, so no lock is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
