//! What must be true for a rule to be sound.

use ingot_rulegen::meaning::{Binary, Node, Sort, Term, Terms};

/// For all inputs: if the assumptions hold, so do the goals.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    pub terms: Terms,
    pub assumptions: Vec<Term>,
    /// Each with what it means if it fails.
    pub goals: Vec<(String, Term)>,
    /// What a counterexample shows.
    pub names: Vec<(String, Term)>,
    pub left: Vec<Term>,
    pub right: Vec<Term>,
    /// The inputs that are known when the rule is applied.
    pub constants: Vec<Term>,
    /// Two memories are equal if they agree at this address, which may be any.
    pub probe: Option<Term>,
}

impl Claim {
    fn roots(&mut self) -> impl Iterator<Item = &mut Term> {
        let labelled = self.goals.iter_mut().chain(&mut self.names).map(|(_, term)| term);
        let lists = [&mut self.assumptions, &mut self.left, &mut self.right, &mut self.constants];
        labelled.chain(lists.into_iter().flatten()).chain(&mut self.probe)
    }

    /// The terms that decide whether it holds, operands first.
    pub fn relevant(&self) -> Vec<Term> {
        let goals = self.goals.iter().map(|&(_, goal)| goal);
        self.terms.reachable(&goals.chain(self.assumptions.iter().copied()).collect::<Vec<_>>())
    }

    pub fn inputs_of(&self, term: Term) -> Vec<Term> {
        self.terms.reachable(&[term]).into_iter().filter(|&part| is_free(&self.terms[part])).collect()
    }

    /// Whether folding alone has decided it.
    pub fn is_trivial(&self) -> bool {
        self.is_vacuous() || self.goals.iter().all(|&(_, goal)| self.terms.as_const(goal) == Some(1))
    }

    pub fn is_vacuous(&self) -> bool {
        self.assumptions.iter().any(|&assumption| self.terms.as_const(assumption) == Some(0))
    }

    /// Builds each term anew. `rebuild` gets the old term, and its node with the new operands.
    pub fn transform(&mut self, mut rebuild: impl FnMut(&mut Terms, Term, Node) -> Term) {
        let roots: Vec<Term> = self.roots().map(|root| *root).collect();
        let mut new = vec![Term(0); self.terms.count()];
        for term in self.terms.reachable(&roots) {
            let node = self.terms[term].map(|operand| new[operand.0 as usize]);
            new[term.0 as usize] = rebuild(&mut self.terms, term, node);
        }
        self.roots().for_each(|root| *root = new[root.0 as usize]);
    }

    /// Any `term` within `by` is left as it is.
    pub fn substitute(&mut self, term: Term, by: Term) {
        self.transform(|terms, old, node| if old == term { by } else { terms.add(node, terms.sort(old)) });
    }

    pub fn fix(&mut self, term: Term, value: u128) {
        let constant = self.terms.constant(value, self.terms.sort(term));
        self.substitute(term, constant);
    }

    /// The claim at one value of a term.
    pub fn at(&self, term: Term, value: u128) -> Claim {
        let mut claim = self.clone();
        claim.fix(term, value);
        claim.simplify();
        claim
    }

    /// One claim that it holds at each of these values of a term. The terms of this claim keep their numbers.
    pub fn at_all(&self, term: Term, values: &[u128]) -> Claim {
        let mut all = Claim { terms: self.terms.clone(), ..Claim::default() };
        for &value in values {
            let (assumptions, goals) = (self.assumptions.clone(), self.goals.clone());
            let mut case = Claim { terms: all.terms, assumptions, goals, ..Claim::default() };
            case.fix(term, value);
            let goals: Vec<Term> = case.goals.iter().map(|&(_, goal)| goal).collect();
            let (assumed, goal) = (case.terms.all(&case.assumptions), case.terms.all(&goals));
            all.goals.push((String::new(), implies(&mut case.terms, assumed, goal)));
            all.terms = case.terms;
        }
        all
    }

