//! Each dispatch as a C function of the workgroup's id.

use super::{
    Emitter, Lines,
    formula::{literal, stored_type},
    memory::Region,
    plan::{Planning, type_name, with_sizes},
};
use crate::{
    ElementType,
    dialects::Mmt4d,
    program::{Dispatch, Known, Size, View, Work, Workgroups, machine::Product},
};

/// Where the code of a dispatch stands.
#[derive(Clone, Copy)]
enum Scope {
    /// In a function of its own, which does one workgroup's share. It has this row of the counts.
    Own(usize),
    /// In a workgroup of the user's, which does all of it and has this much scratch.
    Within(Size),
}

impl Emitter<'_> {
    /// The function of a dispatch, whose grid is the `number`th. Adds its share of the planning.
    pub(super) fn function(
        &mut self,
        dispatch: &Dispatch,
        name: &str,
        number: usize,
        is_public: bool,
        planning: &mut Planning,
    ) -> Lines {
        planning.lines.extend([String::new(), format!("/* {name} */")]);
        let body = match &dispatch.work {
            Work::Workgroups(workgroups) => self.workgroups(workgroups, number, planning),
            _ => with_sizes(self.dispatch(dispatch, Scope::Own(number), planning)),
        };
        let (linkage, check) = if is_public { ("", "call") } else { ("static ", "setup") };
        let prefix = &self.name;
        let head = [
            format!("{linkage}tw_status_t {name}(const {prefix}_plan_t *plan,"),
            format!("    const {prefix}_buffers_t *buffers, const size_t id[3], size_t thread) {{"),
            format!("TRY(check_{check}(plan, buffers));"),
            format!("TRY(check_workgroup(id, plan->counts[{number}], thread, plan->threads));"),
        ];
        let tail = ["return TW_STATUS_OK;", "}", ""].map(String::from);
        head.into_iter().chain(body).chain(tail).collect()
    }

    fn dispatch(&mut self, dispatch: &Dispatch, scope: Scope, planning: &mut Planning) -> Lines {
        if let Work::Matmul(product) = &dispatch.work {
            return self.matmul(product, dispatch, scope, planning);
        }
        let Dispatch { inputs, outputs, tile, .. } = dispatch;
        let (mut lines, mut counts) = (Lines::new(), [Size::ONE; 3]);
        for (dimension, (&tile, &size)) in tile.iter().zip(&outputs[0].shape).enumerate() {
            let axis = dispatch.tile.len() - 1 - dimension;
            counts[axis] = self.sizes.blocks(size, tile);
            lines.push(match scope {
                Scope::Own(_) => format!(
                    "const range_t range{dimension} = share(id[{axis}], {});",
                    self.list(&[tile, size])
                ),
                Scope::Within(_) => {
                    format!("const range_t range{dimension} = share(0, {});", self.list(&[size; 2]))
                }
            });
        }
        if let Scope::Own(number) = scope {
            planning
                .lines
                .push(format!("set_count(plan->counts[{number}], {});", self.list(&counts)));
        }
        let call = match dispatch.work {
            Work::Loops(ref loops) => return [lines, self.loops(loops, dispatch)].concat(),
            Work::Store(size) => {
                return vec![format!(
                    "*(int64_t *){} = {};",
                    self.buffer(&outputs[0]),
                    self.size(size)
                )];
            }
            Work::Prepack(ty) => {
                let [k, n] = [1, 2].map(|i| self.size(inputs[0].shape[i]));
                let (ty, strides) = (type_name(ty), self.list(&inputs[0].strides));
                return vec![
                    "const tw_matmul_problem_t problem = {".into(),
                    format!(
                        ".type = TW_MATMUL_TYPE_{ty}, .n = {n}, .k = {k}, .rhs = {{{strides}}},"
                    ),
                    "};".into(),
                    format!("const tw_input_t rhs = {};", self.span(&inputs[0])),
                    format!("const tw_output_t packed = {};", self.span(&outputs[0])),
                    "TRY(tw_matmul_pack(&plan->cpu, &problem, rhs, packed));".into(),
                ];
            }
            Work::Pack { transposed, padding } => {
                self.pack(&inputs[0], &outputs[0], transposed, padding.bits())
            }
            Work::Unpack { transposed } => self.unpack(&inputs[0], &outputs[0], transposed),
            Work::Mmt4d(call) => self.mmt4d(call, &inputs[0], &inputs[1], &outputs[0]),
            Work::Matmul(_) | Work::Workgroups(_) => unreachable!("they have their own grids"),
        };
        lines.push("for (int64_t batch = range0.start; batch < range0.end; ++batch) {".into());
        [lines, call, vec!["}".into()]].concat()
    }

    /// A kernel's arguments for one of a batch: the buffer, the offset of the element at `start`,
    /// and the next `strides` strides.
    fn operand(&mut self, view: &View, start: &[&str], strides: usize) -> String {
        let position = ["batch"].iter().chain(start).map(|&index| index.to_owned());
        let offset = self.address(view.offset, position.zip(view.strides.iter().copied()));
        format!("    {}, {offset}, {},", self.buffer(view), self.list(&view.strides[1..=strides]))
    }

    fn pack(&mut self, flat: &View, packed: &View, transposed: bool, padding: u64) -> Lines {
        let height = self.size(packed.shape[3 + usize::from(transposed)]);
        let (rows, columns) = (self.size(flat.shape[1]), self.size(flat.shape[2]));
        vec![
            format!("const int64_t top = size_min(range1.start * {height}, {rows});"),
            format!("const int64_t bottom = size_min(range1.end * {height}, {rows});"),
            "TRY(iree_uk_pack(".into(),
            self.operand(flat, &["top"], 2),
            self.operand(packed, &["range1.start"], 2),
            format!(
                "    bottom - top, {columns}, range1.end - range1.start, {}, {padding:#x},",
                self.list(&packed.shape[2..])
            ),
            layout_flags("PACK", flat.element, transposed),
        ]
    }

    fn unpack(&mut self, packed: &View, flat: &View, transposed: bool) -> Lines {
        let height = self.size(packed.shape[3 + usize::from(transposed)]);
        vec![
            "const int64_t rows = range1.end - range1.start;".into(),
            "TRY(iree_uk_unpack(".into(),
            self.operand(packed, &[&format!("range1.start / {height}")], 2),
            self.operand(flat, &["range1.start"], 2),
            format!(
                "    (rows + {height} - 1) / {height}, {}, rows, {},",
                self.list(&packed.shape[2..]),
                self.size(flat.shape[2])
            ),
            layout_flags("UNPACK", flat.element, transposed),
        ]
    }

    fn mmt4d(&mut self, call: Mmt4d, lhs: &View, rhs: &View, out: &View) -> Lines {
        let sizes = self.list(&[lhs.shape[2], lhs.shape[3], rhs.shape[3], lhs.shape[4]]);
        let mut flags = format!("IREE_UK_FLAG_MMT4D_TYPE_{}", type_name(call.ty));
        if call.accumulate {
            flags += " | IREE_UK_FLAG_MMT4D_ACCUMULATE";
        }
        if call.ty.has_narrow_result() && !call.round_each_step {
            flags += " | IREE_UK_FLAG_MMT4D_SKIP_INTERMEDIATE_ROUNDINGS";
        }
        vec![
            "TRY(iree_uk_mmt4d(".into(),
            self.operand(lhs, &["range1.start"], 1),
            self.operand(rhs, &["range2.start"], 1),
            self.operand(out, &["range1.start", "range2.start"], 1),
            format!("    range1.end - range1.start, range2.end - range2.start, {sizes},"),
            format!("    {flags}, plan->cpu.cpu_data));"),
        ]
    }

    fn matmul(
        &mut self,
        product: &Product,
        dispatch: &Dispatch,
        scope: Scope,
        planning: &mut Planning,
    ) -> Lines {
        let index = planning.matmuls;
        planning.matmuls += 1;
        planning.lines.extend(self.problem(&format!("problem{index}"), product, dispatch));
        let (matmul, threads, task, skipped) = match scope {
            Scope::Own(_) => (format!("plan->matmuls[{index}]"), "threads", "id[0]", Size::ZERO),
            Scope::Within(scratch) => (format!("matmuls[{index}]"), "1", "0", scratch),
        };
        planning
            .lines
            .push(format!("TRY(tw_matmul_plan(cpu, &problem{index}, {threads}, &{matmul}));"));
        let bytes = format!("{matmul}.workspace_bytes");
        match scope {
            Scope::Own(number) => planning.lines.extend([
                format!("set_count(plan->counts[{number}], {matmul}.tasks, 1, 1);"),
                format!("reserve(&plan->thread_bytes, {bytes});"),
            ]),
            Scope::Within(_) => {
                planning
                    .lines
                    .push(format!("reserve(thread_bytes, {} + {bytes});", self.size(skipped)));
            }
        }

        let mut lines = Lines::new();
        let mut fields = vec!["lhs", if product.prepacked { "packed_rhs" } else { "rhs" }];
        fields.extend(
            [product.scale.then_some("scale"), product.bias.then_some("bias")].iter().flatten(),
        );
        let views = fields.into_iter().zip(&dispatch.inputs).chain([("out", &dispatch.outputs[0])]);
        let mut fields: Lines =
            views.map(|(field, view)| format!(".{field} = {},", self.span(view))).collect();
        if let Some([least, most]) = product.clamp {
            let (ty, [least, most]) = (stored_type(least.element()), [least, most].map(literal));
            lines.push(format!("const {ty} clamp[2] = {{{least}, {most}}};"));
            fields.push(".clamp = {clamp, sizeof clamp},".into());
        }
        lines.push("const tw_matmul_operands_t operands = {".into());
        lines.extend(fields);
        lines.extend([
            "};".into(),
            "const tw_output_t own = {".into(),
            format!("{},", self.thread_part(skipped)),
            format!("{bytes},"),
            "};".into(),
            format!("TRY(tw_matmul_run(&{matmul}, &operands, {task}, own));"),
        ]);
        lines
    }

    /// A workgroup of the user's works out its own sizes. The planning does the same for every id,
    /// which checks them all and finds the most scratch that any needs.
    fn workgroups(
        &mut self,
        workgroups: &Workgroups,
        number: usize,
        outer: &mut Planning,
    ) -> Lines {
        let Workgroups { grid, count, body, stores } = workgroups;
        let scratch = self.lay_out(Region::Thread, &body.scratch);
        let (mut work, mut planning) = (Lines::new(), Planning::default());
        for dispatch in body.dispatches.iter().chain(stores) {
            work.push("{".into());
            work.extend(self.dispatch(dispatch, Scope::Within(scratch), &mut planning));
            work.push("}".into());
        }
        let reserve = format!("reserve(thread_bytes, size_checked({}, &ok));", self.size(scratch));
        let mut entry =
            self.checked_sizes(&body.requirements, |known| known == Known::PerWorkgroup(*grid));
        entry.extend([reserve, "if (!ok) return TW_STATUS_INVALID_SIZE;".into()]);
        if planning.matmuls > 0 {
            entry.push(format!("tw_matmul_plan_t matmuls[{}];", planning.matmuls));
        }
        entry.extend(planning.lines);

        let each = |axis| {
            format!(
                "for (id[{axis}] = 0; id[{axis}] < plan->counts[{number}][{axis}]; ++id[{axis}]) {{"
            )
        };
        outer.lines.push(format!("set_count(plan->counts[{number}], {});", self.list(count)));
        outer
            .lines
            .extend(["{", "size_t id[3], *thread_bytes = &plan->thread_bytes;"].map(String::from));
        outer.lines.extend([2, 1, 0].map(each));
        outer.lines.extend(entry.iter().cloned());
        outer.lines.extend(["}"; 4].map(String::from));

        let mut lines = [entry, work].concat();
        let mentions = |word| lines.iter().any(|line| line.contains(word));
        let declarations = [
            (true, "int ok = 1;"),
            (true, "size_t needed = 0, *thread_bytes = &needed;"),
            (mentions("(cpu,"), "const tw_matmul_cpu_t *cpu = &plan->cpu;"),
            (mentions("size["), "int64_t size[sizeof plan->sizes / sizeof(int64_t)];"),
            (mentions("size["), "__builtin_memcpy(size, plan->sizes, sizeof size);"),
        ];
        lines.splice(..0, declarations.iter().filter(|line| line.0).map(|line| line.1.into()));
        lines
    }
}

/// The last arguments of a pack or an unpack, for which only the element's width matters.
fn layout_flags(kernel: &str, element: ElementType, transposed: bool) -> String {
    let ty = match element.bits() {
        8 => "I8I8",
        16 => "F16F16",
        _ if element.is_float() => "F32F32",
        _ => "I32I32",
    };
    let inner =
        if transposed { format!(" | IREE_UK_FLAG_{kernel}_TRANSPOSE_INNER") } else { "".into() };
    format!("    IREE_UK_FLAG_{kernel}_TYPE_{ty}{inner}, plan->cpu.cpu_data));")
}
