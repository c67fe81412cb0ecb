//! Parses a program and builds its SSA in one go. A function must come before its callers.

use std::collections::HashMap;
use std::error::Error;

use ingot::{Builder, Conversion, Data, Linkage, Module, Op, Signature, Symbol, Type, Value, Variable};

use crate::tokens::{Token, tokens};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The operators, from those that bind least.
const OPERATORS: [&[(&str, Op)]; 3] = [
    &[("<", Op::Less), ("==", Op::Equal)],
    &[("+", Op::Add), ("-", Op::Sub)],
    &[("*", Op::Mul), ("/", Op::Div), ("%", Op::Rem)],
];

struct Compiler<'a> {
    file: &'a str,
    tokens: &'a [Token<'a>],
    module: Module,
    printf: Symbol,
    format: Symbol,
    variables: HashMap<&'a str, Variable>,
}

pub fn compile(file: &str, source: &str) -> Outcome<Module> {
    let mut module = Module::new();
    let signature = Signature::new(&[Type::Ptr], &[Type::I32]).variadic();
    let printf = module.declare_function("printf", &signature, Linkage::Import)?;
    let format = module.declare_data("print.format", Data::constant().bytes(b"%lld\n\0"), Linkage::Local)?;
    let tokens = &tokens(source);
    let mut compiler = Compiler { file, tokens, module, printf, format, variables: HashMap::new() };
    while compiler.tokens.len() > 1 {
        compiler.function()?;
    }
    Ok(compiler.module)
}

impl<'a> Compiler<'a> {
    fn error(&self, at: Token, problem: &str) -> Box<dyn Error> {
        format!("{}:{}:{}: {problem}", self.file, at.line, at.column).into()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.tokens[0].text == text && self.tokens.split_off_first().is_some()
    }

    fn expect(&mut self, text: &str) -> Outcome {
        if self.eat(text) { Ok(()) } else { Err(self.error(self.tokens[0], &format!("expected `{text}`"))) }
    }

    fn name(&mut self) -> Outcome<Token<'a>> {
        let token = self.tokens[0];
        let is_name = token.text.starts_with(char::is_alphabetic) && self.eat(token.text);
        if is_name { Ok(token) } else { Err(self.error(token, "expected a name")) }
    }

    /// Items between commas, and the closing parenthesis.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn function(&mut self) -> Outcome {
        self.expect("fn")?;
        let name = self.name()?;
        self.expect("(")?;
        let params = self.list(Self::name)?;
        let signature = Signature::new(&vec![Type::I64; params.len()], &[Type::I64]);
        let mut b = Builder::new(self.module.declare_function(name.text, &signature, Linkage::Export)?);
        b.set_position(self.file, name.line, name.column);
        self.variables.clear();
        for (index, param) in params.iter().enumerate() {
            let value = b.param(index);
            self.assign(&mut b, param.text, value);
        }
        self.block(&mut b)?;
        // If the body has returned already, this is unreachable and is dropped.
        let zero = b.int(Type::I64, 0);
        b.ret(&[zero]);
        Ok(self.module.define(b)?)
    }

    fn assign(&mut self, b: &mut Builder, name: &'a str, value: Value) {
        let variable = *self.variables.entry(name).or_insert_with(|| b.variable(Type::I64));
        b.assign(variable, value);
    }

    fn block(&mut self, b: &mut Builder) -> Outcome {
        self.expect("{")?;
        while !self.eat("}") {
            self.statement(b)?;
        }
        Ok(())
    }

    fn statement(&mut self, b: &mut Builder) -> Outcome {
        let first = self.tokens[0];
        b.set_position(self.file, first.line, first.column);
        if self.eat("if") || self.eat("while") {
            let (test, body, after) = (b.block(), b.block(), b.block());
            b.switch_to(test);
            let (condition, zero) = (self.expression(b, 0)?, b.int(Type::I64, 0));
            let holds = b.op(Op::NotEqual, &[condition, zero]);
            b.branch(holds, body, after);
            b.switch_to(body);
            self.block(b)?;
            b.jump(if first.text == "while" { test } else { after });
            b.switch_to(after);
            return Ok(());
        }
        if self.eat("return") {
            let result = self.expression(b, 0)?;
            b.ret(&[result]);
        } else if self.tokens.get(1).is_some_and(|next| next.text == "=") {
            let value = self.name().and_then(|_| self.expect("=")).and_then(|()| self.expression(b, 0))?;
            self.assign(b, first.text, value);
        } else {
            self.expression(b, 0)?;
        }
        self.expect(";")
    }

    fn expression(&mut self, b: &mut Builder, level: usize) -> Outcome<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(b) };
        let mut left = self.expression(b, level + 1)?;
        while let Some(&(_, op)) = operators.iter().find(|(text, _)| self.eat(text)) {
            let right = self.expression(b, level + 1)?;
            let result = b.op(op, &[left, right]);
            left = b.convert(Conversion::Unsigned, result, Type::I64);
        }
        Ok(left)
    }

    fn operand(&mut self, b: &mut Builder) -> Outcome<Value> {
        let token = self.tokens[0];
        if let Ok(number) = token.text.parse() {
            self.eat(token.text);
            return Ok(b.int(Type::I64, number));
        } else if self.eat("(") {
            let inner = self.expression(b, 0)?;
            return self.expect(")").map(|()| inner);
        }
        let name = self.name()?.text;
        if !self.eat("(") {
            let variable =
                self.variables.get(name).ok_or_else(|| self.error(token, &format!("`{name}` has no value")))?;
            return Ok(b.read(*variable));
        }
        match (name, &self.list(|this| this.expression(b, 0))?[..]) {
            ("print", &[number]) => {
                let format = b.address(self.format);
                b.call(self.printf, &[format, number]);
                Ok(number)
            }
            (_, args) => {
                let callee =
                    self.module.symbol(name).ok_or_else(|| self.error(token, &format!("`{name}` is not defined")))?;
                Ok(b.call(callee, args)[0])
            }
        }
    }
}
