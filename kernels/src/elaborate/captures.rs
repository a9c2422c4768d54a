//! Gives each variable that a loop captures its value, in terms of the kernel's scalars and arrays.

use super::environment::Environment;
use super::memory::stored;
use super::value::{Address, Atom, Enum, Sequence, Store, Value};
use super::{Elaborator, Flow};
use crate::Type;
use crate::inputs::{ArrayInput, Column, Elements, Path, ScalarInput, Step};
use crate::ir::{ArrayId, Private, Storage, VariableId};
use crate::layout::{Buffer, Layout, Record};
use crate::reduction::Reduction;
use crate::syntax::{Capture, Loop, Role};
use std::sync::Arc;

/// The size of a table's column, which suits any primitive.
const COLUMN_BYTES: usize = 16;

/// Ends the name of the table that stands for a list.
pub(super) const TABLE: &str = ".table";

/// Where in a capture something lies.
#[derive(Clone)]
struct Site<'a> {
    capture: usize,
    about: &'a Capture,
    name: String,
    path: Path,
    /// Inside an element of a list: the table that stands for the list, and what the list is.
    list: Option<(ArrayId, Elements, usize)>,
    /// Inside an array of values that travels with the launch.
    by_value: bool,
}

impl Site<'_> {
    fn then(&self, step: Step, suffix: &str) -> Self {
        let mut next = self.clone();
        next.name += suffix;
        next.path.push(step);
        next
    }
}

impl Elaborator {
    pub(super) fn capture_all(&mut self, syntax: &Loop, environment: &Environment) -> Flow<()> {
        for (capture, about) in syntax.captures.iter().enumerate() {
            let Some(layout) = environment.layout(about.ty) else {
                return self.unsupported(format!("the type of `{}`", about.name));
            };
            let site =
                Site { capture, about, name: about.name.clone(), path: Path::new(), list: None, by_value: false };
            let value = match about.role {
                Role::Changeable if self.passing.shares_changeable => self.shared(&site, layout)?,
                Role::Shared => self.shared(&site, layout)?,
                Role::Plain | Role::Changeable | Role::ReducedArray(_) => self.captured(&site, layout)?,
                Role::Private => self.privatised(&site, layout)?,
                Role::Partial | Role::PartialOfElement { .. } => self.partial(&site, layout)?,
            };
            self.captures.push(value);
        }
        for reduction in &syntax.reductions {
            let mut lowered =
                self.reduction(reduction, |elaborator, capture| Ok(elaborator.captures[*capture].clone()))?;
            if let Role::PartialOfElement { array, index } = syntax.captures[reduction.variable].role {
                lowered.target = Some(self.reduction_target(array, index)?);
            }
            self.kernel.reductions.push(lowered);
        }
        Ok(())
    }

    pub(super) fn reduction<T>(
        &mut self,
        reduction: &Reduction<T>,
        place: impl Fn(&mut Self, &T) -> Flow<Value>,
    ) -> Flow<Reduction<VariableId>> {
        let mut variable = |name: &T| match place(self, name).and_then(|place| self.deref(&place))? {
            Value::Scalar(Atom::Cell(variable)) => Ok(*self.reduced.push_mut(variable)),
            _ => self.unsupported("a reduction into this"),
        };
        let Reduction { operator, wrapping, tie, .. } = *reduction;
        let companions = reduction.companions.iter().map(&mut variable).collect::<Flow<_>>()?;
        Ok(Reduction { variable: variable(&reduction.variable)?, operator, wrapping, tie, companions, target: None })
    }

    fn reduction_target(&mut self, array: usize, index: usize) -> Flow<(ArrayId, VariableId)> {
        match (self.sequence(&self.captures[array].clone())?.store, &self.captures[index]) {
            (Store::Elements { array, row: None, element: Layout::Scalar(_) }, Value::Scalar(Atom::Fixed(index))) => {
                self.kernel.arrays[array.0].written = true;
                Ok((array, *index))
            }
            _ => self.unsupported("a reduction into an element of this"),
        }
    }

    fn partial(&mut self, site: &Site, layout: &Layout) -> Flow<Value> {
        let Some(ty) = layout.scalar() else { return self.unsupported("a reduction into anything but a number") };
        let variable = self.variable(ty);
        self.kernel.variables[variable.0].name = site.name.clone();
        self.kernel.variables[variable.0].assigned = true;
        Ok(Atom::Cell(variable).into())
    }

    fn shared(&mut self, site: &Site, layout: &Layout) -> Flow<Value> {
        match layout {
            Layout::Pointer(target) => {
                Ok(self.shared(&site.then(Step::Follow(target.bytes()), ""), target)?.reference())
            }
            Layout::Record(record) if layout.primitives().is_none() => self.record(site, record, Self::shared),
            _ if layout.primitives().is_none() || layout.bytes() == 0 || matches!(layout, Layout::Array(..)) => {
                self.captured(site, layout)
            }
            _ => {
                let elements = Elements::Inline { path: site.path.clone(), len: 1, element: layout.clone() };
                let (array, _) = self.shared_array(site, elements)?;
                Ok(stored(Address::of(array, None, Atom::size(0)), layout))
            }
        }
    }

