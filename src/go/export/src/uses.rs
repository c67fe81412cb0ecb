//! What a compilation has asked of its imports. While the answers stay the same, so would all that it made.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use ingot_base::{Digest, Name, pool};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::Export;
use crate::providers::{self, Provider};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Question {
    /// What can be learnt by starting from the object with this key?
    Object(Digest),
    /// And from all that is exported by the package whose path has this digest?
    Scope(Digest),
    /// What may a caller of the function with this key rely on?
    Facts(Digest),
    /// Will the linker find the symbol with this key?
    Defined(Digest),
}

impl Question {
    pub fn about_scope(path: Name) -> Question {
        Question::Scope(Digest::of_bytes(path.as_bytes()))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Answer {
    Yes,
    Contents(Digest),
}

impl Export {
    #[inline(always)]
    fn answer(&self, question: Question) -> Option<Answer> {
        match question {
            Question::Object(key) => self.package.digest_of(key).map(Answer::Contents),
            Question::Scope(path) => {
                (path == self.path_digest).then(|| Answer::Contents(self.package.digest_of_scope()))
            }
            Question::Facts(key) => Some(Answer::Contents(pool::split_row(self.facts[self.funcs.position(key)?]).1)),
            Question::Defined(key) => self.defined.position(key).map(|_| Answer::Yes),
        }
    }
}

/// A question, and the answer of the first package that has one, with that package's place.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Use(Question, Option<(u32, Answer)>);

#[derive(Serialize, Deserialize)]
pub struct Uses {
    direct: Digest,
    order: Digest,
    /// The digest of each visible package's export data, which spares asking those that have not changed.
    visible: Vec<Digest>,
    /// Without these, any change counts.
    answers: Option<Vec<Use>>,
}

/// The packages that one package imports, directly or not.
pub struct Visible<'a> {
    /// Stands for what each import path in the sources leads to.
    direct: Digest,
    /// Each before those that it imports.
    exports: Vec<&'a Export>,
    places: FxHashMap<Name, u32>,
    /// The places of those that were made in this `Session`, and of the others.
    providers: SecondaryMap<Provider, Option<u32>>,
    cached: Vec<u32>,
}

impl<'a> Visible<'a> {
    pub fn new(imports: &'a FxHashMap<String, Arc<Export>>) -> Visible<'a> {
        let mut direct = Vec::from_iter(imports);
        direct.sort_by_key(|&(written, export)| (export.path, written));
        let (mut exports, mut seen) = (Vec::new(), FxHashSet::default());
        direct.iter().for_each(|(_, export)| add_after_imports(export, &mut exports, &mut seen));
        exports.reverse();
        let (mut providers, mut cached) = (SecondaryMap::new(), Vec::new());
        for (place, export) in (0..).zip(&exports) {
            match export.provider {
                Some(provider) => providers[provider] = Some(place),
                None => cached.push(place),
            }
        }
        let places = exports.iter().map(|export| export.path).zip(0..).collect();
        let names = direct.iter().map(|(written, export)| (written, export.path, export.package.name()));
        Visible { direct: Digest::of(&Vec::from_iter(names)), exports, places, providers, cached }
    }

    pub fn ask(&self, question: Question) -> Use {
        let answer_at = |place: u32| Some((place, self.exports[place as usize].answer(question)?));
        let (Question::Facts(key) | Question::Defined(key)) = question else {
            return Use(question, (0..self.exports.len() as u32).find_map(answer_at));
        };
        let mut first = self.cached.iter().copied().find_map(answer_at);
        providers::for_each_candidate(key, |provider| {
            let earlier = self.providers[provider].filter(|&place| first.is_none_or(|(first, _)| place < first));
            first = earlier.and_then(answer_at).or(first);
        });
        Use(question, first)
    }

    /// The same, of a question that only the package with this path can answer.
    pub fn ask_package(&self, path: Name, question: Question) -> Use {
        let found = self.places.get(&path).map(|&place| (place, self.exports[place as usize]));
        Use(question, found.and_then(|(place, export)| Some((place, export.answer(question)?))))
    }

    /// The package that has answered.
    pub fn source(&self, Use(_, answer): Use) -> Option<&'a Export> {
        Some(self.exports[answer?.0 as usize])
    }

    fn order(&self) -> Digest {
        Digest::of_bytes(Vec::from_iter(self.exports.iter().map(|export| export.path_digest.0)).as_flattened())
    }

    /// `None` stands for the use of everything.
    pub fn uses(&self, answers: Option<Vec<Use>>) -> Uses {
        let visible = self.exports.iter().map(|export| export.digest).collect();
        Uses { direct: self.direct, order: self.order(), visible, answers }
    }

    /// Whether these packages give the answers that others once gave.
    pub fn satisfy(&self, uses: &Uses) -> bool {
        let known = FxHashSet::from_iter(&uses.visible);
        let changed = Vec::from_iter((0..).zip(&self.exports).filter(|(_, export)| !known.contains(&export.digest)));
        let has_same_order = self.order() == uses.order;
        let holds = |&Use(question, then): &Use| {
            let of_changed = changed.iter().find_map(|&(place, export)| Some((place, export.answer(question)?)));
            let Some((source, answer)) = then else { return of_changed.is_none() };
            // In the same order, the packages before the source that have not changed are known to have no answer.
            let is_sure = has_same_order
                && match of_changed {
                    Some((place, now)) if place <= source => now == answer,
                    _ => self.exports[source as usize].digest == uses.visible[source as usize],
                };
            is_sure || self.ask(question).1.is_some_and(|(_, now)| now == answer)
        };
        let is_all_alike = has_same_order && changed.is_empty();
        self.direct == uses.direct && (is_all_alike || uses.answers.as_ref().is_some_and(|all| all.iter().all(holds)))
    }
}

fn add_after_imports<'a>(export: &'a Export, order: &mut Vec<&'a Export>, seen: &mut FxHashSet<Name>) {
    if seen.insert(export.path) {
        export.imports.iter().for_each(|import| add_after_imports(import, order, seen));
        order.push(export);
    }
}
