//! Shows expressions in messages, on one line and without the bodies of literals.

use std::fmt;

use crate::ChanDir;
use crate::ast::{ExprId, ExprKind, Field, File, List, Signature};

/// Deeper parts are shown as an ellipsis, which keeps messages about generated code short.
const MAX_DEPTH: u32 = 32;

impl File {
    pub fn show(&self, expr: ExprId) -> impl fmt::Display {
        Shown { file: self, expr, depth: 0 }
    }
}

#[derive(Clone, Copy)]
struct Shown<'a> {
    file: &'a File,
    expr: ExprId,
    depth: u32,
}

impl Shown<'_> {
    fn part(self, expr: ExprId) -> Self {
        Shown { expr, depth: self.depth + 1, ..self }
    }

    fn optional(self, expr: Option<ExprId>) -> impl fmt::Display {
        fmt::from_fn(move |f| expr.map_or(Ok(()), |expr| write!(f, "{}", self.part(expr))))
    }

    fn list(self, list: List<ExprId>) -> impl fmt::Display {
        joined(&self.file[list], ", ", move |f, &expr| write!(f, "{}", self.part(expr)))
    }

    fn fields(self, fields: List<Field>, separator: &str) -> impl fmt::Display {
        joined(&self.file[fields], separator, move |f, field| match field.name {
            Some(ident) => write!(f, "{} {}", ident.name, self.part(field.ty)),
            None => write!(f, "{}", self.part(field.ty)),
        })
    }

    fn methods(self, elements: List<Field>) -> impl fmt::Display {
        joined(&self.file[elements], "; ", move |f, field| match (field.name, self.file[field.ty].kind) {
            (Some(ident), ExprKind::FuncType(signature)) => write!(f, "{}{}", ident.name, self.signature(signature)),
            _ => write!(f, "{}", self.part(field.ty)),
        })
    }

    fn signature(self, Signature { params, results }: Signature) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            write!(f, "({})", self.fields(params, ", "))?;
            match self.file[results] {
                [] => Ok(()),
                [Field { name: None, ty, .. }] => write!(f, " {}", self.part(ty)),
                _ => write!(f, " ({})", self.fields(results, ", ")),
            }
        })
    }
}

fn joined<T>(
    items: &[T],
    separator: &str,
    show: impl Fn(&mut fmt::Formatter<'_>, &T) -> fmt::Result,
) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        items.iter().enumerate().try_for_each(|(index, item)| {
            f.write_str(if index == 0 { "" } else { separator })?;
            show(f, item)
        })
    })
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ExprKind::*;
        if self.depth > MAX_DEPTH {
            return f.write_str("…");
        }
        let part = |expr| self.part(expr);
        match self.file[self.expr].kind {
            Bad => f.write_str("<bad expression>"),
            Name(name) => f.write_str(&name),
            Literal(_, text) => f.write_str(&self.file[text].replace('\n', "\\n")),
            Composite { ty, elems, .. } => {
                write!(f, "{}{}", self.optional(ty), if elems.is_empty() { "{}" } else { "{…}" })
            }
            KeyValue { key, value } => write!(f, "{}: {}", part(key), part(value)),
            FuncLit { signature, .. } => write!(f, "func{} {{…}}", self.signature(signature)),
            Paren(inner) => write!(f, "({})", part(inner)),
            Selector { base, field } => write!(f, "{}.{}", part(base), field.name),
            Index { base, args } => write!(f, "{}[{}]", part(base), self.list(args)),
            Slice { base, low, high, max } => {
                let colon = if max.is_some() { ":" } else { "" };
                write!(f, "{}[{}:{}{colon}{}]", part(base), self.optional(low), self.optional(high), self.optional(max))
            }
            Assert { base, ty: Some(ty) } => write!(f, "{}.({})", part(base), part(ty)),
            Assert { base, ty: None } => write!(f, "{}.(type)", part(base)),
            Call { callee, args, spread } => {
                write!(f, "{}({}{})", part(callee), self.list(args), if spread { "..." } else { "" })
            }
            Unary { op, operand } => write!(f, "{op}{}", part(operand)),
            Binary { op, left, right } => write!(f, "{} {op} {}", part(left), part(right)),
            ArrayType { len: Some(len), elem } => write!(f, "[{}]{}", part(len), part(elem)),
            ArrayType { len: None, elem } => write!(f, "[...]{}", part(elem)),
            SliceType(elem) => write!(f, "[]{}", part(elem)),
            DotsType(elem) => write!(f, "...{}", part(elem)),
            StructType(fields) => write!(f, "struct{{{}}}", self.fields(fields, "; ")),
            InterfaceType(elements) => write!(f, "interface{{{}}}", self.methods(elements)),
            FuncType(signature) => write!(f, "func{}", self.signature(signature)),
            MapType { key, value } => write!(f, "map[{}]{}", part(key), part(value)),
            ChanType { dir: ChanDir::Both, elem } => write!(f, "chan {}", part(elem)),
            ChanType { dir: ChanDir::Send, elem } => write!(f, "chan<- {}", part(elem)),
            ChanType { dir: ChanDir::Recv, elem } => write!(f, "<-chan {}", part(elem)),
        }
    }
}
