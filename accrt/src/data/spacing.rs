//! Which of an array's bytes move, and where they lie on the host.

use super::ranges::{contains, overlap};
use crate::device::{Direction, Repeat, Transfer};
use accrt_kernels::footprint::{Brick, Reach};
use accrt_kernels::packing::Cut;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use std::sync::Arc;

/// Below this, passing over the gaps in an array saves less than it costs.
const LEAST_COMBED_BYTES: usize = 256 << 10;
/// What the link loses on each run, roughly.
const BYTES_PER_RUN: usize = 64;
/// Packing costs a kernel a division for each subscript, and rules out blocking in time.
const MOST_PACKED_SHARE: f64 = 0.75;

pub(crate) type Transfers = SmallVec<[Transfer; 1]>;
type Axes = SmallVec<[Axis; 4]>;

/// A *view* has all of its bytes in row-major order on the device, and anywhere on the host. A *comb* has some of an
/// array's bytes, its *teeth*. They are at the same places on both sides, unless it is *packed* on the device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spacing {
    /// The position of the first index of every axis.
    origin: usize,
    /// The outermost first. The last counts single bytes.
    axes: Axes,
    is_view: bool,
    is_packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Axis {
    /// The bytes between neighbours: in row-major order, on the host and on the device.
    pitch: usize,
    host: isize,
    device: usize,
    picked: Range<usize>,
}

impl Axis {
    fn in_place(pitch: usize, picked: Range<usize>) -> Axis {
        Axis { pitch, host: pitch as isize, device: pitch, picked }
    }
}

impl Spacing {
    /// Each dimension has its extent, what is picked of it, and its stride on the host if that differs. `None` if there
    /// are no gaps.
    fn new(
        element_bytes: usize,
        dimensions: impl DoubleEndedIterator<Item = (usize, Range<usize>, Option<isize>)>,
        is_view: bool,
    ) -> Option<Arc<Spacing>> {
        let (mut axes, mut pitch) = (Axes::new(), element_bytes);
        axes.push(Axis::in_place(1, 0..element_bytes));
        // A view may give any stride where it has one element.
        for (extent, picked, stride) in dimensions.rev().filter(|(extent, ..)| !is_view || *extent != 1) {
            let (inner, host) = (&mut axes[0], stride.map_or(pitch as isize, |stride| stride * element_bytes as isize));
            match inner.picked.len() {
                0 => return None,
                len if len * inner.pitch == pitch && inner.host * len as isize == host => {
                    inner.picked = picked.start * len..picked.end * len;
                }
                _ => axes.insert(0, Axis { pitch, host, device: pitch, picked }),
            }
            pitch *= extent;
        }
        (axes.len() > 1 && pitch > 0).then(|| Arc::new(Spacing { origin: 0, axes, is_view, is_packed: false }))
    }

    pub(crate) fn of_view(element_bytes: usize, shape: &[usize], strides: &[isize]) -> Option<Arc<Spacing>> {
        if shape.contains(&0) {
            return None;
        }
        // A broadcast view can be larger than any memory, and would pass for dense if its size wrapped to zero.
        let bytes = shape.iter().fold(element_bytes, |bytes, extent| bytes.saturating_mul(*extent));
        assert!(bytes <= isize::MAX as usize, "a directive cannot use a view of more than `isize::MAX` bytes");
        let dimensions = shape.iter().zip(strides).map(|(extent, stride)| (*extent, 0..*extent, Some(*stride)));
        Spacing::new(element_bytes, dimensions, true)
    }

    /// Each dimension has its extent and what is picked of it.
    pub(super) fn of_section(element_bytes: usize, dimensions: &[(usize, Range<usize>)]) -> Option<Arc<Spacing>> {
        Spacing::new(element_bytes, dimensions.iter().map(|(extent, picked)| (*extent, picked.clone(), None)), false)
    }

    /// The comb that holds the reach most cheaply, if any is worth it. It spans `touched` of the array's `bytes`.
    pub(super) fn around(reach: &Reach, touched: usize, bytes: usize) -> Option<Arc<Spacing>> {
        let combs = reach
            .strides()
            .take_while(|_| touched >= LEAST_COMBED_BYTES)
            .filter_map(|period| Some((period, reach.teeth(0, period)?)));
        let share = |(period, teeth): &(usize, Range<usize>)| 16 * (teeth.len() + BYTES_PER_RUN) / period;
        let (period, teeth) = combs.min_by_key(share).filter(|comb| share(comb) < 14)?;
        Spacing::of_section(1, &[(bytes.div_ceil(period), 0..bytes.div_ceil(period)), (period, teeth)])
    }

