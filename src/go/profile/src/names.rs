//! The names that profiles give functions.

use std::borrow::Cow;

/// A symbol's name without what stands in square brackets, on which the two compilers differ.
pub fn plain_name(name: &str) -> Cow<'_, str> {
    if !name.contains('[') {
        return name.into();
    }
    let mut depth = 0usize;
    let is_outside = |&character: &char| {
        depth += usize::from(character == '[');
        let outside = depth == 0;
        depth = depth.saturating_sub(usize::from(character == ']'));
        outside
    };
    name.chars().filter(is_outside).collect()
}

/// What a name is made of, after its package, if it is that of a declared function or method.
#[derive(Debug, PartialEq)]
pub enum Declared<'a> {
    Func(&'a str),
    Method { receiver: &'a str, is_pointer: bool, name: &'a str },
}

impl<'a> Declared<'a> {
    /// A function literal reads as a method of its function, which is no type.
    pub fn read(name: &'a str) -> Declared<'a> {
        let Some((receiver, name)) = name.rsplit_once('.') else { return Declared::Func(name) };
        let pointee = receiver.strip_prefix("(*").and_then(|rest| rest.strip_suffix(')'));
        Declared::Method { receiver: pointee.unwrap_or(receiver), is_pointer: pointee.is_some(), name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_of_both_compilers_have_one_name() {
        assert_eq!(plain_name("p.(*List[go.shape.[]int]).Push"), "p.(*List).Push");
        assert_eq!(plain_name("p.(*List[[]int#0]).Push"), "p.(*List).Push");
        assert_eq!(plain_name("p.F[...].func1"), "p.F.func1");
    }

    #[test]
    fn a_method_shows_its_receiver() {
        assert_eq!(Declared::read("(*T).M"), Declared::Method { receiver: "T", is_pointer: true, name: "M" });
        assert_eq!(Declared::read("F"), Declared::Func("F"));
    }
}
