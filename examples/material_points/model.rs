//! J2 plasticity at small strains: nonlinear isotropic hardening, three Armstrong-Frederick back stresses, adiabatic
//! softening and ductile damage, integrated by backward Euler. Stresses are in MPa.

use super::tensor::Tensor;
use accrt::Array;

const TOLERANCE: f64 = 1e-10;
const MAX_ITERATIONS: u32 = 25;

/// Eight groups of six numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
pub struct Point {
    pub strain_rate: Tensor,
    pub strain: Tensor,
    pub plastic_strain: Tensor,
    pub stress: Tensor,
    pub back_stresses: [Tensor; 3],
    pub history: History,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
pub struct History {
    /// The equivalent plastic strain, summed over all steps.
    pub slip: f64,
    pub flow_stress: f64,
    pub peak_stress: f64,
    pub work: f64,
    /// In kelvin above the start.
    pub heating: f64,
    pub damage: f64,
}

#[derive(Clone, Copy, accrt::Value)]
pub enum Hardening {
    Linear { modulus: f64 },
    Saturating { gain: f64, half_at: f64 },
    Parabolic { strength: f64, prestrain: f64 },
}

#[derive(Clone, Copy, accrt::Value)]
pub struct Kinematic {
    modulus: f64,
    recall: f64,
}

#[derive(Clone, Copy, accrt::Value)]
pub struct Material {
    bulk: f64,
    shear: f64,
    initial_yield: f64,
    hardening: Hardening,
    kinematic: [Kinematic; 3],
    /// The fraction of its strength that a kelvin costs.
    softening: f64,
    heating_per_work: f64,
    /// The energy density that scales the growth of damage.
    toughness: f64,
}

/// What a step does to a point.
#[derive(Clone, Copy, accrt::Value)]
enum Response {
    Elastic,
    Plastic { slip: f64, direction: Tensor },
}

#[accrt::routine]
impl Hardening {
    /// What it adds to the yield stress, and the slope of that.
    fn at(self, slip: f64) -> (f64, f64) {
        match self {
            Hardening::Linear { modulus } => (modulus * slip, modulus),
            Hardening::Saturating { gain, half_at } => {
                let inverse = 1.0 / (half_at + slip);
                (gain * slip * inverse, gain * half_at * inverse * inverse)
            }
            Hardening::Parabolic { strength, prestrain } => {
                let root = (prestrain + slip).sqrt();
                (strength * root, 0.5 * strength / root)
            }
        }
    }
}

#[accrt::routine]
impl Kinematic {
    /// The fraction of a back stress that outlasts some slip.
    fn retention(self, slip: f64) -> f64 {
        1.0 / (1.0 + self.recall * slip)
    }

    fn evolve(self, back_stress: Tensor, slip: f64, direction: Tensor) -> Tensor {
        self.retention(slip) * (back_stress + 2.0 / 3.0 * self.modulus * slip * direction)
    }
}

#[accrt::routine]
impl Point {
    /// The stress as seen from the centre of the yield surface.
    pub fn relative_stress(&self) -> Tensor {
        self.back_stresses.iter().fold(self.stress.deviator(), |rest, back_stress| rest - *back_stress)
    }
}

#[accrt::routine]
impl Material {
    pub fn elastic_stress(&self, strain: Tensor) -> Tensor {
        Tensor::spherical(self.bulk * strain.trace()) + 2.0 * self.shear * strain.deviator()
    }

    /// With its slope, after some further slip.
    fn flow_stress(&self, history: &History, slip: f64) -> (f64, f64) {
        let (gain, slope) = self.hardening.at(history.slip + slip);
        let weakening = (1.0 - self.softening * history.heating).max(0.1);
        (weakening * (self.initial_yield + gain), weakening * slope)
    }

    /// How far outside the yield surface some slip leaves the trial stress, the slope of that, and the normal there.
    fn overstress(&self, point: &Point, slip: f64) -> (f64, f64, Tensor) {
        let (mut relative, mut drift) = (point.stress.deviator(), Tensor::spherical(0.0));
        let (mut secant, mut tangent) = (3.0 * self.shear, 3.0 * self.shear);
        for (term, &back_stress) in self.kinematic.iter().zip(&point.back_stresses) {
            let retention = term.retention(slip);
            relative = relative - retention * back_stress;
            drift += term.recall * retention * retention * back_stress;
            secant += term.modulus * retention;
            tangent += term.modulus * retention * retention;
        }
        let equivalent = relative.equivalent();
        let direction = 1.5 / equivalent * relative;
        let (flow_stress, hardening) = self.flow_stress(&point.history, slip);
        (equivalent - secant * slip - flow_stress, direction.dot(drift) - tangent - hardening, direction)
    }

