//! The file that holds a program's large constants, in place of its C.
//!
//! It starts with a stamp of 64 bytes, which the C compares with its own. Each constant follows at a
//! multiple of 64 bytes: a literal as it is, and a matmul's RHS as `tw_matmul_pack` gives it on the target.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use super::{Emitter, Lines, plan::type_name};
use crate::backend::machine::{Loaded, Machine};
use crate::error::Result;
use crate::program::{Dispatch, Place, Program, View, Work};
use tilewright_spec::{MatmulType, Target};

const ALIGNMENT: usize = 64;

/// A constant of fewer bytes stays in the C.
const LARGE: usize = 1024;

#[derive(Default)]
pub(super) struct Weights {
    pub bytes: Vec<u8>,
    /// Where the contents of some literals and prepared places are.
    pub ranges: BTreeMap<Place, Range<usize>>,
    stamp: String,
}

impl Weights {
    /// Takes the constants out of `program`, with all of its setup that only they needed.
    pub fn take(program: &mut Program, machine: impl Machine, target: Target) -> Result<Self> {
        let mut weights = Self { bytes: vec![0; ALIGNMENT], ..Self::default() };
        for (place, bytes) in Loaded::new(program.clone(), machine)?.packed_for(target)? {
            weights.add(place, &bytes);
        }
        let (mut setup, mut needed) =
            (std::mem::take(&mut program.setup.dispatches), HashSet::new());
        needed.extend(program.call.dispatches.iter().flat_map(|it| &it.inputs).map(|it| it.buffer));
        let mut kept = Vec::new();
        while let Some(dispatch) = setup.pop() {
            let checks = matches!(&dispatch.work, Work::Loops(it) if it.formula.checks());
            if checks || dispatch.outputs.iter().any(|view| needed.contains(&view.buffer)) {
                if !weights.ranges.contains_key(&program.place(&dispatch.outputs[0])) {
                    needed.extend(dispatch.inputs.iter().map(|view| view.buffer));
                }
                kept.push(dispatch);
            }
        }
        program.setup.dispatches = kept.into_iter().rev().collect();
        let used: HashSet<_> = needed.into_iter().filter_map(|it| program.places[it.0]).collect();
        for (number, literal) in program.literals.iter().enumerate() {
            match Place::Literal(number) {
                place if used.contains(&place) => weights.add(place, literal.bytes()),
                place => drop(weights.ranges.insert(place, 0..0)),
            }
        }
        let mut hash = DefaultHasher::new();
        hash.write(&weights.bytes);
        weights.stamp = format!("tilewright weights {:016x}", hash.finish());
        weights.bytes[..weights.stamp.len()].copy_from_slice(weights.stamp.as_bytes());
        Ok(weights)
    }

    fn add(&mut self, place: Place, bytes: &[u8]) {
        if bytes.len() >= LARGE {
            self.ranges.insert(place, self.bytes.len()..self.bytes.len() + bytes.len());
            self.bytes.extend(bytes);
            self.bytes.resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
        }
    }

    /// The caller's field for the file, and the statements that check it.
    pub fn field_and_checks(&self) -> [Lines; 2] {
        let (bytes, stamp) = (self.bytes.len(), &self.stamp);
        let field = format!(
            "tw_input_t weights; /* The whole file of {bytes} bytes, best aligned to 64. */"
        );
        let checks = vec![
            format!(
                "TRY(check_buffer(buffers->weights.data, buffers->weights.bytes, {bytes}, 8));"
            ),
            format!(
                "if (__builtin_memcmp(buffers->weights.data, \"{stamp}\", {})) return TW_STATUS_NOT_PACKED;",
                stamp.len()
            ),
        ];
        if stamp.is_empty() { Default::default() } else { [vec![field], checks] }
    }
}

impl Emitter<'_> {
    /// The address of a constant in the file, and its bytes.
    pub(super) fn stored(&self, view: &View) -> Option<(String, usize)> {
        let range = self.weights.ranges.get(&self.program.place(view))?;
        Some((
            format!("(const void *)((const char *)buffers->weights.data + {})", range.start),
            range.len(),
        ))
    }

    /// In place of packing an RHS that is in the file.
    pub(super) fn adopt(&mut self, ty: MatmulType, dispatch: &Dispatch) -> Option<Lines> {
        let (address, bytes) = self.stored(&dispatch.outputs[0])?;
        let (sizes, room) =
            (self.list(&dispatch.inputs[0].shape[1..]), self.span(&dispatch.outputs[0]));
        Some(vec![
            format!("const tw_input_t stored = {{{address}, {bytes}}};"),
            format!("const tw_output_t room = {room};"),
            format!(
                "TRY(adopt_packed(&plan->cpu, TW_MATMUL_TYPE_{}, {sizes}, stored, room));",
                type_name(ty)
            ),
        ])
    }
}
