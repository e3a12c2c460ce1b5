//! A fixed allowance of work, counted in steps so that every machine gives the same answer.

/// A step is about one propagation in the SAT solver or one transition of an automaton.
const PER_POLICY: u64 = 400_000_000;
const PER_QUESTION: u64 = 25_000_000;
/// What each question still gets once the policy's allowance is gone, so that easy ones stay decided.
const RESERVE: u64 = 50_000;

/// The allowance ran out.
#[derive(Clone, Copy, Debug)]
pub struct Undecided;

pub struct Budget {
    policy: u64,
    question: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { policy: PER_POLICY, question: 0 }
    }
}

impl Budget {
    pub fn next_question(&mut self) {
        self.question = self.policy.clamp(RESERVE, PER_QUESTION);
    }

    pub fn left(&self) -> u64 {
        self.question
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Undecided> {
        self.policy = self.policy.saturating_sub(steps as u64);
        self.question = self.question.saturating_sub(steps as u64);
        if self.question > 0 { Ok(()) } else { Err(Undecided) }
    }

    /// A policy that has beaten the solver once is likely to again: don't wait as long next time.
    pub fn give_up(&mut self) {
        self.policy /= 64;
    }
}
