//! The module under construction: its types, buffers, built-ins and loops.

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{self, BuiltIn, Decoration, GlslStd450Op, Op, StorageClass, Word};

use crate::data::ElementType;
use crate::dialects::{Grid, Level, Processor, Quantity};
use crate::error::{Error, Result, ensure, error};

/// A quarter of what SPIR-V guarantees. An element that is reached by many routes is computed once
/// for each, so a short function could ask for any number.
const MAX_IDS: Word = 1 << 20;

pub(super) struct Shader {
    b: Builder,
    pub grid: Grid<Option<usize>>,
    /// Also the type of an `index`, of an `i1` as 0 or 1, and of every word in memory.
    pub int: Word,
    pub float: Word,
    pub bool: Word,
    glsl: Word,
    main: Word,
    /// The label of the block that code goes into.
    block: Word,
    constants: HashMap<(Word, u32), Word>,
    inputs: HashMap<BuiltIn, Word>,
    buffers: Vec<Word>,
}

fn misbuilt(error: dr::Error) -> Error {
    error!("cannot be written as SPIR-V: {error}")
}

impl Shader {
    /// Opens `main` in a module of SPIR-V 1.0, which every version of Vulkan takes.
    pub fn new(grid: Grid<Option<usize>>, buffers: usize) -> Result<Self> {
        let mut b = Builder::new();
        b.set_version(1, 0);
        b.capability(spirv::Capability::Shader);
        b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
        let glsl = b.ext_inst_import("GLSL.std.450");
        let (void, bool, int, float) =
            (b.type_void(), b.type_bool(), b.type_int(32, 0), b.type_float(32, None));

        let number = |number: usize| [Operand::LiteralBit32(number as u32)];
        let words = b.type_runtime_array(int);
        b.decorate(words, Decoration::ArrayStride, number(4));
        let buffer = b.type_struct([words]);
        b.decorate(buffer, Decoration::BufferBlock, []);
        b.member_decorate(buffer, 0, Decoration::Offset, number(0));
        let pointer = b.type_pointer(None, StorageClass::Uniform, buffer);
        let bind = |binding| {
            let variable = b.variable(pointer, None, StorageClass::Uniform, None);
            b.decorate(variable, Decoration::DescriptorSet, number(0));
            b.decorate(variable, Decoration::Binding, number(binding));
            variable
        };
        let buffers = (0..buffers).map(bind).collect();

        let signature = b.type_function(void, []);
        let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature);
        let (main, block) = (main.map_err(misbuilt)?, b.begin_block(None).map_err(misbuilt)?);
        let (constants, inputs) = Default::default();
        Ok(Self { b, grid, int, float, bool, glsl, main, block, constants, inputs, buffers })
    }

    pub fn finish(mut self) -> Result<Vec<u32>> {
        self.b.ret().and_then(|()| self.b.end_function()).map_err(misbuilt)?;
        let mut inputs: Vec<_> = self.inputs.into_values().collect();
        inputs.sort_unstable();
        self.b.entry_point(spirv::ExecutionModel::GLCompute, self.main, "main", inputs);
        let size = self.grid.tile.map(|size| size.unwrap_or(1) as u32);
        self.b.execution_mode(self.main, spirv::ExecutionMode::LocalSize, size);
        Ok(self.b.module().assemble())
    }

    pub fn ty(&self, element: ElementType) -> Result<Word> {
        match element {
            ElementType::F32 => Ok(self.float),
            ElementType::I32 | ElementType::Index | ElementType::I1 => Ok(self.int),
            _ => Err(error!("can compute only in f32 and i32 in SPIR-V, not {element}")),
        }
    }

    pub fn constant(&mut self, ty: Word, bits: u32) -> Word {
        *self.constants.entry((ty, bits)).or_insert_with(|| self.b.constant_bit32(ty, bits))
    }

    /// A size or a position in a tensor, which is checked to fit.
    pub fn size(&mut self, size: usize) -> Word {
        self.constant(self.int, size as u32)
    }

    pub fn op(&mut self, op: Op, ty: Word, operands: &[Word]) -> Result<Word> {
        let id = self.b.id();
        ensure!(id < MAX_IDS, "needs more than {MAX_IDS} SPIR-V instructions");
        let operands = operands.iter().copied().map(Operand::IdRef).collect();
        let instruction = Instruction::new(op, Some(ty), Some(id), operands);
        self.b.insert_into_block(InsertPoint::End, instruction).map_err(misbuilt)?;
        if matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv) {
            self.b.decorate(id, Decoration::NoContraction, []);
        }
        Ok(id)
    }

    pub fn glsl(&mut self, op: GlslStd450Op, ty: Word, operands: &[Word]) -> Result<Word> {
        let operands = operands.iter().copied().map(Operand::IdRef);
        let id = self.b.ext_inst(ty, None, self.glsl, op as Word, operands).map_err(misbuilt)?;
        if op == GlslStd450Op::Fma {
            self.b.decorate(id, Decoration::NoContraction, []);
        }
        Ok(id)
    }

    pub fn bitcast(&mut self, value: Word, from: Word, to: Word) -> Result<Word> {
        if from == to { Ok(value) } else { self.op(Op::Bitcast, to, &[value]) }
    }

    /// `a * b + c`, in integers.
    pub fn multiply_add(&mut self, a: Word, b: Word, c: Word) -> Result<Word> {
        let product = self.op(Op::IMul, self.int, &[a, b])?;
        self.op(Op::IAdd, self.int, &[product, c])
    }

    fn address(&mut self, binding: usize, position: Word) -> Result<Word> {
        let pointer = self.b.type_pointer(None, StorageClass::Uniform, self.int);
        let path = [self.buffers[binding], self.size(0), position];
        self.op(Op::AccessChain, pointer, &path)
    }

    pub fn load(&mut self, binding: usize, position: Word, ty: Word) -> Result<Word> {
        let address = self.address(binding, position)?;
        let word = self.op(Op::Load, self.int, &[address])?;
        self.bitcast(word, self.int, ty)
    }

    pub fn store(&mut self, binding: usize, position: Word, ty: Word, value: Word) -> Result<()> {
        let (address, word) =
            (self.address(binding, position)?, self.bitcast(value, ty, self.int)?);
        self.b.store(address, word, None, []).map_err(misbuilt)
    }

    pub fn processor(&mut self, question: Processor) -> Result<Word> {
        if let Some(answer) = question.constant(&self.grid) {
            return Ok(self.size(answer));
        }
        // The size of a workgroup is always known, and so is all that follows from it.
        let input = match (question.level, question.quantity) {
            (Level::Thread, _) => BuiltIn::LocalInvocationId,
            (Level::Workgroup, Quantity::Id) => BuiltIn::WorkgroupId,
            (Level::Workgroup, _) => BuiltIn::NumWorkgroups,
        };
        let triple = self.b.type_vector(self.int, 3);
        if !self.inputs.contains_key(&input) {
            // `Builder::variable` would put it into the open function.
            let (class, variable) = (StorageClass::Input, self.b.id());
            let pointer = self.b.type_pointer(None, class, triple);
            let global =
                Instruction::new(Op::Variable, Some(pointer), Some(variable), vec![class.into()]);
            self.b.insert_types_global_values(InsertPoint::End, global);
            self.b.decorate(variable, Decoration::BuiltIn, [input.into()]);
            self.inputs.insert(input, variable);
        }
        let answers = self.op(Op::Load, triple, &[self.inputs[&input]])?;
        self.b.composite_extract(self.int, None, answers, [question.axis as u32]).map_err(misbuilt)
    }

    /// This thread's number in the whole grid, and how many there are.
    pub fn thread_and_count(&mut self) -> Result<(Word, Word)> {
        let (mut thread, mut threads) = (self.size(0), self.size(1));
        for level in [Level::Thread, Level::Workgroup] {
            for axis in 0..3 {
                let id = self.processor(Processor { level, quantity: Quantity::Id, axis })?;
                let count = self.processor(Processor { level, quantity: Quantity::Count, axis })?;
                thread = self.multiply_add(id, threads, thread)?;
                threads = self.op(Op::IMul, self.int, &[threads, count])?;
            }
        }
        Ok((thread, threads))
    }

    /// Opens the body of a loop from `start` up to `end`, which carries a value of type `ty`.
    pub fn begin_loop(
        &mut self,
        [start, end, step]: [Word; 3],
        ty: Word,
        initial: Word,
    ) -> Result<Loop> {
        let [header, body, latch, exit, next_index, next_value] = [(); 6].map(|()| self.b.id());
        let before = self.enter(header)?;
        let index = self.op(Op::Phi, self.int, &[start, before, next_index, latch])?;
        let value = self.op(Op::Phi, ty, &[initial, before, next_value, latch])?;
        let goes_on = self.op(Op::ULessThan, self.bool, &[index, end])?;
        let b = &mut self.b;
        b.loop_merge(exit, latch, spirv::LoopControl::NONE, []).map_err(misbuilt)?;
        b.branch_conditional(goes_on, body, exit, []).map_err(misbuilt)?;
        self.block = b.begin_block(Some(body)).map_err(misbuilt)?;
        Ok(Loop { index, value, ty, step, header, latch, exit, next_index, next_value })
    }

    /// Closes the body, which carries `value` into the next round.
    pub fn end_loop(&mut self, open: &Loop, value: Word) -> Result<()> {
        self.enter(open.latch)?;
        let b = &mut self.b;
        b.i_add(self.int, Some(open.next_index), open.index, open.step).map_err(misbuilt)?;
        b.copy_object(open.ty, Some(open.next_value), value).map_err(misbuilt)?;
        b.branch(open.header).map_err(misbuilt)?;
        self.block = b.begin_block(Some(open.exit)).map_err(misbuilt)?;
        Ok(())
    }

    /// Goes on in a new block, and returns the label of the one before it.
    fn enter(&mut self, label: Word) -> Result<Word> {
        self.b.branch(label).and_then(|()| self.b.begin_block(Some(label))).map_err(misbuilt)?;
        Ok(std::mem::replace(&mut self.block, label))
    }
}

pub(super) struct Loop {
    pub index: Word,
    /// What is carried into this round, and after the loop out of the last.
    pub value: Word,
    ty: Word,
    step: Word,
    header: Word,
    latch: Word,
    exit: Word,
    next_index: Word,
    next_value: Word,
}
