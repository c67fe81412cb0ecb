//! The few questions about the graph that `model/graph.ops` builds the other helpers from.

use std::collections::HashMap;

use ingot_rulegen::meaning::{Host, Node, Problem, Sort, Term, Terms};

use super::Side;
use super::value::{Value, ValueId};

/// Starts the name of a number that is unknown, but the same whenever it is asked of the same arguments.
const FIXED: &str = "fixed_";

/// What becomes of an op of the left side.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Absorbed,
    /// The right side uses it, or a value that is made of it.
    Reused,
    Root,
}

#[derive(Default)]
pub struct Graph {
    values: HashMap<Term, Value>,
    /// Each name without its prefix, with its arguments and its answer.
    pub fixed: Vec<(String, Vec<Term>, Term)>,
    /// Two names, and whether a guard has found them to be one value.
    pub aliases: Vec<(ValueId, ValueId, Term)>,
    pub clobbered: Vec<ValueId>,
    pub root: Option<ValueId>,
    pub root_memory: Option<Term>,
    /// These are of the op whose meaning is being read.
    pub result_type: Option<Term>,
    pub side: Side,
    pub role: Role,
    /// Whether an op above it may ignore its value.
    pub is_in_arm: bool,
}

impl Graph {
    /// Lets expressions speak of a value.
    pub fn name(&mut self, value: &Value) {
        self.values.entry(value.id.0).or_insert_with(|| value.clone());
    }

    pub fn value(&self, handle: Term) -> Option<&Value> {
        self.values.get(&handle)
    }

    fn fixed(&mut self, terms: &mut Terms, fact: &str, args: &[Term]) -> Term {
        if let [arg] = args
            && let Node::Ite(condition, x, y) = terms[*arg]
        {
            let [x, y] = [x, y].map(|arm| self.fixed(terms, fact, &[arm]));
            return terms.ite(condition, x, y);
        }
        if let Some(&(_, _, answer)) = self.fixed.iter().find(|(known, of, _)| known == fact && of == args) {
            return answer;
        }
        let answer = terms.input(Sort::I64);
        self.fixed.push((fact.into(), args.to_vec(), answer));
        answer
    }
}

/// Whether the graph answers to this name.
pub fn is_primitive(name: &str) -> bool {
    const NAMES: &str =
        "is_matched only_matched is_root Type AuxInt Aux Op contents clobber result_type root_memory only_text";
    NAMES.split(' ').any(|known| known == name) || name.starts_with(FIXED) || op_named(name).is_some()
}

fn op_named(name: &str) -> Option<&str> {
    let op = name.strip_prefix("Op")?.trim_start_matches("AMD64").trim_start_matches("ARM64");
    op.starts_with(|first: char| first.is_ascii_uppercase()).then_some(op)
}

impl Host for Graph {
    fn call(&mut self, terms: &mut Terms, name: &str, args: &[Term]) -> Result<Term, Problem> {
        let unknown = || Problem::Unknown(name.into());
        if let Some(fact) = name.strip_prefix(FIXED) {
            return Ok(self.fixed(terms, fact, args));
        }
        let values: Option<Vec<Value>> = args.iter().map(|&arg| self.value(arg).cloned()).collect();
        let Some(values) = values else {
            return match (name, args) {
                ("==", _) => Ok(terms.unspecified(Sort::Bool)),
                ("only_text", [found, known]) if found == known => Ok(terms.truth(true)),
                ("only_text", _) => Err(Problem::Unknown("this callee".into())),
                _ => Err(unknown()),
            };
        };
        match (name, &values[..]) {
            ("is_matched", []) => Ok(terms.truth(self.side == Side::Left)),
            ("only_matched", []) if self.side == Side::Left => Ok(terms.truth(true)),
            ("only_matched", []) => Err(Problem::Unknown("making this op".into())),
            ("is_root", []) => Ok(terms.truth(self.role == Role::Root)),
            ("is_root", [value]) => Ok(terms.truth(self.root == Some(value.id))),
            ("Type", [value]) => Ok(value.seen_ty),
            ("AuxInt", [value]) => value.aux_int.ok_or_else(unknown),
            ("Aux", [value]) => value.aux.ok_or_else(unknown),
            ("Op", [Value { op: Some(op), .. }]) => Ok(op_number(terms, op)),
            ("Op", [_]) => Ok(self.fixed(terms, "op", args)),
            ("contents", [value]) => {
                let sort = value.exact_sort(terms).map_or(Sort::U64, |sort| Sort::unsigned(sort.bits()));
                value.read(terms, sort)
            }
            ("==", [x, y]) => {
                let facts = [terms.unspecified(Sort::Bool), x.equals(terms, y)?];
                let are_one = terms.all(&facts);
                self.aliases.extend([(x.id, y.id, are_one), (y.id, x.id, are_one)]);
                Ok(are_one)
            }
            ("clobber", _) => {
                self.clobbered.extend(values.iter().map(|value| value.id));
                Ok(terms.truth(true))
            }
            ("result_type", []) => self.result_type.ok_or_else(unknown),
            ("root_memory", []) => self.root_memory.ok_or_else(unknown),
            (_, []) => Ok(op_number(terms, op_named(name).ok_or_else(unknown)?)),
            _ => Err(unknown()),
        }
    }
}

fn op_number(terms: &mut Terms, name: &str) -> Term {
    let hash = blake3::hash(name.as_bytes());
    terms.constant(hash.as_bytes()[..8].iter().fold(0, |number, &byte| number << 8 | u128::from(byte)), Sort::I64)
}
