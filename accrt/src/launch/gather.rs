//! Finds a kernel's scalars and arrays in the variables that its loop captured.
//!
//! The functions here are safe to call where `base` holds a value of the layout that the inputs were made from.

use crate::capture::Address;
use crate::data::{Operand, Storage, view_of};
use crate::value::load;
use accrt_kernels::Bits;
use accrt_kernels::footprint::ArrayFootprint;
use accrt_kernels::inputs::{ArrayInput, Column, Elements, Inputs, ScalarInput, Step};
use accrt_kernels::ir::{self, ArrayId, Kernel};
use accrt_kernels::layout::Enumeration;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ops::Range;

pub(super) unsafe fn variant(base: *const u8, enumeration: &Enumeration) -> usize {
    // SAFETY: the key lies in the value.
    enumeration.key.map_or(0, |(offset, ty)| enumeration.variant_with(unsafe { load(base.add(offset), ty) }))
}

/// `None` at a variant that is absent. `through` is given each pointer on the way, with its target's size, and gives that.
#[inline]
pub(super) unsafe fn follow_by(
    base: *mut u8,
    path: &[Step],
    mut through: impl FnMut(*mut *mut u8, usize) -> *mut u8,
) -> Option<*mut u8> {
    // SAFETY: each step stays within the layout.
    path.iter().try_fold(base, |at, step| unsafe {
        match step {
            Step::Offset(bytes) => Some(at.add(*bytes)),
            Step::Follow(bytes) => Some(through(at.cast(), *bytes)),
            Step::Variant(enumeration, wanted) => (variant(at, enumeration) == *wanted).then_some(at),
        }
    })
}

#[inline]
unsafe fn follow(base: *mut u8, path: &[Step]) -> Option<*mut u8> {
    // SAFETY: the path names only pointers that are there.
    unsafe { follow_by(base, path, |pointer, _| pointer.read()) }
}

/// Where the elements are, and how many. A variant that is absent has none.
#[inline(always)]
unsafe fn locate<'a>(base: *mut u8, elements: &Elements) -> (Storage<'a>, usize) {
    // SAFETY: the path leads to that buffer or array.
    unsafe {
        let Some(at) = follow(base, elements.path()) else { return (Storage::Plain(std::ptr::dangling_mut()), 0) };
        match elements {
            Elements::Inline { len, .. } => (Storage::Plain(at), *len),
            Elements::Buffer(_, buffer) => Storage::of(buffer, at),
        }
    }
}

/// Fills it in where it will stay, since copying what has just been written stalls the processor.
#[inline(always)]
unsafe fn add_operand(operands: &mut Operands, base: *mut u8, elements: &Elements, shared: &Shared) {
    operands.push(Operand::NONE);
    let operand = operands.last_mut().expect("it has just been added");
    (operand.element_bytes, operand.has_only_numbers) = (shared.element_bytes, shared.has_only_numbers);
    // SAFETY: the path leads to that buffer or array.
    unsafe {
        (operand.storage, operand.len) = locate(base, elements);
        if let Elements::Buffer(path, buffer) = elements
            && buffer.strides.is_some()
        {
            operand.view = follow(base, path).and_then(|at| view_of(buffer, at));
        }
    }
}

/// An array, with its place among the operands.
pub(super) type Span = (ArrayId, Range<usize>);
type Operands<'a> = SmallVec<[Operand<'a>; 6]>;

/// What every launch needs to know of one of a kernel's shared arrays.
#[derive(Clone, Copy)]
pub(super) struct Shared {
    pub id: ArrayId,
    pub is_written: bool,
    element_bytes: usize,
    has_only_numbers: bool,
}

impl Shared {
    pub fn all_of(kernel: &Kernel, inputs: &Inputs) -> Vec<Shared> {
        let describe = |(id, (_, input)): (ArrayId, &(usize, ArrayInput))| Shared {
            id,
            is_written: kernel[id].written,
            element_bytes: kernel[id].element_bytes,
            has_only_numbers: matches!(input, ArrayInput::Direct(elements) if elements.element().has_only_numbers()),
        };
        kernel.shared_arrays().zip(&inputs.arrays).map(describe).collect()
    }
}

/// The elements of a list, which hold arrays.
unsafe fn entries(base: *mut u8, list: &Elements, stride: usize) -> impl ExactSizeIterator<Item = *mut u8> + use<> {
    // SAFETY: the caller's promise.
    let (Storage::Plain(start), len) = (unsafe { locate(base, list) }) else {
        unreachable!("an `Array` holds only values")
    };
    (0..len).map(move |at| start.wrapping_add(at * stride))
}

