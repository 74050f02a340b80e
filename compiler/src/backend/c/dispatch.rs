//! Each dispatch as a C function of the workgroup's id.

use super::memory::Region;
use super::plan::{Planning, REFUSE_UNLESS_OK, with_sizes};
use super::{Emitter, Lines};
use crate::program::{Dispatch, Known, Size, Work, Workgroups};

/// Where the code of a dispatch stands.
#[derive(Clone, Copy)]
pub(super) enum Scope {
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

        planning: &mut Planning,
    ) -> Lines {
        planning.lines.extend([String::new(), format!("/* {name} */")]);
        let body = match &dispatch.work {
            Work::Workgroups(workgroups) => self.workgroups(workgroups, number, planning),
            _ => with_sizes(self.dispatch(dispatch, Scope::Own(number), planning)),
        };
        let is_public = number < self.program.call.dispatches.len();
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
            let (id, tile) = match scope {
                Scope::Own(_) => (format!("id[{axis}]"), tile),
                Scope::Within(_) => ("0".into(), size),
            };
            let sizes = self.list(&[tile, size]);
            lines.push(format!("const range_t range{dimension} = share({id}, {sizes});"));
        }
        if let Scope::Own(number) = scope {
            let counts = self.list(&counts);
            planning.lines.push(format!("set_count(plan->counts[{number}], {counts});"));
        }
        let call = match dispatch.work {
            Work::Loops(ref loops) => return [lines, self.loops(loops, dispatch)].concat(),
            Work::Store(size) => {
                let (out, size) = (self.buffer(&outputs[0]), self.size(size));
                return vec![format!("*(int64_t *){out} = {size};")];
            }
            Work::Prepack(ty) if let Some(lines) = self.adopt(ty, dispatch) => return lines,
            Work::Prepack(ty) => return self.prepack(ty, &inputs[0], &outputs[0]),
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
        entry.extend([reserve, REFUSE_UNLESS_OK.into()]);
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
