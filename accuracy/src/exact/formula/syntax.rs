//! Parses the part of Python that formulas are written in, by precedence climbing.

use super::tokens::{Parsed, Token, mistake, tokenise};

/// The most characters in a formula.
pub const MAX_LENGTH: usize = 500_000;
/// The most brackets, signs and powers that may be open at once.
pub const MAX_NESTING: usize = 64;
/// The most operations and operands in one step.
const MAX_SIZE: usize = 1000;

/// Prefixes that are passed over, so that a line of PyTorch or NumPy can be pasted.
const MODULES: &[&str] = &["torch", "nn", "functional", "special", "F", "np", "numpy", "jax", "jnp", "math", "tl"];

/// Steps that name values, and then the result.
#[derive(Debug)]
pub struct Script {
    pub steps: Vec<(String, Expression)>,
    pub result: Expression,
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub offset: usize,
    pub kind: Kind,
    /// How many operations and operands it has.
    size: usize,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Number(String),
    Name(String),
    /// An operator is a call too, of a function whose name is its symbol.
    Call(String, Vec<Argument>),
    Tuple(Vec<Argument>),
    /// The value if the condition holds, the condition, and the value otherwise.
    Conditional(Box<[Expression; 3]>),
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub keyword: Option<String>,
    pub value: Expression,
}

/// Python's levels of precedence, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitAnd,
    Sum,
    Product,
    Sign,
    Power,
}

/// An infix operator's own level, and the loosest that its right side may have.
fn levels(symbol: &str) -> Option<(Level, Level)> {
    Some(match symbol {
        "if" => (Level::Conditional, Level::Or),
        "or" => (Level::Or, Level::And),
        "and" => (Level::And, Level::Not),
        "<" | "<=" | ">" | ">=" | "==" | "!=" => (Level::Comparison, Level::BitOr),
        "|" => (Level::BitOr, Level::BitAnd),
        "&" => (Level::BitAnd, Level::Sum),
        "+" | "-" => (Level::Sum, Level::Product),
        "*" | "/" | "@" => (Level::Product, Level::Sign),
        "**" => (Level::Power, Level::Sign),
        _ => return None,
    })
}

pub fn parse(text: &str) -> Parsed<Script> {
    if text.chars().nth(MAX_LENGTH).is_some() {
        return mistake(MAX_LENGTH, format!("it is longer than the limit of {MAX_LENGTH} characters"));
    }
    let mut parser = Parser { tokens: tokenise(text)?, next: 0, nesting: 0 };
    let mut steps = Vec::new();
    loop {
        while parser.accept(";") {}
        let name = parser.assigned_name();
        let value = parser.expression(Level::Conditional)?;
        let is_ended = parser.accept(";");
        while parser.accept(";") {}
        match name {
            _ if *parser.peek(0) == Token::End => return Ok(Script { steps, result: value }),
            _ if !is_ended => return parser.expected("an operator"),
            Some(name) => steps.push((name, value)),
            None => {
                return mistake(value.offset, "only the last step may go without a name, as in `m = max(x); x - m`");
            }
        }
    }
}

struct Parser {
    tokens: Vec<(usize, Token)>,
    next: usize,
    nesting: usize,
}

impl Parser {
    fn peek(&self, ahead: usize) -> &Token {
        self.tokens.get(self.next + ahead).map_or(&Token::End, |(_, token)| token)
    }

    fn offset(&self) -> usize {
        self.tokens[self.next].0
    }

    fn accept(&mut self, symbol: &'static str) -> bool {
        let is_there = *self.peek(0) == Token::Symbol(symbol);
        self.next += usize::from(is_there);
        is_there
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        mistake(self.offset(), format!("expected {what}, found {}", self.peek(0).describe()))
    }

    /// Takes `name =`, if that comes next.
    fn assigned_name(&mut self) -> Option<String> {
        let (Token::Name(name), Token::Symbol("=")) = (self.peek(0).clone(), self.peek(1)) else { return None };
        self.next += 2;
        Some(name)
    }

