//! Methods that share a name with the standard ones, but come from a trait.

trait Lookalike: Copy {
    fn sqrt(self) -> Self {
        self
    }
    fn count_ones(self) -> Self {
        self
    }
    fn abs(self) -> Self {
        self
    }
    fn is_power_of_two(self) -> Self {
        self
    }
    fn is_negative(self) -> Self {
        self
    }
}

impl<T: Copy> Lookalike for T {}

#[accrt::offload]
fn sqrt(a: &mut [i32]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = a[i].sqrt();
    }
}

#[accrt::offload]
fn count_ones(a: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = a[i].count_ones();
    }
}

#[accrt::offload]
fn abs(a: &mut [u32]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = a[i].abs();
    }
}

#[accrt::offload]
fn is_power_of_two(a: &mut [i32]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = a[i].is_power_of_two();
    }
}

#[accrt::offload]
fn is_negative(a: &mut [u32]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = a[i].is_negative();
    }
}

#[accrt::offload]
fn generic<T: accrt::Value + Ord>(a: &mut [T], floor: T) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = a[i].max(floor);
    }
}

fn main() {}
