//! A type's own methods, which rustc prefers to a trait's routines.

#[derive(Clone, Copy, accrt::Value)]
struct Point<T>(T);

#[accrt::routine]
trait Shape {
    fn girth(&self) -> f32;

    fn by_default(&self) -> f32 {
        1.0
    }

    fn generic(&self, scale: impl Fn(f32) -> f32) -> f32 {
        scale(1.0)
    }

    fn len(&self) -> f32 {
        1.0
    }

    fn around(&self, inner: f32) -> f32 {
        inner
    }

    #[deprecated]
    fn old(&self) -> f32 {
        1.0
    }
}

#[accrt::routine]
impl<T: accrt::Value> Shape for T {
    fn girth(&self) -> f32 {
        1.0
    }
}

impl Point<f32> {
    fn girth(&self) -> f32 {
        2.0
    }

    fn by_default(&self) -> f32 {
        2.0
    }

    fn generic(&self, scale: impl Fn(f32) -> f32) -> f32 {
        scale(2.0)
    }

    fn len(&self) -> f32 {
        2.0
    }

    fn around(&self, inner: f32) -> f32 {
        -inner
    }
}

#[accrt::routine]
#[allow(deprecated, warnings)]
fn hidden(point: Point<f32>, other: Point<f64>) {
    point.girth();
    point.by_default();
    point.generic(|x| x);
    point.len();
    point.around(other.girth() + Shape::girth(&point));
    other.around(point.girth());
    other.old();
}

#[accrt::offload]
fn hidden_in_a_loop(points: &[Point<f32>], out: &mut [f32]) {
    #[acc(parallel loop)]
    for i in 0..out.len() {
        out[i] = points[i].by_default();
    }
}

#[accrt::routine]
fn not_hidden<T: Shape>(point: Point<f32>, other: Point<f64>, any: T) -> f32 {
    Shape::girth(&point) + other.generic(|x| x.abs()) + other.len() + any.around(any.len())
}

fn main() {}