    pub(crate) fn of_brick(Brick { first, row_len, rows, planes }: Brick, element_bytes: usize) -> Spacing {
        let bytes = |elements: u64| elements as usize * element_bytes;
        let repeats = [planes, rows].into_iter().filter(|repeat| repeat.count > 1);
        let axes = repeats.map(|repeat| Axis::in_place(bytes(repeat.stride), 0..repeat.count as usize));
        Spacing {
            origin: bytes(first),
            axes: axes.chain([Axis::in_place(1, 0..bytes(row_len))]).collect(),
            is_view: false,
            is_packed: false,
        }
    }

    /// The outer axis, if any, along which elements are neighbours on the host. In Fortran's order it is the first.
    pub(crate) fn turned_axis(&self) -> Option<usize> {
        let [outer @ .., _, run] = &self.axes[..] else { return None };
        outer.iter().position(|axis| axis.host.unsigned_abs() == run.picked.len())
    }

    pub(super) fn is_comb(&self) -> bool {
        !self.is_view
    }

    pub(super) fn is_packed(&self) -> bool {
        self.is_packed
    }

    /// The same comb, packed if that saves enough.
    pub(super) fn packed(self: Arc<Self>) -> Arc<Spacing> {
        let (mut axes, mut run) = (self.axes.clone(), 1);
        for axis in axes.iter_mut().rev() {
            (axis.device, run) = (run, run * axis.picked.len());
        }
        let is_worth_it = axes[0].device as f64 <= axes[0].pitch as f64 * MOST_PACKED_SHARE;
        if is_worth_it { Arc::new(Spacing { axes, is_packed: true, ..*self }) } else { self }
    }

    /// What a packed comb leaves out, the innermost first.
    pub(crate) fn cuts(&self) -> Vec<Cut> {
        let cut = |[outer, Axis { pitch, device, picked, .. }]: &[Axis; 2]| Cut {
            pitch: outer.pitch / pitch * device,
            start: picked.start * device,
            run: outer.device,
        };
        self.axes.array_windows().rev().map(cut).collect()
    }

    /// How many bytes the device keeps of those before this one.
    pub(super) fn kept_before(spacing: Option<&Spacing>, byte: usize) -> usize {
        let Some(Spacing { axes, is_packed: true, .. }) = spacing else { return byte };
        let (mut kept, mut rest) = (0, byte);
        for Axis { pitch, device, picked, .. } in axes {
            kept += ((rest / pitch).clamp(picked.start, picked.end) - picked.start) * device;
            rest = if picked.contains(&(rest / pitch)) { rest % pitch } else { 0 };
        }
        kept
    }

    /// Whether this comb has all of the reach of an array that starts at `offset`.
    pub(super) fn holds(&self, reach: &Reach, offset: usize) -> bool {
        self.axes.array_windows().all(|[outer, Axis { pitch, picked, .. }]| {
            let teeth = reach.teeth(offset, outer.pitch);
            teeth.is_some_and(|teeth| contains(&(picked.start * pitch..picked.end * pitch), &teeth))
        })
    }

    /// Moves the bytes in `range` between the host's and a copy that is laid out as the device's.
    ///
    /// # Safety
    ///
    /// Both are valid there, and the target is writable.
    pub(crate) unsafe fn run_on_cpu(&self, direction: Direction, host: *mut u8, copy: *mut u8, range: Range<usize>) {
        let start = Transfer::dense(direction, host, copy.expose_provenance() as u64, 0);
        // SAFETY: the caller's promise.
        Spacing::transfers(Some(self), &start, range).iter().for_each(|transfer| unsafe { transfer.run_on_cpu() });
    }

    /// What moves the bytes in `range`. `start` says which way, and where byte zero is.
    pub(crate) fn transfers(spacing: Option<&Spacing>, start: &Transfer, range: Range<usize>) -> Transfers {
        let from = |at: usize| start.advanced(Repeat { count: 1, host: 1, device: 1 }, at);
        let Some(Spacing { origin, axes, is_packed, .. }) = spacing else {
            return smallvec![Transfer { run: range.len(), ..from(range.start) }];
        };
        let (mut found, mut first) = (Transfers::new(), from(*origin));
        let skipped = axes.iter().filter(|_| *is_packed).map(|axis| axis.picked.start * axis.device);
        first.device = first.device.wrapping_sub(skipped.sum::<usize>() as u64);
        decompose(axes, first, range.start.saturating_sub(*origin)..range.end.saturating_sub(*origin), &mut found);
        found
    }
}