    /// Finds by Newton's method the slip that brings the trial stress back to the yield surface.
    fn return_map(&self, point: &Point) -> Response {
        if point.relative_stress().equivalent() <= self.flow_stress(&point.history, 0.0).0 {
            return Response::Elastic;
        }
        let mut slip = 0.0;
        for _ in 0..MAX_ITERATIONS {
            let (excess, slope, direction) = self.overstress(point, slip);
            if excess.abs() <= TOLERANCE * self.initial_yield {
                return Response::Plastic { slip, direction };
            }
            slip -= excess / slope;
        }
        panic!("the return mapping did not converge")
    }

    /// The elastic energy density, which drives damage.
    fn energy(&self, stress: Tensor) -> f64 {
        let (mean, deviator) = (stress.trace() / 3.0, stress.deviator());
        mean * mean / (2.0 * self.bulk) + deviator.dot(deviator) / (4.0 * self.shear)
    }

    fn flow(&self, point: &mut Point, slip: f64, direction: Tensor) {
        point.plastic_strain += slip * direction;
        point.stress = point.stress - 2.0 * self.shear * slip * direction;
        for (back_stress, term) in point.back_stresses.iter_mut().zip(self.kinematic) {
            *back_stress = term.evolve(*back_stress, slip, direction);
        }
        self.age(&mut point.history, slip, self.energy(point.stress));
    }

    fn age(&self, history: &mut History, slip: f64, energy: f64) {
        history.flow_stress = self.flow_stress(history, slip).0;
        history.slip += slip;
        history.heating += self.heating_per_work * history.flow_stress * slip;
        history.damage = (history.damage + energy / self.toughness * slip).min(1.0);
    }

    pub fn update(&self, point: &mut Point, dt: f64) {
        let (increment, before) = (dt * point.strain_rate, point.stress);
        point.strain += increment;
        point.stress = self.elastic_stress(point.strain - point.plastic_strain);
        if let Response::Plastic { slip, direction } = self.return_map(point) {
            self.flow(point, slip, direction);
        }
        point.history.work += 0.5 * (before + point.stress).dot(increment);
        point.history.peak_stress = point.history.peak_stress.max(point.stress.deviator().equivalent());
    }
}

#[accrt::offload]
pub fn advance(material: &Material, points: &mut Array<Point>, dt: f64) {
    #[acc(parallel loop)]
    for point in points.iter_mut() {
        material.update(point, dt);
    }
}

impl Hardening {
    pub const LINEAR: Hardening = Hardening::Linear { modulus: 1500.0 };
    pub const SATURATING: Hardening = Hardening::Saturating { gain: 180.0, half_at: 0.02 };
    pub const PARABOLIC: Hardening = Hardening::Parabolic { strength: 500.0, prestrain: 0.002 };
}

impl Material {
    pub fn steel(hardening: Hardening) -> Material {
        let terms = [(60_000.0, 800.0), (12_000.0, 120.0), (2000.0, 10.0)];
        Material {
            bulk: 160_000.0,
            shear: 80_000.0,
            initial_yield: 250.0,
            hardening,
            kinematic: terms.map(|(modulus, recall)| Kinematic { modulus, recall }),
            softening: 5e-4,
            heating_per_work: 0.25,
            toughness: 2.0,
        }
    }
}

/// Unstressed points, each strained in a direction and at a rate of its own.
pub fn specimen(len: usize) -> Array<Point> {
    let rate = |at: usize| (at * at % 2003 + at % 997) as f64 / 1500.0 - 1.0;
    let point = |i| Point { strain_rate: Tensor(std::array::from_fn(|k| rate(6 * i + k))), ..Point::default() };
    (0..len).map(point).collect()
}

/// The load reverses every twenty steps.
pub fn time_step(step: usize) -> f64 {
    if (step + 10) % 40 < 20 { 5e-4 } else { -5e-4 }
}
