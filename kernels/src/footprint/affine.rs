//! Affine functions of loop counters, with polynomials in uniform values as coefficients.
//!
//! Arithmetic is exact. It gives `None` on overflow, or when a result grows too large to be worth following.

use std::collections::BTreeMap;

pub(super) type CounterId = usize;
pub(super) type UniformId = usize;

const MAX_TERMS: usize = 64;
const MAX_DEGREE: usize = 8;

/// Maps each product of uniforms, in sorted order, to its factor, which is never zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Polynomial(BTreeMap<Vec<UniformId>, i128>);

impl Polynomial {
    pub fn constant(value: i128) -> Self {
        Polynomial((value != 0).then_some((Vec::new(), value)).into_iter().collect())
    }

    pub fn uniform(id: UniformId) -> Self {
        Polynomial([(vec![id], 1)].into())
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    pub fn is_even(&self) -> bool {
        self.0.values().all(|factor| factor % 2 == 0)
    }

    fn add_term(&mut self, product: Vec<UniformId>, factor: i128) -> Option<()> {
        let sum = self.0.remove(&product).unwrap_or(0).checked_add(factor)?;
        let small = product.len() <= MAX_DEGREE && self.0.len() < MAX_TERMS;
        if sum != 0 {
            self.0.insert(product, sum);
        }
        small.then_some(())
    }

    /// Adds `left * right`.
    fn add_product(&mut self, left: &Polynomial, right: &Polynomial) -> Option<()> {
        for (left_product, left_factor) in &left.0 {
            for (right_product, right_factor) in &right.0 {
                let mut product = [left_product.as_slice(), right_product].concat();
                product.sort_unstable();
                self.add_term(product, left_factor.checked_mul(*right_factor)?)?;
            }
        }
        Some(())
    }

    pub fn uniforms(&self) -> impl Iterator<Item = UniformId> {
        self.0.keys().flatten().copied()
    }

    pub fn evaluate(&self, uniforms: &[Option<i128>]) -> Option<i128> {
        self.0.iter().try_fold(0_i128, |sum, (product, factor)| {
            sum.checked_add(product.iter().try_fold(*factor, |term, id| term.checked_mul(uniforms[*id]?))?)
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Affine {
    pub offset: Polynomial,
    /// No slope is the zero polynomial.
    pub slopes: BTreeMap<CounterId, Polynomial>,
}

impl From<Polynomial> for Affine {
    fn from(offset: Polynomial) -> Affine {
        Affine { offset, slopes: BTreeMap::new() }
    }
}

impl Affine {
    pub fn constant(value: i128) -> Affine {
        Polynomial::constant(value).into()
    }

    pub fn counter(id: CounterId) -> Affine {
        Affine { offset: Polynomial::default(), slopes: [(id, Polynomial::constant(1))].into() }
    }

    pub fn as_uniform(&self) -> Option<&Polynomial> {
        self.slopes.is_empty().then_some(&self.offset)
    }

    /// `self + other * factor`
    pub fn plus_scaled(&self, other: &Affine, factor: &Polynomial) -> Option<Affine> {
        let mut sum = self.clone();
        sum.offset.add_product(&other.offset, factor)?;
        for (counter, slope) in &other.slopes {
            sum.slopes.entry(*counter).or_default().add_product(slope, factor)?;
        }
        sum.slopes.retain(|_, slope| !slope.0.is_empty());
        Some(sum)
    }

    pub fn plus(&self, other: &Affine) -> Option<Affine> {
        self.plus_scaled(other, &Polynomial::constant(1))
    }

    pub fn minus(&self, other: &Affine) -> Option<Affine> {
        self.plus_scaled(other, &Polynomial::constant(-1))
    }

    pub fn times(&self, other: &Affine) -> Option<Affine> {
        match (self.as_uniform(), other.as_uniform()) {
            (_, Some(factor)) => Affine::default().plus_scaled(self, factor),
            (Some(factor), _) => Affine::default().plus_scaled(other, factor),
            (None, None) => None,
        }
    }
}
