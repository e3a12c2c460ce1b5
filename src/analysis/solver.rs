//! The solver: are there signals for which all of these claims are true?

use batsat::Lit;

use super::budget::{Budget, Undecided};
use super::encode::Encoding;
use super::logic::Ladder;
use super::space::{Space, Witness};
use crate::json::{Arena, Value};
use crate::policy::{Condition, Policy, Rule, Test, first_match};

/// After this many questions, an encoding that has taught the solver little is thrown away,
/// so that the rules of past questions don't slow down the next.
const QUESTIONS_PER_ENCODING: u64 = 24;

/// Which list of rules a claim is about: 0, or 1 when two are compared.
pub type Side = usize;

/// A test, and whether it passes.
pub type Fact<'a> = (Side, &'a Test, bool);

/// Each claim ends with whether it is to be true or false.
#[derive(Clone)]
pub enum Claim<'a> {
    Holds(Side, &'a Condition, bool),
    /// No rule before this position matches.
    Reaches(Side, usize, bool),
    Approves(Side, bool),
    AllOf(Vec<Fact<'a>>, bool),
}

/// A value for each variable, and what the evaluator made of them.
#[derive(Clone)]
pub struct Solution<'a> {
    variables: Vec<Value<'a>>,
    /// For each side, the value of each signal.
    pub signals: Vec<Vec<Value<'a>>>,
    /// For each side, the position of the first rule that matches, or the number of rules.
    pub stops: Vec<usize>,
}

pub struct Solver<'a> {
    space: Space<'a>,
    rules: Vec<Vec<&'a Rule>>,
    encoding: Encoding<'a>,
    courses: Vec<Course>,
    /// Questions since the encoding was new, unless one has been about outcomes, which needs most rules.
    asked: Option<u64>,
    budget: Budget,
    arena: &'a Arena,
}

/// How far evaluation gets through one side's rules. Only defined rules constrain it.
struct Course {
    reaches: Ladder<usize>,
    approves: Lit,
    defined: Vec<bool>,
}