    /// Splits the assumptions into conjuncts, eliminates the inputs that they define, and drops unused terms.
    pub fn simplify(&mut self) {
        self.split_assumptions();
        while let Some((input, value)) = (0..self.assumptions.len()).find_map(|index| self.definition(index)) {
            self.substitute(input, value);
            self.split_assumptions();
        }
        let mut fresh = Terms::default();
        self.transform(|terms, old, node| {
            let sort = terms.sort(old);
            if is_free(&node) {
                fresh.input(sort)
            } else {
                stored_value(&fresh, &node, sort).unwrap_or_else(|| fresh.add(node, sort))
            }
        });
        self.terms = fresh;
    }

    /// Drops the goals that are plainly among the assumptions.
    pub fn drop_assumed_goals(&mut self) {
        let goals = std::mem::take(&mut self.goals);
        self.goals = goals.into_iter().filter(|&(_, goal)| !self.is_assumed(goal)).collect();
    }

    fn is_assumed(&self, condition: Term) -> bool {
        match self.terms[condition] {
            _ if self.assumptions.contains(&condition) => true,
            Node::Const(holds) => holds == 1,
            Node::Binary(Binary::And, x, y) => self.is_assumed(x) && self.is_assumed(y),
            Node::Binary(Binary::Or, x, y) => self.is_assumed(x) || self.is_assumed(y),
            _ => false,
        }
    }

    fn split_assumptions(&mut self) {
        let mut pending: Vec<Term> = self.assumptions.drain(..).rev().collect();
        while let Some(assumption) = pending.pop() {
            match self.terms[assumption] {
                Node::Binary(Binary::And, first, second) => pending.extend([second, first]),
                Node::Const(1) => {}
                _ if self.assumptions.contains(&assumption) => {}
                _ => self.assumptions.push(assumption),
            }
        }
    }

    /// The input that an assumption fixes, and its value.
    fn definition(&mut self, index: usize) -> Option<(Term, Term)> {
        let assumption = self.assumptions[index];
        match self.terms[assumption] {
            ref node if is_free(node) => Some((assumption, self.terms.truth(true))),
            Node::Binary(Binary::Eq, x, y) if !self.terms.sort(x).is_float() => [(y, x), (x, y)]
                .into_iter()
                .find(|&(input, value)| is_free(&self.terms[input]) && !self.inputs_of(value).contains(&input)),
            _ => None,
        }
    }

    /// The width of its widest division of integers, or 0.
    pub fn division_width(&self) -> u32 {
        let divisions = self.relevant().into_iter().filter(|&term| is_division(&self.terms, term));
        divisions.map(|term| self.terms.sort(term).bits()).max().unwrap_or(0)
    }
}

/// What a load gives, if it reads just what the last store wrote.
fn stored_value(terms: &Terms, node: &Node, sort: Sort) -> Option<Term> {
    let &Node::Load(mem, at) = node else { return None };
    let Node::Store { address, value, .. } = terms[mem] else { return None };
    (address == at && terms.sort(value) == sort).then_some(value)
}

pub fn is_free(node: &Node) -> bool {
    matches!(node, Node::Input(_) | Node::Unspecified(_))
}

pub fn is_division(terms: &Terms, term: Term) -> bool {
    matches!(terms[term], Node::Binary(Binary::Div | Binary::Rem, ..)) && terms.sort(term).is_int()
}

/// Whether it multiplies two unknowns or divides, which a solver over bits does badly.
pub fn is_nonlinear(terms: &Terms, term: Term) -> bool {
    match (&terms[term], terms.sort(term)) {
        (&Node::Binary(Binary::Mul, x, y), Sort::Int { .. }) => terms.as_const(x).or(terms.as_const(y)).is_none(),
        _ => is_division(terms, term),
    }
}

pub fn implies(terms: &mut Terms, condition: Term, consequence: Term) -> Term {
    let unless = terms.negation(condition);
    terms.binary(Binary::Or, unless, consequence)
}

pub fn any(terms: &mut Terms, conditions: &[Term]) -> Term {
    let start = terms.truth(false);
    conditions.iter().fold(start, |so_far, &next| terms.binary(Binary::Or, so_far, next))
}

/// Equality of bits, which for floats is not `==`.
pub fn identical(terms: &mut Terms, x: Term, y: Term) -> Term {
    let [x, y] = [x, y].map(|term| if terms.sort(term).is_float() { terms.bits_of(term) } else { term });
    terms.binary(Binary::Eq, x, y)
}
