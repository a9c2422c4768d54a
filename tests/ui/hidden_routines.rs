//! Methods that rustc prefers to the routines of the same names.

#[derive(Clone, Copy, accrt::Value)]
struct Point<T>(T);

#[accrt::routine]
impl Point<i64> {
    fn by_value(self) {}

    fn by_reference(&self) {}

    fn abs(&mut self) {}

    fn clone(&self) {}
}

trait Other {
    fn by_value(&self) {}

    fn abs(&self) {}

    fn area(&self) {}
}

impl<T> Other for Point<T> {}

trait Consuming: Sized {
    fn by_reference(self) {}
}

impl Consuming for Point<i64> {}

#[accrt::routine]
fn hidden(mut point: Point<i64>, far: &&Point<i64>) {
    far.by_value();
    point.by_reference();
    point.abs();
    (&far).by_value();
}

#[accrt::routine]
fn routines(point: Point<i64>) {
    point.by_value();
    (&point).by_reference();
    Point::abs(&mut { point });
}

#[accrt::routine]
trait Shape {
    fn area(self);
}

#[accrt::routine]
fn of_a_bound<T: Shape + Other + Copy>(shape: &T) {
    shape.area();
}

#[accrt::routine]
trait Sided {
    fn sides(&self) -> u8 {
        3
    }
}

macro_rules! square {
    () => {
        fn sides(&self) -> u8 {
            4
        }
    };
}

#[accrt::routine]
impl Sided for Point<u8> {
    square!();
}

fn main() {}
