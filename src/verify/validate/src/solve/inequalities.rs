//! Linear inequalities over the integers, and a quick, incomplete search for what follows from them.

use std::cell::Cell;

use smallvec::SmallVec;

/// How many inequalities may be chained, and how many may be looked at for one question.
const MAX_CHAIN: u32 = 4;
const MAX_VISITS: u32 = 100;
const PROPAGATIONS: usize = 4;

pub type Unknown = usize;

/// A sum of multiples and a constant. As a fact or a goal, it is at most zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form {
    multiples: SmallVec<[(Unknown, i128); 3]>,
    constant: i128,
}

impl Form {
    pub fn constant(constant: i128) -> Form {
        Form { multiples: SmallVec::new(), constant }
    }

    pub fn unknown(unknown: Unknown) -> Form {
        Form { multiples: SmallVec::from_slice(&[(unknown, 1)]), constant: 0 }
    }

    /// The sum of multiples of forms, unless it overflows.
    pub fn sum(parts: &[(&Form, i128)], constant: i128) -> Option<Form> {
        let mut all = Form::constant(constant);
        for &(form, factor) in parts {
            all.constant = all.constant.checked_add(form.constant.checked_mul(factor)?)?;
            for &(unknown, coefficient) in &form.multiples {
                let more = coefficient.checked_mul(factor)?;
                match all.multiples.binary_search_by_key(&unknown, |multiple| multiple.0) {
                    Ok(at) => all.multiples[at].1 = all.multiples[at].1.checked_add(more)?,
                    Err(at) => all.multiples.insert(at, (unknown, more)),
                }
            }
        }
        all.multiples.retain(|multiple| multiple.1 != 0);
        all.multiples.iter().all(|multiple| multiple.1 != i128::MIN).then_some(all)
    }

    /// That `self + gap <= other`.
    pub fn below(&self, other: &Form, gap: i128) -> Option<Form> {
        Form::sum(&[(self, 1), (other, -1)], gap)
    }

    /// The same inequality with the least coefficients. Unknowns are whole, so the constant is rounded up.
    fn reduced(mut self) -> Form {
        let common = |mut x: i128, mut y: i128| {
            while y > 1 {
                (x, y) = (y, x % y);
            }
            if y == 1 { 1 } else { x }
        };
        let divisor = self.multiples.iter().fold(0, |divisor, multiple| common(multiple.1.abs(), divisor));
        if divisor > 1 {
            self.multiples.iter_mut().for_each(|multiple| multiple.1 /= divisor);
            self.constant = self.constant.div_euclid(divisor) + i128::from(self.constant % divisor != 0);
        }
        self
    }
}

#[derive(Clone)]
pub struct System<'a> {
    /// The least and the greatest value of each unknown.
    pub ranges: Vec<[i128; 2]>,
    /// Those with several unknowns.
    facts: Vec<Form>,
    pub is_absurd: bool,
    work: &'a Cell<usize>,
}

impl<'a> System<'a> {
    pub fn new(ranges: Vec<[i128; 2]>, work: &'a Cell<usize>) -> System<'a> {
        System { ranges, facts: Vec::new(), is_absurd: false, work }
    }

    /// Says whether there is work left.
    pub fn spend(&self, work: usize) -> bool {
        self.work.update(|left| left.saturating_sub(work));
        self.work.get() > 0
    }
    pub fn add(&mut self, fact: Option<Form>) {
        let Some(fact) = fact.map(Form::reduced) else { return };
        self.narrow_by(&fact);
        if fact.multiples.len() > 1 && !self.facts.contains(&fact) {
            self.facts.push(fact);
        }
    }

    /// The least and the greatest value that the ranges allow.
    pub fn range(&self, form: &Form) -> Option<[i128; 2]> {
        form.multiples.iter().try_fold([form.constant; 2], |[least, most], &(unknown, factor)| {
            let [low, high] = self.ranges[unknown];
            let (x, y) = (low.checked_mul(factor)?, high.checked_mul(factor)?);
            Some([least.checked_add(x.min(y))?, most.checked_add(x.max(y))?])
        })
    }

    fn narrow_by(&mut self, fact: &Form) -> bool {
        let Some(slack) = self.range(fact).and_then(|[least, _]| least.checked_neg()) else { return false };
        self.is_absurd |= slack < 0;
        let mut has_narrowed = false;
        for &(unknown, factor) in fact.multiples.iter().filter(|_| slack >= 0) {
            // It can move from its most favourable end only as far as the slack pays for.
            let ([low, high], reach) =
                (&mut self.ranges[unknown], if factor.abs() == 1 { slack } else { slack / factor.abs() });
            if reach < *high - *low {
                if factor > 0 {
                    *high = *low + reach
                } else {
                    *low = *high - reach
                }
                has_narrowed = true;
            }
        }
        has_narrowed
    }

    pub fn propagate(&mut self) {
        let facts = std::mem::take(&mut self.facts);
        for _ in 0..PROPAGATIONS {
            if facts.iter().filter(|fact| self.narrow_by(fact)).count() == 0 {
                break;
            }
        }
        self.facts = facts;
    }

    pub fn implies(&self, goal: Option<Form>) -> bool {
        let Some(goal) = goal.map(Form::reduced) else { return false };
        match self.range(&goal) {
            Some([_, ..=0]) => true,
            Some([(1..), _]) => false,
            _ => {
                let mut visits = MAX_VISITS;
                (1..=MAX_CHAIN).any(|length| self.chain(&goal, length, &mut visits))
            }
        }
    }

    /// Takes away from the goal a fact that cancels one of its unknowns. If the rest is at most zero, so is the goal.
    fn chain(&self, goal: &Form, length: u32, visits: &mut u32) -> bool {
        for fact in &self.facts {
            let shared = goal.multiples.iter().find_map(|&(unknown, wanted)| {
                fact.multiples
                    .iter()
                    .find(|own| own.0 == unknown && (own.1 > 0) == (wanted > 0))
                    .map(|own| (own.1.abs(), wanted.abs()))
            });
            let Some((own, wanted)) = shared.filter(|_| *visits > 0 && self.spend(1)) else { continue };
            *visits -= 1;
            // The goal is whole, so it is enough that it be below one.
            let Some(rest) = Form::sum(&[(goal, own), (fact, -wanted)], 1 - own).map(Form::reduced) else { continue };
            match self.range(&rest) {
                Some([_, ..=0]) => return true,
                Some([..=0, _]) if length > 1 && self.chain(&rest, length - 1, visits) => return true,
                _ => {}
            }
        }
        false
    }
}
