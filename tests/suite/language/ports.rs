//! Kernels from several fields, written as their authors would write them.

use crate::oracle::noise;
use std::cmp::{max, min};
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Sub};

const GAMMA: f64 = 1.4;

#[accrt::routine]
#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
struct State {
    rho: f64,
    momentum: f64,
    energy: f64,
}

#[accrt::routine]
impl State {
    const VACUUM: Self = Self { rho: 0.0, momentum: 0.0, energy: 0.0 };

    fn velocity(&self) -> f64 {
        self.momentum / self.rho
    }

    fn pressure(&self) -> f64 {
        (GAMMA - 1.0) * (self.energy - 0.5 * self.rho * self.velocity().powi(2))
    }

    #[allow(non_snake_case)]
    fn flux(&self) -> Self {
        let (u, P, E) = (self.velocity(), self.pressure(), self.energy);
        Self { rho: self.momentum, momentum: self.momentum * u + P, energy: u * (E + P) }
    }

    fn zip_with(self, other: Self, f: impl Fn(f64, f64) -> f64) -> Self {
        let [rho, momentum, energy] =
            [(self.rho, other.rho), (self.momentum, other.momentum), (self.energy, other.energy)].map(|(a, b)| f(a, b));
        Self { rho, momentum, energy }
    }
}

#[accrt::routine]
impl Sub for State {
    type Output = Self;

    fn sub(self, other: Self) -> Self::Output {
        self.zip_with(other, |a, b| a - b)
    }
}

#[accrt::routine]
impl Mul<State> for f64 {
    type Output = State;

    fn mul(self, state: State) -> State {
        state.zip_with(State::default(), |a, _| self * a)
    }
}

#[accrt::routine]
fn hll(left: &State, right: &State) -> State {
    if left == right || *right == State::VACUUM {
        return left.flux();
    }
    let sound = |state: &State| (GAMMA * state.pressure() / state.rho).sqrt();
    let slow = [left, right].iter().map(|state| state.velocity() - sound(state)).fold(f64::INFINITY, f64::min);
    let fast = f64::max(left.velocity() + sound(left), right.velocity() + sound(right));
    match (slow >= 0.0, fast <= 0.0) {
        (true, _) => left.flux(),
        (_, true) => right.flux(),
        _ => (fast - slow).recip() * (fast * left.flux() - slow * right.flux() - slow * fast * (*left - *right)),
    }
}

const VELOCITIES: [(isize, isize); 9] = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
const WEIGHTS: [f64; 9] = [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];
static OPPOSITE: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];

#[derive(Clone, Copy, Debug, accrt::Value)]
struct Matrix<const N: usize>([[f64; N]; N]);

#[accrt::routine]
impl<const N: usize> Index<(usize, usize)> for Matrix<N> {
    type Output = f64;

    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.0[row][column]
    }
}

#[accrt::routine]
impl<const N: usize> IndexMut<(usize, usize)> for Matrix<N> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
        &mut self.0[row][column]
    }
}

#[accrt::routine]
impl<const N: usize> Matrix<N> {
    fn solve(mut self, mut b: [f64; N]) -> Option<[f64; N]> {
        for k in 0..N {
            let pivot = (k..N).max_by(|&i, &j| self[(i, k)].abs().partial_cmp(&self[(j, k)].abs()).unwrap())?;
            if self[(pivot, k)] == 0.0 {
                return None;
            }
            self.0.swap(k, pivot);
            b.swap(k, pivot);
            for i in k + 1..N {
                let factor = self[(i, k)] / self[(k, k)];
                for j in k..N {
                    self[(i, j)] -= factor * self[(k, j)];
                }
                b[i] -= factor * b[k];
            }
        }
        for i in (0..N).rev() {
            b[i] = (b[i] - (i + 1..N).map(|j| self[(i, j)] * b[j]).sum::<f64>()) / self[(i, i)];
        }
        Some(b)
    }
}

#[derive(Debug, accrt::Value)]
struct Grid {
    nx: usize,
    cells: Vec<f64>,
}

#[accrt::routine]
impl Index<[usize; 2]> for Grid {
    type Output = f64;

    fn index(&self, [j, i]: [usize; 2]) -> &f64 {
        &self.cells[j * self.nx + i]
    }
}

#[accrt::routine]
impl IndexMut<[usize; 2]> for Grid {
    fn index_mut(&mut self, [j, i]: [usize; 2]) -> &mut f64 {
        &mut self.cells[j * self.nx + i]
    }
}

#[derive(Clone, accrt::Value)]
pub struct Generator {
    key: u64,
    counter: u64,
}

#[accrt::routine]
impl Generator {
    pub fn new(key: u64) -> Self {
        Generator { key: key.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1, counter: 0 }
    }

