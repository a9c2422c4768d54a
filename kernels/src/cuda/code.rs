//! A C++ expression that knows when it needs parentheses.

#[derive(Clone)]
pub(super) enum Code {
    /// A name or a constant, which costs nothing to repeat.
    Atom(String),
    /// Needs no parentheses as an operand.
    Primary(String),
    Prefixed(String),
    /// With its outermost operator.
    Infix(String, &'static str),
}

/// Higher binds tighter. Few readers know where the bitwise operators stand, so they have no place here.
fn precedence(symbol: &str) -> Option<u8> {
    match symbol {
        "*" | "/" | "%" => Some(3),
        "+" | "-" => Some(2),
        "==" | "!=" | "<" | "<=" | ">" | ">=" => Some(1),
        "&&" | "||" => Some(0),
        _ => None,
    }
}

impl Code {
    pub fn bare(&self) -> &str {
        let (Code::Atom(text) | Code::Primary(text) | Code::Prefixed(text) | Code::Infix(text, _)) = self;
        text
    }

    pub fn operand(&self) -> String {
        match self {
            Code::Prefixed(text) | Code::Infix(text, _) => format!("({text})"),
            other if other.bare().starts_with('-') => format!("({})", other.bare()),
            other => other.bare().to_string(),
        }
    }

    /// `self symbol right`, with parentheses only where C++ or a reader needs them.
    pub fn infix(&self, symbol: &'static str, right: &Code) -> Code {
        let outer = precedence(symbol);
        let spell = |code: &Code, is_left: bool| {
            let Code::Infix(text, own) = code else { return code.operand() };
            let chains = match outer {
                Some(2..) => precedence(own) == outer,
                Some(1) => false,
                _ => *own == symbol,
            };
            let binds_tighter = outer.is_some() && precedence(own) > outer;
            if binds_tighter || (is_left && chains) { text.clone() } else { code.operand() }
        };
        Code::Infix(format!("{} {symbol} {}", spell(self, true), spell(right, false)), symbol)
    }
}

pub(super) fn list(codes: &[Code]) -> String {
    codes.iter().map(Code::bare).collect::<Vec<_>>().join(", ")
}
