//! Running a program: its sizes, its memory, and its stages one dispatch after another.

mod dispatch;
mod lanes;
mod loops;
pub mod machine;

use std::{collections::HashMap, sync::Mutex};

use tilewright_spec::Target;

use self::machine::{Input, Machine, Window};
use crate::data::{ElementType, Scalar, Tensor, as_size};
use crate::error::{Result, error};
use crate::program::{
    Dispatch, Known, Place, Program, Relation, Requirement, Size, Stage, Term, View, Work,
};

/// The contents of some places.
type Memory = HashMap<Place, Tensor>;

/// A program whose setup is done, on a machine.
pub struct Loaded<M> {
    program: Program,
    machine: M,
    /// Those of the sizes that are known in the setup.
    values: Vec<i64>,
    prepared: Memory,
    /// The scratch of calls that have ended. Fresh memory would cost a fault for every page.
    spare: Mutex<Vec<Memory>>,
}

/// The state of one stage.
struct Run<'a, M> {
    program: &'a Program,
    machine: &'a M,
    arguments: &'a [&'a Tensor],
    /// The value of each computed size, as far as it is known.
    values: Vec<i64>,
    memory: Memory,
    /// The memory of the stages around this one, which it only reads.
    outer: Vec<&'a Memory>,
}

impl<M: Machine> Loaded<M> {
    /// Does all of `program` that depends on no argument, such as packing constant weights.
    pub fn new(program: Program, machine: M) -> Result<Self> {
        let (values, (memory, outer)) = (vec![0; program.sizes.terms.len()], Default::default());
        let mut run =
            Run { program: &program, machine: &machine, arguments: &[], values, memory, outer };
        let mut set_up = || {
            run.enter(&program.setup, Known::AtSetup, [0; 3])?;
            program.prepared().try_for_each(|place| run.provide(place))?;
            run.dispatch_all(&program.setup.dispatches)
        };
        set_up().map_err(|error| error.within(&program.source))?;
        let Run { values, memory: mut prepared, .. } = run;
        prepared.retain(|place, _| matches!(place, Place::Prepared(_)));
        Ok(Self { program, machine, values, prepared, spare: Mutex::default() })
    }

    /// What it runs.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Each RHS that the setup has packed for the calls, as the C library would pack it on `target`.
    pub(super) fn packed_for(&self, target: Target) -> Result<Vec<(Place, Vec<u8>)>> {
        let export = |it: &Dispatch| {
            let (Work::Prepack(ty), place) = (&it.work, self.program.place(&it.outputs[0])) else {
                return None;
            };
            let size = [1, 2].map(|i| it.inputs[0].shape[i].value(&self.values) as usize);
            Some(
                self.machine
                    .export(*ty, size, self.prepared.get(&place)?.bytes(), target)
                    .map(|it| (place, it)),
            )
        };
        self.program.setup.dispatches.iter().filter_map(export).collect()
    }

    /// Calls the function. Arguments that do not fit its types, or each other, are an error.
    pub fn run(&self, arguments: &[&Tensor]) -> Result<Vec<Tensor>> {
        let Self { program, machine, .. } = self;
        program.signature.check(arguments)?;
        let spare = || self.spare.lock().expect("nothing panics under the lock");
        let memory = spare().pop().unwrap_or_default();
        let (values, outer) = (self.values.clone(), vec![&self.prepared]);
        let mut run = Run { program, machine, arguments, values, memory, outer };
        let results = run.call().map_err(|error| error.within(&program.source))?;
        spare().push(run.memory);
        Ok(results)
    }
}

