//! The C that computes sizes, checks them, and plans each dispatch's grid.

use tilewright_spec::MatmulType;

use super::formula::{apply, stored_type};
use super::{Emitter, Lines};
use crate::dialects::Query;
use crate::program::{Arithmetic, Known, Origin, Place, Relation, Requirement, Size, Term};

/// The part of planning that follows the sizes.
#[derive(Default)]
pub(super) struct Planning {
    pub lines: Lines,
    /// How many matmuls the lines plan.
    pub matmuls: usize,
}

pub(super) const REFUSE_UNLESS_OK: &str = "if (!ok) return TW_STATUS_INVALID_SIZE;";

/// `lines`, after a name for the plan's sizes if they need it.
pub(super) fn with_sizes(mut lines: Lines) -> Lines {
    if lines.iter().any(|line| line.contains("size[")) {
        lines.insert(0, "const int64_t *size = plan->sizes;".into());
    }
    lines
}

/// How the header's macros end for a type.
pub(super) fn type_name(ty: MatmulType) -> String {
    ty.to_string().to_uppercase()
}

impl Emitter<'_> {
    /// The name of each dynamic dimension of the arguments.
    fn dynamic_dimensions(&self) -> Lines {
        let names = self.program.signature.inputs.iter().enumerate().flat_map(|(argument, ty)| {
            let dynamic = (0..ty.rank()).filter(|&dimension| ty.shape[dimension].is_none());
            dynamic.map(move |dimension| format!("arg{argument}_dim{dimension}"))
        });
        names.collect()
    }

    pub(super) fn plan_parameters(&self) -> String {
        let sizes = self.dynamic_dimensions().into_iter().map(|name| format!("size_t {name}"));
        let all = ["const tw_matmul_cpu_t *cpu".into()].into_iter().chain(sizes);
        let all = all.chain(["size_t threads".into(), format!("{}_plan_t *plan", self.name)]);
        all.collect::<Lines>().join(", ")
    }

    pub(super) fn result_fields(&self) -> Lines {
        let field = |(i, shape): (usize, &Vec<Size>)| match shape.len() {
            0 => format!("size_t result{i}_bytes;"),
            rank => format!("size_t result{i}_shape[{rank}], result{i}_bytes;"),
        };
        self.program.result_shapes.iter().enumerate().map(field).collect()
    }

    /// The middle of the function that plans.
    pub(super) fn plan(&mut self, planning: Planning, constants_bytes: Size) -> Lines {
        let program = self.program;
        let mut answers = Lines::new();
        let mut answer = |this: &mut Self, field: String, size| {
            answers.push(format!("plan->{field} = size_checked({}, &ok);", this.size(size)));
        };
        for (i, shape) in program.result_shapes.iter().enumerate() {
            for (dimension, &size) in shape.iter().enumerate() {
                answer(self, format!("result{i}_shape[{dimension}]"), size);
            }
            answer(self, format!("result{i}_bytes"), program.bytes[&Place::Result(i)]);
        }
        // Finding the first cache line may skip nearly one.
        let [constants, workspace] = [constants_bytes, self.shared_bytes]
            .map(|bytes| self.sizes.add(bytes, Size::Fixed(64)));
        let constants = if constants_bytes == Size::ZERO { Size::ZERO } else { constants };
        answer(self, "constants_bytes".into(), constants);
        let workspace = self.size(workspace);

        let requirements = [&program.setup.requirements[..], &program.call.requirements].concat();
        for dimension in program.sizes.arguments() {
            self.size(dimension);
        }
        let mut lines = self.checked_sizes(&requirements, |known| known <= Known::InCall);
        if !lines.is_empty() {
            lines.insert(0, "int64_t *size = plan->sizes;".into());
        }
        lines.push(String::new());
        lines.extend(answers);
        lines.push(REFUSE_UNLESS_OK.into());
        lines.extend(planning.lines);
        lines.extend([
            String::new(),
            "const int64_t parts = size_mul(size_checked(threads, &ok), plan->thread_bytes, &ok);"
                .into(),
            format!(
                "plan->workspace_bytes = size_checked(size_add({workspace}, parts, &ok), &ok);"
            ),
            REFUSE_UNLESS_OK.into(),
        ]);
        lines
    }

    /// Computes those of the sizes in use that are due, and refuses them unless all is well.
    pub(super) fn checked_sizes(
        &mut self,
        requirements: &[Requirement],
        is_due: impl Fn(Known) -> bool,
    ) -> Lines {
        let check =
            |&Requirement { relation, sizes: [a, b], origin: Origin { op, .. }, .. }| {
                let compare = if relation == Relation::Equal { "==" } else { "<=" };
                format!("ok &= {} {compare} {}; /* {op} */", self.size(a), self.size(b))
            };
        let checks: Lines = requirements.iter().map(check).collect();
        // Going backwards reaches the sizes that each needs in turn.
        let (mut lines, mut end) = (Lines::new(), usize::MAX);
        while let Some(&position) = self.used.range(..end).next_back() {
            let (term, known) = self.sizes.terms[position];
            if is_due(known) {
                lines.push(self.assignment(position, term));
            }
            end = position;
        }
        lines.reverse();
        lines.extend(checks);
        if !lines.is_empty() {
            lines.push(REFUSE_UNLESS_OK.into());
        }
        lines
    }

    fn assignment(&mut self, position: usize, term: Term) -> String {
        let value = match term {
            Term::Scalar(op, operands, to) => {
                let operands = || operands.into_iter().take(op.arity()).enumerate();
                let declare =
                    |(i, (it, ty))| format!("const {} v{i} = {}; ", stored_type(ty), self.size(it));
                let variables = String::from_iter(operands().map(declare));
                let value = apply(op, &Vec::from_iter(operands().map(|(i, it)| (i, it.1))), to);
                let ty = stored_type(to);
                return format!("{{ {variables}size[{position}] = ({ty})({value}); }}");
            }
            Term::Argument { argument, dimension } => {
                format!("size_checked(arg{argument}_dim{dimension}, &ok)")
            }
            Term::Binary(Arithmetic::Min, a, b) => format!("size_min({})", self.list(&[a, b])),
            Term::Binary(Arithmetic::Max, a, b) => format!("size_max({})", self.list(&[a, b])),
            Term::Binary(op, a, b) => {
                format!("size_{op:?}(").to_lowercase() + &self.list(&[a, b]) + ", &ok)"
            }
            Term::Tile { query: query @ Query { ty, operand }, side } => {
                let bits = query.flags().expect("only what the ABI can ask becomes a term");
                format!("size_of_tile(cpu, {bits:#x} /* {operand} of {ty} */, {side}, &ok)")
            }
            Term::PackedBytes { ty, k, n } => {
                let (ty, sizes) = (type_name(ty), self.list(&[k, n]));
                format!("size_of_packed(cpu, TW_MATMUL_TYPE_{ty}, {sizes}, &ok)")
            }
            Term::WorkgroupId { axis, .. } => format!("(int64_t)id[{axis}]"),
        };
        format!("size[{position}] = {value};")
    }
}
