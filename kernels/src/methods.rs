//! Lists the standard library's methods that a kernel can call, from the two places that implement them.

use crate::operations::Operation;
use crate::syntax::PRELUDE;

pub struct Method {
    /// The name of an `impl` in the prelude, which for numbers is that of a [`crate::operations::Receiver`].
    pub receiver: &'static str,
    pub name: &'static str,
}

/// Leaves out the prelude's own helpers, which are marked `#[doc(hidden)]`.
pub fn all() -> Vec<Method> {
    let scalar = Operation::all().filter(|operation| operation.symbol().is_none());
    let mut methods: Vec<_> =
        scalar.map(|operation| Method { receiver: operation.receiver().name(), name: operation.name() }).collect();
    // The elaborator itself implements these.
    methods.extend(
        [("Any", "clone"), ("Slice", "len"), ("Slice", "shape")].map(|(receiver, name)| Method { receiver, name }),
    );
    let (mut receiver, mut previous) = ("", "");
    for line in PRELUDE.lines().map(str::trim) {
        let after = |keyword| line.strip_prefix(keyword)?.split([' ', '(']).next();
        receiver = after("impl ").unwrap_or(receiver);
        methods.extend(after("fn ").filter(|_| previous != "#[doc(hidden)]").map(|name| Method { receiver, name }));
        previous = line;
    }
    methods
}

/// Lets a name be a const generic argument. A test shows that no two methods share a code.
pub const fn code(name: &str) -> u64 {
    let (mut code, mut rest) = (0_u64, name.as_bytes());
    while let [first, others @ ..] = rest {
        (code, rest) = (code.wrapping_mul(131).wrapping_add(*first as u64), others);
    }
    code
}

/// Whether the last bits of the result depend on the device's maths library.
pub fn is_approximate(name: &str) -> bool {
    name == "sin_cos" || Operation::all().any(|operation| operation.name() == name && operation.is_approximate())
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    #[test]
    fn no_two_names_share_a_code() {
        let mut names = HashMap::new();
        for method in super::all() {
            assert_eq!(*names.entry(super::code(method.name)).or_insert(method.name), method.name);
        }
    }
}