    fn expression(&mut self, loosest: Level) -> Parsed<Expression> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return mistake(self.offset(), format!("it nests deeper than the limit of {MAX_NESTING}"));
        }
        let mut left = self.prefixed(loosest)?;
        // The middle of a chain such as `a < b < c`.
        let mut last_compared: Option<Expression> = None;
        while let &Token::Symbol(symbol) = self.peek(0)
            && let Some((level, right_level)) = levels(symbol).filter(|(level, _)| *level >= loosest)
        {
            let offset = self.offset();
            self.next += 1;
            let right = self.expression(right_level)?;
            let middle = std::mem::replace(&mut last_compared, (level == Level::Comparison).then(|| right.clone()));
            left = match (level, middle) {
                (Level::Conditional, _) if !self.accept("else") => return self.expected("`else`"),
                (Level::Conditional, _) => {
                    let otherwise = self.expression(Level::Conditional)?;
                    Expression::new(offset, Kind::Conditional(Box::new([left, right, otherwise])))?
                }
                (Level::Comparison, Some(middle)) => {
                    operator(offset, "and", vec![left, operator(offset, symbol, vec![middle, right])?])?
                }
                _ => operator(offset, symbol, vec![left, right])?,
            };
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn prefixed(&mut self, loosest: Level) -> Parsed<Expression> {
        let offset = self.offset();
        let (name, level) = match self.peek(0) {
            Token::Symbol("-") => ("neg", Level::Sign),
            Token::Symbol("+") => ("positive", Level::Sign),
            Token::Symbol("~") => ("not", Level::Sign),
            Token::Symbol("not") if loosest <= Level::Not => ("not", Level::Not),
            _ => return self.with_attributes(),
        };
        self.next += 1;
        operator(offset, name, vec![self.expression(level)?])
    }

    /// `x.f(a)` is `f(x, a)`, and `x.T` is `T(x)`.
    fn with_attributes(&mut self) -> Parsed<Expression> {
        let mut value = self.atom()?;
        while self.accept(".") {
            let (offset, Token::Name(name)) = (self.offset(), self.peek(0).clone()) else {
                return self.expected("a name");
            };
            self.next += 1;
            let mut arguments = vec![Argument { keyword: None, value }];
            if !matches!(name.as_str(), "T" | "mT") {
                if !self.accept("(") {
                    return self.expected("`(`");
                }
                arguments.extend(self.arguments()?);
            }
            value = Expression::new(offset, Kind::Call(name, arguments))?;
        }
        Ok(value)
    }

    fn atom(&mut self) -> Parsed<Expression> {
        while matches!((self.peek(0), self.peek(1)), (Token::Name(name), Token::Symbol(".")) if MODULES.contains(&name.as_str()))
        {
            self.next += 2;
        }
        let (offset, token) = (self.offset(), self.peek(0).clone());
        if matches!(token, Token::End | Token::Symbol(_)) && token != Token::Symbol("(") {
            return self.expected("a number, a name or `(`");
        }
        self.next += 1;
        let kind = match token {
            Token::Number(text) => Kind::Number(text),
            Token::Name(name) if self.accept("(") => Kind::Call(name, self.arguments()?),
            Token::Name(name) => Kind::Name(name),
            _ => {
                let mut items = self.arguments()?;
                if items.is_empty() || items.iter().any(|item| item.keyword.is_some()) {
                    return mistake(offset, "expected a value inside these brackets");
                }
                if items.len() == 1 {
                    return Ok(items.remove(0).value);
                }
                Kind::Tuple(items)
            }
        };
        Expression::new(offset, kind)
    }

    /// Up to and with the closing bracket.
    fn arguments(&mut self) -> Parsed<Vec<Argument>> {
        let mut arguments = Vec::new();
        while !self.accept(")") {
            let keyword = self.assigned_name();
            arguments.push(Argument { keyword, value: self.expression(Level::Conditional)? });
            if !self.accept(",") && *self.peek(0) != Token::Symbol(")") {
                return self.expected("an operator, `,` or `)`");
            }
        }
        Ok(arguments)
    }
}

fn operator(offset: usize, name: &str, operands: Vec<Expression>) -> Parsed<Expression> {
    let arguments = operands.into_iter().map(|value| Argument { keyword: None, value }).collect();
    Expression::new(offset, Kind::Call(name.into(), arguments))
}

impl Expression {
    fn new(offset: usize, kind: Kind) -> Parsed<Self> {
        let size = 1 + match &kind {
            Kind::Number(_) | Kind::Name(_) => 0,
            Kind::Call(_, items) | Kind::Tuple(items) => items.iter().map(|item| item.value.size).sum(),
            Kind::Conditional(parts) => parts.iter().map(|part| part.size).sum(),
        };
        if size > MAX_SIZE {
            return mistake(offset, format!("this step has more operations and operands than the limit of {MAX_SIZE}"));
        }
        Ok(Self { offset, kind, size })
    }
}