/// A range is part of one turn of the outermost axis, then whole turns, then part of another.
fn decompose(axes: &[Axis], start: Transfer, range: Range<usize>, found: &mut Transfers) {
    let (Axis { pitch, host, device, picked }, inner) = axes.split_first().expect("there is always that of bytes");
    let Some(range) = overlap(&range, &(picked.start * pitch..picked.end * pitch)) else { return };
    let (repeat, whole) =
        (Repeat { count: 1, host: *host, device: *device }, range.start.div_ceil(*pitch)..range.end / pitch);
    if inner.is_empty() {
        return found.push(Transfer { run: range.len(), ..start.advanced(repeat, range.start) }.simplified());
    }
    let (head, tail) = (range.start / pitch, range.end / pitch);
    let mut part = |turn: usize| {
        let own = range.start.saturating_sub(turn * pitch)..(range.end - turn * pitch).min(*pitch);
        decompose(inner, start.advanced(repeat, turn), own, found);
    };
    if head < whole.start {
        part(head);
    }
    if tail >= whole.start {
        part(tail);
    }
    if !whole.is_empty() {
        let mut turns = start.advanced(repeat, whole.start);
        turns.repeats.push(Repeat { count: whole.len(), ..repeat });
        decompose(inner, turns, 0..*pitch, found);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks each range of the device's bytes against `on_host`, which says where each comes from, if it moves.
    fn check(spacing: &Spacing, bytes: usize, on_host: impl Fn(usize) -> Option<isize>) {
        let mut host = Vec::from_iter(0..=u8::MAX);
        for range in (0..=bytes).flat_map(|end| (0..=end).map(move |start| start..end)) {
            let mut device = vec![0; bytes];
            let address = device.as_mut_ptr().expose_provenance() as u64;
            let start = Transfer::dense(Direction::Up, host.as_mut_ptr().wrapping_add(100), address, 0);
            let transfers = Spacing::transfers(Some(spacing), &start, range.clone());
            // SAFETY: every place lies in the vectors.
            transfers.iter().for_each(|transfer| unsafe { transfer.run_on_cpu() });
            let expected = |at| on_host(at).filter(|_| range.contains(&at)).map_or(0, |place| (100 + place) as u8);
            assert_eq!(device, Vec::from_iter((0..bytes).map(expected)), "{range:?}");
            assert_eq!(
                transfers.iter().map(Transfer::bytes).sum::<usize>(),
                device.iter().filter(|own| **own > 0).count()
            );
        }
    }

    #[test]
    fn a_view_is_gathered_in_row_major_order() {
        let view = Spacing::of_view(2, &[2, 1, 3, 4], &[-20, 99, 1, 4]).unwrap();
        check(&view, 48, |at| Some((at / 24) as isize * -40 + (at / 8 % 3 * 2 + at / 2 % 4 * 8 + at % 2) as isize));
        assert_eq!(Spacing::of_view(2, &[3, 1, 4], &[4, 99, 1]), None);
    }

    #[test]
    #[should_panic = "a view of more than"]
    fn a_broadcast_view_must_fit_in_memory() {
        Spacing::of_view(8, &[1 << 31, 1 << 30], &[0, 0]);
    }

    #[test]
    fn a_packed_comb_keeps_its_teeth_in_order() {
        let comb = Spacing::of_section(2, &[(2, 0..2), (3, 1..3), (4, 1..3)]).unwrap().packed();
        let teeth = Vec::from_iter((0..48_u8).filter(|at| at / 8 % 3 >= 1 && (1..3).contains(&(at / 2 % 4))));
        let (mut host, mut device) = (Vec::from_iter(0..48), vec![0; teeth.len()]);
        for part in [0..11, 11..37, 37..48] {
            // SAFETY: every place lies in the vectors.
            unsafe { comb.run_on_cpu(Direction::Up, host.as_mut_ptr(), device.as_mut_ptr(), part) };
        }
        assert_eq!(device, teeth);
        for byte in 0..=48 {
            assert_eq!(Spacing::kept_before(Some(&comb), byte.into()), teeth.partition_point(|tooth| *tooth < byte));
        }
    }

    #[test]
    fn a_comb_moves_only_its_teeth() {
        let section = Spacing::of_section(2, &[(2, 0..2), (3, 1..3), (4, 1..2)]).unwrap();
        check(&section, 48, |at| (at / 8 % 3 >= 1 && at / 2 % 4 == 1).then_some(at as isize));
        assert_eq!(Spacing::of_section(2, &[(2, 0..2), (3, 0..3)]), None);
    }
}
