//! Spares a pipeline the planes that it need not keep. Registers are what limits its depth.

use super::grid::{Region, X, Y, Z};
use super::pipeline::{Pipeline, Tap, Work};

impl Pipeline {
    /// A launch's results are not kept beside the same values merged with their border.
    pub(super) fn share_merged_planes(&mut self) {
        let run = self.run.clone();
        for at in 0..self.nodes.len() {
            let Work::Merge { region } = self.nodes[at].work else { continue };
            let (inside, merged) = (self.nodes[at].taps[0].signal, self.nodes[at].signals[0]);
            let (kept, lag) = (self.kept(merged), self.signals[merged].lag);
            for reader in &mut self.nodes[at + 1..] {
                let Work::Apply { stencil } = reader.work else { continue };
                let (points, own_lag) =
                    (run.grid.regions[run.stencils[stencil].region], self.signals[reader.signals[0]].lag);
                let can_share = |tap: &Tap| {
                    run.grid.regions[region].holds(&points.moved(tap.offset))
                        && (0..=kept).contains(&(own_lag - tap.offset[Z] - lag))
                };
                if kept > 0 && reader.taps.iter().filter(|tap| tap.signal == inside).all(can_share) {
                    reader.taps.iter_mut().filter(|tap| tap.signal == inside).for_each(|tap| tap.signal = merged);
                }
            }
        }
    }

    /// Where planes would be kept only for the border that no launch writes, that is loaded again instead.
    pub(super) fn reload_borders(&mut self) {
        for at in (0..self.nodes.len()).rev() {
            let merge = &self.nodes[at];
            let Work::Merge { region } = merge.work else { continue };
            let (outside, slot) = (&merge.taps[1], self.signals[merge.signals[0]].slot);
            let age = self.age(merge, outside);
            let is_last_use = age > 0 && self.uses(outside.signal).filter(|(other, _)| *other >= age).count() == 1;
            let is_thin = self.share_outside(region, slot) < 0.5;
            if let Some(slot) = self.loaded_outside(outside.signal, region).filter(|_| is_last_use && is_thin) {
                self.nodes[at].taps[1].signal = self.push(Work::Load { except: Some(region) }, Vec::new(), [slot]);
                self.nodes[at..].rotate_right(1);
            }
        }
    }

    /// The field whose values from before the pass the signal still has, outside the region.
    fn loaded_outside(&self, signal: usize, region: usize) -> Option<usize> {
        let (node, regions) = (self.nodes.iter().find(|node| node.signals.contains(&signal))?, &self.run.grid.regions);
        let is_inside = |other: usize| regions[region].holds(&regions[other]);
        match node.work {
            Work::Load { except } if except.is_none_or(is_inside) => Some(self.signals[signal].slot),
            Work::Merge { region: other } if is_inside(other) => self.loaded_outside(node.taps[1].signal, region),
            _ => None,
        }
    }

    pub(super) fn share_outside(&self, region: usize, slot: usize) -> f64 {
        let (Region { start, end }, shape) = (self.run.grid.regions[region], self.run.grid.shape(slot));
        1.0 - [Z, Y, X].map(|axis| (end[axis] - start[axis]) as f64 / shape[axis] as f64).iter().product::<f64>()
    }
}