impl<M: Machine> Run<'_, M> {
    fn call(&mut self) -> Result<Vec<Tensor>> {
        let program = self.program;
        self.enter(&program.call, Known::InCall, [0; 3])?;
        for (number, (shape, ty)) in
            program.result_shapes.iter().zip(&program.signature.outputs).enumerate()
        {
            let result = Tensor::zeros(ty.element, &self.sizes(shape)?)?;
            self.memory.insert(Place::Result(number), result);
        }
        self.dispatch_all(&program.call.dispatches)?;
        let numbers = 0..program.signature.outputs.len();
        Ok(numbers.filter_map(|number| self.memory.remove(&Place::Result(number))).collect())
    }

    /// Computes the sizes that are `now` known, checks them and provides the stage's scratch.
    fn enter(&mut self, stage: &Stage, now: Known, id: [usize; 3]) -> Result<()> {
        for (position, &(term, known)) in self.program.sizes.terms.iter().enumerate() {
            if known == now {
                self.values[position] = self.evaluate(term, id)?;
            }
        }
        stage.requirements.iter().try_for_each(|requirement| self.check(requirement))?;
        stage.scratch.iter().try_for_each(|&place| self.provide(place))
    }

    fn evaluate(&self, term: Term, id: [usize; 3]) -> Result<i64> {
        let size = match term {
            Term::Binary(arithmetic, a, b) => {
                let undefined = || error!("a size overflows 64 bits, or has a divisor below 1");
                return arithmetic.apply(self.value(a), self.value(b)).ok_or_else(undefined);
            }
            Term::Scalar(op, operands, to) => {
                let operands =
                    operands.map(|(it, ty)| Scalar::from_bits(ty, self.value(it) as u64));
                return Ok(op.apply(&operands, to).bits() as i64);
            }
            Term::Argument { argument, dimension } => self.arguments[argument].shape()[dimension],
            Term::Tile { query, side } => self.machine.tile(query.ty).of(query.operand)[side],
            Term::PackedBytes { ty, k, n } => {
                self.machine.packed_bytes(ty, self.size(k)?, self.size(n)?)?
            }
            Term::WorkgroupId { axis, .. } => id[axis],
        };
        Ok(size as i64)
    }

    /// Blames sizes that differ on an argument, if one of them is an argument's.
    fn check(&self, requirement: &Requirement) -> Result<()> {
        let Requirement { relation, sizes: [a, b], .. } = *requirement;
        if relation.holds(self.value(a), self.value(b)) {
            return Ok(());
        }
        let origin = |size| match size {
            Size::Computed(position)
                if let Term::Argument { argument, dimension } =
                    self.program.sizes.terms[position].0 =>
            {
                Some((argument, dimension))
            }
            _ => None,
        };
        let (expected, found) = if origin(a) > origin(b) { (b, a) } else { (a, b) };
        let (Relation::Equal, Some((argument, dimension))) = (relation, origin(found)) else {
            return Err(requirement.broken(self.value(a), self.value(b)));
        };
        let reason = origin(expected).map_or(String::new(), |(argument, dimension)| {
            format!(", like dimension {dimension} of argument {}", argument + 1)
        });
        let (name, found) = (&self.program.signature.name, self.arguments[argument].ty());
        let wanted = format!("dimension {dimension} to be {}{reason}", self.value(expected));
        Err(error!("argument {} of @{name}: expected {wanted}, found {found:#}", argument + 1))
    }

    /// Gives `place` enough bytes, whose contents are unspecified.
    fn provide(&mut self, place: Place) -> Result<()> {
        let bytes = self.size(self.program.bytes[&place])?;
        if self.memory.get(&place).is_none_or(|old| old.len() < bytes) {
            let too_many = |_| error!("a buffer of {bytes} bytes does not fit in memory");
            self.memory.insert(place, Tensor::zeros(ElementType::U8, &[bytes]).map_err(too_many)?);
        }
        Ok(())
    }

    fn value(&self, size: Size) -> i64 {
        size.value(&self.values)
    }

    fn size(&self, size: Size) -> Result<usize> {
        as_size(self.value(size))
    }

    fn sizes(&self, sizes: &[Size]) -> Result<Vec<usize>> {
        sizes.iter().map(|&size| self.size(size)).collect()
    }

    fn window<B>(&self, view: &View, data: B) -> Result<Window<B>> {
        let (shape, strides) = (self.sizes(&view.shape)?, self.sizes(&view.strides)?);
        // An empty slice may start past the end of its buffer.
        let offset = if shape.contains(&0) { 0 } else { self.size(view.offset)? };
        Ok(Window { data, element: view.element, offset, shape, strides })
    }

    fn input(&self, view: &View) -> Result<Input<'_>> {
        let tensor = match self.program.place(view) {
            Place::Argument(number) => self.arguments[number],
            Place::Literal(number) => &self.program.literals[number],
            place => {
                let mut memories = [&self.memory].into_iter().chain(self.outer.iter().copied());
                memories.find_map(|memory| memory.get(&place)).expect("each place is provided")
            }
        };
        self.window(view, tensor.bytes())
    }
}
