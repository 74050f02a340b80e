//! Where a program's places lie in the caller's buffers, and its literals.

use std::fmt::Write;

use super::{Emitter, Lines, formula::stored_type, plan::with_sizes};
use crate::data::ElementType;
use crate::ir::TensorType;
use crate::program::{Arithmetic, Place, Size, View};

const CACHE_LINE: Size = Size::Fixed(64);

/// Memory that several places share.
#[derive(Clone, Copy, Debug)]
pub(super) enum Region {
    Constants,
    Workspace,
    /// The running thread's part of the workspace.
    Thread,
}

impl Emitter<'_> {
    /// Puts places one after another, each on a cache line, and gives the bytes of them all.
    pub(super) fn lay_out(&mut self, region: Region, places: &[Place]) -> Size {
        places.iter().fold(Size::ZERO, |offset, &place| {
            self.offsets.insert(place, (region, offset));
            let lines = self.sizes.blocks(self.program.bytes[&place], CACHE_LINE);
            let bytes = self.sizes.mul(lines, CACHE_LINE);
            self.sizes.add(offset, bytes)
        })
    }

    /// Lays out all that workgroups share, and gives the bytes of the constants.
    pub(super) fn lay_out_program(&mut self) -> Size {
        let program = self.program;
        let [setup, call] = [&program.setup, &program.call]
            .map(|stage| self.lay_out(Region::Workspace, &stage.scratch));
        self.shared_bytes = self.sizes.binary(Arithmetic::Max, setup, call);
        self.lay_out(Region::Constants, &program.prepared().collect::<Vec<_>>())
    }

    /// The address of the running thread's part of the workspace, plus `offset`.
    pub(super) fn thread_part(&mut self, offset: Size) -> String {
        let start = self.sizes.add(self.shared_bytes, offset);
        let own = [("thread * plan->thread_bytes".to_owned(), Size::ONE)];
        format!("part_of(buffers->workspace, {})", self.address(start, own))
    }

    /// The address of the buffer that `view` is in.
    pub(super) fn buffer(&mut self, view: &View) -> String {
        match self.program.place(view) {
            Place::Argument(number) => format!("buffers->arg{number}.data"),
            Place::Result(number) => format!("buffers->result{number}.data"),
            Place::Literal(number) => {
                self.stored(view).map_or(format!("literal{number}.elements"), |it| it.0)
            }
            place => match self.offsets[&place] {
                (Region::Thread, at) => self.thread_part(at),
                (region, at) => {
                    format!("part_of(buffers->{region:?}, {})", self.size(at)).to_lowercase()
                }
            },
        }
    }

    /// A `tw_input_t` or `tw_output_t` from the first element of `view` to the end of its buffer.
    pub(super) fn span(&mut self, view: &View) -> String {
        let place = self.program.place(view);
        let (buffer, bytes) = (self.buffer(view), self.program.bytes[&place]);
        if view.offset == Size::ZERO {
            return format!("{{{buffer}, {}}}", self.size(bytes));
        }
        // An empty slice may start past the end of its buffer.
        let skipped = self.sizes.bytes(view.element, view.offset);
        let skipped = self.sizes.binary(Arithmetic::Min, skipped, bytes);
        let rest = self.sizes.binary(Arithmetic::Sub, bytes, skipped);
        format!("{{(const char *){buffer} + {}, {}}}", self.size(skipped), self.size(rest))
    }

    /// The name, the place and the type of each argument and result.
    fn tensors(&self) -> Vec<(String, Place, &TensorType)> {
        let inputs = self.program.signature.inputs.iter().enumerate();
        let outputs = self.program.signature.outputs.iter().enumerate();
        let inputs = inputs.map(|(i, ty)| (format!("arg{i}"), Place::Argument(i), ty));
        inputs.chain(outputs.map(|(i, ty)| (format!("result{i}"), Place::Result(i), ty))).collect()
    }

    pub(super) fn tensor_fields(&self) -> Lines {
        let field = |(name, place, ty): (String, Place, &TensorType)| {
            let kind = if matches!(place, Place::Argument(_)) { "input" } else { "output" };
            format!("tw_{kind}_t {name}; /* {:#} */", ty.unencoded())
        };
        self.tensors().into_iter().map(field).collect()
    }

    /// The statements that check the caller's arguments and results.
    pub(super) fn checks(&mut self) -> Lines {
        let tensors = self.tensors().into_iter();
        let tensors: Vec<_> = tensors.map(|(name, place, ty)| (name, place, ty.element)).collect();
        let check = |(name, place, element): (String, Place, ElementType)| {
            let (bytes, width) =
                (self.size(self.program.bytes[&place]), element.bytes().unwrap_or(1));
            format!(
                "TRY(check_buffer(buffers->{name}.data, buffers->{name}.bytes, {bytes}, {width}));"
            )
        };
        with_sizes(tensors.into_iter().map(check).collect())
    }

    /// Each literal as its bits, which is exact and quick to compile.
    pub(super) fn literals(&self) -> String {
        let mut text = String::new();
        let is_inside = |&(i, _): &(_, _)| !self.weights.ranges.contains_key(&Place::Literal(i));
        for (number, literal) in self.program.literals.iter().enumerate().filter(is_inside) {
            let (element, width) = (literal.element(), literal.element().bytes().unwrap_or(1));
            let count = (literal.bytes().len() / width).max(1);
            let _ = write!(
                text,
                "/* {:#} */\nstatic const union {{\n  uint{}_t bits[{count}];\n  \
                 {} elements[{count}];\n}} literal{number} = {{{{",
                literal.ty(),
                8 * width,
                stored_type(element)
            );
            let bytes = if literal.is_empty() { &[0; 8][..width] } else { literal.bytes() };
            for (position, bits) in bytes.chunks(width).enumerate() {
                text += if position % (96 / (2 * width + 4)) == 0 { "\n  0x" } else { " 0x" };
                let _ = bits.iter().rev().try_for_each(|byte| write!(text, "{byte:02x}"));
                text.push(',');
            }
            text += "\n}};\n\n";
        }
        text.truncate(text.trim_end().len());
        text
    }
}