    pub fn next(&mut self) -> u64 {
        self.counter += 1;
        let product = u128::from(self.counter ^ self.key) * 0xd251_1f53_cd9e_8d57;
        ((product >> 64) as u64 ^ product as u64).rotate_left(23).wrapping_mul(self.key)
    }

    pub fn uniform(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[accrt::routine]
#[derive(Clone, Copy, Debug, Default, PartialEq, accrt::Value)]
struct Complex<T> {
    re: T,
    im: T,
}

#[accrt::routine]
impl<T: accrt::Float> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Complex { re: self.re + other.re, im: self.im + other.im }
    }
}

#[accrt::routine]
impl<T: accrt::Float> AddAssign for Complex<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[accrt::routine]
impl<T: accrt::Float> Mul for Complex<T> {
    type Output = Self;

    fn mul(self, Complex { re, im }: Self) -> Self {
        Complex { re: self.re * re - self.im * im, im: self.re * im + self.im * re }
    }
}

#[accrt::routine]
impl<T: accrt::Float> From<T> for Complex<T> {
    fn from(re: T) -> Self {
        Complex { re, im: T::ZERO }
    }
}

twins! {
    fn shock_tube(len: usize) -> Vec<State> {
        let initial = |i| State { rho: if i < len / 2 { 1.0 } else { 0.125 }, momentum: 0.0, energy: 2.5 };
        let (mut cells, mut fluxes) = (Vec::from_iter((0..len).map(initial)), vec![State::default(); len - 1]);
        #[acc(data copy(cells) create(fluxes))]
        for _ in 0..4 {
            #[acc(parallel loop)]
            for (flux, pair) in fluxes.iter_mut().zip(cells.windows(2)) {
                *flux = hll(&pair[0], &pair[1]);
            }
            #[acc(parallel loop)]
            for (i, cell) in cells.iter_mut().enumerate() {
                *cell = *cell - 0.1 * (fluxes[min(i, len - 2)] - fluxes[max(i, 1) - 1]);
            }
        }
        cells
    }

    fn collide_and_stream(nx: usize, ny: usize, solid: Option<&[bool]>) -> Vec<[f64; 9]> {
        let old = Vec::from_iter(noise(nx * ny).into_iter().map(|x| WEIGHTS.map(|w| w * (1.0 + 0.1 * x))));
        let mut new = old.clone();
        #[acc(parallel loop collapse(2))]
        for y in 0..ny {
            for x in 0..nx {
                let f = &old[y * nx + x];
                let rho: f64 = f.iter().sum();
                let (ux, uy) = f.iter().zip(VELOCITIES).fold((0.0, 0.0), |(ux, uy), (f, (cx, cy))| {
                    (ux + f * cx as f64 / rho, uy + f * cy as f64 / rho)
                });
                for (q, (&(cx, cy), w)) in VELOCITIES.iter().zip(&WEIGHTS).enumerate() {
                    let cu = 3.0 * (cx as f64 * ux + cy as f64 * uy);
                    let relaxed = f[q] + 1.2 * (w * rho * (1.0 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy)) - f[q]);
                    let to = (y as isize + cy).rem_euclid(ny as isize) as usize * nx
                        + (x as isize + cx).rem_euclid(nx as isize) as usize;
                    if solid.is_some_and(|solid| solid[y * nx + x]) {
                        new[to][q] = f[OPPOSITE[q]];
                    } else {
                        new[to][q] = relaxed;
                    }
                }
            }
        }
        new
    }

    fn assemble(nodes: &[[f64; 2]], triangles: &[[u32; 3]]) -> (Vec<i64>, usize) {
        let (mut diagonal, mut degenerate) = (vec![0; nodes.len()], 0);
        #[acc(parallel loop reduction(+: degenerate))]
        for triangle in triangles {
            let corners = Matrix(triangle.map(|node| nodes[node as usize]).map(|[x, y]| [1.0, x, y]));
            for (a, &node) in triangle.iter().enumerate() {
                let Some([_, gradient @ ..]) = corners.solve(std::array::from_fn(|b| f64::from(a == b))) else {
                    degenerate += 1;
                    break;
                };
                #[acc(atomic)]
                diagonal[node as usize] += (1e3 * gradient.iter().map(|g| g * g).sum::<f64>()).round() as i64;
            }
        }
        (diagonal, degenerate)
    }

    fn neighbours(positions: &[f64], cells: &[Vec<usize>]) -> Vec<(f64, Option<usize>)> {
        let mut results = vec![(0.0, None); positions.len()];
        #[acc(parallel loop)]
        for (i, (x, (force, nearest))) in positions.iter().zip(&mut results).enumerate() {
            let home = ((x + 1.0) * 0.5 * cells.len() as f64) as usize;
            let mut best = (f64::MAX, usize::MAX);
            for &j in cells[home.saturating_sub(1)..=min(home + 1, cells.len() - 1)].iter().flatten().filter(|&&j| j != i) {
                let d = positions[j] - x;
                *force += 1e-3 / (d * d + 0.01) * d.signum();
                if (d.abs(), j) < best {
                    best = (d.abs(), j);
                    *nearest = Some(j);
                }
            }
        }
        results
    }

    fn random_walks(walkers: u64) -> (u32, [u32; 4]) {
        let (mut escaped, mut lifetimes) = (0, [0; 4]);
        #[acc(parallel loop reduction(+: escaped, lifetimes))]
        for walker in 0..walkers {
            let (mut generator, mut x) = (Generator::new(walker), 0.0_f64);
            let steps = (1..).find(|_| {
                x += generator.uniform() - 0.5;
                x.abs() > 1.0 || generator.uniform() < 0.1
            });
            escaped += u32::from(x.abs() > 1.0);
            lifetimes[steps.map_or(0, |steps: usize| steps / 4).min(3)] += 1;
        }
        (escaped, lifetimes)
    }

    fn sweep_columns(nx: usize) -> Grid {
        const NZ: usize = 6;
        let mut grid = Grid { nx, cells: noise(nx * NZ) };
        #[acc(parallel loop)]
        for i in 0..nx {
            let mut upper = [-0.25; NZ];
            grid[[0, i]] /= 4.0;
            for k in 1..NZ {
                let pivot = 4.0 + upper[k - 1];
                upper[k] = -1.0 / pivot;
                grid[[k, i]] = (grid[[k, i]] + grid[[k - 1, i]]) / pivot;
            }
            for k in (0..NZ - 1).rev() {
                grid[[k, i]] -= upper[k] * grid[[k + 1, i]];
            }
        }
        grid
    }

    fn gauss_seidel(n: usize) -> Vec<f64> {
        let mut potential = noise(n * n);
        for colour in 0..2 {
            #[acc(parallel loop gang)]
            for row in 1..n - 1 {
                #[acc(loop vector)]
                for column in (1 + (row + colour) % 2..n - 1).step_by(2) {
                    let at = row * n + column;
                    potential[at] = 0.25 * (potential[at - 1] + potential[at + 1] + potential[at - n] + potential[at + n]);
                }
            }
        }
        potential
    }

    fn reorder_particles(ranks: &[usize]) -> (Vec<u32>, Vec<u32>) {
        let (mut identities, mut populations) = (vec![0; ranks.len()], vec![0; 3]);
        #[acc(parallel loop)]
        for (particle, &rank) in ranks.iter().enumerate() {
            identities[rank] = particle as u32;
            #[acc(atomic)]
            populations[rank % 3] += 1;
        }
        (identities, populations)
    }

    fn horner(coefficients: &[f32], points: &[Complex<f32>]) -> Vec<Complex<f32>> {
        let mut values = vec![Complex::default(); points.len()];
        #[acc(parallel loop)]
        for (value, &z) in values.iter_mut().zip(points) {
            let mut rest = coefficients.iter().rev();
            let mut total = Complex::from(*rest.next().expect("there is a coefficient"));
            for &c in rest {
                total = total * z + Complex::from(c);
            }
            if total != Complex::default() {
                *value += total;
            }
        }
        values
    }
}

