use super::token::{Parser, Token};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Int(i128),
    Float(f64),
    Text(String),
    Name(String),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Call(String, Vec<Expr>),
    /// `x.name` or `x.name(arguments)`, which is `method_name(x, arguments)` if that is defined, else
    /// `name(x, arguments)`, unless `x` is a package.
    Member(Box<Expr>, String, Vec<Expr>),
    Pair(Box<Expr>, Box<Expr>),
    /// `name := value; rest`. The name of a bare statement is `_`.
    Let(String, Box<Expr>, Box<Expr>),
}

/// `def name(parameters) = body`. A parameter may name its type.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub params: Vec<(String, Option<String>)>,
    pub body: Expr,
}

impl Expr {
    pub fn parse(text: &str) -> Result<Expr, String> {
        Parser::whole(text, Parser::statements)
    }
}

impl Definition {
    /// Parses what follows `def`.
    pub fn parse(text: &str) -> Result<Definition, String> {
        Parser::whole(text, |parser| {
            let name = parser.word()?;
            parser.expect("(")?;
            let params =
                parser.list(|parser| Ok((parser.word()?, parser.eat(":").then(|| parser.word()).transpose()?)))?;
            parser.expect("=")?;
            Ok(Definition { name, params, body: parser.statements()? })
        })
    }
}

fn precedence(mark: &str) -> Option<u8> {
    Some(match mark {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 3,
        "+" | "-" | "|" | "^" => 4,
        "*" | "/" | "%" | "<<" | ">>" | "&" | "&^" => 5,
        _ => return None,
    })
}

impl Parser<'_> {
    pub fn statements(&mut self) -> Result<Expr, String> {
        let mut name = None;
        if self.peek(1) == Token::Mark(":=") {
            name = Some(self.word()?);
            self.advance();
        }
        let value = self.expr()?;
        if name.is_none() && self.peek(0) != Token::Mark(";") {
            return Ok(value);
        }
        self.expect(";")?;
        Ok(Expr::Let(name.unwrap_or_else(|| "_".into()), value.into(), self.nested(Self::statements)?.into()))
    }

    pub fn expr(&mut self) -> Result<Expr, String> {
        self.nested(|parser| parser.binary(1))
    }

    fn binary(&mut self, weakest: u8) -> Result<Expr, String> {
        let mut left = self.nested(Self::unary)?;
        while let Token::Mark(mark) = self.peek(0)
            && let Some(strength) = precedence(mark).filter(|&strength| strength >= weakest)
        {
            self.advance();
            self.descend()?;
            left = Expr::Binary(mark, left.into(), self.nested(|parser| parser.binary(strength + 1))?.into());
        }
        Ok(left)
    }

    pub fn unary(&mut self) -> Result<Expr, String> {
        if let Token::Mark(mark @ ("-" | "+" | "^" | "!")) = self.peek(0) {
            self.advance();
            return Ok(Expr::Unary(mark, self.nested(Self::unary)?.into()));
        }
        let mut expr = self.primary()?;
        loop {
            if self.peek(0) == Token::Mark(".") && self.peek(1) == Token::Mark("(") {
                // A type assertion changes nothing.
                while !matches!(self.advance(), Token::Mark(")") | Token::End) {}
            } else if self.eat(".") {
                let name = self.word()?;
                let args = if self.eat("(") { self.list(Self::expr)? } else { Vec::new() };
                expr = Expr::Member(expr.into(), name, args);
            } else if self.eat("[") {
                expr = Expr::Call("index".into(), vec![expr, self.expr()?]);
                self.expect("]")?;
            } else {
                return Ok(expr);
            }
            self.descend()?;
        }
    }

    fn primary(&mut self) -> Result<Expr, String> {
        Ok(match self.advance() {
            Token::Int(value) => Expr::Int(value),
            Token::Float(value) => Expr::Float(value),
            Token::Text(text) => Expr::Text(text.into()),
            Token::Word(name) if self.eat("(") => Expr::Call(name.into(), self.list(Self::expr)?),
            Token::Word(name) if self.eat("{") => Expr::Call(name.into(), self.fields()?),
            Token::Word(name) => Expr::Name(name.into()),
            Token::Mark("(") => {
                let first = self.statements()?;
                let expr = if self.eat(",") { Expr::Pair(first.into(), self.expr()?.into()) } else { first };
                self.expect(")")?;
                expr
            }
            other => return Err(format!("expected an expression, found {other}")),
        })
    }

    /// The values of a struct literal, up to and including the closing brace.
    fn fields(&mut self) -> Result<Vec<Expr>, String> {
        let mut values = Vec::new();
        while !self.eat("}") {
            self.word()?;
            self.expect(":")?;
            values.push(self.expr()?);
            self.eat(",");
        }
        Ok(values)
    }

    /// Items between commas, up to and including the closing bracket.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(")") {
            items.push(item(self)?);
            if self.peek(0) != Token::Mark(")") {
                self.expect(",")?;
            }
        }
        Ok(items)
    }
}