    fn privatised(&mut self, site: &Site, layout: &Layout) -> Flow<Value> {
        if layout.primitives().is_none() {
            let problem = format!(
                "`{}` cannot be private, since it is not a number, a fixed array or a struct of them",
                site.name
            );
            return self.refuse(problem, "declare it inside the loop, as a fixed array if it is a `Vec`");
        }
        let outer = self.captured(site, layout)?;
        let outer = if let Value::Sequence(_) = outer { outer } else { self.load(&outer)? };
        let (variables, arrays) = (self.kernel.variables.len(), self.kernel.arrays.len());
        let own = self.allocate(&outer, false)?;
        let variables = (variables..self.kernel.variables.len()).map(VariableId).collect();
        let arrays = (arrays..self.kernel.arrays.len()).map(ArrayId).collect();
        self.kernel.privates.push(Private { name: site.name.clone(), variables, arrays });
        self.store(&own, &outer)?;
        self.name(&own, &site.name);
        Ok(own)
    }

    fn captured(&mut self, site: &Site, layout: &Layout) -> Flow<Value> {
        Ok(match layout {
            Layout::Scalar(ty) => self.scalar(site, "", ScalarInput::Value(site.path.clone(), *ty), *ty),
            Layout::Record(record) => self.record(site, record, Self::captured)?,
            Layout::Enum(ty) => {
                let tag = self.scalar(site, "", ScalarInput::Variant(site.path.clone(), ty.clone()), Type::U32);
                let mut variants = Vec::new();
                for (at, variant) in ty.variants.iter().enumerate() {
                    let site = site.then(Step::Variant(ty.clone(), at), &format!(".{}", variant.name));
                    variants.push(variant.fields.as_ref().map(|fields| self.captured(&site, fields)).transpose()?);
                }
                Value::Enum(Box::new(Enum { ty: ty.clone(), tag, variants }))
            }
            Layout::Pointer(target) => self.captured(&site.then(Step::Follow(target.bytes()), ""), target)?.reference(),
            Layout::Array(element, len) => self.fixed_array(site, element, *len)?.into(),
            Layout::Buffer(buffer) => self.buffer(site, buffer)?.reference(),
        })
    }

    fn record(
        &mut self,
        site: &Site,
        record: &Record,
        part: fn(&mut Self, &Site, &Layout) -> Flow<Value>,
    ) -> Flow<Value> {
        let mut fields = Vec::new();
        for member in &record.members {
            let site = site.then(Step::Offset(member.offset), &format!(".{}", member.name));
            fields.push((member.name.as_str().into(), part(self, &site, &member.layout)?));
        }
        Ok(Value::Record(record.nominal, fields))
    }

    fn scalar(&mut self, site: &Site, suffix: &str, input: ScalarInput, ty: Type) -> Value {
        if let Some((table, ..)) = site.list {
            let offset = self.add_column(table, Column::Scalar(input));
            return stored(Address::of(table, None, Atom::size(0)).plus(offset), &Layout::Scalar(ty));
        }
        Atom::Fixed(self.parameter(site, suffix, input, ty)).into()
    }

    fn parameter(&mut self, site: &Site, suffix: &str, input: ScalarInput, ty: Type) -> VariableId {
        let variable = self.variable(ty);
        self.kernel.variables[variable.0].name = site.name.clone() + suffix;
        self.kernel.scalars.push(variable);
        self.inputs.scalars.push((site.capture, input));
        variable
    }

    fn add_column(&mut self, table: ArrayId, column: Column) -> usize {
        let offset = self.kernel[table].element_bytes;
        self.kernel.arrays[table.0].element_bytes += COLUMN_BYTES;
        let at = self.kernel.shared_arrays().position(|array| array == table).expect("a table is shared");
        if let (_, ArrayInput::Table { columns, .. }) = &mut self.inputs.arrays[at] {
            columns.push((offset, column));
        }
        offset
    }

    /// Gives the array, and the row of it that the site is.
    fn shared_array(&mut self, site: &Site, elements: Elements) -> Flow<(ArrayId, Option<Atom>)> {
        let element = &elements.element().clone();
        let (storage, input) = match site.list.clone() {
            None => {
                let len = self.parameter(site, ".len", ScalarInput::Len(elements.clone()), Type::Usize);
                (Storage::Device { len }, ArrayInput::Direct(elements))
            }
            Some((table, list, stride)) => {
                let longest = ScalarInput::Longest { list: list.clone(), stride, row: elements.clone() };
                let longest = self.parameter(site, ".longest", longest, Type::Usize);
                let address = self.add_column(table, Column::Address(ArrayId(self.kernel.arrays.len())));
                (Storage::Rows { table, address, longest }, ArrayInput::Rows { list, stride, row: elements })
            }
        };
        if element.bytes() == 0 {
            return self.unsupported(format!("`{}`, whose elements have no size,", site.name));
        }
        let array = self.array(&site.name, storage, element);
        self.inputs.arrays.push((site.capture, input));
        self.kernel.arrays[array.0].trusted = site.about.trusted;
        if let Role::ReducedArray(operator) = site.about.role {
            self.kernel.arrays[array.0].reduction = Some(operator);
        }
        Ok((array, site.list.as_ref().map(|_| Atom::size(0))))
    }

