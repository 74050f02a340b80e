//! BLAS's integer arguments: their checks, and the product that they describe.

use std::ffi::{c_char, c_int};

const ROW_MAJOR: c_int = 101;
pub const COLUMN_MAJOR: c_int = 102;
const PLAIN: c_int = 111;
const TRANSPOSED: c_int = 112;
/// The conjugate transpose, which for real numbers is the transpose.
const ADJOINT: c_int = 113;

/// CBLAS's number for one of Fortran's letters.
pub fn transposition(letter: c_char) -> c_int {
    match letter.to_ne_bytes()[0].to_ascii_uppercase() {
        b'N' => PLAIN,
        b'T' | b'C' => TRANSPOSED,
        _ => 0,
    }
}

/// An argument's place in the Fortran routine, which has no `order`, and its name.
pub struct Argument(pub c_int, pub &'static str);

/// An M×K matrix A times a K×N matrix B, into C.
pub struct Layout {
    /// M, N and K.
    pub size: [usize; 3],
    /// Those of A, B and C. Each matrix is given by its lowest address.
    pub strides: [[isize; 2]; 3],
}

pub struct Gemm {
    pub order: c_int,
    pub transa: c_int,
    pub transb: c_int,
    pub m: c_int,
    pub n: c_int,
    pub k: c_int,
    pub lda: c_int,
    pub ldb: c_int,
    pub ldc: c_int,
}

impl Gemm {
    /// The product, or the first argument that is bad.
    #[inline]
    pub fn layout(self) -> Result<Layout, Argument> {
        let by_columns = is_by_columns(self.order)?;
        let transa = is_transposed(self.transa).ok_or(Argument(1, "transa"))?;
        let transb = is_transposed(self.transb).ok_or(Argument(2, "transb"))?;
        let m = self.m.try_into().or(Err(Argument(3, "m")))?;
        let n = self.n.try_into().or(Err(Argument(4, "n")))?;
        let k = self.k.try_into().or(Err(Argument(5, "k")))?;
        let a = strides([m, k], by_columns != transa, self.lda).ok_or(Argument(8, "lda"))?;
        let b = strides([k, n], by_columns != transb, self.ldb).ok_or(Argument(10, "ldb"))?;
        let c = strides([m, n], by_columns, self.ldc).ok_or(Argument(13, "ldc"))?;
        Ok(Layout { size: [m, n, k], strides: [a, b, c] })
    }
}

pub struct Gemv {
    pub order: c_int,
    pub trans: c_int,
    pub m: c_int,
    pub n: c_int,
    pub lda: c_int,
    pub incx: c_int,
    pub incy: c_int,
}

impl Gemv {
    /// The product, in which x and y are columns, or the first argument that is bad.
    #[inline]
    pub fn layout(self) -> Result<Layout, Argument> {
        let by_columns = is_by_columns(self.order)?;
        let trans = is_transposed(self.trans).ok_or(Argument(1, "trans"))?;
        let m = self.m.try_into().or(Err(Argument(2, "m")))?;
        let n = self.n.try_into().or(Err(Argument(3, "n")))?;
        let [m, k] = if trans { [n, m] } else { [m, n] };
        let a = strides([m, k], by_columns != trans, self.lda).ok_or(Argument(6, "lda"))?;
        let column = |increment| (increment != 0).then_some([increment as isize, 1]);
        let x = column(self.incx).ok_or(Argument(8, "incx"))?;
        let y = column(self.incy).ok_or(Argument(11, "incy"))?;
        // Unlike gemm, it does not scale its result when there is nothing to sum.
        Ok(Layout { size: [m, usize::from(k > 0), k], strides: [a, x, y] })
    }
}

fn is_by_columns(order: c_int) -> Result<bool, Argument> {
    match order {
        ROW_MAJOR | COLUMN_MAJOR => Ok(order == COLUMN_MAJOR),
        _ => Err(Argument(0, "order")),
    }
}

fn is_transposed(transposition: c_int) -> Option<bool> {
    matches!(transposition, PLAIN | TRANSPOSED | ADJOINT).then_some(transposition != PLAIN)
}

/// The strides of a matrix, unless its leading dimension is too short.
fn strides([rows, cols]: [usize; 2], by_columns: bool, leading: c_int) -> Option<[isize; 2]> {
    let leading = leading as isize;
    let (least, strides) = if by_columns { (rows, [1, leading]) } else { (cols, [leading, 1]) };
    (leading >= least.max(1).cast_signed()).then_some(strides)
}
