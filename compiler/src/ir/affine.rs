//! Affine maps. An expression is kept as a sorted sum, so that equal ones compare equal.

use std::fmt;

use crate::data::Subscript;
use crate::error::{Result, ensure, error};

/// The most dimensions, symbols and operators in one expression.
const MAX_ATOMS: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AffineMap {
    pub dimensions: usize,
    pub symbols: usize,
    pub results: Vec<AffineExpr>,
}

/// A constant plus a multiple of each of some atoms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AffineExpr {
    /// In the order of the atoms. No factor is 0.
    terms: Vec<(Atom, i64)>,
    constant: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Atom {
    Dimension(usize),
    Symbol(usize),
    Binary(Operator, Box<[AffineExpr; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Operator {
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
}

impl Operator {
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Mul => "*",
            Self::FloorDiv => "floordiv",
            Self::CeilDiv => "ceildiv",
            Self::Mod => "mod",
        }
    }
}

/// The least `i64` counts as an overflow too, as its text would be the negation of one.
fn checked(value: Option<i64>) -> Result<i64> {
    let value = value.filter(|&value| value != i64::MIN);
    value.ok_or_else(|| error!("an affine expression overflows 64 bits"))
}

impl AffineExpr {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn dimension(position: usize) -> Self {
        Self::atom(Atom::Dimension(position))
    }

    pub fn symbol(position: usize) -> Self {
        Self::atom(Atom::Symbol(position))
    }

    fn atom(atom: Atom) -> Self {
        Self { terms: [(atom, 1)].into(), constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Each atom with its factor, and the constant.
    pub fn terms(&self) -> (impl Iterator<Item = (&Atom, i64)>, i64) {
        (self.terms.iter().map(|(atom, factor)| (atom, *factor)), self.constant)
    }

    fn as_atom(&self) -> Option<&Atom> {
        let [(atom, 1)] = &self.terms[..] else { return None };
        (self.constant == 0).then_some(atom)
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i64, other: Self) -> Result<Self> {
        let sum = |old: i64, new: i64| checked(old.checked_add(checked(new.checked_mul(factor))?));
        self.constant = sum(self.constant, other.constant)?;
        for (atom, new) in other.terms {
            match self.terms.binary_search_by(|(known, _)| known.cmp(&atom)) {
                Ok(position) => self.terms[position].1 = sum(self.terms[position].1, new)?,
                Err(position) => self.terms.insert(position, (atom, sum(0, new)?)),
            }
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self.bounded()
    }

    pub fn binary(mut self, operator: Operator, rhs: Self) -> Result<Self> {
        let zero = Self::constant(0);
        match (operator, self.as_constant(), rhs.as_constant()) {
            (Operator::Mul, _, Some(factor)) => return zero.plus(factor, self),
            (Operator::Mul, Some(factor), _) => return zero.plus(factor, rhs),
            (_, _, Some(divisor)) => {
                ensure!(divisor > 0, "`{}` by {divisor} is undefined", operator.spelling());
                if self.terms.iter().all(|(_, factor)| factor % divisor == 0) {
                    let rest = self.constant.rem_euclid(divisor);
                    if operator == Operator::Mod {
                        return Ok(Self::constant(rest));
                    }
                    let rounds_up = operator == Operator::CeilDiv && rest > 0;
                    self.constant = self.constant.div_euclid(divisor) + i64::from(rounds_up);
                    self.terms.iter_mut().for_each(|(_, factor)| *factor /= divisor);
                    return Ok(self);
                }
            }
            _ => {}
        }
        Self::atom(Atom::Binary(operator, Box::new([self, rhs]))).bounded()
    }

    fn bounded(self) -> Result<Self> {
        ensure!(self.atoms() <= MAX_ATOMS, "an affine expression has more than {MAX_ATOMS} terms");
        Ok(self)
    }

    fn atoms(&self) -> usize {
        let inner = |atom: &Atom| match atom {
            Atom::Binary(_, sides) => sides.iter().map(Self::atoms).sum(),
            _ => 0,
        };
        self.terms.iter().map(|(atom, _)| 1 + inner(atom)).sum()
    }

    pub fn uses_symbol(&self, position: usize) -> bool {
        self.terms.iter().any(|(atom, _)| match atom {
            Atom::Binary(_, sides) => sides.iter().any(|side| side.uses_symbol(position)),
            _ => *atom == Atom::Symbol(position),
        })
    }

    /// Puts an expression in place of each dimension and symbol, and simplifies.
    pub fn substitute(&self, dimensions: &[Self], symbols: &[Self]) -> Result<Self> {
        self.terms.iter().try_fold(Self::constant(self.constant), |sum, &(ref atom, factor)| {
            let value = match atom {
                Atom::Dimension(position) => dimensions[*position].clone(),
                Atom::Symbol(position) => symbols[*position].clone(),
                Atom::Binary(operator, sides) => sides[0]
                    .substitute(dimensions, symbols)?
                    .binary(*operator, sides[1].substitute(dimensions, symbols)?)?,
            };
            sum.plus(factor, value)
        })
    }
}

impl AffineMap {
    /// The map from `dimensions` loops to those at `positions`.
    pub fn projection(dimensions: usize, positions: &[usize]) -> Self {
        let results = positions.iter().copied().map(AffineExpr::dimension).collect();
        Self { dimensions, symbols: 0, results }
    }

    /// The results, if each is just a loop or a position.
    pub fn subscripts(&self) -> Option<Vec<Subscript>> {
        let subscript = |result: &AffineExpr| match result.as_atom() {
            Some(Atom::Dimension(position)) => Some(Subscript::Loop(*position)),
            _ => result.as_constant()?.try_into().ok().map(Subscript::Fixed),
        };
        self.results.iter().map(subscript).collect()
    }

    /// The first result, with `operands` for the dimensions and then the symbols.
    pub fn apply(&self, operands: &[AffineExpr]) -> Result<AffineExpr> {
        let (dimensions, symbols) = operands.split_at(self.dimensions);
        self.results[0].substitute(dimensions, symbols)
    }

    /// The least of the results at `operands`.
    pub fn least(&self, operands: impl IntoIterator<Item = i64>) -> Result<i64> {
        let operands: Vec<_> = operands.into_iter().map(AffineExpr::constant).collect();
        let (dimensions, symbols) = operands.split_at(self.dimensions);
        self.results.iter().try_fold(i64::MAX, |least, result| {
            Ok(least.min(result.substitute(dimensions, symbols)?.constant))
        })
    }
}

impl Atom {
    /// The atom as the operand of an operator.
    fn tight(&self) -> String {
        match self {
            Self::Binary(..) => format!("({self})"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tight = |side: &AffineExpr| match (side.as_atom(), side.as_constant()) {
            (Some(atom), _) => atom.tight(),
            (_, Some(constant)) => constant.to_string(),
            _ => format!("({side})"),
        };
        match self {
            Self::Dimension(position) => write!(f, "d{position}"),
            Self::Symbol(position) => write!(f, "s{position}"),
            Self::Binary(operator, sides) => {
                write!(f, "{} {} {}", tight(&sides[0]), operator.spelling(), tight(&sides[1]))
            }
        }
    }
}

impl fmt::Display for AffineExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |number: i64| if number < 0 { '-' } else { '+' };
        for (position, &(ref atom, factor)) in self.terms.iter().enumerate() {
            match (position, factor) {
                (0, 1) => write!(f, "{atom}"),
                (0, -1) => write!(f, "-{}", atom.tight()),
                (0, _) => write!(f, "{} * {factor}", atom.tight()),
                (_, 1 | -1) => write!(f, " {} {atom}", sign(factor)),
                _ => write!(f, " {} {} * {}", sign(factor), atom.tight(), factor.unsigned_abs()),
            }?;
        }
        match self.constant {
            constant if self.terms.is_empty() => write!(f, "{constant}"),
            0 => Ok(()),
            constant => write!(f, " {} {}", sign(constant), constant.unsigned_abs()),
        }
    }
}

impl fmt::Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |letter, count| (0..count).map(|i| format!("{letter}{i}")).collect::<Vec<_>>();
        write!(f, "affine_map<({})", names('d', self.dimensions).join(", "))?;
        if self.symbols > 0 {
            write!(f, "[{}]", names('s', self.symbols).join(", "))?;
        }
        let results: Vec<_> = self.results.iter().map(ToString::to_string).collect();
        write!(f, " -> ({})>", results.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::{Operator::*, *};

    fn fold(lhs: i64, operator: Operator, rhs: i64) -> Result<Option<i64>> {
        Ok(AffineExpr::constant(lhs).binary(operator, AffineExpr::constant(rhs))?.as_constant())
    }

    #[test]
    fn division_of_a_negative_number_rounds_as_its_name_says() {
        let results = [FloorDiv, CeilDiv, Mod].map(|operator| fold(-7, operator, 2).unwrap());
        assert_eq!(results, [Some(-4), Some(-3), Some(1)]);
    }

    #[test]
    fn overflow_and_division_by_zero_are_errors() {
        assert!(fold(i64::MAX, Mul, 2).is_err());
        assert!(fold(1, Mod, 0).is_err());
    }

    #[test]
    fn a_multiple_of_the_divisor_divides_exactly() -> Result<()> {
        let eight = AffineExpr::constant(8);
        let tiles = AffineExpr::symbol(0).binary(CeilDiv, eight.clone())?;
        let padded = tiles.clone().binary(Mul, eight.clone())?;
        assert_eq!(padded.to_string(), "(s0 ceildiv 8) * 8");
        assert_eq!(padded.binary(CeilDiv, eight)?, tiles);
        Ok(())
    }
}
