//! Puts many operations in one kernel, and compares each with plain Rust on all pairs of edge values.

use crate::oracle::{assert_fails_with, outcome};
use std::fmt::Debug;

/// For shifts, rotations and exponents.
const COUNTS: [u32; 14] = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 127, 128];

/// One row applied to operands `a`, `b` and `c`, and a count `n`.
pub type Case<T> = (usize, [T; 3], u32);

pub struct Table<T, Output> {
    pub rows: &'static [&'static str],
    pub plain: fn(Case<T>) -> Output,
    pub offloaded: fn(&[Case<T>]) -> Vec<Output>,
}

/// Each iteration picks one row. A row is `name: expression`, or `name(arguments)` for a method of `a`. The expression
/// before a group of rows makes a number of their result.
macro_rules! table {
    (
        $ty:ty => $output:ty, |$a:ident, $b:ident, $c:ident, $n:ident, $result:ident|
        $($number:expr => { $($row:ident $(($($argument:expr),*))? $(: $value:expr)?,)* })*
    ) => {
        #[allow(unused_variables, unused_assignments, deprecated, clippy::all)]
        pub const TABLE: $crate::operations::table::Table<$ty, $output> = {
            use $crate::operations::table::{Case, Table};

            fn plain((mut row, [$a, $b, $c], $n): Case<$ty>) -> $output {
                $($(if row == 0 {
                    let $result = $($a.$row($($argument),*))? $($value)?;
                    return ($number) as $output;
                }
                row -= 1;)*)*
                unreachable!()
            }

            #[accrt::offload]
            fn offloaded(cases: &[Case<$ty>]) -> Vec<$output> {
                let (rows, counts): (Vec<_>, Vec<_>) = cases.iter().map(|case| (case.0, case.2)).unzip();
                let operands: Vec<_> = cases.iter().flat_map(|case| case.1).collect();
                let mut out = vec![<$output>::default(); cases.len()];
                #[acc(parallel loop)]
                for i in 0..out.len() {
                    let ($a, $b, $c, $n) = (operands[3 * i], operands[3 * i + 1], operands[3 * i + 2], counts[i]);
                    let (mut row, mut found) = (rows[i], 0 as $output);
                    $($(if row == 0usize {
                        let $result = $($a.$row($($argument),*))? $($value)?;
                        found = ($number) as $output;
                    }
                    row = row.wrapping_sub(1usize);)*)*
                    out[i] = found;
                }
                out
            }

            Table { rows: &[$($(stringify!($row),)*)*], plain, offloaded }
        };
    };
}

/// Adds the rows that every primitive has.
macro_rules! ordered {
    ($ty:ty => $output:ty, |$a:ident, $b:ident, $c:ident, $n:ident, $result:ident| $($more:tt)*) => {
        table! { $ty => $output, |$a, $b, $c, $n, $result|
            $result as u8 => {
                eq: $a == $b, ne: $a != $b, lt: $a < $b, le: $a <= $b, gt: $a > $b, ge: $a >= $b,
                eq(&$b), ne(&$b), lt(&$b), le(&$b), gt(&$b), ge(&$b),
            }
            $result.map_or(2, |order| order as i8) => { partial_cmp(&$b), }
            $result => { clamp($b, $c), }
            $($more)*
        }
    };
}

/// Adds the rows that both integers and floats have.
macro_rules! numbers {
    ($ty:ident => $output:ty, |$a:ident, $b:ident, $c:ident, $n:ident, $result:ident| $($more:tt)*) => {
        ordered! { $ty => $output, |$a, $b, $c, $n, $result|
            $result => {
                add: $a + $b, sub: $a - $b, mul: $a * $b, div: $a / $b, rem: $a % $b,
                div_euclid($b), rem_euclid($b), midpoint($b), into: { let same: $ty = $a.into(); same },
                from_le_bytes: $ty::from_le_bytes($a.to_be_bytes()),
                from_be_bytes: $ty::from_be_bytes($a.to_le_bytes()),
                from_ne_bytes: $ty::from_ne_bytes($a.to_be_bytes()),
            }
            $result[$n as usize % $result.len()] => { to_le_bytes(), to_be_bytes(), to_ne_bytes(), }
            $($more)*
        }
    };
}

impl<T: Copy + Debug, Output: Copy + Debug> Table<T, Output> {
    /// `matches` is given a row's name, its result, and plain Rust's.
    pub fn check(&self, edges: &[T], matches: impl Fn(&str, Output, Output) -> bool) {
        let (mut cases, mut expected) = (Vec::new(), Vec::new());
        for row in 0..self.rows.len() {
            let mut failures = Vec::new();
            for (x, y) in (0..edges.len()).flat_map(|x| (0..edges.len()).map(move |y| (x, y))) {
                let case = (row, [edges[x], edges[y], edges[(3 * x + y + 1) % edges.len()]], COUNTS[y % COUNTS.len()]);
                match outcome(|| (self.plain)(case)) {
                    Ok(value) => {
                        cases.push(case);
                        expected.push(value);
                    }
                    Err(message) => failures.push((message, case)),
                }
            }
            // Each failure costs a launch, so only a spread of those with each wording is tried.
            let wording = |message: &str| message.split('=').next().map(str::to_string);
            failures.sort_by_key(|(message, _)| wording(message));
            for alike in failures.chunk_by(|first, second| wording(&first.0) == wording(&second.0)) {
                for (message, case) in alike.iter().step_by(alike.len() / 3 + 1).chain(alike.last()) {
                    println!("{} of {case:?}", self.rows[row]);
                    assert_fails_with(message, || (self.offloaded)(&[*case]));
                }
            }
        }
        let wrong: Vec<_> = (cases.iter().zip((self.offloaded)(&cases)).zip(expected))
            .filter(|((case, found), expected)| !matches(self.rows[case.0], *found, *expected))
            .map(|((case, found), expected)| format!("{} of {case:?}: {found:?}, not {expected:?}", self.rows[case.0]))
            .collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}
