//! Copies of a loop's captured variables whose arrays lie elsewhere, so that the user's own Rust can run on the
//! emulated device's memory.

use super::gather::{Gathered, follow_by};
use crate::capture::Address;
use accrt_kernels::inputs::{ArrayInput, Elements, Step};
use std::alloc::{self, Layout};
use std::collections::HashMap;
use std::ops::Range;
use std::ptr;

/// Where an operand's elements are to be found. The ranges are in bytes.
#[derive(Clone)]
pub(crate) struct Placement {
    /// Of element zero.
    pub address: u64,
    pub touched: Range<usize>,
    pub written: Range<usize>,
}

impl Placement {
    pub fn at(&self, offset: usize) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address.wrapping_add(offset as u64) as usize)
    }
}

pub(crate) struct Shadow<'a> {
    pub captures: Vec<Address>,
    /// For each operand, where the loop will find element zero.
    pub starts: Vec<*mut u8>,
    copies: HashMap<*mut u8, Layout>,
    /// A fixed array lies inside the copy that holds it, so its elements go in, and must come out again.
    inline: Vec<(*mut u8, &'a Placement)>,
}

impl<'a> Shadow<'a> {
    /// # Safety
    ///
    /// There is a placement for each operand, valid over its ranges. `sizes` are those of the captures.
    pub unsafe fn new(gathered: &Gathered, sizes: &[usize], placements: &'a [Placement]) -> Shadow<'a> {
        let mut shadow = Shadow {
            captures: gathered.captures.into(),
            starts: Vec::new(),
            copies: HashMap::new(),
            inline: Vec::new(),
        };
        let arrays = gathered.inputs.arrays.iter().zip(&*gathered.spans);
        for ((capture, input), (_, span)) in arrays.filter(|((_, input), _)| !matches!(input, ArrayInput::Log)) {
            let placements = &placements[span.clone()];
            // SAFETY: the inputs are true to the captures, of which the copies are exact.
            unsafe {
                let base = shadow.own(shadow.captures[*capture].0, sizes[*capture]);
                shadow.captures[*capture].0 = base;
                match input {
                    ArrayInput::Direct(elements) => shadow.redirect(base, elements, &placements[0]),
                    ArrayInput::Rows { list, stride, row } => {
                        let first = shadow.own_list(base, list, placements.len() * stride);
                        placements
                            .iter()
                            .zip(0..)
                            .for_each(|(placement, at)| shadow.redirect(first.add(at * stride), row, placement));
                    }
                    ArrayInput::Table { .. } | ArrayInput::Log => {}
                }
            }
        }
        shadow
    }

    /// A copy of the bytes at `original`, unless they are a copy already.
    unsafe fn own(&mut self, original: *mut u8, bytes: usize) -> *mut u8 {
        if bytes == 0 || self.copies.contains_key(&original) {
            return original;
        }
        let alignment = 1 << (original.addr() | bytes).trailing_zeros();
        let layout = Layout::from_size_align(bytes, alignment).expect("the original has such a layout");
        // SAFETY: the size is not zero.
        let copy = unsafe { alloc::alloc(layout) };
        if copy.is_null() {
            alloc::handle_alloc_error(layout);
        }
        // SAFETY: both are of that size.
        unsafe { copy.copy_from_nonoverlapping(original, bytes) };
        self.copies.insert(copy, layout);
        copy
    }

    /// Follows a path from a copy, and copies whatever it passes through. `None` at a variant that is absent.
    unsafe fn follow(&mut self, base: *mut u8, path: &[Step]) -> Option<*mut u8> {
        // SAFETY: the path names only pointers that are there, each in a copy.
        unsafe {
            follow_by(base, path, |pointer, bytes| {
                pointer.write(self.own(pointer.read(), bytes));
                pointer.read()
            })
        }
    }

    unsafe fn own_list(&mut self, base: *mut u8, list: &Elements, bytes: usize) -> *mut u8 {
        // SAFETY: the path leads to the list, in a copy.
        unsafe {
            let Some(at) = self.follow(base, list.path()) else { return ptr::null_mut() };
            let Elements::Buffer(_, buffer) = list else { return at };
            let entries = self.own((buffer.parts)(at).start, bytes);
            (buffer.redirect)(at, entries);
            entries
        }
    }

    unsafe fn redirect(&mut self, base: *mut u8, elements: &Elements, placement: &'a Placement) {
        // SAFETY: the path leads to the array, in a copy, and the placement's ranges lie within the array.
        unsafe {
            let Some(at) = self.follow(base, elements.path()) else { return self.starts.push(ptr::null_mut()) };
            let Range { start, end } = placement.touched;
            if let Elements::Buffer(_, buffer) = elements {
                (buffer.redirect)(at, placement.at(0));
                self.starts.push(placement.at(0));
            } else {
                at.add(start).copy_from_nonoverlapping(placement.at(start), end - start);
                self.inline.push((at, placement));
                self.starts.push(at);
            }
        }
    }
}

impl Drop for Shadow<'_> {
    fn drop(&mut self) {
        for (copy, placement) in &self.inline {
            let Range { start, end } = placement.written;
            // SAFETY: promised to `new`.
            unsafe { placement.at(start).copy_from_nonoverlapping(copy.add(start), end - start) };
        }
        // SAFETY: each was allocated so.
        self.copies.drain().for_each(|(copy, layout)| unsafe { alloc::dealloc(copy, layout) });
    }
}