#[test]
fn a_riemann_solver() {
    assert_agree!(shock_tube(20));
}

#[test]
fn lattice_boltzmann() {
    let solid = Vec::from_iter((0..20).map(|at| at % 7 == 0));
    assert_agree!(collide_and_stream(5, 4, Some(&solid)));
    assert_agree!(collide_and_stream(5, 4, None));
}

#[test]
fn finite_element_assembly() {
    let nodes = [[0.0, 0.0], [1.0, 0.1], [0.2, 1.0], [1.5, 1.5]];
    assert_agree!(assemble(&nodes, &[[0, 1, 2], [1, 3, 2], [0, 0, 1]]));
}

#[test]
fn molecular_dynamics_over_cell_lists() {
    let (positions, mut cells) = (noise(30), vec![Vec::new(); 8]);
    positions.iter().enumerate().for_each(|(at, x)| cells[((x + 1.0) * 4.0) as usize].push(at));
    assert_agree!(neighbours(&positions, &cells));
}

#[test]
fn monte_carlo_with_a_counter_based_generator() {
    assert_agree!(random_walks(200));
}

#[test]
fn a_tridiagonal_sweep_for_each_column() {
    assert_agree!(sweep_columns(7));
}

#[test]
fn red_black_relaxation_on_vector_lanes() {
    assert_agree!(gauss_seidel(8));
}

#[test]
fn a_permutation_beside_a_histogram() {
    assert_agree!(reorder_particles(&Vec::from_iter((0..100).map(|at| at * 13 % 100))));
}

#[test]
fn complex_polynomials() {
    let points = Vec::from_iter(noise(18).chunks(2).map(|z| Complex { re: z[0] as f32, im: z[1] as f32 }));
    assert_agree!(horner(&[1.0, -2.0, 0.5, 3.0], &points));
}
