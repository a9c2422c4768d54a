//! The user's own items, with names that make them look like something else.
#![allow(non_snake_case, non_upper_case_globals)]

#[derive(Clone, Copy, accrt::Value)]
enum Side {
    Left,
}

impl From<Side> for i64 {
    fn from(_: Side) -> i64 {
        -1
    }
}

mod cmp {
    pub fn max(first: i64, _: i64) -> i64 {
        first
    }
}

fn min(first: i64, _: i64) -> i64 {
    first
}

fn Swap(first: i64, second: i64) -> (i64, i64) {
    (second, first)
}

const wall: i64 = 3;

#[accrt::offload]
fn conversion(a: &mut [i64]) {
    #[acc(parallel loop)]
    for x in a {
        *x = i64::from(Side::Left);
    }
}

#[accrt::offload]
fn functions(a: &mut [i64]) {
    #[acc(parallel loop)]
    for x in a {
        *x = cmp::max(*x, 1);
        *x = min(*x, 1);
        *x = Swap(*x, 1).0;
    }
}

#[derive(accrt::Value)]
struct Backwards(Vec<i64>);

impl Backwards {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn iter(&self) -> impl Iterator<Item = &i64> {
        self.0.iter().rev()
    }
}

#[accrt::routine]
impl std::ops::Index<usize> for Backwards {
    type Output = i64;

    fn index(&self, at: usize) -> &i64 {
        &self.0[at]
    }
}

#[accrt::offload]
fn own_iterator(a: &mut [i64], from: &Backwards) {
    #[acc(parallel loop)]
    for (x, y) in a.iter_mut().zip(from.iter()) {
        *x = *y;
    }
}

#[accrt::routine]
fn is_wall(kind: i64) -> bool {
    matches!(kind, wall)
}

#[accrt::routine]
fn clones(rows: &[Vec<i64>]) -> usize {
    rows[0].clone().len() + rows.iter().cloned().count()
}

#[accrt::routine]
impl PartialEq for Side {
    fn eq(&self, _: &Side) -> bool {
        false
    }
}

#[derive(PartialEq)]
#[accrt::routine]
struct Late;

fn main() {}
