//! A program as a C file and its header, which call the static library.
//!
//! The two templates hold what every program has, and `helpers.c` what some need. Of the user's
//! text only two names reach the C: the function's, as an identifier, and the header's.

mod calls;
mod dispatch;
mod formula;
mod memory;
mod plan;
mod text;
mod weights;

use std::collections::{BTreeSet, HashMap};

use tilewright_spec::Target;

use self::text::{fill, identifier, indented, with_helpers};
use self::weights::Weights;
use super::machine::Machine;
use crate::error::{Result, ensure};
use crate::program::{Place, Program, Size, Sizes};

/// The text of a C99 file and of its header.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CFiles {
    /// The declarations, which C++ can include too.
    pub header: String,
    /// The definitions.
    pub source: String,
}

/// Lines of C, not yet indented.
type Lines = Vec<String>;

struct Emitter<'a> {
    program: &'a Program,
    /// What every public name starts with.
    name: String,
    /// The program's sizes, and those of the layout of its memory.
    sizes: Sizes,
    /// The positions of those that the C so far mentions.
    used: BTreeSet<usize>,
    /// Where each place starts in the constants, the workspace or a thread's part of that.
    offsets: HashMap<Place, (memory::Region, Size)>,
    /// The bytes of the workspace before the threads' parts.
    shared_bytes: Size,
    weights: &'a Weights,
}

impl Program {
    /// Writes the program as C99 that calls tilewright's static library. The source includes the
    /// header as `header_name`, and the header says how to call it.
    pub fn to_c(&self, header_name: &str) -> Result<CFiles> {
        self.files(header_name, &Weights::default())
    }

    /// The same, with the large constants in a third file, where they are packed for `target`.
    #[doc(hidden)]
    pub fn to_c_and_weights(
        mut self,
        header_name: &str,
        machine: impl Machine,
        target: Target,
    ) -> Result<(CFiles, Vec<u8>)> {
        let weights = Weights::take(&mut self, machine, target)?;
        Ok((self.files(header_name, &weights)?, weights.bytes))
    }

    fn files(&self, header_name: &str, weights: &Weights) -> Result<CFiles> {
        // C has no escapes in an `#include`, and leaves the meaning of these undefined there.
        let is_plain = !header_name.contains(|c: char| c.is_control() || "\"'\\".contains(c))
            && !["//", "/*", "??"].iter().any(|pair| header_name.contains(pair));
        ensure!(is_plain, "C cannot include a header called {header_name:?}");
        let hides_ours = header_name.eq_ignore_ascii_case("tilewright.h");
        ensure!(!hides_ours, "a header called {header_name:?} would hide the library's");

        let (name, sizes) = (identifier(&self.signature.name), self.sizes.clone());
        let (shared_bytes, (used, offsets)) = (Size::ZERO, Default::default());
        let mut emitter =
            Emitter { program: self, name, sizes, used, offsets, shared_bytes, weights };
        Ok(emitter.files(header_name))
    }
}

impl Emitter<'_> {
    fn files(&mut self, header_name: &str) -> CFiles {
        let (program, name) = (self.program, self.name.clone());
        let constants_bytes = self.lay_out_program();
        let (calls, setup) = (&program.call.dispatches, &program.setup.dispatches);

        let mut planning = plan::Planning::default();
        let mut functions = Lines::new();
        let mut names = Lines::new();
        for (number, dispatch) in calls.iter().chain(setup).enumerate() {
            let suffix =
                dispatch.name.strip_prefix(&program.signature.name).unwrap_or(&dispatch.name);
            names.push(identifier(&format!("{name}{suffix}")));
            functions.extend(self.function(dispatch, &names[number], number, &mut planning));
        }
        let (call_names, setup_names) = names.split_at(calls.len());
        let each = |names: &[String], line: &dyn Fn(&String) -> String| {
            names.iter().map(line).collect::<Lines>().join("\n")
        };

        let (checks, [weights, weights_checks]) = (self.checks(), self.weights.field_and_checks());
        let matmuls = planning.matmuls;
        let plan = self.plan(planning, constants_bytes);
        let code = [indented(&plan, 1), indented(&checks, 1), indented(&functions, 0)];
        let (helpers, includes) = with_helpers(&code.concat());
        let [plan, checks, functions] = code;
        let mut values = HashMap::from([
            ("header", header_name.to_owned()),
            ("includes", includes),
            ("helpers", helpers),
            ("literals", self.literals()),
            ("plan_parameters", self.plan_parameters()),
            ("plan", plan),
            ("checks", checks),
            ("dispatches", functions),
            ("setup_table", each(setup_names, &|name| format!("  {name},"))),
            ("call_table", each(call_names, &|name| format!("  {name},"))),
            ("calls", calls.len().to_string()),
            ("result_sizes", indented(&self.result_fields(), 1)),
            ("tensors", indented(&[self.tensor_fields(), weights].concat(), 1)),
            ("weights_checks", indented(&weights_checks, 1)),
            // C has no empty arrays.
            ("grids", names.len().max(1).to_string()),
            ("sizes", self.used.last().map_or(1, |last| last + 1).to_string()),
            ("matmuls", matmuls.max(1).to_string()),
            ("name", name.clone()),
        ]);
        let source = fill(include_str!("template.c"), &values);
        values.insert("dispatches", each(call_names, &|each| format!("{name}_dispatch_t {each};")));
        CFiles { header: fill(include_str!("template.h"), &values), source }
    }

    /// A size as a C expression.
    fn size(&mut self, size: Size) -> String {
        match size {
            Size::Fixed(i64::MIN) => "INT64_MIN".into(),
            Size::Fixed(value) => value.to_string(),
            Size::Computed(position) => {
                self.used.insert(position);
                format!("size[{position}]")
            }
        }
    }

    /// Some sizes, with commas between them.
    fn list(&mut self, sizes: &[Size]) -> String {
        sizes.iter().map(|&size| self.size(size)).collect::<Lines>().join(", ")
    }

    /// `offset` plus each of some variables times its stride, as a C expression.
    fn address(&mut self, offset: Size, terms: impl IntoIterator<Item = (String, Size)>) -> String {
        let mut sum = Lines::from_iter((offset != Size::ZERO).then(|| self.size(offset)));
        for (variable, stride) in terms {
            match stride {
                Size::ZERO => {}
                Size::ONE => sum.push(variable),
                _ => sum.push(format!("{variable} * {}", self.size(stride))),
            }
        }
        if sum.is_empty() { "0".into() } else { sum.join(" + ") }
    }
}
