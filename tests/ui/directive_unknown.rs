//! Directives and clauses that do not exist.

#[accrt::offload]
fn directives() {
    #[acc]
    for _ in 0..4 {}
    #[acc()]
    for _ in 0..4 {}
    #[acc(kernel loop)]
    for _ in 0..4 {}
    #[acc(parallel)]
    for _ in 0..4 {}
    #[acc(parallel for)]
    for _ in 0..4 {}
    #[acc(parallel loop bogus(2))]
    for _ in 0..4 {}
    #[acc(parallel loop 3)]
    for _ in 0..4 {}
    #[acc(data collapse(2))]
    for _ in 0..4 {}
    acc!(wait now);
}

fn main() {}