impl<'a> Solver<'a> {
    pub fn new(policies: &[&'a Policy], arena: &'a Arena) -> Self {
        Self::with_rules(policies, policies.iter().map(|policy| policy.rules.iter().collect()).collect(), arena)
    }

    /// For each policy, rules over its signals that stand in for its own.
    pub fn with_rules(policies: &[&'a Policy], rules: Vec<Vec<&'a Rule>>, arena: &'a Arena) -> Self {
        let space = Space::new(policies);
        let mut encoding = Encoding::new(&space);
        let courses = courses(&rules, &mut encoding);
        Self { space, rules, encoding, courses, asked: Some(0), budget: Budget::default(), arena }
    }

    pub fn rules(&self, side: Side) -> &[&'a Rule] {
        &self.rules[side]
    }

    pub fn solve(&mut self, claims: &[Claim<'a>]) -> Result<Option<Solution<'a>>, Undecided> {
        if self.space.is_empty {
            return Ok(None);
        }
        if self
            .asked
            .is_some_and(|asked| asked >= QUESTIONS_PER_ENCODING && self.encoding.logic.conflicts() < 2 * asked)
        {
            self.encoding = Encoding::new(&self.space);
            self.courses = courses(&self.rules, &mut self.encoding);
            self.asked = Some(0);
        }
        let about_outcomes = claims.iter().any(|claim| matches!(claim, Claim::Approves(..)));
        self.asked = self.asked.filter(|_| !about_outcomes).map(|asked| asked + 1);
        self.budget.next_question();
        self.search(claims).inspect_err(|_| self.budget.give_up())
    }

    pub fn is_possible(&mut self, claims: &[Claim<'a>]) -> Result<bool, Undecided> {
        Ok(self.solve(claims)?.is_some())
    }

    /// The solution with each value made as simple as the claims allow.
    pub fn simplify(&self, mut solution: Solution<'a>, claims: &[Claim<'a>]) -> Solution<'a> {
        for variable in 0..solution.variables.len() {
            let with = |value: Value<'a>| {
                let mut variables = solution.variables.clone();
                variables[variable] = value;
                self.evaluate(variables)
            };
            let simpler = self.encoding.simpler(variable, solution.variables[variable]);
            if let Some(better) = simpler.into_iter().map(with).find(|candidate| self.confirms(candidate, claims)) {
                solution = better;
            }
        }
        solution
    }

    pub fn witness(&self, solution: &Solution<'a>) -> Witness {
        self.space.witness(&solution.variables)
    }

    /// The simplest signals for which the claims are true, if any are.
    pub fn example(&mut self, claims: &[Claim<'a>]) -> Result<Option<(Witness, Solution<'a>)>, Undecided> {
        let solution = self.solve(claims)?.map(|solution| self.simplify(solution, claims));
        Ok(solution.map(|solution| (self.witness(&solution), solution)))
    }

    fn search(&mut self, claims: &[Claim<'a>]) -> Result<Option<Solution<'a>>, Undecided> {
        let assumptions: Vec<Lit> = claims.iter().map(|claim| self.literal(claim)).collect();
        while self.encoding.logic.solve(&assumptions, &mut self.budget)? {
            let Some(variables) = self.encoding.values(&mut self.budget, self.arena)? else { continue };
            let candidate = self.evaluate(variables);
            if self.confirms(&candidate, claims) {
                return Ok(Some(candidate));
            }
            self.budget.spend(self.rules.iter().map(Vec::len).sum::<usize>() / 4)?;
            let missing = |side: Side| self.overlooked(side, &candidate, claims).into_iter().map(move |at| (side, at));
            let missing: Vec<(Side, usize)> = (0..self.rules.len()).flat_map(missing).collect();
            if missing.is_empty() {
                // The encoding and the evaluator disagree. That would be a bug, and is no reason to guess.
                return Err(Undecided);
            }
            missing.into_iter().for_each(|(side, at)| self.define(side, at));
        }
        Ok(None)
    }

    fn literal(&mut self, claim: &Claim<'a>) -> Lit {
        let variables = &self.space.variables;
        match claim {
            Claim::Holds(side, condition, truth) => {
                self.encoding.condition(condition, &variables[*side]).apply_sign(*truth)
            }
            Claim::Reaches(side, at, truth) => self.reaches(*side, *at).apply_sign(*truth),
            Claim::Approves(side, truth) => self.courses[*side].approves.apply_sign(*truth),
            Claim::AllOf(facts, truth) => {
                let each = facts
                    .iter()
                    .map(|(side, test, passes)| self.encoding.test(test, &variables[*side]).apply_sign(*passes));
                let each = each.collect();
                self.encoding.logic.and(each).apply_sign(*truth)
            }
        }
    }

    fn reaches(&mut self, side: Side, at: usize) -> Lit {
        let logic = &mut self.encoding.logic;
        match at {
            0 => logic.truth,
            _ if at > self.rules[side].len() => !logic.truth,
            _ => self.courses[side].reaches.at_least(at, true, logic),
        }
    }

    fn evaluate(&self, variables: Vec<Value<'a>>) -> Solution<'a> {
        let value = |variable: &Option<usize>| variable.map_or(Value::Null, |at| variables[at]);
        let signals: Vec<Vec<_>> = self.space.variables.iter().map(|side| side.iter().map(value).collect()).collect();
        let stop =
            |(rules, values): (&Vec<&Rule>, &Vec<_>)| first_match(rules.iter().copied(), values).unwrap_or(rules.len());
        Solution { stops: self.rules.iter().zip(&signals).map(stop).collect(), variables, signals }
    }

    fn confirms(&self, solution: &Solution<'a>, claims: &[Claim<'a>]) -> bool {
        claims.iter().all(|claim| self.is_met(claim, solution))
    }

    fn is_met(&self, claim: &Claim<'a>, solution: &Solution<'a>) -> bool {
        let Solution { signals, stops, .. } = solution;
        match claim {
            Claim::Holds(side, condition, truth) => condition.holds(&signals[*side]) == *truth,
            Claim::Reaches(side, at, truth) => (stops[*side] >= *at) == *truth,
            Claim::Approves(side, truth) => {
                self.rules[*side].get(stops[*side]).is_some_and(|rule| rule.approves()) == *truth
            }
            Claim::AllOf(facts, truth) => {
                facts.iter().all(|(side, test, passes)| test.holds(signals[*side][test.signal]) == *passes) == *truth
            }
        }
    }

    /// The rules that the model was wrong about only because it had not been told of them.
    fn overlooked(&self, side: Side, candidate: &Solution<'a>, claims: &[Claim<'a>]) -> Vec<usize> {
        let about_side =
            |claim: &&Claim<'a>| matches!(claim, Claim::Reaches(s, ..) | Claim::Approves(s, _) if *s == side);
        if claims.iter().filter(about_side).all(|claim| self.is_met(claim, candidate)) {
            return Vec::new();
        }
        let (rules, course, stop) = (&self.rules[side], &self.courses[side], candidate.stops[side]);
        let (reached, missed) = course.reaches.bounds(&self.encoding.logic);
        let (first, end) = (reached.map_or(0, |(at, _)| at), missed.map_or(rules.len() + 1, |(at, _)| at));
        let mut overlooked = if stop < first {
            // With nested tiers, the last rule that matches says what all those before it would.
            let last = (stop + 1..first).rev().find(|at| rules[*at].condition.holds(&candidate.signals[side]));
            [stop].into_iter().chain(last).collect()
        } else if course.defined[stop] {
            (first..end).collect()
        } else {
            vec![stop]
        };
        overlooked.retain(|at| !course.defined[*at]);
        overlooked
    }

    /// Position `rules.len()` stands for no match, which refuses.
    fn define(&mut self, side: Side, at: usize) {
        let (here, next) = (self.reaches(side, at), self.reaches(side, at + 1));
        let rule = self.rules[side].get(at).copied();
        let truth = self.encoding.logic.truth;
        let holds = rule.map_or(truth, |rule| self.encoding.condition(&rule.condition, &self.space.variables[side]));
        let outcome = self.courses[side].approves.apply_sign(rule.is_some_and(Rule::approves));
        self.encoding.logic.require_any([!next, !holds]);
        self.encoding.logic.require_any([!here, holds, next]);
        self.encoding.logic.require_any([!here, !holds, outcome]);
        self.courses[side].defined[at] = true;
    }
}

fn courses(sides: &[Vec<&Rule>], encoding: &mut Encoding<'_>) -> Vec<Course> {
    let course = |rules: &Vec<&Rule>| Course {
        reaches: Ladder::default(),
        approves: encoding.logic.choice(false),
        defined: vec![false; rules.len() + 1],
    };
    sides.iter().map(course).collect()
}

/// The claims that the rule at `at`, or with `at` past the end no rule, is the first to match.
pub fn stops_at<'a>(side: Side, at: usize) -> [Claim<'a>; 2] {
    [Claim::Reaches(side, at, true), Claim::Reaches(side, at + 1, false)]
}
