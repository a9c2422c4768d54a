//! Traits that give a generic number a method with a standard name.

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

fn main() {}
