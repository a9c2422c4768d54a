//! Traits that give a number what looks like a standard method.

trait Own: accrt::Primitive {
    fn sqrt(self) -> Self;

    fn lt(&self, other: &Self) -> bool;
}

#[accrt::routine]
fn of_a_parameter<T: Own>(x: T) -> bool {
    x.sqrt().lt(&x)
}

trait Borrowing {
    fn abs(&self) {}
}

#[accrt::routine]
fn before_the_bounds<T: accrt::Float + Borrowing>(x: &T) {
    x.abs();
}

trait Model {
    type Real: accrt::Float + Own;
}

#[accrt::routine]
fn of_an_associated_type<M: Model>(x: M::Real) -> M::Real {
    x.sqrt()
}

trait Extension {
    fn jitter() -> Self;

    fn cmp(&self, other: &Self) -> std::cmp::Ordering;
}

impl Extension for f64 {
    fn jitter() -> f64 {
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64().fract()
    }

    fn cmp(&self, other: &f64) -> std::cmp::Ordering {
        other.total_cmp(self)
    }
}

#[accrt::routine]
fn of_a_primitive(x: f64) -> bool {
    let jitter = f64::jitter();
    f64::cmp(&x, &jitter).is_lt()
}

fn main() {}
