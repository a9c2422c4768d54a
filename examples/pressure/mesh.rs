//! A finite-volume mesh of a channel with a ball in it, known to the operator only through tables.

use accrt::Array;

/// In place of a neighbour. Any number below this names an entry of [`Mesh::seams`].
const WALL: i32 = -1;

/// A face on a periodic boundary.
#[derive(Clone, Copy, accrt::Value)]
struct Seam {
    partner: u32,
    /// The drop in pressure that drives the flow, as seen from this side.
    jump: f64,
}

#[derive(accrt::Value)]
pub struct Mesh {
    /// False inside the ball.
    pub active: Array<bool>,
    neighbours: Array<[i32; 6]>,
    /// Each face's area over the distance between the centres on its two sides.
    pub weights: Array<[f64; 6]>,
    seams: Array<Seam>,
}

#[accrt::routine]
impl Mesh {
    /// The net flux out of a cell.
    pub fn outflow(&self, pressure: &[f64], cell: usize) -> f64 {
        let mut sum = 0.0;
        for face in 0..6 {
            let neighbour = self.neighbours[cell][face];
            if neighbour == WALL {
                continue;
            }
            let beyond = if neighbour < WALL {
                let seam = self.seams[(WALL - 1 - neighbour) as usize];
                pressure[seam.partner as usize] + seam.jump
            } else {
                pressure[neighbour as usize]
            };
            sum += self.weights[cell][face] * (pressure[cell] - beyond);
        }
        sum
    }
}

impl Mesh {
    /// Has `side`³ cells, and is periodic along its first two axes.
    pub fn channel(side: usize) -> Mesh {
        let cells = side.pow(3);
        // Shuffles each whole stretch of 64, as a mesh generator's numbering might. It is its own inverse.
        let renumber = |at: usize| if at | 63 < cells { at ^ (at / 64 * 37 % 64) } else { at };
        let number = |[x, y, z]: [usize; 3]| renumber((z * side + y) * side + x);
        let is_fluid = |place: [usize; 3]| {
            place.iter().map(|x| (2 * x + 1).abs_diff(side).pow(2)).sum::<usize>() > side * side / 3
        };

        let (mut active, mut seams) = (vec![false; cells], Vec::new());
        let (mut neighbours, mut weights) = (vec![[WALL; 6]; cells], vec![[0.0; 6]; cells]);
        let places = (0..cells).map(|at| [at % side, at / side % side, at / side / side]);
        for place in places.filter(|place| is_fluid(*place)) {
            let cell = number(place);
            active[cell] = true;
            for face in 0..6 {
                let (axis, is_upper, mut beyond) = (face / 2, face % 2 == 1, place);
                beyond[axis] = (place[axis] + if is_upper { 1 } else { side - 1 }) % side;
                let wraps = place[axis] == if is_upper { side - 1 } else { 0 };
                if !is_fluid(beyond) || wraps && axis == 2 {
                    continue;
                }
                let other = number(beyond);
                weights[cell][face] = 0.05 + ((cell + other) % 16) as f64 / 400.0;
                neighbours[cell][face] = if wraps {
                    let drop = if axis == 0 { 1.0 } else { 0.0 };
                    seams.push(Seam { partner: other as u32, jump: if is_upper { -drop } else { drop } });
                    WALL - seams.len() as i32
                } else {
                    other as i32
                };
            }
        }
        Mesh { active: active.into(), neighbours: neighbours.into(), weights: weights.into(), seams: seams.into() }
    }

    pub fn cells(&self) -> usize {
        self.active.len()
    }

    /// A rough first column, and then others of a value that the operator must leave in inactive cells.
    pub fn basis(&self, columns: usize) -> Vec<f64> {
        let cells = self.cells();
        (0..columns * cells).map(|at| if at < cells { (at * at % 1009) as f64 / 1009.0 } else { -7.0 }).collect()
    }

    /// Fills column `k + 1` from column `k`, with no directive.
    pub fn apply_on_host(&self, basis: &mut [f64], k: usize) {
        let (from, to) = basis[k * self.cells()..].split_at_mut(self.cells());
        for cell in (0..self.cells()).filter(|cell| self.active[*cell]) {
            to[cell] = self.outflow(from, cell);
        }
    }
}
