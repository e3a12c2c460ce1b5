//! Boolean circuits and ordered thresholds on top of the SAT solver.

use std::collections::BTreeMap;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};

use super::budget::{Budget, Undecided};

/// What a conflict costs beside the propagations that led to it.
const STEPS_PER_CONFLICT: u64 = 800;

pub struct Logic {
    sat: Solver<ConflictLimit>,
    gates: foldhash::HashMap<Vec<Lit>, Lit>,
    scratch: Vec<Lit>,
    pub truth: Lit,
}

/// The literals "the value is at least `k`" for some `k`s, each implying those below it.
pub struct Ladder<K>(BTreeMap<K, Lit>);

/// A threshold, and the literal that is true in the model because of it.
pub type Bound<K> = Option<(K, Lit)>;

struct ConflictLimit(u64);

impl Callbacks for ConflictLimit {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.0 = self.0.saturating_sub(1);
        }
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

impl Default for Logic {
    fn default() -> Self {
        let mut sat = Solver::new(SolverOpts::default(), ConflictLimit(0));
        let truth = Lit::new(sat.new_var_default(), true);
        sat.add_clause_reuse(&mut vec![truth]);
        Self { sat, gates: Default::default(), scratch: Vec::new(), truth }
    }
}

impl Logic {
    /// A free variable. The solver tries `preferred` first, which is what makes witnesses simple.
    pub fn choice(&mut self, preferred: bool) -> Lit {
        Lit::new(self.sat.new_var(lbool::new(preferred), true), true)
    }

    pub fn require_any(&mut self, literals: impl IntoIterator<Item = Lit>) {
        self.scratch.clear();
        self.scratch.extend(literals);
        self.sat.add_clause_reuse(&mut self.scratch);
    }

    pub fn and(&mut self, mut inputs: Vec<Lit>) -> Lit {
        inputs.retain(|input| *input != self.truth);
        inputs.sort_unstable();
        inputs.dedup();
        match inputs[..] {
            [] => return self.truth,
            [only] => return only,
            _ => {}
        }
        if let Some(gate) = self.gates.get(&inputs) {
            return *gate;
        }
        // Never chosen: it follows from its inputs.
        let gate = Lit::new(self.sat.new_var(lbool::UNDEF, false), true);
        inputs.iter().for_each(|input| self.require_any([!gate, *input]));
        self.require_any(inputs.iter().map(|input| !*input).chain([gate]));
        self.gates.insert(inputs, gate);
        gate
    }

    pub fn or(&mut self, mut inputs: Vec<Lit>) -> Lit {
        inputs.iter_mut().for_each(|input| *input = !*input);
        !self.and(inputs)
    }

    /// Unless `excuse` holds, at most `limit` of `literals` do: a sequential counter.
    pub fn require_at_most(&mut self, limit: usize, literals: &[Lit], excuse: Lit) {
        let mut more_than = vec![!self.truth; limit + 1];
        for literal in literals {
            for count in (0..=limit).rev() {
                let before = count.checked_sub(1).map_or(self.truth, |fewer| more_than[fewer]);
                let reached = self.and(vec![before, *literal]);
                more_than[count] = self.or(vec![more_than[count], reached]);
            }
        }
        self.require_any([!more_than[limit], excuse]);
    }

    pub fn solve(&mut self, assumptions: &[Lit], budget: &mut Budget) -> Result<bool, Undecided> {
        let work = |sat: &Solver<ConflictLimit>| sat.num_propagations() + sat.num_conflicts() * STEPS_PER_CONFLICT;
        loop {
            // The solver can be stopped only by its count of conflicts, so it runs in slices.
            let before = work(&self.sat);
            self.sat.cb_mut().0 = (budget.left() / (STEPS_PER_CONFLICT + u64::from(self.sat.num_vars()))).max(50);
            let answer = self.sat.solve_limited(assumptions);
            let spent = budget.spend((work(&self.sat) - before) as usize + 1);
            if answer != lbool::UNDEF {
                return Ok(answer == lbool::TRUE);
            }
            spent?;
        }
    }

    /// Its value in the last model. A variable made since then has none, and neither has its negation.
    pub fn is_true(&self, literal: Lit) -> bool {
        self.sat.value_lit(literal) == lbool::TRUE
    }

    pub fn conflicts(&self) -> u64 {
        self.sat.num_conflicts()
    }
}

impl<K> Default for Ladder<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Clone> Ladder<K> {
    pub fn at_least(&mut self, threshold: K, preferred: bool, logic: &mut Logic) -> Lit {
        if let Some(rung) = self.0.get(&threshold) {
            return *rung;
        }
        let rung = logic.choice(preferred);
        if let Some((_, below)) = self.0.range(..&threshold).next_back() {
            logic.require_any([!rung, *below]);
        }
        if let Some((_, above)) = self.0.range(&threshold..).next() {
            logic.require_any([!*above, rung]);
        }
        self.0.insert(threshold, rung);
        rung
    }

    /// The greatest threshold that the model reaches, and the least that it doesn't.
    pub fn bounds(&self, logic: &Logic) -> (Bound<K>, Bound<K>) {
        let mut reached = None;
        let missed = self.0.iter().find(|(threshold, rung)| {
            let is_true = logic.is_true(**rung);
            if is_true {
                reached = Some((*threshold, **rung));
            }
            !is_true
        });
        (reached.map(|(at, rung)| (at.clone(), rung)), missed.map(|(at, rung)| (at.clone(), !*rung)))
    }

    pub fn thresholds(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }
}
