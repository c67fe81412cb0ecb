//! The tokens of Go.

use ingot_base::Name;

use crate::BinaryOp;
use crate::ast::LitKind;

/// Declares the tokens, and a spelling for those that have only one.
macro_rules! tokens {
    (punctuation { $($mark:ident $mark_text:literal)* } keywords { $($keyword:ident $keyword_text:literal)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Token {
            Eof,
            Name(Name),
            Literal(LitKind),
            /// Also stands for `*`, `&`, `+`, `-` and `^` as prefixes.
            Operator(BinaryOp),
            OpAssign(BinaryOp),
            $($mark,)*
            $($keyword,)*
        }

        impl Token {
            pub fn keyword(word: &str) -> Option<Token> {
                match word {
                    $($keyword_text => Some(Token::$keyword),)*
                    _ => None,
                }
            }

            pub fn is_keyword(self) -> bool {
                matches!(self, $(Token::$keyword)|*)
            }

            /// How a message names a token that was expected.
            pub fn spelling(self) -> &'static str {
                match self {
                    Token::Eof => "EOF",
                    Token::Name(_) => "name",
                    Token::Literal(_) => "literal",
                    Token::Operator(op) | Token::OpAssign(op) => op.text(),
                    $(Token::$mark => $mark_text,)*
                    $(Token::$keyword => $keyword_text,)*
                }
            }
        }
    };
}

tokens! {
    punctuation {
        Not "!" Tilde "~" Arrow "<-" Inc "++" Dec "--" Assign "=" Define ":="
        LParen "(" RParen ")" LBracket "[" RBracket "]" LBrace "{" RBrace "}"
        Comma "comma" Semi "semicolon or newline" Colon ":" Dot "." Dots "..."
    }
    keywords {
        Break "break" Case "case" Chan "chan" Const "const" Continue "continue" Default "default" Defer "defer"
        Else "else" Fallthrough "fallthrough" For "for" Func "func" Go "go" Goto "goto" If "if" Import "import"
        Interface "interface" Map "map" Package "package" Range "range" Return "return" Select "select"
        Struct "struct" Switch "switch" Type "type" Var "var"
    }
}

impl Token {
    pub const STAR: Token = Token::Operator(BinaryOp::Mul);
    pub const BAR: Token = Token::Operator(BinaryOp::Or);

    /// Whether a line that ends with this token ends with an implied semicolon.
    pub fn ends_statement(self) -> bool {
        use Token::*;
        matches!(
            self,
            Name(_) | Literal(_) | Inc | Dec | RParen | RBracket | RBrace | Break | Continue | Fallthrough | Return
        )
    }

    pub fn starts_type(self) -> bool {
        use Token::*;
        matches!(self, Name(_) | Token::STAR | Arrow | Func | LBracket | Chan | Map | Struct | Interface | LParen)
    }

    /// Whether this keyword can only begin a statement, so that parsing may resume at it after an error.
    pub fn starts_statement(self) -> bool {
        use Token::*;
        matches!(
            self,
            Break
                | Const
                | Continue
                | Defer
                | Fallthrough
                | For
                | Go
                | Goto
                | If
                | Return
                | Select
                | Switch
                | Type
                | Var
        )
    }
}