#[inline]
unsafe fn scalar(base: *mut u8, input: &ScalarInput) -> Bits {
    // SAFETY: each path leads to what its input says.
    unsafe {
        match input {
            ScalarInput::Value(path, ty) => follow(base, path).map_or(0, |at| load(at, *ty)),
            ScalarInput::Variant(path, enumeration) => {
                follow(base, path).map_or(0, |at| variant(at, enumeration) as Bits)
            }
            ScalarInput::Extent(path, buffer, axis) => {
                follow(base, path).map_or(0, |at| (buffer.parts)(at).shape[*axis] as Bits)
            }
            ScalarInput::Len(elements) => locate(base, elements).1 as Bits,
            ScalarInput::Longest { list, stride, row } => longest(base, list, *stride, row) as Bits,
            ScalarInput::SharedLen(_) => unreachable!("it is taken from the operand"),
            ScalarInput::LogLen => super::log::MAX_LEN as Bits,
        }
    }
}

unsafe fn longest(base: *mut u8, list: &Elements, stride: usize, row: &Elements) -> usize {
    // SAFETY: each entry has the layout that `row` starts from.
    unsafe { entries(base, list, stride).map(|entry| locate(entry, row).1).max().unwrap_or(0) }
}

/// What one execution of a loop gives its kernel.
pub(crate) struct Gathered<'a> {
    kernel: &'a Kernel,
    pub inputs: &'a Inputs,
    pub captures: &'a [Address],
    pub scalars: SmallVec<[Bits; 16]>,
    /// One for a plain array, one for each row of a list of them, and none for a table or the log.
    pub operands: Operands<'a>,
    /// One for each shared array.
    pub spans: Cow<'a, [Span]>,
}

impl<'a> Gathered<'a> {
    /// With nothing in it yet. It is large, so it is filled where it will stay.
    #[inline(always)]
    pub fn new(kernel: &'a Kernel, inputs: &'a Inputs, captures: &'a [Address]) -> Gathered<'a> {
        Gathered {
            kernel,
            inputs,
            captures,
            scalars: SmallVec::new(),
            operands: SmallVec::new(),
            spans: Cow::Borrowed(&[]),
        }
    }

    /// The captures must stay borrowed for as long as this lives.
    #[inline]
    pub(super) unsafe fn fill(&mut self, shared: &[Shared], direct_spans: Option<&'a [Span]>) {
        let Gathered { inputs, captures, scalars, operands, spans, .. } = self;
        *spans = Cow::Borrowed(direct_spans.unwrap_or_default());
        // A loop that only prints has no capture.
        let base = |capture: &usize| captures.get(*capture).map_or(std::ptr::null_mut(), |address| address.0);
        for (shared, (capture, input)) in shared.iter().zip(&inputs.arrays) {
            let (base, first) = (base(capture), operands.len());
            // SAFETY: the caller's promise.
            unsafe {
                match input {
                    ArrayInput::Direct(elements) => add_operand(operands, base, elements, shared),
                    ArrayInput::Rows { list, stride, row } => {
                        entries(base, list, *stride).for_each(|entry| add_operand(operands, entry, row, shared));
                    }
                    ArrayInput::Table { .. } | ArrayInput::Log => {}
                }
            }
            if direct_spans.is_none() {
                spans.to_mut().push((shared.id, first..operands.len()));
            }
        }
        let (operands, spans) = (&operands[..], &spans[..]);
        for (capture, input) in &inputs.scalars {
            scalars.push(match input {
                ScalarInput::SharedLen(at) => operands[spans[*at].1.start].len as Bits,
                // SAFETY: the caller's promise.
                _ => unsafe { scalar(base(capture), input) },
            });
        }
    }

    pub fn span(&self, array: ArrayId) -> Range<usize> {
        self.spans[self.kernel.shared_position(array)].1.clone()
    }

    /// The part of an array's footprint that falls to its operand at `row`.
    #[inline(always)]
    pub fn footprint<'f>(&self, all: &'f [ArrayFootprint], array: ArrayId, row: usize) -> Cow<'f, ArrayFootprint> {
        let ir::Storage::Rows { longest, .. } = self.kernel[array].storage else { return Cow::Borrowed(&all[array.0]) };
        let first = row * self.kernel.scalar(longest, &self.scalars) as usize;
        Cow::Owned(all[array.0].of_row(first, self.operands[self.span(array).start + row].len))
    }

    /// The records of `array`, if it is a table. `address` gives the device's, for the operand at a position.
    pub fn table(&self, array: ArrayId, address: impl Fn(usize) -> u64) -> Option<Vec<u8>> {
        let (capture, ArrayInput::Table { list, stride, columns }) =
            &self.inputs.arrays[self.kernel.shared_position(array)]
        else {
            return None;
        };
        // SAFETY: promised to `fill`.
        let entries = unsafe { entries(self.captures[*capture].0, list, *stride) };
        let record_bytes = self.kernel[array].element_bytes;
        let mut bytes = vec![0; entries.len() * record_bytes];
        for (row, entry) in entries.enumerate() {
            for (offset, column) in columns {
                let bits = match column {
                    // SAFETY: as above.
                    Column::Scalar(input) => unsafe { scalar(entry, input) },
                    Column::Address(rows) => address(self.span(*rows).start + row).into(),
                };
                bytes[row * record_bytes + offset..][..size_of::<Bits>()].copy_from_slice(&bits.to_le_bytes());
            }
        }
        Some(bytes)
    }
}