    fn fixed_array(&mut self, site: &Site, element: &Layout, len: usize) -> Flow<Sequence> {
        let elements = Elements::Inline { path: site.path.clone(), len, element: element.clone() };
        let in_variant = site.path.iter().any(|step| matches!(step, Step::Variant(..)));
        let is_split = site.by_value || self.passing.split.contains(&(site.capture, elements.clone()));
        if (in_variant || len == 0 || is_split) && site.list.is_none() {
            let site = Site { by_value: element.primitives().is_some(), ..site.clone() };
            let item = |at| self.captured(&site.then(Step::Offset(at * element.bytes()), &format!("[{at}]")), element);
            let values = (0..len).map(item).collect::<Flow<_>>()?;
            return Ok(self.items(values));
        }
        if in_variant {
            return self.unsupported(format!("`{}`, an array in an enum in a list,", site.name));
        }
        Ok(Sequence::array(self.elements(site, elements, element)?, len, false))
    }

    fn elements(&mut self, site: &Site, elements: Elements, element: &Layout) -> Flow<Store> {
        if element.primitives().is_some() {
            let (array, row) = self.shared_array(site, elements)?;
            return Ok(Store::Elements { array, row, element: element.clone() });
        }
        if site.list.is_some() {
            return self.refuse(format!("`{}` is a list of lists of arrays", site.name), "flatten one level of it");
        }
        let len = self.parameter(site, ".len", ScalarInput::Len(elements.clone()), Type::Usize);
        let table =
            self.array(&format!("{}{TABLE}", site.name), Storage::Device { len }, &Layout::record("", 0, Vec::new()));
        self.read_only.push(table);
        let stride = element.bytes();
        self.inputs
            .arrays
            .push((site.capture, ArrayInput::Table { list: elements.clone(), stride, columns: Vec::new() }));
        let inside = Site { path: Path::new(), list: Some((table, elements, stride)), ..site.clone() };
        self.captured(&inside, element).map(Store::List)
    }

    fn buffer(&mut self, site: &Site, buffer: &Arc<Buffer>) -> Flow<Value> {
        let elements = Elements::Buffer(site.path.clone(), buffer.clone());
        let store = self.elements(site, elements.clone(), &buffer.element)?;
        let len = match &store {
            Store::Elements { array, .. } if let Storage::Device { len } = self.kernel[*array].storage => {
                Atom::Fixed(len).into()
            }
            _ => self.scalar(site, ".len", ScalarInput::Len(elements), Type::Usize),
        };
        let extent = |axis| {
            self.scalar(
                site,
                &format!(".extent{axis}"),
                ScalarInput::Extent(site.path.clone(), buffer.clone(), axis),
                Type::Usize,
            )
        };
        let sizes: Vec<_> = [len].into_iter().chain((0..buffer.rank).filter(|_| buffer.rank > 1).map(extent)).collect();
        // In a list the sizes are columns, which are read when an element is chosen.
        let sizes = sizes.into_iter().enumerate().map(|(at, size)| (at.to_string().into(), size)).collect();
        let pending = Value::Record(
            PENDING.into(),
            [("".into(), Sequence::slice(store, Atom::size(0)).into())].into_iter().chain::<Vec<_>>(sizes).collect(),
        );
        if site.list.is_some() { Ok(pending) } else { self.with_sizes(&pending) }
    }

    fn with_sizes(&mut self, pending: &Value) -> Flow<Value> {
        let Value::Record(_, parts) = pending else { unreachable!("it was made as one") };
        let mut sequence = self.sequence(&parts[0].1)?;
        let sizes = parts[1..].iter().map(|(_, size)| self.atom(size)).collect::<Flow<Vec<_>>>()?;
        (sequence.len, sequence.extents) = (sizes[0], sizes[usize::from(sizes.len() > 1)..].to_vec());
        Ok(sequence.into())
    }

    /// The element at `index` of a list whose element zero is `first`.
    pub(super) fn list_element(&mut self, first: &Value, index: Atom) -> Flow<Value> {
        let mut element = first.clone();
        match &mut element {
            Value::Stored(address, _) => address.index = index,
            Value::Sequence(sequence) => {
                if let Store::Elements { row, .. } = &mut sequence.store {
                    *row = Some(index);
                }
            }
            Value::Ref(target) => **target = self.list_element(target, index)?,
            Value::Enum(enumeration) => {
                for part in [&mut enumeration.tag].into_iter().chain(enumeration.variants.iter_mut().flatten()) {
                    *part = self.list_element(part, index)?;
                }
            }
            Value::Record(nominal, fields) => {
                for (_, field) in fields {
                    *field = self.list_element(field, index)?;
                }
                if nominal.name == PENDING {
                    return self.with_sizes(&element);
                }
            }
            _ => {}
        }
        Ok(element)
    }
}

/// Names a record of a buffer's sequence and then its sizes. No struct can have this name.
const PENDING: &str = "<buffer>";
