//! The C that calls the library's kernels and matmuls.

use tilewright_spec::MatmulType;

use super::dispatch::Scope;
use super::formula::{function_name, literal, stored_type};
use super::plan::{Planning, type_name};
use super::{Emitter, Lines};
use crate::data::ElementType;
use crate::dialects::Mmt4d;
use crate::program::{Dispatch, Product, Size, View};

impl Emitter<'_> {
    /// A kernel's arguments for one of a batch: the buffer, the offset of the element at `start`,
    /// and the next `strides` strides.
    fn operand(&mut self, view: &View, start: &[&str], strides: usize) -> String {
        let position = ["batch"].iter().chain(start).map(|&index| index.to_owned());
        let offset = self.address(view.offset, position.zip(view.strides.iter().copied()));
        format!("    {}, {offset}, {},", self.buffer(view), self.list(&view.strides[1..=strides]))
    }

    pub(super) fn pack(
        &mut self,
        flat: &View,
        packed: &View,
        transposed: bool,
        padding: u64,
    ) -> Lines {
        let height = self.size(packed.shape[3 + usize::from(transposed)]);
        let ([rows, columns], tiles) =
            ([1, 2].map(|i| self.size(flat.shape[i])), self.list(&packed.shape[2..]));
        vec![
            format!("const int64_t top = size_min(range1.start * {height}, {rows});"),
            format!("const int64_t bottom = size_min(range1.end * {height}, {rows});"),
            "TRY(iree_uk_pack(".into(),
            self.operand(flat, &["top"], 2),
            self.operand(packed, &["range1.start"], 2),
            format!("    bottom - top, {columns}, range1.end - range1.start,"),
            format!("    {tiles}, {padding:#x},"),
            layout_flags("PACK", flat.element, transposed),
        ]
    }

    pub(super) fn unpack(&mut self, packed: &View, flat: &View, transposed: bool) -> Lines {
        let height = self.size(packed.shape[3 + usize::from(transposed)]);
        let (tiles, columns) = (self.list(&packed.shape[2..]), self.size(flat.shape[2]));
        vec![
            "const int64_t rows = range1.end - range1.start;".into(),
            "TRY(iree_uk_unpack(".into(),
            self.operand(packed, &[&format!("range1.start / {height}")], 2),
            self.operand(flat, &["range1.start"], 2),
            format!("    (rows + {height} - 1) / {height}, {tiles}, rows, {columns},"),
            layout_flags("UNPACK", flat.element, transposed),
        ]
    }

    pub(super) fn mmt4d(&mut self, call: Mmt4d, lhs: &View, rhs: &View, out: &View) -> Lines {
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

    pub(super) fn matmul(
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
        let [scale, bias, times, plus] = product.among(&dispatch.inputs);
        let names =
            ["lhs", if product.prepacked { "packed_rhs" } else { "rhs" }, "scale", "bias", "out"];
        let views = [
            dispatch.inputs.first(),
            dispatch.inputs.get(1),
            scale,
            bias,
            dispatch.outputs.first(),
        ];
        let views = names.into_iter().zip(views).filter_map(|(name, view)| Some((name, view?)));
        let field = |(name, view)| match (
            self.span(view),
            self.stored(view).filter(|_| name == "packed_rhs"),
        ) {
            (room, Some((at, bytes))) => {
                format!(".{name} = adopted((tw_input_t){{{at}, {bytes}}}, (tw_input_t){room}),")
            }
            (span, None) => format!(".{name} = {span},"),
        };
        let mut fields: Lines = views.map(field).collect();
        if let Some([least, most]) = product.clamp {
            let (ty, [least, most]) = (stored_type(least.element()), [least, most].map(literal));
            lines.push(format!("const {ty} clamp[2] = {{{least}, {most}}};"));
            fields.push(".clamp = {clamp, sizeof clamp},".into());
        }
        lines.push("const tw_matmul_operands_t operands = {".into());
        lines.extend(fields);
        lines.push("};".into());
        let mut more = Lines::from_iter(
            product.function.map(|it| format!(".function = {},", function_name(it))),
        );
        for (name, view) in [("times", times), ("plus", plus)] {
            more.extend(view.map(|it| {
                format!(".{name} = {{{}, 0, {{{}}}}},", self.span(it), self.list(&it.strides))
            }));
        }
        let run = if more.is_empty() {
            format!("run(&{matmul}, &operands")
        } else {
            lines.extend(
                ["const tw_matmul_epilogue_t epilogue = {", ".size = sizeof epilogue,"]
                    .map(String::from),
            );
            lines.extend(more.into_iter().chain(["};".into()]));
            format!("run_with(&{matmul}, &operands, &epilogue")
        };
        lines.extend([
            "const tw_output_t own = {".into(),
            format!("{},", self.thread_part(skipped)),
            format!("{bytes},"),
            "};".into(),
            format!("TRY(tw_matmul_{run}, {task}, own));"),
        ]);
        lines
    }

    pub(super) fn prepack(&mut self, ty: MatmulType, rhs: &View, packed: &View) -> Lines {
        let [k, n] = [1, 2].map(|i| self.size(rhs.shape[i]));
        let (ty, strides) = (type_name(ty), self.list(&rhs.strides));
        vec![
            "const tw_matmul_problem_t problem = {".into(),
            format!(".type = TW_MATMUL_TYPE_{ty}, .n = {n}, .k = {k}, .rhs = {{{strides}}},"),
            "};".into(),
            format!("const tw_input_t rhs = {};", self.span(rhs)),
            format!("const tw_output_t packed = {};", self.span(packed)),
            "TRY(tw_matmul_pack(&plan->cpu, &problem, rhs, packed));".into(),
        ]
    }

    /// Declares `name` as the `tw_matmul_problem_t` of a matmul.
    fn problem(&mut self, name: &str, product: &Product, dispatch: &Dispatch) -> Lines {
        let (lhs, rhs, out) = (&dispatch.inputs[0], &dispatch.inputs[1], &dispatch.outputs[0]);
        let [batch, m, n, k] =
            [out.shape[0], out.shape[1], out.shape[2], lhs.shape[2]].map(|size| self.size(size));
        let flags = [(product.accumulate, "ACCUMULATE"), (product.prepacked, "PACKED_RHS")];
        let flags = flags.iter().filter(|flag| flag.0).map(|flag| format!("TW_MATMUL_{}", flag.1));
        let flags = flags.reduce(|a, b| format!("{a} | {b}")).unwrap_or("0".into());
        let strided = [("lhs", lhs), ("rhs", rhs), ("out", out)];
        let strided = strided.iter().filter(|(field, _)| *field != "rhs" || !product.prepacked);
        let strides =
            strided.map(|(field, view)| format!(".{field} = {{{}}},", self.list(&view.strides)));
        vec![
            format!("const tw_matmul_problem_t {name} = {{"),
            format!(".type = TW_MATMUL_TYPE_{}, .flags = {flags},", type_name(product.ty)),
            format!(".batch = {batch}, .m = {m}, .n = {n}, .k = {k},"),
            strides.collect::<Lines>().join(" "),
            "};".into(),
        ]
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
